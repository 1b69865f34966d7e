package underlay

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/anyof"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/scenarios"
)

const (
	// mostReplacements bounds the new tries at bring-up, each of which may take as long as an install.
	mostReplacements = 3
	longestReason    = 300
)

// Choice is what [Lab.UpOnAny] needs to choose the machines of the hosts with any_of.
type Choice struct {
	// Wishes are those of the underlay that the lab was claimed for.
	Wishes []anyof.Wish
	// Patience is for all the waits together. Lost is as in [Lab.Lease].
	Patience time.Duration
	Lost     func(error)
	// Reload returns the underlay's hosts on these machines, which are by host.
	Reload func(machines map[string]string) ([]scenarios.Host, error)
	// Masked returns text without secrets, for the reasons that other users read.
	Masked func(text string) string
}

// chooser brings a lab up on whichever machines work.
type chooser struct {
	Choice
	lab    *Lab
	leases *leases
	waited time.Duration
	// failed holds the machines that this lab has given up, in order.
	failed []failedMachine
}

type failedMachine struct {
	anyof.Machine
	reason string
	// hasDeadBMC is a fault that cannot be the run's.
	hasDeadBMC bool
	// isInDoubt means that it is set aside already, until the lab knows more.
	isInDoubt bool
}

// UpOnAny is [Lab.Lease] and [Lab.Up] for a lab whose hosts have any_of. A machine whose BMC, install or
// login fails is set aside, and another is taken. It returns how long it has waited for machines.
func (l *Lab) UpOnAny(ctx context.Context, choice Choice) (time.Duration, error) {
	all, err := l.leasesFor(choice.Wishes)
	if err != nil {
		return 0, err
	}
	defer all.Leave(ctx)

	c := &chooser{Choice: choice, lab: l, leases: all}

	err = c.bringUp(ctx)
	if err != nil {
		return c.waited, c.giveUp(ctx, err)
	}

	// Only now is it shown that the failures were the machines', and not the run's.
	for _, machine := range c.failed {
		c.setAside(ctx, machine)
	}

	return c.waited, nil
}

func (c *chooser) bringUp(ctx context.Context) error {
	for replacements := 0; ; replacements++ {
		machines, err := c.take(ctx)
		if err != nil {
			return err
		}

		err = c.start(ctx)
		if err == nil || ctx.Err() != nil || c.lab.allowed() != nil {
			return err
		}

		faults, onlyTheirs := faultsOf(machines, err)
		if !onlyTheirs || replacements == mostReplacements {
			return err
		}

		if err := c.replace(ctx, machines, faults); err != nil {
			return err
		}
	}
}

// take leases machines, and makes the lab's hosts those.
func (c *chooser) take(ctx context.Context) (map[string]anyof.Machine, error) {
	began := time.Now()
	machines, err := c.lab.await(ctx, c.leases, max(0, c.Patience-c.waited), c.Lost)
	c.waited += time.Since(began)

	if err != nil {
		return nil, err
	}

	hosts, err := c.Reload(anyof.Match{Given: machines}.Names())
	if err != nil {
		return nil, err
	}

	// The files were read again, perhaps hours after the machines were chosen from them.
	held := c.lab.hold.Load().Names()

	for _, host := range hosts {
		for _, name := range host.LeaseNames() {
			if !slices.Contains(held, name) {
				return nil, fmt.Errorf("%s: %s was changed while the run waited, and is not the machine that was leased", host.Source, host.Name)
			}
		}
	}

	return machines, c.lab.update(func(state *LabState) { state.Hosts = hosts })
}

// start also logs in to the chosen machines, since a step could no longer have another.
func (c *chooser) start(ctx context.Context) error {
	if err := c.lab.Up(ctx); err != nil {
		return err
	}

	return wait.All(c.lab.Hosts, func(host *Host) error {
		if host.Machine == "" || host.Wait == "none" {
			return nil
		}

		return host.Reach(ctx)
	})
}

// faultsOf sorts an error by host, and reports whether all of it is the fault of machines that can be replaced.
func faultsOf(machines map[string]anyof.Machine, err error) (faults map[string]error, onlyTheirs bool) {
	faults = map[string]error{}

	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, part := range joined.Unwrap() {
			more, theirs := faultsOf(machines, part)
			if !theirs {
				return nil, false
			}

			maps.Copy(faults, more)
		}

		return faults, true
	}

	host := hostAtFault(err)
	if _, isChosen := machines[host]; !isChosen {
		return nil, false
	}

	faults[host] = err

	return faults, true
}

func hostAtFault(err error) string {
	if found, ok := errors.AsType[*findingError](err); ok {
		return found.host
	}

	if machine, ok := errors.AsType[*MachineError](err); ok {
		return machine.Host
	}

	if unreachable, ok := errors.AsType[*UnreachableError](err); ok {
		return unreachable.Host
	}

	return ""
}

// replace gives all machines back, so that the lab never waits while it holds some. It keeps its place in the queue.
func (c *chooser) replace(ctx context.Context, machines map[string]anyof.Machine, faults map[string]error) error {
	for _, host := range slices.Sorted(maps.Keys(faults)) {
		fault := c.Masked(faults[host].Error())

		machine := failedMachine{Machine: machines[host], reason: plain.Line(fault, longestReason)}
		machine.hasDeadBMC = c.isDeadBMC(host, faults[host])

		c.failed = append(c.failed, machine)
		c.lab.warn(fmt.Sprintf("%s has failed, so another machine is taken: %s", machine.Name, fault))
	}

	c.leases.Wishes = preferring(c.leases.Wishes, machines, c.failed)

	if err := c.leases.explain(c.leases.Rejoin(ctx)); err != nil {
		return err
	}

	// A bad image or password fails on every machine, and must not empty the rack.
	if isFirst := len(c.failed) == len(faults); isFirst {
		c.doubt(ctx)
	}

	return c.lab.startOver(ctx)
}

// isDeadBMC reports whether a BMC has not answered the first question. One that refuses a login lives, and Ironic is not the machine.
func (c *chooser) isDeadBMC(name string, fault error) bool {
	_, isFinding := errors.AsType[*findingError](fault)
	isIronics := slices.ContainsFunc(c.lab.State().Hosts, func(host scenarios.Host) bool {
		return host.Name == name && host.Provision == scenarios.ProvisionIronic
	})

	return isFinding && !isIronics && !wait.IsFinal(fault)
}

// preferring drops the machines that failed from the wishes, and puts first what each host has had.
func preferring(wishes []anyof.Wish, had map[string]anyof.Machine, failed []failedMachine) []anyof.Wish {
	hasFailed := func(machine anyof.Machine) bool {
		return slices.ContainsFunc(failed, func(other failedMachine) bool { return slices.Equal(other.Leases, machine.Leases) })
	}

	narrowed := make([]anyof.Wish, len(wishes))

	for i, wish := range wishes {
		machines := slices.Concat([]anyof.Machine{had[wish.Host]}, wish.Machines)
		narrowed[i] = anyof.Wish{Host: wish.Host, Machines: slices.DeleteFunc(machines, hasFailed)}
	}

	return narrowed
}

// startOver undoes an Up, whole or not, and the leases.
func (l *Lab) startOver(ctx context.Context) error {
	err := l.removeCreated(ctx)
	l.Hosts = nil

	return errors.Join(err, l.update(func(state *LabState) { state.Up = false }), l.release())
}

// doubt sets the first machine that has failed aside, until the lab knows whether it works on another.
func (c *chooser) doubt(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, boardLimit)
	defer cancel()

	first := &c.failed[0]

	// Where that fails, setAside tries again.
	first.isInDoubt = c.leases.Blame(ctx, first.Leases, first.reason, true) == nil
}

func (c *chooser) setAside(ctx context.Context, machine failedMachine) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), boardLimit)
	defer cancel()

	var err error

	isAside := true

	if machine.isInDoubt {
		isAside, err = c.leases.Confirm(ctx, machine.Leases)
	} else {
		err = c.leases.Blame(ctx, machine.Leases, machine.reason, false)
	}

	switch {
	case err != nil:
		c.lab.warn(fmt.Sprintf("%s could not be set aside: %v", machine.Name, err))
	case isAside:
		c.lab.warn(fmt.Sprintf("%s is set aside until `seatrial lab put-back`: %s", machine.Name, machine.reason))
	}
}

// giveUp puts the first machine back, since nothing has shown that the run works on any. One lone dead BMC stays aside.
func (c *chooser) giveUp(ctx context.Context, cause error) error {
	if len(c.failed) == 0 {
		return cause
	}

	if len(c.failed) == 1 && c.failed[0].hasDeadBMC {
		c.setAside(ctx, c.failed[0])
		return cause
	}

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), boardLimit)
	defer cancel()

	first := c.failed[0]
	last := c.failed[len(c.failed)-1]

	if err := c.leases.Acquit(ctx, first.Leases); err != nil {
		return errors.Join(cause, fmt.Errorf("%s could not be put back: %w", first.Name, err))
	}

	return fmt.Errorf("%w; the lab came up on no machine, so the fault may be the run's, and it leaves none set aside; on %s: %s", cause, last.Name, last.reason)
}
