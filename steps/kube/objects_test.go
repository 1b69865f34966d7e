package kube

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/kube"
)

func TestObjectsAreJudged(t *testing.T) {
	const (
		claim   = `{"kind": "Claim", "metadata": {"name": "a", "generation": 2}, "spec": {"size": 3, "env": [{"name": "DB_PASSWORD", "value": "hunter2"}]}, "status": {"phase": "Pending", "conditions": [{"type": "Ready", "status": "False", "reason": "NoVolume"}]}}`
		stale   = `{"kind": "Claim", "metadata": {"name": "b", "generation": 2}, "status": {"observedGeneration": 1, "conditions": [{"type": "Ready", "status": "True"}]}}`
		leaving = `{"kind": "Claim", "metadata": {"name": "c", "deletionTimestamp": "2026-01-01T00:00:00Z", "finalizers": ["keep"]}}`
		applied = `{"kind": "Claim", "metadata": {"name": "d", "annotations": {"kubectl.kubernetes.io/last-applied-configuration": "hunter2"}}, "spec": {"password": {"value": "hunter2"}}}`
		secret  = `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s", "annotations": {"copy": "hunter2"}}, "data": {"a": "hunter2"}}`
	)

	for _, c := range []struct {
		step  objects
		found []string
		// says is empty for a pass.
		says string
	}{
		{objects{}, []string{claim}, ""},
		{objects{}, nil, "expected at least 1 Claim, found 0"},
		{objects{Expect: "self.spec.size > 9"}, nil, "found 0"},
		{objects{Min: 2}, []string{claim, leaving}, "expected at least 2 Claim, found 1"},
		{objects{Absent: true}, nil, ""},
		{objects{Absent: true}, []string{leaving}, "claim c: terminating, held by the finalizer keep"},
		{objects{Condition: "ready=false"}, []string{claim}, ""},
		{objects{Condition: "Ready"}, []string{claim}, "claim a: Ready is False: NoVolume"},
		{objects{Condition: "Bound=False"}, []string{claim}, "it has no condition Bound, only Ready=False"},
		{objects{Condition: "Ready"}, []string{stale}, "that is of generation 1, and the object is at 2"},
		{objects{Condition: "Ready", Expect: "self.spec.size == 3"}, []string{claim}, "0 of 1"},
		{objects{Expect: "self.spec.size >= 2.5 && !self.spec.?paused.orValue(false)"}, []string{claim}, ""},
		{objects{Expect: "self.status.phase == 'Bound' && self.spec['size'] == 3"}, []string{claim}, `self.status.phase is "Pending"; self.spec.size is 3`},
		{objects{Expect: "self.status.phase != 'Lost'"}, []string{claim, stale}, "claim b: self.status.phase is missing; no such key: phase"},
		{objects{Expect: "self.status.phase"}, []string{claim}, "expected true or false, found a value of type string"},
		{objects{Expect: "self.status.conditions.all(c, c.status == 'True')"}, []string{claim}, `self.status.conditions is [{"reason":"NoVolume"`},
		{objects{Expect: "size(self.spec.env) == 0"}, []string{claim}, `"value":"***"`},
		{objects{Expect: "self.spec.env[0].value == ''"}, []string{claim}, `is "***"`},
		{objects{Expect: "self.spec.password.value == '' || size(self.metadata.annotations) == 0"}, []string{applied}, `is "***"`},
		{objects{Expect: "int(self.data.a) == size(self.metadata) + size(self.metadata.annotations)"}, []string{secret}, "self.data.a is hidden"},
	} {
		c.step.Kind = "Claim"

		condition, err := parseCondition(c.step.Condition)
		require.NoError(t, err)

		expression, err := c.step.expression()
		require.NoError(t, err)

		found := make([]kube.Object, len(c.found))
		for i, text := range c.found {
			require.NoError(t, found[i].UnmarshalJSON([]byte(text)))
		}

		judge := objectJudge{objects: &c.step, condition: condition, expression: expression, masked: strings.Clone}
		err = judge.judge(t.Context(), found).failure()

		if c.says == "" {
			assert.NoError(t, err, "%+v", c.step)
		} else if assert.ErrorContains(t, err, c.says) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}
