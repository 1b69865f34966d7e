package runner_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/reports"
	"github.com/seatrial/seatrial/runner"
)

// watched returns a world whose service is down while the file "down" is there. In its scenario, MONITOR is the check
// for that, and OUTAGE a script that keeps the service down until a try has seen it, so that no test hangs on time.
func watched(t *testing.T, scenario string) *world {
	t.Helper()

	dir := t.TempDir()
	words := strings.NewReplacer(
		"MONITOR", `description: web, every: 20ms, hosts: b, cmd: "cd `+dir+` && if [ -e down ]; then touch seen; echo no route; exit 7; fi"`,
		"OUTAGE", "cd "+dir+" && rm -f seen && touch down && until [ -e seen ]; do sleep 0.02; done && rm down && sleep 0.1",
		"DIR", dir,
	)

	return newWorld(t, dir, mortals+words.Replace(scenario)+"\nverify: [{probe: check, hosts: a}]\n")
}

func (w *world) runPlainly() *reports.Result { return w.run(runner.Input{}, runner.Options{}) }

func TestAnOutageFailsAStepThatPassedOnAllItsHosts(t *testing.T) {
	w := watched(t, `steps: [{cmd: "OUTAGE", description: Upgrade, hosts: a, retry: 3, during: [{MONITOR}]}]`)
	result := w.runPlainly()
	step := result.Steps[0]

	assert.Equal(t, []string{"1=failed", "verify.1=not_run"}, statuses(result))
	assert.Equal(t, reports.Host{Name: "a", Status: "passed", Attempts: 1, ExitCode: new(0), Log: "logs/1-a.log"}, step.Hosts[0])
	assert.Regexp(t, `^step 1 \(Upgrade\) at s.yaml:2: monitor "web": down for \S+ from b, expected no outage: exit code 7, expected 0: no route\nit began in step 1 \(Upgrade\)$`, result.Message)

	require.Len(t, step.Monitors, 1)
	require.Len(t, step.Monitors[0].Outages, 1)
	assert.Equal(t, step.Monitors[0].LongestOutage, step.Monitors[0].Outages[0].Duration)
	assert.FileExists(t, w.path("out/logs/1-during-1.log"))
}

func TestAShortOutageIsLaidAtItsStepAndBatch(t *testing.T) {
	result := watched(t, `steps:
  - rolling: {hosts: all}
    during: {MONITOR, max_outage: 5m}
    steps: [{cmd: "[ $SEATRIAL_HOST = a ] || { sleep 1 && OUTAGE; }"}]`).runPlainly()

	assert.Equal(t, []string{"1=passed", "1.1=passed", "verify.1=passed"}, statuses(result))
	assert.Empty(t, result.Caveats)
	assert.Equal(t, "during", result.Steps[0].Kind)

	outages := result.Steps[0].Monitors[0].Outages
	require.Len(t, outages, 1)
	assert.Equal(t, []string{"1.1"}, outages[0].Steps)
	assert.Equal(t, []string{"b"}, outages[0].Batch)
}

func TestAMonitorOfAnEarlierBatchStillCounts(t *testing.T) {
	result := watched(t, `steps:
  - rolling: {hosts: all}
    steps: [{cmd: "[ $SEATRIAL_HOST = b ] || { OUTAGE; }", during: {MONITOR}, skip_fail: true}]`).runPlainly()

	assert.Equal(t, []string{"1.1=tolerated", "verify.1=passed"}, statuses(result))
	assert.EqualValues(t, "tolerated", result.Steps[0].Monitors[0].Status)
	assert.Len(t, result.Steps[0].Monitors[0].Outages, 1)
}

func TestAMonitorThatCannotObserveIsNoPass(t *testing.T) {
	for scenario, want := range map[string]string{
		`steps: [{probe: p, hosts: a, during: {cmd: no-such-program, max_outage: 1h}}]`:              "no try ever passed from a: exit code 127",
		`steps: [{power: "off", hosts: b}, {probe: p, hosts: a, during: {MONITOR}}]`:                 "all its hosts are powered off",
		`steps: [{inventory: forget, hosts: b}, {steps: [{probe: p}], hosts: a, during: {MONITOR}}]`: "names no host",
		`steps: [{cmd: touch DIR/down, hosts: a, during: {MONITOR}}]`:                                "still down after",
	} {
		result := watched(t, scenario).runPlainly()

		assert.EqualValues(t, "failed", result.Status, scenario)
		assert.Contains(t, result.Message, want)
	}
}

func TestAStepThatDidNotRunOwesNoWatch(t *testing.T) {
	result := watched(t, `steps: [{steps: [{probe: p}], when: "false", hosts: a, during: {cmd: "false"}}]`).runPlainly()

	assert.Equal(t, []string{"1=skipped", "1.1=skipped", "verify.1=passed"}, statuses(result))
	assert.EqualValues(t, "passed", result.Status)
}

func TestOnlyAWholeNewRunOfTheStepClearsAnOutage(t *testing.T) {
	for name, step := range map[string]string{
		"an action": `{cmd: "echo >>DIR/ran; [ -e DIR/mended ] || { OUTAGE; }", hosts: a, during: {MONITOR}}`,
		"a group":   `{steps: [{cmd: "echo >>DIR/ran; [ -e DIR/mended ] || { OUTAGE; }"}], hosts: a, during: {MONITOR}}`,
	} {
		t.Run(name, func(t *testing.T) {
			w := watched(t, "steps: ["+step+"]")

			assert.EqualValues(t, "failed", w.runPlainly().Status)
			assert.EqualValues(t, "failed", w.mustResume(runner.Options{}).Status)

			w.write("mended", "")

			result := w.mustResume(runner.Options{})
			assert.EqualValues(t, "passed", result.Status)
			assert.Equal(t, []string{"resumed"}, result.Caveats)

			ran, err := os.ReadFile(w.path("ran"))
			require.NoError(t, err)
			assert.Len(t, ran, 3)
		})
	}
}

func TestAnInterruptAfterAnOutageHidesNoFailure(t *testing.T) {
	w := watched(t, `steps: [{hosts: a, during: {MONITOR}, steps: [{cmd: "[ -e DIR/mended ] || { OUTAGE; }"}, {probe: p}]}]`)

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()

	ending, err := w.prepare().Run(ctx, runner.AfterEachEvent(w.options(runner.Options{Keep: "always"}), func(event events.Event) {
		if event.Type == events.StepEnded && event.Step == "1.1" {
			interrupt()
		}
	}))
	require.NoError(t, err)
	require.Equal(t, events.Interrupted, ending.Status)

	w.write("mended", "")

	assert.Contains(t, w.mustResume(runner.Options{}).Caveats, events.Resumed)
}

func TestTheOutageOfAGroupPausesTheRun(t *testing.T) {
	w := watched(t, `steps: [{hosts: a, during: {MONITOR}, steps: [{cmd: "[ -e DIR/mended ] || { OUTAGE; }"}]}]`)

	result := w.run(runner.Input{}, runner.Options{Pause: func(context.Context, runner.Failure) runner.Choice {
		w.write("mended", "")

		return runner.Retry
	}})

	assert.Equal(t, events.Passed, result.Status, result.Message)
}

func TestAnOutageIsNotClearedBySkippingTheStep(t *testing.T) {
	const once = `{cmd: "OUTAGE && touch DIR/done", when: "test ! -e DIR/done", hosts: a, during: {MONITOR}}`

	w := watched(t, "steps: ["+once+"]")
	w.runPlainly()

	retried := watched(t, "steps: [{retry: {count: 2, delay: 0}, steps: ["+once+"]}]")

	for _, result := range []*reports.Result{w.mustResume(runner.Options{}), retried.runPlainly()} {
		assert.EqualValues(t, "failed", result.Status)
		assert.Contains(t, result.Message, "a failure is cleared only by passing")
	}
}

func TestAnOutageIsNotClearedByTheRestOfItsGroup(t *testing.T) {
	const group = `{hosts: a, during: {MONITOR}, steps: [{cmd: "OUTAGE && touch DIR/done", when: "test ! -e DIR/done"}, {probe: p}]}`

	w := watched(t, "steps: ["+group+"]")
	w.runPlainly()

	retried := watched(t, "steps: [{retry: {count: 2, delay: 0}, steps: ["+group+"]}]")

	for _, result := range []*reports.Result{w.mustResume(runner.Options{}), w.mustResume(runner.Options{}), retried.runPlainly()} {
		assert.EqualValues(t, "failed", result.Status)
		assert.Contains(t, result.Message, "a failure is cleared only by passing")
	}
}

func TestAStepThatCausedNoOutageMayBeSkippedTheNextTime(t *testing.T) {
	w := watched(t, `steps: [{hosts: a, during: {MONITOR}, steps: [
  {cmd: "true", when: "test ! -e DIR/mended"}, {cmd: "sleep 3; [ -e DIR/mended ] || { OUTAGE; }"}]}]`)
	require.EqualValues(t, "failed", w.runPlainly().Status)

	w.write("mended", "")

	assert.EqualValues(t, "passed", w.mustResume(runner.Options{}).Status)
}

func TestAMonitorThatIsAddedAboveAnotherErasesNoOutage(t *testing.T) {
	w := watched(t, `steps: [{steps: [{cmd: "OUTAGE"}], hosts: a, during: [{MONITOR}]}]`)
	w.runPlainly()
	w.edit("during: [", `during: [{cmd: "true"}, `)

	assert.EqualValues(t, "failed", w.mustResume(runner.Options{}).Status)
}

func TestARaisedLimitIsAnEdit(t *testing.T) {
	w := watched(t, `steps: [{steps: [{probe: p}, {cmd: "OUTAGE"}], hosts: a, during: {MONITOR, max_outage: 0}}]`)
	w.runPlainly()
	w.edit("max_outage: 0", "max_outage: 5m")

	result := w.mustResume(runner.Options{})
	assert.EqualValues(t, "passed", result.Status)
	assert.Equal(t, []string{"edited"}, result.Caveats[:1])
	assert.Len(t, result.Steps[0].Monitors[0].Outages, 1)
	assert.Equal(t, 1, w.calls["p@a"])
}

func TestACrashUnderAMonitorLeavesAGap(t *testing.T) {
	w := watched(t, `steps: [{steps: [{probe: one}, {probe: two}], hosts: a, during: {cmd: "true", every: 1h}}]`)

	var crashed *world

	w.run(runner.Input{}, runner.AfterEachEvent(runner.Options{}, func(event events.Event) {
		if event.Type == events.StepEnded && event.Step == "1.1" {
			crashed = w.crashInto(filepath.Join(t.TempDir(), "crashed"))
		}
	}))

	result := crashed.mustResume(runner.Options{})
	assert.EqualValues(t, "passed", result.Status)
	assert.Equal(t, []string{"unchecked"}, result.Caveats)
	assert.Len(t, result.Steps[0].Monitors[0].Gaps, 1)
}

func TestACommandThatOutlivesItsMonitorLeavesAGap(t *testing.T) {
	w := watched(t, `steps: [{probe: {name: p, goes_on: true}, hosts: a, during: {cmd: "true", hosts: b}}]`)
	require.Equal(t, events.Error, w.runPlainly().Status)

	result := w.mustResume(runner.Options{})
	assert.Equal(t, events.Passed, result.Status)
	assert.Equal(t, []string{events.Unchecked}, result.Caveats)
}

func TestAJournalWithoutTheWatchIsNoPass(t *testing.T) {
	w := watched(t, `steps: [{steps: [{probe: p}], hosts: a, during: {MONITOR}}]`)
	require.EqualValues(t, "passed", w.runPlainly().Status)

	whole, err := os.ReadFile(w.path("out/events.jsonl"))
	require.NoError(t, err)

	for _, lost := range []events.Type{events.WatchStarted, events.MonitorUp, events.MonitorEnded} {
		w.write("out/events.jsonl", strings.ReplaceAll(string(whole), string(lost), "something_else"))

		result, err := reports.Read(w.path("out"))
		require.NoError(t, err)
		assert.EqualValues(t, "failed", result.Status, lost)
	}
}

func TestMistakesInDuring(t *testing.T) {
	for during, want := range map[string]string{
		`{reboot: true}`:                           "during: expected a check or a cmd, found reboot",
		`{steps: [{cmd: a}]}`:                      "found a group",
		`{cmd: a, retry: 2}`:                       "takes no retry",
		`{cmd: a, capture: X}`:                     "takes no capture",
		`{cmd: a, every: 1ms}`:                     "every: expected at least 10ms",
		`{cmd: a, max_outage: soon}`:               "max_outage",
		`{cmd: a, hosts: c}`:                       `no host is named "c"`,
		`{cmd: a, env: {A: "${RELEASE}"}}`:         "no earlier step captures RELEASE",
		`uptime`:                                   "during",
		`[{cmd: a}], steps: [{inventory: forget}]`: "cannot run under the during",
	} {
		step := "{hosts: a, during: " + during + "}"
		if !strings.Contains(during, "inventory") {
			step = "{cmd: a, capture: RELEASE, " + step[1:]
		}

		w := newWorld(t, t.TempDir(), mortals+"steps: ["+step+"]")
		assert.ErrorContains(t, w.catalog().Prepare(runner.Input{Files: []string{w.path("s.yaml")}}, runner.ToRun).Problems.Err(), want, during)
	}
}

func TestASentenceWatchesTheRestOfItsScenario(t *testing.T) {
	w := watched(t, "")
	w.write("f.feature", `Feature: F
  Scenario: S
    Given the lab deployed by "s.yaml"
    And I run "touch `+w.path("up")+`" on "a"
    And from now on, I run "test -e `+w.path("up")+`" on "b", tried every 50ms, with outages of at most 0.5 seconds
    When I run "rm `+w.path("up")+`" on "a"
`)

	ending, err := w.catalog().Prepare(runner.Input{Files: []string{w.path("f.feature")}}, runner.ToRun).Run(t.Context(), w.options(runner.Options{}))
	require.NoError(t, err)

	assert.Equal(t, []string{"verify.1=passed", "scenarios.1.1=passed", "scenarios.1.2=failed", "scenarios.1.2.1=passed"}, statuses(ending.Result))
	assert.InDelta(t, 0.5, ending.Steps[2].Monitors[0].MaxOutage, 0)
}
