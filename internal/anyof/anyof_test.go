package anyof_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/anyof"
)

func machine(name string, leases ...string) anyof.Machine {
	return anyof.Machine{Name: name, Leases: append(leases, "host "+name)}
}

// most tries every way, and returns how many of the wishes can be met.
func most(wishes []anyof.Wish, free map[string]bool) int {
	if len(wishes) == 0 {
		return 0
	}

	best := most(wishes[1:], free)

	for _, machine := range wishes[0].Machines {
		if free[machine.Name] {
			free[machine.Name] = false
			best = max(best, 1+most(wishes[1:], free))
			free[machine.Name] = true
		}
	}

	return best
}

func TestAssignMeetsAsManyAsCanBeMet(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))

	for range 2000 {
		var rack []anyof.Machine

		free := map[string]bool{}

		for i := range 6 {
			rack = append(rack, machine(fmt.Sprint("m", i)))
			free[rack[i].Name] = random.IntN(3) > 0
		}

		wishes := make([]anyof.Wish, 1+random.IntN(5))
		for i := range wishes {
			wishes[i].Host = fmt.Sprint("h", i)
			for _, at := range random.Perm(len(rack))[:1+random.IntN(3)] {
				wishes[i].Machines = append(wishes[i].Machines, rack[at])
			}
		}

		match := anyof.Assign(wishes, func(machine anyof.Machine) bool { return free[machine.Name] })
		require.Len(t, match.Given, most(wishes, free), wishes)
		require.Len(t, match.Unmet, len(wishes)-len(match.Given))

		given := map[string]bool{}
		wanted := map[string]bool{}

		for _, wish := range wishes {
			if name, met := match.Names()[wish.Host]; met {
				require.True(t, free[name] && !given[name])
				require.True(t, slices.ContainsFunc(wish.Machines, func(machine anyof.Machine) bool { return machine.Name == name }))
				given[name] = true
			}

			for _, machine := range wish.Machines {
				wanted[machine.Name] = wanted[machine.Name] || match.Contested[wish.Host]
			}
		}

		// A waiter lets others have the machines that it does not contest, so none of them may help it.
		for name, isFree := range free {
			if !isFree && !wanted[name] {
				free[name] = true
				require.Len(t, match.Given, most(wishes, free), "%s would help %v", name, wishes)
				free[name] = false
			}
		}
	}
}

func TestTwoNamesOfOneMachineAreGivenOnce(t *testing.T) {
	match := anyof.Assign([]anyof.Wish{
		{Host: "a", Machines: []anyof.Machine{machine("one", "bmc 1")}},
		{Host: "b", Machines: []anyof.Machine{machine("alias", "bmc 1")}},
	}, func(anyof.Machine) bool { return true })

	assert.Equal(t, []string{"b"}, match.Unmet)
}
