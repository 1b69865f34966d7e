// Package trends is what a series of runs says about each of its steps.
package trends

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/reports"
	"github.com/seatrial/seatrial/reports/internal/runs"
)

// The latest passes are held against those before them.
const recentPasses = 3

// buildLabel is the label that tells runs apart, unless they are ordered by another.
const buildLabel = "build"

// Outcome is how a step did in one run.
type Outcome = runs.Outcome

// Series is the runs of one scenario, or of one cell of its matrix, on one underlay.
type Series struct {
	Scenario string            `json:"scenario"`
	Underlay string            `json:"underlay"`
	Variant  map[string]string `json:"variant,omitempty"`
	Record
	// Runs has the oldest first.
	Runs   []Run    `json:"runs"`
	Steps  []*Step  `json:"steps"`
	Causes []*Cause `json:"causes"`

	key runs.Key
}

// Title names the series.
func (s *Series) Title() string { return s.key.String() }

// Run is a run of a series.
type Run struct {
	Name     string            `json:"name"`
	Status   events.Status     `json:"status"`
	Message  string            `json:"message,omitempty"`
	Started  time.Time         `json:"started"`
	Duration float64           `json:"duration_s"`
	Labels   map[string]string `json:"labels"`
	Caveats  []string          `json:"caveats"`
	Flaw     string            `json:"flaw,omitempty"`
	Dir      string            `json:"-"`
	// Build tells the run from the others of its series by its labels. It may be empty.
	Build string `json:"-"`

	variant map[string]string
}

// Describe returns a run without its steps.
func Describe(run *runs.Run) Run {
	return Run{
		Name: run.Name, Status: run.Status, Message: plain.Line(run.Message, 300), Started: run.Started, Duration: run.Duration,
		Labels: run.Labels, Caveats: run.Caveats, Flaw: run.Flaw, Dir: run.Dir, variant: run.Variant,
	}
}

// Record is how a step or a whole scenario has done.
type Record struct {
	// Ran leaves out the runs in which a step was skipped, interrupted or not reached.
	Ran      int     `json:"ran"`
	Passed   int     `json:"passed"`
	PassRate float64 `json:"pass_rate"`
	// Median is of the passes. Trend is the latest passes' median over that of the earlier, or 0 where there are too few.
	Median float64 `json:"median_s"`
	Trend  float64 `json:"trend,omitempty"`

	Durations []float64 `json:"-"`
}

// Step is a step, as it was in the last run that had it.
type Step struct {
	ID          string `json:"id"`
	Phase       string `json:"phase"`
	Source      string `json:"source"`
	Description string `json:"description"`
	// Removed is set where the latest run lacks the step.
	Removed bool `json:"removed,omitempty"`
	Record
	PassedOnRetry   int        `json:"passed_on_retry"`
	OnlyOnRetry     bool       `json:"only_on_retry"`
	Tolerated       int        `json:"tolerated"`
	AlwaysTolerated bool       `json:"always_tolerated"`
	Failures        []*Failure `json:"failures"`
	// Cases has the step's JUnit cases that have failed.
	Cases    []*Case    `json:"cases,omitempty"`
	Monitors []*Monitor `json:"monitors,omitempty"`
	// Outcomes has one entry for each run of the series, nil where the run lacks the step.
	Outcomes []*Outcome `json:"-"`

	lastPass *Run
}

// Failure is the runs in a row in which a step did not pass, tolerated or not.
type Failure struct {
	Began string `json:"began"`
	// LastPass is the run before it in which the step passed, and Fixed the first after it.
	LastPass string `json:"last_pass,omitempty"`
	Fixed    string `json:"fixed,omitempty"`
	Runs     int    `json:"runs"`
	// Status, Message and Cause are the latest. CauseBegan is the run since which it has had that cause.
	Status     events.Status  `json:"status"`
	Message    string         `json:"message"`
	Cause      *reports.Cause `json:"cause,omitempty"`
	CauseBegan string         `json:"cause_began,omitempty"`

	BeganIn, PassedIn *Run `json:"-"`

	causeBeganIn *Run
}

// Of sorts runs, which come oldest first, into series of at most the last so many; 0 is all.
func Of(all []*runs.Run, last int) []*Series { return seriesOf(all, last, buildLabel) }

// InOrderOf is [Of] with each series in the order of a label's values, whenever its runs started.
func InOrderOf(label string, all []*runs.Run, last int) []*Series {
	all = slices.Clone(all)
	runs.SortByLabel(all, label)

	return seriesOf(all, last, label)
}

func seriesOf(all []*runs.Run, last int, label string) []*Series {
	series := []*Series{}

	for _, members := range runs.BySeries(all) {
		from := max(0, len(members)-cmp.Or(last, len(members)))

		one := newSeries(members[from:])
		one.groupByCause(members[:from], members[from:])
		one.nameBuilds(label)

		series = append(series, one)
	}

	return series
}

// nameBuilds goes by the label, or for a run that lacks it by the labels that vary in the series.
func (s *Series) nameBuilds(label string) {
	varies := map[string]bool{}

	for _, run := range s.Runs {
		for key, value := range run.Labels {
			varies[key] = varies[key] || value != s.Runs[0].Labels[key]
		}
	}

	for i, run := range s.Runs {
		var values []string

		for _, key := range slices.Sorted(maps.Keys(run.Labels)) {
			if varies[key] {
				values = append(values, run.Labels[key])
			}
		}

		s.Runs[i].Build = plain.Line(cmp.Or(run.Labels[label], strings.Join(values, " ")), 60)
	}
}

func newSeries(members []*runs.Run) *Series {
	first := members[0]
	s := &Series{
		Scenario: first.Scenario, Underlay: first.Underlay, Variant: first.Variant, key: first.Key(),
		Runs: make([]Run, len(members)), Steps: []*Step{}, Causes: []*Cause{},
	}

	var tracker runs.Tracker
	var steps []*Step
	latest := 0
	for i, run := range members {
		s.Runs[i] = Describe(run)
		if s.Ran++; run.Status == events.Passed {
			s.Passed++
			// A run that left steps out says nothing of how long all of them take.
			if !slices.Contains(run.Caveats, "partial") {
				s.Durations = append(s.Durations, run.Duration)
			}
		}
		if len(run.Outcomes) == 0 {
			continue
		}
		latest = i
		for at, id := range tracker.Follow(run.Outcomes) {
			if id == len(steps) {
				steps = append(steps, &Step{Outcomes: make([]*Outcome, len(members)), Failures: []*Failure{}})
			}
			steps[id].Outcomes[i] = &run.Outcomes[at]
			steps[id].add(&s.Runs[i], &run.Outcomes[at])
		}
	}
	s.sum()
	for _, id := range tracker.Order {
		step := steps[id]
		step.sum()
		step.followCases(s.Runs)
		step.followMonitors(s.Runs)
		step.Removed = step.Outcomes[latest] == nil
		step.OnlyOnRetry, step.AlwaysTolerated = step.Passed > 0 && step.PassedOnRetry == step.Passed, step.Ran > 0 && step.Tolerated == step.Ran
		s.Steps = append(s.Steps, step)
	}
	return s
}

func (s *Step) add(run *Run, outcome *Outcome) {
	s.ID, s.Phase, s.Source, s.Description = outcome.ID, outcome.Phase, outcome.Source, outcome.Description
	failing := s.Failing()
	switch outcome.Status {
	case events.Passed:
		s.Ran, s.Passed, s.Durations, s.lastPass = s.Ran+1, s.Passed+1, append(s.Durations, outcome.Duration), run
		if Tries(outcome) > 1 {
			s.PassedOnRetry++
		}
		if failing != nil {
			failing.Fixed = run.Name
		}
	case events.Failed, events.Error, events.Tolerated:
		if s.Ran++; outcome.Status == events.Tolerated {
			s.Tolerated++
		}
		if failing == nil {
			failing = &Failure{Began: run.Name, BeganIn: run, PassedIn: s.lastPass}
			if s.Failures = append(s.Failures, failing); s.lastPass != nil {
				failing.LastPass = s.lastPass.Name
			}
		}

		failing.add(run, outcome)
	}
}

func (f *Failure) add(run *Run, outcome *Outcome) {
	hasNewCause := outcome.Cause != nil && (f.Cause == nil || f.Cause.Signature != outcome.Cause.Signature)
	if hasNewCause {
		f.CauseBegan = run.Name
		f.causeBeganIn = run
	}

	f.Runs++
	f.Status = outcome.Status
	f.Message = outcome.Message
	f.Cause = outcome.Cause
}

// Failing returns the failure that has not been fixed, or nil.
func (s *Step) Failing() *Failure {
	if last := len(s.Failures) - 1; last >= 0 && s.Failures[last].Fixed == "" {
		return s.Failures[last]
	}
	return nil
}

// Tries returns the most tries that one host needed. Those that a resume asked for after a pass do not count.
func Tries(outcome *Outcome) int { return outcome.Tries }

func (r *Record) sum() {
	rounded := func(value float64) float64 { return math.Round(value*1000) / 1000 }
	r.PassRate, r.Median = rounded(float64(r.Passed)/float64(max(r.Ran, 1))), rounded(runs.Median(r.Durations))
	if recent := min(recentPasses, len(r.Durations)/2); recent > 0 {
		split := len(r.Durations) - recent
		if earlier := runs.Median(r.Durations[:split]); earlier > 0 {
			r.Trend = rounded(runs.Median(r.Durations[split:]) / earlier)
		}
	}
}

// IsSlower reports whether a change in seconds is more than noise.
func IsSlower(before, after float64) bool { return after >= 1.25*before && after-before >= 1 }
