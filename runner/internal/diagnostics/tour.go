package diagnostics

import (
	"context"
	"slices"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

// Facts are taken from so many hosts, and each path of collect from so many.
const (
	mostInvolved  = 10
	mostCollected = 20
)

// tour is the visits to the hosts of one failure, which come in rounds as hosts become known.
type tour struct {
	Collector
	families []family
	lost     map[string]bool

	started  bool
	involved []*underlay.Host
	// sawLocal is set once this machine has given its facts, which all local hosts share.
	sawLocal bool

	round []*hostVisit
	// problems is what went wrong in planning the round.
	problems []events.Evidence
}

// visit collects from those of the hosts that are new. The first round also takes the paths that name their own hosts.
func (t *tour) visit(ctx context.Context, hosts []*underlay.Host) []events.Evidence {
	t.round = nil
	t.problems = nil

	added := t.involve(hosts)
	for _, host := range added {
		t.addFacts(ctx, host)
	}

	for _, wanted := range t.Scenario.Collect {
		if wanted.Hosts.IsZero() {
			t.addPath(wanted, added)
		} else if !t.started {
			t.addPath(wanted, t.Match(wanted.Hosts))
		}
	}

	t.started = true

	var visits []hostVisit
	for _, visit := range t.round {
		if !visit.isEmpty() {
			visits = append(visits, *visit)
		}
	}

	return append(t.problems, t.Folder.visitAll(ctx, visits)...)
}

// involve returns the hosts that are new and that there is room for.
func (t *tour) involve(hosts []*underlay.Host) []*underlay.Host {
	before := len(t.involved)

	for _, host := range hosts {
		if host != nil && len(t.involved) < mostInvolved && !slices.Contains(t.involved, host) {
			t.involved = append(t.involved, host)
		}
	}

	return t.involved[before:]
}

func (t *tour) addFacts(ctx context.Context, host *underlay.Host) {
	isLocal := host.DriverTraits().Local

	visit := t.visitTo(host)
	visit.Facts = !isLocal || !t.sawLocal
	t.sawLocal = t.sawLocal || isLocal

	for _, family := range t.families {
		if family.HostFacts == nil {
			continue
		}

		facts, err := contain(ctx, func() []steps.HostFact { return family.HostFacts(host) })
		if err != nil {
			t.problems = append(t.problems, t.Folder.missing(host.Name, "facts for "+family.name, err))
		}

		visit.FamilyFacts = append(visit.FamilyFacts, facts...)
	}
}

func (t *tour) addPath(wanted scenarios.Collect, hosts []*underlay.Host) {
	for _, host := range hosts[:min(len(hosts), mostCollected)] {
		visit := t.visitTo(host)

		if wanted.Sudo {
			visit.RootPaths = append(visit.RootPaths, wanted.Path)
		} else {
			visit.Paths = append(visit.Paths, wanted.Path)
		}
	}
}

func (t *tour) visitTo(host *underlay.Host) *hostVisit {
	for _, visit := range t.round {
		if visit.Host == host {
			return visit
		}
	}

	visit := &hostVisit{Host: host, Lost: t.lost[host.Name]}
	t.round = append(t.round, visit)

	return visit
}
