package underlay

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/anyof"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/suggest"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay/internal/lease"
)

// Rack says who has an underlay's machines, and who waits for them.
type Rack struct {
	Machines []RackMachine `json:"machines"`
	// Waiters are in the order in which they are served.
	Waiters []RackWaiter `json:"waiters"`
}

// RackMachine is a machine that runs take turns on.
type RackMachine struct {
	Name string `json:"name"`
	// State is free, leased or reserved. Holder has had it Since then, and a reservation lasts Until then.
	State  string    `json:"state"`
	Holder string    `json:"holder,omitempty"`
	Since  time.Time `json:"since,omitzero"`
	Until  time.Time `json:"until,omitzero"`
	// Aside is nil unless the machine is set aside. It has a Reason, who it was By, and Since when.
	Aside *lease.Aside `json:"set_aside,omitempty"`
}

// RackWaiter is a run in the queue.
type RackWaiter struct {
	Holder string    `json:"holder"`
	Wants  string    `json:"wants"`
	Since  time.Time `json:"since"`
}

// Rack reads the leases of an underlay's machines. It changes nothing.
func (s Store) Rack(ctx context.Context, underlay scenarios.Underlay) (Rack, error) {
	rack := Rack{Machines: []RackMachine{}, Waiters: []RackWaiter{}}

	store, err := s.leaseStore(underlay.Leases)
	if err != nil {
		return rack, err
	}

	ctx, cancel := context.WithTimeout(ctx, boardLimit)
	defer cancel()

	board, err := lease.ReadBoard(ctx, store)
	if err != nil {
		return rack, &MachineError{"leases", err}
	}

	var all []string

	for _, machine := range machinesOf(underlay) {
		state, err := readMachine(ctx, store, machine.Leases)
		if err != nil {
			return rack, &MachineError{"leases", err}
		}

		if aside, isAside := board.AsideOf(machine.Leases); isAside {
			state.Aside = &aside
		}

		state.Name = machine.Name
		rack.Machines = append(rack.Machines, state)
		all = append(all, machine.Leases...)
	}

	for _, waiter := range board.Waiters {
		if waiter.WaitsFor(all...) {
			rack.Waiters = append(rack.Waiters, RackWaiter{Holder: waiter.Holder, Wants: waiter.Wants, Since: waiter.Since})
		}
	}

	return rack, nil
}

func readMachine(ctx context.Context, store lease.Store, names []string) (RackMachine, error) {
	for _, name := range names {
		record, err := store.Get(ctx, name)

		switch {
		case err != nil:
			return RackMachine{}, err
		case !record.Held():
		case record.Token == "":
			return RackMachine{State: "reserved", Holder: record.Holder, Since: record.Acquired, Until: record.Expires()}, nil
		default:
			return RackMachine{State: "leased", Holder: record.Holder, Since: record.Acquired}, nil
		}
	}

	return RackMachine{State: "free"}, nil
}

// SetAside keeps an underlay's machine from the hosts with any_of. An empty reason puts it back.
func (s Store) SetAside(ctx context.Context, underlay scenarios.Underlay, name, reason string) error {
	var names, leases []string

	for _, machine := range machinesOf(underlay) {
		names = append(names, machine.Name)

		if machine.Name == name {
			leases = append(leases, machine.Leases...)
		}
	}

	if !slices.Contains(names, name) {
		return fmt.Errorf("%s has no machine %s%s", underlay.Path, name, suggest.Hint(name, names))
	}

	store, err := s.leaseStore(underlay.Leases)
	if err != nil {
		return err
	}

	ctx, cancel := context.WithTimeout(ctx, boardLimit)
	defer cancel()

	if reason == "" {
		err = lease.PutBack(ctx, store, leases)
	} else {
		err = lease.SetAside(ctx, store, leases, lease.Aside{Reason: plain.Line(reason, longestReason), By: userAtMachine(), Since: time.Now().UTC()})
	}

	if err != nil {
		return &MachineError{"leases", err}
	}

	return nil
}

// machinesOf returns the machines that an underlay names, and those that its hosts may be.
func machinesOf(underlay scenarios.Underlay) []anyof.Machine {
	var machines []anyof.Machine

	listed := map[string]bool{}
	add := func(machine anyof.Machine) {
		if len(machine.Leases) == 0 {
			return
		}

		if id := machine.Name + "\n" + machine.Leases[0]; !listed[id] {
			listed[id] = true
			machines = append(machines, machine)
		}
	}

	for _, host := range underlay.Hosts {
		if host.Machine == "" {
			add(anyof.Machine{Name: host.Name, Leases: host.Leased().LeaseNames()})
		}
	}

	for _, wish := range underlay.Wishes {
		for _, machine := range wish.Machines {
			add(machine)
		}
	}

	return machines
}
