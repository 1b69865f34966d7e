package bmc

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/seatrial/seatrial/internal/wait"
)

// Device is what a machine boots.
type Device string

// The devices that can be asked for.
const (
	PXE  Device = "pxe"
	Disk Device = "disk"
	CD   Device = "cd"
)

// The devices that are only read.
const (
	// usual is the machine's own order.
	usual Device = "its usual device"
	// otherInstaller is any further source of an installer, such as a USB stick or HTTP.
	otherInstaller Device = "removable or remote media"
)

// override is what a BMC says that the next boot will take.
type override struct {
	device Device
	// lasting is set where later boots take it too.
	lasting bool
}

func (o override) canInstall() bool {
	return o.device == PXE || o.device == CD || o.device == otherInstaller
}

func (o override) String() string {
	if o.lasting {
		return string(o.device) + " at every boot"
	}

	return string(o.device)
}

// withdrawal is a way to take an override back. No way works on every BMC.
type withdrawal int

// The ways, in the order in which they are tried.
const (
	switchOff withdrawal = iota
	nameNoDevice
	nameDisk
	noWayLeft
)

// withdrawalPause is how long a BMC has to act on one way before the next is tried.
const withdrawalPause = 2 * time.Second

// NextBoot makes the next boot take the device. An installer is accepted for that boot only.
func (b *BMC) NextBoot(ctx context.Context, device Device) error {
	read := func(ctx context.Context, s session) (string, error) {
		found, err := s.boot(ctx)
		if !found.canInstall() {
			found.lasting = false
		}

		return found.String(), err
	}

	return b.converge(ctx, goal{
		what:   "the next boot to be from",
		wanted: string(device),
		always: true,
		read:   read,
		act:    func(ctx context.Context, s session) error { return s.setBoot(ctx, device) },
	})
}

// Disarm returns nil only once no override would start an installer. A lasting
// one counts too, since some BMCs make one of a request for a single boot.
func (b *BMC) Disarm(ctx context.Context) error {
	d := &disarming{BMC: b, keepLasting: b.settings.KeepOverride}

	return b.persist(ctx, d.try)
}

// Withdraw is [BMC.Disarm] after a NextBoot, whose override the BMC may not show yet.
func (b *BMC) Withdraw(ctx context.Context) error {
	d := &disarming{BMC: b, distrustReading: true}

	return b.persist(ctx, d.try)
}

// disarming goes through the withdrawals until the override is gone.
type disarming struct {
	*BMC
	keepLasting bool
	// distrustReading makes the first request whatever the BMC shows.
	distrustReading bool

	way        withdrawal
	acceptedAt time.Time
	refusal    error
}

func (d *disarming) try(ctx context.Context, s session) error {
	found, err := s.boot(ctx)
	if errors.Is(err, errors.ErrUnsupported) {
		return nil // NextBoot sets no override that it cannot read
	} else if err != nil {
		return err
	}

	kept := found.lasting && d.keepLasting
	mustAsk := d.distrustReading && d.way == switchOff
	if !mustAsk && (kept || !found.canInstall()) {
		return nil
	}

	stillThere := mismatch(fmt.Sprintf("expected no boot override, found %s", found))
	switch {
	case d.way == noWayLeft && d.acceptedAt.IsZero():
		return fmt.Errorf("%w: %w", stillThere, d.refusal)
	case d.way == noWayLeft, time.Since(d.acceptedAt) < withdrawalPause:
		return stillThere
	}

	if err := d.askNextWay(ctx, s); err != nil {
		return err
	}

	return stillThere
}

// askNextWay keeps to the same way after an error that may pass.
func (d *disarming) askNextWay(ctx context.Context, s session) error {
	if err := d.allowed(); err != nil {
		return wait.Final(err)
	}

	err := s.withdraw(ctx, d.way)
	switch {
	case err == nil:
		d.acceptedAt = time.Now()
	case wait.IsFinal(err):
		d.refusal = err
	case !refusedWith(err, http.StatusInternalServerError):
		return err
	default:
		d.refusal = wait.Final(err) // some services answer so to a value that they do not know
	}
	d.way++

	return nil
}
