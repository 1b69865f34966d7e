package baremetal_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/cli"
	"github.com/seatrial/seatrial/fixtures/rack"
)

const waitsForGo = `steps: [{hosts: node, cmd: 'touch begun; until [ -e go ]; do sleep 0.1; done'}]`

// recorded returns what the lab has of its machine's console so far.
func (b *bench) recorded() string {
	text, _ := os.ReadFile(filepath.Join(b.Home, "labs", "lab", "baremetal", "console-node.log"))

	return string(text)
}

// printUntilHeard repeats a line, since what is printed while nobody listens is lost.
func (b *bench) printUntilHeard(line string) {
	b.t.Helper()

	require.Eventually(b.t, func() bool {
		b.machine.Print(line + "\r\n")

		return strings.Contains(b.recorded(), line)
	}, time.Minute, 200*time.Millisecond)
}

func (b *bench) letGo() {
	require.NoError(b.t, os.WriteFile(filepath.Join(b.os.Home, "go"), nil, 0o644))
}

// attach is a person at `lab console`. leave presses Ctrl-].
func attach(t *testing.T, r *cli.Runner, lab string) (keys io.Writer, leave func() cli.Output) {
	command := r.Command("lab", "console", lab, "node")

	input, err := command.StdinPipe()
	require.NoError(t, err)

	process := r.Start(command)

	return input, func() cli.Output {
		_, _ = input.Write([]byte{0x1d})

		return process.End()
	}
}

func TestTheConsoleIsRecordedWholeAndMasked(t *testing.T) {
	b := newBench(t)
	b.write(bmc(b.machine.IPMI(t)), waitsForGo)

	run := start(b.Runner)
	shared{t: t, os: b.os}.await("begun")
	b.printUntilHeard("POST")

	var flood strings.Builder
	for i := range 500 {
		fmt.Fprintf(&flood, "[%4d] a line of the kernel\r\n", i)
	}

	b.machine.Print(flood.String() + "password " + rack.Password + "\r\n")
	b.printUntilHeard("login:")

	_, leave := attach(t, b.Runner, "lab")
	b.Expect(0, "lab", "power", "lab", "node", "cycle")
	b.printUntilHeard("after the cycle")

	watched := leave()
	assert.Zero(t, watched.Code, watched)
	assert.Contains(t, watched.Stderr, "takes no keys")
	assert.Contains(t, watched.Stdout, "login:")

	b.letGo()
	out := run.End()
	require.Zero(t, out.Code, out)

	assert.Contains(t, b.Read("out/logs/console-node.log"), flood.String()+"password ***\r\n")
	assert.Contains(t, b.Read("out/logs/console-node.log"), "after the cycle")
	assertHidden(t, out, filepath.Join(b.Dir, "out"), rack.Password)
}

func TestAConsoleIsNeverTakenFromSomebodyElse(t *testing.T) {
	b := newBench(t)
	b.write(bmc(b.machine.IPMI(t))+", lease: false", waitsForGo)

	person := cli.New(t)
	person.Env = append(person.Env, "BMC_WORD="+rack.Password)
	person.Write("scenario.yaml", b.Read("scenario.yaml"))
	person.Expect(0, "lab", "up", "scenario.yaml")

	keys, leave := attach(t, person, "lab")
	typed := func(text string) {
		_, _ = io.WriteString(keys, text)
		require.Eventually(t, func() bool { return strings.HasSuffix(b.machine.Typed(), text) }, time.Minute, 20*time.Millisecond)
	}

	typed("root\r")

	run := start(b.Runner)
	shared{t: t, os: b.os}.await("begun")

	typed(strings.Repeat("a command that is longer than a packet; ", 5) + "\r")
	assert.Zero(t, leave().Code)

	b.printUntilHeard("heard at last")
	assert.Contains(t, person.Expect(3, "lab", "console", "lab", "node").Stderr, "somebody else has its console")

	b.letGo()
	assert.Zero(t, run.End().Code)
	assert.Contains(t, strings.Join(b.Result("out").Warnings, "\n"), "somebody else has its console")
}

func TestAPersonLosesTheConsoleOfAMachineThatAnotherLabTakes(t *testing.T) {
	b := newBench(t)
	b.write(bmc(b.machine.IPMI(t)), "  leases: {dir: "+t.TempDir()+"}\n")
	b.run(0, "--keep", "always")

	command := b.Command("lab", "console", "lab", "node")
	command.Stdin = strings.NewReader("root\r")

	console := b.Start(command)
	require.Eventually(t, func() bool { return b.machine.Typed() == "root\r" }, time.Minute, 20*time.Millisecond)

	other := cli.New(t)
	other.Env = append(other.Env, "BMC_WORD="+rack.Password)
	other.Write("scenario.yaml", b.Read("scenario.yaml"))
	other.Expect(0, "lab", "up", "scenario.yaml")

	out := console.End()
	assert.Equal(t, 3, out.Code)
	assert.Contains(t, out.Stderr, "the lab is taken")

	other.Expect(0, "lab", "down", "lab")
}

func TestTheConsoleIsAttachedAgainAfterADrop(t *testing.T) {
	b := newBench(t)
	url := b.machine.IPMI(t)
	b.write(bmc(url), waitsForGo)

	run := start(b.Runner)
	shared{t: t, os: b.os}.await("begun")
	b.printUntilHeard("before")

	rack.DropConsole(t, url)
	require.Eventually(t, func() bool { return strings.Contains(b.recorded(), "lost the console") }, time.Minute, 20*time.Millisecond)
	b.printUntilHeard("after")

	b.letGo()
	assert.Zero(t, run.End().Code)
}

func TestABootTimeoutShowsTheConsole(t *testing.T) {
	b := newBench(t)
	b.write(bmc(b.machine.IPMI(t))+fmt.Sprintf(", boot_timeout: 8s, ssh: {port: %d}", hangsUp(t).Port), "")

	run := start(b.Runner)
	require.Eventually(t, b.machine.On, time.Minute, 20*time.Millisecond)
	b.machine.Print("\x1b[2JNo bootable device\r\n")

	out := run.End()
	assert.Equal(t, 3, out.Code, out)
	assert.Contains(t, b.Result("out").Message, "Its console ends with:\n  No bootable device")
	assert.Contains(t, b.Read("out/logs/console-node.log"), "No bootable device")
}

func TestNoConsoleWhereItIsOffOrNotOffered(t *testing.T) {
	b := newBench(t)
	_, _, redfish := b.redfish(rack.Habits{})

	for _, keys := range []string{bmc(b.machine.IPMI(t), "console: false"), bmc(redfish, "insecure: true")} {
		b.write(keys, "")
		b.run(0)
		assert.NoFileExists(t, filepath.Join(b.Dir, "out/logs/console-node.log"))
		assert.Empty(t, b.Result("out").Warnings)
	}

	b.write(bmc(redfish, "console: true"), "")
	assert.Contains(t, b.Expect(2, "check", "scenario.yaml").String(), "bmc.console needs an ipmi:// BMC")
}
