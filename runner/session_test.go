package runner_test

import (
	"context"
	"io"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/reports"
	"github.com/seatrial/seatrial/runner"
)

func (w *world) prepare() *runner.Plan {
	return w.catalog().Prepare(runner.Input{Files: []string{w.path("s.yaml")}}, runner.ToRun)
}

func TestASessionsJournalGrowsWithItsStepsAndNotWithTheirSquare(t *testing.T) {
	const calls = 400

	w := newWorld(t, t.TempDir(), twoHosts+"steps: [{probe: deploy}]\nfinally: [{probe: clean}]\n")

	session, err := w.prepare().Open(t.Context(), w.options(runner.Options{}))
	require.NoError(t, err)

	for range calls {
		_, err := session.Do(t.Context(), "probe: own", "own_test.go", 1)
		require.NoError(t, err)
	}

	ending, err := session.Close()
	require.NoError(t, err)
	assert.Equal(t, events.Passed, ending.Status)
	assert.Len(t, ending.Steps, calls+2)

	info, err := os.Stat(w.path("out/events.jsonl"))
	require.NoError(t, err)
	assert.Less(t, info.Size(), int64(calls*1500))

	stored, err := reports.Read(w.path("out"))
	require.NoError(t, err)
	assert.Equal(t, ending.Result, stored)

	again, err := session.Close()
	require.NoError(t, err)
	assert.Same(t, ending, again)

	_, err = session.Do(t.Context(), "probe: late", "own_test.go", 2)
	assert.ErrorContains(t, err, "closed")
}

func TestOptionsAndKindsThatWouldBeIgnoredAreRefused(t *testing.T) {
	w := newWorld(t, t.TempDir(), twoHosts+"steps: [{probe: one}]\n")

	_, err := w.prepare().Run(t.Context(), w.options(runner.Options{Keep: "Always"}))
	assert.ErrorContains(t, err, `expected never, failed or always, found "Always"`)

	catalog := w.catalog()
	catalog.Kinds = append(catalog.Kinds, catalog.Kinds[1])

	assert.ErrorContains(t, catalog.Prepare(runner.Input{Files: []string{w.path("s.yaml")}}, runner.ToRun).Problems.Err(), `"cmd"`)
	assert.Error(t, w.catalog().Prepare(runner.Input{}, runner.ToRun).Problems.Err())
	assert.Empty(t, w.order)
}

func TestARunLeavesItsPlanAsItWas(t *testing.T) {
	w := newWorld(t, t.TempDir(), twoHosts+"steps: [{probe: one, hosts: all, batch: 1}, {inventory: forget, hosts: b}, {inventory: {add_roles: x}}]\n")
	plan := w.prepare()
	before := plan.Outline()

	for _, dir := range []string{"out", "again"} {
		_, err := plan.Run(t.Context(), w.options(runner.Options{Dir: dir}))
		require.NoError(t, err)
	}

	assert.Equal(t, before, plan.Outline())
	assert.Equal(t, []string{"one@a", "one@b", "one@a", "one@b"}, w.order)
}

// stuck takes nothing until the run's last step has run.
type stuck struct{ ctx context.Context }

func (stuck) Recall(events.Event) {}
func (s stuck) Show(events.Event) { <-s.ctx.Done() }

func TestAnObserverThatBlocksHoldsNoStepUp(t *testing.T) {
	w := newWorld(t, t.TempDir(), twoHosts+"steps: [{cmd: seq 200000}]\nfinally: [{probe: clean}]\n")

	ended, end := context.WithCancel(t.Context())
	defer end()

	options := runner.Options{Observer: stuck{ended}, Output: func(string) io.WriteCloser {
		_, unread := io.Pipe()
		context.AfterFunc(ended, func() { _ = unread.Close() })

		return unread
	}}

	result := w.run(runner.Input{}, runner.AfterEachEvent(options, func(event events.Event) {
		if event.Type == events.RunEnded {
			end()
		}
	}))

	assert.Equal(t, []string{"1=passed", "finally.1=passed"}, statuses(result))
}
