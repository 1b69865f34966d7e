package libvirt

import (
	"fmt"
	"slices"
	"strings"

	"libvirt.org/go/libvirtxml"

	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay/libvirt/internal/hypervisor"
)

// A router is the hypervisor's own forwarding, which libvirt's firewall confines to one device.
// The bridges of a router share the start of their names, and the device is that start with a wildcard.
const (
	iptablesWildcard = "+"
	nftablesWildcard = "*"
)

// routerPrefix returns how the names of a router's bridges start.
func (l *lab) routerPrefix(router string) string {
	first := slices.IndexFunc(l.site.Networks, func(network scenarios.Network) bool { return network.Router == router })

	return fmt.Sprintf("st%sr%02x", l.id[:8], first)
}

// joinRouter makes a network forward to its router's other networks, and nowhere else.
func (l *lab) joinRouter(described *libvirtxml.Network, network scenarios.Network, wildcard string) {
	prefix := l.routerPrefix(network.Router)

	described.Bridge.Name = fmt.Sprintf("%s%02x", prefix, l.networkIndex(network.Name))
	described.Forward = &libvirtxml.NetworkForward{Mode: "route", Dev: prefix + wildcard}

	// libvirt keeps only an isolated network's name server from asking the hypervisor's.
	described.DnsmasqOptions = &libvirtxml.NetworkDnsmasqOptions{Option: []libvirtxml.NetworkDnsmasqOption{{Value: "no-resolv"}}}
}

// createNetwork defines a network and starts it.
func (l *lab) createNetwork(conn *hypervisor.Conn, network scenarios.Network) error {
	described := l.networkXML(network)
	if network.Router == "" {
		return startNetwork(conn, described)
	}

	// libvirt does not tell which firewall it drives. nft refuses the wildcard of iptables, so that goes first.
	l.joinRouter(described, network, iptablesWildcard)

	refused := startNetwork(conn, described)
	if refused == nil || !strings.Contains(refused.Error(), "nft ") {
		return refused
	}

	l.joinRouter(described, network, nftablesWildcard)

	return startNetwork(conn, described)
}

func startNetwork(conn *hypervisor.Conn, described *libvirtxml.Network) error {
	text, err := described.Marshal()
	if err != nil {
		return err
	}

	handle, err := conn.NetworkDefineXML(text)
	if err != nil {
		return err
	}

	return conn.NetworkCreate(handle)
}

// checkRouters finds a router whose networks lie on two hypervisors.
func (l *lab) checkRouters(found *problems) {
	home := map[string]string{}

	for _, uri := range l.uris() {
		for _, network := range l.ownNetworksOn(uri) {
			other, seen := home[network.Router]
			if network.Router != "" && seen && other != uri {
				found.addf("the router %s has networks on %s and on %s; it works within one hypervisor", network.Router, other, uri)
			}

			home[network.Router] = uri
		}
	}
}
