package shape

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/seatrial/seatrial/scenarios"
)

// side is one of the two underlays.
type side struct {
	lens
	hosts []scenarios.Host
	// traits follows hosts.
	traits   []facts
	networks map[string]scenarios.Network
	// order holds the networks' names, and partner the other side's name for those that have a match.
	order   []string
	partner map[string]string
	colours map[string]string
}

func newSide(u *scenarios.Underlay, l lens) *side {
	s := &side{lens: l, networks: map[string]scenarios.Network{}, partner: map[string]string{}}
	declared, largest := map[string]int{}, map[string]int{}
	for _, network := range u.Networks {
		declared[network.Name] = cmp.Or(network.MTU, ethernetMTU)
	}
	// A network's MTU is the largest of its links, however a file spreads it over the two.
	for _, host := range u.Hosts {
		host.Interfaces = slices.Clone(host.Interfaces)
		for i := range host.Interfaces {
			link := &host.Interfaces[i]
			link.MTU = cmp.Or(link.MTU, declared[link.Network])
			largest[link.Network] = max(largest[link.Network], link.MTU)
		}
		s.hosts, s.traits = append(s.hosts, host), append(s.traits, l.traits(host))
	}
	for _, network := range u.Networks {
		if network.MTU = cmp.Or(largest[network.Name], declared[network.Name]); !l.counts("mtu") {
			network.MTU = 0
		}
		s.networks[network.Name], s.order = network, append(s.order, network.Name)
	}
	return s
}

func (s *side) unmatched() []string {
	return slices.DeleteFunc(slices.Clone(s.order), func(name string) bool { _, matched := s.partner[name]; return matched })
}

func digest(parts ...any) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// refine gives two networks one colour only if they had one, and their hosts look alike.
func (s *side) refine() {
	members := map[string][]string{}
	for i, host := range s.hosts {
		colour := digest(s.traits[i], s.links(host, s.networks, func(name string) string { return s.colours[name] }))
		for _, link := range host.Interfaces {
			// The same links again, with this one's network marked, tell which part it plays in the host.
			own := s.links(host, s.networks, func(name string) string { return fmt.Sprint(name == link.Network) })
			members[link.Network] = append(members[link.Network], digest(colour, own))
		}
	}
	for name := range s.colours {
		slices.Sort(members[name])
		s.colours[name] = digest(s.colours[name], members[name])
	}
}

// colour tells the networks apart as far as their shape does. A matched pair has a colour of its own.
func colour(a, b *side) {
	for _, s := range []*side{a, b} {
		s.colours = map[string]string{}
		for name, network := range s.networks {
			s.colours[name] = fmt.Sprint(network.CIDR.Bits(), network.MTU)
		}
	}
	for name, other := range a.partner {
		a.colours[name], b.colours[other] = "pair "+name, "pair "+name
	}
	count := func() int {
		all := slices.AppendSeq(slices.Collect(maps.Values(a.colours)), maps.Values(b.colours))
		slices.Sort(all)
		return len(slices.Compact(all))
	}
	for before := 0; count() > before; {
		before = count()
		a.refine()
		b.refine()
	}
}

// matchNetworks pairs the networks that are alike in every way, and then the most similar of the rest.
func matchNetworks(a, b *side) {
	for len(a.unmatched()) > 0 && matchAlike(a, b) {
	}
	type candidate struct {
		a, b  string
		score float64
	}
	var candidates []candidate
	usersA, usersB := a.users(), b.users()
	for _, name := range a.unmatched() {
		for _, other := range b.unmatched() {
			x, y := a.networks[name], b.networks[other]
			if score := 4*overlap(usersA[name], usersB[other]) + 2*points(name == other, x.CIDR == y.CIDR); score > 0 {
				candidates = append(candidates, candidate{name, other, score + points(x.CIDR.Bits() == y.CIDR.Bits(), x.MTU == y.MTU)})
			}
		}
	}
	slices.SortStableFunc(candidates, func(x, y candidate) int { return cmp.Compare(y.score, x.score) })
	for _, c := range candidates {
		if a.partner[c.a] == "" && b.partner[c.b] == "" {
			a.partner[c.a], b.partner[c.b] = c.b, c.a
		}
	}
}

// matchAlike pairs each network that has one twin. Failing that it pairs two of
// several, which then tells their neighbours apart. It reports whether it paired any.
func matchAlike(a, b *side) bool {
	colour(a, b)
	before := len(a.partner)
	var tied [2]string
	for _, name := range a.unmatched() {
		twins := slices.DeleteFunc(b.unmatched(), func(other string) bool { return b.colours[other] != a.colours[name] })
		if len(twins) == 1 {
			a.partner[name], b.partner[twins[0]] = twins[0], name
		} else if len(twins) > 1 && tied[0] == "" {
			tied = [2]string{name, twins[max(0, slices.Index(twins, name))]}
		}
	}
	if len(a.partner) == before && tied[0] != "" {
		a.partner[tied[0]], b.partner[tied[1]] = tied[1], tied[0]
	}
	return len(a.partner) > before
}

// users counts the links on each network by their hosts' roles, and all of them under "".
func (s *side) users() map[string]map[string]int {
	counts := map[string]map[string]int{}
	for i, host := range s.hosts {
		for _, link := range host.Interfaces {
			if counts[link.Network] == nil {
				counts[link.Network] = map[string]int{}
			}
			counts[link.Network][fmt.Sprint(s.traits[i]["roles"], link.Bond != nil && !s.flat, link.VLAN != nil && !s.flat)]++
			counts[link.Network][""]++
		}
	}
	return counts
}

// overlap is 1 for equal counts, and 0 for none in common.
func overlap(a, b map[string]int) float64 {
	shared, all := 0, 0
	for key, count := range a {
		shared, all = shared+min(count, b[key]), all+count
	}
	for _, count := range b {
		all += count
	}
	return float64(shared) / float64(max(all-shared, 1))
}

func points(holds ...bool) (sum float64) {
	for _, truth := range holds {
		if truth {
			sum++
		}
	}
	return sum
}
