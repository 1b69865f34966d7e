package plan

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/anyof"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/suggest"
	"github.com/seatrial/seatrial/scenarios"
)

func (p *planner) checkUnderlay() {
	scenario := p.plan.Scenario

	if scenario.Underlay == nil {
		if p.purpose >= ToRun && p.problems.Err() == nil {
			start := diag.Position{File: scenario.Path, Line: 1}
			p.problems.Errorf(start, "there are no hosts to run on; give the scenario an underlay, or pass --underlay FILE")
		}

		return
	}

	p.checkDrivers(scenario.Underlay.Hosts)
	p.checkReach(scenario.Underlay)

	if p.plan.Input.Lab == nil {
		p.checkReimaging(scenario.Underlay.Hosts)
	}

	if scenario.Kubernetes != nil {
		p.checkKubernetes(scenario.Kubernetes)
	}
}

func (p *planner) checkDrivers(hosts []scenarios.Host) {
	drivers := p.plan.Catalog.Drivers
	names := slices.Sorted(maps.Keys(drivers))

	for _, host := range hosts {
		first := hosts[0]

		isolated := first
		if host.DriverTraits().Isolated {
			isolated = host
		}

		switch {
		case drivers[host.Driver] == nil:
			p.problems.Errorf(cmp.Or(host.DriverAt, host.Source), "driver: expected %s, found %q%s", strings.Join(names, " or "), host.Driver, suggest.Hint(host.Driver, names))
		case host.Through == "" && host.Driver != first.Driver && isolated.DriverTraits().Isolated:
			p.problems.Errorf(host.Source, "%s hosts have no route out, so an underlay cannot mix the %s and %s drivers", isolated.Driver, first.Driver, host.Driver)
		}

		if p.purpose != ToShow && host.SSH.Key != "" && host.DriverTraits().Remote {
			if _, err := os.Stat(host.SSH.Key); err != nil {
				p.problems.Add(diag.BlocksRun, host.Source, "ssh.key: %v", err)
			}
		}
	}
}

func (p *planner) checkReimaging(hosts []scenarios.Host) {
	var names []string
	var at diag.Position

	for _, host := range hosts {
		if host.Reimages() {
			names = append(names, host.Name)
			at = cmp.Or(at, host.Source)
		}
	}

	p.guardWipe(names, at, "provision")
}

// guardWipe refuses to run what would wipe hosts, unless the user has allowed it.
func (p *planner) guardWipe(hosts []string, at diag.Position, by string) {
	if len(hosts) > 0 && p.purpose >= ToRun && !p.plan.Input.AllowReimage {
		p.problems.Errorf(at, "%s would wipe %s; pass --allow-reimage to let it", by, plain.Some(hosts, 5))
	}
}

// Wishes returns the machines that the hosts with any_of may be. One that a step wipes gets none that is protected.
func (p *Plan) Wishes() []anyof.Wish {
	wishes := slices.Clone(p.Underlay.Wishes)

	for i, wish := range wishes {
		if slices.ContainsFunc(p.Nodes, func(node *Node) bool { return slices.Contains(node.wipes, wish.Host) }) {
			wishes[i].Machines = slices.DeleteFunc(slices.Clone(wish.Machines), func(machine anyof.Machine) bool { return machine.Protected })
		}
	}

	return wishes
}

func (p *planner) checkKubernetes(cluster *scenarios.Kubernetes) {
	p.resolve(&Node{}, cluster.Hosts, cluster.Source)

	isLocalFile := cluster.Hosts.IsZero() && cluster.Kubeconfig != ""
	if !isLocalFile || p.purpose != ToCheck {
		return
	}

	if _, err := os.Stat(cluster.Kubeconfig); err != nil {
		p.problems.Warnf(cluster.Source, "kubeconfig: %v", err)
	}
}
