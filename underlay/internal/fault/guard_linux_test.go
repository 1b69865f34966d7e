package fault_test

import (
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/need"
	"github.com/seatrial/seatrial/underlay/internal/fault"
)

const insideVariable = "SEATRIAL_TEST_INSIDE"

// The test plays the runner in namespaces of its own, so a guard that failed could break nothing else.
func TestAHostThatIsTheRunnersMachineRefusesEveryFault(t *testing.T) {
	need.Root(t)

	if os.Getenv(insideVariable) == "" {
		inside := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^"+t.Name()+"$")
		inside.Env = append(os.Environ(), insideVariable+"=1")
		inside.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID | syscall.CLONE_NEWNET, Unshareflags: syscall.CLONE_NEWNS}

		output, err := inside.CombinedOutput()
		require.NoError(t, err, "%s", output)

		return
	}

	require.Equal(t, 1, os.Getpid())
	require.NoError(t, syscall.Mount("proc", "/proc", "proc", 0, ""))
	require.NoError(t, syscall.Mount("tmpfs", "/run", "tmpfs", 0, ""))

	victim := exec.CommandContext(t.Context(), "sleep", "600")
	require.NoError(t, victim.Start())

	// The host's script may have namespaces of its own for all but what the fault needs.
	const ownNetwork, ownProcesses = syscall.CLONE_NEWNET, syscall.CLONE_NEWPID

	for _, one := range []struct {
		kind, shares string
		own          uintptr
	}{
		{"kill", "processes", 0}, {"pause", "processes", ownNetwork},
		{"partition", "network", 0}, {"loss", "network", ownProcesses}, {"mtu", "network", 0}, {"delay", "network", 0},
	} {
		variables := map[string]string{"id": "test", "kind": one.kind, "name": "sleep"}

		release, err := fault.DescribeRunner(variables)
		require.NoError(t, err)

		script := exec.CommandContext(t.Context(), "sh", "-c", fault.Script(fault.Make, variables))
		script.SysProcAttr = &syscall.SysProcAttr{Cloneflags: one.own}

		output, err := script.CombinedOutput()
		release()

		require.Error(t, err, one.kind)
		assert.Contains(t, string(output), "the host shares its "+one.shares+" with the machine that seatrial runs on", one.kind)
	}

	assert.NoDirExists(t, "/run/seatrial-faults")
}
