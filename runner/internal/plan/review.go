package plan

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/captured"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/filename"
	"github.com/seatrial/seatrial/internal/sh"
	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
)

// reservedNames would change how every later command runs.
var reservedNames = []string{"PATH", "HOME", "SHELL", "IFS", "UID", "EUID", "PPID"}

// review is how one action reports on its config. It is a steps.Review.
type review struct {
	*planner
	node      *Node
	positions map[string]diag.Position
	// hosts are indexes into the underlay. They are nil where the hosts are not known before the run.
	hosts []int
	// ownHosts is set where the step itself names its hosts.
	lenient, ownHosts, judgedByNext bool
	usesCluster                     bool
}

// at returns the line of the key, or of the nearest thing around it.
func (r *review) at(key string) diag.Position {
	for key != "" {
		position := cmp.Or(r.positions[key], r.positions[r.node.Kind.Key+"."+key])
		if position.File != "" {
			return position
		}

		key = key[:max(strings.LastIndex(key, "."), 0)]
	}

	return r.node.position
}

func (r *review) Errorf(key, format string, args ...any) {
	r.problems.Errorf(r.at(key), format, args...)
}

func (r *review) Warnf(key, format string, args ...any) {
	r.problems.Warnf(r.at(key), format, args...)
}

func (r *review) CannotRun(key, format string, args ...any) {
	r.problems.Add(diag.BlocksRun, r.at(key), format, args...)
}

func (r *review) Advisef(key, format string, args ...any) {
	if r.purpose == ToCheck {
		r.Warnf(key, format, args...)
	}
}

func (r *review) Lenient() bool { return r.lenient }
func (r *review) MayRead() bool { return r.purpose != ToShow }

// Verifies reports whether the step's own result is what a check rests on.
func (r *review) Verifies() bool { return r.node.Verifies && !r.judgedByNext }

func (r *review) Hosts() []scenarios.Host {
	var hosts []scenarios.Host
	for _, index := range r.hosts {
		hosts = append(hosts, r.plan.Underlay.Hosts[index])
	}

	return hosts
}

func (r *review) Select(key string, selector scenarios.Selector) {
	r.resolve(r.node, selector, r.at(key))
}

func (r *review) DefaultHosts(selector scenarios.Selector) {
	if r.node.Hosts.IsZero() || r.node.OnBatch() && !r.ownHosts {
		r.node.Hosts = selector
		r.hosts = r.resolve(r.node, selector, r.node.position)
	}
}

func (r *review) NeedCluster() {
	scenario := r.plan.Scenario
	if scenario.Kubernetes != nil {
		r.usesCluster = true

		return
	}

	severity := diag.Error
	if scenario.Form != scenarios.Whole || scenario.Underlay == nil {
		severity = diag.BlocksRun // it may be meant to be included
	}

	r.problems.Add(severity, r.node.position, `%s needs the scenario's kubernetes section, such as kubernetes: {hosts: "role:control"}`, r.node.Kind.Key)
}

func (r *review) NeedDriver(ability string, has func(underlay.Driver) bool) {
	for _, index := range r.hosts {
		host := &r.plan.Underlay.Hosts[index]

		if driver, known := r.plan.Catalog.Drivers[host.Driver]; known && !has(driver) {
			r.Errorf("", "%s is a host of the %s driver, which has no %s", host.Name, host.Driver, ability)

			return
		}
	}
}

func (r *review) Wipes(key string) {
	hosts := r.Hosts()
	if hosts == nil && r.plan.Underlay != nil { // they are chosen later, so it may be any
		hosts = r.plan.Underlay.Hosts
	}

	var machines []string

	for _, host := range hosts {
		if _, boots := r.plan.Catalog.Drivers[host.Driver].(underlay.Booter); boots {
			machines = append(machines, host.Name)
		}
	}

	r.guardWipe(machines, r.at(key), "this step")

	r.node.wipes = machines
}

func (r *review) NeedFile(key, dir, glob string) {
	pattern := filepath.Join(dir, glob)
	r.node.Files = append(slices.Clip(r.node.Files), pattern)

	if captured.In(dir + glob) {
		r.node.unknownInputs = true

		return
	}

	if r.MayRead() && !exists(pattern) {
		r.Warnf(key, "no local file matches %s", pattern)
	}
}

func exists(pattern string) bool {
	if _, err := os.Stat(pattern); err == nil {
		return true
	}

	matches, _ := filepath.Glob(pattern) // a bad pattern matches nothing

	return len(matches) > 0
}

func (r *review) NeedPrevious() {
	node := r.node
	node.ReadsPrevious = true

	if node.Previous == nil || node.Previous.Group || node.inParallel {
		r.Errorf("", "%s needs an action right before it, in the same list, and not in parallel", node.Kind.Key)
	}
}

func (r *review) ChangesInventory() {
	if r.node.inParallel {
		r.Errorf("", "%s changes the hosts of later steps, so it cannot be in a parallel group", r.node.Kind.Key)
	}

	r.node.ChangesInventory = true
	r.node.unknownInputs = true
	r.inventoryChanged = true
}

func (r *review) Checkpoint(name string) {
	node := r.node
	twin := slices.IndexFunc(r.checkpoints, func(other *Node) bool { return other.Checkpoint == name })
	labIsBusy := node.GroupMayRecover || node.inParallel || node.Rollout != nil

	switch {
	case filename.Safe(name) != name:
		r.Errorf("", "checkpoint: expected a name of letters, digits, dots and dashes, found %q", name)
	case twin >= 0:
		r.Errorf("", "checkpoint: the name %q is already used at %s", name, r.checkpoints[twin].Source)
	case node.Phase == stepid.Steps && labIsBusy:
		r.Errorf("", "a checkpoint needs a settled lab, so it cannot be in a group with parallel, rolling, retry or skip_fail")
	default:
		node.Checkpoint = name
		r.checkpoints = append(r.checkpoints, node)
	}
}

func (r *review) Uses(key, name string) { r.use(r.node, []string{name}, r.at(key)) }

func (r *review) Captures(key, name string) {
	switch {
	case !sh.IsName(name):
		r.Errorf(key, "%s: expected a name of letters, digits and _, as for a shell variable, found %q", key, name)
	case strings.HasPrefix(name, "SEATRIAL_") || slices.Contains(reservedNames, name):
		r.Errorf(key, "%s: %s is taken, since every later command would get it as a variable", key, name)
	default:
		r.node.Captures = append(r.node.Captures, name)
	}
}
