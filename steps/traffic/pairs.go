package traffic

import (
	"errors"
	"slices"

	"github.com/seatrial/seatrial/underlay"
)

// mostForAllPairs is how many hosts are tried each with each.
const mostForAllPairs = 30

var errNoPair = errors.New("expected a host that sends and another that receives, found no such pair among those that are on")

// pair names a host that sends and one that receives.
type pair struct{ from, to string }

func (p pair) String() string { return p.from + " -> " + p.to }

// choosePairs returns the pairs to try, and whether some are left out. Every source
// and target that could be in a pair is in one. withSelf also pairs a host with itself.
func choosePairs(sources, targets []string, withSelf bool) (pairs []pair, sampled bool) {
	chosen := map[pair]bool{}
	possible := 0

	for _, from := range sources {
		for _, to := range targets {
			if withSelf || from != to {
				possible++
			}
		}
	}

	add := func(from, to string) {
		next := pair{from, to}

		if (withSelf || from != to) && !chosen[next] {
			chosen[next] = true
			pairs = append(pairs, next)
		}
	}

	// With so few on one side, all pairs are no more than a sample would have.
	isNarrow := min(len(sources), len(targets)) <= 3

	if isNarrow || len(union(sources, targets)) <= mostForAllPairs {
		for _, from := range sources {
			for _, to := range targets {
				add(from, to)
			}
		}

		return pairs, false
	}

	// Both neighbours, and the host that is farthest in the list, which is likely in another rack.
	longer := max(len(sources), len(targets))

	for i := range longer {
		for _, offset := range []int{0, 1, len(targets) - 1, len(targets) / 2} {
			add(sources[i%len(sources)], targets[(i+offset)%len(targets)])
		}
	}

	return pairs, len(pairs) < possible
}

// union keeps the order in which the names first stand.
func union(lists ...[]string) []string {
	var all []string

	seen := map[string]bool{}

	for _, name := range slices.Concat(lists...) {
		if !seen[name] {
			seen[name] = true
			all = append(all, name)
		}
	}

	return all
}

func names(hosts []*underlay.Host) []string {
	all := make([]string, len(hosts))
	for i, host := range hosts {
		all[i] = host.Name
	}

	return all
}
