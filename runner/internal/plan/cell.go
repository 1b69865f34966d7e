package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/matrix"
	"github.com/seatrial/seatrial/scenarios"
)

// chooseCell is asked by the loader where the file has a matrix.
func (p *Plan) chooseCell(cells []matrix.Cell) (int, error) {
	p.Cells = cells

	chosen, err := matrix.Choose(cells, p.Input.Only)
	if err == nil {
		p.Cell = cells[chosen]
	}

	return chosen, err
}

// settleCell checks what can be known of the cell only after loading, and marks the underlay as that cell's.
func (p *Plan) settleCell() {
	start := diag.Position{File: p.Scenario.Path, Line: 1}

	if len(p.Cells) == 0 {
		if err := matrix.CheckOnly(nil, p.Input.Only); err != nil {
			p.Problems.Errorf(start, "%v", err)
		}
	}

	for _, pair := range p.Cell {
		if key := matrix.Key(pair); slices.Contains(p.Scenario.Secrets, key) {
			p.Problems.Errorf(start, "%s is a key of the matrix, whose values name folders and labs, so it cannot be among the secrets", key)
		}
	}

	if p.Underlay != nil {
		p.Underlay.Variant = strings.TrimSpace(p.ownTrial() + " " + events.VariantName(p.Variant()))
	}
}

// ownTrial names the search that the run is a trial of, if its lab can stand beside that of a plain run.
// A trial on machines that exist must replace that lab, or its run could be resumed on hosts that have changed.
func (p *Plan) ownTrial() string {
	if p.Underlay == nil || slices.ContainsFunc(p.Underlay.Hosts, func(host scenarios.Host) bool { return !host.DriverTraits().Wired }) {
		return ""
	}

	return p.Input.Trial
}

// Variant returns the values of the plan's cell, or nil without a matrix.
func (p *Plan) Variant() map[string]string { return matrix.Variant(p.Cell) }

// CellName returns the scenario's name with the values of its cell, as in deploy-jammy-21.4.
func (p *Plan) CellName() string {
	name := p.Scenario.Name

	for _, pair := range p.Cell {
		_, value, _ := strings.Cut(pair, "=")
		name += "-" + value
	}

	return name
}

// LabName returns the name for a new lab. One with checkpoints may be handed from cell to cell, and so is named for none.
func (p *Plan) LabName() string {
	switch {
	case p.ownTrial() != "":
		return p.Scenario.Name + "-" + p.ownTrial()
	case len(p.Checkpoints) > 0:
		return p.Scenario.Name
	default:
		return p.CellName()
	}
}

// RecordCell adds the cell and the variables to a run's record, which has its labels.
func (p *Plan) RecordCell(run *events.Run) {
	run.Variant = p.Variant()
	run.Vars = maps.Clone(p.Scenario.Vars)

	for _, cell := range p.Cells {
		run.Matrix = append(run.Matrix, matrix.Variant(cell))
	}

	// A key such as token_provider has a secret's name, and its values are labels all the same.
	maps.Copy(run.Vars, run.Variant)
	maps.Copy(run.Labels, run.Variant)
}

// Digest changes with the hosts, the rendered steps and the files that they read. It confirms no secret.
func (p *Plan) Digest() string {
	sum := sha256.New()
	masked := p.Secrets.Writer(sum)
	encoder := json.NewEncoder(masked)

	// A hash cannot fail, and all that is encoded is kept as JSON elsewhere too.
	_ = encoder.Encode([]any{p.digestOfFiles(), p.Underlay.Networks, p.Underlay.Hosts, p.Scenario.Deadline})

	for _, node := range p.Nodes {
		_ = encoder.Encode([]any{node.identity, node.pace(), node.LeftOut, node.FileDigests()})
	}

	_ = masked.Flush()

	return hex.EncodeToString(sum.Sum(nil)[:4])
}
