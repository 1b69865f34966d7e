package history

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/reports"
	"github.com/seatrial/seatrial/reports/internal/runs"
	"github.com/seatrial/seatrial/reports/internal/story"
	"github.com/seatrial/seatrial/reports/internal/trends"
)

// Comparison is what differs between an earlier run and a later one, or between two nights' runs.
type Comparison struct {
	pairs []*differences
	// nights is nil where two runs were compared.
	nights *nights
}

type differences struct {
	Version      int        `json:"version"`
	A            trends.Run `json:"a"`
	B            trends.Run `json:"b"`
	NewlyFailing []change   `json:"newly_failing"`
	StillFailing []change   `json:"still_failing"`
	Fixed        []change   `json:"fixed"`
	NotRun       []change   `json:"no_longer_run"`
	Slower       []change   `json:"slower"`
	Changed      []change   `json:"changed"`
	Added        []change   `json:"added"`
	Removed      []change   `json:"removed"`
	Labels       []setting  `json:"labels"`
	Settings     []setting  `json:"settings"`

	series         string
	earlier, later wholeRun
}

// wholeRun is a run with all its steps. state is nil where its journal cannot be read.
type wholeRun struct {
	*runs.Run
	state *events.State
}

// change is a step in the two runs. A side is nil where that run lacks it.
type change struct {
	Description string `json:"description"`
	A           *side  `json:"a"`
	B           *side  `json:"b"`
	// Log is set where the step failed in one run and passed in the other.
	Log *logDifference `json:"log,omitempty"`
	// Cases names the JUnit cases that fail in B and did not in A.
	Cases []string `json:"newly_failing_cases,omitempty"`
	// Diff is how the step's text changed, in the unified format.
	Diff string `json:"diff,omitempty"`

	detail string
}

type side struct {
	ID       string         `json:"id"`
	Source   string         `json:"source"`
	Status   events.Status  `json:"status"`
	Message  string         `json:"message,omitempty"`
	Cause    *reports.Cause `json:"cause,omitempty"`
	Duration float64        `json:"duration_s"`
}

type setting struct {
	Name string `json:"name"`
	A    string `json:"a"`
	B    string `json:"b"`
}

// Compare reads the runs in two folders. Where neither is a run's own folder, it pairs the runs at any depth of the two.
func Compare(earlier, later string) (*Comparison, error) {
	a := runs.Read(earlier)
	b := runs.Read(later)

	if a.Result == nil && b.Result == nil {
		return compareNights(a, b)
	}

	for _, run := range []*runs.Run{a, b} {
		if run.Result == nil {
			return nil, fmt.Errorf("expected the folder of a run, found %s: %s", run.Dir, run.Flaw)
		}
	}

	return &Comparison{pairs: []*differences{compareRuns(a, b)}}, nil
}

// readWhole works on a copy, so that the steps of many runs are not held at once.
func readWhole(run runs.Run) wholeRun {
	run.Name = run.Dir
	state := run.Audit()

	return wholeRun{Run: &run, state: state}
}

func compareRuns(earlier, later *runs.Run) *differences {
	a := readWhole(*earlier)
	b := readWhole(*later)

	none := []change{}
	d := &differences{
		Version: 1, A: trends.Describe(a.Run), B: trends.Describe(b.Run), series: b.Key().String(), earlier: a, later: b,
		NewlyFailing: none, StillFailing: none, Fixed: none, NotRun: none, Slower: none, Changed: none, Added: none, Removed: none,
		Labels: differing(a.Labels, b.Labels), Settings: differing(settings(a.Run), settings(b.Run)),
	}

	var tracker runs.Tracker

	tracker.Follow(runs.OutcomesOf(a.Steps)) // so each identity is an index into them

	kept := map[int]bool{}

	for i, id := range tracker.Follow(runs.OutcomesOf(b.Steps)) {
		kept[id] = true

		if id < len(a.Steps) {
			d.addOutcome(&a.Steps[id], &b.Steps[i])
			d.addEdit(&a.Steps[id], &b.Steps[i])
		} else {
			d.addNew(&b.Steps[i])
		}
	}

	for i := range a.Steps {
		if !kept[i] {
			d.Removed = append(d.Removed, change{Description: a.Steps[i].Description, A: sideOf(&a.Steps[i])})
		}
	}

	d.earlier = wholeRun{}
	d.later = wholeRun{}

	return d
}

func sideOf(step *reports.Step) *side {
	if step == nil {
		return nil
	}

	return &side{ID: step.ID, Source: step.Source, Status: step.Status, Message: step.Message, Cause: step.Cause, Duration: step.Duration}
}

func changeOf(a, b *reports.Step, detail string) change {
	return change{Description: b.Description, A: sideOf(a), B: sideOf(b), detail: detail}
}

// badness ranks a step's failure, so that one that is no longer tolerated counts as new.
var badness = map[events.Status]int{events.Tolerated: 1, events.Failed: 2, events.Error: 2}

func failureOf(step *reports.Step) string {
	return story.Word(step.Status) + ": " + story.Reason(step.Message, step.Cause)
}

func (d *differences) addNew(step *reports.Step) {
	d.Added = append(d.Added, changeOf(nil, step, ""))

	if badness[step.Status] > 0 {
		d.NewlyFailing = append(d.NewlyFailing, changeOf(nil, step, failureOf(step)))
	}
}

func (d *differences) addOutcome(a, b *reports.Step) {
	found := changeOf(a, b, "")
	found.Cases = newlyFailingCases(a, b)

	isWorse := badness[b.Status] > badness[a.Status]
	hadRun := a.Status == events.Passed || badness[a.Status] > 0

	switch {
	case isWorse && a.Status == events.Passed:
		found.detail = failureOf(b)
		found.Log = onlyInFailedLog(d.later, b, d.earlier, a)
		d.NewlyFailing = append(d.NewlyFailing, found)
	case isWorse:
		found.detail = "was " + story.Word(a.Status) + ", now " + failureOf(b)
		d.NewlyFailing = append(d.NewlyFailing, found)
	case badness[b.Status] > 0:
		found.detail = failureOf(b)
		if a.Cause != nil && b.Cause != nil && a.Cause.Signature != b.Cause.Signature {
			found.detail = fmt.Sprintf("ANOTHER CAUSE; %s; it was: %s", found.detail, a.Cause.Line)
		}

		d.StillFailing = append(d.StillFailing, found)
	case b.Status == events.Passed && badness[a.Status] > 0:
		found.Log = onlyInFailedLog(d.earlier, a, d.later, b)
		d.Fixed = append(d.Fixed, found)
	case b.Status == events.Passed && a.Status == events.Passed && trends.IsSlower(a.Duration, b.Duration):
		found.detail = fmt.Sprintf("from %s to %s", story.Seconds(a.Duration), story.Seconds(b.Duration))
		d.Slower = append(d.Slower, found)
	case b.Status != events.Passed && b.Phase != stepid.OnFailure && hadRun:
		found.detail = story.Word(b.Status)
		d.NotRun = append(d.NotRun, found)
	}
}

func (d *differences) addEdit(a, b *reports.Step) {
	found := changeOf(a, b, "")

	switch {
	case a.Description != b.Description:
		found.detail = "was called " + a.Description
	case a.Digest != b.Digest && a.Digest != "" && b.Digest != "":
		found.detail = "it does something else"
	default:
		return
	}

	found.Diff = textDiff(d.earlier.textOf(a), d.later.textOf(b))
	d.Changed = append(d.Changed, found)
}

func settings(run *runs.Run) map[string]string {
	return map[string]string{"scenario": run.Scenario, "underlay": run.Underlay, "drivers": strings.Join(run.Drivers, ", "), "caveats": strings.Join(run.Caveats, ", ")}
}

func differing(a, b map[string]string) []setting {
	both, found := map[string]string{}, []setting{}
	maps.Copy(both, a)
	maps.Copy(both, b)
	for _, name := range slices.Sorted(maps.Keys(both)) {
		if a[name] != b[name] {
			found = append(found, setting{name, a[name], b[name]})
		}
	}
	return found
}
