package story

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/reports"
)

const (
	// lanesInAll is shared evenly among the steps, but each may keep fewestLanes.
	lanesInAll  = 5000
	fewestLanes = 3
	mostTries   = 100
	mostWaits   = 8
	mostNotices = 10
	mostTables  = 12
	longestNote = 300
	// mostNamedCases is more failures of one try than any page names.
	mostNamedCases = 100
	// unnamedGroup is what a plan calls a group that has no description.
	unnamedGroup = "group"
)

// Lane is the tries of an action on one host, or with no Host on all together.
type Lane struct {
	Host   string
	Status events.Status
	// Tries holds the first and the latest. Count counts them all.
	Tries []Try
	Count int

	lost time.Duration
}

// Try is one try, with the pause after it.
type Try struct {
	Span
	Number       int
	Status       events.Status
	Message, Log string
	Pause        time.Duration
	// Waits holds the latest things that it waited for, and WaitedFrom is when the first began.
	Waits      []Wait
	WaitedFrom time.Duration
}

// Wait is what a try waited for from some time on.
type Wait struct {
	At   time.Duration
	What string
}

type folder struct {
	*Story
	state events.State
	// actions is by the steps' keys.
	actions map[string]*Action
}

func (f *folder) apply(event events.Event) error {
	if event.Type == events.RunStarted && event.Run != nil && f.state.Run != nil {
		f.restart(event.Run)
	}

	if event.Type == events.Tested && f.hasEnoughFailedCases(event) {
		for i, test := range event.Cases {
			event.Cases[i] = events.TestCase{Status: test.Status}
		}
	}

	if err := f.state.Replay(event); err != nil {
		return err
	}

	now := f.state.Duration
	switch step := f.state.Step(event.Step); {
	case event.Type == events.LabUp && f.LabUp < 0:
		f.LabUp = now
	case event.Type == events.Observed && event.Table != nil:
		f.Tables = slices.DeleteFunc(f.Tables, func(t Table) bool { return t.Step == event.Step && t.Title == event.Table.Title })
		f.Tables = append(f.Tables[max(0, len(f.Tables)-mostTables+1):], Table{*event.Table, event.Step})
	case event.Type == events.Collected:
		for _, evidence := range event.Evidence {
			f.Evidence = slices.DeleteFunc(f.Evidence, func(e Evidence) bool { return e.File != "" && e.File == evidence.File })
			f.Evidence = append(f.Evidence, Evidence{Evidence: evidence, Step: event.Step})
		}
	case step != nil && step.Kind != "":
		action := f.action(step)
		if action.apply(event, now); event.Type == events.StepEnded {
			f.prune(action)
		}
	}
	return nil
}

// hasEnoughFailedCases reports whether the try's further cases will only be counted.
func (f *folder) hasEnoughFailedCases(event events.Event) bool {
	step := f.state.Step(event.Step)
	if step == nil {
		return false
	}

	unit := step.Units[event.Host]

	return unit != nil && unit.Yield != nil && events.CountCases(unit.Yield.Cases).Bad >= mostNamedCases
}

// restart follows the steps into a resume's plan. One that runs again loses its tries, unless it has a failure to show.
func (f *folder) restart(next *events.Run) {
	reset := map[string]bool{}

	for _, key := range next.Reset {
		reset[key] = true

		if step := f.state.Keyed(key); step == nil || !f.state.HasUncleared(step) {
			delete(f.actions, key)
		}
	}

	// newIDs has the steps that stay, by the ids that they had.
	newIDs := map[string]string{}

	for _, planned := range next.Steps {
		if step := f.state.Keyed(planned.StableKey()); step != nil {
			newIDs[step.ID] = planned.ID
		}
	}

	f.Tables = slices.DeleteFunc(f.Tables, func(table Table) bool {
		return newIDs[table.Step] == "" || reset[f.state.Step(table.Step).StableKey()]
	})

	for i, table := range f.Tables {
		f.Tables[i].Step = newIDs[table.Step]
	}

	for i, evidence := range f.Evidence {
		f.Evidence[i].Step = newIDs[evidence.Step]
		f.Evidence[i].Stale = true
	}
}

func (f *folder) action(step *events.Step) *Action {
	key := step.StableKey()
	if f.actions[key] == nil {
		f.actions[key] = &Action{}
	}

	return f.actions[key]
}

func (a *Action) lane(host string) *Lane {
	if a.byHost == nil {
		a.byHost = map[string]*Lane{}
		for _, lane := range a.Lanes {
			a.byHost[lane.Host] = lane
		}
	}
	if a.byHost[host] == nil {
		a.byHost[host] = &Lane{Host: host}
		a.Lanes = append(a.Lanes, a.byHost[host])
	}
	return a.byHost[host]
}

func (a *Action) apply(event events.Event, now time.Duration) {
	switch event.Type {
	case events.StepStarted:
		if !a.Ran {
			a.Ran, a.Span.From = true, now
		}
	case events.StepEnded:
		a.Span.To = now
	case events.Notice:
		if len(a.Notices) < mostNotices {
			a.Notices = append(a.Notices, plain.Line(strings.TrimPrefix(event.Host+": "+event.Message, ": "), longestNote))
		}
	case events.HostSkipped:
		a.lane(event.Host).Status = events.Skipped
	case events.TryStarted:
		lane := a.lane(event.Host)
		if last := lane.Last(); last != nil && last.Number == event.Try {
			last.Status, lane.Status = "", "" // a resumed run attaches to it again
			return
		} else if last != nil && last.Status.Bad() {
			lane.lost += last.Length() + last.Pause
			a.Retried, a.Lost = true, max(a.Lost, lane.lost)
		}
		if len(lane.Tries) == mostTries {
			lane.Tries = slices.Delete(lane.Tries, 1, 2)
		}
		lane.Count++
		lane.Status, lane.Tries = "", append(lane.Tries, Try{Span: Span{now, now}, Number: event.Try, Log: event.Log})
	case events.Waiting:
		if try := a.lane(event.Host).Last(); try != nil {
			if try.Waits == nil {
				try.WaitedFrom = now
			}
			try.Waits = append(try.Waits[max(0, len(try.Waits)-mostWaits+1):], Wait{now, plain.Line(event.Message, longestNote)})
		}
	case events.TryEnded:
		lane := a.lane(event.Host)
		if try := lane.Last(); try != nil {
			try.To, try.Status, lane.Status = now, event.Status, event.Status
			if event.Message != "" {
				try.Message = plain.Line(event.Message, longestNote)
			}
			if event.RetryIn != nil {
				try.Pause = time.Duration(*event.RetryIn * float64(time.Second))
			}
		}
	}
}

// Last returns the latest try, or nil.
func (l *Lane) Last() *Try {
	if len(l.Tries) == 0 {
		return nil
	}
	return &l.Tries[len(l.Tries)-1]
}

func (l *Lane) interest() int {
	switch {
	case l.Status.Bad() || l.Status == "":
		return 2
	case l.lost > 0:
		return 1
	}
	return 0
}

func (f *folder) prune(a *Action) {
	slices.SortFunc(a.Lanes, func(a, b *Lane) int { return cmp.Or(b.interest()-a.interest(), cmp.Compare(a.Host, b.Host)) })
	most := max(fewestLanes, lanesInAll/max(1, len(f.state.Steps)))
	if len(a.Lanes) > 0 && a.Lanes[0].Status.Bad() {
		most = max(most, min(50, 4*most))
	}
	if a.byHost = nil; len(a.Lanes) > most {
		a.Lanes = slices.Clone(a.Lanes[:most])
	}
}

func (f *folder) finish() {
	f.Result, f.Program, f.Length = reports.Fold(&f.state), f.state.Run.Program, f.state.Duration
	f.Topology, f.Crashed = cmp.Or(f.state.Run.Topology, &events.Topology{}), f.state.Status == ""
	if f.LabUp < 0 {
		f.LabUp = f.Length
	}
	for i := range f.Steps {
		step := f.state.Step(f.Steps[i].ID)

		action := f.action(step)
		action.Step = &f.Steps[i]
		action.Group = groupOf(step)
		action.Parent = step.Parent

		if !step.Started.IsZero() {
			action.Span.To = f.Length
			f.prune(action)
		}
		for _, lane := range action.Lanes {
			lane.settle(action)
		}
		if action.Attempts == 0 {
			action.Omitted = max(0, len(action.Hosts)-len(action.Lanes))
		}
		f.Actions = append(f.Actions, action)
	}
}

// settle ends what a crash left open, and passes on that the step was tolerated.
func (l *Lane) settle(a *Action) {
	if last := l.Last(); last != nil && last.Status == "" {
		last.Status, last.To, l.Status = events.Interrupted, a.Span.To, events.Interrupted
	}
	if l.Status.Bad() && a.Status == events.Tolerated {
		l.Status = events.Tolerated
	}
}

func groupOf(step *events.Step) string {
	for group := step.Parent; group != nil; group = group.Parent {
		if group.Description != unnamedGroup {
			return group.Description
		}

		if fileOf(group) != fileOf(step) {
			return fileOf(step)
		}
	}

	return ""
}

func fileOf(step *events.Step) string {
	return step.Source[:max(0, strings.LastIndexByte(step.Source, ':'))]
}
