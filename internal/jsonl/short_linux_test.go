package jsonl_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/jsonl"
)

// A limit on the size of files gives the same short write as a full disk.
func TestAShortWriteLeavesNoTornLineAndNoGap(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lines.jsonl")

	file, err := jsonl.Open(path, 0o600, func(string) error { return nil })
	require.NoError(t, err)
	require.NoError(t, file.Append("one"))

	var usual syscall.Rlimit

	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 9, Max: usual.Max}))

	short := file.Append("two")
	whileFull, _ := os.ReadFile(path)

	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
	require.Error(t, short)
	assert.Equal(t, "\"one\"\n", string(whileFull))

	require.NoError(t, file.Append("three"))
	require.NoError(t, file.Close())

	text, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "\"one\"\n\"two\"\n\"three\"\n", string(text))
}
