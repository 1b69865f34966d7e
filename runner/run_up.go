package runner

import (
	"context"
	"errors"
	"time"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/runner/internal/execute"
	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/runner/internal/values"
	"github.com/seatrial/seatrial/underlay"
)

// bringUp gives a new run its lab: a borrowed one, a kept one at a checkpoint, or a new one.
func (r *run) bringUp(ctx context.Context) error {
	checkpoint, news, err := r.obtainLab(ctx)
	r.adoptMachines()

	if err != nil {
		return err
	}

	if err := r.openPrivate(); err != nil {
		return err
	}

	lab := r.keeper.Lab.State()

	if err := r.private.Values.Restore(values.NoteOf(lab, lab.RevertedTo)); err != nil {
		return err
	}

	for _, node := range r.plan.Nodes {
		if err := r.private.NoteFiles(string(node.ID), node); err != nil {
			return err
		}
	}

	r.newExecutor()

	if checkpoint != nil {
		r.executor.MarkReused(checkpoint)
	}

	r.journal.Append(events.Event{Type: events.LabUp, Message: news, Lab: &events.Lab{Name: lab.Name, ID: lab.ID}})

	return nil
}

func (r *run) obtainLab(ctx context.Context) (checkpoint *plan.Node, news string, err error) {
	if r.private.Borrowed {
		return nil, "", r.keeper.Attach(ctx, r.plan)
	}

	if len(r.plan.Checkpoints) > 0 {
		r.private.Keys = r.plan.CheckpointKeys()
	}

	checkpoint = r.keeper.TakeOver(ctx, r.plan, r.private.Keys)

	if checkpoint == nil && r.Reuse {
		checkpoint = r.keeper.Reuse(ctx, r.plan, r.private.Keys)
	}

	if checkpoint == nil {
		news, err = r.keeper.Create(ctx, r.plan)
	}

	return checkpoint, news, err
}

// adoptMachines goes on with the plan for the machines that hosts with any_of have got.
func (r *run) adoptMachines() {
	chosen := r.keeper.Chosen
	if chosen == nil {
		return
	}

	if chosen.Record(r.private.Key).FileDigest != r.journal.Idle().Run.FileDigest {
		r.journal.Warn("", "", "the scenario was edited while the run waited for its machines, and runs as it is now")
	}

	r.journal.Append(events.Event{Type: events.Replanned, Change: chosen.ChangeFrom(r.plan, r.private.Key)})
	r.plan = chosen
	r.loaded = chosen
}

func (r *run) openPrivate() error {
	for _, host := range r.keeper.Lab.Hosts {
		for _, secret := range host.Secrets() {
			r.plan.Secrets.Add(secret)
		}
	}

	if err := r.private.Open(r.keeper.Lab, r.plan); err != nil {
		return err
	}

	r.journal.WatchPrivate(r.private.Sizes)

	return nil
}

func (r *run) newExecutor() {
	r.executor = execute.New(execute.Config{
		Dir: r.Dir, Journal: r.journal, Feed: r.feed, Private: r.private, Lab: r.keeper.Lab,
		OutlineHosts: outlineHosts,

		Pause: r.pause(), Work: r.work, Cleanup: r.cleanup, SkipDiagnostics: r.skipDiagnostics,
	}, r.plan)
}

// Up brings the hosts of a sound plan up, runs no step, and leaves the lab standing. Its physical machines
// stay reserved for so long. Of the options it uses Home, WaitForLab and Observer. After an error nothing is left.
func (p *Plan) Up(ctx context.Context, options Options, reserve time.Duration) (underlay.LabState, error) {
	if err := p.Problems.Err(); err != nil {
		return underlay.LabState{}, err
	}

	r := newRun(p.planned.Catalog, options)
	r.plan = p.planned

	err := r.standUp(ctx, reserve)
	if err != nil && r.keeper.Lab != nil {
		err = errors.Join(err, r.keeper.Down())
	}

	if err = errors.Join(err, r.close()); err != nil {
		return underlay.LabState{}, errors.New(p.Secrets.String(err.Error()))
	}

	return r.keeper.Lab.State(), nil
}

func (r *run) standUp(ctx context.Context, reserve time.Duration) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	unwatchLease := context.AfterFunc(r.keeper.Leased, func() { cancel(context.Cause(r.keeper.Leased)) })
	defer unwatchLease()

	planned, err := r.keeper.ChooseSubnets(ctx, r.plan)
	if err != nil {
		return err
	}

	if _, err := r.keeper.Create(ctx, planned); err != nil {
		return err
	}

	return r.keeper.Lab.Reserve(time.Now().Add(reserve))
}

// Claim records a new lab for the plan's underlay, and creates nothing. The lab's state has the subnets that it got.
//
// Deprecated: Use [Plan.Up], which also leases the lab and brings it up.
func (p *Plan) Claim(ctx context.Context, home string) (*underlay.Lab, error) {
	keeper := newRun(p.planned.Catalog, Options{Home: home}).keeper

	planned, err := keeper.ChooseSubnets(ctx, p.planned)
	if err == nil {
		err = keeper.Claim(ctx, planned)
	}

	if err != nil {
		return nil, errors.Join(err, keeper.Close())
	}

	return keeper.Lab, nil
}
