package runner_test

import (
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

const mortals = "underlay: {driver: mortal, hosts: [a, b]}\n"

func (w *world) mustResume(options runner.Options) *reports.Result {
	result, err := w.resumeWith(options, false)
	require.NoError(w.t, err)

	return result
}

func (w *world) edit(from, to string) {
	text, err := os.ReadFile(w.path("s.yaml"))
	require.NoError(w.t, err)
	require.Contains(w.t, string(text), from)

	w.write("s.yaml", strings.Replace(string(text), from, to, 1))
}

// excuses returns "host=excuse" for each host of a step that has one.
func excuses(step reports.Step) string {
	var all []string

	for _, host := range step.Hosts {
		if host.Excuse != "" {
			all = append(all, host.Name+"="+host.Excuse)
		}
	}

	return strings.Join(all, " ")
}

func TestEachExcuseIsNamed(t *testing.T) {
	w := newWorld(t, t.TempDir(), `underlay: {driver: mortal, hosts: [a, dead, dark, gone]}
steps:
  - {probe: early, hosts: a}
  - {probe: asked, hosts: a, when: "false"}
  - {steps: [{probe: {name: soft, fails: {a: 9}}}, {probe: cut}], hosts: a, skip_fail: true}
  - {power: "off", hosts: dark}
  - {inventory: forget, hosts: gone}
  - {probe: wide, hosts: all, unreachable: skip}
  - {rolling: {hosts: "not dead"}, steps: [{probe: rolled}]}
  - checkpoint: saved
verify: [{probe: check, hosts: a}]
`)
	w.hosts.setDead("dead", true)

	result := w.run(runner.Input{From: "2"}, runner.Options{})
	require.Equal(t, events.Passed, result.Status, result.Message)

	var ofSteps []string
	for _, step := range result.Steps {
		ofSteps = append(ofSteps, step.Excuse)
	}

	assert.Equal(t, []string{"flag", "when", "skip_fail", "skip_fail", "", "", "", "", "checkpoint", ""}, ofSteps)
	assert.Equal(t, "dead=unreachable dark=powered_off gone=forgotten", excuses(result.Steps[6]))
	assert.Equal(t, "dark=powered_off gone=forgotten", excuses(result.Steps[7]))
}

func TestACheckOnNoHostIsACaveat(t *testing.T) {
	for check, caveats := range map[string][]string{
		`{probe: x, hosts: b}`:                    {"unchecked"},
		`{probe: x, hosts: all, when: "! true"}`:  {"unchecked"},
		`{probe: x, hosts: all}`:                  {},
		`{probe: x, hosts: b, when: false}`:       {},
		`{probe: x, hosts: a, when: "test -e x"}`: {},
	} {
		w := newWorld(t, t.TempDir(), mortals+"steps: [{power: 'off', hosts: b}]\nverify: [{probe: sound, hosts: a}, "+check+"]\n")

		assert.Equal(t, caveats, w.run(runner.Input{}, runner.Options{}).Caveats, check)
	}
}

func TestABrokenConditionFailsACheckAndWarnsElsewhere(t *testing.T) {
	for _, when := range []string{"no-such-command", "if true then", "kill -9 $$", "/dev/null"} {
		step := "[{probe: x, hosts: all, when: '" + when + "'}]\n"

		result := newWorld(t, t.TempDir(), mortals+"verify: "+step).run(runner.Input{}, runner.Options{})
		assert.Equal(t, events.Failed, result.Status, when)

		result = newWorld(t, t.TempDir(), mortals+"steps: "+step).run(runner.Input{}, runner.Options{})
		assert.Equal(t, events.Passed, result.Status, when)
		assert.NotEmpty(t, result.Steps[0].Warnings, when)
	}
}

func TestAGroupsFinallyDoesNotTurnABrokenConditionIntoANo(t *testing.T) {
	w := newWorld(t, t.TempDir(), mortals+`verify:
  - {when: no-such-command, hosts: a, retry: {count: 2, delay: 0}, steps: [{probe: check}], finally: [{probe: tidy}]}
`)

	assert.Equal(t, events.Failed, w.run(runner.Input{}, runner.Options{}).Status)
	assert.Equal(t, events.Failed, w.mustResume(runner.Options{}).Status)
}

func TestASoundConditionMayBeFalseInAnyWay(t *testing.T) {
	for when, ran := range map[string]string{
		`"grep x /no/such/file"`:                           "",
		`"test $SEATRIAL_HOST = a && no-such-command"`:     "",
		`"test $SEATRIAL_HOST = a || no-such-command # x"`: "x@a",
		`{{ 1 == 1 }}`: "x@a x@b",
		`{{ 1 == 2 }}`: "",
		`yes`:          "x@a x@b",
	} {
		w := newWorld(t, t.TempDir(), mortals+"verify:\n- probe: x\n  hosts: all\n  batch: 1\n  when: "+when+"\n")

		assert.Equal(t, events.Passed, w.run(runner.Input{}, runner.Options{}).Status, when)
		assert.Equal(t, ran, strings.Join(w.order, " "), when)
	}
}

func TestNoRetrySkipsAHostThatHasFailed(t *testing.T) {
	const failsOnB = "{probe: {name: x, fails: {b: 9}}, hosts: all}"

	for name, group := range map[string]string{
		"its when":         "steps: [{cmd: 'mkdir app && false', when: test ! -d app, hosts: a}]",
		"its group's when": "steps: [{when: test ! -d app, hosts: a, steps: [{cmd: mkdir -p app}, {probe: {name: x, fails: {b: 9}}, hosts: b}]}]",
		"power":            "steps: [" + failsOnB + "], finally: [{power: 'off', hosts: b}]",
		"forget":           "steps: [" + failsOnB + "], finally: [{inventory: forget, hosts: b}]",
		"a new rollout":    "steps: [{rolling: all, steps: [{probe: {name: x, fails: {b: 9}}}]}], finally: [{power: 'off', hosts: b}]",
		"pick":             "steps: [{probe: {name: x, fails: {a: 9}}, hosts: all, pick: first}], finally: [{power: 'off', hosts: a}]",
	} {
		w := newWorld(t, t.TempDir(), mortals+"steps: [{retry: {count: 2, delay: 0}, "+group+"}]\n")

		assert.Equal(t, events.Failed, w.run(runner.Input{}, runner.Options{}).Status, name)
	}
}

func TestOnlyAnEditTakesAFailedHostOutOfAStep(t *testing.T) {
	const step = "[{cmd: 'test $SEATRIAL_HOST = a', hosts: all, unreachable: skip, tags: x}]\n"

	for _, phase := range []string{"steps: ", "verify: "} {
		w := newWorld(t, t.TempDir(), mortals+phase+step)
		w.run(runner.Input{}, runner.Options{})
		w.hosts.setDead("b", true)

		assert.Equal(t, events.Error, w.mustResume(runner.Options{}).Status)

		w.edit("test $", "true && test $")
		assert.Equal(t, events.Error, w.mustResume(runner.Options{}).Status, "another command is no other host")

		w.edit("hosts: all", "hosts: a")
		result := w.mustResume(runner.Options{})
		assert.Equal(t, events.Passed, result.Status)
		assert.Subset(t, result.Caveats, []string{"edited", "resumed"})
	}
}

func TestAResumeAfterALabErrorHasNoCaveat(t *testing.T) {
	w := newWorld(t, t.TempDir(), mortals+"verify: [{cmd: 'true', hosts: a}, {cmd: 'true', hosts: b}]\n")
	w.hosts.setDead("b", true)
	require.Equal(t, events.Error, w.run(runner.Input{}, runner.Options{}).Status)

	w.hosts.setDead("b", false)
	result := w.mustResume(runner.Options{})

	assert.Equal(t, events.Passed, result.Status)
	assert.Empty(t, result.Caveats)
	assert.Equal(t, "passed: a=passed/2", hostResults(result.Steps[0]))
	assert.Equal(t, []int{1, 0}, []int{result.Steps[0].Reruns, result.Steps[1].Reruns})
}

func TestAResumeStartsFromTheLabAsTheKeptStepsLeftIt(t *testing.T) {
	for _, cleanup := range []string{"on_failure: [{inventory: forget, hosts: b}]", "finally: [{power: 'off', hosts: b}]"} {
		w := newWorld(t, t.TempDir(), mortals+"steps: [{probe: {name: one, fails: {a: 1}}, hosts: a}, {cmd: 'true', hosts: all}]\n"+cleanup+"\n")
		w.run(runner.Input{}, runner.Options{})

		result := w.mustResume(runner.Options{})
		assert.Equal(t, "passed: a=passed/1 b=passed/1", hostResults(result.Steps[1]), cleanup)
		assert.NotContains(t, result.Caveats, "edited")
	}
}

func TestOtherHostsAreAnEdit(t *testing.T) {
	const scenario = `underlay: {driver: local, hosts: [{name: a, roles: x}, {name: b, roles: x}, {name: c, roles: y}]}
steps: [{probe: one, hosts: "role:x"}, {probe: {name: two, fails: {b: 9}}, hosts: "role:x"}]
`
	w := newWorld(t, t.TempDir(), scenario)
	w.run(runner.Input{}, runner.Options{})

	w.edit("roles: y", "roles: x")
	_, err := w.resume(false)
	require.ErrorContains(t, err, "step 1 (one) at s.yaml:2 has not run on its new hosts: c")

	w.write("s.yaml", strings.Replace(scenario, "b, roles: x", "b, roles: y", 1))
	result := w.mustResume(runner.Options{})
	assert.Equal(t, events.Passed, result.Status)
	assert.Contains(t, result.Caveats, "edited")
}

func TestAMovedStepKeepsItsValuesAndItsFlag(t *testing.T) {
	w := newWorld(t, t.TempDir(), twoHosts+`steps:
  - {cmd: echo build42, capture: DIR}
  - cmd: test $DIR = build42 -a -e mended
  - probe: never
`)
	w.run(runner.Input{Until: "2"}, runner.Options{})
	w.edit("steps:\n", "steps:\n  - {cmd: touch mended, capture: OTHER}\n")

	result := w.mustResume(runner.Options{})
	assert.Equal(t, []string{"1=passed", "2=passed", "3=passed", "4=skipped"}, statuses(result))
	assert.Equal(t, "logs/1r2-a.log", result.Steps[0].Hosts[0].Log)
	assert.Equal(t, "logs/1-a.log", result.Steps[1].Hosts[0].Log)
}

func TestAStepThatIsAddedToARolloutIsExcusedFromItsDoneBatches(t *testing.T) {
	w := newWorld(t, t.TempDir(), mortals+"steps: [{rolling: all, steps: [{probe: {name: upgrade, fails: {b: 1}}}]}]\n")
	w.run(runner.Input{}, runner.Options{})
	w.edit("[{probe", "[{probe: mend}, {probe")

	result := w.mustResume(runner.Options{})
	assert.Equal(t, events.Passed, result.Status, result.Message)
	assert.Equal(t, "upgrade@a upgrade@b mend@b upgrade@b", strings.Join(w.order, " "))
	assert.Equal(t, "a=edited", excuses(result.Steps[0]))
}

func TestAResumeNamesAChangedFileAndFromSendsIt(t *testing.T) {
	w := newWorld(t, t.TempDir(), twoHosts+"steps: [{upload: {local_path: install.sh, remote_path: install}}, {cmd: sh install}]\n")
	w.write("install.sh", "exit 1")
	w.run(runner.Input{}, runner.Options{})
	w.write("install.sh", "exit 0")

	result := w.mustResume(runner.Options{})
	assert.Equal(t, events.Failed, result.Status)
	assert.Regexp(t, `install.sh changed after step 1 .* --from 1$`, result.Warnings[0])
	assert.NotContains(t, result.Caveats, "edited")

	_, err := w.resumeWith(runner.Options{ResumeFrom: "7"}, false)
	require.ErrorContains(t, err, `--from: no step has the id or description "7"`)

	result = w.mustResume(runner.Options{ResumeFrom: "1"})
	assert.Equal(t, events.Passed, result.Status)
	assert.Contains(t, result.Caveats, "edited")
}

func TestAHostThatFailedToCaptureGetsNoValue(t *testing.T) {
	const capture = `cmd: 'test $SEATRIAL_HOST = a && echo disk-of-a', capture: DISK`

	for step, want := range map[string]string{
		"{" + capture + ", hosts: all, skip_fail: true}":                                    "",
		"{rolling: all, skip_fail: true, steps: [{" + capture + "}]}":                       "",
		"{rolling: all, skip_fail: true, steps: [{" + capture + "}, {cmd: 'false'}]}":       "",
		"{" + capture + ", hosts: all, when: 'test $SEATRIAL_HOST = a'}":                    "disk-of-a",
		"{" + capture + ", hosts: a}":                                                       "disk-of-a",
		"{steps: [{power: 'off', hosts: b}, {" + capture + "}, {power: 'on'}], hosts: all}": "",
	} {
		w := newWorld(t, t.TempDir(), mortals+"steps: ["+step+`, {cmd: 'test "$DISK" = "`+want+`"', hosts: b}]`+"\n")

		assert.Equal(t, events.Passed, w.run(runner.Input{}, runner.Options{}).Status, step)
	}
}

func TestAResumeRefusesDamagedPrivateState(t *testing.T) {
	for name, damage := range map[string]func(path string, text []byte) error{
		"removed": func(path string, _ []byte) error { return os.Remove(path) },
		"emptied": func(path string, _ []byte) error { return os.Truncate(path, 0) },
		"cut":     func(path string, text []byte) error { return os.Truncate(path, int64(len(text)/2)) },
		"zeroed":  func(path string, text []byte) error { return os.WriteFile(path, make([]byte, len(text)), 0o600) },
	} {
		for _, file := range []string{"run.json", "values.jsonl", "jobs.jsonl"} {
			w := newWorld(t, t.TempDir(), twoHosts+"steps: [{cmd: echo x, capture: X}, {probe: {name: two, fails: {a: 1}}}]\n")
			w.run(runner.Input{}, runner.Options{})

			paths, err := filepath.Glob(w.path("home/labs/*/runs/*/" + file))
			require.NoError(t, err)

			text, err := os.ReadFile(paths[0])
			require.NoError(t, err)
			require.NoError(t, damage(paths[0], text))

			result, err := w.resume(true)
			assert.Error(t, err, "%s %s", file, name)
			assert.Nil(t, result)
		}
	}
}

func TestALogThatCannotBeWrittenCostsNoCommandAndPassesNoCheck(t *testing.T) {
	w := newWorld(t, t.TempDir(), twoHosts+"steps: [{cmd: echo broken}, {output: {lacks: broken}}]\n")
	require.NoError(t, os.MkdirAll(w.path("out/logs/1-a.log"), 0o755))

	result := w.run(runner.Input{}, runner.Options{})
	assert.Equal(t, []string{"1=passed", "2=failed"}, statuses(result))
	assert.Contains(t, result.Steps[0].Warnings[0], "the log is incomplete")
}
