// Package verdict judges a run by its journal. The run itself, every report and the gate ask it.
//
// A plan is a list of obligations: each action on each of its hosts. A run
// passes only when every obligation has evidence that it was met, or a named
// excuse. That nothing is recorded as failed is not enough.
package verdict

import (
	"fmt"
	"slices"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/stepid"
)

// Verdict is what a run's journal proves.
type Verdict struct {
	Status events.Status
	// Message says why the run did not pass.
	Message string
	Caveats []string
	// Actions are in the plan's order. A group with during is among them, for its monitors.
	Actions []Action
}

// Action is the verdict on a step that is no group.
type Action struct {
	Step    *events.Step
	Status  events.Status
	Message string
	// Excuse is set where one excuse covers all that did not pass.
	Excuse events.Excuse
	// Unmet says which obligation has neither evidence nor an excuse. It is empty where there is none.
	Unmet string
	// MissedBatches means that a rolling group ended before the action had its turn in every batch.
	MissedBatches bool
	// Attempts, Log and Output are of the tries on all hosts together.
	Attempts    int
	Log, Output string
	Clue        events.Clue
	Hosts       []Obligation
	Monitors    []Monitor
}

// Obligation is the verdict on an action on one host.
type Obligation struct {
	Host     string
	Status   events.Status
	Excuse   events.Excuse
	Attempts int
	ExitCode *int
	Message  string
	Log      string
	Output   string
	Clue     events.Clue
}

// Of judges a run as far as its journal goes. It changes nothing.
func Of(state *events.State) Verdict {
	if state.Status == "" {
		return Ending(state, events.Interrupted, "the run has no end: it crashed, or it is still going")
	}

	return Ending(state, state.Status, state.Message)
}

// Ending judges a run that ends as it says. A run can know of a failure that no
// step shows, such as a lab that did not come up. Its word for a pass counts for nothing.
func Ending(state *events.State, status events.Status, message string) Verdict {
	verdict := Verdict{Status: status, Message: message}
	needsProof := state.Run.Rules > 0

	for _, step := range state.Steps {
		switch {
		case !step.IsGroup():
			action := judgeAction(step, needsProof)
			action.addMonitors(state)

			verdict.Actions = append(verdict.Actions, action)
		case step.Monitors != nil:
			verdict.Actions = append(verdict.Actions, judgeGroup(state, step))
		}
	}

	verdict.Caveats = caveats(state, verdict.Actions)

	if status != events.Passed || !needsProof {
		return verdict
	}

	if unmet := firstUnmet(verdict.Actions); unmet != "" {
		verdict.Status = events.Failed
		verdict.Message = unmet
	}

	return verdict
}

func firstUnmet(actions []Action) string {
	for _, action := range actions {
		step := action.Step

		// on_failure is owed only by a run that does not pass.
		if action.Unmet != "" && step.Phase != stepid.OnFailure {
			return fmt.Sprintf("step %s (%s) at %s: %s", step.ID, step.Description, step.Source, action.Unmet)
		}
	}

	return ""
}

func caveats(state *events.State, actions []Action) []string {
	all := append([]string{}, state.Caveats...)
	needsProof := state.Run.Rules > 0

	// A verify that was never reached takes nothing from a run that did not pass anyway.
	verified := slices.ContainsFunc(actions, func(action Action) bool {
		step := action.Step
		counts := step.Case != nil || step.Phase == stepid.Verify && (step.Verifies || !needsProof)

		return counts && action.Status != events.Skipped
	})
	if !verified {
		all = append(all, events.Unverified)
	}

	if slices.ContainsFunc(actions, Action.isUnchecked) || slices.ContainsFunc(actions, Action.hasGap) {
		all = append(all, events.Unchecked)
	}

	if state.ResumedFailure {
		all = append(all, events.Resumed)
	}

	slices.Sort(all)

	return slices.Compact(all)
}

// isUnchecked reports whether a check ran nowhere for want of a host.
func (a Action) isUnchecked() bool {
	if !a.Step.Verifies || a.Status != events.Skipped {
		return false
	}

	return slices.ContainsFunc(a.Hosts, func(host Obligation) bool {
		return host.Excuse == events.PoweredOff || host.Excuse == events.Forgotten || host.Excuse == events.Unreachable
	})
}
