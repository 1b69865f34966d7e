package execute

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/runner/internal/journal"
	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/runner/internal/values"
)

// noSnapshotError excuses a checkpoint in a lab that cannot be saved.
type noSnapshotError struct{ error }

func (a *attempt) checkpoint(ctx context.Context) error {
	executor := a.executor

	if err := executor.Lab.CanSnapshot(ctx); errors.Is(err, errors.ErrUnsupported) {
		a.warn("no checkpoint was taken: " + err.Error())

		return noSnapshotError{err}
	}

	note := values.Note{
		Key: executor.reusableKey(a.node), Values: executor.Private.Values.Portable(),
		Tolerated: journal.Ask(executor.Journal, toleratedSteps),
	}

	if note.Key == "" && a.node.Phase == stepid.Steps {
		a.warn("--reuse will not start from this checkpoint, since the scenario and its files alone do not explain the lab's state")
	}

	encoded, err := json.Marshal(note)
	if err != nil {
		return err
	}

	return executor.Lab.Snapshot(ctx, a.node.Checkpoint, encoded)
}

func toleratedSteps(state *events.State) map[string]string {
	tolerated := map[string]string{}

	for _, step := range state.Steps {
		if step.Status == events.Tolerated {
			tolerated[step.ID] = step.Message
		}
	}

	return tolerated
}

// reusableKey returns the inputs that a checkpoint had before the first step, or "" if
// they have changed under the run, or the user has passed over a step.
func (e *Executor) reusableKey(node *plan.Node) string {
	key := e.Private.Keys[node.Checkpoint]

	if key == "" || journal.Ask(e.Journal, e.hasPassedOver) || key != e.Plan().CheckpointKeys()[node.Checkpoint] {
		return ""
	}

	return key
}

// hasPassedOver reports whether a step was excused by a flag that the plan does not have.
func (e *Executor) hasPassedOver(state *events.State) bool {
	return slices.ContainsFunc(state.Steps, func(step *events.Step) bool {
		return step.Excuse == events.ByFlag && e.Plan().Node(step.Place()).LeftOut == ""
	})
}

// MarkReused ends the steps up to a checkpoint without running them. The groups around it go on.
func (e *Executor) MarkReused(checkpoint *plan.Node) {
	note := values.NoteOf(e.Lab.State(), checkpoint.Checkpoint)
	nodes := e.Plan().Nodes

	for _, node := range nodes[:slices.Index(nodes, checkpoint)+1] {
		if node.ID.Holds(checkpoint.ID) {
			continue
		}

		ended := events.Event{
			Type: events.StepEnded, Step: string(node.ID), Status: events.Skipped, Excuse: events.ByCheckpoint, Reused: true,
			Message: "reused from checkpoint " + checkpoint.Checkpoint,
		}

		if message, wasTolerated := note.Tolerated[string(node.ID)]; wasTolerated {
			ended.Status = events.Tolerated
			ended.Message += ": " + message
		}

		e.Journal.Append(ended)
	}
}
