package baremetal_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/fixtures/rack"
)

func overRedfish(habits rack.Habits) func(*bench) string {
	return func(b *bench) string {
		_, _, url := b.redfish(habits)
		return url
	}
}

func overPyghmi(habits rack.IPMIHabits) func(*bench) string {
	return func(b *bench) string { return b.machine.Pyghmi(b.t, habits) }
}

var sushyTools = rack.Habits{StickyBoot: true, NeedsTarget: true}

func TestAPlainPowerOnStartsNoInstaller(t *testing.T) {
	t.Parallel()

	for name, serve := range map[string]func(*bench) string{
		"Redfish":           overRedfish(rack.Habits{}),
		"sushy-tools":       overRedfish(sushyTools),
		"a settings object": overRedfish(rack.Habits{SettingsObject: true}),
		"AMI":               overRedfish(rack.Habits{Maker: "AMI"}),
		"ipmi_sim":          func(b *bench) string { return b.machine.IPMI(b.t) },
		"pyghmi":            overPyghmi(rack.IPMIHabits{}),
		"VirtualBMC":        overPyghmi(rack.IPMIHabits{StickyBoot: true}),
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			b.machine.ArmForGood("pxe")

			b.write(bmc(serve(b), "insecure: true"), "")
			b.run(0)
			assert.Equal(t, []string{"boot disk"}, b.machine.Events())
		})
	}
}

func TestAFailedInstallLeavesNoOverride(t *testing.T) {
	b := newBench(t)
	keys := bmc(overRedfish(sushyTools)(b), "insecure: true", "timeout: 6s")

	b.write("provision: pxe, "+keys, "")
	assert.Contains(t, b.run(3, "--allow-reimage").Stdout, "found pxe at every boot")
	assert.Equal(t, "disk", b.machine.Armed())

	b.write(keys, "steps: [{power: {state: cycle, boot: disk}, hosts: node}]")
	b.run(0)
	assert.Equal(t, []string{"boot disk", "off", "boot disk"}, b.machine.Events())
}

func TestAnOverrideThatStaysKeepsTheMachineOff(t *testing.T) {
	b := newBench(t)
	keys := bmc(overRedfish(rack.Habits{StickyBoot: true, StuckBoot: true})(b), "insecure: true", "timeout: 6s")

	b.write("provision: pxe, "+keys, "")
	assert.Contains(t, b.run(3, "--allow-reimage").Stdout, "its next boot may still be from pxe")

	b.write(keys, "")
	out := b.run(3)
	assert.Contains(t, out.Stdout, "not powered on, since a boot override could start an installer")
	assert.Contains(t, out.Stdout, "expected no boot override, found pxe at every boot")
	assert.Empty(t, b.machine.Events())
}

func TestKeepOverrideKeepsOnlyALastingOne(t *testing.T) {
	b := newBench(t)
	b.write(bmc(overRedfish(rack.Habits{})(b), "insecure: true", "keep_override: true"), `finally: [{power: "off", hosts: node}]`)

	b.machine.ArmForGood("pxe")
	b.run(0)
	b.machine.Arm("pxe")
	b.run(0)

	assert.Equal(t, []string{"boot pxe", "off", "boot disk", "off"}, b.machine.Events())
}
