package execute

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

// runAction runs an action on its hosts.
func (e *Executor) runAction(ctx context.Context, node *plan.Node) Outcome {
	selected, err := e.selectHosts(node, node.Hosts, func(host string) bool { return e.hasFailedOn(node, host) })
	if err != nil {
		e.begin(node, selected)

		return failed("%v", err)
	}

	if err := e.Private.NoteFiles(e.key(node), node); err != nil {
		return Outcome{Status: events.Error, Message: err.Error()}
	}

	var result Outcome

	if node.Pick != "" && len(selected.hosts) > 1 && node.Action.Scope() != steps.Cluster {
		result = e.runOnFirst(ctx, node, selected.hosts)
	} else {
		e.begin(node, selected)
		result = e.fanOut(ctx, node, selected.hosts)
	}

	if err := e.markMissingValues(node, e.Journal.Step(node.ID).Hosts); err != nil {
		return Worse(result, Outcome{Status: events.Error, Message: err.Error()})
	}

	return result
}

// begin records the action's obligations.
func (e *Executor) begin(node *plan.Node, selected selection) {
	e.Journal.Append(events.Event{Type: events.StepStarted, Step: string(node.ID), Hosts: names(selected.hosts), Excused: selected.excused})
}

func (e *Executor) fanOut(ctx context.Context, node *plan.Node, hosts []*underlay.Host) Outcome {
	if node.Action.Scope() != steps.EachHost {
		return e.tries(ctx, node, "", func(next try) report { return e.attempt(ctx, next, hosts) })
	}

	outcomes := make([]Outcome, len(hosts))

	runOn := func(i int) {
		outcomes[i] = e.tries(ctx, node, hosts[i].Name, func(next try) report { return e.attempt(ctx, next, hosts[i:i+1]) })
	}

	var running errgroup.Group
	running.SetLimit(node.Batch.Of(len(hosts)))

	for i := range hosts {
		running.Go(func() error {
			runOn(i)

			return nil
		})
	}

	_ = running.Wait() // each host has its own outcome

	return combine(node, hosts, outcomes)
}

// runOnFirst is for pick: first. It moves on to another host when the picked one was lost with nothing left running on it.
func (e *Executor) runOnFirst(ctx context.Context, node *plan.Node, candidates []*underlay.Host) Outcome {
	host := e.pick(ctx, node, candidates)

	for {
		e.begin(node, selection{hosts: []*underlay.Host{host}})

		result := e.fanOut(ctx, node, []*underlay.Host{host})
		if result.Status != events.Error || result.stillRunning || e.isBoundTo(node, host.Name) {
			return result
		}

		candidates = slices.DeleteFunc(slices.Clone(candidates), func(other *underlay.Host) bool { return other == host })

		next := slices.IndexFunc(candidates, func(other *underlay.Host) bool { return ctx.Err() == nil && other.Reach(ctx) == nil })
		if next < 0 {
			return result
		}

		host = candidates[next]

		e.Journal.Notice(node.ID, "", result.Message+"; going on with "+host.Name)
		e.reopen(node)
	}
}

// pick keeps to a host that the action is under way on, or has failed on. Otherwise it takes
// the first that answers. If none does it takes the first, whose tries then say why.
func (e *Executor) pick(ctx context.Context, node *plan.Node, hosts []*underlay.Host) *underlay.Host {
	if host := e.underWayOn(node); host != nil {
		return host
	}

	if at := slices.IndexFunc(hosts, func(host *underlay.Host) bool { return e.isBoundTo(node, host.Name) }); at >= 0 {
		return hosts[at]
	}

	candidates := slices.DeleteFunc(slices.Clone(hosts), (*underlay.Host).Off)

	for _, host := range candidates {
		err := host.Reach(ctx)
		if err == nil || ctx.Err() != nil {
			return host
		}

		e.Journal.Notice(node.ID, "", err.Error())
	}

	return append(candidates, hosts[0])[0]
}

func (e *Executor) underWayOn(node *plan.Node) *underlay.Host {
	picked := e.Journal.Step(node.ID).Hosts
	if len(picked) != 1 {
		return nil
	}

	for _, name := range []string{picked[0], ""} {
		if unit := e.Journal.Unit(node.ID, name); unit.Open || unit.Used > 0 {
			return e.hosts[picked[0]]
		}
	}

	return nil
}

// isBoundTo reports whether the action itself has failed on a host, so that no other may stand in for it.
func (e *Executor) isBoundTo(node *plan.Node, host string) bool {
	failure, _ := e.uncleared(node, host)

	return failure.Status == events.Failed
}
