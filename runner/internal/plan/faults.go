package plan

import (
	"maps"
	"slices"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/scenarios"
)

// lasting is an action that can leave a fault in force until its group ends.
type lasting interface{ Lasts() bool }

// Lasts reports whether the action leaves a fault in force.
func (n *Node) Lasts() bool {
	action, ok := n.Action.(lasting)

	return ok && action.Lasts()
}

// checkFaults checks the faults of `prove`. They are no part of the plan, so they stop no run,
// and on hosts that cannot be broken they are meant for a rehearsal.
func (p *planner) checkFaults() {
	isUnbreakable := func(host scenarios.Host) bool { return !host.DriverTraits().Wired }

	if p.purpose != ToCheck || p.plan.Underlay == nil || slices.ContainsFunc(p.plan.Underlay.Hosts, isUnbreakable) {
		return
	}

	for _, step := range p.plan.Scenario.Faults {
		p.plan.planFault(step, "", p.problems, p.purpose)
	}
}

// markBrokenCheckpoints keeps runs from starting at a checkpoint that is taken while a fault is in force, since its snapshot lacks the fault.
func (p *planner) markBrokenCheckpoints() {
	for _, checkpoint := range p.checkpoints {
		for _, node := range p.plan.Nodes[:slices.Index(p.plan.Nodes, checkpoint)+1] {
			if group := node.ID.Parent(); node.Lasts() && (group == "" || group.Holds(checkpoint.ID)) {
				checkpoint.unknownInputs = true
			}
		}
	}
}

// planFault makes a test of a fault. A group gives its steps to that test, or their faults would end with it.
func (p *Plan) planFault(step scenarios.Step, name string, problems *diag.List, purpose Purpose) *Node {
	planner := newPlanner(p, problems, purpose)
	planner.captured = maps.Clone(p.captured)
	planner.inventoryChanged = slices.ContainsFunc(p.Nodes, func(node *Node) bool { return node.ChangesInventory })

	if !step.Group {
		step = scenarios.Step{Source: step.Source, Group: true, Steps: []scenarios.Step{step}}
	}

	isPlain := !step.Parallel && step.Rolling == nil && step.Finally == nil && step.Retry == nil && !step.SkipFail && step.Monitors == nil
	if !isPlain {
		problems.Errorf(step.Source, "a group in faults takes no parallel, rolling, finally, retry, skip_fail or during")
	}

	test := p.NewTest(name)
	step.Description = name

	from := planner.defaults(stepid.Scenarios)
	from.allRun = false

	group := planner.step(step, test.ID(), from)
	walk([]*Node{group}, func(inner *Node) { inner.Case = &events.Case{ID: test.Case.ID, Name: name, Source: group.Source} })

	return group
}

// WithFault returns a plan that has a fault as one more test, and that test's group.
func (p *Plan) WithFault(step scenarios.Step, name string) (*Plan, *Node, error) {
	problems := &diag.List{}
	group := p.planFault(step, name, problems, ToRun)

	problems.Escalate(diag.BlocksRun)

	next := *p
	next.phases = maps.Clone(p.phases)
	next.phases[stepid.Scenarios] = append(slices.Clone(p.phases[stepid.Scenarios]), group)
	next.index()

	return &next, group, problems.Err()
}

// ReadStep reads a step that is written in YAML, as if it stood at the top of the scenario.
func (p *Plan) ReadStep(text string) (scenarios.Step, error) {
	problems := &diag.List{}
	step, _ := newPlanner(p, problems, ToRun).readStep(text, diag.Position{File: p.Scenario.Path, Line: 1})

	return step, problems.Err()
}
