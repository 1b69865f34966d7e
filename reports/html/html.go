// Package html writes a run's report as one page that needs no network.
package html

import (
	"io"

	"github.com/seatrial/seatrial/reports/internal/report"
)

// Write writes the report of the run in a folder, from its journal, logs and
// diagnostics. Its links hold for a page that is stored in that folder.
func Write(w io.Writer, dir string) error { return report.Write(w, dir, nil) }
