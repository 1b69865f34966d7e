package history_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/cmd/benchreports/madeup"
	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/reports/history"
)

// install is a night whose one step fails if its output has an error.
func install(night int, build, output string) madeup.Run {
	step := madeup.Step{Description: "Install", Output: output + "\n"}
	if strings.Contains(output, "E: ") {
		step.Status = events.Failed
	}

	return madeup.Run{Started: time.Date(2026, 3, night, 2, 0, 0, 0, time.UTC), Labels: map[string]string{"build": build}, Steps: []madeup.Step{step}}
}

func storeNights(t *testing.T, all ...madeup.Run) string {
	t.Helper()

	dir := t.TempDir()
	for i, run := range all {
		require.NoError(t, run.Write(filepath.Join(dir, fmt.Sprint("n", i+1))))
	}

	return dir
}

func TestNightsAreGroupedByCause(t *testing.T) {
	noLab := install(3, "3", "")
	noLab.Steps[0].Status = events.NotRun
	noLab.Status = events.Error
	noLab.Message = "the lab did not come up"

	dir := storeNights(t, install(1, "1", "E: the lock is held by 71"), install(2, "2", "done"), noLab,
		install(4, "4", "E: the lock is held by 4022"), install(5, "5", "E: no such package"))

	out := text(t, dir, history.Filter{})
	assert.Contains(t, out, "1 Install: since n4 (build=4), 2 runs in a row; for this cause since n5 (build=5); last passed in n2 (build=2)\n      E: no such package\n")
	assert.Contains(t, out, `Causes:
  1 Install: NEW in n5 (build=5)
      E: no such package
  1 Install: in 2 of 5 runs, from n1 (build=1) to n4 (build=4)
      E: the lock is held by 4022
  the whole run: once, in n3 (build=3)
      the lab did not come up
`)

	require.NoError(t, os.RemoveAll(filepath.Join(dir, "n5")))
	assert.NotContains(t, text(t, dir, history.Filter{Last: 1}), "NEW", "a run that --last leaves out had it")
}

func TestAnOldBuildThatRunsAgainHidesNoRegression(t *testing.T) {
	dir := storeNights(t, install(1, "1.9", "done"), install(2, "1.10", "E: broken"), install(3, "1.9", "done"), install(4, "", "done"))

	assert.NotContains(t, text(t, dir, history.Filter{}), "Failing:")

	out := text(t, dir, history.Filter{Order: "build"})
	assert.Contains(t, out, "Failing:\n  1 Install: new in n2 (build=1.10); last passed in n3 (build=1.9)")
	assert.Contains(t, out, "warning: left out for want of the label build: n4")

	_, err := history.Read(dir, history.Filter{Order: "biuld"})
	assert.ErrorContains(t, err, "expected runs with the label biuld")
}

func inCell(name string, run madeup.Run) madeup.Run {
	run.Variant = map[string]string{"os": name}
	run.Labels["os"] = name

	return run
}

func TestEachCellHasItsSeries(t *testing.T) {
	dir := storeNights(t, inCell("a", install(1, "1", "E: broken")), inCell("b", install(2, "1", "done")), inCell("a", install(3, "2", "E: broken")))

	out := text(t, dir, history.Filter{})
	assert.Contains(t, out, "deploy [os=a] on rack: 0 of 2 runs passed")
	assert.Contains(t, out, "since n1 (build=1), 2 runs in a row; it has never passed")
	assert.Contains(t, out, "deploy [os=b] on rack: 1 of 1 run passed")
}

func TestTwoNightsAreComparedRunByRun(t *testing.T) {
	const passing = "02:00:01 fetched 5 kB from 10.0.0.1\nunpacking\ndone"
	const failing = "03:10:44 fetched 71 kB from 10.0.0.9\nusing the new mirror\nunpacking\nE: <b>broken</b> ```"

	a := storeNights(t, inCell("a", install(1, "1", passing)), inCell("b", install(1, "1", passing)), inCell("gone", install(1, "1", passing)))
	b := storeNights(t, inCell("b", install(2, "2", failing)), inCell("a", install(2, "2", passing)), inCell("new", install(2, "2", failing)))

	comparison, err := history.Compare(a, b)
	require.NoError(t, err)

	var out, markdown, asJSON strings.Builder

	require.NoError(t, comparison.WriteText(&out))
	assert.Regexp(t, `(?s)^=== deploy \[os=b\] on rack\n.*=== deploy \[os=a\].*Only in A:\n  \S+n3: passed.*Only in B:\n  \S+n3: failed`, out.String())
	assert.Contains(t, out.String(), "only the failed logs/1-one-try1.log has:\n      using the new mirror\n      E: <b>broken</b> ```\n\n")

	require.NoError(t, comparison.WriteMarkdown(&markdown))
	assert.Contains(t, markdown.String(), "failed: E: &lt;b&gt;broken")
	assert.Contains(t, markdown.String(), "````\nusing the new mirror\nE: <b>broken</b> ```\n````\n")

	require.NoError(t, comparison.WriteJSON(&asJSON))
	assert.Regexp(t, `(?s)"pairs".*"lines": \[\s+"using the new mirror".*"only_a".*"only_b"`, asJSON.String())

	require.NoError(t, os.RemoveAll(filepath.Join(a, "n2", "logs")))

	comparison, err = history.Compare(a, b)
	require.NoError(t, err)

	out.Reset()
	require.NoError(t, comparison.WriteText(&out))
	assert.Contains(t, out.String(), "the logs cannot be compared")
}

func TestAHistoryInMarkdownHoldsNoMarkup(t *testing.T) {
	h, err := history.Read(nights(t, 10), history.Filter{})
	require.NoError(t, err)

	var out strings.Builder

	require.NoError(t, h.WriteMarkdown(&out))
	assert.Contains(t, out.String(), "## ✕ deploy on rack\n")
	assert.Contains(t, out.String(), "| verify.3 Sync | 80% | 1s | +0% | ✓✓✓✓✓✓✓✓✕✕ |\n")
	assert.NotContains(t, out.String(), "| 1 Sync", "it is steady")
	assert.NotContains(t, out.String(), "<")
}
