package execute

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

const whenDoesNotHold = "the condition in when does not hold"

// admitted is the outcome of a host that the action is to run on.
var admitted = Outcome{}

// admit returns the excuse that leaves a host out of the try, or admitted.
func (a *attempt) admit(ctx context.Context, host *underlay.Host) (Outcome, error) {
	node := a.node
	needsHost := node.Action.Scope() != steps.Power

	if needsHost && node.Reconnect && !host.Off() {
		host.Reset()
	}

	if failure, found := a.executor.uncleared(node, host.Name); found {
		return admitted, a.checkCanClear(host, failure)
	}

	if isNeverTrue(node) {
		return skipped(events.ByWhen, whenDoesNotHold), nil
	}

	// A try that is attached to may have a command on the host, whose end must be known.
	if needsHost && !a.attaches {
		if absent, err := a.excuseAbsent(ctx, host); absent != admitted || err != nil {
			return absent, err
		}
	}

	return a.askConditions(ctx, host)
}

// checkCanClear is for a host that has failed the action. No excuse holds there: its conditions said yes, and it must pass.
func (a *attempt) checkCanClear(host *underlay.Host, failure events.Failure) error {
	var state string

	switch scope := a.node.Action.Scope(); {
	case scope == steps.Power || scope == steps.Cluster:
		return nil
	case host.Off():
		state = "powered off"
	case a.executor.Plan().Forgotten[host.Name]:
		state = "forgotten"
	default:
		return nil
	}

	return fmt.Errorf("%s is %s, and has not passed since it failed this step (%s); bring it back, or take it out of the step's hosts", host.Name, state, failure.Message)
}

func isNeverTrue(node *plan.Node) bool {
	return slices.ContainsFunc(node.Conditions, func(condition *plan.Node) bool {
		holds, isConstant := condition.Constant()

		return isConstant && !holds
	})
}

func (a *attempt) excuseAbsent(ctx context.Context, host *underlay.Host) (Outcome, error) {
	if host.Off() {
		return skipped(events.PoweredOff, "it is powered off"), nil
	}

	if a.node.Unreachable != "skip" {
		return admitted, nil
	}

	err := host.Reach(ctx)
	if underlay.IsUnreachable(err) && ctx.Err() == nil {
		return skipped(events.Unreachable, err.Error()), nil
	}

	return admitted, err
}

// admitAll narrows the hosts of an action that runs once. Where none is left, it returns how that ends the try.
func (a *attempt) admitAll(ctx context.Context, hosts []*underlay.Host) ([]*underlay.Host, Outcome, error) {
	if len(hosts) == 0 && isNeverTrue(a.node) {
		return nil, skipped(events.ByWhen, whenDoesNotHold), nil
	}

	outcomes := make([]Outcome, len(hosts))
	errs := make([]error, len(hosts))

	var asking sync.WaitGroup
	for i, host := range hosts {
		asking.Go(func() { outcomes[i], errs[i] = a.admitOnce(ctx, host) })
	}

	asking.Wait()

	var left []*underlay.Host

	for i, host := range hosts {
		if outcomes[i] == admitted {
			left = append(left, host)
		}
	}

	if len(left) == 0 && len(hosts) > 0 {
		return nil, combine(a.node, hosts, outcomes), nil
	}

	if err := errors.Join(errs...); err != nil {
		return left, admitted, err
	}

	outcome, err := a.admitLocal(ctx)

	return left, outcome, err
}

// admitOnce records a host's excuse, which then holds for the later tries.
func (a *attempt) admitOnce(ctx context.Context, host *underlay.Host) (Outcome, error) {
	log := a.executor.Journal

	if unit := log.Unit(a.node.ID, host.Name); unit.Status == events.Skipped {
		return outcomeOf(unit), nil
	}

	result, err := a.admit(ctx, host)
	if result != admitted {
		log.Append(events.Event{
			Type: events.HostSkipped, Step: string(a.node.ID), Host: host.Name,
			Message: result.Message, Excuse: result.excuse, When: result.when,
		})
	}

	return result, err
}
