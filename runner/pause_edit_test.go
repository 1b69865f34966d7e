package runner_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/reports"
	"github.com/seatrial/seatrial/runner"
)

const pausedLab = "underlay: {driver: local, hosts: [a, b]}\ndefaults: {hosts: a}\n"

// edit is what a user does at one pause before choosing retry: old and new text, in turn.
type edit []string

// runWithEdits makes one edit at each pause, of the scenario as it first was. It aborts once none is left.
func runWithEdits(t *testing.T, scenario string, edits ...edit) (*world, *reports.Result) {
	w := newWorld(t, t.TempDir(), pausedLab+scenario)

	pause := func(context.Context, runner.Failure) runner.Choice {
		if len(edits) == 0 {
			return runner.Abort
		}

		w.write("s.yaml", strings.NewReplacer(edits[0]...).Replace(pausedLab+scenario))
		edits = edits[1:]

		return runner.Retry
	}

	result := w.run(runner.Input{}, runner.Options{Pause: pause})
	assert.Empty(t, edits, "the run did not pause as often as expected")

	stored, err := reports.Read(w.path("out"))
	require.NoError(t, err)
	assert.Equal(t, statuses(result), statuses(stored))

	return w, result
}

func TestRetryAtThePauseUsesTheEditedStep(t *testing.T) {
	w, result := runWithEdits(t, `
steps:
  - probe: before
  - steps: [{probe: setup}, {cmd: exit 1}, {probe: after}]
    finally: [{probe: tidy}]
verify: [{probe: check}]
on_failure: [{probe: sorry}]
finally: [{probe: last}]`, edit{"{cmd: exit 1}", "{probe: new}, {cmd: exit 0}", "probe: after", "probe: later"})

	assert.Equal(t, events.Passed, result.Status, result.Message)
	assert.ElementsMatch(t, []string{events.Edited, events.Resumed}, result.Caveats)
	assert.Equal(t, []string{"before@a", "setup@a", "new@a", "later@a", "tidy@a", "check@a", "last@a"}, w.order)
}

func TestRetryAtThePauseWithNoEditIsNoResume(t *testing.T) {
	_, result := runWithEdits(t, "steps: [{probe: {name: x, fails: {a: 1}}}]\nverify: [{probe: check}]", edit{})

	assert.Equal(t, events.Passed, result.Status)
	assert.Empty(t, result.Caveats)
	assert.Zero(t, result.Resumes)
}

func TestAnEditThatAResumeWouldRefuseKeepsThePause(t *testing.T) {
	const scenario = "steps: [{probe: done}, {probe: {name: x, fails: {a: 1}}}]\nverify: [{probe: check}]"

	w, result := runWithEdits(t, scenario, edit{"steps: [", "steps: [["}, edit{"done", "other"}, edit{"[a, b]", "[a, b, c]", "check", "look"})

	assert.Equal(t, events.Failed, result.Status)
	assert.Equal(t, []string{"done@a", "x@a"}, w.order)

	for _, reason := range []string{"bad YAML", "step 1 (done) at s.yaml:3 was edited", "has no host c"} {
		assert.Contains(t, w.text("out/events.jsonl"), reason)
	}

	_, result = runWithEdits(t, scenario, edit{"done", "other"}, edit{})
	assert.Equal(t, events.Passed, result.Status)
}

func TestAnEditElsewhereDoesNotClearTheFailure(t *testing.T) {
	w, result := runWithEdits(t, `
steps: [{probe: {name: x, fails: {b: 9}}, hosts: all, batch: 1}, {probe: after}]
finally: [{probe: last}]`, edit{"after", "later"})

	assert.Equal(t, events.Failed, result.Status)
	assert.Equal(t, []string{"x@a", "x@b", "x@b", "last@a"}, w.order)
}

func TestMoreTriesTakeEffectAtThePause(t *testing.T) {
	_, result := runWithEdits(t, "steps: [{probe: {name: x, fails: {a: 3}}, retry: 1}]\nverify: [{probe: check}]", edit{"retry: 1", "retry: {count: 3, delay: 0s}"})

	assert.Equal(t, events.Passed, result.Status)
	assert.Equal(t, []string{events.Resumed}, result.Caveats)
}

func TestAnEditInVerifyRunsAllOfItAgain(t *testing.T) {
	w, result := runWithEdits(t, "steps: [{probe: deploy}]\nverify: [{probe: one}, {cmd: exit 1}, {probe: two}]", edit{"exit 1", "exit 0"})

	assert.Equal(t, events.Passed, result.Status)
	assert.Equal(t, []string{"deploy@a", "one@a", "one@a", "two@a"}, w.order)
}

func TestAnEditInARolloutGoesOnAtItsBatch(t *testing.T) {
	w, result := runWithEdits(t, `
steps:
  - rolling: {hosts: all}
    steps: [{probe: drain}, {cmd: test $SEATRIAL_HOST = a}]
    finally: [{probe: back}]`, edit{"= a", "= b"})

	assert.Equal(t, events.Passed, result.Status, result.Message)
	assert.Contains(t, result.Caveats, events.Edited)
	assert.Equal(t, []string{"drain@a", "back@a", "drain@b", "back@b"}, w.order)
}

func TestAnEditDoesNotHideAnOutage(t *testing.T) {
	_, result := runWithEdits(t, `
steps:
  - steps: [{cmd: 'rm -f seen; touch down; until test -e seen; do sleep 0.05; done; rm down'}, {cmd: exit 1}]
    during: [{cmd: 'test ! -e down || { touch seen; false; }', hosts: a, every: 100ms}]`,
		edit{"exit 1", "exit 0"})

	assert.Equal(t, events.Failed, result.Status)
	assert.Contains(t, result.Message, "monitor")
}

// besideThePause has a group that cannot end before the file has been edited.
const besideThePause = `
steps:
  - parallel: true
    steps:
      - cmd: exit 1
      - skip_fail: true
        steps:
          - cmd: until grep -q 'exit [0]' {{ os_env('PAUSED_FILE') }}; do sleep 0.05; done; sleep 0.5
          - probe: beside
        finally: [{probe: own}]
    finally: [{probe: shared}]`

func runBesideThePause(t *testing.T, change *strings.Replacer) (*world, *reports.Result) {
	w := newWorld(t, t.TempDir(), pausedLab+besideThePause)
	choices := []runner.Choice{runner.Retry, runner.Abort}

	pause := func(context.Context, runner.Failure) runner.Choice {
		w.write("s.yaml", change.Replace(pausedLab+besideThePause))

		choice := choices[0]
		choices = choices[1:]

		return choice
	}

	return w, w.run(runner.Input{Env: map[string]string{"PAUSED_FILE": w.path("s.yaml")}}, runner.Options{Pause: pause})
}

func TestStepsBesideThePauseRunToTheirEnd(t *testing.T) {
	t.Parallel()

	w, result := runBesideThePause(t, strings.NewReplacer("exit 1", "exit 0"))

	assert.Equal(t, events.Passed, result.Status, result.Message)
	assert.Equal(t, []string{"beside@a", "own@a", "shared@a"}, w.order)
}

func TestAnEditOfAStepThatEndsMeanwhileIsNotUsed(t *testing.T) {
	t.Parallel()

	w, result := runBesideThePause(t, strings.NewReplacer("exit 1", "exit 0", "probe: beside", "probe: other"))

	assert.Equal(t, events.Failed, result.Status)
	assert.Equal(t, []string{"beside@a", "own@a", "shared@a"}, w.order)
}
