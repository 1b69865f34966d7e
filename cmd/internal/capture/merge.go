package capture

import (
	"maps"
	"net/netip"
	"slices"
	"strings"
)

// clues tell that two sources mean one host, the surest first.
var clues = []func(*machine) []string{
	func(m *machine) []string { return []string{m.Name} },
	func(m *machine) (macs []string) {
		for _, l := range m.links {
			macs = append(macs, strings.ToLower(l.MAC))
		}
		return macs
	},
	func(m *machine) []string { return append([]string{m.Name}, m.aliases...) },
	(*machine).addresses,
	func(m *machine) (names []string) {
		for _, name := range append([]string{m.Name}, m.aliases...) {
			if _, err := netip.ParseAddr(name); err != nil {
				short, _, _ := strings.Cut(strings.ToLower(name), ".")
				names = append(names, short)
			}
		}
		return names
	},
}

func (m *machine) addresses() (all []string) {
	for _, l := range m.links {
		if l.Address.IsValid() {
			all = append(all, l.Address.String())
		}
	}
	return all
}

// merge makes one list of all sources' hosts. Where two know a fact, the earlier wins.
func merge(sources []Source) []*machine {
	var known []*machine
	for _, source := range sources {
		waiting, free := slices.Clone(source.machines), slices.Clone(known)
		for _, clue := range clues {
			for newcomer, match := range pair(waiting, free, clue) {
				match.absorb(newcomer)
				waiting = slices.DeleteFunc(waiting, func(m *machine) bool { return m == newcomer })
				free = slices.DeleteFunc(free, func(m *machine) bool { return m == match })
			}
		}
		// A file may hold a host twice.
		byName := map[string]*machine{}
		for _, m := range waiting {
			if first := byName[m.Name]; first != nil {
				first.absorb(m)
			} else {
				byName[m.Name], known = m, append(known, m)
			}
		}
	}
	return known
}

// pair matches by a clue where it gives one host on each side.
func pair(newcomers, known []*machine, clue func(*machine) []string) map[*machine]*machine {
	index := func(machines []*machine) map[string][]*machine {
		holders := map[string][]*machine{}
		for _, m := range machines {
			for _, word := range clue(m) {
				if word != "" && !strings.HasPrefix(word, "localhost") && !slices.Contains(holders[word], m) {
					holders[word] = append(holders[word], m)
				}
			}
		}
		return holders
	}
	left, right := index(newcomers), index(known)
	pairs, taken := map[*machine]*machine{}, map[*machine]bool{}
	for _, word := range slices.Sorted(maps.Keys(left)) {
		if len(left[word]) != 1 || len(right[word]) != 1 {
			continue
		}
		if newcomer, match := left[word][0], right[word][0]; pairs[newcomer] == nil && !taken[match] && !apart(newcomer, match) {
			pairs[newcomer], taken[match] = match, true
		}
	}
	return pairs
}

// apart holds for ctl01.east and ctl01.west, when they have addresses and share none.
func apart(a, b *machine) bool {
	own, other := a.addresses(), b.addresses()
	return a.Name != b.Name && strings.Contains(a.Name, ".") && strings.Contains(b.Name, ".") && len(own) > 0 && len(other) > 0 &&
		!slices.ContainsFunc(own, func(address string) bool { return slices.Contains(other, address) })
}
