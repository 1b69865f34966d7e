package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
)

const mostNamedInBatch = 5

// Monitor is the verdict on an entry of a step's during. It is an obligation whenever the step has run.
type Monitor struct {
	events.Monitor
	Status events.Status
	// Message has the finding in its first line.
	Message        string
	Outages, Gaps  []events.Outage
	Tries, Omitted int
}

// Longest returns the length of the longest outage.
func (m Monitor) Longest() time.Duration {
	var longest time.Duration
	for _, outage := range m.Outages {
		longest = max(longest, outage.Duration)
	}

	return longest
}

// MonitorFailure says why a step whose watch has just ended fails it, or returns "".
func MonitorFailure(state *events.State, step *events.Step) string {
	var failures []string

	for i := range step.Monitors {
		if monitor := judgeWatch(state, step, i); monitor.Status == events.Failed {
			failures = append(failures, monitor.Message)
		}
	}

	return strings.Join(slices.Compact(failures), "\n")
}

// judgeGroup is for a group with during, which has no obligation but its monitors.
func judgeGroup(state *events.State, group *events.Step) Action {
	action := Action{Step: group, Status: events.NotRun}
	action.addMonitors(state)

	for _, monitor := range action.Monitors {
		if outranks(monitor.Status, action.Status) {
			action.Status = monitor.Status
		}
	}

	if action.Status != events.Passed && action.Unmet == "" {
		action.Excuse = group.Excuse
	}

	return action
}

// addMonitors holds an action to its monitors, in every batch.
func (a *Action) addMonitors(state *events.State) {
	step := a.Step

	for i := range step.Monitors {
		whole := Monitor{Monitor: step.Monitors[i], Status: events.NotRun}

		for _, round := range append(slices.Clone(step.Past), step) {
			judged := judgeWatch(state, round, i)

			if judged.Status.Bad() && round.Excuse != "" && round.Status != events.Skipped {
				judged.Status = events.Tolerated
			}

			whole.absorb(judged)
		}

		a.Monitors = append(a.Monitors, whole)

		if whole.Status.Bad() || whole.Status == events.Tolerated {
			a.Message = cmp.Or(a.Message, whole.Message)
		}

		if whole.Status.Bad() {
			a.fail(whole.Message)
		}
	}
}

// fail takes a pass or an excuse away.
func (a *Action) fail(message string) {
	a.Unmet = cmp.Or(a.Unmet, message)
	a.Excuse = ""

	if a.Status == events.Passed || a.Status == events.Skipped {
		a.Status = events.Failed
		a.Message = message
	}
}

func (m *Monitor) absorb(round Monitor) {
	m.Outages = append(m.Outages, round.Outages...)
	m.Gaps = append(m.Gaps, round.Gaps...)
	m.Tries += round.Tries
	m.Omitted += round.Omitted

	if outranks(round.Status, m.Status) {
		m.Status = round.Status
		m.Message = round.Message
	}
}

// judgeWatch judges a monitor in one turn of its step: the only one, or that in one batch.
func judgeWatch(state *events.State, step *events.Step, index int) Monitor {
	if index >= len(step.Monitors) { // an edit has added it since this batch
		return Monitor{Status: events.Skipped, Gaps: []events.Outage{{Reason: "the monitor was added after this batch"}}}
	}

	monitor := Monitor{Monitor: step.Monitors[index]}
	watch := step.WatchOf(index)

	if watch != nil && step.Watching.Worked {
		monitor.Outages = watch.Outages
		monitor.Gaps = watch.Gaps
		monitor.Tries = watch.Tries
		monitor.Omitted = watch.Omitted
	}

	name := monitor.Description
	finding := ""
	hasEnded := step.Status != "" || watch != nil && !watch.Running

	switch {
	case !step.Watching.Worked && !hasEnded:
		monitor.Status = events.NotRun
	case !step.Watching.Worked && step.Watching.Uncleared != "":
		name = step.Watching.Uncleared
		monitor.Status = events.Failed
		finding = skippedAfterFailure
	case !step.Watching.Worked:
		monitor.Status = events.Skipped
	case watch == nil:
		monitor.Status = events.Failed
		finding = "nothing shows that it watched the step; `seatrial resume --from` runs the step again"
	default:
		monitor.Status, finding = judgeSights(state, monitor.Monitor, watch)
	}

	if suspect := skippedSuspect(state, step); monitor.Status == events.Passed && suspect != nil {
		name = step.Watching.Uncleared
		monitor.Status = events.Failed
		finding = "its outage began in step " + suspect.ID + ", which was then skipped; a failure is cleared only by passing"
	}

	if finding != "" {
		monitor.Message = fmt.Sprintf("monitor %q: %s", name, finding)
	}

	return monitor
}

// skippedSuspect returns an action that may have caused an earlier outage, and that the new run of its group has left out.
func skippedSuspect(state *events.State, group *events.Step) *events.Step {
	for _, key := range group.Watching.Owed {
		if step := state.Keyed(key); step != nil && step.Status == events.Skipped {
			return step
		}
	}

	return nil
}

func judgeSights(state *events.State, monitor events.Monitor, watch *events.Watch) (events.Status, string) {
	outage, isDown := watch.Fault(monitor)

	switch {
	case watch.Problem != "":
		return events.Failed, "it could not observe: " + watch.Problem
	case isDown && !watch.Answered:
		return events.Failed, "no try ever passed" + seenFrom(outage) + ": " + outage.Reason
	case isDown:
		return events.Failed, describeOutage(state, monitor, outage)
	case !watch.Complete:
		return events.Interrupted, "it made no last try"
	case !watch.Answered:
		return events.Failed, "it could not observe: none of its hosts was there to try from"
	default:
		return events.Passed, ""
	}
}

func seenFrom(outage events.Outage) string {
	if outage.Host == "" {
		return ""
	}

	return " from " + outage.Host
}

func describeOutage(state *events.State, monitor events.Monitor, outage events.Outage) string {
	length := "down for " + plain.Duration(outage.Duration)
	expected := "no outage"

	if monitor.MaxOutage > 0 {
		expected = "at most " + plain.Duration(time.Duration(monitor.MaxOutage*float64(time.Second)))
	}

	if outage.Open {
		length = "still down after " + plain.Duration(outage.Duration)
	}

	return fmt.Sprintf("%s%s, expected %s: %s\n%s", length, seenFrom(outage), expected, outage.Reason, describeStart(state, outage))
}

func describeStart(state *events.State, outage events.Outage) string {
	if len(outage.Steps) == 0 {
		return "it was down before the step began"
	}

	var suspects []string

	for _, id := range outage.Steps {
		if step := state.Step(id); step != nil {
			id += " (" + step.Description + ")"
		}

		suspects = append(suspects, id)
	}

	start := "it began in step " + strings.Join(suspects, " or ")
	if outage.Batch != nil {
		start += ", in the batch of " + plain.Some(outage.Batch, mostNamedInBatch)
	}

	return start
}

// hasGap reports whether a monitor of the action saw nothing for a time.
func (a Action) hasGap() bool {
	return slices.ContainsFunc(a.Monitors, func(monitor Monitor) bool { return len(monitor.Gaps) > 0 })
}
