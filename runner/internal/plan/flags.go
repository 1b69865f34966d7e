package plan

import (
	"fmt"
	"slices"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/internal/suggest"
	"github.com/seatrial/seatrial/runner/internal/gherkin"
	"github.com/seatrial/seatrial/runner/internal/values"
)

// applyFlags leaves out what --from, --until and --tags exclude. A group's finally follows its group.
func (p *planner) applyFlags() {
	input := p.plan.Input
	if input.From == "" && input.Until == "" && len(p.plan.stepTags()) == 0 {
		return
	}

	nodes := p.plan.withoutCleanup()
	first, last := p.selectedRange(nodes)

	p.checkTags(nodes)

	if p.problems.Err() != nil {
		return
	}

	selected := 0

	for i, node := range nodes {
		switch {
		case node.Group:
		case i < first:
			node.LeftOut = "--from"
		case i > last:
			node.LeftOut = "--until"
		case !p.plan.isTagged(node):
			node.LeftOut = "--tags"
		default:
			selected++
		}
	}

	if selected == 0 {
		p.problems.Errorf(diag.Position{}, "--from, --until and --tags leave no step to run")
	}

	leaveOutEmptyGroups(nodes)
	p.checkCaptures()
}

func (p *Plan) withoutCleanup() []*Node {
	return slices.DeleteFunc(slices.Clone(p.Nodes), func(node *Node) bool { return node.ID.IsCleanup() })
}

// selectedRange returns the indexes of the first and the last step between --from and --until.
func (p *planner) selectedRange(nodes []*Node) (first, last int) {
	find := func(flag, name string, otherwise int) int {
		if name == "" {
			return otherwise
		}

		node, err := p.plan.Find(name)
		if err != nil {
			p.problems.Errorf(diag.Position{}, "%s: %v", flag, err)

			return otherwise
		}

		return slices.Index(nodes, node)
	}

	first = find("--from", p.plan.Input.From, 0)
	until := find("--until", p.plan.Input.Until, len(nodes)-1)

	last = until
	for last+1 < len(nodes) && nodes[until].ID.Holds(nodes[last+1].ID) {
		last++
	}

	return first, last
}

// Find returns the step with an id or a description. Those of on_failure and finally cannot be named.
func (p *Plan) Find(name string) (*Node, error) {
	if node := p.Node(stepid.ID(name)); node != nil && !node.ID.IsCleanup() {
		return node, nil
	}

	var descriptions, places []string
	var found *Node

	for _, node := range p.withoutCleanup() {
		descriptions = append(descriptions, node.Description)

		if node.Description == name {
			found = node
			places = append(places, fmt.Sprintf("%s (%s)", node.ID, node.Source))
		}
	}

	switch len(places) {
	case 0:
		return nil, fmt.Errorf("no step has the id or description %q%s", name, suggest.Hint(name, descriptions))
	case 1:
		return found, nil
	default:
		return nil, fmt.Errorf("several steps are described as %q; give the id of one: %s", name, plain.Some(places, 10))
	}
}

func leaveOutEmptyGroups(nodes []*Node) {
	runs := func(node *Node) bool { return node.LeftOut == "" }

	for _, group := range slices.Backward(nodes) {
		if len(group.Steps) == 0 || slices.ContainsFunc(group.Steps, runs) {
			continue
		}

		flag := group.Steps[0].LeftOut

		walk([]*Node{group}, func(node *Node) {
			if runs(node) {
				node.LeftOut = flag
			}
		})
	}
}

// stepTags is empty for features, whose tags select whole Scenarios.
func (p *Plan) stepTags() []string {
	if gherkin.IsFeature(p.Input.Files[0]) {
		return nil
	}

	return p.Input.Tags
}

// isTagged lets a check without tags run, so that --tags never drops it by accident.
func (p *Plan) isTagged(node *Node) bool {
	if len(p.stepTags()) == 0 || node.Phase == stepid.Verify && len(node.Tags) == 0 {
		return true
	}

	return slices.ContainsFunc(node.Tags, func(tag string) bool { return tag == "always" || slices.Contains(p.Input.Tags, tag) })
}

func (p *planner) checkTags(nodes []*Node) {
	var known []string
	for _, node := range nodes {
		known = append(known, node.Tags...)
	}

	for _, tag := range p.plan.stepTags() {
		if !slices.Contains(known, tag) {
			p.problems.Errorf(diag.Position{}, "--tags: no step has the tag %q%s", tag, suggest.Hint(tag, known))
		}
	}
}

// checkCaptures refuses to run `rm -rf /srv/$DIR` without the step that captures DIR.
func (p *planner) checkCaptures() {
	lost := map[string]*Node{}
	available := map[string]bool{}

	if lab := p.plan.Input.Lab; lab != nil {
		for _, value := range values.NoteOf(*lab, lab.RevertedTo).Values {
			available[value.Capture] = true
		}
	}

	for _, node := range p.plan.Nodes {
		if node.LeftOut != "" {
			for _, name := range node.Captures {
				lost[name] = node
			}

			continue
		}

		for _, name := range node.mentions() {
			if source := lost[name]; source != nil && !available[name] {
				p.reportLostValue(node, name, source)
			}
		}

		for _, name := range node.Captures {
			available[name] = true
		}
	}
}

func (p *planner) reportLostValue(user *Node, name string, source *Node) {
	severity := diag.Error
	if user.ID.IsCleanup() {
		severity = diag.Warning // it has to cope with a failure before the capture anyway
	}

	p.problems.Add(severity, user.position, "the step uses %s, but %s leaves out step %s (%s), which captures it", name, source.LeftOut, source.ID, source.Source)
}
