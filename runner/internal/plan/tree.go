package plan

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"github.com/seatrial/seatrial/internal/decode"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/runner/internal/gherkin"
	"github.com/seatrial/seatrial/scenarios"
)

// BatchValue names the hosts of a rolling group's current batch.
const BatchValue = "SEATRIAL_BATCH"

var batchHosts, _ = scenarios.ParseSelector("${" + BatchValue + "}")

// planner makes nodes of a scenario's steps, in their order.
type planner struct {
	plan     *Plan
	problems *diag.List
	purpose  Purpose
	// dir is what sources are relative to.
	dir string
	// captured holds the names that the steps so far capture.
	captured    map[string]bool
	checkpoints []*Node
	matches     *matchCache
	// inventoryChanged is set after a step that changes the hosts, from which on selectors are matched in the run.
	inventoryChanged bool
	// thens holds the places of the sentences that are checks.
	thens map[diag.Position]bool
}

func newPlanner(plan *Plan, problems *diag.List, purpose Purpose) *planner {
	return &planner{
		plan: plan, problems: problems, purpose: purpose,
		dir: filepath.Dir(plan.Input.Files[0]), captured: map[string]bool{}, matches: &matchCache{},
	}
}

// inherited is what a step takes from the defaults, from its groups and from its neighbours.
type inherited struct {
	scenarios.StepOptions
	phase   string
	hostsAt diag.Position
	// commandKeys are those that only commands take, such as sudo.
	commandKeys []decode.Value
	conditions  []*Node
	rollout     *Node
	previous    *Node
	// judgedByNext is set where the next step judges this one's output.
	judgedByNext bool

	groupMayRecover, allRun, inParallel bool
}

func (p *planner) planScenario(cases []gherkin.Scenario) {
	scenario := p.plan.Scenario

	p.planPhase(stepid.Steps, scenario.Steps)
	p.planPhase(stepid.Verify, scenario.Verify)

	p.plan.captured = maps.Clone(p.captured)

	p.planCases(cases)
	p.planPhase(stepid.OnFailure, scenario.OnFailure)
	p.planPhase(stepid.Finally, scenario.Finally)

	p.plan.Checkpoints = p.checkpoints
	p.plan.index()

	p.markBrokenCheckpoints()
	p.checkFaults()
	p.checkWhole()

	if p.problems.Err() == nil {
		p.applyFlags()
	}
}

func (p *planner) planPhase(phase string, steps []scenarios.Step) {
	p.plan.phases[phase] = p.list(steps, stepid.Phase(phase), p.defaults(phase))
}

func (p *planner) checkWhole() {
	scenario := p.plan.Scenario
	start := diag.Position{File: scenario.Path, Line: 1}

	acts := func(phase string) bool {
		return slices.ContainsFunc(p.plan.Nodes, func(node *Node) bool { return !node.Group && node.Phase == phase })
	}

	onlyHosts := scenario.Form == scenarios.UnderlayFile && p.purpose != ToRun

	switch {
	case p.problems.Err() != nil || acts(stepid.Scenarios) || onlyHosts:
	case !acts(stepid.Steps) && !acts(stepid.Verify):
		p.problems.Add(diag.BlocksRun, start, "there is nothing to run: expected steps or verify, found neither")
	case scenario.Form == scenarios.Whole && !acts(stepid.Verify) && p.purpose == ToCheck:
		p.problems.Warnf(start, "the scenario has no verify, so a pass proves only that its commands ended well")
	}
}

func (p *planner) defaults(phase string) inherited {
	defaults := p.plan.Scenario.Defaults
	from := inherited{phase: phase, StepOptions: defaults.StepOptions, hostsAt: defaults.Positions["hosts"], allRun: phase != stepid.Steps}

	if defaults.Action.IsMapping() {
		from.commandKeys = []decode.Value{defaults.Action}
	}

	if phase == stepid.OnFailure || phase == stepid.Finally {
		from.Unreachable = "skip"
	}

	return from
}

func (p *planner) list(steps []scenarios.Step, list stepid.List, from inherited) []*Node {
	nodes := make([]*Node, len(steps))

	for i, step := range steps {
		from.previous = lastWithOutput(nodes[:i])
		from.judgedByNext = i+1 < len(steps) && !steps[i+1].Action.Get("output").IsAbsent()

		nodes[i] = p.step(step, list.At(i), from)
	}

	return nodes
}

// lastWithOutput returns the last of the steps that has output of its own, or nil.
func lastWithOutput(before []*Node) *Node {
	for _, node := range slices.Backward(before) {
		if !node.ReadsPrevious {
			return node
		}
	}

	return nil
}

func (p *planner) step(step scenarios.Step, id stepid.ID, from inherited) *Node {
	node := p.newNode(step, id, from)

	if node.SkipFail && from.phase == stepid.Verify {
		p.problems.Errorf(step.Positions["skip_fail"], "skip_fail is not allowed in verify: a check that may fail proves nothing")
	}

	if node.When != "" {
		node.Conditions = append(slices.Clip(node.Conditions), node)
		p.checkCondition(node, step.Positions["when"])
	}

	from.hostsAt = cmp.Or(step.Positions["hosts"], from.hostsAt)

	p.planMonitors(node, step, from)

	if step.Group {
		p.group(node, step, from)
	} else {
		p.action(node, step, from)
	}

	p.checkWatched(node)

	node.Tries = newRetryPolicy(node.Retry)

	// Retry and timeout say how hard a step is tried, not what it does, so changing them is no edit.
	node.identity = append(node.identity, node.Kind.Key, node.Hosts.String(), node.Pick, node.SkipFail, node.Unreachable, node.Parallel)
	for _, condition := range node.Conditions {
		node.identity = append(node.identity, condition.When)
	}

	return node
}

func (p *planner) newNode(step scenarios.Step, id stepid.ID, from inherited) *Node {
	node := &Node{
		StepOptions: step.StepOptions, ID: id, Phase: from.phase, Source: p.relative(step.Source), position: step.Source,
		Conditions: from.conditions, GroupMayRecover: from.groupMayRecover, inParallel: from.inParallel,
		Rollout: from.rollout, Previous: from.previous,
	}

	if node.Hosts.IsZero() {
		node.Hosts = from.Hosts
	}

	if _, own := step.Positions["reconnect"]; !own {
		node.Reconnect = from.Reconnect
	}

	node.Tags = slices.Concat(from.Tags, node.Tags)
	node.Pick = cmp.Or(node.Pick, from.Pick)
	node.Batch = cmp.Or(node.Batch, from.Batch)
	node.Unreachable = cmp.Or(node.Unreachable, from.Unreachable)

	return node
}

func (p *planner) relative(source diag.Position) string {
	if path, err := filepath.Rel(p.dir, source.File); err == nil {
		source.File = path
	}

	return source.String()
}

// group hands down where and how its steps run. Its retry, timeout and skip_fail are its own.
func (p *planner) group(node *Node, step scenarios.Step, from inherited) {
	node.Group = true
	node.Parallel = step.Parallel
	node.Description = cmp.Or(node.Description, "group")
	node.AllRun = step.Included && from.allRun

	from = from.within(node, step)

	if step.Rolling != nil {
		p.rolling(node, step, from.rollout)

		from.Hosts = batchHosts
		from.rollout = node
	}

	if p.inventoryChanged && step.Reload != nil {
		node.render = p.renderLater(node, step, from)
	}

	if step.Included {
		defer p.problems.IncludedAt(step.Source)()
	}

	node.Steps = p.list(step.Steps, node.ID.Steps(), from)

	from.Unreachable = "skip"
	from.allRun = true
	node.Finally = p.list(step.Finally, node.ID.Finally(), from)
}

// within returns what the steps of a group inherit.
func (from inherited) within(group *Node, step scenarios.Step) inherited {
	from.Hosts = group.Hosts
	from.Tags = group.Tags
	from.Pick = group.Pick
	from.Batch = group.Batch
	from.Unreachable = group.Unreachable
	from.Reconnect = group.Reconnect

	from.conditions = group.Conditions
	from.allRun = group.AllRun
	from.inParallel = from.inParallel || group.Parallel
	from.groupMayRecover = from.groupMayRecover || group.SkipFail || group.Retry != nil

	if step.Action.IsMapping() {
		from.commandKeys = append(slices.Clip(from.commandKeys), step.Action)
	}

	return from
}

func (p *planner) rolling(node *Node, step scenarios.Step, outer *Node) {
	rolling := *step.Rolling
	rolling.Hosts = cmp.Or(rolling.Hosts, node.Hosts)

	var unset scenarios.Batch

	switch {
	case outer != nil:
		p.problems.Errorf(rolling.Source, "a rolling group cannot be inside another, as the one at %s is", outer.Source)
	case rolling.Hosts.IsZero():
		p.problems.Errorf(rolling.Source, "rolling needs hosts")
	case step.Batch != unset && rolling.Batch == unset:
		p.problems.Errorf(step.Positions["batch"], "batch belongs under rolling, to set the size of its batches")
	}

	node.Rolling = &rolling
	node.Description = cmp.Or(step.Description, "rolling group")
	node.identity = append(node.identity, rolling.Hosts.String())

	p.resolve(node, rolling.Hosts, rolling.Source)
}
