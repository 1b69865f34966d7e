package plan

import (
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/runner/internal/gherkin"
	"github.com/seatrial/seatrial/scenarios"
)

// grammar has the sentences of the kinds, and those that the deployment lists.
func (p *planner) grammar() gherkin.Grammar {
	grammar := gherkin.NewGrammar(p.plan.Catalog.Kinds)

	for _, sentence := range p.plan.Scenario.Sentences {
		grammar = append(grammar, gherkin.Defined(sentence))
	}

	return grammar
}

// adoptSteps makes the steps of a defined sentence's file parts of that sentence, also when they are planned again.
func adoptSteps(nodes []*Node, sentence *Node, isCheck bool) {
	walk(nodes, func(inner *Node) {
		inner.Source = sentence.Source // readers of cucumber.json take it for a line of the feature
		inner.Case = sentence.Case
		inner.Keyword = sentence.Keyword

		if !inner.Group {
			inner.Description = strings.TrimSuffix(sentence.Description, ":") + ": " + inner.Description
			inner.Verifies = isCheck && !inner.ID.IsCleanup()
		}

		adoptLater(inner, sentence, isCheck)
	})
}

func adoptLater(group, sentence *Node, isCheck bool) {
	render := group.render
	if render == nil {
		return
	}

	group.render = func(current *scenarios.Underlay, problems *diag.List) []*Node {
		nodes := render(current, problems)
		adoptSteps(nodes, sentence, isCheck)

		return nodes
	}
}

// finishDefined completes the group that a defined sentence has become.
func (p *planner) finishDefined(sentence *Node) {
	isCheck := p.thens[sentence.position]

	adoptSteps(sentence.Inner(), sentence, isCheck)
	adoptLater(sentence, sentence, isCheck)

	if !hasAction(sentence) && p.problems.Err() == nil {
		p.problems.Errorf(sentence.position, "with these values the sentence has no step, so it would pass without doing anything")
	}
}

func hasAction(node *Node) bool { return !node.Group || slices.ContainsFunc(node.Steps, hasAction) }
