package runner_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/runner"
)

func TestProveRestoresALabFromItsSnapshot(t *testing.T) {
	w := newWorld(t, t.TempDir(), `underlay: {driver: folders, hosts: [a]}
defaults: {hosts: a}
steps: [{probe: deploy}, {cmd: touch one two three}]
verify: [{cmd: test -e one}, {steps: [{cmd: test -e two}]}]
faults: [{cmd: rm one}, {cmd: rm three}, {cmd: rm two}]
`)

	proof, err := w.catalog().Prepare(runner.Input{Files: []string{w.path("s.yaml")}}, runner.ToRun).
		Prove(t.Context(), w.options(runner.Options{}), runner.Proving{})
	require.NoError(t, err)

	assert.Equal(t, []runner.Finding{
		{Description: "a: rm one", Noticed: true, By: []string{"verify.1"}},
		{Description: "a: rm three", By: []string{}, Suggestion: "a check that uses what this step changes on a"},
		{Description: "a: rm two", Noticed: true, By: []string{"verify.2.1"}},
	}, proof.Faults)
	assert.Equal(t, 1, w.calls["deploy@a"])
}
