package history_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/browser"
	"github.com/seatrial/seatrial/fixtures/cmd/benchreports/madeup"
	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/reports/history"
	"github.com/seatrial/seatrial/reports/html"
)

const markup = `"><script>window.ran=1</script>`

// nights writes so many runs. The second of two steps of one name fails in the
// last two, and a third of that name has been ahead of both since the fourth.
func nights(t *testing.T, count int) string {
	t.Helper()
	dir := t.TempDir()
	for night := 1; night <= count; night++ {
		steps := []madeup.Step{
			{Description: "Sync", Digest: "first", Took: time.Minute},
			{Description: "Install etcd", Digest: "etcd", Retries: 1, Took: 2 * time.Minute},
			{Description: "Reboot " + markup, Digest: "reboot", Status: events.Tolerated, Message: "it hung " + markup + "\x1b[0m\x00"},
			{Description: "Pull images", Digest: "pull", Took: 4 * time.Minute},
			{Description: "Pods", Digest: "pods", Phase: "verify"},
			{Description: "Sync", Digest: "second", Phase: "verify"},
		}
		if night == 2 {
			steps[4].Retries = 2
		}
		if night > count-3 {
			steps[3].Took = 6 * time.Minute
		}
		if night > count-2 {
			steps[5].Status, steps[5].Message = events.Failed, "no route"
		}
		if night >= 4 {
			steps = slices.Insert(steps, 4, madeup.Step{Description: "Sync", Digest: "third", Phase: "verify"})
		}
		run := madeup.Run{Started: time.Date(2026, 2, 20+night, 2, 0, 0, 0, time.UTC), Labels: map[string]string{"build": fmt.Sprint(400 + night)}, Steps: steps}
		require.NoError(t, run.Write(filepath.Join(dir, "job", fmt.Sprint("night", night))))
	}
	return dir
}

func text(t *testing.T, dir string, filter history.Filter) string {
	t.Helper()
	h, err := history.Read(dir, filter)
	require.NoError(t, err)
	var out strings.Builder
	require.NoError(t, h.WriteText(&out))
	return out.String()
}

func TestAHistorySaysWhatStandsOut(t *testing.T) {
	out := text(t, nights(t, 10), history.Filter{})
	assert.Contains(t, out, "deploy on rack: 8 of 10 runs passed (80%)")
	assert.Contains(t, out, "Failing:\n  verify.3 Sync: since job/night9 (build=409), 2 runs in a row; last passed in job/night8 (build=408)\n      no route\n\n")
	assert.Contains(t, out, "Tolerated, and always failing:\n  3 Reboot "+markup+": failed in all 10 runs\n")
	assert.Contains(t, out, "Passing only on a retry:\n  2 Install etcd: needed a retry in all 10 passing runs\n\n")
	assert.Contains(t, out, "Unsteady:\n  verify.2 Pods: of 10 runs, 0 failed and 1 passed on a retry\n\n")
	assert.Contains(t, out, "Getting slower:\n  4 Pull images: from 4m to 6m (+50%)\n\n")
	assert.Regexp(t, `verify.1 Sync +100% +1s +\+0% {5,}✓{7}\n`, out)
	assert.Regexp(t, `verify.3 Sync +80% +1s +\+0% +✓{8}✕✕\n`, out)
	assert.False(t, strings.ContainsAny(out, "\x00\x1b"))
}

func TestEachFailureHasTheRunWhereItBegan(t *testing.T) {
	dir := t.TempDir()
	for i, status := range []events.Status{events.Passed, events.Failed, events.NotRun, events.Failed, events.Passed, events.Error} {
		run := madeup.Run{Started: time.Unix(int64(1000*(i+1)), 0), Steps: []madeup.Step{{Description: "Check", Status: status, Message: "why"}}}
		require.NoError(t, run.Write(filepath.Join(dir, fmt.Sprint(9-i)))) // names say nothing of the order
	}
	h, err := history.Read(dir, history.Filter{})
	require.NoError(t, err)
	var out bytes.Buffer
	require.NoError(t, h.WriteJSON(&out))
	var read struct {
		Series []struct {
			Steps []struct {
				PassRate float64 `json:"pass_rate"`
				Failures json.RawMessage
			}
		}
	}
	require.NoError(t, json.Unmarshal(out.Bytes(), &read))
	assert.InDelta(t, 0.4, read.Series[0].Steps[0].PassRate, 0)
	assert.JSONEq(t, fmt.Sprintf(`[
		{"began": "8", "last_pass": "9", "fixed": "5", "runs": 2, "status": "failed", "message": "why", "cause": %s, "cause_began": "8"},
		{"began": "4", "last_pass": "5", "runs": 1, "status": "error", "message": "why", "cause": %[1]s, "cause_began": "4"}]`,
		`{"line": "why", "signature": "955670cf2ea7"}`), string(read.Series[0].Steps[0].Failures))
}

func TestFiltersAndFlawedFolders(t *testing.T) {
	dir := nights(t, 5)
	require.NoError(t, madeup.Run{Underlay: "other"}.Write(filepath.Join(dir, "elsewhere")))
	require.NoError(t, os.CopyFS(filepath.Join(dir, "copy"), os.DirFS(filepath.Join(dir, "job", "night1"))))
	require.NoError(t, os.Symlink("..", filepath.Join(dir, "job", "loop")))
	require.NoError(t, os.Remove(filepath.Join(dir, "job", "night2", "result.json")))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "result.json"), []byte("{"), 0o644))

	out := text(t, dir, history.Filter{})
	assert.Contains(t, out, "deploy on rack: 3 of 5 runs")
	assert.Contains(t, out, "deploy on other: 1 of 1 run")
	assert.Contains(t, out, "warning: job/night2: it has no result.json")
	assert.Contains(t, out, " is left out: it has no events.jsonl; result.json cannot be read")
	assert.Contains(t, text(t, dir, history.Filter{Last: 3}), "deploy on rack: 1 of 3 runs")
	assert.Contains(t, text(t, dir, history.Filter{Labels: map[string]string{"build": "405"}}), "deploy on rack: 0 of 1 run")
	assert.NotContains(t, text(t, dir, history.Filter{Underlay: "other"}), "rack")
	_, err := history.Read(dir, history.Filter{Scenario: "typo"})
	require.ErrorContains(t, err, "holds 6 runs, but none with")
	_, err = history.Read(t.TempDir(), history.Filter{})
	assert.ErrorContains(t, err, "found none")
}

func TestTheGridInABrowser(t *testing.T) {
	page, dir := browser.New(t), nights(t, 21)
	var report, grid bytes.Buffer
	require.NoError(t, html.Write(&report, filepath.Join(dir, "job", "night20")))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "job", "night20", "report.html"), report.Bytes(), 0o644))
	h, err := history.Read(dir, history.Filter{})
	require.NoError(t, err)
	require.NoError(t, h.WriteHTML(&grid, dir))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "grid.html"), grid.Bytes(), 0o644))

	page.Open(filepath.Join(dir, "grid.html"))
	assert.Equal(t, 21, page.Count("th.day"))
	assert.Equal(t, 8, page.Count("tbody tr:not(.by-cause)"))
	assert.Equal(t, 4, page.Count("td.failed"), "two runs, and the step in each")
	assert.Equal(t, 22, page.Count("td.retried"))
	assert.Contains(t, page.Text(".findings"), "since job/night20 (build=420)")
	assert.Equal(t, "undefined 1", page.Eval(`window.ran + " " + document.scripts.length`))
	assert.Contains(t, page.Eval(`document.querySelector("td.tolerated").title`), "it hung "+markup)
	page.Keep("history")

	page.Press(kb.Tab + " ")
	assert.Equal(t, 5, page.Count("tbody tr:not(.by-cause)"), "the steady steps are hidden")
	page.Eval(`document.querySelector(".scroll").focus()`)
	page.Press(strings.Repeat(kb.ArrowDown, 7) + kb.ArrowLeft)
	assert.Contains(t, page.Text(".detail"), "verify.3 Sync: failed in 1s: no route · job/night20")
	page.Press(kb.Enter)
	page.Await(`document.querySelector(".step[open]")?.id === "step-verify.3"`)
}
