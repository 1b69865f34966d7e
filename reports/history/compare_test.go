package history_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/cmd/benchreports/madeup"
	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/reports/history"
)

func TestAComparisonSortsEveryDifference(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, madeup.Run{Labels: map[string]string{"build": "1", "os": "debian", "old": "x"}, Steps: []madeup.Step{
		{Description: "Slower", Digest: "1", Took: 10 * time.Second},
		{Description: "Noise", Digest: "2", Took: 100 * time.Millisecond},
		{Description: "Edited", Digest: "3"},
		{Description: "Old name", Digest: "4"},
		{Description: "Gone", Digest: "5"},
		{Description: "Mended", Digest: "6", Status: events.Tolerated},
		{Description: "Hopeless", Digest: "7", Status: events.Tolerated, Message: "as ever"},
		{Description: "Breaks", Digest: "8"},
		{Description: "Check", Digest: "9", Phase: "verify"},
	}}.Write("a"))
	require.NoError(t, madeup.Run{Labels: map[string]string{"build": "2", "os": "debian"}, Caveats: []string{"reused"}, Steps: []madeup.Step{
		{Description: "New", Digest: "0"},
		{Description: "Slower", Digest: "1", Took: 15 * time.Second},
		{Description: "Noise", Digest: "2", Took: 900 * time.Millisecond},
		{Description: "Edited", Digest: "33"},
		{Description: "New name", Digest: "4"},
		{Description: "Mended", Digest: "6"},
		{Description: "Hopeless", Digest: "7", Status: events.Tolerated, Message: "as ever"},
		{Description: "Breaks", Digest: "8", Status: events.Failed, Message: "no route"},
		{Description: "Check", Digest: "9", Phase: "verify", Status: events.NotRun},
	}}.Write("b"))
	compare := func(a, b string) string {
		comparison, err := history.Compare(a, b)
		require.NoError(t, err)
		var out strings.Builder
		require.NoError(t, comparison.WriteText(&out))
		return out.String()
	}
	assert.Equal(t, `A: a: passed in 17s
B: b: failed in 22s
   step 8 (Breaks): no route

Newly failing:
  8 Breaks (deploy.yaml:38): failed: no route

Still failing:
  7 Hopeless (deploy.yaml:34): tolerated: as ever

Fixed:
  6 Mended (deploy.yaml:30)

No longer run:
  verify.1 Check (deploy.yaml:42): not run

Slower:
  2 Slower (deploy.yaml:14): from 10s to 15s

Changed:
  4 Edited (deploy.yaml:22): it does something else
  5 New name (deploy.yaml:26): was called Old name

Added:
  1 New (deploy.yaml:10)

Removed:
  5 Gone (deploy.yaml:26)

Labels:
  build: 1 → 2
  old: x → (none)

Settings:
  caveats: (none) → reused
`, compare("a", "b"))
	assert.Contains(t, compare("b", "b"), "Still failing")
	assert.NotContains(t, compare("b", "b"), "Newly failing")
	_, err := history.Compare("a", "nowhere")
	assert.ErrorContains(t, err, "expected the folder of a run, found nowhere")
}
