package capture

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/seatrial/seatrial/cmd/internal/topology"
	"github.com/seatrial/seatrial/scenarios"
)

const (
	ethernetMTU = 1500
	usualPrefix = 24
)

// subnet is a network with the links on it.
type subnet struct {
	scenarios.Network
	links []*link
}

// placeLinks returns the networks that the hosts' addresses imply, and puts each link on its own.
func placeLinks(machines []*machine, told []scenarios.Network) []scenarios.Network {
	subnets := findSubnets(machines, told)
	if assumeSubnets(machines, subnets) {
		subnets = findSubnets(machines, told)
	}
	var pods []netip.Prefix
	for _, m := range machines {
		pods = append(pods, m.pods...)
	}
	owned := map[netip.Addr]bool{}
	for _, m := range machines {
		for i := range m.links {
			l := &m.links[i]
			at := slices.IndexFunc(subnets, func(s *subnet) bool { return s.CIDR.Contains(cmp.Or(l.Address, l.subnet.Addr())) })
			switch {
			case !l.Address.IsValid() && at < 0:
			case at < 0:
				m.remark("no source tells the subnet of an address; give it with --network", l.Address.String())
			case l.Address.IsValid() && (owned[l.Address] || !isHostOf(subnets[at].CIDR, l.Address)):
				m.remark("an address that another link has too, or that no host may have, is left out", l.Address.String())
			default:
				if l.subnet.IsValid() && l.subnet != subnets[at].CIDR {
					m.remark("a subnet is captured as the larger one that other hosts have", l.subnet.String())
				}
				l.Routes = slices.DeleteFunc(l.Routes, func(route scenarios.Route) bool {
					return !isHostOf(subnets[at].CIDR, topology.Router(route)) || topology.Router(route) == l.Address || slices.Contains(pods, route.To)
				})
				owned[l.Address], subnets[at].links = true, append(subnets[at].links, l)
				continue
			}
			l.Address, l.Routes = netip.Addr{}, nil
		}
	}
	subnets = slices.DeleteFunc(subnets, func(s *subnet) bool { return len(s.links) == 0 })
	nameSubnets(subnets, told)
	networks := make([]scenarios.Network, len(subnets))
	for i, s := range subnets {
		s.settle(owned)
		networks[i] = s.Network
	}
	for _, m := range machines {
		m.widenCarriers(networks)
		m.spellMTUs(networks)
	}
	return networks
}

// findSubnets returns subnets that do not overlap, in order. What hosts have goes before what is told.
func findSubnets(machines []*machine, told []scenarios.Network) []*subnet {
	var seen []netip.Prefix
	for _, m := range machines {
		for _, l := range m.links {
			if isOnNetwork(l.subnet) {
				seen = append(seen, l.subnet)
			}
		}
	}
	slices.SortFunc(seen, func(a, b netip.Prefix) int { return cmp.Or(a.Bits()-b.Bits(), a.Compare(b)) })
	seen = slices.Compact(seen)
	for _, network := range told {
		seen = append(seen, network.CIDR)
	}
	var subnets []*subnet
	for _, cidr := range seen {
		if isOnNetwork(cidr) && !slices.ContainsFunc(subnets, func(s *subnet) bool { return s.CIDR.Overlaps(cidr) }) {
			subnets = append(subnets, &subnet{Network: scenarios.Network{CIDR: cidr}})
		}
	}
	slices.SortFunc(subnets, func(a, b *subnet) int { return a.CIDR.Addr().Compare(b.CIDR.Addr()) })
	return subnets
}

// assumeSubnets puts an inventory's address that lies in no known subnet into the largest
// one of at most /24 that is free. It reports whether there was one.
func assumeSubnets(machines []*machine, known []*subnet) (assumed bool) {
	isKnown := func(cidr netip.Prefix) bool {
		return slices.ContainsFunc(known, func(s *subnet) bool { return s.CIDR.Overlaps(cidr) })
	}

	for _, m := range machines {
		for i := range m.links {
			l := &m.links[i]
			if !m.listed || !l.Address.IsValid() || l.subnet.IsValid() {
				continue
			}

			cidr := netip.PrefixFrom(l.Address, usualPrefix).Masked()
			for isOnNetwork(cidr) && isKnown(cidr) {
				cidr = netip.PrefixFrom(l.Address, cidr.Bits()+1).Masked()
			}

			if isOnNetwork(cidr) {
				m.remark("no source tells the subnet of an address, so one is assumed; give the right one with --network", cidr.String())
				l.subnet = cidr
				assumed = true
			}
		}
	}

	return assumed
}

func nameSubnets(subnets []*subnet, told []scenarios.Network) {
	taken := names{}
	for i, s := range subnets {
		for _, network := range told {
			if network.CIDR == s.CIDR {
				s.Name, s.MTU, s.Gateway = cmp.Or(s.Name, network.Name), cmp.Or(s.MTU, network.MTU), cmp.Or(s.Gateway, network.Gateway)
				s.Router = cmp.Or(s.Router, network.Router)
			}
		}
		if at := slices.IndexFunc(s.links, func(l *link) bool { return l.VLAN != nil }); at >= 0 {
			s.Name = cmp.Or(s.Name, fmt.Sprintf("vlan%d", s.links[at].VLAN.ID))
		}
		s.Name = taken.claim(cmp.Or(s.Name, fmt.Sprintf("net%d", i+1)), longestHostName)
	}
}

// settle takes the largest MTU of the links, and as the gateway the router of a default route unless that is a host.
func (s *subnet) settle(owned map[netip.Addr]bool) {
	largest := 0
	for _, l := range s.links {
		l.Network, largest = s.Name, max(largest, l.MTU)
		for _, route := range l.Routes {
			if route.To.Bits() == 0 && !owned[topology.Router(route)] {
				s.Gateway = cmp.Or(s.Gateway, topology.Router(route))
			}
		}
	}
	if s.MTU = cmp.Or(largest, s.MTU); s.MTU == ethernetMTU {
		s.MTU = 0
	}
	if owned[s.Gateway] || !isHostOf(s.CIDR, s.Gateway) {
		s.Gateway = netip.Addr{}
	}
}

// widenCarriers gives a link the MTU that its VLANs need, as a kernel insists on. Files that are at odds can say less.
func (m *machine) widenCarriers(networks []scenarios.Network) {
	for _, l := range m.links {
		if l.VLAN == nil {
			continue
		}

		needed := cmp.Or(l.MTU, usualMTU(networks, l.Network))

		for i := range m.links {
			if carrier := &m.links[i]; carrier.Name == l.VLAN.Link && carrier.MTU != 0 && carrier.MTU < needed {
				m.remark("a link has a smaller MTU than its VLAN, and is given that of the VLAN", carrier.Name)
				carrier.MTU = needed
			}
		}
	}
}

func usualMTU(networks []scenarios.Network, name string) int {
	if at := slices.IndexFunc(networks, func(network scenarios.Network) bool { return network.Name == name }); at >= 0 {
		return cmp.Or(networks[at].MTU, ethernetMTU)
	}

	return ethernetMTU
}

// spellMTUs keeps only the MTUs that a lab would not come to by itself.
func (m *machine) spellMTUs(networks []scenarios.Network) {
	for i := range m.links {
		if l := &m.links[i]; l.MTU == usualMTU(networks, l.Network) {
			l.MTU = 0
		}
	}
}
