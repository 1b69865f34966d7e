// Package baremetal is the driver for physical machines with a BMC. It logs in to them as the ssh driver does.
package baremetal

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
	"github.com/seatrial/seatrial/underlay/baremetal/internal/bmc"
	"github.com/seatrial/seatrial/underlay/baremetal/internal/ironic"
	"github.com/seatrial/seatrial/underlay/ssh"
)

const withdrawLimit = 15 * time.Second

var errNotAllowed = errors.New("this may wipe the machine, so it needs --allow-reimage")

// New returns the baremetal driver.
func New() underlay.Driver { return &driver{ssh.New().(logins)} }

type logins interface {
	underlay.Driver
	ForgetHostKey(ctx context.Context, site underlay.Site, host scenarios.Host) error
	DialFrom(ctx context.Context, site underlay.Site, host scenarios.Host, jump scenarios.Jump, address string) (net.Conn, error)
}

type driver struct{ ssh logins }

var _ interface {
	underlay.Provisioner
	underlay.Powerer
	underlay.Booter
	underlay.Inspector
	underlay.Consoler
	underlay.Recorder
	underlay.Attacher
} = (*driver)(nil)

// controller is a machine's BMC, or the Ironic that is in charge of it.
type controller interface {
	Powered(ctx context.Context) (bool, error)
	Power(ctx context.Context, on bool) error
	NextBoot(ctx context.Context, device bmc.Device) error
	// Withdraw undoes a NextBoot that may or may not have taken effect.
	Withdraw(ctx context.Context) error
	// Disarm returns nil only once no override would start an installer.
	Disarm(ctx context.Context) error
}

// control gives do the host's controller, and makes its error the lab's.
func (d *driver) control(site underlay.Site, host scenarios.Host, do func(controller) error) (err error) {
	var c controller
	if host.Provision == scenarios.ProvisionIronic {
		c, err = d.ironicOf(site, host)
	} else {
		c, err = d.bmcOf(site, host)
	}
	if err == nil {
		err = do(c)
	}
	if err != nil {
		return &underlay.MachineError{Host: host.Name, Err: err}
	}
	return nil
}

// Connect implements [underlay.Driver].
func (d *driver) Connect(site underlay.Site, host scenarios.Host) (underlay.Transport, error) {
	return d.ssh.Connect(site, host)
}

// Power implements [underlay.Powerer].
func (d *driver) Power(ctx context.Context, site underlay.Site, host scenarios.Host, on bool) error {
	return d.control(site, host, func(c controller) error {
		if on {
			return powerOn(ctx, c)
		}
		return c.Power(ctx, false)
	})
}

// powerOn never starts an installer that someone else has left waiting.
func powerOn(ctx context.Context, c controller) error {
	// A running machine may be on its way into its installer. Ironic's record of the power can be stale.
	if direct, ok := c.(*bmc.BMC); ok {
		running, err := direct.Powered(ctx)
		if err != nil || running {
			return err
		}
	}

	if err := c.Disarm(ctx); err != nil {
		return fmt.Errorf("not powered on, since a boot override could start an installer: %w", err)
	}

	return c.Power(ctx, true)
}

// Powered implements [underlay.Booter].
func (d *driver) Powered(ctx context.Context, site underlay.Site, host scenarios.Host) (on bool, err error) {
	err = d.control(site, host, func(c controller) (err error) {
		on, err = c.Powered(ctx)
		return err
	})
	return on, err
}

// BootOnce implements [underlay.Booter].
func (d *driver) BootOnce(ctx context.Context, site underlay.Site, host scenarios.Host, name string) error {
	return d.control(site, host, func(c controller) error {
		device := bmc.Device(name)

		switch {
		case device != bmc.PXE && device != bmc.Disk:
			return fmt.Errorf("expected pxe or disk to boot from, found %q", name)
		case device == bmc.PXE && !site.Reimage:
			return errNotAllowed
		case device == bmc.PXE && host.Protected:
			return fmt.Errorf("its rack has provision: none for %s, so it is never booted from the network", host.Machine)
		}

		ctx, cancel := withBootTimeout(ctx, host, device == bmc.PXE)
		defer cancel()

		if node, isIronics := c.(*ironic.Machine); isIronics && device == bmc.PXE {
			if err := node.CheckUnguarded(ctx); err != nil {
				return err
			}
		}

		if err := bootOnce(ctx, c, device); err != nil {
			return err
		}
		return d.awaitLogin(ctx, site, host, device == bmc.PXE)
	})
}

// bootOnce sets the device while the machine is off: IPMI forgets it after a minute, and a running machine might use it up.
func bootOnce(ctx context.Context, c controller, device bmc.Device) error {
	if err := c.Power(ctx, false); err != nil {
		return err
	}

	err := c.NextBoot(ctx, device)
	if err == nil {
		err = c.Power(ctx, true)
	}
	if err == nil || device == bmc.Disk {
		return err
	}

	cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), withdrawLimit)
	defer cancel()

	if left := c.Withdraw(cleanup); left != nil {
		return fmt.Errorf("%w; its next boot may still be from %s: %w", err, device, left)
	}

	return err
}
