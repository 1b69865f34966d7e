package runs

import (
	"slices"
	"strings"
	"sync"
	"unique"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/reports"
)

// So much of a failure is kept of each run.
const (
	longestMessage = 300
	mostCauses     = 5
	mostCases      = 100
)

// Outcome is what a history needs of a step in one run. Years of nights have half a million, so it is small.
type Outcome struct {
	*Heading
	Status   events.Status
	Duration float64
	// Tries is the most that one host needed. Those that a resume asked for after a pass do not count.
	Tries   int
	Message string
	Cause   *reports.Cause
	// Outage is the longest that a monitor saw, in seconds.
	Outage float64
	// Details is nil for most steps.
	Details *Details
}

// Heading says which step an outcome is of. All runs that have the step share it.
type Heading struct{ ID, Phase, Source, Description, Digest string }

// Details is what only some steps have.
type Details struct {
	// OtherCauses are those of hosts that did not fail as most did.
	OtherCauses []*reports.Cause
	// Cases counts the JUnit cases, and FailedCases has the first of those that failed, each name once.
	Cases       events.CaseCounts
	FailedCases []FailedCase
	// Watches has the monitors that made any try.
	Watches []Watch
}

// Watch is a monitor's longest outage and the longest that it allowed, in seconds.
type Watch struct {
	Description      string
	Longest, Allowed float64
}

// FailedCase is a JUnit case by its full name, with the first line of its message.
type FailedCase struct {
	Name, Reason string
}

// Causes returns the step's cause, and then those that only some of its hosts have.
func (o *Outcome) Causes() []*reports.Cause {
	switch {
	case o.Cause == nil:
		return nil
	case o.Details == nil:
		return []*reports.Cause{o.Cause}
	default:
		return append([]*reports.Cause{o.Cause}, o.Details.OtherCauses...)
	}
}

// headings has one *Heading for each Heading.
var headings sync.Map

// OutcomesOf returns an outcome for each step.
func OutcomesOf(steps []reports.Step) []Outcome {
	outcomes := make([]Outcome, len(steps))

	for i := range steps {
		step := &steps[i]
		heading := Heading{ID: step.ID, Phase: step.Phase, Source: step.Source, Description: step.Description, Digest: step.Digest}
		known, _ := headings.LoadOrStore(heading, &heading)

		outcomes[i] = Outcome{
			Heading: known.(*Heading), Status: shared(step.Status), Duration: step.Duration,
			Tries: triesOf(step), Cause: step.Cause,
		}

		if step.Message != "" {
			outcomes[i].Message = plain.Line(step.Message, longestMessage)
		}

		outcomes[i].addDetails(step)
	}

	return outcomes
}

func triesOf(step *reports.Step) int {
	most := step.Attempts
	for i := range step.Hosts {
		most = max(most, step.Hosts[i].Attempts)
	}

	return max(most-step.Reruns, min(most, 1))
}

func (o *Outcome) addDetails(step *reports.Step) {
	details := Details{OtherCauses: otherCauses(step), Cases: events.CountCases(step.Cases), FailedCases: failedCases(step)}

	for _, monitor := range step.Monitors {
		if monitor.Tries > 0 {
			o.Outage = max(o.Outage, monitor.LongestOutage)
			details.Watches = append(details.Watches, Watch{Description: monitor.Description, Longest: monitor.LongestOutage, Allowed: monitor.MaxOutage})
		}
	}

	if details.OtherCauses != nil || details.Watches != nil || len(step.Cases) > 0 {
		o.Details = new(details)
	}
}

func failedCases(step *reports.Step) []FailedCase {
	var failed []FailedCase

	for _, test := range step.Cases {
		if !test.Status.Bad() || len(failed) == mostCases {
			continue
		}

		reason, _, _ := strings.Cut(test.Message, "\n")
		name := test.FullName()

		// A case that fails every night says the same every night, so its words are shared.
		if !slices.ContainsFunc(failed, func(known FailedCase) bool { return known.Name == name }) {
			failed = append(failed, FailedCase{Name: shared(name), Reason: shared(plain.Line(reason, longestMessage))})
		}
	}

	return failed
}

func shared[T comparable](value T) T { return unique.Make(value).Value() }

func otherCauses(step *reports.Step) []*reports.Cause {
	var causes []*reports.Cause

	for i := range step.Hosts {
		own := step.Hosts[i].Cause
		if own == nil || len(causes) == mostCauses {
			continue
		}

		if !slices.ContainsFunc(causes, func(known *reports.Cause) bool { return known.Signature == own.Signature }) {
			causes = append(causes, own)
		}
	}

	return causes
}
