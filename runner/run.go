package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/runner/internal/execute"
	"github.com/seatrial/seatrial/runner/internal/journal"
	"github.com/seatrial/seatrial/runner/internal/lifecycle"
	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/runner/internal/private"
	"github.com/seatrial/seatrial/scenarios"
)

// run holds the parts of one run, or of one resume, while this process has it.
type run struct {
	Options
	plan     *plan.Plan
	feed     *journal.Feed
	journal  *journal.Journal
	private  *private.State
	keeper   *lifecycle.Keeper
	executor *execute.Executor

	// loaded is the plan before any step changed its hosts, and edited the one that a retry at the pause has read.
	loaded, edited *plan.Plan

	// work ends at an interrupt, and cleanup at a second. Both end when the journal or a lease is lost.
	work, cleanup context.Context
	// begun is set once the first event is in the journal, and unrecorded once one is not.
	begun, unrecorded atomic.Bool
	// ownSteps, if set, runs a program's steps once the lab is deployed.
	ownSteps func(context.Context, *execute.Executor) execute.Outcome
}

// Run runs a sound plan. Where it returns no Ending, nothing ran.
func (p *Plan) Run(ctx context.Context, options Options) (*Ending, error) {
	r := newRun(p.planned.Catalog, options)
	r.keeper.Join(p.leg)

	return p.run(ctx, r)
}

func (p *Plan) run(ctx context.Context, r *run) (*Ending, error) {
	if err := p.Problems.Err(); err != nil {
		return nil, err
	}

	if err := r.open(ctx, p.planned); err != nil {
		return nil, errors.Join(err, r.close())
	}

	return r.complete(ctx, r.firstEvent(), r.bringUp)
}

// complete takes a run from its first event to its reports.
func (r *run) complete(ctx context.Context, first events.Event, getLab func(context.Context) error) (*Ending, error) {
	stop := r.begin(ctx, first)
	defer stop()

	result := r.deploy(getLab)
	result = r.judge(result)

	ending := r.leaveLab(&result)

	return ending, r.report(ending, result)
}

// deploy gets the lab, and runs the phases on it.
func (r *run) deploy(getLab func(context.Context) error) execute.Outcome {
	began := time.Now()

	// How long the wait for a leased lab takes is not known yet.
	waiting, cancel := r.withDeadline(began.Add(r.WaitForLab))
	defer cancel()

	if err := getLab(waiting); err != nil {
		return labFailure(waiting, err)
	}

	ctx, cancel := r.withDeadline(began.Add(r.keeper.Queued))
	defer cancel()

	result := r.deployThroughEdits(ctx)

	if r.ownSteps != nil && !result.Status.Bad() {
		result = r.ownSteps(ctx, r.executor)
	}

	return r.executor.CleanUp(result)
}

func labFailure(ctx context.Context, err error) execute.Outcome {
	if stopped := execute.Stopped(ctx); ctx.Err() != nil && stopped.Status == events.Interrupted {
		return stopped
	}

	return execute.Outcome{Status: events.Error, Message: "the lab did not come up: " + err.Error()}
}

// withDeadline counts the scenario's deadline from a time.
func (r *run) withDeadline(from time.Time) (context.Context, context.CancelFunc) {
	deadline := r.plan.Scenario.Deadline
	if deadline == 0 {
		return r.work, func() {}
	}

	return context.WithDeadlineCause(r.work, from.Add(deadline), execute.LimitError("the run's deadline of "+plain.Duration(deadline)+" passed"))
}

func newRun(catalog plan.Catalog, options Options) *run {
	r := &run{Options: options, feed: journal.NewFeed(options.Observer, options.Output)}
	r.keeper = lifecycle.New(catalog.Store(options.Home), options.WaitForLab, r.tell)

	return r
}

// tell passes on what the lab's keeper has to say. Nothing is journalled before the run is sure to go on.
func (r *run) tell(event events.Event) {
	if r.begun.Load() {
		r.journal.Append(event)
	} else {
		r.feed.Show(journal.Masked(event, r.plan.Secrets))
	}
}

// open takes all that a new run needs before its first event.
func (r *run) open(ctx context.Context, planned *plan.Plan) (err error) {
	if err := lifecycle.CheckKeep(r.Keep); err != nil {
		return err
	}

	if r.Dir == "" {
		return errors.New("expected the run's folder in Dir, found none")
	}

	r.private = private.New()
	r.private.Keep = r.Keep
	r.private.Borrowed = planned.Input.Lab != nil
	r.private.Hosted = r.ownSteps != nil

	if r.Reuse {
		r.private.Keep = cmp.Or(r.Keep, lifecycle.KeepAlways)
	}

	if r.private.Borrowed {
		r.plan = planned
		err = r.keeper.Borrow(planned)
	} else {
		r.plan, err = r.keeper.ChooseSubnets(ctx, planned)
	}

	if err != nil {
		return err
	}

	r.loaded = r.plan

	r.journal, err = journal.Open(r.Dir, r.feed)
	if err == nil && r.journal.Idle().Run != nil {
		return fmt.Errorf("%s already holds a run; name another folder, or go on with `seatrial resume %[1]s`", r.Dir)
	}

	return err
}

func (r *run) firstEvent() events.Event {
	event := events.Event{Type: events.RunStarted, Run: r.plan.Record(r.private.Key)}
	event.Run.ID = r.private.ID
	event.Run.Program = r.Program
	event.Run.Labels = map[string]string{}
	maps.Copy(event.Run.Labels, r.Labels)
	r.plan.RecordCell(event.Run)

	if r.plan.IsPartial() {
		event.Caveats = append(event.Caveats, events.Partial)
	}

	if r.plan.Underlay.Rehearsal {
		event.Caveats = append(event.Caveats, events.Rehearsal)
	}

	if lab := r.keeper.Lab; r.private.Borrowed && (lab.Created() || slices.ContainsFunc(lab.State().Hosts, scenarios.Host.Reimages)) {
		event.Caveats = append(event.Caveats, events.Reused)
	}

	return event
}

// begin sets up the run's contexts, and records its first event. It returns the function that ends them.
func (r *run) begin(ctx context.Context, first events.Event) (stop func()) {
	work, stopWork := context.WithCancelCause(ctx)
	cleanup, stopCleanup := context.WithCancelCause(cmp.Or(r.Hurry, context.Background()))

	halt := func(cause error) {
		stopWork(cause)
		stopCleanup(cause)
	}
	unwatchLease := context.AfterFunc(r.keeper.Leased, func() { halt(context.Cause(r.keeper.Leased)) })

	r.work = work
	r.cleanup = cleanup

	r.journal.Secrets = r.plan.Secrets
	r.journal.AfterAppend = r.afterAppend
	r.journal.OnError = func(err error) {
		r.unrecorded.Store(true)
		halt(err)
	}

	r.journal.Append(first)
	r.begun.Store(true)

	return func() {
		unwatchLease()
		halt(nil)
	}
}
