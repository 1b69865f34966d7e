package execute

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/runner/internal/journal"
	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/underlay"
)

// A step's message names this many ways in which its hosts failed, and this many hosts for each.
const (
	mostReasons    = 5
	mostNamedHosts = 5
)

// Outcome is how a try, a host, a step or a phase ended.
type Outcome struct {
	Status  events.Status
	Message string

	// stillRunning means that a command may still be running, so nothing may be tried again.
	stillRunning bool
	excuse       events.Excuse
	when         events.Answer
	// byMonitor means that only a monitor has failed the step.
	byMonitor bool
}

// Passed is the outcome of work with no fault.
var Passed = Outcome{Status: events.Passed}

func failed(format string, args ...any) Outcome {
	return Outcome{Status: events.Failed, Message: fmt.Sprintf(format, args...)}
}

func skipped(excuse events.Excuse, message string) Outcome {
	return Outcome{Status: events.Skipped, Message: message, excuse: excuse}
}

func outcomeOf(unit events.Unit) Outcome {
	return Outcome{Status: unit.Status, Message: unit.Message, stillRunning: unit.Open, excuse: unit.Excuse, when: unit.When}
}

// A real failure outranks a host that could not be reached.
var severity = map[events.Status]int{events.Error: 1, events.Failed: 2, events.Interrupted: 3}

// Worse returns the worse of two outcomes, and of equally bad ones the first.
func Worse(first, second Outcome) Outcome {
	worse := first
	if severity[second.Status] > severity[first.Status] {
		worse = second
	}

	worse.stillRunning = first.stillRunning || second.stillRunning

	return worse
}

// LimitError is why a context ended whose time, given by the scenario, ran out.
type LimitError string

func (e LimitError) Error() string { return string(e) }

// Stopped is the outcome of work whose context has ended.
func Stopped(ctx context.Context) Outcome {
	cause := context.Cause(ctx)
	_, isLimit := errors.AsType[LimitError](cause)

	switch {
	case isLimit:
		return failed("%v", cause)
	case errors.Is(cause, journal.ErrUnwritable), errors.Is(cause, underlay.ErrLeaseLost):
		return Outcome{Status: events.Error, Message: cause.Error()}
	case cause == nil, errors.Is(cause, context.Canceled):
		return Outcome{Status: events.Interrupted, Message: "interrupted"}
	default:
		return Outcome{Status: events.Interrupted, Message: cause.Error()}
	}
}

// combine makes one outcome of those of an action's hosts.
func combine(node *plan.Node, hosts []*underlay.Host, outcomes []Outcome) Outcome {
	result := Outcome{Status: events.Skipped}
	anyPassed := false

	for _, one := range outcomes {
		result = Worse(result, one)
		anyPassed = anyPassed || one.Status == events.Passed
	}

	if anyPassed && !result.Status.Bad() {
		return Passed
	}

	result = Outcome{Status: result.Status, Message: reasons(hosts, outcomes, result.Status), stillRunning: result.stillRunning}
	if result.Status.Bad() {
		return result
	}

	return judgeSkips(node, outcomes, result)
}

// judgeSkips is for an action that ran on no host. Some excuses are too weak for that.
func judgeSkips(node *plan.Node, outcomes []Outcome, result Outcome) Outcome {
	var answers []events.Answer

	anyUnreachable := false

	for _, one := range outcomes {
		anyUnreachable = anyUnreachable || one.excuse == events.Unreachable

		if one.excuse == events.ByWhen {
			answers = append(answers, one.when)
		}
	}

	switch {
	case anyUnreachable && answers == nil && !node.ID.IsCleanup():
		return Outcome{Status: events.Error, Message: "no host answered: " + result.Message}
	case node.Verifies && isFoundNowhere(answers):
		return failed("expected the condition in when to hold or not, found that on every host it exited with 126 or 127, as for a command that is not there")
	default:
		return result
	}
}

// isFoundNowhere reports whether the innermost condition that was asked lacked its command on every host that got to it.
func isFoundNowhere(answers []events.Answer) bool {
	deepest := 0
	for _, answer := range answers {
		deepest = max(deepest, answer.Depth)
	}

	return answers != nil && !slices.Contains(answers, events.Answer{Depth: deepest, NotFound: false})
}

// reasons has a line for each way in which hosts failed, or where none did, were skipped.
func reasons(hosts []*underlay.Host, outcomes []Outcome, status events.Status) string {
	var messages []string

	hostsOf := map[string][]string{}

	for i, one := range outcomes {
		if status.Bad() && !one.Status.Bad() {
			continue
		}

		if hostsOf[one.Message] == nil {
			messages = append(messages, one.Message)
		}

		hostsOf[one.Message] = append(hostsOf[one.Message], hosts[i].Name)
	}

	var lines []string

	for _, message := range messages[:min(len(messages), mostReasons)] {
		where := plain.Some(hostsOf[message], mostNamedHosts) + ": "

		if namesItsHost := strings.HasPrefix(message, "cannot reach "+where); namesItsHost {
			where = ""
		}

		lines = append(lines, where+message)
	}

	if len(messages) > mostReasons {
		lines = append(lines, fmt.Sprintf("and %d more", len(messages)-mostReasons))
	}

	return strings.Join(lines, "\n")
}
