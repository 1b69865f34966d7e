package baremetal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
	"github.com/seatrial/seatrial/underlay/baremetal/internal/bmc"
	"github.com/seatrial/seatrial/underlay/baremetal/internal/ironic"
)

// Provision implements [underlay.Provisioner]. The first failure ends the wait for the others.
func (d *driver) Provision(ctx context.Context, site underlay.Site) error {
	if at := slices.IndexFunc(site.Hosts, scenarios.Host.Reimages); at >= 0 && !site.Reimage {
		return &underlay.MachineError{Host: site.Hosts[at].Name, Err: errNotAllowed}
	}
	const what = "starting machines"
	work, fail := context.WithCancel(ctx)
	defer fail()
	var first atomic.Pointer[error]
	var up atomic.Int64
	var group sync.WaitGroup
	site.Progress(what, 0, int64(len(site.Hosts)))
	for _, host := range site.Hosts {
		group.Go(func() {
			if err := d.control(site, host, func(c controller) error { return d.provision(work, site, host, c) }); err != nil {
				first.CompareAndSwap(nil, &err)
				fail()
				return
			}
			site.Progress(what, up.Add(1), int64(len(site.Hosts)))
		})
	}
	if group.Wait(); first.Load() != nil {
		return *first.Load()
	}
	return nil
}

func (d *driver) provision(ctx context.Context, site underlay.Site, host scenarios.Host, c controller) error {
	d.noteHardware(ctx, site, host)

	var err error
	if host.Reimages() {
		err = d.reimage(ctx, site, host, c)
	} else {
		err = d.start(ctx, site, host, c)
	}

	if err == nil || ctx.Err() != nil {
		return err
	}

	// No step has run, so no diagnostics will ask. What cannot be read adds nothing.
	if faults, _ := d.HardwareFaults(ctx, site, host); len(faults) > 0 {
		return fmt.Errorf("%w\nIts BMC reports: %s", err, lastOf(faults))
	}

	return err
}

func (d *driver) start(ctx context.Context, site underlay.Site, host scenarios.Host, c controller) error {
	ctx, cancel := withBootTimeout(ctx, host, false)
	defer cancel()

	// A machine that runs already is an ssh host: it is connected to when first needed.
	on, err := c.Powered(ctx)
	if err != nil || on {
		return err
	}

	site.Progress(host.Name+": powering on", 0, 0)

	if err := powerOn(ctx, c); err != nil {
		return withCause(ctx, err)
	}

	return d.awaitLogin(ctx, site, host, false)
}

func (d *driver) reimage(ctx context.Context, site underlay.Site, host scenarios.Host, c controller) error {
	started := d.beginInstall(ctx, site, host, c)

	installing, cancel := withBootTimeout(ctx, host, true)
	defer cancel()

	var err error

	started.instance, err = startInstaller(installing, site, host, c)
	if err != nil {
		return withCause(installing, err)
	}

	if err := d.awaitLogin(installing, site, host, true); err != nil {
		return err
	}

	return d.proveInstall(ctx, site, host, started)
}

// startInstaller returns the id in the machine's seed, if it gets one.
func startInstaller(ctx context.Context, site underlay.Site, host scenarios.Host, c controller) (instance string, err error) {
	tell := func(news string) { site.Progress(host.Name+": "+news, 0, 0) }

	switch host.Provision {
	case scenarios.ProvisionIronic:
		instance = newInstance(site, host)

		drive, err := configDrive(site, host, instance)
		if err != nil {
			return "", err
		}

		return instance, c.(*ironic.Machine).Deploy(ctx, drive, func(state string) { tell("Ironic says " + state) })
	case scenarios.ProvisionMedia:
		tell("booting from virtual media")

		if err := c.(*bmc.BMC).Insert(ctx, host.Media); err != nil {
			return "", err
		}

		return "", bootOnce(ctx, c, bmc.CD)
	default:
		tell("booting from PXE" + modeAdvice(host))

		return "", bootOnce(ctx, c, bmc.PXE)
	}
}

// withCause says why ctx has ended, where it has and the error does not.
func withCause(ctx context.Context, err error) error {
	if ctx.Err() == nil || errors.Is(err, context.Cause(ctx)) {
		return err
	}

	return fmt.Errorf("%w: %w", context.Cause(ctx), err)
}

// modeAdvice warns of a PXE boot that may not happen: IPMI cannot tell a machine's firmware, and yet must name it.
func modeAdvice(host scenarios.Host) string {
	if host.Provision != scenarios.ProvisionPXE || host.Firmware != "" {
		return ""
	}

	at, err := host.BMC.Endpoint()
	if err != nil || at.Protocol != "ipmi" {
		return ""
	}

	return "; set firmware, or IPMI may ask a UEFI machine for a legacy boot, which it can pass over"
}
