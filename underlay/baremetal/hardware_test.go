package baremetal_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/rack"
	"github.com/seatrial/seatrial/fixtures/sshd"
)

// runWhile runs a step that ends with a code once something has befallen the machine.
func (b *bench) runWhile(keys string, code int, befall func()) {
	b.t.Helper()

	for _, name := range []string{filepath.Join(b.os.Home, "begun"), filepath.Join(b.os.Home, "go"), filepath.Join(b.Dir, "out")} {
		require.NoError(b.t, os.RemoveAll(name))
	}

	b.write(keys, strings.Replace(waitsForGo, "done'", fmt.Sprintf("done; exit %d'", code), 1))

	run := start(b.Runner)
	shared{t: b.t, os: b.os}.await("begun")
	befall()
	b.letGo()

	out := run.End()
	require.Equal(b.t, code, out.Code, out)
}

func (b *bench) faultsInDiagnostics() string {
	b.t.Helper()

	paths, err := filepath.Glob(filepath.Join(b.Dir, "out/diagnostics/*/node/hardware-faults.txt"))
	require.NoError(b.t, err)
	require.Len(b.t, paths, 1)

	return b.Read(paths[0])
}

func TestNewFaultsInTheEventLogExplainAFailure(t *testing.T) {
	b := newBench(t)
	url := b.machine.IPMI(t)

	rack.LogEvent(t, url, rack.FailedPowerSupply)

	b.runWhile(bmc(url), 1, func() {
		rack.LogEvent(t, url, rack.Booted)
		rack.LogEvent(t, url, rack.DeadDIMM)
	})

	faults := b.faultsInDiagnostics()
	assert.Regexp(t, `^Memory, sensor 0x\w+: Uncorrectable ECC[^\n]*\n$`, faults)
	assert.Contains(t, b.Read("out/report.html"), "Uncorrectable ECC")

	assert.Regexp(t, `hardware of node +ok +its event log has 2 faults: Power Supply.*; Memory`, b.Expect(0, "doctor", "scenario.yaml").Stdout)

	b.runWhile(bmc(url), 1, func() {})
	assert.NotContains(t, b.Read("out/report.html"), "Hardware faults")
}

func TestRedfishGivesHealthAndTheLog(t *testing.T) {
	b := newBench(t)
	_, _, url := b.redfish(rack.Habits{})
	keys := bmc(url, "insecure: true")

	b.write(keys, "")
	assert.Regexp(t, `hardware of node +ok +no fault`, b.Expect(0, "doctor", "scenario.yaml").Stdout)

	b.runWhile(keys, 0, func() { b.machine.FailMemory("DIMM <A1> has failed.") })
	assert.Contains(t, b.Read("out/report.html"), "DIMM &lt;A1&gt; has failed.")
	assert.Regexp(t, `hardware of node +failed .*A1.*the health of the memory is Critical`, b.Expect(3, "doctor", "scenario.yaml").Stdout)

	b.runWhile(keys, 1, func() { b.machine.FailMemory("DIMM B2 has failed.") })
	assert.Equal(t, "Critical: DIMM B2 has failed. (2026-01-02 03:04:05)\n", b.faultsInDiagnostics())
	assert.Contains(t, b.Result("out").Warnings, "node: before the run, its BMC reports the health of the memory is Critical")
}

func TestABMCBehindAJumpHost(t *testing.T) {
	b := newBench(t)
	_, _, url := b.redfish(rack.Habits{})
	bastion := sshd.New(t, sshd.Options{})
	jump := fmt.Sprintf("jump: {host: %q, user: %s, key: %s}", bastion.Address, bastion.User, bastion.KeyFile)

	b.write(bmc(url, "insecure: true", jump), "")
	b.run(0)
	assert.Equal(t, []string{"boot disk"}, b.machine.Events())

	require.NoError(t, bastion.Close())
	b.write(bmc(url, "insecure: true", "timeout: 3s", jump), "")
	assert.Contains(t, b.run(3).Stdout, "through "+bastion.Address)

	b.write(bmc("ipmi://127.0.0.1", jump), "")
	assert.Regexp(t, `scenario.yaml:7.*IPMI is UDP, which SSH does not carry`, b.Expect(2, "check", "scenario.yaml").String())
}

// The machine has no guest, so what answers after its install is always the same OS.
func TestAnOSThatComesBackFailsBringUp(t *testing.T) {
	b := newBench(t)
	_, _, url := b.redfish(rack.Habits{})
	keys := bmc(url, "insecure: true") + ", provision: pxe"

	b.machine.Power(true)
	b.write(keys, "")
	assert.Contains(t, b.run(3, "--allow-reimage").Stdout, "found the old one")

	b.machine.Power(false)
	assert.Contains(t, b.run(3, "--allow-reimage").Stdout, "found the old one", "the last visit's mark tells")

	b.machine.Power(false)
	require.NoError(t, os.Remove(filepath.Join(b.os.Home, ".seatrial-seen")))
	assert.Contains(t, b.run(0, "--allow-reimage").Stdout, "node: nothing shows that its OS is new")

	b.write(keys+", prove_install: false", "")
	b.run(0, "--allow-reimage")
	assert.Empty(t, b.Result("out").Warnings)
}
