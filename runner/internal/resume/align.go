package resume

import (
	"crypto/sha256"
	"slices"
	"sort"
	"strings"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/stepid"
)

// step is a step of the earlier plan or of the next, with what it holds.
type step struct {
	*events.Planned
	// state is nil in the next plan.
	state          *events.Step
	steps, finally []*step
	// signature changes with what the step, or any within it, does.
	signature string
}

// pair is one step in both plans. It has no before if it was added, and no after if it was removed.
type pair struct {
	before, after  *step
	steps, finally []*pair
}

// likenesses go from the surest to the loosest. Each is tried on what the earlier ones left
// between two pairs. A step for which one returns "" is like no other.
var likenesses = []func(*step) string{
	func(s *step) string { return s.signature },
	func(s *step) string { return s.signatureAt(0) },
	func(s *step) string { return s.signatureAt(len(s.steps) - 1) },
	func(s *step) string { return s.Fingerprint + s.Description },
	func(s *step) string { return s.class() + s.Description },
	func(s *step) string { return s.class() + s.Kind + s.Conditions + s.Selection },
	func(s *step) string { return s.class() + s.Kind },
	(*step).class,
}

// class keeps apart the steps whose states have different shapes.
func (s *step) class() string {
	switch {
	case s.Rolling || s.state != nil && s.state.Batches != nil:
		return "rolling "
	case s.IsGroup():
		return "group "
	default:
		return "action "
	}
}

// signatureAt knows a group by one of its steps.
func (s *step) signatureAt(index int) string {
	if len(s.steps) == 0 {
		return ""
	}

	return s.class() + s.steps[index].signature
}

// align pairs the steps of a journal with those of the next plan by what they are, not by where they stand.
func align(state *events.State, next []events.Planned) map[string][]*pair {
	before := make([]*step, len(state.Steps))
	for i, known := range state.Steps {
		before[i] = &step{Planned: &known.Planned, state: known}
	}

	after := make([]*step, len(next))
	for i := range next {
		after[i] = &step{Planned: &next[i]}
	}

	beforeLists := link(before)
	afterLists := link(after)
	phases := map[string][]*pair{}

	for _, phase := range stepid.Phases {
		list := stepid.Phase(phase)
		phases[phase] = pairUp(beforeLists[list], afterLists[list], likenesses)
	}

	return phases
}

// link makes a tree of steps that are listed each ahead of what it holds.
func link(steps []*step) map[stepid.List][]*step {
	lists := map[stepid.List][]*step{}
	for _, one := range steps {
		list := one.Place().List()
		lists[list] = append(lists[list], one)
	}

	for _, one := range slices.Backward(steps) {
		one.steps = lists[one.Place().Steps()]
		one.finally = lists[one.Place().Finally()]

		sum := sha256.Sum256([]byte(one.Fingerprint + signatures(one.steps) + "finally" + signatures(one.finally)))
		one.signature = string(sum[:])
	}

	return lists
}

func signatures(steps []*step) string {
	var all strings.Builder
	for _, one := range steps {
		all.WriteString(one.signature)
	}

	return all.String()
}

// pairUp keeps the order of both lists. Between two pairs, the added steps come ahead of the removed.
func pairUp(before, after []*step, by []func(*step) string) []*pair {
	var pairs []*pair

	if len(by) == 0 || len(before) == 0 || len(after) == 0 {
		for _, added := range after {
			pairs = append(pairs, newPair(nil, added))
		}

		for _, removed := range before {
			pairs = append(pairs, newPair(removed, nil))
		}

		return pairs
	}

	anchors := commonOrder(keysOf(before, by[0]), keysOf(after, by[0]))
	if len(anchors) == 0 {
		return pairUp(before, after, by[1:])
	}

	next := anchor{}

	for _, at := range anchors {
		pairs = append(pairs, pairUp(before[next.before:at.before], after[next.after:at.after], by)...)
		pairs = append(pairs, newPair(before[at.before], after[at.after]))
		next = anchor{before: at.before + 1, after: at.after + 1}
	}

	return append(pairs, pairUp(before[next.before:], after[next.after:], by)...)
}

func newPair(before, after *step) *pair {
	var old, current step

	if before != nil {
		old = *before
	}

	if after != nil {
		current = *after
	}

	return &pair{
		before: before, after: after,
		steps:   pairUp(old.steps, current.steps, likenesses),
		finally: pairUp(old.finally, current.finally, likenesses),
	}
}

func keysOf(steps []*step, likeness func(*step) string) []string {
	keys := make([]string, len(steps))
	for i, one := range steps {
		keys[i] = likeness(one)
	}

	return keys
}

// anchor is a key's index in each of two lists.
type anchor struct{ before, after int }

// commonOrder returns equal keys that stand in the same order in both lists: their common
// start, or else their common end, or else as many as it can of each key's first, second and later turns.
func commonOrder(before, after []string) []anchor {
	var anchors []anchor

	shortest := min(len(before), len(after))
	alike := func(at anchor) bool { return before[at.before] != "" && before[at.before] == after[at.after] }

	for i := 0; i < shortest && alike(anchor{i, i}); i++ {
		anchors = append(anchors, anchor{i, i})
	}

	if len(anchors) > 0 {
		return anchors
	}

	for i := 1; i <= shortest && alike(anchor{len(before) - i, len(after) - i}); i++ {
		anchors = append(anchors, anchor{len(before) - i, len(after) - i})
	}

	if len(anchors) > 0 {
		slices.Reverse(anchors)

		return anchors
	}

	return longestRising(sameTurns(before, after))
}

// sameTurns pairs the first of each key with its first in the other list, and so on, in the order of before.
func sameTurns(before, after []string) []anchor {
	places := map[string][]int{}
	for i, key := range after {
		places[key] = append(places[key], i)
	}

	var anchors []anchor

	for i, key := range before {
		if free := places[key]; key != "" && len(free) > 0 {
			anchors = append(anchors, anchor{i, free[0]})
			places[key] = free[1:]
		}
	}

	return anchors
}

// longestRising returns the longest run of anchors that are in order in the second list too.
func longestRising(anchors []anchor) []anchor {
	// ends[n] is the anchor that ends the best run of n+1, and previous leads from there to its start.
	var ends []int

	previous := make([]int, len(anchors))

	for i, at := range anchors {
		length := sort.Search(len(ends), func(n int) bool { return anchors[ends[n]].after > at.after })
		if length > 0 {
			previous[i] = ends[length-1]
		}

		if length == len(ends) {
			ends = append(ends, i)
		}

		ends[length] = i
	}

	if len(ends) == 0 {
		return nil
	}

	run := make([]anchor, len(ends))
	at := ends[len(ends)-1]

	for n := range slices.Backward(run) {
		run[n] = anchors[at]
		at = previous[at]
	}

	return run
}

// walk visits each pair ahead of what it holds.
func walk(pairs []*pair, visit func(*pair)) {
	for _, one := range pairs {
		visit(one)
		walk(one.steps, visit)
		walk(one.finally, visit)
	}
}

// placeOf returns where the next plan has the step of a key, or "".
func placeOf(state *events.State, next []events.Planned, key string) stepid.ID {
	var place stepid.ID

	for _, pairs := range align(state, next) {
		walk(pairs, func(one *pair) {
			if one.before != nil && one.after != nil && one.before.StableKey() == key {
				place = one.after.Place()
			}
		})
	}

	return place
}
