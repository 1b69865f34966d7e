// Package plan turns a scenario into a tree of steps whose kinds and hosts are known.
//
// Making a plan reads files and contacts nothing. A plan is never changed: steps
// that are known only late give a new one, which shares what stayed the same.
package plan

import (
	"maps"
	"net/netip"
	"path/filepath"
	"slices"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/internal/matrix"
	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/runner/internal/gherkin"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
)

// Purpose is what a plan is made for, which decides what is wrong with it.
type Purpose int

// The façade documents these.
const (
	ToShow Purpose = iota
	ToCheck
	ToRun
	ToBringUp
)

// Plan is a scenario whose steps are known to the catalog and whose hosts exist.
type Plan struct {
	// Scenario is as it was loaded. It is nil where not even the first file could be read.
	Scenario *scenarios.Scenario
	Problems *diag.List
	Secrets  *mask.Set
	Catalog  Catalog
	Input    Input
	// Underlay has the hosts as inventory steps have left them. No selector matches those in Forgotten.
	Underlay  *scenarios.Underlay
	Forgotten map[string]bool
	// Unselected means that the tags match no Scenario of the features.
	Unselected bool
	// DrawsSubnets means that a network takes its subnet from a pool that other labs share.
	DrawsSubnets bool
	// Nodes lists each group ahead of what it holds.
	Nodes       []*Node
	Checkpoints []*Node
	// Cells is all of the file's matrix, and Cell the one that the plan is for.
	Cells []matrix.Cell
	Cell  matrix.Cell

	purpose Purpose
	// filtered means that the tags leave some Scenarios out.
	filtered bool
	// captured holds the names that the deployment captures.
	captured map[string]bool
	// amendments has the numbers of those that are in effect.
	amendments []int
	env        *environment
	phases     map[string][]*Node
	byID       map[stepid.ID]*Node
}

// Prepare loads and plans. The plan's Problems say whether it is sound.
func Prepare(catalog Catalog, input Input, purpose Purpose) *Plan {
	return prepare(catalog, input, purpose, &mask.Set{})
}

// WithInput plans the same files again.
func (p *Plan) WithInput(input Input) *Plan { return prepare(p.Catalog, input, p.purpose, p.Secrets) }

func prepare(catalog Catalog, input Input, purpose Purpose, secrets *mask.Set) *Plan {
	plan := &Plan{
		Problems: &diag.List{}, Secrets: secrets, Catalog: catalog, Input: input,
		purpose: purpose, env: newEnvironment(input.Env), phases: map[string][]*Node{},
	}

	catalog.check(input, plan.Problems)

	if plan.Problems.Err() != nil {
		return plan
	}

	cases := plan.load()
	if plan.Scenario == nil {
		return plan
	}

	plan.Underlay = plan.Scenario.Underlay
	plan.settleCell()

	planner := newPlanner(plan, plan.Problems, purpose)
	planner.checkUnderlay()

	if purpose != ToBringUp {
		planner.planScenario(cases)
	}

	if purpose >= ToRun {
		plan.Problems.Escalate(diag.BlocksRun)
	}

	return plan
}

func (p *Plan) load() []gherkin.Scenario {
	if gherkin.IsFeature(p.Input.Files[0]) {
		return p.loadFeatures()
	}

	p.Scenario = scenarios.Load(p.Input.Files, p.loadOptions(p.Problems))

	return nil
}

// Render returns the first file's text after Jinja, with secrets masked.
func (p *Plan) Render(problems *diag.List) string {
	text, _ := scenarios.Render(p.Input.Files[0], p.loadOptions(problems))

	return p.Secrets.String(text)
}

func (p *Plan) loadOptions(problems *diag.List) scenarios.Options {
	options := scenarios.Options{
		Underlay: p.Input.Underlay, Lab: p.Input.borrowedUnderlay(), Driver: p.Input.Driver, Vars: p.Input.Vars, VarFiles: p.Input.VarFiles,
		Drivers: underlay.Specs(p.Catalog.Drivers), Problems: problems, Secrets: p.Secrets, LookupEnv: p.env.lookup,
		ChooseCell: p.chooseCell,
	}

	options.Machines = p.Input.Machines

	if p.Input.Home != "" {
		options.KeyFile = filepath.Join(p.Input.Home, "id_rsa")
	}

	options.TakenSubnets = func(*scenarios.Underlay) []netip.Prefix {
		p.DrawsSubnets = true

		return p.Input.Taken
	}

	return options
}

// WithTaken returns the plan with a record of the subnets that it has been seen to avoid.
func (p *Plan) WithTaken(taken []netip.Prefix) *Plan {
	next := *p
	next.Input.Taken = taken

	return &next
}

// index lists the steps of the phases, and is the last thing done to a new plan.
func (p *Plan) index() {
	p.Nodes = nil
	p.byID = map[stepid.ID]*Node{}

	for _, phase := range stepid.Phases {
		walk(p.phases[phase], func(node *Node) {
			p.Nodes = append(p.Nodes, node)
			p.byID[node.ID] = node
		})
	}
}

// Phase returns a phase's own steps.
func (p *Plan) Phase(name string) []*Node { return p.phases[name] }

// Node returns the step of that id, or nil.
func (p *Plan) Node(id stepid.ID) *Node { return p.byID[id] }

// IsPartial reports whether a flag leaves steps out.
func (p *Plan) IsPartial() bool {
	return p.filtered || slices.ContainsFunc(p.Nodes, func(node *Node) bool { return node.LeftOut != "" })
}

// Drivers names the drivers of the hosts.
func (p *Plan) Drivers() []string {
	used := map[string]bool{}
	for _, host := range p.Underlay.Hosts {
		used[host.Driver] = true
	}

	return slices.Sorted(maps.Keys(used))
}
