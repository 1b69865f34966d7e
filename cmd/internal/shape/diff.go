package shape

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/scenarios"
)

// Diff is how two underlays differ, as `diff --json` prints it.
type Diff struct {
	Version int  `json:"version"`
	Same    bool `json:"same"`
	// Anonymized means that uncommon words were not compared.
	Anonymized bool `json:"anonymized"`
	// Sandbox means that only what a sandbox can copy was compared.
	Sandbox     bool         `json:"sandbox,omitempty"`
	Differences []Difference `json:"differences"`
}

// Difference is a host or a network that one side lacks, or an aspect in which a pair differs.
type Difference struct {
	Of string `json:"of"`
	// Change is removed (only in A), added (only in B) or changed.
	Change string `json:"change"`
	// A and B are its names.
	A      string `json:"a,omitempty"`
	B      string `json:"b,omitempty"`
	Aspect string `json:"aspect,omitempty"`
	// OnlyA and OnlyB are what one side has and the other lacks.
	OnlyA []string `json:"only_a,omitempty"`
	OnlyB []string `json:"only_b,omitempty"`
}

// Compare finds the differences in all but the ignored [Aspects].
func Compare(first, second *scenarios.Underlay, ignored []string) Diff {
	return compareThrough(first, second, lens{ignored: ignored})
}

// CompareCopy is [Compare] where one side is a sandbox lab. Its hosts have the system and the
// sizes of the machine that it runs on, and bonds and VLANs only as far as its kernel has them.
func CompareCopy(first, second *scenarios.Underlay, ignored []string) Diff {
	ignored = slices.Concat(ignored, []string{"os", "versions", "cpus", "memory", "disks"})

	return compareThrough(first, second, lens{ignored: ignored, flat: true})
}

func compareThrough(first, second *scenarios.Underlay, l lens) Diff {
	l.blind = isAnonymized(first) || isAnonymized(second)
	a, b := newSide(first, l), newSide(second, l)
	matchNetworks(a, b)
	differences := slices.Concat(compareNetworks(a, b), compareHosts(a, b))
	return Diff{Version: 1, Same: len(differences) == 0, Anonymized: l.blind, Sandbox: l.flat, Differences: append([]Difference{}, differences...)}
}

// networkFacts calls other networks as call does.
func (s *side) networkFacts(name string, call func(string) string) facts {
	f := facts{"size": {"/" + strconv.Itoa(s.networks[name].CIDR.Bits())}}
	if s.counts("mtu") {
		f["mtu"] = []string{strconv.Itoa(s.networks[name].MTU)}
	}

	router := s.networks[name].Router
	for _, other := range s.order {
		isJoined := router != "" && other != name && s.networks[other].Router == router
		if isJoined && s.counts("routes") {
			f["routes"] = append(f["routes"], "a router to "+call(other))
		}
	}
	slices.Sort(f["routes"])

	return f
}

func ownName(network string) string { return network }

// partnersName returns what A calls a network of B.
func (s *side) partnersName(network string) string {
	return cmp.Or(s.partner[network], network+" of B")
}

func compareNetworks(a, b *side) (differences []Difference) {
	for _, name := range a.order {
		if other, matched := a.partner[name]; matched {
			differences = append(differences, changes("network", item{name, a.networkFacts(name, ownName)}, item{other, b.networkFacts(other, b.partnersName)})...)
		} else {
			differences = append(differences, Difference{Of: "network", Change: "removed", A: name, OnlyA: a.networkFacts(name, ownName).brief("size", "mtu")})
		}
	}
	for _, name := range b.unmatched() {
		differences = append(differences, Difference{Of: "network", Change: "added", B: name, OnlyB: b.networkFacts(name, ownName).brief("size", "mtu")})
	}
	return differences
}

// item is a host or a network.
type item struct {
	name  string
	facts facts
}

func (f facts) brief(aspects ...string) (texts []string) {
	for _, aspect := range aspects {
		if len(f[aspect]) > 0 {
			texts = append(texts, aspect+" "+strings.Join(f[aspect], ", "))
		}
	}
	return texts
}

func changes(of string, a, b item) (differences []Difference) {
	for _, aspect := range append([]string{"size"}, Aspects...) {
		if x, y := a.facts[aspect], b.facts[aspect]; !slices.Equal(x, y) {
			differences = append(differences, Difference{Of: of, Change: "changed", A: a.name, B: b.name, Aspect: aspect, OnlyA: without(x, y), OnlyB: without(y, x)})
		}
	}
	return differences
}

// without takes each of others out of texts, once.
func without(texts, others []string) []string {
	texts = slices.Clone(texts)
	for _, other := range others {
		if at := slices.Index(texts, other); at >= 0 {
			texts = slices.Delete(texts, at, at+1)
		}
	}
	return texts
}

func (s *side) items(network func(string) string) []item {
	items := make([]item, len(s.hosts))
	for i, host := range s.hosts {
		items[i] = item{host.Name, s.links(host, s.networks, network)}
		maps.Copy(items[i].facts, s.traits[i])
	}
	return items
}

// compareHosts calls networks by their names in A.
func compareHosts(a, b *side) (differences []Difference) {
	left := a.items(ownName)
	right := b.items(b.partnersName)
	// Equal hosts cancel out, namesakes first. Then come the likeliest pairs of the rest.
	for _, key := range []func(item) string{
		func(h item) string { return h.name + h.facts.String() },
		func(h item) string { return h.facts.String() },
		func(h item) string { return h.name },
		func(h item) string { return fmt.Sprintf("%q%q", h.facts["roles"], h.facts["interfaces"]) },
		func(h item) string { return fmt.Sprintf("%q", h.facts["roles"]) },
	} {
		waiting, paired := map[string][]item{}, map[string]bool{}
		for _, host := range right {
			waiting[key(host)] = append(waiting[key(host)], host)
		}
		left = slices.DeleteFunc(left, func(host item) bool {
			twins := waiting[key(host)]
			if len(twins) > 0 {
				differences = append(differences, changes("host", host, twins[0])...)
				waiting[key(host)], paired[twins[0].name] = twins[1:], true
			}
			return len(twins) > 0
		})
		right = slices.DeleteFunc(right, func(host item) bool { return paired[host.name] })
	}
	for _, host := range left {
		differences = append(differences, Difference{Of: "host", Change: "removed", A: host.name, OnlyA: host.facts.brief("roles")})
	}
	for _, host := range right {
		differences = append(differences, Difference{Of: "host", Change: "added", B: host.name, OnlyB: host.facts.brief("roles")})
	}
	return differences
}

// Lines words the differences, each once for all the hosts that have it.
func (d Diff) Lines() []string {
	type remark struct{ of, text string }
	var order []remark
	names := map[remark][]string{}
	listed := func(texts []string) string { return cmp.Or(strings.Join(texts, "; "), "nothing") }
	for _, difference := range d.Differences {
		r, name := remark{of: difference.Of}, cmp.Or(difference.A, difference.B)
		switch only := slices.Concat(difference.OnlyA, difference.OnlyB); {
		case difference.Change == "changed":
			r.text = fmt.Sprintf("%s: %s in A, %s in B", difference.Aspect, listed(difference.OnlyA), listed(difference.OnlyB))
			if difference.A != difference.B {
				name += " (" + difference.B + " in B)"
			}
		case difference.A != "":
			r.text = strings.Join(append([]string{"only in A"}, only...), ", ")
		default:
			r.text = strings.Join(append([]string{"only in B"}, only...), ", ")
		}
		if names[r] == nil {
			order = append(order, r)
		}
		names[r] = append(names[r], name)
	}
	lines := make([]string, len(order))
	for i, r := range order {
		noun := r.of
		if len(names[r]) > 1 {
			noun += "s"
		}
		lines[i] = plain.Line(fmt.Sprintf("%s %s: %s", noun, plain.Some(names[r], 4), r.text), 1000)
	}
	return lines
}
