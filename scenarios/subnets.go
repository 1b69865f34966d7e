package scenarios

import (
	"cmp"
	"net/netip"
	"slices"
)

const defaultPrefix = 24

// ownNetwork serves created hosts that have no other. The range is set aside for test labs (RFC 2544).
func ownNetwork(u *Underlay) Network {
	network := Network{Name: "lab", Mode: ModeNAT, CIDR: netip.MustParsePrefix("198.18.0.0/16")}
	if u.Rehearsal {
		network.Mode = ModeIsolated
	}
	if slices.ContainsFunc(u.Hosts, Host.isVM) && len(u.Hosts) < 250 {
		// Labs share a hypervisor's routes, so each takes a part.
		network.CIDR, network.Pool = netip.Prefix{}, []netip.Prefix{network.CIDR}
	}
	return network
}

// settleMode tells a network's mode from its other keys.
func (l *loader) settleMode(n *Network) {
	implied := ""
	if n.Bridge != "" {
		implied = ModeBridge
	} else if n.Device != "" {
		implied = ModePhysical
	}

	usual := ModeNAT
	if n.Router != "" {
		usual = ModeIsolated
	}

	n.Mode = cmp.Or(n.Mode, implied, usual)

	switch {
	case !n.Exists(): // a mode that is given wins, so that a layer can take a network off its wire
		n.Bridge, n.Device = "", ""
	case n.Bridge != "" && n.Device != "":
		l.Problems.Errorf(n.Source, "network %s: expected a bridge or a device, found both", n.Name)
	case n.Mode != implied:
		l.Problems.Errorf(n.Source, "network %s: mode bridge needs a bridge, and mode physical a device", n.Name)
	}
}

// chooseSubnets gives each network that has a pool the first subnet that is free.
func (l *loader) chooseSubnets(u *Underlay) {
	var own, elsewhere []netip.Prefix
	for _, network := range u.Networks {
		own = append(own, network.CIDR)
	}
	open := func(n Network) bool { return !n.CIDR.IsValid() && len(n.Pool) > 0 }
	if l.TakenSubnets != nil && slices.ContainsFunc(u.Networks, open) && slices.ContainsFunc(u.Hosts, Host.isVM) {
		elsewhere = l.TakenSubnets(u)
	}
	for i := range u.Networks {
		n := &u.Networks[i]
		if !open(*n) || !l.checkPool(n) {
			continue
		}
		if !n.Exists() {
			n.CIDR = firstFree(n.Pool, n.Prefix, slices.Concat(own, elsewhere))
		}
		// With a full pool it is the driver that says who holds the subnet: it may be a lab that this run replaces.
		if n.CIDR = cmp.Or(n.CIDR, firstFree(n.Pool, n.Prefix, own)); !n.CIDR.IsValid() {
			l.Problems.Errorf(n.Source, "network %s: the other networks leave no /%d in its pool %v", n.Name, n.Prefix, n.Pool)
		}
		own = append(own, n.CIDR)
	}
}

func (l *loader) checkPool(n *Network) bool {
	n.Prefix = cmp.Or(n.Prefix, defaultPrefix)
	for _, pool := range n.Pool {
		if !pool.IsValid() {
			return false // the decoder has said so
		} else if !pool.Addr().Is4() || pool != pool.Masked() || pool.Bits() > n.Prefix {
			l.Problems.Errorf(n.Source, "network %s: expected a pool of IPv4 subnets of /%d or larger, found %s", n.Name, n.Prefix, pool)
			return false
		}
	}
	return true
}

// firstFree returns the zero prefix if every subnet of that length overlaps a taken one.
func firstFree(pools []netip.Prefix, bits int, taken []netip.Prefix) netip.Prefix {
	for _, pool := range pools {
		for subnet := netip.PrefixFrom(pool.Addr(), bits); pool.Contains(subnet.Addr()); {
			at := slices.IndexFunc(taken, subnet.Overlaps)
			if at < 0 {
				return subnet
			}
			skipped := netip.PrefixFrom(subnet.Addr(), min(bits, taken[at].Bits())).Masked()
			subnet = netip.PrefixFrom(Place{offset: -1}.In(skipped).Next(), bits)
		}
	}
	return netip.Prefix{}
}

func (l *loader) checkNetworks(u *Underlay) bool {
	sound := true
	for i, network := range u.Networks {
		clash := slices.IndexFunc(u.Networks[:i], func(other Network) bool { return other.CIDR.Overlaps(network.CIDR) })
		first, last := network.Bounds()
		switch cidr := network.CIDR; {
		case !cidr.IsValid():
			if l.Problems.Err() == nil { // else the cause has most likely been named
				l.Problems.Errorf(network.Source, "network %s needs a cidr or a pool", network.Name)
			}
		case !cidr.Addr().Is4() || cidr.Bits() > 30:
			l.Problems.Errorf(network.Source, "network %s: expected an IPv4 subnet of /30 or larger, found %s", network.Name, cidr)
		case cidr != cidr.Masked():
			l.Problems.Errorf(network.Source, "network %s: %s is a host's address; did you mean %s?", network.Name, cidr, cidr.Masked())
		case clash >= 0:
			l.Problems.Errorf(network.Source, "network %s (%s) overlaps %s (%s)", network.Name, cidr, u.Networks[clash].Name, u.Networks[clash].CIDR)
		case len(network.Range) != 0 && len(network.Range) != 2:
			l.Problems.Errorf(network.Source, "network %s: expected a range of two addresses, found %d", network.Name, len(network.Range))
		case !network.usable(first) || !network.usable(last) || last.Less(first):
			l.Problems.Errorf(network.Source, "network %s: expected a range of hosts' addresses in %s, found %s to %s", network.Name, cidr, first, last)
		default:
			continue
		}
		sound = false
	}
	return sound
}

func (n Network) usable(address netip.Addr) bool {
	return address != n.CIDR.Addr() && n.CIDR.Contains(address) && n.CIDR.Contains(address.Next())
}
