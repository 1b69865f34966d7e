package plan

import (
	"slices"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/scenarios"
)

// checkReach warns of a lab whose hosts cannot reach each other.
func (p *planner) checkReach(underlay *scenarios.Underlay) {
	isNewLab := p.purpose != ToShow && p.plan.Input.Lab == nil
	if !isNewLab || p.problems.Err() != nil {
		return
	}

	const advice = "give the networks the same `router: NAME`"

	if islands := islandsOf(underlay); len(islands) > 1 {
		first := islands[0]
		second := islands[1]
		p.problems.Warnf(second.networks[0].Source, "%s on %s cannot reach %s on %s; %s",
			plain.Some(second.hosts, 3), second.networks[0].Name, plain.Some(first.hosts, 3), first.networks[0].Name, advice)

		return
	}

	if from, to, found := unservedRoute(underlay); found {
		p.problems.Warnf(from.Source, "hosts on %s have a route to %s through their gateway, which cannot reach it; %s", from.Name, to.Name, advice)
	}
}

// island is the created hosts that networks, routers and hosts with several links hold together.
type island struct {
	networks []scenarios.Network
	hosts    []string
}

func islandsOf(underlay *scenarios.Underlay) []*island {
	of := map[string]*island{}
	for _, network := range underlay.Networks {
		of[network.Name] = &island{networks: []scenarios.Network{network}}
	}

	join := func(a, b string) {
		if kept, merged := of[a], of[b]; kept != merged {
			kept.networks = append(kept.networks, merged.networks...)
			for _, network := range merged.networks {
				of[network.Name] = kept
			}
		}
	}

	hasVMs := hasVMs(underlay)
	for i, a := range underlay.Networks {
		for _, b := range underlay.Networks[:i] {
			if areRouted(a, b, hasVMs) {
				join(b.Name, a.Name)
			}
		}
	}

	for _, host := range underlay.Hosts {
		networks := createdNetworks(host)
		for _, network := range networks {
			join(networks[0], network)
		}
	}

	var islands []*island

	for _, host := range underlay.Hosts {
		networks := createdNetworks(host)
		if len(networks) == 0 {
			continue
		}

		own := of[networks[0]]
		if len(own.hosts) == 0 {
			islands = append(islands, own)
		}

		own.hosts = append(own.hosts, host.Name)
	}

	return islands
}

func hasVMs(underlay *scenarios.Underlay) bool {
	return slices.ContainsFunc(underlay.Hosts, func(host scenarios.Host) bool { return host.DriverTraits().Virtual })
}

// createdNetworks is empty for a host that the lab does not wire, since its site's routers are not known.
func createdNetworks(host scenarios.Host) []string {
	var names []string

	for _, link := range host.Interfaces {
		if link.Network != "" && host.DriverTraits().Wired {
			names = append(names, link.Network)
		}
	}

	return names
}

// areRouted reports whether the gateways of two networks may pass packets between them.
func areRouted(a, b scenarios.Network, hasVMs bool) bool {
	isOpen := func(network scenarios.Network) bool { return network.Exists() || network.Mode == scenarios.ModeRouted }
	shareRouter := a.Router != "" && a.Router == b.Router

	return shareRouter || hasVMs && isOpen(a) && isOpen(b)
}

// unservedRoute finds a static route to a network of the lab, through a gateway that does not lead there.
func unservedRoute(underlay *scenarios.Underlay) (from, to scenarios.Network, found bool) {
	hasVMs := hasVMs(underlay)

	networks := map[string]scenarios.Network{}
	for _, network := range underlay.Networks {
		networks[network.Name] = network
	}

	for _, host := range underlay.Hosts {
		own := createdNetworks(host)
		if len(own) == 0 {
			continue
		}

		for _, link := range host.Interfaces {
			from = networks[link.Network]

			for _, route := range link.Routes {
				isStatic := route.To.Bits() > 0 && route.Via.In(from.CIDR) == from.Gateway

				at := slices.IndexFunc(underlay.Networks, func(to scenarios.Network) bool {
					return isStatic && to.CIDR == route.To && !slices.Contains(own, to.Name) && !areRouted(from, to, hasVMs)
				})
				if at >= 0 {
					return from, underlay.Networks[at], true
				}
			}
		}
	}

	return from, to, false
}
