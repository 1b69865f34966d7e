package plan

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/runner/internal/gherkin"
	"github.com/seatrial/seatrial/scenarios"
)

// Test is a Go program's test, whose steps come one at a time. It joins the plan with its first.
type Test struct {
	Case     *events.Case
	captured map[string]bool
}

// Written is a step as a program gives it: in YAML, or as a Sentence.
type Written struct {
	At       diag.Position
	YAML     string
	Sentence *gherkin.Said
	Grammar  gherkin.Grammar
}

// NewTest returns the test that comes after the plan's last.
func (p *Plan) NewTest(name string) *Test {
	id := stepid.Phase(stepid.Scenarios).At(len(p.phases[stepid.Scenarios]))

	return &Test{Case: &events.Case{ID: string(id), Name: name}, captured: maps.Clone(p.captured)}
}

// ID returns the id of the test's group.
func (t *Test) ID() stepid.ID { return stepid.ID(t.Case.ID) }

// WithStep returns a plan in which the test has one more step, and that step.
func (p *Plan) WithStep(test *Test, written Written) (*Plan, *Node, error) {
	tests := slices.Clone(p.phases[stepid.Scenarios])
	group := &Node{ID: test.ID(), Phase: stepid.Scenarios, Group: true, Tries: newRetryPolicy(nil), Case: test.Case}
	group.Description = test.Case.Name

	if earlier := p.Node(test.ID()); earlier != nil {
		group.Steps = slices.Clip(earlier.Steps)
		tests = tests[:len(tests)-1]
	}

	node, err := p.planWritten(test, group, written)
	if err != nil {
		return nil, nil, err
	}

	group.Steps = append(group.Steps, node)

	next := *p
	next.phases = maps.Clone(p.phases)
	next.phases[stepid.Scenarios] = append(tests, group)
	next.index()

	return &next, node, nil
}

func (p *Plan) planWritten(test *Test, group *Node, written Written) (*Node, error) {
	planner := newPlanner(p, &diag.List{}, ToRun)
	planner.dir = filepath.Dir(p.File())
	planner.captured = test.captured

	from := planner.defaults(stepid.Scenarios)
	from.previous = lastWithOutput(group.Steps)

	var node *Node

	if step, ok := planner.readWritten(written); ok {
		node = planner.step(step, group.ID.Steps().At(len(group.Steps)), from)
		walk([]*Node{node}, func(inner *Node) { inner.Case = test.Case })
	}

	planner.problems.Escalate(diag.BlocksRun)

	return node, planner.problems.Err()
}

func (p *planner) readWritten(written Written) (scenarios.Step, bool) {
	if written.Sentence != nil {
		p.thens = map[diag.Position]bool{written.At: written.Sentence.Then}

		return p.readSentence(written.Grammar, *written.Sentence, written.At)
	}

	return p.readStep(written.YAML, written.At)
}
