package execute

import (
	"context"

	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/underlay"
)

// Failure is a step that a paused run asks about. The façade's, which has the same fields, documents them.
type Failure struct {
	ID, Source, Description, Message string
	Hosts                            []*underlay.Host
	Skippable                        bool
}

// Choice is what to do about a [Failure].
type Choice int

// The façade documents these.
const (
	Abort Choice = iota
	Retry
	Skip
)

// canPauseAt reports whether a failure would end the run, and this is the step to ask about.
func (e *Executor) canPauseAt(ctx context.Context, node *plan.Node, result Outcome) bool {
	if e.Pause == nil || !result.Status.Bad() || ctx.Err() != nil {
		return false
	}

	askedWithin := node.Group && node.Retry == nil && !result.byMonitor

	return !askedWithin && !node.GroupMayRecover && !node.ID.IsCleanup()
}

func (e *Executor) ask(ctx context.Context, node *plan.Node, result Outcome) Choice {
	hide := e.Plan().Secrets.String
	failure := Failure{
		ID: string(node.ID), Source: hide(node.Source), Description: hide(node.Description), Message: hide(result.Message),
		Skippable: node.Phase != stepid.Verify,
	}

	failure.Hosts, _ = e.involvedHosts(node)
	if len(failure.Hosts) == 0 {
		failure.Hosts = e.Lab.Hosts
	}

	e.pausing.Lock()
	defer e.pausing.Unlock()

	// After an edit, a failure beside the paused step is retried with it.
	for !e.GivesWayToEdit() && ctx.Err() == nil {
		e.Feed.Flush() // the failure is shown ahead of the question

		choice := e.Pause(ctx, failure)

		switch {
		case choice == Skip && !failure.Skippable:
			return Abort
		case choice != Retry || e.canRetryAsItIs(node):
			return choice
		}
	}

	return Abort
}

// canRetryAsItIs reads the files again. Where they were edited the executor gives way, unless the edit is refused.
func (e *Executor) canRetryAsItIs(node *plan.Node) bool {
	if e.Reread == nil {
		return true
	}

	edited, err := e.Reread()

	switch {
	case err != nil:
		e.Journal.Notice("", "", "Nothing was retried, since the files cannot be used as they are now:\n"+err.Error())
	case edited:
		e.Journal.Notice("", "", "The files were edited, so the run goes on as a resume does.")
		e.editedAt.Store(&node.ID)
	}

	return err == nil && !edited
}
