// Package bisect finds the first value of a variable with which a scenario fails as it does with the last.
package bisect

import (
	"fmt"
	"maps"
	"slices"

	"github.com/seatrial/seatrial/cmd/internal/trial"
	"github.com/seatrial/seatrial/internal/events"
)

// mostLabErrors is how many values in a row may end in a lab error before the lab itself is taken to be broken.
const mostLabErrors = 5

// Verdict is what one run says of its value.
type Verdict string

// A run that is set aside says nothing.
const (
	Good     Verdict = "good"
	Bad      Verdict = "bad"
	SetAside Verdict = "set_aside"
)

// Report is what a search has found, as --json prints it.
type Report struct {
	Version int    `json:"version"`
	Key     string `json:"key"`
	// LastGood is "" where no value has passed, and FirstBad where the last value has not failed.
	LastGood string `json:"last_good"`
	FirstBad string `json:"first_bad"`
	// Undecided has the values between them, any of which may be the true first.
	Undecided []string       `json:"undecided"`
	Cause     *trial.Failure `json:"cause,omitempty"`
	Runs      []Run          `json:"runs"`
}

// Run is one trial of a search.
type Run struct {
	Value   string        `json:"value"`
	Verdict Verdict       `json:"verdict"`
	Status  events.Status `json:"status"`
	Why     string        `json:"why,omitempty"`
	Dir     string        `json:"dir,omitempty"`
}

// Exact reports whether the search has found a good value and the bad one right after it.
func (r Report) Exact() bool { return r.LastGood != "" && r.FirstBad != "" && len(r.Undecided) == 0 }

// search is the rule alone. It gives the same tries for the same outcomes, which lets it be replayed.
type search struct {
	Over
	repeat int
	// try makes a value's nth run, counted from 0, and heard gets each verdict.
	try   func(value string, n int) (trial.Outcome, error)
	heard func(Run)

	target *trial.Failure
	// steady means that the last value never passed the target's step.
	steady bool
	// good and bad are indexes, and good is -1 until a value has passed.
	good, bad int
	aside     map[int]bool
	runs      []Run
}

// run returns what is known so far also with an error.
func (s *search) run() (Report, error) {
	s.good = -1
	s.bad = len(s.Values) - 1
	s.aside = map[int]bool{}

	err := s.findTarget()
	if err == nil {
		err = s.narrow()
	}

	return s.report(), err
}

// findTarget makes all the runs of the last value, since the first failure may be a flake.
func (s *search) findTarget() error {
	last := s.Values[s.bad]

	outcomes, err := trial.Survey(s.Key+"="+last, s.repeat, func(n int) (trial.Outcome, error) { return s.try(last, n) })
	if err != nil {
		return err
	}

	if target, found := trial.Target(outcomes); found {
		s.target = &target
		s.steady = trial.IsSteady(target, outcomes)
	}

	for _, outcome := range outcomes {
		s.record(last, outcome)
	}

	if s.target == nil {
		return trial.NoTarget(s.Key+"="+last, outcomes)
	}

	return nil
}

func (s *search) narrow() error {
	labErrors := 0

	for next := s.next(); next >= 0; next = s.next() {
		verdict, err := s.judge(s.Values[next])
		if err != nil {
			return err
		}

		switch verdict {
		case Good:
			s.good = next
		case Bad:
			s.bad = next
		case SetAside:
			s.aside[next] = true
		}

		latest := s.runs[len(s.runs)-1]

		labErrors++
		if verdict != SetAside || latest.Status != events.Error {
			labErrors = 0
		}

		if labErrors == mostLabErrors && s.next() >= 0 {
			return fmt.Errorf("%w, for %d values in a row: %s", trial.ErrLab, labErrors, latest.Why)
		}
	}

	return nil
}

// next returns the middle of the widest gap of untried values, or -1. Broken builds come in runs, so it keeps away from those set aside.
func (s *search) next() int {
	next := -1
	widest := 1
	from := s.good

	for _, to := range append(slices.Sorted(maps.Keys(s.aside)), s.bad) {
		if to <= s.good || to > s.bad {
			continue
		}

		if to-from > widest {
			widest = to - from
			next = from + widest/2
		}

		from = to
	}

	return next
}

// judge runs a value until it has shown the cause, or has passed or been set aside repeat times.
func (s *search) judge(value string) (Verdict, error) {
	counts := map[Verdict]int{}

	for n := 0; counts[Good] < s.repeat && counts[SetAside] < s.repeat; n++ {
		outcome, err := s.try(value, n)
		if err != nil {
			return "", err
		}

		verdict := s.record(value, outcome)
		if verdict == Bad || outcome.Status == trial.Invalid {
			return verdict, nil
		}

		counts[verdict]++
	}

	// One pass rules out a failure that comes every time, and only all of them one that comes at times.
	if counts[Good] == s.repeat || counts[Good] > 0 && s.steady {
		return Good, nil
	}

	return SetAside, nil
}

func (s *search) record(value string, outcome trial.Outcome) Verdict {
	run := Run{Value: value, Verdict: SetAside, Status: outcome.Status, Why: outcome.Why, Dir: outcome.Dir}

	switch {
	case outcome.Status == events.Passed && s.target != nil && outcome.Overlooked(*s.target):
		run.Why = "step " + s.target.Step + " was skipped where it fails, since those hosts were off or out of reach"
	case outcome.Status == events.Passed:
		run.Verdict = Good
	case s.target != nil && outcome.Has(*s.target):
		run.Verdict = Bad
	}

	s.runs = append(s.runs, run)
	s.heard(run)

	return run.Verdict
}

func (s *search) report() Report {
	report := Report{Version: 1, Key: s.Key, Cause: s.target, Undecided: []string{}, Runs: append([]Run{}, s.runs...)}
	if s.target == nil {
		return report
	}

	report.FirstBad = s.Values[s.bad]
	report.Undecided = append(report.Undecided, s.Values[s.good+1:s.bad]...)

	if s.good >= 0 {
		report.LastGood = s.Values[s.good]
	}

	return report
}
