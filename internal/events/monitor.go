package events

import (
	"cmp"
	"slices"
	"time"
)

// A monitor is an entry of a step's during. The journal has its changes, and not its tries.
const (
	// WatchStarted comes before the first try of all a step's monitors.
	WatchStarted Type = "watch_started"
	// MonitorUp is a host's first good answer, or the one that ends an outage. MonitorDown begins one.
	MonitorUp   Type = "monitor_up"
	MonitorDown Type = "monitor_down"
	// MonitorGap is a time in which the monitor saw nothing.
	MonitorGap Type = "monitor_gap"
	// MonitorEnded has the status Passed if every host made its last try. It does not judge the outages.
	MonitorEnded Type = "monitor_ended"
)

// A fault is on record before it is made. These events decide nothing, so the state leaves them out.
const (
	FaultMade   Type = "fault_made"
	FaultHealed Type = "fault_healed"
)

// An outage names at most this many steps, out of so many that a watch remembers.
const (
	mostSuspects = 5
	longestTrail = 256
)

// Monitor is an entry of a step's during, before it runs.
type Monitor struct {
	Description string `json:"description"`
	Source      string `json:"source"`
	// Fingerprint changes with what is tried and where, but not with MaxOutage.
	Fingerprint string  `json:"fingerprint"`
	MaxOutage   float64 `json:"max_outage_s,omitempty"`
}

// Sight is what an event of a monitor tells.
type Sight struct {
	// Monitor is an index into the step's monitors.
	Monitor int `json:"monitor"`
	// At is when the change came, which is before it was known.
	At time.Time `json:"at,omitzero"`
	// Since is when the last good try before an outage began, or when a gap did.
	Since time.Time `json:"since,omitzero"`
	// Tries counts all tries, and Omitted the short outages that the journal does not hold.
	Tries   int `json:"tries,omitempty"`
	Omitted int `json:"omitted,omitempty"`
}

// Watching is what is known of a step's monitors since the step was last reset.
type Watching struct {
	// Worked means that the action, or one in the group, has run, so that a watch is owed.
	Worked bool
	// Watches is by monitor.
	Watches []*Watch
	// Uncleared says how a monitor failed before a reset. It holds until the step has run under a watch again.
	Uncleared string
	// Owed has the keys of the actions in which that outage may have begun, and that have not run since.
	Owed []string

	trail []mark
	// ran has the keys of the actions that have run under the watch.
	ran map[string]bool
}

// mark is the start of an action under a watch.
type mark struct {
	at        time.Time
	step, key string
	batch     []string
}

// Watch is what one monitor has seen.
type Watch struct {
	Fingerprint string
	// Running is set from the start of a watch to its end, and stays set by a crash.
	Running bool
	// Complete means that the latest watch ended with a last try on every host.
	Complete bool
	// Answered means that some try has passed.
	Answered bool
	// Problem says why the monitor could not begin.
	Problem        string
	Outages, Gaps  []Outage
	Tries, Omitted int

	// lastSeen is the latest time that the journal vouches for.
	lastSeen time.Time
}

// Outage is a time in which a monitor got no good answer on a host, or in which it saw nothing.
type Outage struct {
	Host  string
	Start time.Time
	// At is the start on the run's own clock, as [State.Duration] counts.
	At, Duration time.Duration
	Reason       string
	// Steps are the actions that ran between the last good try and the first bad one, and Batch the hosts of their batches.
	Steps, Batch []string
	// Open means that no good answer has ended it.
	Open bool

	// keys are those of Steps, whose ids an edit may change.
	keys []string
}

// WatchOf returns what the step's monitor of that index has seen, or nil. An edited monitor has seen nothing.
func (s *Step) WatchOf(index int) *Watch {
	watches := s.Watching.Watches
	if index < 0 || index >= min(len(watches), len(s.Monitors)) || watches[index].Fingerprint != s.Monitors[index].Fingerprint {
		return nil
	}

	return watches[index]
}

// Fault returns the outage that fails a monitor: the longest of those that never ended or went on for too long.
func (w *Watch) Fault(monitor Monitor) (Outage, bool) {
	var worst Outage

	found := false

	for _, outage := range w.Outages {
		fails := outage.Open || monitor.MaxOutage == 0 || outage.Duration.Seconds() > monitor.MaxOutage

		if fails && (!found || outage.Duration > worst.Duration) {
			worst = outage
			found = true
		}
	}

	return worst, found
}

// HasEndedInOutage reports whether the step has failed, with a monitor that only a whole new run of it can satisfy.
func (s *Step) HasEndedInOutage() bool { return s.Status.Bad() && s.failedMonitor() != "" }

// failedMonitor returns the description of a monitor that the step has failed, or "".
func (s *Step) failedMonitor() string {
	for i, monitor := range s.Monitors {
		watch := s.WatchOf(i)
		if watch == nil || !s.Watching.Worked {
			continue
		}

		if _, found := watch.Fault(monitor); found || watch.Problem != "" {
			return monitor.Description
		}
	}

	return ""
}

// forgetWatches is for a step that runs from its start again. A failure that was tolerated needs no clearing.
func (s *Step) forgetWatches() {
	uncleared := cmp.Or(s.failedMonitor(), s.Watching.Uncleared)

	if s.Status == Tolerated || s.Status == Passed && s.Watching.Worked {
		s.Watching = Watching{}

		return
	}

	s.Watching = Watching{Uncleared: uncleared, Owed: appendNew(slices.Clone(s.Watching.Owed), s.suspectKeys()...)}
}

// suspectKeys returns the actions that ran as an outage began which fails a monitor.
func (s *Step) suspectKeys() []string {
	var keys []string

	for i, monitor := range s.Monitors {
		if watch := s.WatchOf(i); watch != nil {
			outage, _ := watch.Fault(monitor)
			keys = append(keys, outage.keys...)
		}
	}

	return slices.DeleteFunc(keys, func(key string) bool { return !s.Watching.ran[key] })
}

// watch folds an event of a step into its monitors, and into those of the groups around it.
func (s *State) watch(step *Step, event Event) {
	switch {
	case event.Type == WatchStarted:
		s.startWatch(step, event.Time)
	case event.Sight != nil:
		if watch := step.WatchOf(event.Sight.Monitor); watch != nil {
			s.see(step, watch, event)
		}
	case step.IsGroup():
	case event.Type == StepStarted:
		step.leaveMark(event.Time)
	case event.Type == TryEnded && event.Status != Skipped && !event.BeforeAction:
		for around := step; around != nil; around = around.Parent {
			around.Watching.noteWork(step.StableKey())
		}
	}
}

// noteWork keeps a watch that has ended from vouching for later work.
func (w *Watching) noteWork(key string) {
	w.Worked = true
	w.Owed = slices.DeleteFunc(slices.Clone(w.Owed), func(owed string) bool { return owed == key })

	if w.ran != nil {
		w.ran[key] = true
	}

	for _, watch := range w.Watches {
		watch.Complete = false
	}
}

func (s *Step) leaveMark(at time.Time) {
	made := mark{at: at, step: s.ID, key: s.StableKey()}

	if group := s.Rollout(); group != nil && group.Batch < len(group.Batches) {
		made.batch = group.Batches[group.Batch]
	}

	for around := s; around != nil; around = around.Parent {
		if around.Monitors == nil {
			continue
		}

		watching := &around.Watching
		watching.trail = append(watching.trail, made)
		watching.trail = watching.trail[max(0, len(watching.trail)-longestTrail):]
	}
}

// startWatch goes on with the earlier watches of a step that a resume or a retry has reopened.
func (s *State) startWatch(step *Step, now time.Time) {
	watches := make([]*Watch, len(step.Monitors))

	// A command goes on while its host is out of reach, and after the run has given it up.
	wentOn := step.HasOpenTry()
	for _, inner := range s.Within(step) {
		wentOn = wentOn || inner.HasOpenTry()
	}

	for i, monitor := range step.Monitors {
		watch := step.WatchOf(i)

		switch {
		case watch == nil:
			watch = &Watch{Fingerprint: monitor.Fingerprint}

			if step.Watching.Worked {
				watch.Gaps = []Outage{s.gap(now, now, "the monitor was added after a part of the step had run")}
			}
		case !watch.Complete || watch.Problem != "" || wentOn:
			watch.Gaps = append(watch.Gaps, s.gap(watch.lastSeen, now, "the run had stopped"))
		}

		watch.Running = true
		watch.Complete = false
		watch.lastSeen = now
		watches[i] = watch
	}

	step.Watching.Watches = watches

	if step.Watching.ran == nil {
		step.Watching.ran = map[string]bool{}
	}
}

func (s *State) gap(from, to time.Time, reason string) Outage {
	return Outage{Start: from, At: s.clockAt(from), Duration: max(0, to.Sub(from)), Reason: reason}
}

// clockAt turns a time into one on the run's clock, which stands still while the run does.
func (s *State) clockAt(at time.Time) time.Duration {
	return max(0, s.Duration-s.last.Sub(at))
}

func (s *State) see(step *Step, watch *Watch, event Event) {
	sight := event.Sight
	open := slices.IndexFunc(watch.Outages, func(outage Outage) bool { return outage.Open && outage.Host == event.Host })

	watch.lastSeen = event.Time

	switch event.Type {
	case MonitorDown:
		if open < 0 {
			outage := Outage{Host: event.Host, Start: sight.At, At: s.clockAt(sight.At), Reason: event.Message, Open: true}

			for _, made := range step.Watching.suspects(cmp.Or(sight.Since, sight.At), sight.At) {
				outage.Steps = appendNew(outage.Steps, made.step)
				outage.Batch = appendNew(outage.Batch, made.batch...)
				outage.keys = appendNew(outage.keys, made.key)
			}

			watch.Outages = append(watch.Outages, outage)
		}
	case MonitorUp:
		watch.Answered = true

		if open >= 0 {
			watch.Outages[open].Duration = max(0, sight.At.Sub(watch.Outages[open].Start))
			watch.Outages[open].Open = false
		}
	case MonitorGap:
		gap := s.gap(sight.Since, sight.At, event.Message)
		gap.Host = event.Host
		watch.Gaps = append(watch.Gaps, gap)
	case MonitorEnded:
		watch.Running = false
		watch.Complete = event.Status == Passed
		watch.Problem = event.Message
		watch.Tries += sight.Tries
		watch.Omitted += sight.Omitted
	}

	for i, outage := range watch.Outages {
		if outage.Open {
			watch.Outages[i].Duration = max(0, event.Time.Sub(outage.Start))
		}
	}
}

// suspects returns the latest actions that ran at some time between two.
func (w Watching) suspects(from, to time.Time) []mark {
	var running []mark

	for i, made := range w.trail {
		endedBefore := i+1 < len(w.trail) && w.trail[i+1].at.Before(from)

		if !endedBefore && !made.at.After(to) {
			running = append(running, made)
		}
	}

	return running[max(0, len(running)-mostSuspects):]
}

func appendNew(list []string, names ...string) []string {
	for _, name := range names {
		if !slices.Contains(list, name) {
			list = append(list, name)
		}
	}

	return list
}
