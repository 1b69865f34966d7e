package traffic_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/cli"
	"github.com/seatrial/seatrial/fixtures/need"
	"github.com/seatrial/seatrial/fixtures/tools"
	"github.com/seatrial/seatrial/reports"
)

// Each host is left with the one program that it is named for. The files that go are the host's own copies.
const senders = `version: 1
underlay:
  driver: sandbox
  networks:
    admin: 192.0.2.0/24
    data: {cidr: 198.51.100.0/24, mtu: 9000}
  hosts:
    - {name: iputils, sandbox: {tools: [%[1]q]}}
    - {name: busybox, sandbox: {tools: [%[1]q]}}
    - {name: perl, address: 192.0.2.99}
    - {name: bare}
steps:
  - {cmd: "rm -f /usr/bin/ping /bin/ping", hosts: all}
  - {cmd: "rm -f /usr/bin/perl /bin/perl", hosts: [iputils, busybox, bare]}
  - {cmd: "rm -f /usr/bin/busybox /bin/busybox", hosts: [perl, bare]}
  - {cmd: 'printf ''#!/bin/sh\nexec %%s "$@"\n'' %[1]s/iputils/ping >/usr/bin/ping; chmod +x /usr/bin/ping; ping -V', hosts: iputils}
verify:
  - {description: healthy, traffic: hosts, hosts: [iputils, busybox, perl]}
  - {cmd: busybox ip link set ens4 mtu 1500, hosts: [iputils, busybox]}
  - {description: small, traffic: {network: data, mtu: false}, hosts: [iputils, busybox, perl]}
  - parallel: true
    steps:
      - {description: narrow perl, traffic: {network: data, to: busybox, reply_timeout: 1}, hosts: perl, timeout: 30s}
      - {description: narrow iputils, traffic: {network: data, to: perl, reply_timeout: 1}, hosts: iputils, timeout: 30s}
      - {description: narrow busybox, traffic: {network: data, to: perl, reply_timeout: 1}, hosts: busybox, timeout: 30s}
      - {description: open, traffic: {to: perl, expect: blocked}, hosts: iputils, timeout: 30s}
      - {description: no program, traffic: {to: perl}, hosts: bare, timeout: 30s}
  - {cmd: busybox ip link set ens4 mtu 9000, hosts: [iputils, busybox]}
  - {cmd: busybox ip route add blackhole 198.51.100.0/25, hosts: busybox}
  - {description: blocked, traffic: {network: data, to: [perl, iputils], expect: blocked, reply_timeout: 1}, hosts: busybox}
  - parallel: true
    steps:
      - {description: cut off, traffic: {reply_timeout: 1}, hosts: [iputils, busybox, perl], timeout: 15s}
      - {description: blocked by nothing, traffic: {network: data, to: busybox, expect: blocked, reply_timeout: 1}, hosts: bare, timeout: 15s}
      - {description: blocked to nothing, traffic: {network: data, to: bare, expect: blocked, reply_timeout: 1}, hosts: busybox, timeout: 15s}
  - {cmd: busybox ip address add 192.0.2.99/32 dev lo, hosts: iputils}
  - {description: itself, traffic: {network: admin, to: perl}, hosts: iputils, timeout: 10s}
`

func TestBetweenSandboxHostsWithEachProgram(t *testing.T) {
	need.Root(t)
	need.Tool(t, "perl")
	tools.Path(t, "busybox")

	if _, err := os.Stat(filepath.Join(tools.Dir(), "iputils", "ping")); err != nil {
		need.Missing(t, "iputils' ping; `make tools` fetches it")
	}

	r := cli.New(t)
	r.Write("scenario.yaml", fmt.Sprintf(senders, tools.Dir()))
	out := r.Expect(1, "run", "scenario.yaml", "--out", "out")

	described := map[string]reports.Step{}

	for _, step := range r.Result("out").Steps {
		described[step.Description] = step

		if step.Kind == "cmd" {
			require.EqualValues(t, "passed", step.Status, out)
		}
	}

	for _, description := range []string{"healthy", "small", "blocked"} {
		assert.EqualValues(t, "passed", described[description].Status, "%s: %s", description, described[description].Message)
	}

	for description, says := range map[string]string{
		"narrow perl":        "on network data: 1500 bytes pass and 9000 do not; at that size perl does not reach busybox",
		"narrow iputils":     "1500 bytes pass and 9000 do not",
		"narrow busybox":     "1500 bytes pass and 9000 do not",
		"open":               "on network admin, on network data: expected to be blocked, but perl can be reached from iputils",
		"no program":         "could not probe from bare: found no ping, perl or busybox",
		"cut off":            "on network data: nothing reaches busybox, and it reaches nothing\n4 of 12 probes failed",
		"itself":             "192.0.2.99 is an address of the sender itself",
		"blocked by nothing": "could not probe from bare",
		"blocked to nothing": "silence proves no block, since bare does not answer itself",
	} {
		assert.EqualValues(t, "failed", described[description].Status, description)
		assert.Contains(t, described[description].Message, says, description)
	}

	assert.Contains(t, r.Read(filepath.Join("out", described["healthy"].Log)), "on network data: 6 pairs connected, with packets of 9000 bytes")
	assert.Contains(t, r.Read("out/events.jsonl"), `{"cells":["iputils","no answer","","ok"],"bad":true}`)
	assert.Contains(t, r.Read("out/diagnostics/step-"+described["cut off"].ID+"/busybox/routes-and-neighbours.txt"), "blackhole 198.51.100.0/25")
}

func TestCheckRefusesKeysThatWouldDoNothing(t *testing.T) {
	r := cli.New(t)
	r.Write("scenario.yaml", `version: 1
underlay: {driver: sandbox, networks: {data: 192.0.2.0/24}, hosts: [a, b]}
verify:
  - {traffic: {via: [dns]}, hosts: all}
  - {traffic: {network: date}, hosts: all}
  - {traffic: {size: 1400, mtu: false}, hosts: all}
  - {traffic: {between: pods, labels: {"a b": c}}, hosts: all}
`)

	said := r.Expect(2, "check", "scenario.yaml").String()

	for _, line := range []string{":4: via is for between: pods", `:5: expected an address on network "date"`, ":6: size has no effect", ":7: no pod can have", "needs the scenario's kubernetes"} {
		assert.Contains(t, said, line)
	}
}
