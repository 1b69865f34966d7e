package gate

import (
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/reports"
	"github.com/seatrial/seatrial/reports/internal/runs"
	"github.com/seatrial/seatrial/reports/internal/story"
)

// The clocks of CI workers may differ by this much.
const clockSkew = 10 * time.Minute

func (j *judge) judgeRun(earlier []*runs.Run) {
	state := j.run.Audit()
	if j.run.Flaw != "" {
		j.block("unreadable", "%s", j.run.Flaw)
	}
	if state == nil {
		return
	}
	switch j.run.Status {
	case events.Passed, events.Failed:
		j.judgeSteps(state)
		j.judgeChecks()
	case events.Error:
		j.block("lab_error", "a lab error, so the run says nothing of the product: %s", j.run.Message)
	case events.Interrupted:
		j.block("interrupted", "interrupted: %s", j.run.Message)
	default:
		j.block("unreadable", "expected a status such as passed, found %q", j.run.Status)
	}

	j.judgeCaveats()

	if j.run.Started.After(j.now.Add(clockSkew)) {
		j.block("age", "it started in the future, at %s, and so hides later runs; a clock is wrong", j.run.Started.Format(time.RFC3339))
	} else if j.MaxAge > 0 && j.age() > j.MaxAge {
		j.block("age", "it is %s old; max_age is %s", plain.Duration(j.age()), plain.Duration(j.MaxAge))
	}
	if j.MaxSlowdown > 0 && (j.run.Status == events.Passed || j.run.Status == events.Failed) {
		j.judgeSpeed(earlier)
	}
}

func (j *judge) judgeCaveats() {
	allowed := j.requirement.Allow

	// Whoever accepts that a run was mended by hand accepts that it had failed.
	editCoversResume := slices.Contains(allowed, events.Edited) && slices.Contains(j.run.Caveats, events.Edited)

	for _, caveat := range j.run.Caveats {
		if slices.Contains(allowed, caveat) || caveat == events.Resumed && editCoversResume {
			j.note("caveat", "the caveat %s is allowed", caveat)
		} else {
			j.block("caveat", "the caveat %s is not under allow: %s", caveat, story.Caveat(caveat))
		}
	}
}

func (j *judge) age() time.Duration { return max(0, j.now.Sub(j.run.Ended())) }

// isHistory reports whether a run is too old for the policy to ask anything of it.
func (j *judge) isHistory(run *runs.Run) bool {
	return j.MaxAge > 0 && j.now.Sub(run.Ended()) > j.MaxAge
}

// judgeChecks keeps a run from passing by a check that was removed, renamed, skipped or waived.
func (j *judge) judgeChecks() {
	for _, check := range j.requirement.Checks {
		found := false

		for i := range j.run.Steps {
			step := &j.run.Steps[i]
			if step.Phase == stepid.OnFailure || !check.matches(step.Description) {
				continue
			}

			found = true

			if step := j.firstUnproven(step); step != nil {
				j.block("check", "checks has %q, and step %s (%s) did not pass: %s", check.text, step.ID, plain.Line(step.Description, 100), story.Word(step.Status))
			}
		}

		if !found {
			j.block("check", "checks has %q, and the run has no such step", check.text)
		}
	}
}

// firstUnproven returns the step if it did not pass, or else such a step within it, since a group's own status is only its monitors'.
func (j *judge) firstUnproven(named *reports.Step) *reports.Step {
	// Without that caveat, a checkpoint comes from another cell in which all the steps before it passed.
	sharesCheckpoint := len(j.run.Variant) > 0 && !slices.Contains(j.run.Caveats, events.Reused)

	for i := range j.run.Steps {
		step := &j.run.Steps[i]

		counts := step.ID == named.ID || stepid.ID(named.ID).Holds(stepid.ID(step.ID))
		passedEarlier := sharesCheckpoint && step.Reused && step.Status == events.Skipped

		if counts && step.Status != events.Passed && !passedEarlier {
			return step
		}
	}

	return nil
}

func (j *judge) judgeSpeed(earlier []*runs.Run) {
	var durations []float64
	for _, run := range earlier {
		alike := run.Underlay == j.run.Underlay && slices.Equal(run.Drivers, j.run.Drivers) && slices.Equal(pacing(run), pacing(j.run))
		if alike && run.Status == events.Passed && run.Flaw == "" {
			durations = append(durations, run.Duration)
		}
	}
	if median := runs.Median(durations); len(durations) == 0 {
		j.note("slow", "no earlier run like it has passed, so max_slowdown has nothing to go by")
	} else if j.run.Duration > j.MaxSlowdown*median {
		j.block("slow", "it took %s, %.2f times the median of %s over %s; max_slowdown is %g",
			story.Seconds(j.run.Duration), j.run.Duration/max(median, 0.001), story.Seconds(median), plain.Count(len(durations), "earlier passing run"), j.MaxSlowdown)
	}
}

// pacing returns the caveats that change how long a run takes.
func pacing(run *runs.Run) []string {
	return slices.DeleteFunc(slices.Clone(run.Caveats), func(caveat string) bool {
		return caveat != events.Partial && caveat != events.Reused && caveat != events.Rehearsal
	})
}
