package traffic

import (
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/plain"
)

const (
	mostNames = 5
	// mostLonePairs is how many pairs that fit no pattern are named in a finding.
	mostLonePairs = 3
)

// describeLost says in few words which pairs are lost. All that it says is true of the pairs that were tried.
func describeLost(lost, working []pair) string {
	hosts := union(sourcesOf(lost), targetsOf(lost))

	if len(working) == 0 && len(sourcesOf(lost)) > 2 && len(targetsOf(lost)) > 2 {
		return "no host reaches any other"
	}

	if sides := split(hosts, lost, working); sides != "" {
		return sides
	}

	deaf := onlyIn(lost, working, func(p pair) string { return p.to })
	rest := slices.DeleteFunc(slices.Clone(lost), func(p pair) bool { return slices.Contains(deaf, p.to) })

	// A host that was only tried against deaf ones is not to blame.
	mute := onlyIn(rest, working, func(p pair) string { return p.from })
	rest = slices.DeleteFunc(rest, func(p pair) bool { return slices.Contains(mute, p.from) })

	var parts []string

	if deaf != nil {
		parts = append(parts, "nothing reaches "+plain.Some(deaf, mostNames))
	}

	switch {
	case len(mute) == 1 && slices.Equal(mute, deaf):
		parts[0] += ", and it reaches nothing"
	case mute != nil:
		parts = append(parts, "nothing is reached from "+plain.Some(mute, mostNames))
	}

	return strings.Join(append(parts, describeLone(rest)...), "; ")
}

// onlyIn returns the hosts that are on one side of two or more lost pairs, and of no working one.
func onlyIn(lost, working []pair, side func(pair) string) []string {
	count := map[string]int{}

	var hosts []string

	for _, p := range lost {
		count[side(p)]++
		hosts = append(hosts, side(p))
	}

	for _, p := range working {
		delete(count, side(p))
	}

	hosts = slices.DeleteFunc(union(hosts), func(host string) bool { return count[host] < 2 })
	if len(hosts) == 0 {
		return nil
	}

	return hosts
}

// split describes two groups of several hosts that each work within, and lose all that goes between them.
func split(hosts []string, lost, working []pair) string {
	first := connectedTo(hosts[0], working)
	others := slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return first[host] })

	if len(first) < 2 || len(others) < 2 {
		return ""
	}

	second := connectedTo(others[0], working)

	for _, p := range lost {
		crosses := first[p.from] && second[p.to] || second[p.from] && first[p.to]
		if !crosses {
			return ""
		}
	}

	own := slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return !first[host] })

	return fmt.Sprintf("the hosts are split in two: %s | %s", plain.Some(own, mostNames), plain.Some(others, mostNames))
}

func connectedTo(host string, working []pair) map[string]bool {
	group := map[string]bool{host: true}

	for size := 0; size < len(group); {
		size = len(group)

		for _, p := range working {
			if group[p.from] || group[p.to] {
				group[p.from] = true
				group[p.to] = true
			}
		}
	}

	return group
}

func describeLone(lost []pair) []string {
	var parts []string

	left := map[pair]bool{}
	for _, p := range lost {
		left[p] = true
	}

	for _, p := range lost {
		if !left[p] {
			continue
		}

		if len(parts) == mostLonePairs {
			return append(parts, plain.Count(len(left), "more pair"))
		}

		back := pair{p.to, p.from}

		if left[back] && back != p {
			parts = append(parts, fmt.Sprintf("%s and %s do not reach each other", p.from, p.to))
		} else {
			parts = append(parts, fmt.Sprintf("%s does not reach %s", p.from, p.to))
		}

		delete(left, p)
		delete(left, back)
	}

	return parts
}

func describeOpen(open []pair) string {
	return fmt.Sprintf("%s can be reached from %s", plain.Some(targetsOf(open), mostNames), plain.Some(sourcesOf(open), mostNames))
}

func sourcesOf(pairs []pair) []string {
	hosts := make([]string, len(pairs))
	for i, p := range pairs {
		hosts[i] = p.from
	}

	return union(hosts)
}

func targetsOf(pairs []pair) []string {
	hosts := make([]string, len(pairs))
	for i, p := range pairs {
		hosts[i] = p.to
	}

	return union(hosts)
}
