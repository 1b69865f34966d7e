package reduce

import (
	"encoding/binary"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/seatrial/seatrial/scenarios"
)

// site is an underlay with all spelt out, so that a part can go and leave the rest as it was. It is never changed in place.
type site struct {
	name, driver string
	networks     mapping
	hosts        []host
}

type host struct {
	keys  mapping
	links []mapping
}

func (h host) name() string { return h.keys.text("name") }

// siteOf takes an underlay whose hosts the lab creates.
func siteOf(underlay *scenarios.Underlay) site {
	first := underlay.Hosts[0]
	s := site{name: underlay.Name, driver: first.Driver}

	subnets := map[string]subnet{}

	for _, network := range underlay.Networks {
		// The loader gives a prefix only to a network whose subnet it has taken from the pool.
		own := subnet{Network: network, drawn: len(network.Pool) > 0 && network.Prefix > 0 && first.DriverTraits().Virtual}
		subnets[network.Name] = own

		keys := mappingOf(network).with(own.place(network.Gateway), "gateway")
		if own.drawn {
			keys = keys.without("cidr")
		} else {
			keys = keys.without("pool", "prefix")
		}

		s.networks = append(s.networks, entry{network.Name, keys})
	}

	for _, machine := range underlay.Hosts {
		s.hosts = append(s.hosts, hostOf(machine, subnets))
	}

	return s
}

// subnet is a network's. One that is drawn from a pool may be another in each lab.
type subnet struct {
	scenarios.Network
	drawn bool
}

// place returns an address as a file gives it, or nil for none.
func (s subnet) place(address netip.Addr) any {
	switch {
	case !address.IsValid():
		return nil
	case s.drawn:
		return fmt.Sprintf("+%d", binary.BigEndian.Uint32(address.AsSlice())-binary.BigEndian.Uint32(s.CIDR.Addr().AsSlice()))
	default:
		return address.String()
	}
}

func hostOf(machine scenarios.Host, subnets map[string]subnet) host {
	h := host{keys: mappingOf(machine).without("driver", "address", "interfaces", "any_of")}

	var members []string

	for _, link := range machine.Interfaces {
		if link.Bond != nil {
			members = append(members, link.Bond.Members...)
		}
	}

	usualLogin := slices.IndexFunc(machine.Interfaces, func(link scenarios.Interface) bool { return link.Network != "" && link.VLAN == nil })

	for i, link := range machine.Interfaces {
		own := subnets[link.Network]
		link.SSH = link.SSH || i != usualLogin && link.Address.String() == machine.Address

		if slices.Contains(members, link.Name) {
			link.MTU = 0 // it is the bond's
		}

		var routes []any
		for _, route := range link.Routes {
			if !isImplied(route, i, machine.Interfaces, subnets) {
				routes = append(routes, mappingOf(route).with(own.place(route.Via.In(own.CIDR)), "via"))
			}
		}

		keys := mappingOf(link).with(own.place(link.Address), "address").without("routes")
		if routes != nil {
			keys = keys.with(routes, "routes")
		}

		h.links = append(h.links, keys)
	}

	return h
}

// isImplied reports whether the loader gives a link this route for the sake of its network's router.
// Such a route is left to it, so that it follows the networks as they go.
func isImplied(route scenarios.Route, at int, links []scenarios.Interface, subnets map[string]subnet) bool {
	own := subnets[links[at].Network]
	first := slices.IndexFunc(links, func(link scenarios.Interface) bool { return subnets[link.Network].Router == own.Router })

	if own.Router == "" || at != first || route.Via.In(own.CIDR) != own.Gateway {
		return false
	}

	for _, link := range links {
		if slices.ContainsFunc(link.Routes, func(other scenarios.Route) bool { return other != route && other.To.Overlaps(route.To) }) {
			return false
		}
	}

	return slices.ContainsFunc(slices.Collect(maps.Values(subnets)), func(other subnet) bool { return other.Router == own.Router && other.CIDR == route.To })
}

func (s site) hostNames() []string {
	var names []string
	for _, h := range s.hosts {
		names = append(names, h.name())
	}

	return names
}

func (s site) networkNames() []string {
	var names []string
	for _, network := range s.networks {
		names = append(names, network.key)
	}

	return names
}

func (s site) withHosts(names []string) site {
	kept := map[string]bool{}
	for _, name := range names {
		kept[name] = true
	}

	s.hosts = slices.DeleteFunc(slices.Clone(s.hosts), func(h host) bool { return !kept[h.name()] })

	return s
}

func (s site) withNetworks(names []string) site {
	s.hosts = slices.Clone(s.hosts)

	for _, network := range s.networkNames() {
		if slices.Contains(names, network) {
			continue
		}

		s.networks = s.networks.without(network)

		for i, h := range s.hosts {
			s.hosts[i] = h.leave(network)
		}
	}

	return s
}

// flaw says why the site cannot be tried, or is "". The loader would put a host with no links on every network.
func (s site) flaw() string {
	if len(s.hosts) == 0 {
		return "a lab needs a host"
	}

	for _, h := range s.hosts {
		if !slices.ContainsFunc(h.links, func(link mapping) bool { return link.text("network") != "" }) {
			return h.name() + " would be on no network"
		}
	}

	return ""
}

// leave takes the host off a network. A link that carries others stays, and one that carried only what has gone goes too.
func (h host) leave(network string) host {
	h.links = slices.Clone(h.links)

	var loose []string

	for i, link := range h.links {
		if link.text("network") == network {
			h.links[i] = link.without("network", "address", "routes", "ssh")
			loose = append(loose, link.text("name"))
		}
	}

	for len(loose) > 0 {
		name := loose[0]
		loose = loose[1:]

		at := slices.IndexFunc(h.links, func(link mapping) bool { return link.text("name") == name })
		carries := slices.ContainsFunc(h.links, func(link mapping) bool { return slices.Contains(beneath(link), name) })

		if at >= 0 && !carries && h.links[at].text("network") == "" {
			loose = append(loose, beneath(h.links[at])...)
			h.links = slices.Delete(h.links, at, at+1)
		}
	}

	return h
}

// beneath names the links that a bond or a VLAN is made of.
func beneath(link mapping) []string {
	var names []string

	for _, member := range link.list("bond", "members") {
		names = append(names, fmt.Sprint(member))
	}

	if carrier := link.text("vlan", "link"); carrier != "" {
		names = append(names, carrier)
	}

	return names
}
