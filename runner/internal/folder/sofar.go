package folder

import (
	"io"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/reports/markdown"
)

// WriteSummarySoFar writes summary.md for a run that is still going, and that would end as status and message say.
func WriteSummarySoFar(dir string, status events.Status, message string) error {
	return writePage(dir, markdownFile, func(w io.Writer, dir string) error { return markdown.WriteSoFar(w, dir, status, message) })
}
