package verdict

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/seatrial/seatrial/internal/events"
)

// ranking orders statuses by how much they say about an action that ran in several batches.
var ranking = []events.Status{events.NotRun, events.Skipped, events.Passed, events.Tolerated, events.Error, events.Failed, events.Interrupted}

func outranks(a, b events.Status) bool { return slices.Index(ranking, a) > slices.Index(ranking, b) }

// judgeBatches makes one verdict of an action in a rolling group, which owes a turn in every batch.
func judgeBatches(step, group *events.Step) Action {
	current := judgeRound(step)

	whole := current
	whole.Hosts = nil
	whole.Unmet = ""
	whole.MissedBatches = len(step.Past)+1 < len(group.Batches)

	hosts := hostList{places: map[string]int{}}
	ran := 0

	for batch, round := range append(slices.Clone(step.Past), step) {
		judged := judgeRound(round)
		if judged.Status != events.NotRun {
			ran++
		}

		if batch < len(group.Batches) { // an edit may have taken the last batch away
			whole.Unmet = cmp.Or(whole.Unmet, judged.Unmet)
		}

		whole.absorb(judged)

		for _, host := range judged.Hosts {
			hosts.merge(host)
		}
	}

	if ran < len(group.Batches) {
		whole.fallShort(current, fmt.Sprintf("it ran in %d of %d batches", ran, len(group.Batches)))
	}

	if step.OnBatch {
		whole.addOthers(&hosts, step, group, ran < len(group.Batches))
	}

	whole.Hosts = hosts.all

	return whole
}

// absorb lets the worst batch speak for the action.
func (a *Action) absorb(round Action) {
	a.Attempts = max(a.Attempts, round.Attempts)

	if outranks(round.Status, a.Status) {
		a.Status = round.Status
		a.Message = round.Message
		a.Excuse = cmp.Or(round.Excuse, a.Excuse)
		a.Log = round.Log
		a.Output = round.Output
		a.Clue = round.Clue
	}
}

// fallShort marks an action that some batches never reached. Only the tolerance of a group around it excuses that.
func (a *Action) fallShort(current Action, message string) {
	if !current.Status.Bad() && a.Status != events.Tolerated {
		a.Status = events.NotRun
		a.Message = message
	}

	if a.MissedBatches && current.Excuse == "" {
		a.Unmet = cmp.Or(a.Unmet, message)
	}
}

// addOthers lists the group's hosts that the action was never started on.
func (a *Action) addOthers(hosts *hostList, step, group *events.Step, cutShort bool) {
	if cutShort {
		for _, host := range slices.Concat(group.Batches...) {
			hosts.addIfNew(Obligation{Host: host, Status: events.NotRun, Excuse: step.Excuse})
		}
	}

	for _, host := range slices.Sorted(maps.Keys(group.Excused)) {
		hosts.addIfNew(Obligation{Host: host, Status: events.Skipped, Excuse: group.Excused[host]})

		if _, failed := step.Uncleared(host); failed && step.Excuse == "" {
			a.Unmet = cmp.Or(a.Unmet, host+": "+skippedAfterFailure)
		}
	}
}

// hostList has each host once, in the order in which they first came.
type hostList struct {
	all    []Obligation
	places map[string]int
}

func (l *hostList) addIfNew(host Obligation) bool {
	if _, known := l.places[host.Host]; known {
		return false
	}

	l.places[host.Host] = len(l.all)
	l.all = append(l.all, host)

	return true
}

// merge gives a host that the action ran on several times its worst result.
func (l *hostList) merge(host Obligation) {
	if l.addIfNew(host) {
		return
	}

	known := &l.all[l.places[host.Host]]
	attempts := max(known.Attempts, host.Attempts)

	if !outranks(known.Status, host.Status) {
		*known = host
	}

	known.Attempts = attempts
}
