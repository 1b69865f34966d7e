package history

import (
	"io"
	"os"
	"path/filepath"

	"github.com/seatrial/seatrial/reports/internal/grid"
	"github.com/seatrial/seatrial/reports/internal/page"
	"github.com/seatrial/seatrial/reports/internal/trends"
)

// WriteHTML writes a grid of steps by runs as one page. Its links to the runs'
// reports hold for a page that is stored in the folder named at.
func (h *History) WriteHTML(w io.Writer, at string) error {
	at, err := filepath.Abs(at)
	if err != nil {
		return err
	}

	link := func(run *trends.Run) string { return linkToReport(at, run.Dir) }

	return grid.Write(w, grid.History{Series: h.series, Warnings: h.warnings(), Order: h.order, Link: link})
}

// linkToReport returns "" for a run that has no report.
func linkToReport(from, runDir string) string {
	report, err := filepath.Abs(filepath.Join(runDir, "report.html"))
	if err != nil {
		return ""
	}

	if _, err := os.Stat(report); err != nil {
		return ""
	}

	relative, err := filepath.Rel(from, report)
	if err != nil {
		return ""
	}

	return page.Href(filepath.ToSlash(relative))
}
