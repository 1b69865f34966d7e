package recording

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestARecordingKeepsItsEndInWholeLines(t *testing.T) {
	file := File(filepath.Join(t.TempDir(), "console.log"))
	assert.False(t, file.Exists())

	var all strings.Builder
	for i := 0; all.Len() < 3*partSize+1000; i++ {
		fmt.Fprintf(&all, "line %d of the boot\n", i)
	}

	// Two processes in turn, each in pieces that end inside lines.
	for _, half := range []string{all.String()[:partSize+5], all.String()[partSize+5:]} {
		writer := file.Writer()
		require.True(t, writer.Claim())
		assert.True(t, file.IsLive())
		assert.False(t, file.Writer().Claim())

		for at := 0; at < len(half); at += 7001 {
			_, err := writer.Write([]byte(half[at:min(len(half), at+7001)]))
			require.NoError(t, err)
		}

		require.NoError(t, writer.Close())
		assert.False(t, file.IsLive())
	}

	var kept strings.Builder
	require.NoError(t, file.CopyTo(&kept))

	note, rest, _ := strings.Cut(kept.String(), "\n")
	assert.True(t, IsNote(note), note)
	assert.True(t, strings.HasSuffix(all.String(), "\n"+rest))
	assert.Greater(t, len(rest), partSize-8000)
	assert.Less(t, len(rest), 2*partSize)
}
