package trends

import (
	"fmt"
	"slices"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
)

// Case is a JUnit case that has failed in some run.
type Case struct {
	Name string `json:"name"`
	// Message is that of its latest failure.
	Message string `json:"message"`
	// Failed counts the runs in which it failed, and Of those in which its step brought back any cases.
	Failed int `json:"failed"`
	Of     int `json:"of"`
	// Began is the first of the runs in a row in which it still fails. It is empty where it did not fail the last time.
	Began string `json:"began,omitempty"`

	beganIn, last *Run
	stepID        string
	// spells counts how often it has begun to fail.
	spells int
}

func (s *Step) followCases(all []Run) {
	byName := map[string]*Case{}
	reports := 0

	var previous *Run

	for i, outcome := range s.Outcomes {
		if outcome == nil || outcome.Details == nil || outcome.Details.Cases.Ran() == 0 {
			continue
		}

		for _, failed := range outcome.Details.FailedCases {
			test := byName[failed.Name]
			if test == nil {
				test = &Case{Name: failed.Name}
				byName[failed.Name] = test
				s.Cases = append(s.Cases, test)
			}

			if test.last == nil || test.last != previous {
				test.beganIn = &all[i]
				test.spells++
			}

			test.Failed++
			test.Message = failed.Reason
			test.last = &all[i]
			test.stepID = outcome.ID
		}

		reports++
		previous = &all[i]
	}

	for _, test := range s.Cases {
		test.Of = reports

		if test.last == previous {
			test.Began = test.beganIn.Name
		}
	}

	slices.SortStableFunc(s.Cases, func(a, b *Case) int { return b.beganIn.Started.Compare(a.beganIn.Started) })
}

func (s *Series) caseSections() (failing, unsteady *Section) {
	failing = &Section{Title: "Failing cases", Status: events.Failed}
	unsteady = &Section{Title: "Unsteady cases", Status: events.Tolerated}

	for _, step := range s.Steps {
		for _, test := range step.Cases {
			finding := Finding{Step: plain.Line(test.Name, 200), Detail: test.Message, Run: test.last, StepID: test.stepID}
			count := fmt.Sprintf("failed in %d of %s", test.Failed, plain.Count(test.Of, "run"))

			switch {
			case step.Removed:
			case test.Began != "" && test.Failed == 1:
				finding.Text = "NEW in " + test.last.String()
				failing.append(finding)
			case test.Began != "":
				finding.Text = fmt.Sprintf("since %s; %s", test.beganIn, count)
				failing.append(finding)
			case test.spells > 1:
				finding.Text = fmt.Sprintf("%s, last in %s", count, test.last)
				unsteady.append(finding)
			}
		}
	}

	return failing, unsteady
}
