package runner

import (
	"slices"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/matrix"
	"github.com/seatrial/seatrial/runner/internal/suite"
	"github.com/seatrial/seatrial/scenarios"
)

// cells is the plans of one scenario: one for each cell that was picked, or one alone if it has no matrix.
type cells struct {
	picked []*Plan
	// others has the cells that were not picked, where it matters what they include.
	others []*Plan
	// all is the whole matrix.
	all []matrix.Cell
}

func (c Catalog) prepareMember(input Input, purpose Purpose, files []string) suite.Member[cells] {
	found := c.prepareCells(input, purpose, files)

	// That nothing is selected is itself one error.
	hasTagged := slices.ContainsFunc(found.picked, func(plan *Plan) bool { return !plan.Unselected || plan.Problems.Count(diag.Error) != 1 })

	return suite.Member[cells]{Files: files, Plan: found, Scenario: found.scenario(), Untagged: !hasTagged && len(found.picked) > 0}
}

// scenario returns the first cell's with the includes of all, since a part that only one cell includes is a part all the same.
func (c cells) scenario() *scenarios.Scenario {
	var merged *scenarios.Scenario

	for _, plan := range slices.Concat(c.picked, c.others) {
		switch {
		case plan.Scenario == nil:
		case merged == nil:
			merged = new(*plan.Scenario)
		default:
			merged.Includes = slices.Concat(merged.Includes, plan.Scenario.Includes)
		}
	}

	return merged
}

// prepareCells plans files as one scenario. The input still has the suite's own paths.
func (c Catalog) prepareCells(input Input, purpose Purpose, files []string) cells {
	searches := slices.ContainsFunc(input.Files, suite.IsFolder)
	only := input.Only

	input.Files = files
	input.Only = nil

	// Where there are several cells, this goes no further than the matrix.
	whole := c.Prepare(input, purpose)

	found := cells{all: whole.planned.Cells}
	if len(found.all) == 0 {
		return cells{picked: []*Plan{whole}}
	}

	for _, cell := range found.all {
		input.Only = cell

		if matrix.Matches(cell, only) {
			found.picked = append(found.picked, c.Prepare(input, purpose))
		} else if searches {
			found.others = append(found.others, c.Prepare(input, ToShow))
		}
	}

	return found
}

// checkOnly holds --only against the matrices of all the files, since each may have keys of its own.
func checkOnly(members []suite.Member[cells], only []string) error {
	var all []matrix.Cell

	for _, member := range members {
		plans := member.Plan

		if len(plans.all) == 0 && plans.picked[0].Problems.Err() != nil {
			return nil // its matrix may be what is wrong, and nothing runs anyway
		}

		all = append(all, plans.all...)
	}

	return matrix.CheckOnly(all, only)
}
