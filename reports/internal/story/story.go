// Package story is a run as it unfolded: its result with the tries, the times
// and the evidence that explain it. Its size is bounded for each step.
package story

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/cause"
	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/jsonl"
	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/reports"
)

// Story is a run. Its times count from the start, and leave out the wait for a resume.
type Story struct {
	*reports.Result
	Dir, Program string
	// Topology is never nil.
	Topology *events.Topology
	// Crashed is set for a run that has no end.
	Crashed bool
	Length  time.Duration
	// LabUp is when the lab was up, or else the run's end.
	LabUp time.Duration
	// Actions are in the order of the result's steps.
	Actions  []*Action
	Tables   []Table
	Evidence []Evidence
}

// Action is a step that is no group.
type Action struct {
	*reports.Step
	// Group names the innermost group that has a description or is an included file.
	Group   string
	Ran     bool
	Span    Span
	Notices []string
	// Lanes has the hosts that had trouble first. Omitted counts those that were dropped.
	Lanes   []*Lane
	Omitted int
	// Parent is the group that holds the action, or nil.
	Parent *events.Step
	// Retried is set where a try failed and another followed.
	Retried bool
	// Lost is the most time that one host spent on tries that were repeated, and on the pauses after them.
	Lost time.Duration

	byHost map[string]*Lane
}

// Span is a stretch of the run.
type Span struct{ From, To time.Duration }

// Length returns how long the span lasted.
func (s Span) Length() time.Duration { return max(0, s.To-s.From) }

// Table is a table with the step that saw it.
type Table struct {
	events.Table
	Step string
}

// Evidence is a piece of diagnostics with the step whose failure it is about.
type Evidence struct {
	events.Evidence
	Step string
	// Stale is set for what was collected before the last resume.
	Stale bool
}

// Read folds the journal of a run's folder.
func Read(dir string) (*Story, error) { return read(dir, func(*events.State) {}) }

// read lets adjust change the state before it is judged.
func read(dir string, adjust func(*events.State)) (*Story, error) {
	f := folder{Story: &Story{Dir: dir, LabUp: -1}, actions: map[string]*Action{}}
	path := filepath.Join(dir, events.FileName)
	if _, err := jsonl.Read(path, f.apply); err != nil {
		return nil, err
	}
	if f.state.Run == nil {
		return nil, fmt.Errorf("%s holds no run", path)
	}

	cause.AddClues(&f.state, dir)
	adjust(&f.state)
	f.finish()

	return f.Story, nil
}

// Failures returns the actions that kept the run from passing, the one that ended first ahead.
func (s *Story) Failures() []*Action {
	var failures []*Action
	for _, action := range s.Actions {
		if action.Status.Bad() && action.Phase != "on_failure" {
			failures = append(failures, action)
		}
	}

	slices.SortStableFunc(failures, func(a, b *Action) int { return cmp.Compare(s.endOf(a), s.endOf(b)) })

	return failures
}

// endOf has a group's monitors end just after the last step that they watched.
func (s *Story) endOf(action *Action) time.Duration {
	end := action.Span.To

	if len(action.Monitors) == 0 {
		return end
	}

	for _, inner := range s.Actions {
		if inner != action && stepid.ID(action.ID).Holds(stepid.ID(inner.ID)) {
			end = max(end, inner.Span.To+1)
		}
	}

	return end
}

// Leads returns the evidence that most likely explains why the run did not pass.
func (s *Story) Leads() []Evidence {
	var leads []Evidence
	failing := map[string]bool{"": s.Status != events.Passed}
	for _, action := range s.Failures() {
		failing[action.ID] = true
	}
	for _, evidence := range s.Evidence {
		if evidence.Lead && !evidence.Stale && evidence.File != "" && failing[evidence.Step] {
			leads = append(leads, evidence)
		}
	}
	return leads
}
