package capture

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"

	"github.com/seatrial/seatrial/cmd/internal/topology"
	"github.com/seatrial/seatrial/scenarios"
)

// crossing says that a host on one network sends to another through a gateway. Both are indexes.
type crossing struct{ from, to int }

// routing is what the hosts' routes show of the site's routers.
type routing struct {
	networks []scenarios.Network
	index    map[string]int
	// gateways counts, for each crossing, the hosts that use each address for it.
	gateways map[crossing]map[netip.Addr]int
	// groups gives the networks of one router the same number.
	groups []int
}

// findRouters joins two networks where hosts on each have a route to the other through a gateway that is no host.
// One direction proves nothing, since a default route covers networks that it does not reach.
func findRouters(networks []scenarios.Network, machines []*machine, allKnown bool) {
	r := &routing{networks: networks, index: map[string]int{}, gateways: map[crossing]map[netip.Addr]int{}}

	for i, network := range networks {
		r.index[network.Name] = i
		r.groups = append(r.groups, i)

		if network.Router != "" {
			r.join(slices.IndexFunc(networks, func(other scenarios.Network) bool { return other.Router == network.Router }), i)
		}
	}

	r.survey(machines)

	for c := range r.gateways {
		if !allKnown && r.gateways[crossing{c.to, c.from}] != nil {
			r.join(c.from, c.to)
		}
	}

	r.joinPeers(machines)
	r.nameRouters()
	r.placeGateways(machines)
}

func (r *routing) join(a, b int) {
	kept := min(r.groups[a], r.groups[b])
	merged := max(r.groups[a], r.groups[b])

	for i, group := range r.groups {
		if group == merged {
			r.groups[i] = kept
		}
	}
}

func (r *routing) survey(machines []*machine) {
	owned := map[string]bool{}

	for _, m := range machines {
		for _, address := range m.addresses() {
			owned[address] = true
		}
	}

	for _, m := range machines {
		for to, network := range r.networks {
			from, via := m.wayTo(network)
			if !via.IsValid() || owned[via.String()] {
				continue
			}

			c := crossing{r.index[from], to}
			if r.gateways[c] == nil {
				r.gateways[c] = map[netip.Addr]int{}
			}

			r.gateways[c][via]++
		}
	}
}

// wayTo returns the router of the host's most specific route to a network, and the network that it is on.
// The router is zero where the host has no route, or needs none.
func (m *machine) wayTo(network scenarios.Network) (from string, via netip.Addr) {
	longest := -1

	for _, l := range m.links {
		if l.Network == network.Name {
			return "", netip.Addr{}
		}

		for _, route := range l.Routes {
			if route.To.Overlaps(network.CIDR) && route.To.Bits() > longest {
				longest = route.To.Bits()
				from = l.Network
				via = topology.Router(route)
			}
		}
	}

	return from, via
}

// joinPeers joins the networks of the nodes of a cluster, or of the hosts of an inventory,
// of which nothing is known but an address. They could not work together otherwise.
func (r *routing) joinPeers(machines []*machine) {
	first := -1

	for _, m := range machines {
		isBare := m.listed || m.origin == nodeOrigin
		if !isBare || m.stack != nil || len(m.links) == 0 || m.links[0].Network == "" {
			continue
		}

		own := r.index[m.links[0].Network]
		if first < 0 {
			first = own
		}

		r.join(first, own)
	}
}

func (r *routing) nameRouters() {
	members := map[int][]*scenarios.Network{}
	for i, group := range r.groups {
		members[group] = append(members[group], &r.networks[i])
	}

	taken := names{}

	for _, group := range slices.Sorted(maps.Keys(members)) {
		name := ""
		for _, network := range members[group] {
			name = cmp.Or(name, network.Router)
		}

		if name != "" || len(members[group]) > 1 {
			name = taken.claim(cmp.Or(name, "router"), longestHostName)
		}

		for _, network := range members[group] {
			network.Router = name
		}
	}
}

// placeGateways gives each routed network the gateway that most of its hosts use, since a lab's has one address.
func (r *routing) placeGateways(machines []*machine) {
	for i := range r.networks {
		uses := map[netip.Addr]int{}

		for to := range r.networks {
			for via, count := range r.gateways[crossing{i, to}] {
				if r.groups[to] == r.groups[i] {
					uses[via] += count
				}
			}
		}

		if len(uses) > 0 {
			addresses := slices.SortedFunc(maps.Keys(uses), netip.Addr.Compare)
			r.networks[i].Gateway = slices.MaxFunc(addresses, func(a, b netip.Addr) int { return uses[a] - uses[b] })
		}
	}

	for _, m := range machines {
		for to, network := range r.networks {
			from, via := m.wayTo(network)
			own := r.index[from]

			isCrossing := r.gateways[crossing{own, to}][via] > 0 && r.groups[own] == r.groups[to]
			if isCrossing && via != r.networks[own].Gateway {
				m.remark("a route leads to a second router on its network, which the lab does not have", via.String())
			}

			if !via.IsValid() && r.isCutOff(m, network) {
				m.remark("the site's host has no route to a network of its router, and the lab's gets one", network.CIDR.String())
			}
		}
	}
}

// isCutOff takes a host that has no route to the network, and reports whether it is known to need one.
func (r *routing) isCutOff(m *machine, network scenarios.Network) bool {
	isOnIt := func(l link) bool { return l.Network == network.Name }
	isAtRouter := func(l link) bool { return l.Network != "" && r.networks[r.index[l.Network]].Router == network.Router }

	hasToldAll := m.stack != nil && m.stack.allRoutes

	return network.Router != "" && hasToldAll && !slices.ContainsFunc(m.links, isOnIt) && slices.ContainsFunc(m.links, isAtRouter)
}
