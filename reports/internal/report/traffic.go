package report

import (
	"fmt"
	"html"
	"html/template"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/reports/internal/story"
)

// mostTroubles bounds the pairs that a grid names in words.
const mostTroubles = 6

// pairs is a table of sources by targets, drawn with a mark for each pair.
type pairs struct {
	Title, Caption string
	Targets        []string
	Rows           []source
	// Troubles says in words what the marks cannot.
	Troubles []string

	step string
}

type source struct {
	Name  string
	Cells template.HTML
}

func pairsOf(seen story.Table) *pairs {
	grid := &pairs{Title: plain.Line(seen.Title, 200), step: seen.Step}
	for _, target := range seen.Columns[min(1, len(seen.Columns)):] {
		grid.Targets = append(grid.Targets, plain.Line(target, 40))
	}

	troubles := map[string][]string{}
	tried := 0
	failed := 0

	for _, row := range seen.Rows {
		if len(row.Cells) == 0 {
			continue
		}

		name := plain.Line(row.Cells[0], 40)

		var cells strings.Builder

		for i, cell := range row.Cells[1:min(len(row.Cells), len(grid.Targets)+1)] {
			switch cell {
			case "":
				cells.WriteString("<td>")
				continue
			case "ok":
				cells.WriteString("<td class=passed>✓")
			default:
				words := plain.Line(cell, 40)
				troubles[words] = append(troubles[words], name+" → "+grid.Targets[i])
				failed++

				fmt.Fprintf(&cells, `<td class=failed title="%s">✕`, html.EscapeString(words))
			}

			tried++
		}

		grid.Rows = append(grid.Rows, source{name, template.HTML(cells.String())})
	}

	grid.Caption = fmt.Sprintf("%d of %s as expected, in step %s", tried-failed, plain.Count(tried, "pair"), plain.Line(seen.Step, 40))

	for _, words := range slices.Sorted(maps.Keys(troubles))[:min(len(troubles), mostTroubles)] {
		grid.Troubles = append(grid.Troubles, words+": "+plain.Some(troubles[words], mostTroubles))
	}

	return grid
}

// troubledPairs returns the first of a step's grids that has a failure, or nil.
func (r *report) troubledPairs(step string) *pairs {
	for _, grid := range r.Traffic {
		if grid.step == step && len(grid.Troubles) > 0 {
			return grid
		}
	}

	return nil
}
