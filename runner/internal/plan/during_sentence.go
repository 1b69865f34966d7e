package plan

import (
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/runner/internal/gherkin"
	"github.com/seatrial/seatrial/scenarios"
)

// MonitorSentence makes a monitor of a check's sentence, for the rest of its Scenario.
const MonitorSentence = `from now on, …[, tried every 200ms][, with outages of at most 2 seconds]`

const spokenDuration = `(\d+(?:\.\d+)? (?:second|minute|hour)s?|\d[\dhms.]*)`

var (
	monitorSentence = regexp.MustCompile(`^from now on,? (.+?)(?:,? tried every ` + spokenDuration + `)?(?:,? with outages of at most ` + spokenDuration + `)?:?$`)
	spokenUnit      = regexp.MustCompile(` ([smh])[a-z]+$`)
)

// readInScenario reads a sentence of a Scenario. A monitor's gives a group that has yet to get its steps.
func (p *planner) readInScenario(grammar gherkin.Grammar, said gherkin.Said, at diag.Position) (scenarios.Step, bool) {
	parts := monitorSentence.FindStringSubmatch(said.Text)
	if parts == nil {
		return p.readSentence(grammar, said, at)
	}

	group := scenarios.Step{Source: at, Group: true}
	group.Description = said.Text

	said.Text = parts[1]
	said.Table = slices.Clone(said.Table)

	for i, key := range paceKeys {
		if value := spokenUnit.ReplaceAllString(parts[2+i], "$1"); value != "" {
			said.Table = append(said.Table, []string{key, value})
		}
	}

	text, err := grammar.Step(said, func(key string) bool { return slices.Contains(stepKeys, key) || slices.Contains(paceKeys, key) })
	if err != nil {
		p.problems.Errorf(at, "%v", err)

		return group, false
	}

	entry, ok := p.readStep(text, at)
	group.Monitors = []scenarios.Step{entry}

	return group, ok
}

// nestUnderMonitors gives the group of each monitor's sentence the steps that follow it.
func (p *planner) nestUnderMonitors(steps []scenarios.Step) []scenarios.Step {
	for i, step := range steps {
		if !step.Group || step.Steps != nil || !strings.HasPrefix(step.Description, "from now on") {
			continue
		}

		if i == len(steps)-1 {
			p.problems.Errorf(step.Source, "expected a sentence after this one for it to watch, found none")
		}

		step.Steps = p.nestUnderMonitors(steps[i+1:])

		return append(slices.Clip(steps[:i]), step)
	}

	return steps
}
