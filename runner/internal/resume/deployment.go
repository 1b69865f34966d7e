package resume

import (
	"fmt"
	"slices"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
)

// deployment decides a list of the phase steps. With ended, its group will not run any of it again.
func (r *reconciler) deployment(pairs []*pair, ended bool) {
	done := lastDone(pairs)

	for i, one := range pairs {
		r.reachedFrom = r.reachedFrom || one.after != nil && one.after.Place() == r.From

		switch {
		case r.reachedFrom:
			r.restart(one)
		case one.after == nil:
			walk([]*pair{one}, r.removed)
			r.checkNotMistaken(one, pairs)
		case one.before == nil:
			r.added(one, ended, r.Force && (i < done || hasMoved(one, pairs)))
		case !ended && one.needsNewWatch():
			r.deploys = true
			r.reachedFrom = one.after.Place().Holds(r.From)
			r.restart(one)
		case one.after.IsGroup():
			r.group(one, ended)
		default:
			r.action(one, ended)
		}
	}
}

// needsNewWatch reports whether a step must run again as a whole, to clear an outage. An edit of a group's during may have done that.
func (p *pair) needsNewWatch() bool {
	return p.before.state.HasEndedInOutage() && (!p.after.IsGroup() || !p.isEdited() || p.hasMovedMonitor())
}

// hasMovedMonitor reports whether a monitor has another place in its list, which parts it from what it has seen.
func (p *pair) hasMovedMonitor() bool {
	for was, before := range p.before.Monitors {
		isSame := func(after events.Monitor) bool { return after.Fingerprint == before.Fingerprint }
		hasStayed := was < len(p.after.Monitors) && isSame(p.after.Monitors[was])

		if !hasStayed && slices.ContainsFunc(p.after.Monitors, isSame) {
			return true
		}
	}

	return false
}

// lastDone returns the index of the last step of a list that has run, or -1.
func lastDone(pairs []*pair) int {
	for i, one := range slices.Backward(pairs) {
		if one.before != nil && one.before.hasRun() {
			return i
		}
	}

	return -1
}

// hasMoved reports whether an added step is one that has run, and was removed elsewhere in its list.
func hasMoved(added *pair, list []*pair) bool {
	return slices.ContainsFunc(list, func(other *pair) bool {
		return other.after == nil && other.before.hasRun() && other.before.signature == added.after.signature
	})
}

func (r *reconciler) removed(one *pair) {
	before := one.before
	isUnderWay := !r.afterFailure && before.hasBegun()

	if !before.hasRun() && !isUnderWay {
		r.decide(one, Reset)

		return
	}

	r.decide(one, Keep)

	if !before.IsGroup() {
		r.conflict(before, "was removed")
	}
}

// checkNotMistaken refuses to guess which of two like steps is left, where one had passed and the other had not.
func (r *reconciler) checkNotMistaken(removed *pair, list []*pair) {
	if !r.Force || removed.before.state.EndedWell() || !removed.before.hasBegun() {
		return
	}

	hasTwin := slices.ContainsFunc(list, func(other *pair) bool {
		return other.before != nil && other.after != nil && other.before.hasRun() && other.before.signature == removed.before.signature
	})
	othersRemoved := slices.ContainsFunc(list, func(other *pair) bool { return other.after == nil && other.before.hasRun() })

	if hasTwin && othersRemoved {
		r.err = fmt.Errorf("step %s (%s), where the run stopped, cannot be told from one like it that has passed; undo one of the edits, or name it with --from",
			removed.before.ID, removed.before.Description)
	}
}

func (r *reconciler) added(one *pair, ended, passOver bool) {
	if ended {
		r.conflict(one.after, "was added to a group that has ended")
	}

	if !ended && !passOver || one.after.Place().Holds(r.From) {
		r.deploys = true
		r.reachedFrom = r.reachedFrom || one.after.Place().Holds(r.From)

		return
	}

	walk([]*pair{one}, func(inner *pair) { r.decide(inner, PassOver) })
}

func (r *reconciler) group(one *pair, ended bool) {
	state := one.before.state
	holdsFrom := one.after.Place().Holds(r.From)

	if (ended || state.EndedWell()) && !holdsFrom {
		r.checkNoNewHosts(one)
		r.deployment(one.steps, true)
		r.deployment(one.finally, true)

		return
	}

	r.deploys = true

	// Nothing is on record of its batches, its faults or its finally.
	if holdsFrom && state.Reused {
		r.err = fmt.Errorf("--from: step %s is in a group that a checkpoint stood in for; name the group, %s, to run it", r.From, one.after.ID)

		return
	}

	if holdsFrom && state.EndedWell() && state.Batches != nil {
		r.err = fmt.Errorf("--from: step %s is in a rolling group that has done all its batches; name the group, %s, to do them again", r.From, one.after.ID)
	}

	if !r.afterFailure && !holdsFrom {
		r.deployment(one.steps, one.hasLastTryEnded() || one.hasFinallyRun())
		r.deployment(one.finally, one.hasLastTryEnded())

		return
	}

	r.decide(one, Reopen)

	// Its finally may have undone what its steps set up. And a group that is retried as a whole is resumed as a whole.
	if one.hasFinallyRun() || state.Tries != 1 && state.Status == events.Failed {
		r.restart(one.steps...)
		r.reachedFrom = r.reachedFrom || holdsFrom
	} else {
		r.deployment(one.steps, false)
	}

	r.restart(one.finally...)
}

func (r *reconciler) action(one *pair, ended bool) {
	before := one.before

	switch {
	case before.hasRun():
		r.keepResult(one)
	case before.state.EndedWell() && !ended && one.mayNowRun():
		r.deploys = true
		r.decide(one, Reset)
	case before.state.EndedWell() || ended && !before.hasBegun():
	case !r.afterFailure && (before.hasBegun() || before.state.Status != ""):
		r.deploys = true
		r.keepResult(one)
		r.keep(one)
	default:
		r.deploys = true
		r.retry(one)
	}
}

// mayNowRun reports whether an edit may have taken away a skipped action's excuse.
func (p *pair) mayNowRun() bool { return p.isEdited() || p.hasOtherHosts() }

// keepResult refuses to let a result stand for an action that is no longer the one that ran.
func (r *reconciler) keepResult(one *pair) {
	if one.isEdited() {
		r.conflict(one.before, "was edited")

		return
	}

	if one.before.state.EndedWell() || one.hasLastTryEnded() {
		r.checkNoNewHosts(one)
	}
}

func (r *reconciler) checkNoNewHosts(one *pair) {
	if !one.hasOtherHosts() || one.before.state.Status == events.Skipped && !one.before.state.Reused {
		return
	}

	newHosts := slices.DeleteFunc(r.FixedHosts(one.after.Place()), one.before.accountsFor)
	if len(newHosts) > 0 {
		r.conflict(one.before, "has not run on its new hosts: "+plain.Some(newHosts, 5))
	}
}

// retry is for an action that failed, or has not begun.
func (r *reconciler) retry(one *pair) {
	state := one.before.state

	// A pass on all hosts together says nothing of others.
	isOutdated := one.isEdited() || one.hasOtherHosts() && one.hasLastTryEnded()

	switch {
	case isOutdated:
		r.decide(one, Reset)
	case r.afterFailure && (one.before.hasBegun() || len(state.Hosts) > 0), state.Status != "", state.Excuse != "":
		r.decide(one, Reopen)
	}
}
