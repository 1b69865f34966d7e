package verdict

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/events"
)

// commandKinds are the actions whose evidence is an exit code.
var commandKinds = []string{"cmd", "local"}

const skippedAfterFailure = "it failed, and was then skipped; a failure is cleared only by passing"

// judgeAction judges all of an action's obligations. With needsProof, a step
// that was recorded as passed or skipped is so only if none of them is unmet.
func judgeAction(step *events.Step, needsProof bool) Action {
	var action Action

	if group := step.Rollout(); group != nil {
		action = judgeBatches(step, group)
	} else {
		action = judgeRound(step)
	}

	action.Step = step
	action.Excuse = excuseOf(action)

	if needsProof && action.Unmet != "" && (action.Status == events.Passed || action.Status == events.Skipped) {
		action.Status = events.Failed
		action.Message = action.Unmet
	}

	return action
}

// judgeRound judges one turn of an action: its only one, or that in one batch.
func judgeRound(step *events.Step) Action {
	together := cmp.Or(step.Units[""], &events.Unit{})
	action := Action{
		Status: cmp.Or(step.Status, events.NotRun), Message: step.Message, Excuse: step.Excuse,
		Attempts: together.Attempts, Log: together.Log, Output: together.Output, Clue: together.Clue,
	}

	if step.Status == "" && !step.Started.IsZero() {
		action.Status = events.Interrupted
	}

	for _, host := range slices.Concat(step.Hosts, slices.Sorted(maps.Keys(step.Excused))) {
		unit := unitOn(step, host)
		action.Hosts = append(action.Hosts, describe(host, unit, action))

		if lack := lackOfProof(step, unit); lack != "" && action.Unmet == "" {
			action.Unmet = host + ": " + lack
		}
	}

	if len(action.Hosts) == 0 {
		action.Unmet = lackOfProof(step, together)
	}

	switch {
	case step.HidesFailure:
		action.Unmet = skippedAfterFailure
	case step.Excuse != "":
		action.Unmet = ""
	case action.Unmet == "" && !step.EndedWell():
		action.Unmet = cmp.Or(step.Message, "it did not come to its end")
	}

	return action
}

// unitOn returns the tries that speak for a host: its own, or else those on all hosts together.
func unitOn(step *events.Step, host string) *events.Unit {
	own := cmp.Or(step.Units[host], &events.Unit{})
	together := step.Units[""]

	if together == nil || own.Status != "" || own.Used > 0 {
		return own
	}

	return &events.Unit{
		Status: together.Status, Attempts: together.Attempts, ExitCode: together.ExitCode, Used: together.Used,
		Excuse: together.Excuse, HidesFailure: together.HidesFailure,
	}
}

// lackOfProof says why tries are neither evidence nor excused, or returns "".
func lackOfProof(step *events.Step, unit *events.Unit) string {
	switch {
	case unit.Status == events.Passed && slices.Contains(commandKinds, step.Kind) && unit.ExitCode == nil:
		return "its command gave no exit code"
	case unit.Status == events.Passed:
		return ""
	case unit.Status == events.Skipped && unit.HidesFailure:
		return skippedAfterFailure
	case unit.Status == events.Skipped && unit.Excuse == "":
		return "it was skipped for no reason"
	case unit.Status == events.Skipped:
		return ""
	case unit.Status.Bad():
		return strings.TrimSuffix("it did not pass: "+unit.Message, ": ")
	default:
		return "nothing shows that it ran to its end"
	}
}

func describe(host string, unit *events.Unit, action Action) Obligation {
	obligation := Obligation{
		Host: host, Status: unit.Status, Excuse: unit.Excuse, Attempts: unit.Attempts,
		ExitCode: unit.ExitCode, Message: unit.Message, Log: unit.Log, Output: unit.Output, Clue: unit.Clue,
	}

	endedBetweenTries := unit.Status == "" && unit.Used > 0
	if endedBetweenTries || action.Excuse == events.ByEdit {
		obligation.Status = action.Status
	}

	obligation.Status = cmp.Or(obligation.Status, events.NotRun)

	if obligation.Status.Bad() && action.Status == events.Tolerated {
		obligation.Status = events.Tolerated
	}

	if obligation.Status != events.Passed {
		obligation.Excuse = cmp.Or(obligation.Excuse, action.Excuse)
	}

	if unit.HidesFailure {
		obligation.Excuse = action.Excuse
	}

	return obligation
}

// excuseOf returns the excuse of an action that did not pass: its own, or the one that all its hosts share.
func excuseOf(action Action) events.Excuse {
	if action.Status == events.Passed || action.Unmet != "" {
		return ""
	}

	if action.Excuse != "" {
		return action.Excuse
	}

	if len(action.Hosts) == 0 {
		return cmp.Or(action.Step.Units[""], &events.Unit{}).Excuse
	}

	shared := action.Hosts[0].Excuse
	if slices.ContainsFunc(action.Hosts, func(host Obligation) bool { return host.Excuse != shared }) {
		return ""
	}

	return shared
}
