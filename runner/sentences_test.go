package runner_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/runner"
)

const installSentence = `
sentence:
  - I install "{release}"
  - I install "{release}" {times} times
params:
  release: {required: true}
  times: {default: 1}
  hosts: {default: a}
steps:
{% for i in range(times) %}
  - {probe: {{ (site ~ "/" ~ release) | tojson }}, hosts: {{ hosts }} }
{% endfor %}
`

func planFeature(t *testing.T, sentence, said string) (*world, *runner.Plan) {
	w := newWorld(t, t.TempDir(), "params: {site: lab}\nsentences: ['say-*.yaml']\nunderlay: {driver: local, hosts: [a, b]}\n")
	w.write("say-install.yaml", sentence)
	w.write("x.feature", "Feature: F\n  Scenario: S\n    Given the lab deployed by \"s.yaml\"\n"+said)

	return w, w.catalog().Prepare(runner.Input{Files: []string{w.path("x.feature")}}, runner.ToRun)
}

func TestASentenceDefinedInYAMLRuns(t *testing.T) {
	w, plan := planFeature(t, installSentence, `
    When I install "2.10"
    And I install "{{ x }}: \"y\"" 2 times within 1 minute:
      | hosts | b |
`)

	ending, err := plan.Run(t.Context(), w.options(runner.Options{}))
	require.NoError(t, err)

	assert.Equal(t, events.Passed, ending.Status)
	assert.Equal(t, []string{"lab/2.10@a", `lab/{{ x }}: "y"@b`, `lab/{{ x }}: "y"@b`}, w.order)
	assert.Equal(t, `I install "2.10": lab/2.10`, ending.Steps[0].Description)
	assert.Equal(t, "x.feature:5", ending.Steps[0].Source)
	assert.Equal(t, "When ", ending.Steps[0].Keyword)
	assert.Contains(t, plan.Scenario.Includes, w.path("say-install.yaml"), "or a folder's suite would run it")
}

func TestTheStepsOfAThenAreChecks(t *testing.T) {
	w, plan := planFeature(t, "sentence: all is well\nsteps: [{probe: x, hosts: a, when: no-such-command}]", "    Then all is well\n")

	ending, err := plan.Run(t.Context(), w.options(runner.Options{}))
	require.NoError(t, err)
	assert.Equal(t, events.Failed, ending.Status)
}

func TestMistakesInDefinedSentences(t *testing.T) {
	for _, test := range []struct{ sentence, said, want string }{
		{installSentence, `When I instal "2"`, `x.feature:4: undefined sentence: I instal "2"; the nearest is: I install "{release}"`},
		{installSentence, `When I install "2" many times`, `x.feature:4: vars times: expected a whole number, found "many"`},
		{installSentence, `Then I install "2" 0 times`, "x.feature:4: with these values the sentence has no step"},
		{installSentence, "When from now on, I run \"true\" on \"a\"\nThen I install \"2\" 0 times", "x.feature:5: with these values the sentence has no step"},
		{installSentence, "When from now on, I install \"2\"\nThen I install \"2\"", "x.feature:4: "},
		{installSentence, `When I install ""`, "say-install.yaml needs a value for release"},
		{installSentence, "When I install \"2\"\n | host | b |", `has no such param; did you mean "hosts"?`},
		{installSentence, "When I install \"2\"\n | hosts | c |", "x.feature:4)"},
		{"sentence: I say {what}\nsteps: []", "When I say 1", "say-install.yaml:1: sentence: {what} is not one of the file's params"},
		{"steps: []", "When I say 1", "say-install.yaml:1: expected a line such as sentence:"},
		{"sentence: I run \"{a}\" on \"b\"\nparams: {a: x}\nsteps: []", `When I run "x" on "b"`, "ambiguous sentence"},
	} {
		_, plan := planFeature(t, test.sentence, test.said)
		assert.ErrorContains(t, plan.Problems.Err(), test.want)
	}
}
