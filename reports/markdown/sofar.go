package markdown

import (
	"io"

	"github.com/seatrial/seatrial/reports"
	"github.com/seatrial/seatrial/reports/internal/story"
)

// WriteSoFar is [Write] for a run that is cleaning up, and so has no end yet. status and message
// say how it stands. A step that has failed overrules a pass.
func WriteSoFar(w io.Writer, dir string, status reports.Status, message string) error {
	run, err := story.ReadSoFar(dir, status, message)
	if err != nil {
		return err
	}

	if err := write(w, run); err != nil {
		return err
	}

	_, err = io.WriteString(w, "This is the verdict so far: the run had not ended.\n")

	return err
}
