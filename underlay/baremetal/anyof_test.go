package baremetal_test

import (
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/cli"
	"github.com/seatrial/seatrial/fixtures/rack"
	"github.com/seatrial/seatrial/fixtures/sshd"
)

// pool is a rack of machines, m0 and on, behind one Redfish server. OpenSSH on loopback plays their OS.
type pool struct {
	shared
	dir      string
	machines []*rack.Machine
	// keys stand on each machine in the rack's file.
	keys []string
}

func newPool(t *testing.T, s shared, size int) *pool {
	made := &pool{shared: s, dir: t.TempDir()}
	systems := map[string]*rack.Machine{}

	for i := range size {
		made.machines = append(made.machines, &rack.Machine{})
		systems[fmt.Sprint(i)] = made.machines[i]
	}

	server := httptest.NewServer(rack.NewRedfish(systems, rack.Habits{}))
	t.Cleanup(server.Close)

	for i := range size {
		made.keys = append(made.keys, bmc("redfish+"+server.URL, fmt.Sprintf(`system: "%d"`, i)))
	}

	return made
}

func ownPool(t *testing.T, size int) *pool {
	t.Parallel()

	return newPool(t, shared{t, sshd.New(t, sshd.Options{Addresses: size}), "dir: " + t.TempDir()}, size)
}

// hangsUp returns the address of a server that closes each connection.
func hangsUp(t *testing.T) *net.TCPAddr {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })

	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}

			_ = conn.Close()
		}
	}()

	return listener.Addr().(*net.TCPAddr)
}

func deadBMC(t *testing.T) string { return bmc("redfish+http://"+hangsUp(t).String(), "timeout: 1s") }

// write returns the path of the rack's file.
func (s *pool) write() string {
	text := fmt.Sprintf("driver: baremetal\nleases: {%s}\nssh: {user: %s, port: %d, key: %s}\nhosts:\n", s.store, s.os.User, s.os.Port, s.os.KeyFile)
	for i, keys := range s.keys {
		text += fmt.Sprintf("  - {name: m%d, address: %s, %s}\n", i, s.os.IPs[i], keys)
	}

	path := filepath.Join(s.dir, "rack.yaml")
	require.NoError(s.t, os.WriteFile(path, []byte(text), 0o644))

	return path
}

// user has a state folder of their own, and a scenario.yaml with these hosts.
func (s *pool) user(hosts, steps string) *cli.Runner {
	r := cli.New(s.t)
	r.Env = append(r.Env, "BMC_WORD="+rack.Password)
	r.Write("scenario.yaml", fmt.Sprintf("name: lab\nunderlay:\n  hosts: [%s]\n%s\n", hosts, steps))

	return r
}

func TestAHostIsTheFreeMachineAndAResumeKeepsIt(t *testing.T) {
	s := ownPool(t, 3)
	s.keys[1] += ", roles: [big]"
	s.keys[2] += ", roles: [big]"
	file := s.write()
	host := fmt.Sprintf(`{name: ctl01, roles: [control], any_of: {file: %s, hosts: "role:big"}}`, file)

	first := s.user(host, idle)
	first.Expect(0, "lab", "up", "scenario.yaml")
	first.Expect(0, "run", "scenario.yaml", "--lab", "lab", "--out", "out")
	assert.Equal(t, map[string]string{"ctl01": "m1"}, first.Result("out").Machines)

	second := s.user(host, `steps:
  - {hosts: "role:control", cmd: 'set -- $SSH_CONNECTION; echo "$SEATRIAL_HOST $3 {{ config.underlay.ssh[0].host }}" >>seen; test -e mended'}`)
	assert.Contains(t, second.Expect(1, "run", "scenario.yaml", "--out", "out").Stdout, "ctl01 is m2")

	first.Expect(0, "lab", "down", "lab")
	require.NoError(t, os.WriteFile(s.file("mended"), nil, 0o644))
	second.Expect(0, "resume", "out")

	seen, err := os.ReadFile(s.file("seen"))
	require.NoError(t, err)
	assert.Equal(t, strings.Repeat(fmt.Sprintf("ctl01 %[1]s %[1]s\n", s.os.IPs[2]), 2), string(seen))
	assert.Equal(t, map[string]string{"ctl01": "m2"}, second.Result("out").Machines)
	assert.NotContains(t, second.Result("out").Caveats, "edited")
}

func TestAMachineThatTakesNoLoginIsSetAsideUntilItIsPutBack(t *testing.T) {
	s := ownPool(t, 2)
	sound := s.keys[0]
	s.keys[0] += fmt.Sprintf(", boot_timeout: 2s, ssh: {port: %d, connect_timeout: 1s}", hangsUp(t).Port)
	file := s.write()

	one := s.user("{name: node, any_of: "+file+"}", idle)
	out := one.Expect(0, "run", "scenario.yaml", "--out", "out")
	assertHidden(t, out, s.dir, rack.Password)
	assert.Equal(t, map[string]string{"node": "m1"}, one.Result("out").Machines)
	assert.Contains(t, strings.Join(one.Result("out").Warnings, "\n"), "m0 is set aside")
	assert.Regexp(t, `m0 +set aside +\S+@.*node`, one.Expect(0, "lab", "machines", "scenario.yaml").Stdout)

	both := s.user(`{name: "n[1-2]", any_of: `+file+"}", idle)
	assert.Contains(t, both.Expect(3, "run", "scenario.yaml", "--wait-for-lab", "1h").Stdout, "no machine is left for n2; m0 is set aside: ")

	s.keys[0] = sound
	s.write()
	assert.Contains(t, both.Expect(2, "lab", "put-back", file, "m7").Stderr, "has no machine m7")
	both.Expect(0, "lab", "put-back", file, "m0")
	both.Expect(0, "run", "scenario.yaml")

	both.Expect(0, "lab", "set-aside", file, "m1", "a fan\x1b[2J\nis loud")
	assert.Regexp(t, `m1 +set aside .* a fan ?is loud`, both.Expect(0, "lab", "machines", file).Stdout)
	both.Expect(3, "run", "scenario.yaml")
}

func TestARunThatFailsEverywhereEmptiesNoRack(t *testing.T) {
	s := ownPool(t, 6)
	file := s.write()

	user := s.user("{name: node, any_of: "+file+"}", idle)
	user.Env = append(user.Env, "BMC_WORD=a-wrong-word")
	assert.Contains(t, user.Expect(3, "run", "scenario.yaml").Stdout, "the fault may be the run's")

	// With no other machine to try, a failed login shows as little.
	user.Env = append(user.Env, "BMC_WORD="+rack.Password)
	user.Write("lone.yaml", fmt.Sprintf("underlay: {hosts: [{name: node, any_of: {file: %s, hosts: m5}, boot_timeout: 2s, ssh: {port: %d}}]}\n%s", file, hangsUp(t).Port, idle))
	assert.Contains(t, user.Expect(3, "run", "lone.yaml").Stdout, "the fault may be the run's")

	for _, machine := range machines(t, user, file).Machines {
		assert.Nil(t, machine.Aside, machine.Name)
		assert.Equal(t, "free", machine.State)
	}
}

func TestOnlyARunThatMayWipeIsGivenAMachineToWipe(t *testing.T) {
	s := ownPool(t, 2)
	s.keys[0] += ", provision: pxe"
	s.keys[1] += ", provision: none"
	file := s.write()

	holder := s.user("{name: node, any_of: "+file+"}", idle)
	assert.Contains(t, holder.Expect(0, "lab", "up", "scenario.yaml").Stdout, "leased m1")

	careful := s.user("{name: node, any_of: "+file+"}", idle)
	assert.Contains(t, careful.Expect(3, "run", "scenario.yaml").Stdout, "no machine is free for node: m1 is reserved")

	both := s.user(`{name: "n[1-2]", any_of: `+file+"}", idle)
	assert.Contains(t, both.Expect(2, "run", "scenario.yaml").Stderr, "pass --allow-reimage")

	wiper := s.user(`{name: "n[1-2]", provision: pxe, any_of: `+file+"}", idle)
	assert.Contains(t, wiper.Expect(2, "run", "scenario.yaml", "--allow-reimage").Stderr, "provision: none, or of the ssh driver, is never given")

	assert.Empty(t, s.machines[0].Events())

	assert.Contains(t, holder.Expect(3, "lab", "power", "lab", "node", "cycle", "--boot", "pxe", "--allow-reimage").Stderr, "never booted from the network")
	holder.Expect(0, "lab", "down", "lab")
	s.machines[1].Events()

	s.keys[0], s.keys[1] = s.keys[1], strings.TrimSuffix(s.keys[0], ", provision: pxe")
	s.write()

	stepper := s.user("{name: node, any_of: "+file+"}", `steps: [{power: {state: cycle, boot: pxe}, hosts: node}]`)
	assert.Contains(t, stepper.Expect(0, "run", "scenario.yaml", "--allow-reimage").Stdout, "node is m1")
	assert.Empty(t, s.machines[1].Events(), "it is the protected one, now called m0")
}

func TestTheHostKeyOfARacksMachineGoesWithTheLab(t *testing.T) {
	s := ownPool(t, 1)
	user := s.user("{name: node, any_of: "+s.write()+"}", idle)
	user.Expect(0, "run", "scenario.yaml")

	remembered, err := filepath.Glob(filepath.Join(user.Home, "known_hosts", "*"))
	require.NoError(t, err)
	assert.Empty(t, remembered)
}

func TestAnyOfIsCheckedAndRehearsed(t *testing.T) {
	s := ownPool(t, 2)
	file := s.write()

	for hosts, message := range map[string]string{
		`{name: "n[1-3]", any_of: FILE}`:                     "for each of 3 hosts, found 2",
		`{name: n, any_of: {file: FILE, hosts: "role:big"}}`: "role:big",
		`{name: n, any_of: FILE, address: 192.0.2.1}`:        "takes its address from its machine",
		`{name: n, any_of: FILE, ironic: {node: other}}`:     "takes its Ironic and its node from its machine",
		`{name: n, any_of: missing.yaml}`:                    "missing.yaml",
		`{name: n, any_of: scenario.yaml}`:                   "scenario.yaml",
		fmt.Sprintf(`{name: "n[1-2]", any_of: FILE}, {name: own, address: %s, ssh: {port: %d}}`, s.os.IPs[0], s.os.Port): "for each of 2 hosts, found 1",
	} {
		out := s.user(strings.ReplaceAll(hosts, "FILE", file), idle).Expect(2, "check", "scenario.yaml")
		assert.Regexp(t, `scenario.yaml:3.*`+message, out.String())
	}

	user := s.user(`{name: "n[1-2]", any_of: `+file+"}", idle)
	user.Env = append(user.Env, "BMC_WORD=")
	user.Expect(0, "run", "scenario.yaml", "--driver", "local", "--out", "out")
	assert.Empty(t, user.Result("out").Machines)
	assert.Empty(t, s.machines[0].Events())
}

func TestAMachineWhoseAddressIsOnAnInterface(t *testing.T) {
	s := ownPool(t, 1)
	file := filepath.Join(s.dir, "rack.yaml")
	text := fmt.Sprintf("leases: {%s}\nssh: {user: %s, port: %d, key: %s}\nhosts: [{name: m0, lease: true, interfaces: [{network: admin, address: %s}]}]\n",
		s.store, s.os.User, s.os.Port, s.os.KeyFile, s.os.IPs[0])
	user := s.user("{name: node, any_of: "+file+"}", idle)

	require.NoError(t, os.WriteFile(file, []byte(text), 0o644))
	assert.Contains(t, user.Expect(2, "check", "scenario.yaml").Stderr, `expected the network "admin" of m0`)

	require.NoError(t, os.WriteFile(file, []byte(text+"networks: {admin: {cidr: 127.0.0.0/8}}\n"), 0o644))
	user.Expect(0, "run", "scenario.yaml")

	// The rack's own file names its leases as a host with any_of does.
	user.Expect(0, "lab", "set-aside", file, "m0", "new DIMMs")
	assert.Contains(t, user.Expect(3, "run", "scenario.yaml").Stdout, "m0 is set aside: new DIMMs")
}

func TestAWrongPasswordSetsNoLoneMachineAside(t *testing.T) {
	s := ownPool(t, 1)
	file := s.write()

	user := s.user("{name: node, any_of: "+file+"}", idle)
	user.Env = append(user.Env, "BMC_WORD=a-wrong-word")
	user.Expect(3, "run", "scenario.yaml")
	assert.Nil(t, machines(t, user, file).Machines[0].Aside)

	s.keys[0] = deadBMC(t)
	s.write()
	user.Expect(3, "run", "scenario.yaml")
	assert.NotNil(t, machines(t, user, file).Machines[0].Aside)
}

func TestAFailingRunLeavesWhatWasSetAsideByHand(t *testing.T) {
	s := ownPool(t, 1)
	s.keys[0] += fmt.Sprintf(", boot_timeout: 8s, ssh: {port: %d, connect_timeout: 1s}", hangsUp(t).Port)
	file := s.write()

	user := s.user("{name: node, any_of: "+file+"}", idle)
	run := start(user)
	require.Eventually(t, func() bool { return !toldAt(user, "leased").IsZero() }, 2*time.Minute, 20*time.Millisecond)

	user.Expect(0, "lab", "set-aside", file, "m0", "new DIMMs")
	assert.Equal(t, 3, run.End().Code)

	aside := machines(t, user, file).Machines[0].Aside
	require.NotNil(t, aside)
	assert.Equal(t, "new DIMMs", aside.Reason)
}

func TestARunWhoseMachineFailsOvertakesNoWaiter(t *testing.T) {
	s := ownPool(t, 3)
	s.keys[0] = deadBMC(t)
	s.keys[1] += ", roles: [big]"
	s.keys[2] += ", roles: [big]"
	file := s.write()

	holder := s.user(fmt.Sprintf("{name: node, any_of: {file: %s, hosts: m2}}", file), idle)
	holder.Expect(0, "lab", "up", "scenario.yaml")

	waiter := enqueue(t, s.user(fmt.Sprintf(`{name: "n[1-2]", any_of: {file: %s, hosts: "role:big"}}`, file), idle))

	late := s.user("{name: node, any_of: "+file+"}", idle)
	assert.Contains(t, late.Expect(3, "run", "scenario.yaml").Stdout, "m0 is set aside")

	holder.Expect(0, "lab", "down", "lab")
	assert.Zero(t, waiter.End().Code)
}

func TestAWaiterOutlastsARunThatFailsEverywhere(t *testing.T) {
	s := ownPool(t, 2)
	file := s.write()

	broken := s.user(fmt.Sprintf("{name: node, any_of: %s, boot_timeout: 10s, ssh: {port: %d, connect_timeout: 1s}}", file, hangsUp(t).Port), idle)
	brokenRun := start(broken, "--wait-for-lab", "7m")
	require.Eventually(t, func() bool { return !toldAt(broken, "leased").IsZero() }, 2*time.Minute, 20*time.Millisecond)

	large := start(s.user(`{name: "n[1-2]", any_of: `+file+"}", idle), "--wait-for-lab", "7m")

	assert.Equal(t, 3, brokenRun.End().Code)

	out := large.End()
	assert.Zero(t, out.Code, out)
}

func TestAMachineOnWhichTheHostCannotBeIsNotOffered(t *testing.T) {
	s := ownPool(t, 2)
	s.keys[0] = bmc("ipmi://"+hangsUp(t).String(), "timeout: 1s")
	file := s.write()

	const fromMedia = `{name: "n[1-%d]", provision: media, media: "http://127.0.0.1/os.iso", any_of: %s}`

	out := s.user(fmt.Sprintf(fromMedia, 1, file), idle).Expect(0, "check", "scenario.yaml")
	assert.Regexp(t, `1 machine of .* will not be used: on m0, .*redfish`, out.String())

	out = s.user(fmt.Sprintf(fromMedia, 2, file), idle).Expect(2, "check", "scenario.yaml")
	assert.Contains(t, out.String(), "for each of 2 hosts, found 1")
}

func TestAHostCannotChangeWhatItsMachineIsLeasedBy(t *testing.T) {
	s := ownPool(t, 1)

	user := s.user("{name: node, any_of: rack.yaml, ssh: {port: 2222}}", idle)
	user.Write("rack.yaml", "hosts: [{name: m0, address: 127.0.0.1}]\n")

	assert.Contains(t, user.Expect(2, "check", "scenario.yaml").Stderr, "cannot have another ssh.port")
}

func TestAResumeLearnsThatItsMachineIsProtected(t *testing.T) {
	s := ownPool(t, 1)

	user := s.user("{name: node, any_of: "+s.write()+"}", `steps: [{cmd: "false", hosts: node}]`)
	user.Expect(1, "run", "scenario.yaml", "--out", "out")

	s.keys[0] += ", provision: none"
	s.write()
	user.Expect(1, "resume", "out")

	out := user.Expect(3, "lab", "power", "lab", "node", "cycle", "--boot", "pxe", "--allow-reimage")
	assert.Contains(t, out.Stderr, "never booted from the network")
}
