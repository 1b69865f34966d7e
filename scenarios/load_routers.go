package scenarios

import "slices"

// settleRouters checks the networks that name a router, and gives created hosts their routes through it.
func (l *loader) settleRouters(u *Underlay) {
	joined := map[string][]Network{}
	routed := map[string]Network{}

	for _, network := range u.Networks {
		if network.Router != "" {
			joined[network.Router] = append(joined[network.Router], network)
			routed[network.Name] = network
			l.checkRouted(u, network, joined[network.Router][0])
		}
	}

	for i := range u.Hosts {
		host := &u.Hosts[i]
		if !host.isCreated() {
			continue
		}

		for j, link := range host.Interfaces {
			if own, isRouted := routed[link.Network]; isRouted {
				host.addRoutes(&host.Interfaces[j], own, joined[own.Router])
			}
		}
	}
}

// checkRouted holds a network against the first one of its router.
func (l *loader) checkRouted(u *Underlay, network, first Network) {
	// Only VMs can have a way out, so only they care for the mode.
	if !slices.ContainsFunc(u.Hosts, Host.isVM) {
		return
	}

	switch {
	case network.Exists() != first.Exists():
		l.Problems.Errorf(network.Source, "network %s: the router %s cannot join it to %s, since only one of them is the lab's own", network.Name, network.Router, first.Name)
	case !network.Exists() && network.Mode != ModeIsolated:
		l.Problems.Errorf(network.Source, "network %s: a router has no route out, so expected the mode isolated, found %s; add another network for the way out", network.Name, network.Mode)
	}
}

// addRoutes leads a link to those of its router's networks that the host has no way to yet.
// A default route is a way too: a captured host must not get a route that it lacks at the site.
func (h *Host) addRoutes(link *Interface, own Network, joined []Network) {
	var added []Route

	for _, other := range joined {
		if !h.hasWayTo(other) {
			added = append(added, Route{To: other.CIDR, Via: Place{address: own.Gateway}})
		}
	}

	link.Routes = slices.Concat(link.Routes, added)
}

func (h *Host) hasWayTo(network Network) bool {
	leadsThere := func(route Route) bool { return route.To.Overlaps(network.CIDR) }

	return slices.ContainsFunc(h.Interfaces, func(link Interface) bool {
		return link.Network == network.Name || slices.ContainsFunc(link.Routes, leadsThere)
	})
}
