package runner

import (
	"errors"
	"slices"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/internal/verdict"
	"github.com/seatrial/seatrial/reports"
	"github.com/seatrial/seatrial/runner/internal/execute"
	"github.com/seatrial/seatrial/runner/internal/folder"
	"github.com/seatrial/seatrial/runner/internal/journal"
	"github.com/seatrial/seatrial/runner/internal/lifecycle"
)

// judge has the verdict say whether the journal proves a pass, before the lab's fate hangs on it.
func (r *run) judge(result execute.Outcome) execute.Outcome {
	if r.keeper.Leased.Err() != nil { // whatever the steps saw, it may have been another run's doing
		return execute.Stopped(r.keeper.Leased)
	}

	return journal.Ask(r.journal, func(state *events.State) execute.Outcome {
		judged := verdict.Ending(state, result.Status, result.Message)

		return execute.Outcome{Status: judged.Status, Message: judged.Message}
	})
}

// leaveLab keeps the lab or removes it. One that cannot be removed is no fault of
// the scenario, but it must not go unseen, so it turns a pass into an error.
func (r *run) leaveLab(result *execute.Outcome) *Ending {
	lab := r.keeper.Lab
	if lab == nil {
		return &Ending{}
	}

	r.keeper.SaveConsoles(r.cleanup, r.Dir, r.plan.Secrets)

	started := r.private.IsOpen()
	keep := r.keeper.Keeps(lifecycle.Ending{Keep: r.private.Keep, Status: result.Status, Borrowed: r.private.Borrowed, Started: started})

	// After an interrupt no other cell starts.
	goesOn := r.work.Err() == nil
	if keep && goesOn && r.keeper.MustYield() {
		keep = false
	}

	// What the journal may have missed is still in the hosts' spools, where a resume finds it.
	if started && !r.unrecorded.Load() {
		if err := lab.Tidy(r.cleanup, keep); err != nil {
			r.journal.Warn("", "", err.Error())
		}
	}

	if keep {
		ending := &Ending{Resumable: started && result.Status != events.Passed && !r.private.Hosted}
		if lab.Created() || r.private.Keep == lifecycle.KeepAlways {
			ending.Kept = lab.State().Name
		}

		return ending
	}

	if started && goesOn && r.keeper.HandOn(r.provenCheckpoints) {
		return &Ending{}
	}

	if err := r.keeper.Down(); err != nil {
		r.journal.Warn("", "", err.Error())

		if result.Status == events.Passed {
			*result = execute.Outcome{Status: events.Error, Message: err.Error()}
		}
	}

	return &Ending{}
}

// provenCheckpoints returns the inputs of those checkpoints that another cell may take as its own. It would get
// none of this run's caveats and excuses, so every step up to them must have passed.
func (r *run) provenCheckpoints() map[string]string {
	result := journal.Ask(r.journal, reports.Fold)
	proven := map[string]string{}

	for _, caveat := range []string{events.Resumed, events.Edited, events.Unchecked} {
		if slices.Contains(result.Caveats, caveat) {
			return proven
		}
	}

	hasPassed := func(step reports.Step) bool {
		return step.Status == events.Passed || step.Reused && step.Status == events.Skipped
	}

	// The next cell's check would look back only as far as its own start.
	for _, step := range result.Steps {
		if node := r.plan.Node(stepid.ID(step.ID)); node != nil && node.LooksBack() && step.Phase != stepid.OnFailure && !hasPassed(step) {
			return proven
		}
	}

	for _, step := range result.Steps {
		if !hasPassed(step) {
			break
		}

		if node := r.plan.Node(stepid.ID(step.ID)); node != nil && node.Checkpoint != "" {
			proven[node.Checkpoint] = r.private.Keys[node.Checkpoint]
		}
	}

	return proven
}

// report records the run's end, writes its reports and lets go of all that it holds.
func (r *run) report(ending *Ending, result execute.Outcome) error {
	r.journal.Append(events.Event{Type: events.RunEnded, Status: result.Status, Message: result.Message})

	ending.Result = journal.Ask(r.journal, reports.Fold)
	errs := []error{folder.WriteReports(r.Dir, ending.Result)}

	if ending.Status == events.Passed {
		errs = append(errs, r.private.Remove())
	}

	return errors.Join(append(errs, r.close())...)
}

// close waits for the observer last, so that a slow one keeps no lab and no folder from others.
func (r *run) close() error {
	var errs []error

	if r.journal != nil {
		errs = append(errs, r.journal.Close())
	}

	if r.private != nil {
		errs = append(errs, r.private.Close())
	}

	errs = append(errs, r.keeper.Close())

	r.feed.Flush()

	return errors.Join(errs...)
}

// Report rebuilds the reports in a run's folder from its journal, also after a
// crash. For a run that is still going it writes only the pages for people, and live is set.
func Report(dir string) (result *reports.Result, live bool, err error) { return folder.Rebuild(dir) }
