package verdict

import (
	"fmt"
	"slices"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/stepid"
)

// SoFar returns a run that is still going as if it had ended now, for a cleanup step that reports on it.
// What has yet to have its turn is left out. status and message are the run's own word, which a failed step overrules.
func SoFar(state *events.State, status events.Status, message string) *events.State {
	deployed := slices.ContainsFunc(state.Steps, func(step *events.Step) bool {
		return (step.Phase == stepid.OnFailure || step.Phase == stepid.Finally) && !step.Started.IsZero()
	})

	ended := *state
	ended.Status = status
	ended.Message = message
	ended.Steps = slices.DeleteFunc(slices.Clone(state.Steps), func(step *events.Step) bool {
		mayStillRun := !deployed || step.Phase == stepid.OnFailure || step.Phase == stepid.Finally

		return mayStillRun && isPending(step)
	})

	for _, step := range ended.Steps {
		if !ended.Status.Bad() && step.Status.Bad() && !step.IsGroup() && step.Phase != stepid.OnFailure {
			ended.Status = step.Status
			ended.Message = fmt.Sprintf("step %s (%s) at %s: %s", step.ID, step.Description, step.Source, step.Message)
		}
	}

	return &ended
}

// isPending also holds for a step that has done well in the batches so far of a rolling group.
func isPending(step *events.Step) bool {
	group := step.Rollout()

	return step.Status == "" || group != nil && group.Status == "" && !step.Status.Bad()
}
