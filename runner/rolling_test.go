package runner_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/reports"
	"github.com/seatrial/seatrial/runner"
)

const fourWorkers = "underlay: {driver: local, hosts: [boss, {name: 'w[1-4]', roles: worker}]}\n"

func hostResults(step reports.Step) string {
	text := string(step.Status) + ":"
	for _, host := range step.Hosts {
		text += fmt.Sprintf(" %s=%s/%d", host.Name, host.Status, host.Attempts)
	}
	return text
}

func TestARolloutStopsAtAFailedBatchAndResumesThere(t *testing.T) {
	w := newWorld(t, t.TempDir(), fourWorkers+`steps:
  - rolling: {hosts: "role:worker"}
    steps:
      - {probe: drain, hosts: boss}
      - probe: {name: upgrade, fails: {w2: 1}}
      - probe: check
    finally: [{probe: uncordon}]
`)
	result := w.run(runner.Input{}, runner.Options{})
	assert.Equal(t, "drain@boss upgrade@w1 check@w1 uncordon@w1 drain@boss upgrade@w2 uncordon@w2", strings.Join(w.order, " "))
	assert.Contains(t, result.Message, "batch 2 of 4 did not pass (done: w1; failed: w2; untouched: w3, w4): step 1.2 (upgrade)")
	assert.Equal(t, "failed: w1=passed/1 w2=failed/1 w3=not_run/0 w4=not_run/0", hostResults(result.Steps[1]))
	assert.Equal(t, "not_run: w1=passed/1 w2=not_run/0 w3=not_run/0 w4=not_run/0", hostResults(result.Steps[2]))

	w.order = nil
	result, err := w.resume(false)
	require.NoError(t, err)
	// The batch's finally has undone its drain, so that batch starts again.
	assert.Equal(t, "drain@boss upgrade@w2 check@w2 uncordon@w2 drain@boss upgrade@w3", strings.Join(w.order[:6], " "))
	assert.Equal(t, "passed: boss=passed/2", hostResults(result.Steps[0]))
	assert.Equal(t, "passed: w1=passed/1 w2=passed/2 w3=passed/1 w4=passed/1", hostResults(result.Steps[1]))
}

func TestAResumeCanLeaveAHostOutOfARollout(t *testing.T) {
	const scenario = fourWorkers + "steps: [{rolling: {hosts: '%s'}, steps: [{probe: drain}, {probe: {name: upgrade, fails: {w2: 9}}}]}]\n"
	for hosts, want := range map[string]string{"w* and not w2": "drain@w3 upgrade@w3 drain@w4 upgrade@w4", "w1": ""} {
		w := newWorld(t, t.TempDir(), fmt.Sprintf(scenario, "w*"))
		w.run(runner.Input{}, runner.Options{})
		w.write("s.yaml", fmt.Sprintf(scenario, hosts))
		w.order = nil
		result, err := w.resume(false)
		require.NoError(t, err)
		assert.Equal(t, want, strings.Join(w.order, " "))
		assert.Equal(t, []string{"1.1=passed", "1.2=passed"}, statuses(result))
		assert.Contains(t, result.Caveats, "edited")
	}
}

func TestBatchesHaveTheirOwnValuesAndTries(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("SEEN", dir+"/seen")
	w := newWorld(t, dir, fourWorkers+`steps:
  - rolling: {hosts: "w*", batch: 50%}
    retry: {count: 2, delay: 0}
    steps:
      - {cmd: echo v-$SEATRIAL_HOST, capture: OLD}
      - probe: {name: flaky, fails: {w1: 1, w3: 1}}
      - {probe: {name: soft, fails: {w2: 9}}, skip_fail: true}
      - {cmd: 'echo $SEATRIAL_BATCH: $OLD >>$SEEN', hosts: boss}
  - {cmd: 'echo $OLD >>$SEEN', hosts: [w1, boss], batch: 1}
`)
	result := w.run(runner.Input{}, runner.Options{})
	require.Equal(t, events.Passed, result.Status, result.Message)
	seen, _ := os.ReadFile(w.path("seen"))
	assert.Equal(t, "w1 w2: v-w1 v-w2\nw3 w4: v-w3 v-w4\nv-w1\nv-w1 v-w2 v-w3 v-w4\n", string(seen))
	assert.Equal(t, "tolerated: w1=passed/1 w2=tolerated/1 w3=passed/1 w4=passed/1", hostResults(result.Steps[2]))
}

func TestInventoryChangesLaterStepsAndIncludes(t *testing.T) {
	w := newWorld(t, t.TempDir(), fourWorkers+`steps:
  - include: each.yaml
  - {inventory: forget, hosts: "w[2-4]"}
  - {inventory: {add_roles: [worker, new]}, hosts: boss}
  - {probe: {name: gate, fails: {boss: 1}}, hosts: "role:new"}
  - include: each.yaml
  - {probe: rest, hosts: [w1, w2]}
`)
	w.write("each.yaml", "steps:\n{% for host in config.underlay.ssh if 'worker' in host.roles %}\n- {probe: each, node_name: {{ host.node_name }} }\n{% endfor %}")
	require.Equal(t, events.Failed, w.run(runner.Input{}, runner.Options{}).Status)
	result, err := w.resume(false)
	require.NoError(t, err)
	assert.Equal(t, "each@w1 each@w2 each@w3 each@w4 gate@boss gate@boss each@boss each@w1 rest@w1", strings.Join(w.order, " "))
	assert.Equal(t, []string{"5.1=passed", "5.2=passed", "6=passed"}, statuses(result)[7:])
	assert.NotContains(t, result.Caveats, "edited")

	w = newWorld(t, t.TempDir(), fourWorkers+"steps: [{inventory: forget, hosts: w1}, {probe: gone, hosts: w1}]\n")
	assert.Contains(t, w.run(runner.Input{}, runner.Options{}).Message, "only forgotten ones")
	w.write("s.yaml", fourWorkers+"steps: [{inventory: forget, hosts: w1}, {probe: a, hosts: nobody, retyr: 2}]\n")
	problems := w.catalog().Prepare(runner.Input{Files: []string{w.path("s.yaml")}}, runner.ToRun).Problems
	require.Len(t, problems.All(), 1, "only the matching waits")
	assert.Contains(t, problems.Error(), "retyr")
}
