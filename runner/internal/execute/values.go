package execute

import (
	"strings"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/runner/internal/journal"
	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/runner/internal/values"
)

// visibleValues returns the values that a step has on a host, or with "" on none.
func (e *Executor) visibleValues(node *plan.Node, host string) map[string]string {
	visible := e.Private.Values.Visible(host, func(key string) values.Sight { return sight(node, e.placeOf(key)) })

	if node.Rollout != nil {
		group := e.Journal.Step(node.Rollout.ID)
		visible[plan.BatchValue] = strings.Join(group.Batches[group.Batch], " ")
	}

	return visible
}

// placeOf returns the id of the step that has a key, or "" for one of another run or plan.
func (e *Executor) placeOf(key string) stepid.ID {
	return journal.Ask(e.Journal, func(state *events.State) stepid.ID {
		if step := state.Keyed(key); step != nil {
			return step.Place()
		}

		return ""
	})
}

// sight says what a step sees of another's captures. It never sees its own, nor another Scenario's.
func sight(reader *plan.Node, source stepid.ID) values.Sight {
	switch scenario := source.Scenario(); {
	case source == "":
		return values.Everything
	case source == reader.ID, scenario != "" && scenario != reader.ID.Scenario():
		return values.Nothing
	case reader.Rollout != nil && reader.Rollout.ID.Holds(source):
		return values.LatestBatch
	default:
		return values.Everything
	}
}

// markMissingValues keeps the hosts on which an action has not passed from being handed the values of others.
// One that its when left out was never meant to have a value of its own.
func (e *Executor) markMissingValues(node *plan.Node, hosts []string) error {
	if len(node.Captures) == 0 || e.Journal.Unit(node.ID, "").Status == events.Passed {
		return nil
	}

	step := e.Journal.Step(node.ID)

	for _, host := range hosts {
		if unit := e.Journal.Unit(node.ID, host); unit.Status == events.Passed || unit.Excuse == events.ByWhen {
			continue
		}

		for _, name := range node.Captures {
			missing := values.Record{Capture: name, Step: step.StableKey(), Round: step.Round, Host: host, Missing: true}

			if err := e.Private.Values.Put(missing); err != nil {
				return err
			}
		}
	}

	return nil
}

// DropStaleValues forgets what steps captured in the rounds that a resume has dropped.
func (e *Executor) DropStaleValues() {
	e.Private.Values.DropBefore(func(key string) int {
		if id := e.placeOf(key); id != "" {
			return e.Journal.Step(id).FirstRound
		}

		return 0
	})
}
