package plan

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/decode"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/runner/internal/gherkin"
	"github.com/seatrial/seatrial/scenarios"
)

// loadFeatures reads the Scenarios, and loads the one deployment that they name.
func (p *Plan) loadFeatures() []gherkin.Scenario {
	var cases []gherkin.Scenario
	for _, path := range p.Input.Files {
		cases = append(cases, gherkin.Read(path, strings.Join(p.Input.Tags, ","), p.Problems)...)
	}

	start := diag.Position{File: p.Input.Files[0], Line: 1}

	if len(cases) == 0 {
		if p.Problems.Err() == nil {
			p.Problems.Errorf(start, "the feature has no Scenario")
		}

		return nil
	}

	scenario := p.loadDeployment(cases, start)
	if scenario == nil {
		return nil
	}

	p.filtered = slices.ContainsFunc(cases, func(one gherkin.Scenario) bool { return !one.Selected })
	p.Unselected = !slices.ContainsFunc(cases, func(one gherkin.Scenario) bool { return one.Selected })

	if p.Unselected {
		p.Problems.Errorf(start, "--tags selects no Scenario")
	}

	scenario.Path = cmp.Or(scenario.Path, start.File)

	if len(p.Input.Files) == 1 || scenario.Name == "" {
		scenario.Name = strings.TrimSuffix(filepath.Base(start.File), filepath.Ext(start.File))
	}

	p.Scenario = scenario

	return cases
}

func (p *Plan) loadDeployment(cases []gherkin.Scenario, start diag.Position) *scenarios.Scenario {
	first := cases[0]

	for _, other := range cases {
		if other.DeployFile != first.DeployFile {
			p.Problems.Errorf(cmp.Or(other.Deployment, other.Position),
				"the lab is deployed once, so expected %q as at %s, found %q", first.DeployFile, first.Position, other.DeployFile)
		}
	}

	file := cmp.Or(first.DeployFile, p.Input.Underlay)
	if file == "" {
		return &scenarios.Scenario{Underlay: p.Input.borrowedUnderlay()}
	}

	scenario := scenarios.Load([]string{file}, p.loadOptions(p.Problems))
	if scenario == nil {
		p.Problems.Errorf(cmp.Or(first.Deployment, start), "the lab's file %s cannot be used", file)

		return nil
	}

	scenario.Includes = append(scenario.Includes, file)
	scenario.Form = scenarios.Whole

	return scenario
}

// planCases makes a group of each Scenario. One that is not selected is still checked.
func (p *planner) planCases(cases []gherkin.Scenario) {
	if len(cases) == 0 {
		return
	}

	grammar := p.grammar()
	deployed := p.captured

	var groups []*Node

	for _, one := range cases {
		p.captured = maps.Clone(deployed)

		group := p.planCase(grammar, one, stepid.Phase(stepid.Scenarios).At(len(groups)))
		if one.Selected {
			groups = append(groups, group)
		}
	}

	p.captured = deployed
	p.plan.phases[stepid.Scenarios] = groups
}

func (p *planner) planCase(grammar gherkin.Grammar, one gherkin.Scenario, id stepid.ID) *Node {
	grammar.CheckProse(one, p.problems)

	group := scenarios.Step{Source: one.Position, Group: true}
	group.Description = one.Name

	keywords := map[diag.Position]string{}
	defined := map[diag.Position]bool{}
	p.thens = map[diag.Position]bool{}

	for _, said := range one.Sentences {
		step, ok := p.readInScenario(grammar, said, diag.Position{File: one.File, Line: said.Line})
		if ok {
			group.Steps = append(group.Steps, step)
			keywords[step.Source] = said.Keyword
			p.thens[step.Source] = said.Then

			rule, _, _ := grammar.Match(said.Text) // readSentence has matched it
			defined[step.Source] = rule.Defined != nil
		}
	}

	group.Steps = p.nestUnderMonitors(group.Steps)

	node := p.step(group, id, p.defaults(stepid.Scenarios))
	test := &events.Case{ID: string(id), Feature: one.Feature, Name: one.Name, Source: node.Source, Tags: one.Tags}

	walk([]*Node{node}, func(inner *Node) {
		inner.Case = test
		inner.Keyword = keywords[inner.position]
	})

	walk(node.Steps, func(inner *Node) {
		if defined[inner.position] {
			p.finishDefined(inner)
		}
	})

	return node
}

func (p *planner) readSentence(grammar gherkin.Grammar, said gherkin.Said, at diag.Position) (scenarios.Step, bool) {
	text, err := grammar.Step(said, func(key string) bool { return slices.Contains(stepKeys, key) })
	if err != nil {
		p.problems.Errorf(at, "%v", err)

		return scenarios.Step{}, false
	}

	rule, _, _ := grammar.Match(said.Text) // Step has matched it
	if rule.Defined != nil {
		return rule.Defined.ReadStep(text, at, p.problems)
	}

	step, ok := p.readStep(text, at)

	if !ok || !rule.AsVerified || said.Table != nil {
		return step, ok
	}

	if checks := checksOf(rule.Kind, p.plan.Scenario.Verify, step); len(checks) > 0 {
		step.Group = true
		step.Steps = checks
		step.Action = decode.Value{}
		step.Hosts = scenarios.Selector{}
	}

	return step, true
}

// checksOf returns the steps of one kind, within their groups, as parts of a sentence.
func checksOf(kind string, all []scenarios.Step, sentence scenarios.Step) []scenarios.Step {
	var checks []scenarios.Step

	for _, step := range all {
		step.Steps = checksOf(kind, step.Steps, sentence)
		if len(step.Steps) == 0 && step.Action.Get(kind).IsAbsent() {
			continue
		}

		step.Finally = nil
		step.Reload = nil
		step.Source = sentence.Source
		step.Description = strings.TrimSuffix(sentence.Description+": "+step.Description, ": ")

		checks = append(checks, step)
	}

	return checks
}

func (p *planner) readStep(text string, at diag.Position) (scenarios.Step, bool) {
	options := p.plan.loadOptions(p.problems)
	options.Lab = p.plan.Underlay

	return scenarios.ReadStep(text, at, options)
}
