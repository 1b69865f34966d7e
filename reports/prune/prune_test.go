package prune_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/cmd/benchreports/madeup"
	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/reports/internal/runs"
	"github.com/seatrial/seatrial/reports/prune"
)

const day = 24 * time.Hour

var now = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

func write(t *testing.T, dir string, daysAgo int, status events.Status, variant map[string]string) {
	t.Helper()

	steps := []madeup.Step{{Description: "Check", Status: status, Output: "words\n"}}
	require.NoError(t, madeup.Run{Started: now.AddDate(0, 0, -daysAgo), Variant: variant, Steps: steps}.Write(dir))
}

func run(t *testing.T, options prune.Options) *prune.Report {
	t.Helper()

	report, err := prune.Run("runs", options, now)
	require.NoError(t, err)

	return report
}

func TestOldRunsAndOldLogsGo(t *testing.T) {
	t.Chdir(t.TempDir())

	write(t, "runs/0/cell", 300, events.Passed, map[string]string{"os": "old"})
	write(t, "runs/1/a", 100, events.Failed, nil)
	write(t, "runs/2/a", 50, events.Failed, nil)
	write(t, "runs/3/a", 40, events.Passed, nil)
	write(t, "runs/4/a", 8, events.Passed, nil)
	write(t, "runs/5/a", 1, events.Passed, nil)
	require.NoError(t, os.CopyFS("runs/copy", os.DirFS("runs/3/a")))
	require.NoError(t, os.WriteFile("runs/3/notes.txt", nil, 0o644))

	options := prune.Options{Keep: 2, KeepFailed: 90 * day, LogsAfter: 7 * day, DryRun: true}
	foreseen := run(t, options)

	assert.Equal(t, []string{"1/a", "3/a", "copy"}, foreseen.Removed)
	assert.Equal(t, []string{"2/a", "4/a"}, foreseen.LogsRemoved)
	assert.DirExists(t, "runs/1/a/logs")
	assert.DirExists(t, "runs/2/a/logs")

	options.DryRun = false
	foreseen.DryRun = false

	assert.Equal(t, foreseen, run(t, options))

	left, err := filepath.Glob("runs/*/*")
	require.NoError(t, err)
	assert.Equal(t, []string{"runs/0/cell", "runs/2/a", "runs/3/notes.txt", "runs/4/a", "runs/5/a"}, left)
	assert.NoDirExists(t, "runs/1")
	assert.NoDirExists(t, "runs/2/a/logs")
	assert.DirExists(t, "runs/0/cell/logs", "it is its series' latest")
	assert.Empty(t, runs.Read("runs/2/a").Flaw)

	again := run(t, options)
	assert.Zero(t, again.Freed)
	assert.Equal(t, 4, again.Kept)
}

func TestWhatIsNotOnlyAnOldRunStays(t *testing.T) {
	for reason, spoil := range map[string]func(t *testing.T){
		"it is running": func(t *testing.T) {
			lock := runs.Lock("runs/old")
			require.NoError(t, lock.Lock())
			t.Cleanup(func() { _ = lock.Close() })
		},
		"also holds scenario.yaml": func(t *testing.T) { require.NoError(t, os.WriteFile("runs/old/scenario.yaml", nil, 0o644)) },
		"also holds inner":         func(t *testing.T) { write(t, "runs/old/inner", 1, events.Passed, map[string]string{"os": "x"}) },
		"as golden":                func(t *testing.T) { require.NoError(t, os.Symlink("old", "runs/golden")) },
		"is damaged":               func(t *testing.T) { require.NoError(t, os.Remove("runs/old/result.json")) },
		"a link leads to it": func(t *testing.T) {
			require.NoError(t, os.Rename("runs/old", "elsewhere"))
			require.NoError(t, os.Symlink("../elsewhere", "runs/old"))
		},
	} {
		t.Run(reason, func(t *testing.T) {
			t.Chdir(t.TempDir())

			write(t, "runs/old", 30, events.Passed, nil)
			write(t, "runs/failure", 20, events.Failed, nil)
			write(t, "runs/new", 10, events.Passed, nil)
			spoil(t)

			report := run(t, prune.Options{Keep: 1, LogsAfter: 25 * day})

			assert.Zero(t, report.Freed)
			assert.FileExists(t, "runs/old/logs/1-one-try1.log")
			require.Len(t, report.Spared, 2)
			assert.Contains(t, report.Spared[0].Reason, reason)
			assert.Contains(t, report.Spared[1].Reason, "a gate could judge the older")
		})
	}
}

func TestNoLinkInARunIsFollowed(t *testing.T) {
	t.Chdir(t.TempDir())

	write(t, "runs/old", 30, events.Passed, nil)
	write(t, "runs/new", 10, events.Passed, nil)
	require.NoError(t, os.CopyFS("mine", os.DirFS("runs/old/logs")))
	require.NoError(t, os.Symlink("../../mine", "runs/old/downloads"))
	require.NoError(t, os.Symlink("../../../mine", "runs/old/logs/link"))

	assert.Equal(t, []string{"old"}, run(t, prune.Options{LogsAfter: day}).LogsRemoved)
	assert.Equal(t, []string{"old"}, run(t, prune.Options{Keep: 1}).Removed)
	assert.FileExists(t, "mine/1-one-try1.log")
}

func TestAPruneThatWasKilledLeavesNothingToJudge(t *testing.T) {
	t.Chdir(t.TempDir())

	write(t, "runs/new", 10, events.Passed, nil)
	write(t, filepath.Join("runs", runs.Trash), 30, events.Passed, nil)
	require.NoError(t, os.Remove(filepath.Join("runs", runs.Trash, events.FileName)))

	found, unreadable, err := runs.Scan("runs")
	require.NoError(t, err)
	assert.Len(t, append(found, unreadable...), 1)

	run(t, prune.Options{Keep: 1})
	assert.NoDirExists(t, filepath.Join("runs", runs.Trash))
}

func TestAJournalThatIsAPipeHoldsNothingUp(t *testing.T) {
	t.Chdir(t.TempDir())

	write(t, "runs/old", 30, events.Passed, nil)
	write(t, "runs/new", 10, events.Passed, nil)

	journal := filepath.Join("runs/old", events.FileName)
	require.NoError(t, os.Remove(journal))
	require.NoError(t, syscall.Mkfifo(journal, 0o600))

	spared := run(t, prune.Options{Keep: 1}).Spared
	require.Len(t, spared, 1)
	assert.Contains(t, spared[0].Reason, "not a plain file")
}
