package gate

import (
	"slices"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/internal/verdict"
)

// judgeSteps holds each action of the run's verdict against the policy.
func (j *judge) judgeSteps(state *events.State) {
	var notRun []*events.Step

	// cutShort holds the tolerated groups that a failure under tolerate has ended.
	cutShort := map[*events.Step]bool{}
	hasFailure := false

	for _, action := range verdict.Of(state).Actions {
		step := action.Step
		tolerable := slices.IndexFunc(j.Tolerate, func(p pattern) bool { return p.matches(step.Description) })

		switch {
		case step.Phase == stepid.OnFailure, action.Status == events.Passed:
		case action.Status == events.Skipped:
			j.noteSkipped(action)
		case action.Status == events.NotRun:
			notRun = append(notRun, step)
		case action.Status == events.Tolerated && tolerable >= 0:
			j.note("tolerated", "%s failed, and tolerate has %q", name(step), j.Tolerate[tolerable].text)

			cutShort[toleratedGroup(step)] = true
		default:
			j.judgeFailure(action)

			hasFailure = hasFailure || action.Status != events.Tolerated
		}
	}

	j.judgeNotRun(notRun, cutShort)

	if j.run.Status == events.Failed && !hasFailure {
		j.block("failed", "failed: %s", j.run.Message)
	}
}

// noteSkipped lists a check that its own condition switched off, since a mistake there looks just the same.
func (j *judge) noteSkipped(action verdict.Action) {
	step := action.Step
	isCheck := step.Verifies || step.Phase == stepid.Verify && !step.Place().IsCleanup()

	if isCheck && action.Excuse == events.ByWhen {
		j.note("skipped", "%s checked nothing, since its when held on no host", name(step))
	}
}

func (j *judge) judgeNotRun(steps []*events.Step, cutShort map[*events.Step]bool) {
	var missed []string

	for _, step := range steps {
		if group := toleratedGroup(step); group == nil || !cutShort[group] {
			missed = append(missed, name(step))
		}
	}

	if len(missed) > 0 {
		j.block("not_run", "%s did not run, which no waiver covers: %s", plain.Count(len(missed), "step"), plain.Some(missed, 3))
	}
}

// toleratedGroup returns the innermost group around a step that was tolerated, or nil.
func toleratedGroup(step *events.Step) *events.Step {
	group := step.Parent
	for group != nil && group.Status != events.Tolerated {
		group = group.Parent
	}

	return group
}

func (j *judge) judgeFailure(action verdict.Action) {
	step := name(action.Step)
	valid, expired := j.waiversOf(action.Step)

	kind := "failed"
	what := "failed"

	if action.Status == events.Tolerated {
		kind = "tolerated"
		what = "failed under skip_fail, and is not under tolerate"
	}

	isIncomplete := action.MissedBatches || endedAnywhereAs(action, events.NotRun) || endedAnywhereAs(action, events.Interrupted)

	switch {
	case endedAnywhereAs(action, events.Error):
		j.block("lab_error", "%s met a lab error, which no waiver covers: %s", step, action.Message)
	case action.Status != events.Failed && action.Status != events.Tolerated:
		j.block("interrupted", "%s did not come to its end: %s", step, action.Status)
	case valid != nil && isIncomplete:
		j.block("not_run", "%s %s, and did not run on all of its hosts, which no waiver covers", step, what)
	case valid != nil:
		j.note("waived", "%s failed, and is waived until %s: %s (%s)", step, valid.Expires, valid.Reason, valid.Source)
	case expired != nil:
		j.block(kind, "%s %s; its waiver for %s expired on %s (%s): %s", step, what, expired.Reason, expired.Expires, expired.Source, action.Message)
	default:
		j.block(kind, "%s %s: %s", step, what, action.Message)
	}
}

func endedAnywhereAs(action verdict.Action, status events.Status) bool {
	return action.Status == status || slices.ContainsFunc(action.Hosts, func(host verdict.Obligation) bool { return host.Status == status })
}

func (j *judge) waiversOf(step *events.Step) (valid, expired *waiver) {
	for i, one := range j.Waivers {
		switch {
		case !one.Step.matches(step.Description) || one.Scenario != "" && one.Scenario != j.run.Scenario:
		case one.Expires.isOver(j.now):
			expired = &j.Waivers[i]
		default:
			valid = &j.Waivers[i]
		}
	}

	return valid, expired
}

func name(step *events.Step) string {
	return "step " + step.ID + " (" + plain.Line(step.Description, 100) + ")"
}
