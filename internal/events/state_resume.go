package events

import (
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/stepid"
)

// start takes the first event of a run, or of a resume.
func (s *State) start(event Event) {
	run := event.Run

	if s.Run == nil {
		s.Started = event.Time
		s.byKey = map[string]*Step{}
	} else {
		s.Resumes++
		s.ResumedFailure = s.ResumedFailure || run.Rules > 0 && s.reopensFailure(run)
	}

	s.Status = ""
	s.Message = ""

	s.forgetEditedFailures(run)
	s.plan(run)

	for _, step := range s.Steps {
		step.Started = time.Time{}
	}

	each(s.byKey, run.Reopen, (*Step).reopen)
	each(s.byKey, run.Reset, s.resetForResume)

	if run.Rules > 0 {
		s.excuseDoneBatches()
	}
}

// reopensFailure reports whether a resume follows a failure, or drops the result of a step that failed.
func (s *State) reopensFailure(next *Run) bool {
	if s.Status == Failed {
		return true
	}

	kept := map[string]bool{}
	for _, planned := range next.Steps {
		kept[planned.StableKey()] = true
	}

	for _, key := range slices.Concat(next.Reset, next.Reopen) {
		kept[key] = false
	}

	return slices.ContainsFunc(s.Steps, func(step *Step) bool {
		return step.Phase != stepid.OnFailure && !kept[step.StableKey()] && step.hasFailed()
	})
}

// hasFailed reports whether the step, or a host of it, has failed with no try left and no tolerance.
func (s *Step) hasFailed() bool {
	if s.Status == Tolerated {
		return false
	}

	for _, unit := range s.Units {
		if unit.Status == Failed {
			return true
		}
	}

	// An outage is a failure, also where a crash, an interrupt or a lab error has come before the step's end.
	return s.Status == Failed || s.failedMonitor() != ""
}

// forgetEditedFailures lets an edit of when take a host out of a step that it has failed.
func (s *State) forgetEditedFailures(next *Run) {
	for _, planned := range next.Steps {
		step := s.byKey[planned.StableKey()]
		if step != nil && step.Fingerprint != planned.Fingerprint && step.Conditions != planned.Conditions {
			step.uncleared = nil
		}
	}
}

func (s *State) resetForResume(step *Step) {
	if s.Run.Rules > 0 && step.Status == Passed {
		step.Reruns++
	}

	s.reset(step)

	step.Duration = 0
	step.Warnings = nil

	if len(step.Past) == 0 {
		step.FirstRound = step.Round
	}

	if s.Run.Rules == 0 { // the first release counted only the tries of the last resume
		for _, unit := range step.Units {
			unit.Attempts = 0
		}
	}

	if status := s.Run.Carried[step.StableKey()]; status != "" {
		step.Status = status
		step.Excuse = ByFlag
		step.Message = "it stands before the place where a forced resume went on"
	}
}

// excuseDoneBatches accounts for the batches that were done before a step was added to their group.
func (s *State) excuseDoneBatches() {
	for _, step := range s.Steps {
		group := step.Rollout()

		for group != nil && len(step.Past) < min(group.Batch, len(group.Batches)) {
			missed := &Step{Planned: step.Planned, Status: Skipped, Excuse: ByEdit, Message: "it was added after this batch"}
			if step.OnBatch {
				missed.Hosts = group.Batches[len(step.Past)]
			}

			step.Past = append(step.Past, missed)
		}
	}
}
