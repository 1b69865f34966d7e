package baremetal_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/apiserver"
	"github.com/seatrial/seatrial/fixtures/cli"
	"github.com/seatrial/seatrial/fixtures/rack"
	"github.com/seatrial/seatrial/fixtures/sshd"
	"github.com/seatrial/seatrial/fixtures/tools"
)

// shared is six ssh hosts, h0 to h5, that ask for leases in one store. They have one home folder.
type shared struct {
	t     *testing.T
	os    *sshd.Server
	store string
}

func onEachStore(t *testing.T, test func(*testing.T, shared)) {
	t.Parallel()
	t.Run("files", func(t *testing.T) {
		test(t, shared{t, sshd.New(t, sshd.Options{Addresses: 6}), "dir: " + t.TempDir()})
	})
	t.Run("Kubernetes", func(t *testing.T) {
		tools.Path(t, "etcd")
		tools.Path(t, "kube-apiserver")
		server, err := apiserver.Start(t.Context(), t.TempDir())
		require.NoError(t, err)
		t.Cleanup(server.Close)
		require.NoError(t, server.AddNamespace(t.Context(), "racks"))
		kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
		require.NoError(t, os.WriteFile(kubeconfig, []byte(server.Kubeconfig(server.Address)), 0o600))
		test(t, shared{t, sshd.New(t, sshd.Options{Addresses: 6}), "namespace: racks, kubeconfig: " + kubeconfig})
	})
}

// user has a state folder of their own, and a scenario.yaml for some of the hosts.
func (s shared) user(name, expiry string, hosts []int, steps string) *cli.Runner {
	r := cli.New(s.t)
	text := fmt.Sprintf("name: %s\n%s\nunderlay:\n  leases: {%s, expiry: %s}\n  ssh: {user: %s, port: %d, key: %s}\n  hosts:\n",
		name, steps, s.store, expiry, s.os.User, s.os.Port, s.os.KeyFile)
	for _, n := range hosts {
		text += fmt.Sprintf("    - {name: h%d, address: %s, lease: true}\n", n, s.os.IPs[n])
	}
	r.Write("scenario.yaml", text)
	return r
}

func (s shared) file(name string) string { return filepath.Join(s.os.Home, name) }

func (s shared) await(name string) {
	require.Eventually(s.t, func() bool { _, err := os.Stat(s.file(name)); return err == nil }, 2*time.Minute, 20*time.Millisecond)
}

func start(r *cli.Runner, flags ...string) *cli.Process {
	return r.Start(r.Command(append([]string{"run", "scenario.yaml", "--out", "out"}, flags...)...))
}

const idle = `steps: [{cmd: "true", hosts: all}]`

func TestLeases(t *testing.T) {
	onEachStore(t, func(t *testing.T, s shared) {
		for _, c := range []struct {
			name string
			run  func(*testing.T, shared)
		}{
			{"twenty runners race", twentyRunnersRace},
			{"a killed holder's lease expires", aKilledHoldersLeaseExpires},
			{"a runner that lost its lease touches nothing", aLoserTouchesNothing},
			{"lab up reserves", labUpReserves},
			{"a large job is not overtaken", aLargeJobIsNotOvertaken},
			{"a waiter that died leaves the queue", aDeadWaiterLeavesTheQueue},
			{"twenty runners share a sound rack", twentyRunnersShareASoundRack},
			{"twenty runners share a rack with a dead BMC", twentyRunnersShareARackWithADeadBMC},
		} {
			t.Run(c.name, func(t *testing.T) { c.run(t, shared{t, s.os, s.store}) })
		}
	})
}

func twentyRunnersRace(t *testing.T, s shared) {
	// mkdir fails for the second of two who are on one host.
	const steps = `steps:
  - {hosts: all, cmd: 'mkdir "busy-$SEATRIAL_HOST" && echo "$SEATRIAL_HOST" >>visits && sleep 0.2'}
  - {hosts: all, cmd: 'rmdir "busy-$SEATRIAL_HOST"'}`
	random, visits := rand.New(rand.NewPCG(1, 2)), 0
	var runs []*cli.Process
	for i := range 20 {
		hosts := random.Perm(5)[:2+random.IntN(2)]
		visits += len(hosts)
		runs = append(runs, start(s.user(fmt.Sprint("racer", i), "5m", hosts, steps), "--wait-for-lab", "7m"))
	}
	waited := 0
	for _, run := range runs {
		out := run.End()
		assert.Zero(t, out.Code, out)
		waited += min(1, strings.Count(out.Stdout, "waiting, since the lab is taken"))
	}
	seen, _ := os.ReadFile(s.file("visits"))
	assert.Len(t, strings.Fields(string(seen)), visits)
	assert.Positive(t, waited, "nobody met a rival, so nothing was shown")
}

func aKilledHoldersLeaseExpires(t *testing.T, s shared) {
	holder := s.user("holder", "12s", []int{0, 1}, `steps: [{hosts: h0, cmd: 'touch held; until [ -e go ]; do sleep 0.1; done'}]`)
	run := start(holder)
	s.await("held")
	rival := s.user("rival", "5m", []int{2, 1}, idle)
	assert.Regexp(t, `h1 is leased by \S+@\S+ \(lab holder, .*\) since`, rival.Expect(3, "run", "scenario.yaml").Stdout)
	s.user("third", "5m", []int{2}, idle).Expect(0, "run", "scenario.yaml") // the rival took none

	require.NoError(t, run.Process.Kill())
	run.End()
	rival.Expect(0, "run", "scenario.yaml", "--wait-for-lab", "2m")
	require.NoError(t, os.WriteFile(s.file("go"), nil, 0o644))
	for range 2 {
		assert.Contains(t, holder.Expect(3, "resume", "out").Stderr, "h1: another lab has used it since lab holder did")
	}
}

func aLoserTouchesNothing(t *testing.T, s shared) {
	loser := s.user("loser", "6s", []int{0}, `steps:
  - {hosts: all, cmd: 'touch begun; until [ -e thaw ]; do sleep 0.1; done'}
  - {hosts: all, cmd: touch touched}
on_failure: [{hosts: all, cmd: touch touched}]
finally: [{hosts: all, cmd: touch touched}]`)
	run := start(loser)
	s.await("begun")
	require.NoError(t, run.Process.Signal(syscall.SIGSTOP))
	winner := s.user("winner", "5m", []int{0}, `steps: [{hosts: all, cmd: 'touch thaw; until [ -e over ]; do sleep 0.1; done'}]`)
	winning := start(winner, "--wait-for-lab", "3m")
	s.await("thaw")
	assert.Contains(t, loser.Expect(3, "lab", "power", "loser", "h0", "off").Stderr, "(lab winner, ")
	require.NoError(t, run.Process.Signal(syscall.SIGCONT))
	out := run.End()
	assert.Equal(t, 3, out.Code, out)
	assert.Contains(t, loser.Result("out").Message, "the lease was lost")
	assert.NoFileExists(t, s.file("touched"))

	assert.Contains(t, loser.Expect(3, "run", "scenario.yaml").Stdout, "(lab winner, ", "the loser gave back what was not its own")
	require.NoError(t, os.WriteFile(s.file("over"), nil, 0o644))
	assert.Zero(t, winning.End().Code)
}

func labUpReserves(t *testing.T, s shared) {
	owner, rival := s.user("owner", "5m", []int{3}, idle), s.user("rival", "5m", []int{3}, idle)
	assert.Contains(t, owner.Expect(0, "lab", "up", "scenario.yaml").Stdout, "reserved until")
	owner.Expect(0, "run", "scenario.yaml", "--lab", "owner")
	assert.Contains(t, rival.Expect(3, "run", "scenario.yaml", "--wait-for-lab", "1s").Stdout, "h3 is reserved by")
	assert.Regexp(t, `leases +ok +.*h3 is reserved by`, rival.Expect(0, "doctor", "scenario.yaml").Stdout)
	owner.Expect(0, "lab", "down", "owner")

	rival.Expect(0, "run", "scenario.yaml", "--keep", "always")
	owner.Expect(0, "lab", "up", "scenario.yaml")
	assert.Contains(t, rival.Expect(3, "lab", "exec", "rival", "h3", "--", "true").Stderr, "h3 is reserved by")
	owner.Expect(0, "lab", "down", "owner")
}

func TestAResumePowersNoOtherMachine(t *testing.T) {
	b := newBench(t)
	_, _, url := b.redfish(rack.Habits{}, "other")

	const steps = `steps: [{hosts: node, cmd: test -e mended}]`

	b.write(bmc(url, "insecure: true", "system: System.Embedded.1"), steps)
	b.run(1)

	b.write(bmc(url, "insecure: true", "system: other"), steps)
	assert.Contains(t, b.Expect(2, "resume", "out").Stderr, "found another bmc")
}

func TestAResumeTakesItsOwnLeaseBackAtOnce(t *testing.T) {
	b := newBench(t)
	_, _, url := b.redfish(rack.Habits{})
	b.write(bmc(url, "insecure: true"), `steps: [{hosts: node, cmd: 'touch begun; until [ -e go ]; do sleep 0.1; done'}]`)
	s, run := shared{t: t, os: b.os}, start(b.Runner)
	s.await("begun")
	b.Expect(0, "lab", "power", "lab", "node", "on") // beside the run, under its lease
	require.NoError(t, run.Process.Kill())
	run.End()

	// Another file knows the machine by its BMC alone.
	b.Write("other.yaml", fmt.Sprintf("underlay: {hosts: [{name: twin, address: %s, driver: baremetal, %s}]}\n%s", b.os.IPs[1], bmc(url, "insecure: true"), idle))
	assert.Contains(t, b.Expect(3, "run", "other.yaml").Stdout, "twin is leased by")
	require.NoError(t, os.WriteFile(s.file("go"), nil, 0o644))
	b.Expect(0, "resume", "out")
}

func TestAToolIsCutOffFromAMachineThatAnotherLabTakes(t *testing.T) {
	t.Parallel()

	s := shared{t, sshd.New(t, sshd.Options{}), "dir: " + t.TempDir()}

	owner := s.user("owner", "5m", []int{0}, idle)
	owner.Env = append(owner.Env, tools.OnPath(t, "ssh"))
	owner.Expect(0, "run", "scenario.yaml", "--keep", "always")

	shell := owner.Start(owner.Command("lab", "shell", "owner", "--", `ssh -F "$SEATRIAL_SSH_CONFIG" h0 'touch inside; cat >/dev/null; while echo; do sleep 0.1; done'`))
	s.await("inside")

	s.user("rival", "5m", []int{0}, idle).Expect(0, "lab", "up", "scenario.yaml")

	assert.Equal(t, 255, shell.End().Code)
}
