package runner_test

import (
	"context"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/runner"
)

// Each cell leaves a file that would fail the next, unless the lab has gone back.
const shared = `matrix:
  late: [x, y]
  early: [a, b]
underlay: {driver: folders, hosts: [h]}
defaults: {hosts: h}
steps:
  - probe: {{ early }}
  - {cmd: 'echo {{ early }} | tee early', capture: SAID}
  - checkpoint: base
  - probe: {name: '{{ early }}{{ late }}', fails: {h: {{ 1 if early ~ late == fails | default("") else 0 }} }}
verify:
  - cmd: test "$SAID $(cat early)" = "{{ early }} {{ early }}" && test ! -e dirty && touch dirty
`

type matrixRun struct {
	vars    []string
	options runner.Options
	jobs    int
	// first, if set, ends the suite after the first cell.
	first bool
}

// runMatrix returns the endings by the folders' names, and the probes in the order that they ran.
func (w *world) runMatrix(how matrixRun) (map[string]*runner.Ending, string) {
	suite, err := w.catalog().PrepareSuite(runner.Input{Files: []string{w.path("s.yaml")}, Vars: how.vars}, runner.ToRun)
	require.NoError(w.t, err)

	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	var mu sync.Mutex

	endings := map[string]*runner.Ending{}
	w.order = nil

	errs := suite.Run(ctx, w.path("out"), how.jobs, func(plan *runner.Plan, dir string) error {
		options := w.options(how.options)
		options.Dir = dir

		ending, err := plan.Run(ctx, options)
		if how.first {
			stop()
		}

		mu.Lock()
		defer mu.Unlock()

		endings[filepath.Base(dir)] = ending

		return err
	})

	for _, err := range errs {
		require.True(w.t, err == nil || how.first, "%v", err)
	}

	return endings, strings.ReplaceAll(strings.Join(w.order, " "), "@h", "")
}

// labs returns the cells whose labs are there.
func (w *world) labs() []string {
	states, err := w.catalog().Store(w.path("home")).List()
	require.NoError(w.t, err)

	var cells []string
	for _, state := range states {
		cells = append(cells, state.Variant)
	}

	return cells
}

func TestCellsWhoseEarlyStepsAreTheSameShareTheCheckpoint(t *testing.T) {
	w := newWorld(t, t.TempDir(), shared)

	endings, ran := w.runMatrix(matrixRun{})
	assert.Equal(t, "a ax ay b bx by", ran)
	assert.Empty(t, w.labs())
	require.Len(t, endings, 4)

	for name, ending := range endings {
		assert.Equal(t, events.Passed, ending.Status, "%s: %s", name, ending.Message)
		assert.Empty(t, ending.Caveats, name)
		assert.Equal(t, ending.Variant["late"] == "y", ending.Steps[0].Excuse == "checkpoint", name)
	}
}

func TestCellsAtTheSameTimeNeverShareALab(t *testing.T) {
	w := newWorld(t, t.TempDir(), strings.Replace(shared, "[x, y]", "[u, v, w, x, y, z]", 1))

	endings, _ := w.runMatrix(matrixRun{jobs: 3})
	assert.Empty(t, w.labs())
	assert.Less(t, w.calls["a@h"]+w.calls["b@h"], 12)
	require.Len(t, endings, 12)

	for name, ending := range endings {
		assert.Equal(t, events.Passed, ending.Status, "%s: %s", name, ending.Message)
	}
}

func TestAFailedCellKeepsItsLabAndCanBeResumed(t *testing.T) {
	w := newWorld(t, t.TempDir(), shared)

	_, ran := w.runMatrix(matrixRun{vars: []string{"fails=ax"}})
	assert.Equal(t, "a ax a ay b bx by", ran)
	assert.Equal(t, []string{"early=a late=x"}, w.labs())

	result, err := w.resumeWith(runner.Options{Dir: "out/s-x-a"}, false)
	require.NoError(t, err)
	assert.Equal(t, events.Passed, result.Status)
	assert.Equal(t, map[string]string{"early": "a", "late": "x"}, result.Variant)
	assert.Len(t, result.Matrix, 4)
}

func TestALabThatWasHandedOnBelongsToItsNewCell(t *testing.T) {
	w := newWorld(t, t.TempDir(), shared)

	for range 2 {
		clear(w.calls)
		w.runMatrix(matrixRun{vars: []string{"fails=ay"}})
		assert.Equal(t, []string{"early=a late=y"}, w.labs(), "it replaces the last night's")
	}

	result, err := w.resumeWith(runner.Options{Dir: "out/s-y-a-2"}, false)
	require.NoError(t, err)
	assert.Equal(t, events.Passed, result.Status, result.Message)
}

func TestAFailedCellThatKeepsNothingHandsItsLabOn(t *testing.T) {
	w := newWorld(t, t.TempDir(), shared)

	endings, ran := w.runMatrix(matrixRun{vars: []string{"fails=ax"}, options: runner.Options{Keep: "never"}})
	assert.Equal(t, "a ax ay b bx by", ran)
	assert.False(t, endings["s-x-a"].Resumable)
	assert.Equal(t, events.Passed, endings["s-y-a"].Status)
}

func TestStepsWithOtherLimitsAreNotTheSame(t *testing.T) {
	w := newWorld(t, t.TempDir(), strings.Replace(shared, "- probe: {{ early }}", `- {probe: {{ early }}, retry: {{ 1 if late == "x" else 2 }} }`, 1))

	_, ran := w.runMatrix(matrixRun{})
	assert.Equal(t, "a ax b bx a ay b by", ran)
}

func TestWhatASnapshotCannotHoldIsNotShared(t *testing.T) {
	const checkpoint = "  - checkpoint: base\n"

	for name, edit := range map[string][]string{
		"the answer of a when": {checkpoint, "  - {when: test ! -e x, steps: [{cmd: touch x}, {checkpoint: base}, {cmd: 'true'}]}\n"},
		"a monitor's limit":    {checkpoint, "  - {cmd: 'true', during: {cmd: 'true', timeout: {{ 100 if late == 'x' else 200 }} } }\n" + checkpoint},
		"a check of one cell":  {"verify:\n", "verify:\n  - {{ '{retrospect: r}' if late == 'y' else '{cmd: id}' }}\n"},
	} {
		w := newWorld(t, t.TempDir(), strings.NewReplacer(edit...).Replace(shared))
		endings, _ := w.runMatrix(matrixRun{})

		for cell, ending := range endings {
			assert.Equal(t, events.Passed, ending.Status, "%s, %s: %s", name, cell, ending.Message)
			assert.False(t, ending.Steps[0].Reused, "%s, %s", name, cell)
		}
	}
}

func TestACellSharesNoStepsThatItsChecksHaveNotLookedBackOn(t *testing.T) {
	w := newWorld(t, t.TempDir(), shared+"  - retrospect: r\n")

	_, ran := w.runMatrix(matrixRun{vars: []string{"fails=ax"}, options: runner.Options{Keep: "never"}})
	assert.Equal(t, "a ax a ay r b bx r by r", ran)
}

func TestAResumeRunsNoHalfOfAGroupThatACheckpointStoodInFor(t *testing.T) {
	w := newWorld(t, t.TempDir(), strings.Replace(shared, "- probe: {{ early }}", "- {steps: [{probe: up}, {probe: use}], finally: [{probe: down}]}", 1))
	w.runMatrix(matrixRun{vars: []string{"fails=ay"}})

	_, err := w.resumeWith(runner.Options{Dir: "out/s-y-a", ResumeFrom: "1.2"}, false)
	assert.ErrorContains(t, err, "name the group, 1,")
}

func TestOnlyStepsThatPassedAreShared(t *testing.T) {
	for _, step := range []string{"{cmd: 'false', skip_fail: true}", "{cmd: 'true', when: 'test -e nothing'}"} {
		w := newWorld(t, t.TempDir(), strings.Replace(shared, "  - checkpoint:", "  - "+step+"\n  - checkpoint:", 1))

		_, ran := w.runMatrix(matrixRun{})
		assert.Equal(t, "a ax a ay b bx b by", ran, step)
		assert.Empty(t, w.labs())
	}
}

func TestACheckpointOfAnEarlierNightGivesEveryCellTheCaveat(t *testing.T) {
	w := newWorld(t, t.TempDir(), shared)
	w.runMatrix(matrixRun{options: runner.Options{Reuse: true}})
	assert.Len(t, w.labs(), 4)

	endings, ran := w.runMatrix(matrixRun{options: runner.Options{Reuse: true, Keep: "never"}})
	assert.Equal(t, "ax ay bx by", ran)
	assert.Empty(t, w.labs())

	for name, ending := range endings {
		assert.Equal(t, []string{"reused"}, ending.Caveats, name)
	}
}

func TestAnInterruptBetweenCellsLeavesNoLab(t *testing.T) {
	w := newWorld(t, t.TempDir(), shared)

	_, ran := w.runMatrix(matrixRun{first: true})
	assert.Equal(t, "a ax", ran)
	assert.Empty(t, w.labs())
}
