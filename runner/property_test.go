package runner_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/seatrial/seatrial/fixtures/seeded"
	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/reports"
	"github.com/seatrial/seatrial/runner"
)

// drawn is a random step, in the form that a scenario has it.
type drawn struct {
	Probe    *drawnProbe    `json:"probe,omitempty"`
	Hosts    []string       `json:"hosts,omitempty"`
	Batch    int            `json:"batch,omitempty"`
	Retry    map[string]int `json:"retry,omitempty"`
	SkipFail bool           `json:"skip_fail"`
	Parallel bool           `json:"parallel,omitempty"`
	Rolling  map[string]any `json:"rolling,omitempty"`
	Steps    []drawn        `json:"steps,omitempty"`
	Finally  []drawn        `json:"finally,omitempty"`
}

type drawnProbe struct {
	Name  string         `json:"name"`
	Fails map[string]int `json:"fails"`
}

func drawSteps(t *rapid.T, prefix string, least, depth int) []drawn {
	list := make([]drawn, rapid.IntRange(least, 3).Draw(t, "steps"))
	for i := range list {
		name := fmt.Sprintf("%s%d", prefix, i+1)
		step := drawn{
			Retry:    map[string]int{"count": rapid.SampledFrom([]int{1, 1, 2, 3}).Draw(t, "count"), "delay": 0},
			SkipFail: !strings.HasPrefix(name, "verify") && rapid.IntRange(0, 3).Draw(t, "skip_fail") == 3,
		}
		if depth > 0 && rapid.IntRange(0, 2).Draw(t, "group") == 2 {
			step.Parallel = rapid.Bool().Draw(t, "parallel")
			step.Steps, step.Finally = drawSteps(t, name+".", 1, depth-1), drawSteps(t, name+".finally.", 0, 0)
		} else {
			step.Probe = &drawnProbe{name, map[string]int{}}
			step.Hosts = rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"a", "b", "c"}), 1, 3, rapid.ID).Draw(t, "hosts")
			step.Batch = rapid.IntRange(0, 2).Draw(t, "batch")
			for _, host := range step.Hosts {
				step.Probe.Fails[host] = rapid.SampledFrom([]int{0, 0, 0, 0, 0, 1, 1, 2, 99}).Draw(t, "fails")
			}
		}
		list[i] = step
	}
	return list
}

func scenarioOf(phases map[string][]drawn) string {
	text := "underlay: {driver: local, hosts: [a, b, c]}\n"
	for _, phase := range []string{"steps", "verify", "on_failure", "finally"} {
		list, _ := json.MarshalIndent(phases[phase], " ", " ")
		text += phase + ": " + string(list) + "\n"
	}
	return text
}

// model is the contract, written as plainly as it can be. It counts calls as the probes do.
type model map[string]int

func (m model) list(steps []drawn, allRun bool) (ok bool) {
	ok = true
	for _, step := range steps {
		if ok || allRun {
			ok = m.step(step) && ok
		}
	}
	return ok
}

func (m model) step(step drawn) bool {
	retried := func(try func() bool) bool {
		for range step.Retry["count"] {
			if try() {
				return true
			}
		}
		return false
	}
	ok := step.Probe != nil || retried(func() bool {
		body := m.list(step.Steps, step.Parallel)
		return m.list(step.Finally, true) && body
	})
	for _, host := range step.Hosts {
		key := step.Probe.Name + "@" + host
		ok = retried(func() bool { m[key]++; return m[key] > step.Probe.Fails[host] }) && ok
	}
	return ok || step.SkipFail
}

func TestRunsFollowTheModel(t *testing.T) {
	seeded.Check(t, 80, func(rt *rapid.T) {
		phases := map[string][]drawn{
			"steps": drawSteps(rt, "", 1, 2), "verify": drawSteps(rt, "verify.", 0, 1),
			"on_failure": drawSteps(rt, "on_failure.", 0, 0), "finally": drawSteps(rt, "finally.", 0, 1),
		}
		want := model{}
		ok := want.list(phases["steps"], false) && want.list(phases["verify"], true)
		if !ok {
			want.list(phases["on_failure"], true)
		}
		ok = want.list(phases["finally"], true) && ok

		w := newWorld(rt, t.TempDir(), scenarioOf(phases))
		result := w.run(runner.Input{}, runner.Options{})
		require.Equal(rt, map[string]int(want), w.calls)
		require.Equal(rt, ok, result.Status == events.Passed)
		for _, step := range result.Steps {
			require.False(rt, ok && step.Status.Bad(), "step %s is %s in a run that passed", step.ID, step.Status)
			for _, host := range step.Hosts {
				require.Equal(rt, w.calls[step.ID+"@"+host.Name], host.Attempts)
				require.True(rt, step.Status != events.Passed || host.Status == events.Passed)
			}
		}
		// Top-level steps never overlap or go back.
		top := slices.DeleteFunc(slices.Clone(w.order), func(call string) bool { return call[0] > '9' })
		require.True(rt, slices.IsSortedFunc(top, func(a, b string) int { return int(a[0]) - int(b[0]) }), top)

		fromJournal, err := reports.Read(w.path("out"))
		require.NoError(rt, err)
		require.Equal(rt, result, fromJournal)
	})
}

func TestACrashAtAnyEventChangesNothing(t *testing.T) {
	seeded.Check(t, 80, func(rt *rapid.T) {
		list := drawSteps(rt, "", 1, 2)
		for i, step := range list {
			if step.Probe == nil && rapid.Bool().Draw(rt, "rolling") {
				list[i].Rolling = map[string]any{"hosts": "all", "batch": rapid.IntRange(1, 2).Draw(rt, "size")}
				step.Steps[0].Hosts = nil
			}
		}
		w := newWorld(rt, t.TempDir(), scenarioOf(map[string][]drawn{"steps": list}))
		// A run whose failure is on record is resumed as after a failure, so the crash comes before that.
		left, over := rapid.IntRange(0, 60).Draw(rt, "events"), false
		var crashed *world
		whole := w.run(runner.Input{}, runner.AfterEachEvent(runner.Options{}, func(event events.Event) {
			over = over || event.Type == events.RunEnded || event.Type == events.StepEnded && event.Status.Bad() && !strings.Contains(event.Step, ".")
			if event.Type != events.RunStarted && !over && (left == 0 || crashed == nil) {
				crashed = w.crashInto(t.TempDir())
			}
			left--
		}))
		resumed, err := crashed.resume(false)
		require.NoError(rt, err)
		require.Equal(rt, w.calls, crashed.calls)
		require.Equal(rt, whole.Status, resumed.Status)
		require.Equal(rt, statuses(whole), statuses(resumed))
		for i, step := range whole.Steps {
			require.Equal(rt, step.Hosts, resumed.Steps[i].Hosts)
		}
	})
}

func TestResumingUntilItPassesRepeatsNoStepThatPassed(t *testing.T) {
	seeded.Check(t, 30, func(rt *rapid.T) {
		list := drawSteps(rt, "", 1, 0)
		want := map[string]int{}
		for i := range list {
			list[i].SkipFail = false
			for host, fails := range list[i].Probe.Fails {
				list[i].Probe.Fails[host] = min(fails, 4)
				want[list[i].Probe.Name+"@"+host] = min(fails, 4) + 1
			}
		}
		w := newWorld(rt, t.TempDir(), scenarioOf(map[string][]drawn{"steps": {{Steps: list}}}))
		result := w.run(runner.Input{}, runner.Options{})
		for resumes := 0; result.Status != events.Passed && resumes < 20; resumes++ {
			var err error
			result, err = w.resume(false)
			require.NoError(rt, err)
		}
		require.Equal(rt, want, w.calls)
		require.Equal(rt, events.Passed, result.Status)
	})
}
