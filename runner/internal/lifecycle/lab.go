// Package lifecycle gets a run its lab, and decides what becomes of it: lease, up, reuse, keep and down.
package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/runner/internal/access"
	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
)

// Slow work is told of when it starts and ends, and between them this often.
const progressEvery = time.Second

// ErrGone means that a run cannot go on, because its lab was removed or replaced.
var ErrGone = errors.New("a run goes on on the same lab or not at all")

// Keeper holds one lab for one process.
type Keeper struct {
	// Lab is nil until the keeper has one.
	Lab *underlay.Lab
	// Leased ends when the lab's leases are lost.
	Leased context.Context
	// Queued is how long the keeper has waited for them.
	Queued time.Duration
	// Chosen is the plan for the machines that hosts with any_of last got, also where they did not come up.
	Chosen *plan.Plan

	store     underlay.Store
	patience  time.Duration
	tell      func(events.Event)
	loseLease context.CancelCauseFunc
	// releaseSubnets lets other labs choose theirs.
	releaseSubnets func()
	// leg is the run's place in a suite, or nil. received is the handover that Lab came with, until it is reverted.
	leg      *Leg
	received *handover
	// origin is the cell that ran the steps up to the checkpoint that the run started from, if another did.
	origin string
	// reused means that the lab is older than the suite.
	reused bool
}

// New returns a keeper that waits so long for leased machines. tell hears of its work.
func New(store underlay.Store, patience time.Duration, tell func(events.Event)) *Keeper {
	keeper := &Keeper{store: store, patience: patience, tell: tell, releaseSubnets: func() {}}
	keeper.Leased, keeper.loseLease = context.WithCancelCause(context.Background())

	return keeper
}

// Claim records a new lab for a plan's underlay.
func (k *Keeper) Claim(ctx context.Context, planned *plan.Plan) error {
	defer k.releaseSubnets()

	if err := k.makeRoom(ctx, planned); err != nil {
		return err
	}

	lab, err := k.store.Claim(ctx, planned.LabName(), planned.File(), *planned.Underlay, planned.Input.Taken...)
	k.Lab = lab

	return err
}

// Create makes a new lab for a plan. It returns what there is to say of that.
// Where hosts have any_of, Chosen then holds the plan for the machines that they got.
func (k *Keeper) Create(ctx context.Context, planned *plan.Plan) (news string, err error) {
	if err := k.Claim(ctx, planned); err != nil {
		return "", err
	}

	if len(planned.Checkpoints) > 0 {
		if err := k.Lab.CanSnapshot(ctx); err != nil && !errors.Is(err, errors.ErrUnsupported) {
			return "", fmt.Errorf("the checkpoint at %s would fail: %w", planned.Checkpoints[0].Source, err)
		}
	}

	if len(planned.Underlay.Wishes) > 0 {
		return k.upOnAny(ctx, planned)
	}

	if err := k.lease(ctx, planned); err != nil {
		return "", err
	}

	began := time.Now()

	if err := k.Lab.Up(ctx); err != nil || !k.Lab.HoldsMachines() {
		return "", err
	}

	return fmt.Sprintf("Lab %s is up: %s in %s", k.Lab.State().Name, plain.Count(len(k.Lab.Hosts), "host"), plain.Duration(time.Since(began))), nil
}

// Borrow takes a share in the lab that a plan was made for, which is up.
func (k *Keeper) Borrow(planned *plan.Plan) error {
	if err := k.open(planned.Input.Lab.Name, underlay.Share); err != nil {
		return err
	}

	return k.CheckHosts(planned.Underlay.Hosts)
}

// Reopen opens the lab of an earlier run, provided that it is the same.
func (k *Keeper) Reopen(want events.Lab, hold underlay.Access) error {
	err := k.open(want.Name, hold)

	if errors.Is(err, underlay.ErrNoLab) || err == nil && k.Lab.State().ID != want.ID {
		return Gone(want)
	}

	return err
}

// Gone returns the error for a lab that is not the one that a run had.
func Gone(lab events.Lab) error {
	return fmt.Errorf("lab %s was removed or replaced, or SEATRIAL_HOME is another; %w", lab.Name, ErrGone)
}

func (k *Keeper) open(name string, hold underlay.Access) error {
	lab, err := k.store.Open(name, hold)
	if err != nil {
		return err
	}

	earlier := k.Lab
	k.Lab = lab

	if earlier == nil {
		return nil
	}

	return earlier.Close()
}

// CheckHosts says why the lab is not the one that the hosts describe.
func (k *Keeper) CheckHosts(hosts []scenarios.Host) error {
	lab := k.Lab.State()

	known := map[string]scenarios.Host{}
	for _, host := range lab.Hosts {
		known[host.Name] = host
	}

	for _, host := range hosts {
		other, found := known[host.Name]
		if !found {
			return fmt.Errorf("%s: lab %s has no host %s", host.Source, lab.Name, host.Name)
		}

		if other.Driver != host.Driver || other.Address != host.Address {
			return fmt.Errorf("%s: expected %s to be the %s host at %s, as in lab %s; found the %s host at %s",
				host.Source, host.Name, other.Driver, other.Reachable(), lab.Name, host.Driver, host.Reachable())
		}

		if key := otherMachine(other, host); key != "" {
			return fmt.Errorf("%s: expected %s to be the machine that lab %s has leased, found another %s", host.Source, host.Name, lab.Name, key)
		}
	}

	return nil
}

// otherMachine returns the key by which a host would power another machine than it did, or "".
func otherMachine(before, after scenarios.Host) string {
	// The driver refuses a node that does not have the host's BMC.
	isHeldToBMC := before.Ironic.Node == "" && after.BMC != nil

	switch {
	case after.BMC != nil && machineBehind(after.BMC) != machineBehind(before.BMC):
		return "bmc"
	case after.Provision != scenarios.ProvisionIronic:
		return ""
	case after.Ironic.Node != before.Ironic.Node && !isHeldToBMC:
		return "ironic.node"
	case after.Ironic.URL != before.Ironic.URL:
		return "ironic.url"
	default:
		return ""
	}
}

func machineBehind(bmc *scenarios.BMC) string {
	if bmc == nil {
		return ""
	}

	endpoint, _ := bmc.Endpoint() // loading has judged it

	return endpoint.Machine()
}

// Attach leases a lab that is up, and reaches its hosts.
func (k *Keeper) Attach(ctx context.Context, planned *plan.Plan) error {
	if err := k.lease(ctx, planned); err != nil {
		return err
	}

	if err := k.Lab.Attach(ctx); err != nil {
		return err
	}

	k.Lab.RecordConsoles(ctx)

	return nil
}

// Reattach is Attach for a resume, whose plan may have other roles and logins.
func (k *Keeper) Reattach(ctx context.Context, planned *plan.Plan) error {
	err := k.lease(ctx, planned)
	if err != nil && k.Lab.Undisturbed() == nil {
		return err
	}

	if err == nil {
		err = k.Lab.Attach(ctx, planned.Underlay.Hosts...)
	}

	if err != nil {
		return fmt.Errorf("%w; %w", err, ErrGone)
	}

	k.Lab.RecordConsoles(ctx)
	k.Queued = 0 // the deadline starts again after the wait

	return nil
}

// lease takes the lab's physical machines.
func (k *Keeper) lease(ctx context.Context, planned *plan.Plan) error {
	k.equip(planned)

	began := time.Now()

	if err := k.Lab.Lease(ctx, k.patience, k.loseLease); err != nil {
		return err
	}

	k.Queued = time.Since(began)

	return errors.Join(k.Lab.Undisturbed(), access.NoteCluster(k.Lab, planned.Scenario.Kubernetes))
}

// equip tells the lab what it may do, and whom to tell of it.
func (k *Keeper) equip(planned *plan.Plan) {
	k.Lab.Reimage = planned.Input.AllowReimage
	k.Lab.Progress = k.progress()
	k.Lab.Warn = func(message string) { k.tell(events.Event{Type: events.Warning, Message: message}) }
}

func (k *Keeper) progress() func(what string, done, total int64) {
	var mu sync.Mutex

	told := map[string]time.Time{}

	return func(what string, done, total int64) {
		mu.Lock()
		defer mu.Unlock()

		isComplete := done == total && total > 0
		if !isComplete && time.Since(told[what]) < progressEvery {
			return
		}

		told[what] = time.Now()
		k.tell(events.Event{Type: events.Progress, Message: what, Done: done, Total: total})
	}
}

// Close lets go of the lab, which stays as it is.
func (k *Keeper) Close() error {
	defer k.leg.end()

	k.releaseSubnets()

	if k.Lab == nil {
		return nil
	}

	return k.Lab.Close()
}
