package baremetal

import (
	"context"
	"fmt"
	"net"

	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
	"github.com/seatrial/seatrial/underlay/baremetal/internal/bmc"
	"github.com/seatrial/seatrial/underlay/baremetal/internal/ironic"
	"github.com/seatrial/seatrial/underlay/baremetal/internal/trust"
)

func (d *driver) bmcOf(site underlay.Site, host scenarios.Host) (*bmc.BMC, error) {
	return bmc.New(host, site.Allowed, d.through(site, host, host.BMC.Jump))
}

func (d *driver) ironicOf(site underlay.Site, host scenarios.Host) (*ironic.Machine, error) {
	return ironic.New(host, site.Allowed, d.through(site, host, host.Ironic.Jump))
}

// through returns the way past a jump host, or nil.
func (d *driver) through(site underlay.Site, host scenarios.Host, jump *scenarios.Jump) trust.Dialer {
	if jump == nil || jump.Host == "none" {
		return nil
	}

	return func(ctx context.Context, _, address string) (net.Conn, error) {
		conn, err := d.ssh.DialFrom(ctx, site, host, *jump, address)
		if err != nil {
			return nil, fmt.Errorf("through %s: %w", jump.Host, err)
		}

		return conn, nil
	}
}
