package runner

import (
	"context"
	"io"
	"time"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/reports"
	"github.com/seatrial/seatrial/runner/internal/execute"
	"github.com/seatrial/seatrial/underlay"
)

// Options says how a plan is run.
type Options struct {
	// Dir is the run's folder, and Home the private folder of labs.
	Dir, Home string
	Labels    map[string]string
	// Keep is "never", "failed" or "always". The default is "failed", or on a resume what the run had.
	Keep string
	// Reuse starts a kept lab from its deepest checkpoint whose inputs are unchanged. Keep then defaults to "always".
	Reuse bool
	// ResumeFrom names a step, by its id or description, that a resume runs again with all later ones.
	ResumeFrom string
	// AllowLocal gives a resume the [Input.AllowLocal] that its run did not have.
	AllowLocal bool
	// WaitForLab is how long to wait for machines that another run has leased.
	WaitForLab time.Duration
	// Program is the version of seatrial, for the journal.
	Program string
	// Observer and Output, if set, get the run's events and each try's output, masked and in order.
	// They are called from one goroutine of their own, so one that blocks cannot hold the run up.
	Observer Observer
	Output   func(name string) io.WriteCloser
	// Pause, if set, is asked what to do about a failure that would end the run.
	Pause func(ctx context.Context, failure Failure) Choice
	// Hurry, if set, ends finally too. The context of Run ends only what comes before it.
	Hurry context.Context

	// These are for tests.
	afterAppend     func(events.Event)
	skipDiagnostics bool
}

// Observer hears a run's events, masked, one at a time.
type Observer interface {
	// Recall gets the events from before a resume.
	Recall(event events.Event)
	Show(event events.Event)
}

// Failure is a step that a paused run asks about.
type Failure struct {
	ID, Source, Description, Message string
	// Hosts are those that failed, or else all that the step had.
	Hosts []*underlay.Host
	// Skippable is false in verify.
	Skippable bool
}

// Choice is what to do about a [Failure].
type Choice int

// Retry tries the failed hosts again. It first reads the files again: after an edit the run goes on as a resume does,
// and Pause is asked anew if a resume would refuse the edit. Skip goes on, with the step tolerated and the run partial.
const (
	Abort = Choice(execute.Abort)
	Retry = Choice(execute.Retry)
	Skip  = Choice(execute.Skip)
)

// pause returns Pause as the executor calls it.
func (o Options) pause() func(context.Context, execute.Failure) execute.Choice {
	if o.Pause == nil {
		return nil
	}

	return func(ctx context.Context, failure execute.Failure) execute.Choice {
		return execute.Choice(o.Pause(ctx, Failure(failure)))
	}
}

// Ending is a run's result, and what is left of it.
type Ending struct {
	*reports.Result
	// Kept names the lab if seatrial created it and it is still up.
	Kept string
	// Resumable says that Resume can go on with the run.
	Resumable bool
}
