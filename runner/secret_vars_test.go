package runner_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/runner"
)

func TestEveryLeafOfASecretValueIsMasked(t *testing.T) {
	w := newWorld(t, t.TempDir(), `secrets: [registry]
underlay: {driver: local, hosts: [a]}
steps: [{cmd: "echo {{ registry.key }} {{ registry.mirrors[0].pin }}", hosts: a}]`)
	w.write("vars.yaml", "registry: {key: hunter-key, mirrors: [{pin: hunter-pin}, null]}")

	w.run(runner.Input{VarFiles: []string{w.path("vars.yaml")}}, runner.Options{})

	assert.Equal(t, "*** ***\n", w.text("out/logs/1-a.log"))
	assert.NotContains(t, w.text("out/result.json")+w.text("out/events.jsonl"), "hunter")
}
