package history_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/browser"
	"github.com/seatrial/seatrial/fixtures/cmd/benchreports/madeup"
	"github.com/seatrial/seatrial/reports/history"
	"github.com/seatrial/seatrial/reports/html"
)

// writePages writes the history of a folder, and the reports of some of its runs.
func writePages(t *testing.T, dir string, runs ...string) string {
	t.Helper()

	for _, run := range runs {
		var report bytes.Buffer

		require.NoError(t, html.Write(&report, filepath.Join(dir, run)))
		require.NoError(t, os.WriteFile(filepath.Join(dir, run, "report.html"), report.Bytes(), 0o644))
	}

	all, err := history.Read(dir, history.Filter{})
	require.NoError(t, err)

	var grid bytes.Buffer

	require.NoError(t, all.WriteHTML(&grid, dir))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "grid.html"), grid.Bytes(), 0o644))

	return filepath.Join(dir, "grid.html")
}

func TestThePageOfAHistoryLeadsToWhatFails(t *testing.T) {
	dir := nights(t, 21)
	require.NoError(t, madeup.Run{Scenario: "a-passing-one", Steps: []madeup.Step{{Description: "Rest"}}}.Write(filepath.Join(dir, "passing")))

	path := writePages(t, dir, "job/night20", "job/night21")

	browser.New(t).AtEachWidth(t, func(t *testing.T, page *browser.Page) {
		page.Open(path)
		assert.Equal(t, "✕ deploy (build=421), and 1 more · History", page.Eval("document.title"))
		assert.Contains(t, page.Text(".series h2"), "deploy on rack", "the series that fails is the first")
		assert.Equal(t, "421", page.Text(".day:last-child b"))
		assert.Empty(t, page.Unreadable(".series:has(.findings) .day:last-child, .name:not([title*=Reboot])"))
		assert.Equal(t, "true", page.Eval("document.documentElement.scrollWidth <= innerWidth"))
		assert.Equal(t, 2, page.Count(".by-cause .fatal a[href*=night20]"), "both causes came in that night")
		assert.Equal(t, 19, page.Count(".by-cause .harmless"), "one was tolerated in the nights that passed")
		page.Keep("two-series")

		page.Click("#trouble")
		require.Zero(t, page.Count(".steady"))

		// A page that listens for this is loaded again on Back, as is one that has left the browser's cache.
		page.Eval(`addEventListener("unload", () => {})`)
		page.Click(".findings a")
		page.Await(`document.querySelector(".step[open]").id === "step-verify.3"`)

		page.Eval("setTimeout(() => history.back())")
		page.Await(`document.getElementById("trouble").checked && !document.querySelector(".steady").checkVisibility()`)
	})
}
