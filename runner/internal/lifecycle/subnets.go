package lifecycle

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/scenarios"
)

const (
	surveyLimit = time.Minute
	lockRetry   = 50 * time.Millisecond
)

// ChooseSubnets returns the plan with subnets that no other lab has, which means planning again
// if one from a pool is taken. Other labs wait with their choice until this one is recorded.
func (k *Keeper) ChooseSubnets(ctx context.Context, planned *plan.Plan) (*plan.Plan, error) {
	k.receive()

	input := planned.Input
	if !planned.DrawsSubnets || input.Taken != nil || input.Home == "" {
		return planned, nil
	}

	if k.received != nil {
		// The same choice as the lab's first run had leads to the same subnets.
		input.Taken = append([]netip.Prefix{}, k.Lab.State().Taken...)
	} else {
		k.lockSubnets(ctx)
		input.Taken = k.takenSubnets(ctx, planned)
	}

	clashes := slices.ContainsFunc(planned.Underlay.Networks, func(network scenarios.Network) bool {
		return len(network.Pool) > 0 && !network.Exists() && slices.ContainsFunc(input.Taken, network.CIDR.Overlaps)
	})
	if !clashes {
		return planned.WithTaken(input.Taken), nil
	}

	fresh := planned.WithInput(input)
	if err := fresh.Problems.Err(); err != nil {
		return nil, errors.New(fresh.Secrets.String(err.Error()))
	}

	return fresh, nil
}

// lockSubnets goes on without the lock where it cannot be had. The driver then names any clash.
func (k *Keeper) lockSubnets(ctx context.Context) {
	// The holder may be removing a kept lab.
	ctx, cancel := context.WithTimeout(ctx, teardownLimit)
	defer cancel()

	lock := flock.New(filepath.Join(k.store.Home, "subnets.lock"))

	if os.MkdirAll(k.store.Home, 0o700) == nil {
		_, _ = lock.TryLockContext(ctx, lockRetry)
	}

	k.releaseSubnets = sync.OnceFunc(func() { _ = lock.Unlock() })
}

// takenSubnets passes over a hypervisor that does not answer, which is named when the lab is brought up.
func (k *Keeper) takenSubnets(ctx context.Context, planned *plan.Plan) []netip.Prefix {
	ctx, cancel := context.WithTimeout(ctx, surveyLimit)
	defer cancel()

	taken, _ := k.store.Taken(ctx, planned.File(), *planned.Underlay)

	// It is never nil, so that a resume does not choose again.
	return append(append([]netip.Prefix{}, taken...), planned.Input.Reserved...)
}
