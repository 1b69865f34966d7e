package junit

import (
	"encoding/xml"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/reports"
)

// takenCases are those that a step took in. There may be very many, so each becomes XML only as it is written.
type takenCases struct {
	cases []reports.TestCase
	// names has the name that each is written under.
	names []string
	// tolerated failures must not turn a CI server red, as they do not fail the run.
	tolerated bool
}

// suiteOf holds a step's cases. They keep their classes and names, and so their history in a CI server.
func suiteOf(step reports.Step, run *suite, cell string) *suite {
	name := plain.Line(run.Name+": "+step.ID+" "+step.Description, 250)
	taken := &takenCases{cases: step.Cases, names: make([]string, len(step.Cases)), tolerated: step.Status == events.Tolerated}

	own := &suite{totals: totals{Name: name, Tests: len(step.Cases), Time: seconds(step.Duration)}, Timestamp: run.Timestamp, Taken: taken}

	severalHosts := slices.ContainsFunc(step.Cases, func(test reports.TestCase) bool { return test.Host != step.Cases[0].Host })

	for i, test := range step.Cases {
		taken.names[i] = test.Name + cell

		if severalHosts {
			taken.names[i] += " [" + test.Host + "]"
		}

		switch taken.statusOf(test) {
		case events.Skipped:
			own.Skipped++
		case events.Failed:
			own.Failures++
		case events.Error:
			own.Errors++
		}
	}

	return own
}

func (t *takenCases) statusOf(test reports.TestCase) events.Status {
	if t.tolerated && test.Status.Bad() {
		return events.Skipped
	}

	return test.Status
}

// addNames lists the names by their class. There may be no cases.
func (t *takenCases) addNames(byClass map[string][]*string) {
	if t == nil {
		return
	}

	for i, test := range t.cases {
		byClass[test.Classname] = append(byClass[test.Classname], &t.names[i])
	}
}

// MarshalXML writes an element for each case.
func (t *takenCases) MarshalXML(encoder *xml.Encoder, _ xml.StartElement) error {
	for i, test := range t.cases {
		written := testCase{Name: t.names[i], Class: test.Classname, Time: seconds(test.Duration)}

		first, trace, _ := strings.Cut(test.Message, "\n")
		why := &verdict{Message: first, Detail: trace}

		if t.tolerated && test.Status.Bad() {
			why.Message = "tolerated: " + first
		}

		switch t.statusOf(test) {
		case events.Skipped:
			written.Skipped = why
		case events.Failed:
			written.Failure = why
		case events.Error:
			written.Error = why
		}

		if err := encoder.EncodeElement(written, xml.StartElement{Name: xml.Name{Local: "testcase"}}); err != nil {
			return err
		}
	}

	return nil
}
