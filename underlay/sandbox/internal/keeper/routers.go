//go:build linux

package keeper

import (
	"fmt"
	"net"
	"os"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/seatrial/seatrial/scenarios"
)

// A packet that a bridge hands up is looked up in its router's table, and refused if that has no route.
const (
	lookupPriority = 100
	refusePriority = 200
	firstTable     = 1000
)

// route lets the networks of each router reach each other. The other bridges forward nothing.
func (b bridges) route(networks []scenarios.Network) error {
	tables := map[string]int{}

	for i, network := range networks {
		if network.Router == "" {
			continue
		}

		if tables[network.Router] == 0 {
			tables[network.Router] = firstTable + i
		}

		if err := joinRouter(b[network.Name], network, tables[network.Router]); err != nil {
			return fmt.Errorf("network %s: joining the router %s: %w", network.Name, network.Router, err)
		}
	}

	return nil
}

func joinRouter(bridge *netlink.Bridge, network scenarios.Network, table int) error {
	subnet := &net.IPNet{IP: network.CIDR.Addr().AsSlice(), Mask: net.CIDRMask(network.CIDR.Bits(), 32)}
	if err := netlink.RouteAdd(&netlink.Route{Table: table, Dst: subnet, LinkIndex: bridge.Index, Scope: netlink.SCOPE_LINK}); err != nil {
		return err
	}

	lookup := ruleFor(bridge, lookupPriority)
	lookup.Table = table

	refuse := ruleFor(bridge, refusePriority)
	refuse.Type = unix.FR_ACT_UNREACHABLE

	for _, rule := range []*netlink.Rule{lookup, refuse} {
		if err := netlink.RuleAdd(rule); err != nil {
			return fmt.Errorf("adding a routing rule: %w", err)
		}
	}

	return os.WriteFile("/proc/sys/net/ipv4/conf/"+bridge.Name+"/forwarding", []byte("1"), 0)
}

func ruleFor(bridge *netlink.Bridge, priority int) *netlink.Rule {
	rule := netlink.NewRule()
	rule.Family = netlink.FAMILY_V4
	rule.IifName = bridge.Name
	rule.Priority = priority

	return rule
}
