package report

import (
	"fmt"
	"slices"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/reports/internal/story"
)

const mostFiles = 1000

type table struct {
	story.Table
	Caption string
}

// Column names a cell on a narrow screen, where the table has no heading.
func (t table) Column(index int) string {
	if index >= len(t.Columns) {
		return ""
	}

	return plain.Line(t.Columns[index], 40)
}

// subject is a host, a pod or the cluster, with the files about it.
type subject struct {
	Name  string
	Files []*excerpt
}

func (r *report) tables() {
	for _, seen := range r.Story.Tables {
		if seen.Grid {
			r.Traffic = append(r.Traffic, pairsOf(seen))
			continue
		}

		caption, bad := plain.Count(len(seen.Rows)+seen.Omitted, "row"), 0
		for _, row := range seen.Rows {
			if row.Bad {
				bad++
			}
		}
		if bad > 0 {
			caption += fmt.Sprintf(", %d unhealthy", bad)
		}
		if seen.Step != "" {
			caption += ", at the end of step " + plain.Line(seen.Step, 40)
		}
		r.Tables = append(r.Tables, table{seen, "· " + caption})
	}
}

func (r *report) diagnostics() {
	all := r.Evidence
	if r.Status != events.Passed {
		all = slices.Concat(all, r.files.Consoles())
	}
	byName := map[string]*subject{}
	for _, stale := range []bool{false, true} {
		for _, evidence := range all[:min(len(all), mostFiles)] {
			name := plain.Line(evidence.Subject, 120)
			if evidence.Stale != stale {
				continue
			} else if stale {
				name += ", before the resume"
			}
			if byName[name] == nil {
				byName[name] = &subject{Name: name}
				r.Subjects = append(r.Subjects, byName[name])
			}
			file := r.excerpts.add(diagnostic, plain.Line(evidence.Title, 120), evidence.File)
			file.Problem = plain.Line(evidence.Problem, 300)
			byName[name].Files = append(byName[name].Files, file)
		}
	}
}
