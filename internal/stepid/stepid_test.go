package stepid_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/stepid"
)

func TestAnIDKnowsItsPlace(t *testing.T) {
	for _, test := range []struct {
		id, parent, scenario stepid.ID
		cleanup              bool
	}{
		{id: "7"},
		{id: "7.12", parent: "7"},
		{id: "7.finally.1", parent: "7", cleanup: true},
		{id: "7.finally.1.2", parent: "7.finally.1", cleanup: true},
		{id: "verify.3"},
		{id: "finally.1", cleanup: true},
		{id: "on_failure.1.1", parent: "on_failure.1", cleanup: true},
		{id: "scenarios.2.4.1", parent: "scenarios.2.4", scenario: "scenarios.2"},
	} {
		assert.Equal(t, test.parent, test.id.Parent(), test.id)
		assert.Equal(t, test.scenario, test.id.Scenario(), test.id)
		assert.Equal(t, test.cleanup, test.id.IsCleanup(), test.id)
	}
}

func TestListsNumberTheirSteps(t *testing.T) {
	group := stepid.Phase(stepid.Steps).At(0)

	assert.EqualValues(t, "1.finally.2", group.Finally().At(1))
	assert.EqualValues(t, "verify.1", stepid.Phase(stepid.Verify).At(0))
	assert.True(t, group.Holds(group.Steps().At(0)))
	assert.False(t, group.Holds("10.1"))
	assert.False(t, group.Holds(group))
}
