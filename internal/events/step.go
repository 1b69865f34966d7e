package events

import (
	"strings"
	"time"
)

// Step is a step's state.
type Step struct {
	Planned
	// Parent is the group that holds the step, or nil.
	Parent   *Step
	Status   Status
	Message  string
	Warnings []string
	Reused   bool
	// Excuse is set where the whole step, or a group around it, was left out or tolerated.
	Excuse Excuse
	// HidesFailure means that the step was left out while it had an uncleared failure.
	HidesFailure bool
	// Started is set while the step runs.
	Started  time.Time
	Duration time.Duration
	Hosts    []string
	// Excused has the hosts that the selector matched, and that were left out from the start.
	Excused map[string]Excuse
	// Round counts the times that the step was reset. FirstRound is the earliest that no resume has dropped.
	Round, FirstRound int
	// Reruns counts the resumes that ran the step again although it had passed.
	Reruns int
	// WhenRound is the round whose answers to the step's when still hold.
	WhenRound int
	// Units is by host. The one under "" is of a group, or of all hosts together.
	Units map[string]*Unit

	// Batches and Batch are set for a rolling group. Past holds an inner step's earlier batches.
	Batches [][]string
	Batch   int
	Past    []*Step

	Watching Watching

	index int
	// uncleared outlives every retry and resume: only a pass takes a failure out of it.
	uncleared map[obligation]Failure
}

// Unit is a series of tries.
type Unit struct {
	// Status is empty until no further try follows.
	Status   Status
	Message  string
	ExitCode *int
	Log      string
	LogCut   bool
	Output   string
	Clue     Clue
	Waiting  string
	// Excuse and When are set where the host was skipped.
	Excuse Excuse
	When   Answer
	// HidesFailure means that the host was skipped while it had an uncleared failure.
	HidesFailure bool
	// Serial is the last try's number. Attempts counts the tries to report, and Used those that count against retry.
	Serial, Attempts, Used int
	// Open means that the last try's command may be running.
	Open bool
	// FirstTry starts the time that retry.for counts, and NextTry ends the pause.
	FirstTry, NextTry time.Time
	// Yield is the last try's. It is nil where that brought nothing back.
	Yield *Yield
}

// Failure is the last try of an action that began on a host and did not pass.
type Failure struct {
	Status  Status
	Message string
}

// obligation is an action on a host. One that a rolling group repeats on the same host has one for each batch.
type obligation struct{ host, batch string }

// Unit returns the tries on a host, or with "" those on none.
func (s *Step) Unit(host string) *Unit {
	if s.Units[host] == nil {
		s.Units[host] = &Unit{}
	}

	return s.Units[host]
}

// Rollout returns the rolling group around the step, once that has its batches, or nil.
func (s *Step) Rollout() *Step {
	for group := s.Parent; group != nil; group = group.Parent {
		if group.Batches != nil {
			return group
		}
	}

	return nil
}

// EndedWell reports whether the step has ended, and lets the run go on.
func (s *Step) EndedWell() bool { return s.Status != "" && !s.Status.Bad() }

// HasOpenTry reports whether a command of the action may be running.
func (s *Step) HasOpenTry() bool {
	for _, unit := range s.Units {
		if unit.Open && !s.IsGroup() {
			return true
		}
	}

	return false
}

// HasAttempts reports whether the action has ever been tried, in any round.
func (s *Step) HasAttempts() bool {
	for _, unit := range s.Units {
		if unit.Serial > 0 {
			return true
		}
	}

	return false
}

// CurrentBatch returns the index of the batch that the step is in, or 0.
func (s *Step) CurrentBatch() int {
	if group := s.Rollout(); group != nil {
		return group.Batch
	}

	return 0
}

// Uncleared returns how the action failed on a host, unless it has passed there since.
func (s *Step) Uncleared(host string) (Failure, bool) {
	if len(s.uncleared) == 0 {
		return Failure{}, false
	}

	failure, found := s.uncleared[s.obligationOn(host)]

	return failure, found
}

// HasUncleared reports whether the step, or one within it, has a failure that no pass has cleared.
func (s *State) HasUncleared(step *Step) bool {
	for _, inner := range s.Within(step) {
		if len(inner.uncleared) > 0 {
			return true
		}
	}

	return len(step.uncleared) > 0
}

func (s *Step) obligationOn(host string) obligation {
	group := s.Rollout()
	if group == nil || s.OnBatch && host != "" || group.Batch >= len(group.Batches) {
		return obligation{host: host}
	}

	return obligation{host: host, batch: strings.Join(group.Batches[group.Batch], " ")}
}

func (s *Step) reset() {
	s.forgetWatches()

	s.Status = ""
	s.Message = ""
	s.Excuse = ""
	s.HidesFailure = false
	s.Hosts = nil
	s.Excused = nil
	s.Round++

	for _, unit := range s.Units {
		*unit = Unit{Serial: unit.Serial, Attempts: unit.Attempts}
	}
}

// reopen keeps the hosts that have passed. A group's own try holds no evidence, so it goes.
func (s *Step) reopen() {
	s.Status = ""
	s.Message = ""
	s.Excuse = ""
	s.HidesFailure = false

	for _, unit := range s.Units {
		if unit.Status != Passed || s.IsGroup() {
			*unit = Unit{Serial: unit.Serial, Attempts: unit.Attempts, Open: unit.Open}
		}
	}
}
