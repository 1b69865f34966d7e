package scenarios

import (
	"cmp"
	"net"
	"net/netip"
	"slices"

	"github.com/seatrial/seatrial/internal/suggest"
)

const (
	maxNetworks   = 256
	maxInterfaces = 50_000
)

func (h Host) isCreated() bool { return h.DriverTraits().Wired }

// pool hands out the addresses of one network.
type pool struct {
	*Network
	owners map[netip.Addr]string
	macs   map[string]string
	next   netip.Addr
}

// take returns the next free address of the network's range, or the zero one.
func (p *pool) take(owner string) netip.Addr {
	first, last := p.Bounds()
	for p.next = cmp.Or(p.next, first); p.usable(p.next) && !last.Less(p.next); p.next = p.next.Next() {
		if p.owners[p.next] == "" {
			p.owners[p.next] = owner
			return p.next
		}
	}
	return netip.Addr{}
}

// placeGateway takes the gateway's fixed address, or else the subnet's first free one.
func (l *loader) placeGateway(p *pool) {
	if p.Gateway = p.FixedGateway.In(p.CIDR); !p.Gateway.IsValid() {
		for p.Gateway = p.CIDR.Addr().Next(); p.owners[p.Gateway] != ""; {
			p.Gateway = p.Gateway.Next()
		}
		if !p.usable(p.Gateway) {
			p.Gateway = netip.Addr{} // full of hosts that run already
			return
		}
	}
	if !p.usable(p.Gateway) {
		l.Problems.Errorf(p.Source, "network %s: its gateway %s is no host's address in %s", p.Name, p.Gateway, p.CIDR)
	} else if owner := p.owners[p.Gateway]; owner != "" && !p.Exists() {
		l.Problems.Errorf(p.Source, "network %s: its gateway %s is the address of %s too", p.Name, p.Gateway, owner)
	}
	p.owners[p.Gateway] = "the gateway"
}

// settle gives each created host its interfaces and addresses. Fixed addresses
// go first, then the gateway, then the hosts in their order.
func (l *loader) settle(u *Underlay) {
	if len(u.Networks) == 0 && slices.ContainsFunc(u.Hosts, Host.isCreated) {
		u.Networks = []Network{ownNetwork(u)}
	}
	if l.chooseSubnets(u); !l.checkNetworks(u) {
		return
	}
	pools := map[string]*pool{}
	var names []string
	for i := range u.Networks {
		network := &u.Networks[i]
		pools[network.Name], names = &pool{Network: network, owners: map[netip.Addr]string{}, macs: map[string]string{}}, append(names, network.Name)
	}
	interfaces := 0
	for i := range u.Hosts {
		host := &u.Hosts[i]
		if host.isCreated() && len(host.Interfaces) == 0 {
			for _, name := range names {
				host.Interfaces = append(host.Interfaces, Interface{Network: name})
			}
		}
		l.nameInterfaces(host)
		if interfaces += len(host.Interfaces); interfaces > maxInterfaces {
			l.Problems.Errorf(host.Source, "an underlay may have %d interfaces, and this makes more", maxInterfaces)
			return
		}
		l.checkStacks(host)
		l.settleMTUs(host, pools)
		l.reserve(host, pools, names, u.Rehearsal)
	}
	for _, name := range names {
		l.placeGateway(pools[name])
	}
	for i := range u.Hosts {
		l.allocate(&u.Hosts[i], pools)
	}
}

// reserve takes the host's fixed addresses.
func (l *loader) reserve(host *Host, pools map[string]*pool, networks []string, rehearsal bool) {
	fail := func(format string, args ...any) { l.failHost(host, format, args...) }
	address, _ := netip.ParseAddr(host.Address)
	placed := false
	for i := range host.Interfaces {
		link := &host.Interfaces[i]
		if slices.ContainsFunc(host.Interfaces[:i], func(other Interface) bool { return other.Name == link.Name }) {
			fail("two interfaces are named %s", link.Name)
		}
		mac, err := net.ParseMAC(link.MAC)
		if err != nil && link.MAC != "" {
			fail("expected a MAC such as 52:54:00:12:34:56, found %q", link.MAC)
		}
		p := pools[link.Network]
		if p == nil {
			if link.Network != "" {
				fail("no network is named %q%s", link.Network, suggest.Hint(link.Network, networks))
			}
			continue
		}
		if owner := p.macs[mac.String()]; owner != "" && err == nil {
			fail("%s is the MAC of %s too", mac, owner)
		}
		p.macs[mac.String()] = host.Name
		link.Address = cmp.Or(link.Fixed.In(p.CIDR), link.Address)
		if !placed && !link.Address.IsValid() && p.usable(address) && (!rehearsal || p.owners[address] == "") {
			link.Address = address
		}
		switch placed = placed || link.Address.IsValid() && link.Address == address; {
		case !link.Address.IsValid():
		case !p.usable(link.Address):
			fail("%s is no host's address in network %s (%s)", link.Address, p.Name, p.CIDR)
		case p.owners[link.Address] != "":
			fail("%s is the address of %s too", link.Address, p.owners[link.Address])
		default:
			p.owners[link.Address] = host.Name
		}
	}
	switch {
	case placed || host.Address == "":
	case !host.isCreated():
		for _, p := range pools {
			if p.usable(address) && p.owners[address] == "" {
				p.owners[address] = host.Name
			}
		}
	case rehearsal:
		host.Address = ""
	default:
		fail("its address %s is in none of its networks", host.Address)
	}
}

func (l *loader) allocate(host *Host, pools map[string]*pool) {
	for i := range host.Interfaces {
		link := &host.Interfaces[i]
		if p := pools[link.Network]; p != nil && (host.isCreated() || l.pooled[host.Name]) && !link.Address.IsValid() {
			if link.Address = p.take(host.Name); !link.Address.IsValid() {
				l.Problems.Errorf(p.Source, "network %s (%s) has too few addresses for its hosts", p.Name, p.CIDR)
			}
		}
		l.settleRoutes(host, link, pools[link.Network])
	}
	if host.DriverTraits().sharesKernel() {
		host.Interfaces = slices.DeleteFunc(slices.Clone(host.Interfaces), func(link Interface) bool { return link.Network == "" && !host.stacked(link) })
	}
	switch login := host.loginLink(); {
	case host.Address != "":
	case host.DriverTraits().Local:
		host.Address = "127.0.0.1"
	case login >= 0 && host.Interfaces[login].Address.IsValid():
		host.Address = host.Interfaces[login].Address.String()
	}
}
