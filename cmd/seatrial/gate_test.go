package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/fixtures/cli"
)

func TestGateOnRealGroups(t *testing.T) {
	t.Parallel()
	const policy = "version: 1\nrequire: [{scenario: nightly}]\n"
	const waiver, tolerate = "waivers: [{step: Flaky, reason: BUG-1, expires: 2999-01-01}]", "tolerate: [Flaky]"
	const cutShort = "steps: [{skip_fail: true, steps: [{description: Flaky, cmd: 'false'}, {description: Next, cmd: 'true'}]}]\nverify: [{cmd: 'true'}]"
	for name, c := range map[string]struct {
		steps, rule string
		code        int
		says        string
	}{
		"tolerate accepts a group that was cut short": {cutShort, tolerate, 0, "gate: passed"},
		"a waiver does not":                           {cutShort, waiver, 1, "1 step did not run, which no waiver covers: step 1.2 (Next)"},
		"a check that when switched off is listed": {
			"verify: [{cmd: 'true'}, {description: Off, cmd: 'false', when: test -e nothing}]", "", 0, "step verify.2 (Off) checked nothing",
		},
		"no waiver covers batches that were never reached": {
			"verify: [{rolling: {hosts: all}, steps: [{description: Flaky, cmd: 'false', hosts: n1}]}]", waiver, 1, "did not run on all of its hosts",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := cli.New(t)
			r.Run("run", r.Write("s.yaml", nightlyLab+c.steps), "--out", "runs/1")
			assert.Contains(t, r.Expect(c.code, "gate", r.Write("policy.yaml", policy+c.rule), "runs").Stdout, c.says)
		})
	}
}

func TestGateTellsBadInputFromABlock(t *testing.T) {
	t.Parallel()
	r := cli.New(t)
	r.Write("typo.yaml", "version: 1\nrequire:\n  - {scenario: a, pases: 2}\n")
	r.Write("policy.yaml", "version: 1\nrequire: [{scenario: a}]\n")
	assert.Regexp(t, `^typo.yaml:3: .*pases.*passes`, r.Expect(2, "gate", "typo.yaml", ".").Stderr)
	assert.Contains(t, r.Expect(2, "gate", "missing.yaml", ".").Stderr, "missing.yaml")
	assert.Contains(t, r.Expect(2, "gate", "policy.yaml", ".", "--label", "build=").Stderr, "expected K=V")
	assert.Contains(t, r.Expect(1, "gate", "policy.yaml", ".", "--json").Stdout, `"kind": "missing"`)
}
