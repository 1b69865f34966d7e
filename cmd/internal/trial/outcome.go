// Package trial runs a scenario again and again for a search, and says whether a run has failed as an earlier one did.
package trial

import (
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/reports"
)

// Invalid is the status of a trial whose plan is unsound, so that nothing ran.
const Invalid events.Status = "invalid"

// Failure is one cause in one step.
type Failure struct {
	Step      string `json:"step"`
	Source    string `json:"source"`
	Line      string `json:"line"`
	Signature string `json:"signature"`

	// neutral and neutralContext are the cause's line and context, without the value that the trial was given.
	neutral, neutralContext string
	// title is the step's description, and neutralTitle the same without that value.
	title, neutralTitle string
	// sharesSource means that a loop or an include has made several steps of the source.
	sharesSource bool
	// hosts are those on which the step failed.
	hosts []string
}

// Is reports whether two trials have failed alike.
// A signature leaves out a build's number but not its name, which is why the lines are compared too.
func (f Failure) Is(other Failure) bool {
	if f.Signature == other.Signature {
		return f.isInStepOf(other)
	}

	isSameStep := f.Step == other.Step && f.Source == other.Source

	return isSameStep && f.neutral != "" && f.neutral == other.neutral && agreeAsFarAsTheyGo(f.neutralContext, other.neutralContext)
}

// agreeAsFarAsTheyGo allows for long texts, which values of different lengths have had cut at different places.
func agreeAsFarAsTheyGo(a, b string) bool {
	startOfA, isACut := strings.CutSuffix(a, "…")
	startOfB, isBCut := strings.CutSuffix(b, "…")

	return a == b || isACut && strings.HasPrefix(startOfB, startOfA) || isBCut && strings.HasPrefix(startOfA, startOfB)
}

// isInStepOf allows for a template that moves a step, and for one that makes several of one line.
func (f Failure) isInStepOf(other Failure) bool {
	sameID := f.Step == other.Step
	sameSource := f.Source == other.Source
	sourceTells := !f.sharesSource && !other.sharesSource

	if sameSource && sourceTells {
		return true
	}

	return (sameID || sameSource) && (f.title == other.title || f.neutralTitle == other.neutralTitle)
}

// Outcome is how a trial ended.
type Outcome struct {
	Status events.Status
	// Why says in a line why it did not pass.
	Why string
	// Dir is the run's folder, if there is a run.
	Dir string
	// Failures is in the order of the steps, each with the cause of most of its hosts first.
	Failures []Failure
	// Steps is all that the run has.
	Steps []reports.Step

	// unchecked is the run's caveat of that name.
	unchecked bool
}

// OutcomeOf returns the outcome of a run. value is what the search gave its templates, or "".
func OutcomeOf(result *reports.Result, dir, value string) Outcome {
	outcome := Outcome{Status: result.Status, Why: result.Message, Dir: dir, Steps: result.Steps}
	outcome.unchecked = slices.Contains(result.Caveats, events.Unchecked)

	if result.Status != events.Failed {
		return outcome
	}

	for _, step := range result.Steps {
		if step.Status != events.Failed || step.Phase == stepid.OnFailure {
			continue
		}

		outcome.add(step, step.Cause, value)

		for _, host := range step.Hosts {
			if host.Status == events.Failed {
				outcome.add(step, host.Cause, value)
			}
		}
	}

	if len(outcome.Failures) > 0 {
		outcome.Why = "step " + outcome.Failures[0].Step + ": " + outcome.Failures[0].Line
	}

	return outcome
}

func (o *Outcome) add(step reports.Step, cause *reports.Cause, value string) {
	if cause == nil {
		return
	}

	failure := Failure{Step: step.ID, Source: step.Source, Line: cause.Line, Signature: cause.Signature}

	failure.title = step.Description
	failure.neutralTitle = step.Description

	if value != "" {
		failure.neutralTitle = strings.ReplaceAll(step.Description, value, "\x00")
	}

	failure.sharesSource = slices.ContainsFunc(o.Steps, func(other reports.Step) bool { return other.Source == step.Source && other.ID != step.ID })

	for _, host := range step.Hosts {
		if host.Status == events.Failed {
			failure.hosts = append(failure.hosts, host.Name)
		}
	}

	// Only a name needs this. A number could as well be an exit code.
	if strings.Trim(value, "0123456789") != "" {
		failure.neutral = strings.ReplaceAll(cause.Line, value, "\x00")
		failure.neutralContext = strings.ReplaceAll(cause.Context, value, "\x00")
	}

	if !o.Has(failure) {
		o.Failures = append(o.Failures, failure)
	}
}

// Has reports whether the trial has failed in this way, maybe among others.
func (o Outcome) Has(failure Failure) bool { return slices.ContainsFunc(o.Failures, failure.Is) }

// passed reports whether the step of another trial's failure has passed in this one.
func (o Outcome) passed(failure Failure) bool {
	return slices.ContainsFunc(o.Steps, func(step reports.Step) bool { return step.ID == failure.Step && step.Status == events.Passed })
}

// Overlooked reports whether the run has left out the check that failed in another trial, or all hosts that it failed on.
func (o Outcome) Overlooked(failure Failure) bool {
	at := slices.IndexFunc(o.Steps, func(step reports.Step) bool { return step.ID == failure.Step })
	if !o.unchecked || at < 0 {
		return false
	}

	step := o.Steps[at]
	wasAsked := func(host reports.Host) bool {
		return host.Status != events.Skipped && slices.Contains(failure.hosts, host.Name)
	}

	return step.Status == events.Skipped || len(failure.hosts) > 0 && !slices.ContainsFunc(step.Hosts, wasAsked)
}
