package events

import (
	"cmp"
	"strings"
	"time"
)

func (s *State) applyToStep(step *Step, event Event) {
	if s.Run.Rules == 0 {
		event.Excuse = firstReleaseExcuse(event)
	}

	s.watch(step, event)

	switch event.Type {
	case StepStarted:
		step.begin(event)
	case BatchStarted:
		s.startBatch(step, event)
	case TryStarted:
		step.Unit(event.Host).startTry(event)
	case Waiting:
		step.Unit(event.Host).Waiting = event.Message
	case Tested, Kept:
		step.Unit(event.Host).addYield(event)
	case TryEnded:
		step.endTry(event)
	case HostSkipped:
		step.skip(event)
	case Warning:
		if event.Host != "" {
			event.Message = event.Host + ": " + event.Message
		}

		step.Warnings = append(step.Warnings, event.Message)
	case StepEnded:
		s.end(step, event)
	}
}

func (s *Step) begin(event Event) {
	s.Started = cmp.Or(s.Started, event.Time)
	s.Hosts = event.Hosts

	if s.IsGroup() {
		return
	}

	s.Excused = event.Excused

	for host, excuse := range event.Excused {
		s.skip(Event{Host: host, Excuse: excuse, Message: "it is " + string(excuse)})
	}
}

func (u *Unit) startTry(event Event) {
	attaches := event.Try == u.Serial

	if !attaches {
		u.Attempts++
	}

	if !attaches || u.Used == 0 {
		u.Used++
	}

	u.FirstTry = cmp.Or(u.FirstTry, event.Time)
	u.NextTry = time.Time{}
	u.Serial = event.Try
	u.Open = true
	u.Log = event.Log
	u.Yield = nil
	u.Waiting = ""
}

func (s *Step) endTry(event Event) {
	unit := s.Unit(event.Host)
	unit.Open = event.StillRunning
	unit.Message = event.Message
	unit.ExitCode = event.ExitCode
	unit.Output = event.Output
	unit.Clue = event.Clue
	unit.LogCut = event.LogCut
	unit.Waiting = ""

	switch {
	case event.RetryIn != nil:
		unit.NextTry = event.Time.Add(time.Duration(*event.RetryIn * float64(time.Second)))
	case event.Status == Skipped:
		unit.Attempts--

		s.skip(event)
	default:
		unit.Status = event.Status
	}

	if !s.IsGroup() && !event.BeforeAction {
		s.trackFailure(event)
	}
}

// trackFailure notes a try's failure, or clears one. A try on all hosts together counts for each that took part.
func (s *Step) trackFailure(event Event) {
	hosts := []string{event.Host}

	if event.Host == "" {
		for _, host := range s.Hosts {
			if unit := s.Units[host]; unit == nil || unit.Status != Skipped {
				hosts = append(hosts, host)
			}
		}
	}

	if event.Status.Bad() && s.uncleared == nil {
		s.uncleared = map[obligation]Failure{}
	}

	for _, host := range hosts {
		earlier, found := s.Uncleared(host)

		switch {
		case event.Status == Passed && found:
			delete(s.uncleared, s.obligationOn(host))
		case event.Status.Bad() && earlier.Status != Failed: // a real failure outranks the loss of the host after it
			s.uncleared[s.obligationOn(host)] = Failure{Status: event.Status, Message: event.Message}
		}
	}
}

func (s *Step) skip(event Event) {
	unit := s.Unit(event.Host)
	unit.Status = Skipped
	unit.Message = event.Message
	unit.Excuse = event.Excuse
	unit.When = event.When
	_, unit.HidesFailure = s.Uncleared(event.Host)
}

func (s *State) end(step *Step, event Event) {
	if !step.Started.IsZero() {
		step.Duration += max(0, event.Time.Sub(step.Started))
	}

	step.Started = time.Time{}
	step.Status = event.Status
	step.Message = event.Message
	step.Reused = event.Reused
	step.Excuse = event.Excuse
	step.HidesFailure = event.Status == Skipped && event.Excuse != "" && len(step.uncleared) > 0

	// What is left by now is of hosts that are no longer the step's.
	if event.Status == Passed && step.Rollout() == nil {
		step.uncleared = nil
	}

	if event.Status != Tolerated {
		return
	}

	for _, inner := range s.Within(step) {
		inner.Excuse = cmp.Or(inner.Excuse, event.Excuse)

		if inner.Status.Bad() {
			inner.Status = Tolerated
		}
	}
}

// reset makes a step run from its start, and a rolling group from its first batch.
func (s *State) reset(step *Step) {
	holdsAnswers := s.holdsAnswers(step)

	step.reset()

	if !holdsAnswers {
		step.WhenRound = step.Round
	}

	if step.Batches != nil {
		for _, inner := range s.Within(step) {
			inner.Past = nil
		}
	}

	step.Batches = nil
	step.Batch = 0
}

// holdsAnswers reports whether a step is left half done, so that its own work may have changed what its when tests.
func (s *State) holdsAnswers(step *Step) bool {
	switch {
	case s.Run.Rules == 0:
		return false
	case step.IsGroup():
		return !step.EndedWell() || s.HasUncleared(step)
	default: // a host that has failed the action is not asked again at all
		return step.HasOpenTry()
	}
}

// startBatch gives the group and its steps their tries anew.
func (s *State) startBatch(group *Step, event Event) {
	if event.Batches != nil {
		group.Batches = event.Batches
		group.Excused = event.Excused

		return
	}

	group.Batch = min(max(event.Batch, 0), max(len(group.Batches)-1, 0))
	group.Unit("").Used = 1
	group.Unit("").FirstTry = event.Time

	for _, inner := range s.Within(group) {
		inner.Past = append(inner.Past, inner.closeBatch())

		inner.reset()
		inner.WhenRound = inner.Round
	}
}

// closeBatch returns the step's results in the batch that has ended, and takes its tries with them.
func (s *Step) closeBatch() *Step {
	past := &Step{
		Planned: s.Planned, Status: s.Status, Message: s.Message, Excuse: s.Excuse, HidesFailure: s.HidesFailure,
		Hosts: s.Hosts, Excused: s.Excused, Units: map[string]*Unit{}, Watching: s.Watching,
	}

	for host, unit := range s.Units {
		if unit.Status != "" || unit.Used > 0 {
			past.Units[host] = new(*unit)
			unit.Attempts = 0
		}
	}

	return past
}

// firstReleaseExcuse reads an event from before excuses were recorded, whose wording is fixed for good.
func firstReleaseExcuse(event Event) Excuse {
	switch {
	case event.Reused:
		return ByCheckpoint
	case event.Status == Tolerated && len(event.Caveats) > 0:
		return ByFlag
	case event.Status == Tolerated:
		return BySkipFail
	case event.Type == StepEnded && strings.HasPrefix(event.Message, "left out by --"):
		return ByFlag
	case event.Type == StepEnded, event.Type == TryEnded && event.Status != Skipped:
		return ""
	case strings.HasSuffix(event.Message, "it is powered off"):
		return PoweredOff
	case strings.HasSuffix(event.Message, "the condition in when does not hold"):
		return ByWhen
	case strings.HasPrefix(event.Message, "cannot reach "), event.Host != "":
		return Unreachable
	default:
		return ByCheckpoint
	}
}
