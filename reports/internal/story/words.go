package story

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/reports"
)

// Word returns a status as people say it.
func Word(status events.Status) string {
	return cmp.Or(map[events.Status]string{events.Error: "lab error", events.NotRun: "not run"}[status], string(status))
}

// Sign returns a mark for a status, so that colour is never the only clue.
func Sign(status events.Status) string {
	return cmp.Or(map[events.Status]string{
		events.Passed: "✓", events.Failed: "✕", events.Error: "!", events.Interrupted: "■", events.Tolerated: "~", events.Skipped: "–",
	}[status], "·")
}

// Seconds writes a duration of result.json.
func Seconds(seconds float64) string {
	return plain.Duration(time.Duration(seconds * float64(time.Second)))
}

// Labels returns K=V for each label, in order.
func Labels(labels map[string]string) []string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, plain.Line(key+"="+labels[key], 200))
	}
	return pairs
}

// Caveat says what a caveat takes from a pass.
func Caveat(name string) string {
	return cmp.Or(map[string]string{
		"partial":    "some steps were left out",
		"reused":     "the lab was up before the run",
		"edited":     "steps, their hosts or their files were changed before a resume",
		"rehearsal":  "it ran on stand-ins for the underlay's hosts",
		"unverified": "nothing was verified",
		"resumed":    "a step failed, and the run was resumed",
		"unchecked":  "a check ran on no host, a monitor has a gap, or a step went on without its fault",
	}[name], "this release does not know it")
}

// Verdict returns the run's status as a heading.
func (s *Story) Verdict() string {
	word := plain.Line(cmp.Or(Word(s.Status), "unknown"), 40)
	if word != "" && word[0] < 0x80 {
		word = strings.ToUpper(word[:1]) + word[1:]
	}
	return word
}

// Headline says in one sentence how the run went.
func (s *Story) Headline() string {
	failures := s.Failures()
	switch {
	case s.Status == events.Passed:
		return s.passedHeadline()
	case s.Crashed && len(failures) > 0 && failures[0].Status == events.Interrupted:
		return fmt.Sprintf("The run stops at %s: it crashed, or it is still going.", failures[0].Name())
	case len(failures) == 0:
		first, _, _ := strings.Cut(s.Message, "\n")
		return "No step failed, but " + strings.TrimSuffix(plain.Line(strings.Replace(first, "interrupted", "the run was interrupted", 1), longestNote), ".") + "."
	}
	first := failures[0]
	verb := cmp.Or(map[events.Status]string{events.Error: "met a lab error", events.Interrupted: "was interrupted"}[first.Status], "failed")
	text := "S" + first.Name()[1:] + " " + verb
	if hosts := first.FailedHosts(); len(hosts) > 0 {
		text += " on " + plain.Some(hosts, 3)
	}
	if tries := first.Tries(); tries > 1 {
		text += fmt.Sprintf(" after %d tries", tries)
	}
	return text + "."
}

func (s *Story) passedHeadline() string {
	counts, retried := s.Counts(), 0
	for _, action := range s.Actions {
		if action.Retried && action.Status == events.Passed {
			retried++
		}
	}
	text := plain.Count(counts[events.Passed], "step") + " passed"
	if retried > 0 {
		text += fmt.Sprintf(", %d of them on a retry", retried)
	}
	if counts[events.Tolerated] > 0 {
		text += fmt.Sprintf(". %d failed and %s tolerated", counts[events.Tolerated], map[bool]string{true: "was", false: "were"}[counts[events.Tolerated] == 1])
	}
	return text + "."
}

// Counts returns how many actions ended in each way. What on_failure had no cause to run is left out.
func (s *Story) Counts() map[events.Status]int {
	counts := map[events.Status]int{}
	for _, action := range s.Actions {
		if action.Needed() {
			counts[action.Status]++
		}
	}
	return counts
}

// Statuses lists the ways in which a step can end, the worst first.
func Statuses() []events.Status {
	return []events.Status{events.Failed, events.Error, events.Interrupted, events.Tolerated, events.Passed, events.Skipped, events.NotRun}
}

// Needed is false for a step of on_failure that did not run.
func (a *Action) Needed() bool { return a.Phase != "on_failure" || a.Status != events.NotRun }

// Name returns the action's id and description, for the middle of a sentence.
func (a *Action) Name() string {
	return fmt.Sprintf("step %s “%s”", plain.Line(a.ID, 60), plain.Line(a.Description, 120))
}

// FailedHosts names the hosts on which the action did not pass.
func (a *Action) FailedHosts() []string {
	var names []string
	for _, host := range a.Hosts {
		if host.Status.Bad() || host.Status == events.Tolerated {
			names = append(names, plain.Line(host.Name, 80))
		}
	}
	return names
}

// Tries returns the most tries that one host had.
func (a *Action) Tries() int {
	most := a.Attempts
	for _, host := range a.Hosts {
		most = max(most, host.Attempts)
	}
	return most
}

// Reason says why the action failed: its message, and its cause where that says more.
func (a *Action) Reason() string { return Reason(a.Message, a.Cause) }

// Reason adds a cause's line to a message that lacks it.
func Reason(message string, cause *reports.Cause) string {
	message = plain.Line(message, 4*longestNote)

	if cause == nil || strings.Contains(message, strings.TrimSuffix(cause.Line, "…")) {
		return message
	}

	return fmt.Sprintf("%s (%s)", cause.Line, message)
}

// Note says why an action that did not fail is worth a look, or is empty.
func (a *Action) Note() string {
	switch {
	case a.Status == events.Tolerated:
		return "Tolerated: " + plain.Line(a.Reason(), longestNote)
	case a.Status == events.Passed && a.Retried:
		for _, lane := range a.Lanes {
			for _, try := range lane.Tries {
				if try.Status.Bad() {
					return fmt.Sprintf("Passed on try %d, after: %s", lane.Count, strings.TrimPrefix(plain.Line(lane.Host, 80)+": "+try.Message, ": "))
				}
			}
		}
		return "Passed on a retry"
	case len(a.Warnings) > 1 && !a.Status.Bad():
		return fmt.Sprintf("%d warnings: %s", len(a.Warnings), plain.Line(a.Warnings[0], longestNote))
	case len(a.Warnings) == 1 && !a.Status.Bad():
		return "Warning: " + plain.Line(a.Warnings[0], longestNote)
	}
	return ""
}
