package trends

import (
	"fmt"
	"slices"

	"github.com/seatrial/seatrial/internal/cause"
	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/reports/internal/runs"
)

// Cause is the runs of a series that had one fault.
type Cause struct {
	// Line and Step are as in the latest of them. Step is empty for a run that failed with no step to blame.
	Line      string `json:"line"`
	Signature string `json:"signature"`
	Step      string `json:"step,omitempty"`
	// New is set where the series' latest run is the first to have it.
	New bool `json:"new"`
	// Runs has the oldest first.
	Runs []string `json:"runs"`

	first, last *Run
	stepID      string
}

// sighting is a cause in one run, with its step or nil.
type sighting struct {
	*cause.Cause
	step *runs.Outcome
}

func sightingsIn(run *runs.Run) []sighting {
	var found []sighting

	isExplained := run.Status != events.Failed && run.Status != events.Error

	for i := range run.Outcomes {
		step := &run.Outcomes[i]
		if step.Cause == nil {
			continue
		}

		for _, one := range step.Causes() {
			found = append(found, sighting{Cause: one, step: step})
		}

		isExplained = isExplained || step.Status.Bad() && step.Phase != stepid.OnFailure
	}

	if isExplained {
		return found
	}

	if whole := cause.Of(cause.Failure{Message: run.Message}, nil); whole != nil {
		found = append(found, sighting{Cause: whole})
	}

	return found
}

// groupByCause lists the causes in the series' runs: the new ones, and then the others by when they last came.
// What a run before the series had is not new.
func (s *Series) groupByCause(before, members []*runs.Run) {
	old := map[string]bool{}

	for _, run := range before {
		for _, seen := range sightingsIn(run) {
			old[seen.Signature] = true
		}
	}

	bySignature := map[string]*Cause{}
	lastSeen := map[*Cause]int{}

	for i, run := range members {
		for _, seen := range sightingsIn(run) {
			group := bySignature[seen.Signature]
			if group == nil {
				group = &Cause{Signature: seen.Signature, New: i == len(members)-1 && !old[seen.Signature], first: &s.Runs[i]}
				bySignature[seen.Signature] = group
				s.Causes = append(s.Causes, group)
			}

			group.add(&s.Runs[i], seen)

			lastSeen[group] = i
			if group.New {
				lastSeen[group]++
			}
		}
	}

	slices.SortStableFunc(s.Causes, func(a, b *Cause) int { return lastSeen[b] - lastSeen[a] })
}

func (c *Cause) add(run *Run, seen sighting) {
	if c.last == run {
		return
	}

	c.Runs = append(c.Runs, run.Name)
	c.last = run
	c.Line = seen.Line
	c.Step = ""
	c.stepID = ""

	if seen.step != nil {
		c.Step = seen.step.Description
		c.stepID = seen.step.ID
	}
}

func (s *Series) causeSection() *Section {
	section := &Section{Title: "Causes", Status: events.Failed}

	for _, one := range s.Causes {
		finding := Finding{Step: "the whole run", Detail: one.Line, Run: one.last, StepID: one.stepID}
		if one.stepID != "" {
			finding.Step = stepName(one.stepID, one.Step)
		}

		switch {
		case one.New:
			finding.Text = "NEW in " + one.last.String()
		case len(one.Runs) == 1:
			finding.Text = "once, in " + one.last.String()
		default:
			finding.Text = fmt.Sprintf("in %d of %s, from %s to %s", len(one.Runs), plain.Count(len(s.Runs), "run"), one.first, one.last)
		}

		section.append(finding)
	}

	return section
}
