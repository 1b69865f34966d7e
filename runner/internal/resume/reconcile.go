// Package resume decides how a run goes on from its journal and its files as they are now.
package resume

import (
	"fmt"
	"slices"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/stepid"
)

// Fate is what a resume does with a step.
type Fate string

// The fates. A step that has not started, or is new, is kept as it is.
const (
	// Keep leaves the step's results, and goes on where it was.
	Keep Fate = "keep"
	// Attach is Keep for an action whose command may still be running.
	Attach Fate = "attach"
	// Reopen gives the hosts that did not pass all their tries again.
	Reopen Fate = "reopen"
	// Reset runs the step again from its start, on all its hosts.
	Reset Fate = "reset"
	// PassOver skips a new step, at the word of --force.
	PassOver Fate = "pass over"
)

// Request is a journal, and the plan to go on with.
type Request struct {
	State *events.State
	Steps []events.Planned
	// FixedHosts returns the hosts that the next plan obliges a step to run on, where its files say so.
	FixedHosts func(stepid.ID) []string
	// From, if set, is the step of the next plan from which all run again.
	From  stepid.ID
	Force bool
	// Paused means that the run has stopped at a failure, though it has not ended.
	Paused bool
}

// Decision is what becomes of each result.
type Decision struct {
	// Steps is the next plan, in which each step has the key that it had.
	Steps []events.Planned
	// Fates is by key. It also has the steps that were removed.
	Fates map[string]Fate
	// Stale lists the commands that may be running, and that nothing will attach to.
	Stale []Try
	// Conflicts names the edits to what has run. Only a forced resume may go on with any.
	Conflicts []string
	// Edited means that the steps, or their hosts, are not those of the journal.
	Edited bool
}

// Try names a try. Host is empty for one on all hosts together.
type Try struct {
	Step, Host string
	Serial     int
}

type reconciler struct {
	Request
	Decision
	// afterFailure is unset after a crash, where the run goes on exactly where it was.
	afterFailure bool
	// reachedFrom is set once the walk has come to From.
	reachedFrom bool
	// deploys is set once something in the phase steps is found to be still to do.
	deploys bool
	err     error
}

// Reconcile gives each step its fate. It changes nothing.
func Reconcile(request Request) (Decision, error) {
	r := &reconciler{Request: request, afterFailure: request.Paused || hasFailed(request.State)}
	r.Decision = Decision{Steps: slices.Clone(request.Steps), Fates: map[string]Fate{}}

	phases := align(request.State, r.Decision.Steps)

	for _, phase := range stepid.Phases {
		walk(phases[phase], r.identify)
	}

	r.deployment(phases[stepid.Steps], false)

	for _, phase := range []string{stepid.Verify, stepid.Finally} {
		if r.afterFailure || r.deploys || r.From != "" {
			r.restart(phases[phase]...)
		} else {
			r.repeatFinished(phases[phase])
		}
	}

	r.restart(phases[stepid.Scenarios]...)
	r.restart(phases[stepid.OnFailure]...)

	return r.Decision, r.err
}

// hasFailed reports whether the run ended, or had begun to, before it stopped writing.
func hasFailed(state *events.State) bool {
	return state.Status != "" || slices.ContainsFunc(state.Steps, func(step *events.Step) bool {
		endsRun := step.Parent == nil && step.Status.Bad() || step.Status == events.Interrupted

		return step.Phase == stepid.Steps && endsRun
	})
}

// identify gives a step its key, and notes whether it was edited.
func (r *reconciler) identify(one *pair) {
	switch {
	case one.after == nil:
		r.Edited = true
	case one.before == nil:
		r.Edited = true
		one.after.Key = r.State.NewKey(one.after.ID)
	default:
		r.Edited = r.Edited || one.isEdited() || one.hasOtherHosts()

		if key := one.before.StableKey(); key != one.after.ID {
			one.after.Key = key
		}
	}

	r.Fates[one.key()] = Keep
}

func (r *reconciler) decide(one *pair, fate Fate) {
	r.Fates[one.key()] = fate

	isDropped := fate == Reset || one.after == nil
	if one.before == nil || one.before.IsGroup() || !isDropped {
		return
	}

	for host, unit := range one.before.state.Units {
		if unit.Open {
			r.Stale = append(r.Stale, Try{Step: one.key(), Host: host, Serial: unit.Serial})
		}
	}
}

// restart makes steps, and all that they hold, run again.
func (r *reconciler) restart(pairs ...*pair) {
	walk(pairs, func(one *pair) {
		if one.before != nil {
			r.decide(one, Reset)
		}
	})
}

// keep lets an unfinished step go on.
func (r *reconciler) keep(one *pair) {
	if one.before.state.HasOpenTry() {
		r.decide(one, Attach)
	}
}

// repeatFinished is for verify and finally after a crash: what is under way goes on, and the rest runs again.
func (r *reconciler) repeatFinished(pairs []*pair) {
	for _, one := range pairs {
		switch {
		case one.before == nil:
		case one.after == nil, one.before.state.Status != "", one.hasLastTryEnded():
			r.restart(one)
		case one.before.IsGroup() && !one.before.runsAsAWhole():
			r.repeatFinished(one.steps)
			r.restart(one.finally...)
		case one.before.signature != one.after.signature:
			r.restart(one)
		default:
			walk([]*pair{one}, r.keep)
		}
	}
}

func (r *reconciler) conflict(about *step, what string) {
	r.Conflicts = append(r.Conflicts, fmt.Sprintf("step %s (%s) at %s %s", about.ID, about.Description, about.Source, what))
}

// Record writes the decision into the first event of the resume.
func (d Decision) Record(run *events.Run) {
	run.Steps = d.Steps

	for _, step := range d.Steps {
		switch key := step.StableKey(); d.Fates[key] {
		case Reopen:
			run.Reopen = append(run.Reopen, key)
		case Reset:
			run.Reset = append(run.Reset, key)
		case PassOver:
			if run.Carried == nil {
				run.Carried = map[string]events.Status{}
			}

			run.Reset = append(run.Reset, key)
			run.Carried[key] = events.Skipped
		}
	}
}
