package execute

import (
	"context"
	"fmt"
	"sync"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/runner/internal/journal"
	"github.com/seatrial/seatrial/runner/internal/plan"
)

// afterFailure says what a list of steps does once one of them has failed.
type afterFailure bool

const (
	stopAtFailure afterFailure = false
	runAll        afterFailure = true
)

func (e *Executor) sequence(ctx context.Context, nodes []*plan.Node, then afterFailure) Outcome {
	result := Passed

	for _, node := range nodes {
		if ctx.Err() != nil {
			return Worse(result, Stopped(ctx))
		}

		result = Worse(result, e.Run(ctx, node.ID))

		if result.Status.Bad() && then == stopAtFailure {
			break
		}
	}

	return result
}

func (e *Executor) parallel(ctx context.Context, nodes []*plan.Node) Outcome {
	outcomes := make([]Outcome, len(nodes))

	var running sync.WaitGroup
	for i, node := range nodes {
		running.Go(func() { outcomes[i] = e.Run(ctx, node.ID) })
	}

	running.Wait()

	result := Passed
	for _, one := range outcomes {
		result = Worse(result, one)
	}

	return result
}

// Run takes a step to its end, unless the journal has that already. The outcome
// is Passed if the run may go on, and otherwise says which action failed.
func (e *Executor) Run(ctx context.Context, id stepid.ID) Outcome {
	node := e.Plan().Node(id) // an earlier step may have had it rendered again

	if remade := e.remakeFaults(ctx, node); remade.Status.Bad() {
		return remade
	}

	recorded := e.Journal.Step(id)
	result := Outcome{Status: recorded.Status, Message: recorded.Message}

	switch {
	case recorded.Status != "":
	case e.isPutOff(id):
		return putOff
	case node.LeftOut != "" && !e.hasUncleared(node):
		e.leaveOut(node)
	default:
		result = e.runUntilSettled(ctx, node)
	}

	if !result.Status.Bad() {
		return Outcome{Status: events.Passed, stillRunning: result.stillRunning}
	}

	if !node.Group || result.byMonitor {
		result.byMonitor = false
		result.Message = fmt.Sprintf("step %s (%s) at %s: %s", node.ID, node.Description, node.Source, result.Message)
	}

	return result
}

// hasUncleared reports whether the step has a failure that only a pass may clear, and no flag.
func (e *Executor) hasUncleared(node *plan.Node) bool {
	return journal.Ask(e.Journal, func(state *events.State) bool { return state.HasUncleared(state.Step(string(node.ID))) })
}

func (e *Executor) leaveOut(node *plan.Node) {
	for _, inner := range node.Inner() {
		if e.Journal.Step(inner.ID).Status == "" {
			e.leaveOut(inner)
		}
	}

	e.end(node, skipped(events.ByFlag, "left out by "+node.LeftOut))
}

func (e *Executor) end(node *plan.Node, result Outcome, caveats ...string) {
	e.Journal.Append(events.Event{
		Type: events.StepEnded, Step: string(node.ID), Status: result.Status, Message: result.Message, Excuse: result.excuse, Caveats: caveats,
	})
}

// runUntilSettled runs a step, and again for as long as the user asks for that at the pause.
func (e *Executor) runUntilSettled(ctx context.Context, node *plan.Node) Outcome {
	for {
		result := e.runOnce(ctx, node)

		e.end(node, result)
		e.diagnosis.atFailure(node, result)

		if !e.canPauseAt(ctx, node, result) {
			return result
		}

		switch e.ask(ctx, node, result) {
		case Retry:
			e.reopen(node)
		case Skip:
			result.Status = events.Tolerated
			result.excuse = events.ByFlag
			e.end(node, result, events.Partial)

			return result
		default:
			return result
		}
	}
}

// runOnce gives a step all its tries.
func (e *Executor) runOnce(ctx context.Context, node *plan.Node) Outcome {
	result := e.runWatched(ctx, node, func() Outcome {
		ctx, cancel := e.withCheckLimit(ctx, node)
		defer cancel()

		if node.Group {
			return e.runGroup(ctx, node)
		}

		return e.runAction(ctx, node)
	})

	// A step has no excuse of its own but this one. And what ended the context is never tolerated.
	result.excuse = ""

	if result.Status.Bad() && node.SkipFail && ctx.Err() == nil {
		result.Status = events.Tolerated
		result.excuse = events.BySkipFail
	}

	return result
}

func (e *Executor) runGroup(ctx context.Context, group *plan.Node) Outcome {
	e.Journal.Append(events.Event{Type: events.StepStarted, Step: string(group.ID)})

	return e.tries(ctx, group, "", func(try) report {
		if group.Rolling != nil {
			return report{Outcome: e.roll(ctx, group)}
		}

		return report{Outcome: e.tryGroup(ctx, group)}
	})
}

// tryGroup runs a group's steps, and then its finally.
func (e *Executor) tryGroup(ctx context.Context, group *plan.Node) Outcome {
	if group.Timeout > 0 {
		limit := LimitError(fmt.Sprintf("the group at %s timed out after %s", group.Source, plain.Duration(group.Timeout)))

		limited, cancel := context.WithTimeoutCause(ctx, group.Timeout, limit)
		defer cancel()

		ctx = limited
	}

	var result Outcome

	if group.Parallel {
		result = e.parallel(ctx, group.Steps)
	} else {
		result = e.sequence(ctx, group.Steps, afterFailure(group.AllRun))
	}

	cleaned := e.withHealing(group.ID, group.Finally)
	if result.Status.Bad() {
		return result
	}

	return Worse(result, cleaned)
}

// resetWithin makes a group's steps run again in its next try.
func (e *Executor) resetWithin(group *plan.Node) {
	ids := journal.Ask(e.Journal, func(state *events.State) (ids []string) {
		for _, step := range state.Within(state.Step(string(group.ID))) {
			ids = append(ids, step.ID)
		}

		return ids
	})

	e.Journal.Append(events.Event{Type: events.StepsReset, Steps: ids})
}

// reopen gives a step that has failed all its tries again. Only a whole new run of it can clear an outage.
func (e *Executor) reopen(node *plan.Node) {
	event := events.Event{Type: events.StepsReopened, Steps: []string{string(node.ID)}}
	if journal.AskOf(e.Journal, node.ID, (*events.Step).HasEndedInOutage) {
		event.Type = events.StepsReset
	}

	e.Journal.Append(event)

	if node.Group {
		e.resetWithin(node)
	}
}
