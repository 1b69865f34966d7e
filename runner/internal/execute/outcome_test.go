package execute

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
)

// Every host has the same message, since no outcome may hang on wording.
func TestTheOutcomesOfHostsCombineByTheirTypes(t *testing.T) {
	const message = "cannot reach it, as it is powered off"

	lost := Outcome{Status: events.Error, Message: message}
	off := skipped(events.PoweredOff, message)
	silent := skipped(events.Unreachable, message)
	no := skipped(events.ByWhen, message)
	notFound := Outcome{Status: events.Skipped, Message: message, excuse: events.ByWhen, when: events.Answer{NotFound: true}}
	notFoundWithin := Outcome{Status: events.Skipped, Message: message, excuse: events.ByWhen, when: events.Answer{Depth: 1, NotFound: true}}

	step := &plan.Node{ID: "1"}
	check := &plan.Node{ID: "verify.1", Verifies: true}
	cleanup := &plan.Node{ID: "1.finally.1"}

	hosts := []*underlay.Host{{Host: scenarios.Host{Name: "a"}}, {Host: scenarios.Host{Name: "b"}}}

	for name, test := range map[string]struct {
		node     *plan.Node
		outcomes []Outcome
		want     events.Status
	}{
		"one pass is enough beside a skip": {step, []Outcome{silent, Passed}, events.Passed},
		"a failure outranks a lost host":   {step, []Outcome{lost, failed(message)}, events.Failed},
		"a lost host outranks a pass":      {step, []Outcome{Passed, lost}, events.Error},
		"one host must answer":             {step, []Outcome{silent, off}, events.Error},
		"an answer may be no":              {step, []Outcome{silent, no}, events.Skipped},
		"cleanup needs no answer":          {cleanup, []Outcome{silent, silent}, events.Skipped},
		"a check's when is nowhere":        {check, []Outcome{notFound, off}, events.Failed},
		"its group's no is not its own":    {check, []Outcome{notFoundWithin, no}, events.Failed},
		"a check's when is somewhere":      {check, []Outcome{notFound, no}, events.Skipped},
	} {
		assert.Equal(t, test.want, combine(test.node, hosts, test.outcomes).Status, name)
	}
}

func TestAStepSeesNeitherItsOwnValuesNorAnotherScenarios(t *testing.T) {
	reader := &plan.Node{ID: "scenarios.2.3"}

	assert.Zero(t, sight(reader, "scenarios.2.3"))
	assert.Zero(t, sight(reader, "scenarios.1.1"))
	assert.NotZero(t, sight(reader, "scenarios.2.1"))
	assert.NotZero(t, sight(reader, "4"))
}
