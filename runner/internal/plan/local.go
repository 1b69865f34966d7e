package plan

import (
	"cmp"
	"errors"
	"slices"

	"github.com/seatrial/seatrial/scenarios"
)

// local is an action that runs on the runner's machine.
type local interface{ RunsLocally() }

// IsLocal reports whether the action runs on the runner's machine.
func (n *Node) IsLocal() bool {
	_, isLocal := n.Action.(local)

	return isLocal
}

// Folder returns the whole path that the relative paths of an action start from: the folder of its file.
func (n *Node) Folder() string {
	return absolute(cmp.Or(n.config[len(n.config)-1].value.Source.Dir, "."))
}

// AsksLocally reports whether a when over the action is tried on the runner's machine, and not on hosts.
// That holds for a local step's own unless it names hosts, and for its groups' unless they have some.
func (n *Node) AsksLocally(condition *Node) bool {
	return n.IsLocal() && (n.Hosts.IsZero() || condition.ID == n.ID && !n.namesHosts)
}

// CheckLocal says why no local step may run. Such a script could reach the real site that the rehearsal stands in for.
func (p *Plan) CheckLocal() error {
	// Then no driver is replaced, but the scenario was still written for other hosts.
	hasOtherStandIns := p.Input.Driver != "" && (p.Input.Underlay != "" || p.Input.Lab != nil)
	isRehearsal := hasOtherStandIns || p.Underlay != nil && p.Underlay.Rehearsal

	if !isRehearsal || p.Input.AllowLocal {
		return nil
	}

	return errors.New("this is a rehearsal, and a local step would run on this machine, from where it can reach real ones; pass --allow-local to let it")
}

// checkLocal leaves a local step its hosts only where a condition is tried on them.
func (p *planner) checkLocal(node *Node, step scenarios.Step) {
	if err := p.plan.CheckLocal(); err != nil && p.purpose >= ToRun {
		p.problems.Errorf(node.position, "%v", err)
	}

	// A script may read any file, so --reuse must not take it to be unchanged.
	node.unknownInputs = node.unknownInputs || len(node.Files) == 0

	hostsAt, namesHosts := step.Positions["hosts"]
	node.namesHosts = namesHosts

	asksHosts := slices.ContainsFunc(node.Conditions, func(condition *Node) bool {
		_, isConstant := condition.Constant()

		return !isConstant && !node.AsksLocally(condition)
	})
	if asksHosts {
		return
	}

	node.Hosts = scenarios.Selector{}
	node.selection = ""

	if namesHosts {
		p.problems.Warnf(hostsAt, "%s runs once, on this machine, so its hosts are not used", node.Kind.Key)
	}
}
