package runner

import (
	"context"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/runner/internal/execute"
	"github.com/seatrial/seatrial/runner/internal/journal"
	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/runner/internal/private"
	"github.com/seatrial/seatrial/runner/internal/resume"
)

// deployThroughEdits runs the phases, and goes on as a resume would each time that a retry at the pause finds edited files.
func (r *run) deployThroughEdits(ctx context.Context) execute.Outcome {
	for {
		r.executor.Reread = r.reread

		result := r.executor.Deploy(ctx)
		if !r.executor.GivesWayToEdit() {
			return result
		}

		if err := r.followEdit(ctx); err != nil {
			r.newExecutor() // the old one would put the cleanup off too

			return execute.Outcome{Status: events.Error, Message: "the run cannot go on with the edited files: " + err.Error()}
		}
	}
}

// reread looks for an edit, while the run is paused. Its error says why the edit cannot be used.
func (r *run) reread() (edited bool, err error) {
	if !resume.CanReread(r.private) {
		return false, nil
	}

	var course *resume.Course
	var staleFiles []string

	current := r.executor.Plan()

	// Steps beside the paused one may still be writing to the journal.
	err = journal.Ask(r.journal, func(state *events.State) error {
		course, err = resume.Reread(current, state, r.private)
		if err == nil {
			edited = course.DiffersFrom(current)
			staleFiles, _ = course.ChangedFiles()
		}

		return err
	})
	if err != nil {
		return false, err
	}

	if !edited {
		r.warnOf(staleFiles)

		return false, nil
	}

	r.edited = course.Loaded

	return true, r.keeper.CheckHosts(course.Plan.Underlay.Hosts)
}

// followEdit does what a resume does before its first step. No step is running.
func (r *run) followEdit(ctx context.Context) error {
	course, err := r.courseOf(r.edited)
	if err != nil {
		// A step that ran beside the paused one has ended since, with its earlier text.
		r.journal.Warn("", "", "the edit is not used: "+err.Error())

		course, err = r.courseOf(r.loaded)
	}

	if err != nil {
		return err
	}

	if err := r.private.Update(func(run *private.Run) { run.Input = course.Plan.Anchored() }); err != nil {
		return err
	}

	if err := r.dropStale(ctx, course); err != nil {
		return err
	}

	r.plan = course.Plan
	r.loaded = course.Loaded

	first, warnings := r.resumeEvent(course)
	r.journal.Append(first)
	r.warnOf(warnings)

	return r.restoreLab(ctx)
}

func (r *run) courseOf(loaded *plan.Plan) (*resume.Course, error) {
	return resume.FollowPaused(loaded, r.journal.Idle(), r.private)
}

func (r *run) warnOf(warnings []string) {
	for _, warning := range warnings {
		r.journal.Warn("", "", warning)
	}
}
