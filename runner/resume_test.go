package runner_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/runner"
)

const twoHosts = "underlay: {driver: local, hosts: [a, b]}\ndefaults: {hosts: a}\n"

func TestResumeAfterAFailure(t *testing.T) {
	const before = twoHosts + `steps:
  - probe: one
  - {steps: [{probe: two}], skip_fail: true}
  - {probe: {name: three, fails: {b: 1}}, hosts: all, batch: 1}
  - probe: four
verify: [{probe: check}]
on_failure: [{probe: collect}]
finally: [{probe: clean}]
`
	for name, test := range map[string]struct {
		from, to string
		force    bool
		refusal  string
		ran      string
		edited   bool
	}{
		"only the failed host":          {ran: "three@b four@a"},
		"new lines and words":           {from: "  - probe: one", to: "# why\n  - description: One\n    retry: 3\n    probe: one", ran: "three@b four@a"},
		"the failed step is edited":     {from: "three, fails: {b: 1}", to: "mended", ran: "mended@a mended@b four@a", edited: true},
		"a step is put before it":       {from: "  - {probe: {name: three", to: "  - probe: fix\n  - {probe: {name: three", ran: "fix@a three@b four@a", edited: true},
		"a later step is edited":        {from: "four", to: "five", ran: "three@b five@a", edited: true},
		"an earlier step is edited":     {from: "probe: one", to: "probe: uno", refusal: "step 1 (one) at s.yaml:4 was edited"},
		"an earlier step is removed":    {from: "  - probe: one\n", to: "", refusal: "step 1 (one)"},
		"an earlier step becomes group": {from: "probe: one", to: "steps: [{probe: uno}]", refusal: "step 1 (one)"},
		"an ended group becomes action": {from: "steps: [{probe: two}]", to: "probe: two", refusal: "step 2.1 (two)"},
		"an ended group grows":          {from: "{probe: two}", to: "{probe: two}, {probe: new}", refusal: "step 2.2 (new) at s.yaml:5 was added"},
		"forced":                        {from: "probe: one", to: "probe: uno", force: true, ran: "three@b four@a", edited: true},
		"forced, with a step put first": {from: "  - probe: one", to: "  - probe: new\n  - probe: one", force: true, ran: "three@b four@a", edited: true},
		"a step is put first":           {from: "  - probe: one", to: "  - probe: new\n  - probe: one", ran: "new@a three@b four@a", edited: true},
		"other hosts":                   {from: "[a, b]", to: "[a, b, c]", force: true, refusal: "has no host c"},
		"a mistake in the edit":         {from: "probe: four", to: "prob: four", refusal: "s.yaml:7: the step has no action"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, t.TempDir(), before)
			require.Equal(t, events.Failed, w.run(runner.Input{}, runner.Options{}).Status)
			w.write("s.yaml", strings.Replace(before, test.from, test.to, 1))
			w.order = nil
			result, err := w.resume(test.force)
			if test.refusal != "" {
				require.ErrorContains(t, err, test.refusal)
				assert.Empty(t, w.order)
				assert.FileExists(t, w.path("out/result.json"))
				return
			}
			require.NoError(t, err)
			assert.Equal(t, test.ran+" check@a clean@a", strings.Join(w.order, " "))
			assert.Equal(t, events.Passed, result.Status)
			assert.Contains(t, statuses(result), "on_failure.1=not_run")
			assert.Equal(t, test.edited, slices.Contains(result.Caveats, "edited"))
			assert.Contains(t, result.Caveats, "resumed")
			_, err = w.resume(false)
			assert.ErrorIs(t, err, runner.ErrPassed)
		})
	}
}

// A forced resume must not report a pass for a step that it never ran.
func TestForceDoesNotLendAPassToANewStep(t *testing.T) {
	w := newWorld(t, t.TempDir(), twoHosts+"steps: [{probe: one}, {probe: two}, {probe: {name: three, fails: {a: 1}}}]\n")
	w.run(runner.Input{}, runner.Options{})
	w.write("s.yaml", twoHosts+"steps: [{probe: two}, {probe: {name: three, fails: {a: 1}}}, {probe: four}]\n")
	w.order = nil
	result, err := w.resume(true)
	require.NoError(t, err)
	assert.Equal(t, []string{"three@a", "four@a"}, w.order)
	assert.Equal(t, events.Passed, result.Status)
}

func TestResumeNeedsTheSameLab(t *testing.T) {
	w := newWorld(t, t.TempDir(), twoHosts+"steps: [{probe: {name: one, fails: {a: 9}}}]\n")
	w.run(runner.Input{}, runner.Options{})
	w.run(runner.Input{}, runner.Options{Dir: "later"})
	_, err := w.resume(true)
	assert.ErrorIs(t, err, runner.ErrLabGone)
}

func TestPauseOnFailure(t *testing.T) {
	w := newWorld(t, t.TempDir(), twoHosts+`steps:
  - {probe: {name: tolerated, fails: {a: 9}}, skip_fail: true}
  - {probe: {name: retried, fails: {b: 1}}, hosts: all}
  - steps: [{probe: {name: skipped, fails: {a: 9}}}, {probe: after}]
verify: [{probe: {name: check, fails: {a: 9}}}]
`)
	var asked []string
	result := w.run(runner.Input{}, runner.Options{Pause: func(_ context.Context, failure runner.Failure) runner.Choice {
		if asked = append(asked, failure.ID+"@"+failure.Hosts[0].Name); failure.ID == "2" {
			return runner.Retry
		}
		return runner.Skip
	}})
	assert.Equal(t, []string{"2@b", "3.1@a", "verify.1@a"}, asked)
	assert.Equal(t, []string{"1=tolerated", "2=passed", "3.1=tolerated", "3.2=passed", "verify.1=failed"}, statuses(result))
	assert.Equal(t, []int{1, 2}, []int{w.calls["retried@a"], w.calls["retried@b"]})
	assert.Equal(t, []string{"partial"}, result.Caveats)
}

func TestSelectingSteps(t *testing.T) {
	const scenario = twoHosts + `steps:
  - {probe: one, tags: base}
  - {description: Pair, tags: net, steps: [{probe: two}, {probe: three}], finally: [{probe: tidy}]}
  - {probe: four, tags: always}
verify: [{probe: check}, {probe: netcheck, tags: net}]
finally: [{probe: clean}]
`
	for want, input := range map[string]runner.Input{
		"three tidy four check netcheck clean": {From: "2.2"},
		"one two three tidy clean":             {Until: "Pair"},
		"two tidy clean":                       {From: "Pair", Until: "two"},
		"one four check clean":                 {Tags: []string{"base"}},
		"netcheck clean":                       {From: "verify.2"},
	} {
		w := newWorld(t, t.TempDir(), scenario)
		result := w.run(input, runner.Options{})
		assert.Equal(t, want, strings.ReplaceAll(strings.Join(w.order, " "), "@a", ""))
		assert.Contains(t, result.Caveats, "partial")
		assert.Equal(t, !strings.Contains(want, "check"), len(result.Caveats) == 2, "unverified")
	}
	w := newWorld(t, t.TempDir(), twoHosts+"steps: [{cmd: echo x, capture: DIR}, {cmd: 'rm -r ./$DIR', description: same}, {probe: same}]\n")
	for want, input := range map[string]runner.Input{
		"no step has the id": {From: "9"}, "several steps": {Until: "same"}, "no step has the tag": {Tags: []string{"x"}},
		"leave no step": {From: "3", Until: "1"}, "uses DIR, but --from leaves out step 1": {From: "2"},
	} {
		input.Files = []string{w.path("s.yaml")}
		assert.ErrorContains(t, w.catalog().Prepare(input, runner.ToRun).Problems.Err(), want)
	}
}

func TestPickMovesOnFromALostHostButNotFromAFailure(t *testing.T) {
	w := newWorld(t, t.TempDir(), twoHosts+`steps:
  - {probe: {name: one, lost: a}, hosts: all, pick: first}
  - {probe: {name: two, fails: {a: 1}}, hosts: all, pick: first}
`)
	assert.Equal(t, []string{"1=passed", "2=failed"}, statuses(w.run(runner.Input{}, runner.Options{})))
	assert.Equal(t, []string{"one@b", "two@a"}, w.order)
}
