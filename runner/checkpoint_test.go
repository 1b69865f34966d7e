package runner_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/runner"
)

const cached = `underlay: {driver: folders, hosts: [a]}
defaults: {hosts: a}
steps:
  - probe: early
  - {cmd: 'echo "$WORD"', env: {WORD: {env: SEATRIAL_TEST_WORD}}, capture: SAID}
  - {probe: {name: flaky, fails: {a: 99}}, skip_fail: true}
  - checkpoint: base
  - steps:
      - upload: {local_path: payload, remote_path: ./}
      - probe: middle
      - checkpoint: deployed
      - probe: late
  - cmd: test -n "$SAID" && test -e payload && test ! -e dirty && touch dirty
`

func TestReuseStartsFromTheDeepestUnchangedCheckpoint(t *testing.T) {
	t.Setenv("SEATRIAL_TEST_WORD", "first-word")
	w := newWorld(t, t.TempDir(), cached)
	w.write("payload", "one")
	edit := func(from, to string) func() {
		return func() { w.write("s.yaml", strings.Replace(cached, from, to, 1)) }
	}
	for i, round := range []struct {
		change func()
		ran    string
	}{
		{func() {}, "early flaky middle late"},
		{edit("late", "later"), "later"},
		{func() { w.write("payload", "one") }, "later"},
		{func() { w.write("payload", "two") }, "middle later"},
		{edit("middle", "centre"), "centre late"},
		{func() { t.Setenv("SEATRIAL_TEST_WORD", "other-word") }, "early flaky centre late"},
		{edit("[a]", "[a, b]"), "early flaky middle late"},
		{edit("early", "earlier"), "earlier flaky middle late"},
	} {
		round.change()
		w.order = nil
		result := w.run(runner.Input{}, runner.Options{Reuse: true, Dir: fmt.Sprint("out", i)})
		require.Equal(t, events.Passed, result.Status, "round %d: %s", i, result.Message)
		assert.Equal(t, round.ran, strings.ReplaceAll(strings.Join(w.order, " "), "@a", ""), "round %d", i)
		reused := !strings.HasPrefix(round.ran, "earl")
		assert.Equal(t, reused, result.Caveats[0] == "reused")
		assert.Equal(t, reused, result.Steps[0].Reused)
		assert.Equal(t, events.Tolerated, result.Steps[2].Status, "a failure does not vanish into the cache")
	}
}

func TestAnInputThatChangesUnderTheRunIsNotCached(t *testing.T) {
	t.Setenv("SEATRIAL_TEST_WORD", "first-word")
	w := newWorld(t, t.TempDir(), cached)
	w.write("payload", "one")
	w.run(runner.Input{}, runner.AfterEachEvent(runner.Options{Reuse: true}, func(event events.Event) {
		if event.Step == "5.2" {
			w.write("payload", "two")
		}
	}))
	w.order = nil
	w.run(runner.Input{}, runner.Options{Reuse: true, Dir: "again"})
	assert.Equal(t, []string{"middle@a", "late@a"}, w.order)
}

func TestACheckpointIsSkippedWhereHostsCannotBeSaved(t *testing.T) {
	w := newWorld(t, t.TempDir(), "underlay: {hosts: [{name: a, driver: folders}, {name: b, driver: local}]}\nsteps: [{probe: one, hosts: a}, {checkpoint: c}]\n")
	for _, dir := range []string{"out", "again"} {
		result := w.run(runner.Input{}, runner.Options{Reuse: true, Dir: dir})
		assert.Equal(t, []string{"1=passed", "2=skipped"}, statuses(result))
		assert.Contains(t, result.Steps[1].Warnings[0], "b is a host of the local driver")
	}
	assert.Equal(t, 2, w.calls["one@a"])
}
