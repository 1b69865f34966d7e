// Package anyof gives hosts machines from a rack, no machine twice.
package anyof

// Machine is one that a host could be.
type Machine struct {
	// Name is the machine's in the rack's file.
	Name string
	// Leases names what a run must hold to use it. There is at least one.
	Leases []string
	// Wiped means that bringing it up as that host replaces its operating system.
	Wiped bool
	// Protected means that nothing may.
	Protected bool
}

// Wish is a host that may be any of several machines, the most welcome first.
type Wish struct {
	Host     string
	Machines []Machine
}

// Match is as many wishes as can be met at once.
type Match struct {
	// Given holds the machines by host.
	Given map[string]Machine
	// Unmet names the hosts that got none.
	Unmet []string
	// Contested marks, by host, the wishes for which one more machine would let an unmet one be met.
	Contested map[string]bool
}

// Assign matches wishes with the usable machines. Two machines that share a lease are one.
func Assign(wishes []Wish, usable func(Machine) bool) Match {
	m := matcher{wishes: wishes, usable: usable, takenBy: map[string]int{}, given: map[int]Machine{}}
	match := Match{Given: map[string]Machine{}, Contested: map[string]bool{}}

	// What was searched in vain stays so, whatever later wishes take.
	hopeless := map[int]bool{}

	for i, wish := range wishes {
		searched := map[int]bool{}
		if m.place(i, searched, hopeless) {
			continue
		}

		match.Unmet = append(match.Unmet, wish.Host)

		for other := range searched {
			hopeless[other] = true
			match.Contested[wishes[other].Host] = true
		}
	}

	for i, machine := range m.given {
		match.Given[wishes[i].Host] = machine
	}

	return match
}

// Names returns the name of each host's machine.
func (m Match) Names() map[string]string {
	names := map[string]string{}
	for host, machine := range m.Given {
		names[host] = machine.Name
	}

	return names
}

type matcher struct {
	wishes []Wish
	usable func(Machine) bool
	// takenBy holds the index of a wish for each lease, and given a machine for each such index.
	takenBy map[string]int
	given   map[int]Machine
}

// place finds a wish a machine that is free, or else one whose host can move to another.
func (m *matcher) place(wish int, searched, hopeless map[int]bool) bool {
	searched[wish] = true

	for _, machine := range m.wishes[wish].Machines {
		if _, taken := m.taker(machine); !taken && m.usable(machine) {
			m.give(wish, machine)
			return true
		}
	}

	for _, machine := range m.wishes[wish].Machines {
		other, taken := m.taker(machine)
		if !taken || searched[other] || hopeless[other] || !m.usable(machine) {
			continue
		}

		if !m.place(other, searched, hopeless) {
			continue
		}

		// With leases that overlap only in part, a third host may have the rest.
		if _, taken := m.taker(machine); !taken {
			m.give(wish, machine)
			return true
		}
	}

	return false
}

func (m *matcher) taker(machine Machine) (wish int, taken bool) {
	for _, name := range machine.Leases {
		if wish, taken := m.takenBy[name]; taken {
			return wish, true
		}
	}

	return 0, false
}

func (m *matcher) give(wish int, machine Machine) {
	for _, name := range m.given[wish].Leases {
		delete(m.takenBy, name)
	}

	for _, name := range machine.Leases {
		m.takenBy[name] = wish
	}

	m.given[wish] = machine
}
