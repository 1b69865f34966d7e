//go:build linux

package keeper

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"os"

	"github.com/vishvananda/netlink"

	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay/sandbox/internal/guest"
)

// bridges holds the bridge of each network, by the network's name.
type bridges map[string]*netlink.Bridge

// makeBridges works in the lab's own network namespace, which has no other links.
func makeBridges(networks []scenarios.Network) (bridges, error) {
	// A new namespace copies this from the machine, and would route between the networks.
	if err := os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("0"), 0); err != nil {
		return nil, err
	}
	_ = os.WriteFile("/proc/sys/net/ipv6/conf/default/disable_ipv6", []byte("1"), 0) // absent without IPv6
	all := bridges{}
	for i, network := range networks {
		attrs := netlink.NewLinkAttrs()
		attrs.Name, attrs.MTU = fmt.Sprintf("br%d", i), cmp.Or(network.MTU, 1500)
		// Left alone, a bridge's hardware address changes as hosts come and go.
		attrs.HardwareAddr = net.HardwareAddr{0x02, 0, 0, 0, byte(i >> 8), byte(i)}
		bridge := &netlink.Bridge{LinkAttrs: attrs, MulticastSnooping: new(false)}
		if err := netlink.LinkAdd(bridge); err != nil {
			return nil, fmt.Errorf("network %s: making a bridge: %w", network.Name, err)
		}
		if err := guest.Raise(attrs.Name, netip.PrefixFrom(network.Gateway, network.CIDR.Bits())); err != nil {
			return nil, fmt.Errorf("network %s: %w", network.Name, err)
		}
		all[network.Name] = bridge
	}
	return all, all.route(networks)
}

// plug joins the network namespace of a process to a bridge, and returns the bridge's end.
func (b bridges) plug(link guest.Link, pid, number int) (netlink.Link, error) {
	bridge := b[link.Wire]
	attrs := netlink.NewLinkAttrs()
	attrs.Name = fmt.Sprintf("v%x-%x", pid, number)
	attrs.MTU, attrs.MasterIndex, attrs.Flags = bridge.MTU, bridge.Index, net.FlagUp
	cable := netlink.NewVeth(attrs)
	cable.PeerName, cable.PeerHardwareAddr, cable.PeerNamespace = link.Name, link.MAC, netlink.NsPid(pid)
	cable.PeerMTU = uint32(cmp.Or(link.MTU, bridge.MTU))
	if err := netlink.LinkAdd(cable); err != nil {
		return nil, fmt.Errorf("joining %s to the network %s with a veth pair: %w", link.Name, link.Wire, err)
	}
	return cable, nil
}
