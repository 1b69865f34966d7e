package console

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/cause"
	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
)

const shownCases = 10

func describeCases(counts events.CaseCounts) string {
	text := plain.Count(counts.Passed, "case") + " passed"

	if counts.Bad > 0 {
		text += fmt.Sprintf(", %d failed", counts.Bad)
	}

	if counts.Skipped > 0 {
		text += fmt.Sprintf(", %d skipped", counts.Skipped)
	}

	return text
}

// apply folds an event in. Of a suite it keeps only the counts and the first failed cases, since it shows no more.
func (c *Console) apply(event events.Event) {
	c.state.Apply(event)

	step := c.state.Step(event.Step)
	if event.Type != events.Tested || step == nil {
		return
	}

	yield := step.Unit(event.Host).Yield
	c.counts[yield] = sum(c.counts[yield], events.CountCases(event.Cases))

	failed := slices.DeleteFunc(yield.Cases, func(test events.TestCase) bool { return !test.Status.Bad() })
	yield.Cases = failed[:min(len(failed), shownCases)]
}

func sum(a, b events.CaseCounts) events.CaseCounts {
	return events.CaseCounts{Passed: a.Passed + b.Passed, Bad: a.Bad + b.Bad, Skipped: a.Skipped + b.Skipped}
}

// countCases counts those of all the step's hosts and batches.
func (c *Console) countCases(step *events.Step) events.CaseCounts {
	var counts events.CaseCounts

	for _, round := range append(slices.Clone(step.Past), step) {
		for _, unit := range round.Units {
			counts = sum(counts, c.counts[unit.Yield])
		}
	}

	return counts
}

// showFindings follows a failed step's output, so that what matters most is what a reader sees last.
func (c *Console) showFindings(step *events.Step) {
	c.showFailedCases(step)

	kept := step.Artifacts()

	for _, one := range kept[:min(len(kept), shownHosts)] {
		c.print(c.paint(faint, fmt.Sprintf("    kept %s in %s", plain.Count(len(one.Files)+one.Omitted, "file"), filepath.Join(c.dir, one.Folder))))
	}

	for _, line := range causesOf(step) {
		c.print("    " + c.paint(bold, "cause: ") + plain.Line(line, 1000))
	}
}

func (c *Console) showFailedCases(step *events.Step) {
	failed := step.Cases()

	for _, test := range failed[:min(len(failed), shownCases)] {
		where := ""
		if len(step.Hosts) > 1 {
			where = test.Host + ": "
		}

		c.print("    " + c.status(test.Status, 6) + " " + plain.Line(where+test.Headline(), 500))
	}

	if more := c.countCases(step).Bad - shownCases; more > 0 {
		c.print(fmt.Sprintf("    and %d more, all in junit.xml", more))
	}
}

// causesOf returns the first few causes among a step's hosts that its message does not hold already.
func causesOf(step *events.Step) []string {
	var lines, signatures []string

	names := cause.Hosts{}
	for _, host := range step.Hosts {
		names.Add(host)
	}

	for _, host := range append([]string{""}, step.Hosts...) {
		unit := step.Units[host]
		if unit == nil || !unit.Status.Bad() || len(lines) == shownHosts {
			continue
		}

		found := cause.Of(cause.Failure{Step: step.Description, Message: unit.Message, Clue: unit.Clue, Output: unit.Output}, names)
		if found == nil || strings.Contains(step.Message, found.Line) || slices.Contains(signatures, found.Signature) {
			continue
		}

		signatures = append(signatures, found.Signature)
		lines = append(lines, found.Line)
	}

	return lines
}
