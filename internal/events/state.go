package events

import (
	"fmt"
	"slices"
	"time"
)

// State is a run as far as its events go. The zero value is a run that has not started.
type State struct {
	Run *Run
	Lab *Lab
	// Status is how the run recorded its end. It is empty while the run goes on, and after a crash.
	Status   Status
	Message  string
	Caveats  []string
	Warnings []string
	Started  time.Time
	// Duration leaves out the time between a run's end and its resume.
	Duration time.Duration
	Resumes  int
	// ResumedFailure is set once a resume has given a failure another chance.
	ResumedFailure bool
	Private        Private
	Steps          []*Step

	last time.Time
	byID map[string]*Step
	// byKey also has the steps that have left the plan, so that their keys and tries' numbers are never used again.
	byKey map[string]*Step
}

// Step returns the step of that id, or nil.
func (s *State) Step(id string) *Step { return s.byID[id] }

// Keyed returns the step of the plan that has that key, or nil.
func (s *State) Keyed(key string) *Step {
	step := s.byKey[key]
	if step == nil || s.byID[step.ID] != step {
		return nil
	}

	return step
}

// NewKey returns the [Planned.Key] for a step that joins the plan under an id.
func (s *State) NewKey(id string) string {
	if s.byKey[id] == nil {
		return ""
	}

	for number := 2; ; number++ {
		key := fmt.Sprintf("%sr%d", id, number)
		if s.byKey[key] == nil {
			return key
		}
	}
}

// Within returns the steps that a group holds, at any depth.
func (s *State) Within(group *Step) []*Step {
	if s.byID[group.ID] != group {
		return nil
	}

	end := group.index + 1
	for end < len(s.Steps) && group.Place().Holds(s.Steps[end].Place()) {
		end++
	}

	return s.Steps[group.index+1 : end]
}

// Apply folds one event in.
func (s *State) Apply(event Event) {
	if event.Type != RunStarted {
		s.Duration += max(0, event.Time.Sub(s.last))
	}

	s.last = event.Time

	for _, caveat := range event.Caveats {
		if !slices.Contains(s.Caveats, caveat) {
			s.Caveats = append(s.Caveats, caveat)
		}
	}

	if event.Private != nil {
		s.Private = *event.Private
	}

	switch step := s.byID[event.Step]; {
	case event.Type == RunStarted:
		s.start(event)
	case event.Type == LabUp, event.Type == LabReverted:
		s.Lab = event.Lab
	case event.Type == RunEnded:
		s.Status = event.Status
		s.Message = event.Message
	case event.Type == Replanned:
		s.replan(event)
	case event.Type == StepsReset:
		each(s.byID, event.Steps, s.reset)
	case event.Type == StepsReopened:
		each(s.byID, event.Steps, (*Step).reopen)
	case step != nil:
		s.applyToStep(step, event)
	case event.Type == Warning:
		s.Warnings = append(s.Warnings, event.Message)
	}
}

func each(steps map[string]*Step, names []string, change func(*Step)) {
	for _, name := range names {
		if step := steps[name]; step != nil {
			change(step)
		}
	}
}

func (s *State) replan(event Event) {
	change := event.Change
	if change == nil {
		if event.Run != nil { // the first release wrote the whole plan again
			s.plan(event.Run)
		}

		return
	}

	run := *s.Run
	run.Steps = slices.Concat(run.Steps[:change.At], change.Steps, run.Steps[change.At+change.Removed:])
	run.Amendments = change.Amendments

	if change.Topology != nil {
		run.Topology = change.Topology
	}

	s.plan(&run)
}

// plan lays the steps out anew. Each keeps what is known under its key.
func (s *State) plan(run *Run) {
	s.Run = run
	s.Steps = make([]*Step, len(run.Steps))
	s.byID = make(map[string]*Step, len(run.Steps))

	for i, planned := range run.Steps {
		step := s.byKey[planned.StableKey()]
		if step == nil {
			step = &Step{Units: map[string]*Unit{}}
			s.byKey[planned.StableKey()] = step
		}

		step.Planned = planned
		step.index = i
		step.Parent = s.byID[string(planned.Place().Parent())]

		s.Steps[i] = step
		s.byID[planned.ID] = step
	}
}
