package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/reports"
	"github.com/seatrial/seatrial/runner/internal/folder"
	"github.com/seatrial/seatrial/runner/internal/journal"
	"github.com/seatrial/seatrial/runner/internal/lifecycle"
	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/runner/internal/private"
	"github.com/seatrial/seatrial/runner/internal/resume"
	"github.com/seatrial/seatrial/underlay"
)

var (
	// ErrLabGone means that a run cannot go on, because its lab was removed or replaced.
	ErrLabGone = lifecycle.ErrGone
	// ErrPassed means that a run has nothing left to do.
	ErrPassed = errors.New("has passed, so there is nothing to resume")
)

// Resume goes on with the run in options.Dir. force accepts edits to steps that
// have run. Where it returns no Ending, nothing ran; the error is masked.
func (c Catalog) Resume(ctx context.Context, options Options, force bool) (*Ending, error) {
	r := newRun(plan.Catalog(c), options)

	course, err := r.reopen(ctx, plan.Catalog(c), resume.Flags{From: options.ResumeFrom, Force: force})
	if err != nil {
		return nil, errors.Join(r.masked(err), r.close())
	}

	first, warnings := r.resumeEvent(course)

	return r.complete(ctx, first, func(ctx context.Context) error {
		r.warnOf(warnings)

		return r.restoreLab(ctx)
	})
}

// resumeEvent returns the first event of a resume, and the warnings that follow it.
func (r *run) resumeEvent(course *resume.Course) (first events.Event, warnings []string) {
	first = r.firstEvent()
	course.Record(first.Run)

	warnings, sendsChangedFile := course.ChangedFiles()
	if course.Edited || sendsChangedFile {
		first.Caveats = append(first.Caveats, events.Edited)
	}

	return first, warnings
}

// reopen takes all that a resume needs before its first event, and decides its course.
func (r *run) reopen(ctx context.Context, catalog plan.Catalog, flags resume.Flags) (*resume.Course, error) {
	if err := r.reopenJournal(); err != nil {
		return nil, err
	}

	state := r.journal.Idle()

	if err := r.reopenLab(state); err != nil {
		return nil, err
	}

	r.private.Input.AllowLocal = r.private.Input.AllowLocal || r.AllowLocal

	course, err := resume.Prepare(catalog, state, r.private, flags)
	if err != nil {
		return nil, err
	}

	r.plan = course.Plan
	r.loaded = course.Loaded
	r.Labels = state.Run.Labels
	r.private.Keep = cmp.Or(r.Keep, r.private.Keep)

	return course, r.takeOver(ctx, course)
}

func (r *run) reopenJournal() (err error) {
	if err := errors.Join(lifecycle.CheckKeep(r.Keep), folder.Check(r.Dir)); err != nil {
		return err
	}

	r.journal, err = journal.Open(r.Dir, r.feed)
	if err != nil {
		return err
	}

	state := r.journal.Idle()
	if state.Run == nil || state.Lab == nil {
		return fmt.Errorf("the run in %s ended before its lab was up, so no step ran; run the scenario again", r.Dir)
	}

	if result := reports.Fold(state); result.Status == events.Passed {
		// A crash may have come between the end and the reports.
		return errors.Join(fmt.Errorf("the run in %s %w", r.Dir, ErrPassed), folder.WriteReports(r.Dir, result))
	}

	return nil
}

// reopenLab looks at the lab before it takes hold of it, since the private state says how the run held it.
func (r *run) reopenLab(state *events.State) (err error) {
	if err := r.keeper.Reopen(*state.Lab, underlay.Visit); err != nil {
		return err
	}

	r.private, err = private.Load(r.keeper.Lab, state.Run.ID)

	switch {
	case errors.Is(err, fs.ErrNotExist):
		return lifecycle.Gone(*state.Lab)
	case err != nil:
		return err
	case r.private.Hosted:
		return errors.New("a Go program gave this run its steps, so it cannot be resumed; run that program again")
	}

	access := underlay.Own
	if r.private.Borrowed {
		access = underlay.Share
	}

	if err := r.keeper.Reopen(*state.Lab, access); err != nil {
		return err
	}

	return r.private.CheckIntact(state.Private)
}

// takeOver attaches to the lab, and ends there what the resume has no use for. That comes before
// the event that forgets those commands, so that a crash cannot orphan them.
func (r *run) takeOver(ctx context.Context, course *resume.Course) error {
	if err := r.keeper.CheckHosts(r.plan.Underlay.Hosts); err != nil {
		return err
	}

	if err := r.keeper.Reattach(ctx, r.plan); err != nil {
		return err
	}

	if err := r.openPrivate(); err != nil {
		return err
	}

	if err := course.CheckValues(); err != nil {
		return err
	}

	if err := r.dropStale(ctx, course); err != nil {
		return err
	}

	return folder.RemoveReports(r.Dir)
}

// dropStale ends the commands, and marks the power changes, of the steps that run again.
func (r *run) dropStale(ctx context.Context, course *resume.Course) error {
	if err := course.StopStale(ctx, r.keeper.Lab); err != nil {
		return err
	}

	return course.DropSwitches()
}

// restoreLab brings the lab back to where the kept steps left it.
func (r *run) restoreLab(ctx context.Context) error {
	r.newExecutor()
	r.executor.DropStaleValues()

	if err := r.executor.UndoScenarios(ctx); err != nil {
		return err
	}

	return resume.RestorePower(ctx, r.keeper.Lab, r.private, r.journal)
}

// masked keeps what an error wraps, for those who ask what kind it is.
func (r *run) masked(err error) error {
	if r.plan == nil {
		return err
	}

	return maskedError{error: err, text: r.plan.Secrets.String(err.Error())}
}

type maskedError struct {
	error
	text string
}

func (e maskedError) Error() string { return e.text }
func (e maskedError) Unwrap() error { return e.error }
