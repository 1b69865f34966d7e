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
			if err := control(site, host, func(c controller) error { return d.provision(work, site, host, c) }); err != nil {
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

func (d *driver) provision(ctx context.Context, site underlay.Site, host scenarios.Host, c controller) (err error) {
	ctx, cancel := withBootTimeout(ctx, host, host.Reimages())
	defer cancel()
	tell := func(news string) { site.Progress(host.Name+": "+news, 0, 0) }
	switch host.Provision {
	case scenarios.ProvisionIronic:
		var drive []byte
		if drive, err = configDrive(site, host); err == nil {
			err = c.(*ironic.Machine).Deploy(ctx, drive, func(state string) { tell("Ironic says " + state) })
		}
	case scenarios.ProvisionMedia:
		tell("booting from virtual media")
		if err = c.(*bmc.BMC).Insert(ctx, host.Media); err == nil {
			err = bootOnce(ctx, c, bmc.CD)
		}
	case scenarios.ProvisionPXE:
		tell("booting from PXE" + modeAdvice(host))
		err = bootOnce(ctx, c, bmc.PXE)
	default:
		// A machine that runs already is an ssh host: it is connected to when first needed.
		if on, err := c.Powered(ctx); err != nil || on {
			return err
		}
		tell("powering on")
		err = powerOn(ctx, c)
	}
	if err != nil && ctx.Err() != nil && !errors.Is(err, context.Cause(ctx)) {
		return fmt.Errorf("%w: %w", context.Cause(ctx), err)
	} else if err != nil {
		return err
	}
	return d.awaitLogin(ctx, site, host, host.Reimages())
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
