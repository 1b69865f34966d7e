package plan

import (
	"errors"
	"maps"
	"slices"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/scenarios"
)

// Amendment is a change that a step made to the inventory.
type Amendment struct {
	// Step is that step's key, and Batch the batch of its rolling group.
	Step  string `json:"step"`
	Batch int    `json:"batch,omitempty"`
	// Hosts are new, or gain roles. Recall names forgotten hosts that are back.
	Hosts  []scenarios.Host `json:"hosts,omitempty"`
	Forget []string         `json:"forget,omitempty"`
	Recall []string         `json:"recall,omitempty"`
}

// renderLater returns the way to plan an include again, once the hosts have changed.
func (p *planner) renderLater(node *Node, step scenarios.Step, from inherited) func(*scenarios.Underlay, *diag.List) []*Node {
	captured := maps.Clone(p.captured)

	return func(current *scenarios.Underlay, problems *diag.List) []*Node {
		later := newPlanner(p.plan, problems, ToShow)
		later.captured = maps.Clone(captured)
		later.inventoryChanged = true

		return later.list(step.Reload(current, problems), node.ID.Steps(), from)
	}
}

// Amended returns the plan after a step has changed the hosts. The includes after that
// step are rendered again; all of them, where by is "". number counts the run's amendments from 0.
func (p *Plan) Amended(by stepid.ID, number int, change Amendment) (*Plan, error) {
	next := *p
	next.amendments = append(slices.Clip(p.amendments), number)
	next.Underlay = withHosts(p.Underlay, change.Hosts)
	next.Forgotten = map[string]bool{}
	maps.Copy(next.Forgotten, p.Forgotten)

	for _, name := range change.Recall {
		delete(next.Forgotten, name)
	}

	for _, name := range change.Forget {
		next.Forgotten[name] = true
	}

	visible := *next.Underlay
	visible.Hosts = slices.DeleteFunc(slices.Clone(visible.Hosts), func(host scenarios.Host) bool { return next.Forgotten[host.Name] })

	render := rerendering{old: p, after: by, passed: by == "", underlay: &visible, problems: &diag.List{}}

	next.phases = map[string][]*Node{}
	for _, phase := range stepid.Phases {
		next.phases[phase] = render.list(p.phases[phase])
	}

	render.problems.Escalate(diag.BlocksRun)

	if render.problems.Err() != nil {
		return nil, errors.New("with the new hosts, a later include is wrong:\n" + render.problems.Error())
	}

	next.index()

	return &next, nil
}

// withHosts returns the underlay with new hosts added, and with more roles for those that it has.
func withHosts(underlay *scenarios.Underlay, hosts []scenarios.Host) *scenarios.Underlay {
	next := *underlay
	next.Hosts = slices.Clone(underlay.Hosts)

	for _, host := range hosts {
		at := slices.IndexFunc(next.Hosts, func(known scenarios.Host) bool { return known.Name == host.Name })
		if at < 0 {
			next.Hosts = append(next.Hosts, host)

			continue
		}

		known := &next.Hosts[at]

		for _, role := range host.Roles {
			if !slices.Contains(known.Roles, role) {
				known.Roles = append(slices.Clip(known.Roles), role)
			}
		}
	}

	return &next
}

// rerendering copies a plan's tree, in its order, with new steps in the includes that come after a step.
type rerendering struct {
	old      *Plan
	after    stepid.ID
	passed   bool
	underlay *scenarios.Underlay
	problems *diag.List
}

func (r *rerendering) list(nodes []*Node) []*Node {
	copies := make([]*Node, len(nodes))
	for i, node := range nodes {
		copies[i] = r.step(node)
	}

	return copies
}

func (r *rerendering) step(node *Node) *Node {
	if !node.Group {
		r.passed = r.passed || node.ID == r.after

		return node
	}

	group := *node

	if r.passed && node.render != nil {
		group.Steps = node.render(r.underlay, r.problems)
		r.applyFlags(group.Steps, group.LeftOut)
	} else {
		group.Steps = r.list(node.Steps)
	}

	group.Finally = r.list(node.Finally)

	return &group
}

// applyFlags leaves new steps out where the old ones of their ids were.
func (r *rerendering) applyFlags(nodes []*Node, ofGroup string) {
	for _, node := range nodes {
		earlier := r.old.Node(node.ID)
		untagged := !node.Group && !node.ID.IsCleanup() && !r.old.isTagged(node)

		switch {
		case earlier != nil:
			node.LeftOut = earlier.LeftOut
		case ofGroup == "" && untagged:
			node.LeftOut = "--tags"
		default:
			node.LeftOut = ofGroup
		}

		r.applyFlags(node.Inner(), node.LeftOut)
	}
}

// WithInventoryOf returns the plan with the hosts that an earlier one had, and the cleanup that was rendered for them.
func (p *Plan) WithInventoryOf(earlier *Plan) *Plan {
	next := *earlier
	next.phases = maps.Clone(earlier.phases)
	next.phases[stepid.Scenarios] = p.phases[stepid.Scenarios]
	next.index()

	return &next
}
