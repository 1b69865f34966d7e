package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/runner/internal/private"
	"github.com/seatrial/seatrial/runner/internal/values"
	"github.com/seatrial/seatrial/underlay"
)

// Reuse reverts a kept lab to its deepest checkpoint whose inputs are unchanged.
// keys has those inputs. It returns that step, or nil if a new lab is needed.
func (k *Keeper) Reuse(ctx context.Context, planned *plan.Plan, keys map[string]string) *plan.Node {
	lab := k.store.Kept(planned.File(), *planned.Underlay)
	if lab == nil {
		k.notice("Nothing to reuse: no lab is kept for this scenario")

		return nil
	}

	name := lab.State().Name
	began := time.Now()

	checkpoint, err := revertToDeepest(ctx, lab, planned.Checkpoints, keys)
	if err != nil {
		k.notice(fmt.Sprintf("Lab %s is not reused: %v", name, errors.Join(err, lab.Close())))

		return nil
	}

	k.Lab = lab
	k.reused = true
	k.releaseSubnets()

	message := fmt.Sprintf("Lab %s is back at checkpoint %s (step %s) after %s", name, checkpoint.Checkpoint, checkpoint.ID, plain.Duration(time.Since(began)))
	k.notice(message, events.Reused)

	return checkpoint
}

func revertToDeepest(ctx context.Context, lab *underlay.Lab, checkpoints []*plan.Node, keys map[string]string) (*plan.Node, error) {
	for _, checkpoint := range slices.Backward(checkpoints) {
		key := keys[checkpoint.Checkpoint]
		if key == "" || values.NoteOf(lab.State(), checkpoint.Checkpoint).Key != key {
			continue
		}

		// Where its hosts are gone, the revert fails too.
		if err := lab.Revert(ctx, checkpoint.Checkpoint); err != nil {
			return nil, err
		}

		// Earlier runs cannot go on from a lab that has gone back.
		return checkpoint, errors.Join(lab.Attach(ctx), os.RemoveAll(private.RunsDir(lab)))
	}

	return nil, errors.New("it has no checkpoint whose inputs are unchanged")
}

func (k *Keeper) notice(message string, caveats ...string) {
	k.tell(events.Event{Type: events.Notice, Message: message, Caveats: caveats})
}
