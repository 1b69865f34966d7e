package execute

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/runner/internal/journal"
	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/scenarios"
)

const mostNamedInBatches = 20

// roll runs a group once for each batch. The journal holds which is current, so a resume goes on in the middle.
func (e *Executor) roll(ctx context.Context, group *plan.Node) Outcome {
	if err := e.cutBatches(group); err != nil {
		return failed("the rolling group at %s: %v", group.Source, err)
	}

	for {
		state := e.Journal.Step(group.ID)
		if state.Batch == len(state.Batches) { // an edit has taken the rest away
			return Passed
		}

		if result := e.tryGroup(ctx, group); result.Status.Bad() {
			return e.failBatch(group, state, result)
		}

		if state.Batch+1 == len(state.Batches) {
			return Passed
		}

		if ctx.Err() != nil || !e.Journal.Append(events.Event{Type: events.BatchStarted, Step: string(group.ID), Batch: state.Batch + 1}) {
			return Stopped(ctx)
		}
	}
}

func (e *Executor) failBatch(group *plan.Node, state events.Step, result Outcome) Outcome {
	list := func(batches [][]string) string {
		return cmp.Or(plain.Some(slices.Concat(batches...), mostNamedInBatches), "none")
	}

	current := state.Batch
	result.Message = fmt.Sprintf("batch %d of %d did not pass (done: %s; failed: %s; untouched: %s): %s", current+1, len(state.Batches),
		list(state.Batches[:current]), list(state.Batches[current:current+1]), list(state.Batches[current+1:]), result.Message)

	if err := e.markUncaptured(group.Inner(), slices.Concat(state.Batches[current:]...)); err != nil {
		result.Message += "; " + err.Error()
	}

	return result
}

// markUncaptured marks the values that the hosts of unfinished batches did not get to capture.
func (e *Executor) markUncaptured(nodes []*plan.Node, hosts []string) error {
	for _, node := range nodes {
		if !node.OnBatch() {
			continue
		}

		if err := errors.Join(e.markMissingValues(node, hosts), e.markUncaptured(node.Inner(), hosts)); err != nil {
			return err
		}
	}

	return nil
}

// cutBatches fixes the batches when the group starts. Where a resume brings
// other hosts or another size, it cuts anew what is not done yet.
func (e *Executor) cutBatches(group *plan.Node) error {
	state := e.Journal.Step(group.ID)
	store := e.Private.Values

	recipeKey := "batches of " + state.StableKey()
	recipe := fmt.Sprint(group.Rolling.Hosts, group.Rolling.Batch)
	hostsKey := "hosts of " + state.StableKey()

	earlierRecipe, _ := store.Recall(recipeKey)
	earlierHosts, _ := store.Recall(hostsKey)

	if state.Batches != nil && earlierRecipe == recipe && cmp.Or(earlierHosts, state.Selection) == state.Selection {
		return nil
	}

	batches, excused, err := e.newBatches(group, state)
	if err != nil {
		return err
	}

	current := state.Batch
	if current < len(state.Batches) && (current == len(batches) || !slices.Equal(batches[current], state.Batches[current])) {
		if e.hasOpenTry(group) {
			return errors.New("its current batch was changed while a command of it may still be running")
		}

		e.resetWithin(group)
	}

	e.Journal.Append(events.Event{Type: events.BatchStarted, Step: string(group.ID), Batches: batches, Excused: excused})

	return errors.Join(store.Memorize(recipeKey, recipe), store.Memorize(hostsKey, state.Selection))
}

// newBatches keeps the batches that are done, and cuts the other hosts into new ones.
func (e *Executor) newBatches(group *plan.Node, state events.Step) ([][]string, map[string]events.Excuse, error) {
	batches := slices.Clip(state.Batches[:state.Batch])
	done := slices.Concat(batches...)

	// A host that the group has begun with is not excused for what has become of it since.
	begun := slices.Concat(state.Batches[:min(state.Batch+1, len(state.Batches))]...)
	mustStay := func(host string) bool { return slices.Contains(begun, host) || e.hasFailedWithin(group, host) }

	selected, err := e.selectHosts(group, group.Rolling.Hosts, mustStay)
	if err != nil {
		return nil, nil, err
	}

	var hosts []string

	for _, host := range selected.hosts {
		if host.Off() && !mustStay(host.Name) {
			selected.excuse(host.Name, events.PoweredOff)
		} else {
			hosts = append(hosts, host.Name)
		}
	}

	if len(hosts) == 0 {
		return nil, nil, errors.New("all its hosts are powered off")
	}

	size := 1
	if group.Rolling.Batch != (scenarios.Batch{}) {
		size = group.Rolling.Batch.Of(len(hosts))
	}

	left := slices.DeleteFunc(hosts, func(host string) bool { return slices.Contains(done, host) })

	return slices.AppendSeq(batches, slices.Chunk(left, size)), selected.excused, nil
}

func (e *Executor) hasFailedWithin(group *plan.Node, host string) bool {
	return e.anyWithin(group, func(step *events.Step) bool {
		_, found := step.Uncleared(host)

		return found && step.OnBatch
	})
}

func (e *Executor) hasOpenTry(group *plan.Node) bool {
	return e.anyWithin(group, (*events.Step).HasOpenTry)
}

func (e *Executor) anyWithin(group *plan.Node, test func(*events.Step) bool) bool {
	return journal.Ask(e.Journal, func(state *events.State) bool {
		return slices.ContainsFunc(state.Within(state.Step(string(group.ID))), test)
	})
}
