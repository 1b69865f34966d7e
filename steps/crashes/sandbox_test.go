package crashes_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/cli"
	"github.com/seatrial/seatrial/fixtures/need"
)

func TestOnSandboxHosts(t *testing.T) {
	need.Root(t)

	r := cli.New(t)
	r.Write("before.yaml", `version: 1
underlay: {driver: sandbox, networks: {admin: 192.0.2.0/24}, hosts: [a, b]}
steps: [{cmd: "mkdir -p /var/crashes /srv/dumps; touch /var/crashes/core.earlier.1", hosts: all}]
`)
	r.Expect(0, "run", "before.yaml", "--keep", "always")

	r.Write("now.yaml", `version: 1
verify:
  - crashes: {}
  - {cmd: "touch /var/crashes/core.agent.2 '/srv/dumps/a b'", hosts: b}
  - reboot: true
    hosts: b
  - crashes: {paths: /srv/dumps}
  - crashes: {ignore: agent}
  - {crashes: {}, hosts: a}
  - {crashes: {kinds: [oom, units]}, hosts: a}
  - {crashes: {kinds: [cores, units]}, hosts: a}
  - {crashes: {stable_for: 1h}, hosts: a, timeout: 3s}
`)
	out := r.Expect(1, "run", "now.yaml", "--lab", "before", "--out", "out")

	steps := r.Result("out").Steps
	require.Len(t, steps, 9)

	var statuses []string
	for _, step := range steps {
		statuses = append(statuses, string(step.Status))
	}

	require.Equal(t, []string{"passed", "passed", "passed", "failed", "passed", "passed", "failed", "failed", "failed"}, statuses, out)

	assert.Contains(t, steps[0].Warnings, "cannot read systemd's journal on a, b: there is no systemd")
	assert.Contains(t, steps[3].Message, "b: a new core file, /var/crashes/core.agent.2")
	assert.Contains(t, steps[3].Message, "b: a new core file, /srv/dumps/a b")
	assert.NotContains(t, steps[3].Message, "earlier")
	assert.Contains(t, r.Read("out/diagnostics/step-verify.4/b/core-file-core.agent.2.txt"), "/var/crashes/core.agent.2")
	assert.Contains(t, steps[6].Message, "no source of crashes can be read on a\ncannot read the kernel's log on a")
	assert.Equal(t, "cannot read systemd's journal on a: there is no systemd", steps[7].Message)
}

func TestAHostThatBootsByItselfHasCrashed(t *testing.T) {
	need.Root(t)

	r := cli.New(t)
	r.Write("s.yaml", `version: 1
underlay: {driver: sandbox, networks: {admin: 192.0.2.0/24}, hosts: [a, b, c]}
steps:
  - {cmd: "true", hosts: all}
  - {reboot: true, hosts: b}
  - {power: cycle, hosts: c}
  - {cmd: "reboot; sleep 60", hosts: a, skip_fail: true}
verify:
  - crashes: {}
  - crashes: {ignore: [reboot]}
`)

	const found = "a: it booted again, with no reboot or power step and no sign of a shutdown"

	for _, command := range [][]string{{"run", "s.yaml", "--keep", "always", "--out", "out"}, {"resume", "out"}} {
		r.Expect(1, command...)

		steps := r.Result("out").Steps
		assert.Equal(t, found, steps[4].Message)
		assert.EqualValues(t, "passed", steps[5].Status)
	}

	r.Write("later.yaml", "version: 1\nverify: [{crashes: {}}]\n")
	r.Expect(0, "run", "later.yaml", "--lab", "s")
}

func TestAFolderThatCannotBeEnteredIsNotRead(t *testing.T) {
	need.Root(t)

	r := cli.New(t)
	r.Write("s.yaml", `version: 1
underlay: {driver: sandbox, ssh: {user: deploy}, hosts: [a]}
steps: [{cmd: "mkdir -p closed/cores; chmod 0 closed", hosts: a}]
verify: [{crashes: {kinds: [cores], paths: [/home/deploy/closed/cores]}}]
`)

	assert.Contains(t, r.Expect(1, "run", "s.yaml").Stdout, "cannot search /home/deploy/closed/cores; set sudo: true")
}
