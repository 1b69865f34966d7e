package lease

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/anyof"
	"github.com/seatrial/seatrial/internal/plain"
)

// BusyError says what keeps a lab from its machines for now.
type BusyError struct {
	// Name is that of the lease, where the lab needs that very one.
	Name string
	// Why ends a sentence that starts with that machine. Without a Name it is a whole one.
	Why string
}

func (e *BusyError) Error() string { return e.Why }

// TooFewError means that a lab could not have its machines even if all were free.
type TooFewError struct{ Hosts, Reasons []string }

func (e *TooFewError) Error() string {
	return strings.Join(append([]string{"no machine is left for " + plain.Some(e.Hosts, 5)}, e.Reasons...), "; ")
}

// view is the store as one look of a turn finds it. It reads each lease once, and only where that can matter.
type view struct {
	turn  *Turn
	board Board
	ahead []Waiter
	// obstacles holds nil for each lease that is free.
	obstacles map[string]error
	// failure is the store's. From then on nothing counts as free.
	failure error
	// example says why one of the machines is not free.
	example string
}

func (v *view) isFree(ctx context.Context, machine anyof.Machine) bool {
	if _, isAside := v.board.AsideOf(machine.Leases); isAside {
		return false
	}

	obstacle := v.earlierWaiter(machine.Leases...)

	for _, name := range machine.Leases {
		if obstacle == nil {
			obstacle = v.obstacle(ctx, name)
		}
	}

	if obstacle != nil && v.example == "" {
		v.example = fmt.Sprintf("%s is %v", machine.Name, obstacle)
	}

	return obstacle == nil
}

func (v *view) obstacleToNamed(ctx context.Context) error {
	for _, name := range v.turn.Names {
		if obstacle := v.obstacle(ctx, name); obstacle != nil {
			return &BusyError{Name: name, Why: obstacle.Error()}
		}
	}

	return nil
}

func (v *view) obstacle(ctx context.Context, name string) error {
	if v.failure != nil {
		return v.failure
	}

	obstacle, known := v.obstacles[name]
	if known {
		return obstacle
	}

	record, err := v.turn.Store.Get(ctx, name)

	switch {
	case err != nil:
		v.failure = err
		obstacle = err
	case record.Held():
		obstacle = v.turn.refusal(record) // what the lab has reserved is its own, whoever waits
	default:
		obstacle = v.earlierWaiter(name)
	}

	v.obstacles[name] = obstacle

	return obstacle
}

func (v *view) earlierWaiter(names ...string) error {
	at := slices.IndexFunc(v.ahead, func(waiter Waiter) bool { return waiter.WaitsFor(names...) })
	if at < 0 {
		return nil
	}

	waiter := v.ahead[at]

	return fmt.Errorf("due to %s, who has waited since %s", waiter.Holder, waiter.Since.Local().Format(timeLayout))
}

func (v *view) shortage(match anyof.Match) error {
	if len(match.Unmet) == 0 {
		return nil
	}

	return &BusyError{Why: fmt.Sprintf("no machine is free for %s: %s", plain.Some(match.Unmet, 5), v.example)}
}
