package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/runner/internal/values"
	"github.com/seatrial/seatrial/underlay"
)

// Join gives the keeper its run's place in a relay. A nil leg is none.
func (k *Keeper) Join(leg *Leg) { k.leg = leg }

// receive takes hold of the lab that another cell has handed on, if it is still there.
func (k *Keeper) receive() {
	received := k.leg.start()
	if received == nil {
		return
	}

	if lab := received.open(); lab != nil {
		k.Lab = lab
		k.received = received
	}
}

func (h *handover) open() *underlay.Lab { return openUnchanged(h.store, h.lab) }

// openUnchanged returns nil if the lab is gone, in use, or was reverted or replaced.
func openUnchanged(store underlay.Store, want events.Lab) *underlay.Lab {
	lab, err := store.Open(want.Name, underlay.Own)
	if err != nil {
		return nil
	}

	if lab.State().ID != want.ID {
		_ = lab.Close() // nothing was written

		return nil
	}

	return lab
}

// TakeOver reverts the lab that another cell has handed on to the last checkpoint that both have.
// It returns that step, or nil if the run has to get a lab otherwise.
func (k *Keeper) TakeOver(ctx context.Context, planned *plan.Plan, keys map[string]string) *plan.Node {
	received := k.received
	if received == nil {
		return nil
	}

	k.received = nil
	began := time.Now()

	checkpoint, err := k.revertReceived(ctx, planned, keys, received)
	if err != nil {
		k.notice(fmt.Sprintf("Lab %s is not shared: %v", received.lab.Name, errors.Join(err, k.Down(), k.Lab.Close())))
		k.Lab = nil

		return nil
	}

	k.origin = received.origin
	k.reused = received.reused

	var caveats []string
	if received.reused {
		caveats = append(caveats, events.Reused)
	}

	k.notice(fmt.Sprintf("Lab %s, first deployed by the cell %s, is back at checkpoint %s (step %s) after %s",
		received.lab.Name, received.origin, checkpoint.Checkpoint, checkpoint.ID, plain.Duration(time.Since(began))), caveats...)

	return checkpoint
}

func (k *Keeper) revertReceived(ctx context.Context, planned *plan.Plan, keys map[string]string, received *handover) (*plan.Node, error) {
	// As a new lab would, this one replaces that of the cell's last run.
	if earlier := k.store.Kept(planned.File(), *planned.Underlay); earlier != nil {
		if err := remove(ctx, earlier); err != nil {
			return nil, err
		}
	}

	if err := k.Lab.SetVariant(planned.Underlay.Variant); err != nil {
		return nil, err
	}

	shared := slices.DeleteFunc(slices.Clone(planned.Checkpoints), func(node *plan.Node) bool {
		return !slices.Contains(received.checkpoints, node.Checkpoint)
	})

	return revertToDeepest(ctx, k.Lab, shared, keys)
}

func remove(ctx context.Context, lab *underlay.Lab) error {
	if err := errors.Join(lab.Down(ctx), lab.Close()); err != nil {
		return fmt.Errorf("removing the kept lab %s: %w", lab.State().Name, err)
	}

	return nil
}

// HandOn leaves the lab to a cell that can start from one of its checkpoints, and reports whether there is one.
// proven returns the inputs of those that may be shared, by name.
func (k *Keeper) HandOn(proven func() map[string]string) bool {
	if k.leg == nil || len(k.leg.checkpoints) == 0 {
		return false
	}

	keys := proven()
	state := k.Lab.State()
	lab := handover{store: k.store, lab: events.Lab{Name: state.Name, ID: state.ID}, origin: cmp.Or(k.origin, k.leg.cell), reused: k.reused}

	for _, name := range k.leg.checkpoints {
		if keys[name] != "" && values.NoteOf(state, name).Key == keys[name] {
			lab.checkpoints = append(lab.checkpoints, name)
		}
	}

	heir := k.leg.give(lab)
	if heir != nil {
		k.notice(fmt.Sprintf("Lab %s goes on to the cell %s", state.Name, heir.cell))
	}

	return heir != nil
}

// MustYield reports whether the lab cannot be kept, because a later cell could not come up beside it.
func (k *Keeper) MustYield() bool {
	if k.leg == nil {
		return false
	}

	subnet := k.leg.wanted()
	if subnet != "" {
		k.tell(events.Event{Type: events.Warning, Message: fmt.Sprintf(
			"lab %s is not kept, since a later cell needs %s; networks with a pool in place of a cidr let each cell keep its own", k.Lab.State().Name, subnet)})
	}

	return subnet != ""
}

// makeRoom removes the kept labs of the file's other variants that have a subnet which this one needs.
// Such variants cannot stand side by side, so they replace each other as two runs of one file do.
func (k *Keeper) makeRoom(ctx context.Context, planned *plan.Plan) error {
	own := planned.Underlay

	needed := FixedSubnets(own.Networks, own.Hosts)
	if len(needed) == 0 {
		return nil
	}

	states, _ := k.store.List() // a lab that cannot be read is named by the driver, if it is in the way

	for _, old := range states {
		bothCells := len(planned.Cell) > 0 && old.Variant != "" && planned.Input.Trial == ""
		related := old.File == planned.File() && (old.UnderlayFile == own.Path || bothCells)
		subnet := firstShared(needed, FixedSubnets(old.Networks, old.Hosts))

		if !related || old.Variant == own.Variant || old.Rehearsal != own.Rehearsal || subnet == "" {
			continue
		}

		lab := openUnchanged(k.store, events.Lab{Name: old.Name, ID: old.ID})
		if lab == nil {
			continue
		}

		if err := remove(ctx, lab); err != nil {
			return err
		}

		k.notice(fmt.Sprintf("The kept lab %s of this file was removed, since it had %s", old.Name, subnet))
	}

	return nil
}

// RemoveUnused removes a lab that was handed to a run which never took it over, as after an interrupt.
// It is for when all runs have ended.
func (l *Leg) RemoveUnused() error {
	if l.received == nil {
		return nil
	}

	lab := l.received.open()
	if lab == nil {
		return nil
	}

	ctx, cancel := context.WithTimeout(context.Background(), teardownLimit)
	defer cancel()

	return remove(ctx, lab)
}
