package runs

import "slices"

// Tracker follows steps from run to run. Ids and lines shift when a step is
// inserted, and descriptions repeat, so it goes by several likenesses in turn.
type Tracker struct {
	// Order lists every identity: those of the latest run in its order, and each other after its old neighbour.
	Order []int

	// known is how each identity last looked, and latest holds those of the last run.
	known  []look
	latest []int
}

// look is a step among its neighbours.
type look struct{ phase, description, digest, before, after string }

// likenesses go from the surest to the loosest. The last is for a step that was renamed.
var likenesses = []func(look) look{
	func(l look) look { return l },
	func(l look) look { l.after = ""; return l },
	func(l look) look { l.before = ""; return l },
	func(l look) look { l.before, l.after = "", ""; return l },
	func(l look) look { l.digest, l.after = "", ""; return l },
	func(l look) look { l.digest, l.before = "", ""; return l },
	func(l look) look { return look{phase: l.phase, description: l.description} },
	func(l look) look {
		if l.digest == "" {
			return l
		}
		return look{phase: l.phase, digest: l.digest}
	},
}

// Follow returns the identity of each step of the next run. New ones count up from 0.
func (t *Tracker) Follow(steps []Outcome) []int {
	if slices.EqualFunc(steps, t.latest, func(step Outcome, id int) bool {
		return t.known[id].phase == step.Phase && t.known[id].description == step.Description && t.known[id].digest == step.Digest
	}) {
		return t.latest
	}
	looks, ids := make([]look, len(steps)), slices.Repeat([]int{-1}, len(steps))
	for i, step := range steps {
		looks[i] = look{phase: step.Phase, description: step.Description, digest: step.Digest}
		if i > 0 {
			looks[i].before, looks[i-1].after = steps[i-1].Description+" "+steps[i-1].Digest, step.Description+" "+step.Digest
		}
	}
	taken := map[int]bool{}
	t.match(likenesses, t.latest, looks, ids, taken)
	// A step that comes back after some runs must at least have kept its description.
	t.match(likenesses[:len(likenesses)-1], t.Order, looks, ids, taken)
	for i := range ids {
		if ids[i] < 0 {
			ids[i], t.known = len(t.known), append(t.known, look{})
		}
		t.known[ids[i]] = looks[i]
	}
	t.reorder(ids, taken)
	t.latest = ids
	return ids
}

func (t *Tracker) match(by []func(look) look, candidates []int, looks []look, ids []int, taken map[int]bool) {
	for _, likeness := range by {
		if !slices.Contains(ids, -1) {
			return
		}
		free := map[look][]int{}
		for _, id := range candidates {
			if !taken[id] {
				free[likeness(t.known[id])] = append(free[likeness(t.known[id])], id)
			}
		}
		for i, l := range looks {
			if key := likeness(l); ids[i] < 0 && len(free[key]) > 0 {
				ids[i], free[key] = free[key][0], free[key][1:]
				taken[ids[i]] = true
			}
		}
	}
}

func (t *Tracker) reorder(ids []int, taken map[int]bool) {
	gone, neighbour := map[int][]int{}, -1
	for _, id := range t.Order {
		if taken[id] {
			neighbour = id
		} else {
			gone[neighbour] = append(gone[neighbour], id)
		}
	}
	t.Order = gone[-1]
	for _, id := range ids {
		t.Order = append(append(t.Order, id), gone[id]...)
	}
}
