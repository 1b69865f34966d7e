package reports_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/cmd/benchreports/madeup"
	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/reports"
)

// A made-up journal has no clues, like one of the first release.
func TestAnOldRunGetsItsCausesFromItsLogs(t *testing.T) {
	dir := t.TempDir()
	cleanUp := strings.Repeat("removing a file\n", 1000)

	require.NoError(t, madeup.Run{Steps: []madeup.Step{
		{Description: "Fine", Output: "error: no matter\n"},
		{Description: "Silent", Status: events.Tolerated},
		{Description: "Install", Status: events.Failed, Hosts: []string{"a", "b", "c"}, Output: "E: no disk on b\n" + cleanUp},
	}}.Write(dir))

	for host, log := range map[string]string{"a": "E: no key\n", "c": "E: no disk on c\n"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "logs", "3-"+host+"-try1.log"), []byte(log+cleanUp), 0o644))
	}

	result, err := reports.Read(dir)
	require.NoError(t, err)

	assert.Nil(t, result.Steps[0].Cause)
	assert.Equal(t, "exit code 1, expected 0", result.Steps[1].Cause.Line)

	install := result.Steps[2]
	assert.Equal(t, "E: no disk on b", install.Cause.Line, "most hosts have it")
	assert.Equal(t, install.Cause, result.Cause())
	assert.Equal(t, "E: no key", install.Hosts[0].Cause.Line)
	assert.Nil(t, install.Hosts[2].Cause)
}
