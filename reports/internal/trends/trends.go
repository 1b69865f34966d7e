// Package trends is what a series of runs says about each of its steps.
package trends

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/reports"
	"github.com/seatrial/seatrial/reports/internal/runs"
)

// The latest passes are held against those before them.
const recentPasses = 3

// Series is the runs of one scenario on one underlay.
type Series struct {
	Scenario string `json:"scenario"`
	Underlay string `json:"underlay"`
	Record
	// Runs has the oldest first.
	Runs  []Run   `json:"runs"`
	Steps []*Step `json:"steps"`
}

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
}

// Describe returns a run without its steps.
func Describe(run *runs.Run) Run {
	return Run{run.Name, run.Status, plain.Line(run.Message, 300), run.Started, run.Duration, run.Labels, run.Caveats, run.Flaw, run.Dir}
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
	// Outcomes has one entry for each run of the series, nil where the run lacks the step.
	Outcomes []*reports.Step `json:"-"`

	lastPass *Run
}

// Failure is the runs in a row in which a step did not pass, tolerated or not.
type Failure struct {
	Began string `json:"began"`
	// LastPass is the run before it in which the step passed, and Fixed the first after it.
	LastPass string `json:"last_pass,omitempty"`
	Fixed    string `json:"fixed,omitempty"`
	Runs     int    `json:"runs"`
	// Status and Message are the latest.
	Status  events.Status `json:"status"`
	Message string        `json:"message"`

	BeganIn, PassedIn *Run `json:"-"`
}

// Of sorts runs, which come oldest first, into series of at most the last so many; 0 is all.
func Of(all []*runs.Run, last int) []*Series {
	byName := map[[2]string][]*runs.Run{}
	for _, run := range all {
		byName[[2]string{run.Scenario, run.Underlay}] = append(byName[[2]string{run.Scenario, run.Underlay}], run)
	}
	series := []*Series{}
	for _, members := range byName {
		series = append(series, newSeries(members[max(0, len(members)-cmp.Or(last, len(members))):]))
	}
	slices.SortFunc(series, func(a, b *Series) int {
		return cmp.Or(cmp.Compare(a.Scenario, b.Scenario), cmp.Compare(a.Underlay, b.Underlay))
	})
	return series
}

func newSeries(members []*runs.Run) *Series {
	s := &Series{Scenario: members[0].Scenario, Underlay: members[0].Underlay, Runs: make([]Run, len(members)), Steps: []*Step{}}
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
		if len(run.Steps) == 0 {
			continue
		}
		latest = i
		for at, id := range tracker.Follow(run.Steps) {
			if id == len(steps) {
				steps = append(steps, &Step{Outcomes: make([]*reports.Step, len(members)), Failures: []*Failure{}})
			}
			steps[id].Outcomes[i] = &run.Steps[at]
			steps[id].add(&s.Runs[i], &run.Steps[at])
		}
	}
	s.sum()
	for _, id := range tracker.Order {
		step := steps[id]
		step.sum()
		step.Removed = step.Outcomes[latest] == nil
		step.OnlyOnRetry, step.AlwaysTolerated = step.Passed > 0 && step.PassedOnRetry == step.Passed, step.Ran > 0 && step.Tolerated == step.Ran
		if failing := step.Failing(); failing != nil {
			failing.Message = plain.Line(failing.Message, 300)
		}
		s.Steps = append(s.Steps, step)
	}
	return s
}

func (s *Step) add(run *Run, outcome *reports.Step) {
	s.ID, s.Phase, s.Source, s.Description = outcome.ID, outcome.Phase, outcome.Source, outcome.Description
	failing := s.Failing()
	switch outcome.Status {
	case events.Passed:
		s.Ran, s.Passed, s.Durations, s.lastPass = s.Ran+1, s.Passed+1, append(s.Durations, outcome.Duration), run
		if Tries(outcome) > 1 {
			s.PassedOnRetry++
		}
		if failing != nil {
			failing.Fixed, failing.Message = run.Name, plain.Line(failing.Message, 300)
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
		failing.Runs, failing.Status, failing.Message = failing.Runs+1, outcome.Status, outcome.Message
	}
}

// Failing returns the failure that has not been fixed, or nil.
func (s *Step) Failing() *Failure {
	if last := len(s.Failures) - 1; last >= 0 && s.Failures[last].Fixed == "" {
		return s.Failures[last]
	}
	return nil
}

// Tries returns the most tries that one host needed. Those that a resume asked for after a pass do not count.
func Tries(step *reports.Step) int {
	most := step.Attempts
	for i := range step.Hosts {
		most = max(most, step.Hosts[i].Attempts)
	}

	return max(most-step.Reruns, min(most, 1))
}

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
