package cli

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/filename"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/runner"
)

const mostNamedCells = 3

// withCell adds a cell, if there is one, to a scenario's name.
func withCell(name string, variant map[string]string) string {
	if len(variant) == 0 {
		return name
	}

	return name + " [" + events.VariantName(variant) + "]"
}

// screenName starts the lines of a run that shares the screen.
func screenName(plan *runner.Plan) string {
	return withCell(filename.Safe(plan.Scenario.Name), plan.Variant())
}

// problemsOf returns the problems of a suite's plans, masked. One that several cells have is told once.
func problemsOf(entries []runner.SuiteEntry) []string {
	var notes []string

	for len(entries) > 0 {
		cells := 1
		for cells < len(entries) && slices.Equal(entries[cells].Files, entries[0].Files) {
			cells++
		}

		notes = append(notes, problemsOfCells(entries[:cells])...)
		entries = entries[cells:]
	}

	return notes
}

// problemsOfCells names the cells of a problem that not all have.
func problemsOfCells(entries []runner.SuiteEntry) []string {
	var lines []string

	cellsWith := map[string][]string{}

	for _, entry := range entries {
		plan := entry.Plan
		cell := "[" + events.VariantName(plan.Variant()) + "]"

		for _, line := range linesOf(plan) {
			if cellsWith[line] == nil {
				lines = append(lines, line)
			}

			cellsWith[line] = append(cellsWith[line], cell)
		}
	}

	for i, line := range lines {
		if cells := cellsWith[line]; len(cells) < len(entries) {
			lines[i] += "\n  in " + plain.Some(cells, mostNamedCells)
		}
	}

	return lines
}

// linesOf keeps a problem of several lines whole: its further lines are indented.
func linesOf(plan *runner.Plan) []string {
	var lines []string

	for line := range strings.Lines(plan.Secrets.String(plan.Problems.Error())) {
		line = strings.TrimSuffix(line, "\n")

		if len(lines) > 0 && strings.HasPrefix(line, " ") {
			lines[len(lines)-1] += "\n" + line
		} else {
			lines = append(lines, line)
		}
	}

	return lines
}

// checkLabels refuses a label that a cell would silently replace.
func checkLabels(labels map[string]string, entry runner.SuiteEntry) error {
	for key, value := range entry.Plan.Variant() {
		if given, has := labels[key]; has && given != value {
			return fmt.Errorf("--label %s=%s: %[1]s is a key of the matrix in %[3]s, so each cell has that label already", key, given, entry.Files[0])
		}
	}

	return nil
}

// outlinesOf plans one file, and each of its cells if it has a matrix.
func outlinesOf(cmd *cobra.Command, catalog runner.Catalog, input runner.Input) ([]runner.Outline, error) {
	if info, err := os.Stat(input.Files[0]); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s: expected a file, found a folder", input.Files[0])
	}

	suite, err := catalog.PrepareSuite(input, runner.ToShow)
	if err != nil {
		return nil, err
	}

	printNotes(cmd, problemsOf(suite.Entries))

	var outlines []runner.Outline

	for _, entry := range suite.Entries {
		if entry.Plan.Problems.Err() != nil {
			return nil, exitUsage
		}

		outlines = append(outlines, entry.Plan.Outline())
	}

	return outlines, nil
}

func printOutlines(out io.Writer, outlines []runner.Outline) error {
	for i, outline := range outlines {
		if i > 0 {
			fmt.Fprintln(out)
		}

		if err := printOutline(out, outline); err != nil {
			return err
		}
	}

	return nil
}

func printOutlinesJSON(out io.Writer, outlines []runner.Outline) error {
	if len(outlines) == 1 {
		return printJSON(out, outlines[0])
	}

	return printJSON(out, struct {
		Version int              `json:"version"`
		Cells   []runner.Outline `json:"cells"`
	}{1, outlines})
}

// cellBoard is how each run of a suite ended, for the table that follows a matrix.
type cellBoard struct {
	entries []runner.SuiteEntry
	// rows has one for each plan from the start, so that runs can fill theirs at the same time.
	rows map[*runner.Plan]*cellRow
}

type cellRow struct{ status, dir, why string }

func newCellBoard(entries []runner.SuiteEntry) cellBoard {
	board := cellBoard{entries: entries, rows: map[*runner.Plan]*cellRow{}}
	for _, entry := range entries {
		board.rows[entry.Plan] = &cellRow{status: "not run"}
	}

	return board
}

func (b cellBoard) note(plan *runner.Plan, dir string, ending *runner.Ending) {
	if ending == nil {
		return
	}

	row := cellRow{status: string(ending.Status), dir: dir, why: ending.Message}
	if cause := ending.Cause(); cause != nil {
		row.why = cause.Line
	}

	*b.rows[plan] = row
}

func (b cellBoard) print(out io.Writer) {
	hasCells := slices.ContainsFunc(b.entries, func(entry runner.SuiteEntry) bool { return entry.Plan.Variant() != nil })
	if !hasCells || len(b.entries) < 2 {
		return
	}

	t := newTable(out)
	t.row()
	t.row("RUN", "STATUS", "FOLDER", "WHY")

	for _, entry := range b.entries {
		row := b.rows[entry.Plan]
		t.row(withCell(entry.Plan.Scenario.Name, entry.Plan.Variant()), row.status, row.dir, plain.Line(row.why, 100))
	}

	_ = t.Flush() // a lost screen changes no verdict
}
