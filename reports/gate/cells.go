package gate

import (
	"maps"
	"slices"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/reports/internal/runs"
)

// cells returns the cells that the requirement asks for, whether or not they have run. It is nil where no matrix is involved.
//
// Each run records all cells of its file's matrix, so the latest run of a file tells what the file has now. An empty cell
// stands for a file of the same name that has no matrix.
func (j *judge) cells(files [][]*runs.Run) []map[string]string {
	byName := map[string]map[string]string{}

	for _, ofFile := range files {
		newest := ofFile[len(ofFile)-1]

		for _, cell := range matrixOf(newest) {
			if j.asksFor(cell, newest) {
				byName[events.VariantName(cell)] = cell
			}
		}
	}

	// Labels may pick cells that the matrix no longer has. One of them must not stand in for the others either.
	if len(byName) == 0 {
		for _, run := range keep(j.all, j.requirement.selects) {
			if run.Has(j.labels) {
				byName[events.VariantName(run.Variant)] = run.Variant
			}
		}
	}

	if _, hasPlain := byName[""]; hasPlain && len(byName) == 1 {
		return nil
	}

	var cells []map[string]string
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		cells = append(cells, byName[name])
	}

	return cells
}

// currentFiles returns the runs of each file that has the scenario's name, and is still run.
func (j *judge) currentFiles() [][]*runs.Run {
	var current [][]*runs.Run

	for i, ofFile := range runs.ByFile(keep(j.all, j.tellsOfCells)) {
		// The first file is that of the very latest run.
		if i == 0 || !j.isHistory(ofFile[len(ofFile)-1]) {
			current = append(current, ofFile)
		}
	}

	return current
}

// requireOfEachFile lets no other file's run of the cell stand in for one that never took place.
func (j *judge) requireOfEachFile(files [][]*runs.Run) {
	isCell := func(cell map[string]string) bool { return maps.Equal(cell, j.cell) }
	hasRun := func(ofFile []*runs.Run) bool {
		return slices.ContainsFunc(ofFile, func(run *runs.Run) bool { return isCell(run.Variant) })
	}

	// Where no file has run it, that has been said.
	if !slices.ContainsFunc(files, hasRun) {
		return
	}

	j.run = nil

	for _, ofFile := range files {
		newest := ofFile[len(ofFile)-1]

		if !hasRun(ofFile) && slices.ContainsFunc(matrixOf(newest), isCell) {
			j.block("missing", "expected a run of this cell of %s, found only those of another file of the same name", newest.File)
		}
	}
}

// tellsOfCells holds for the runs that are asked for, and for those of the other cells beside them.
func (j *judge) tellsOfCells(run *runs.Run) bool {
	wanted := j.requirement
	if run.Scenario != wanted.Scenario || wanted.Underlay != "" && run.Underlay != wanted.Underlay {
		return false
	}

	for _, labels := range []map[string]string{wanted.Labels, j.labels} {
		for key, value := range labels {
			if _, ofMatrix := run.Variant[key]; !ofMatrix && run.Labels[key] != value {
				return false
			}
		}
	}

	return true
}

func matrixOf(run *runs.Run) []map[string]string {
	if len(run.Variant) == 0 {
		return []map[string]string{nil}
	}

	run.Audit()

	return append(slices.Clone(run.Matrix), run.Variant)
}

// asksFor reports whether a run of the cell, beside the given one, would carry the labels that are asked for.
func (j *judge) asksFor(cell map[string]string, beside *runs.Run) bool {
	for _, labels := range []map[string]string{j.requirement.Labels, j.labels} {
		for key, value := range labels {
			if _, ofMatrix := beside.Variant[key]; ofMatrix && cell[key] != value {
				return false
			}
		}
	}

	return true
}
