package execute

import (
	"fmt"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/runner/internal/journal"
	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
)

// selection is what a selector matches: the hosts to work on, and those that are left out from the start.
type selection struct {
	hosts   []*underlay.Host
	excused map[string]events.Excuse
}

func (s *selection) excuse(host string, excuse events.Excuse) {
	if s.excused == nil {
		s.excused = map[string]events.Excuse{}
	}

	s.excused[host] = excuse
}

// selectHosts matches a selector of a step. It excuses forgotten hosts, but for those that must stay.
func (e *Executor) selectHosts(node *plan.Node, selector scenarios.Selector, mustStay func(host string) bool) (selection, error) {
	current := e.Plan()

	matched, err := current.Match(selector, e.visibleValues(node, ""))
	if err != nil {
		return selection{}, err
	}

	var selected selection

	for _, name := range matched {
		if current.Forgotten[name] && !mustStay(name) {
			selected.excuse(name, events.Forgotten)
		} else {
			selected.hosts = append(selected.hosts, e.hosts[name])
		}
	}

	if len(selected.hosts) == 0 && !selector.IsZero() {
		return selected, fmt.Errorf("%q names no host, or only forgotten ones", selector)
	}

	return selected, nil
}

func never(string) bool { return false }

// uncleared returns how an action failed on a host, unless it has passed there since.
func (e *Executor) uncleared(node *plan.Node, host string) (events.Failure, bool) {
	failure := journal.AskOf(e.Journal, node.ID, func(step *events.Step) events.Failure {
		failure, _ := step.Uncleared(host)

		return failure
	})

	return failure, failure.Status != ""
}

func (e *Executor) hasFailedOn(node *plan.Node, host string) bool {
	_, found := e.uncleared(node, host)

	return found
}

// involvedHosts returns the hosts that a step failed on, or else all that it had, and
// those among them that it could not reach. Those that did answer come first.
func (e *Executor) involvedHosts(node *plan.Node) (hosts []*underlay.Host, lost map[string]bool) {
	all := e.Journal.Step(node.ID).Hosts
	lost = map[string]bool{}

	var answered, silent []string

	for _, name := range all {
		switch e.Journal.Unit(node.ID, name).Status {
		case events.Failed:
			answered = append(answered, name)
		case events.Error:
			silent = append(silent, name)
			lost[name] = true
		}
	}

	if len(answered)+len(silent) == 0 {
		return e.hostsNamed(all), lost
	}

	return e.hostsNamed(append(answered, silent...)), lost
}

func names(hosts []*underlay.Host) []string {
	all := make([]string, len(hosts))
	for i, host := range hosts {
		all[i] = host.Name
	}

	return all
}
