package gate

import (
	"slices"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/internal/verdict"
	"github.com/seatrial/seatrial/reports"
	"github.com/seatrial/seatrial/reports/internal/story"
)

// judgeSteps holds each action of the run's verdict against the policy.
func (j *judge) judgeSteps(state *events.State) {
	var notRun []*events.Step

	// cutShort holds the tolerated groups that a failure under tolerate has ended.
	cutShort := map[*events.Step]bool{}
	hasFailure := false

	for i, action := range verdict.Of(state).Actions {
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
			j.judgeFailure(action, j.run.Steps[i].Cause)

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

func (j *judge) judgeFailure(action verdict.Action, cause *reports.Cause) {
	step := name(action.Step)
	reason := story.Reason(action.Message, cause)
	cover := j.coverOf(action)

	kind := "failed"
	what := "failed"

	if action.Status == events.Tolerated {
		kind = "tolerated"
		what = "failed under skip_fail, and is not under tolerate"
	}

	isIncomplete := action.MissedBatches || endedAnywhereAs(action, events.NotRun) || endedAnywhereAs(action, events.Interrupted)

	switch {
	case endedAnywhereAs(action, events.Error):
		j.block("lab_error", "%s met a lab error, which no waiver covers: %s", step, reason)
	case action.Status != events.Failed && action.Status != events.Tolerated:
		j.block("interrupted", "%s did not come to its end: %s", step, action.Status)
	case cover.isWhole() && isIncomplete:
		j.block("not_run", "%s %s, and did not run on all of its hosts, which no waiver covers", step, what)
	case cover.isWhole():
		for _, used := range cover.used {
			j.note("waived", "%s failed, and is waived until %s: %s (%s)", step, used.Expires, used.Reason, used.Source)
		}
	case cover.expired != nil:
		j.block(kind, "%s %s; its waiver for %s expired on %s (%s): %s", step, what, cover.expired.Reason, cover.expired.Expires, cover.expired.Source, reason)
	case cover.nearest != nil:
		j.block(kind, "%s %s; its waiver for %s (%s) does not cover %s", step, what, cover.nearest.Reason, cover.nearest.Source, plain.Some(cover.left, 3))
	default:
		j.block(kind, "%s %s: %s", step, what, reason)
	}
}

func endedAnywhereAs(action verdict.Action, status events.Status) bool {
	return action.Status == status || slices.ContainsFunc(action.Hosts, func(host verdict.Obligation) bool { return host.Status == status })
}

func name(step *events.Step) string {
	return "step " + step.ID + " (" + plain.Line(step.Description, 100) + ")"
}
