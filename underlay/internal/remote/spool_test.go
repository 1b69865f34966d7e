package remote_test

import (
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/labs"
	"github.com/seatrial/seatrial/fixtures/sshd"
	"github.com/seatrial/seatrial/underlay"
	"github.com/seatrial/seatrial/underlay/ssh"
)

// smallDisk returns a chroot host whose /tmp is a disk of that size.
func smallDisk(t *testing.T, size string) *flaky {
	f := newFlaky(t, sshd.Options{Busybox: true})
	f.beside("mount -t tmpfs -o size=" + size + " tmp /tmp")
	return f
}

// beside runs a script on the host, past the proxy and the spool.
func (f *flaky) beside(script string) string { return byOpenSSH(f.t, f.server, "root", script) }

func TestTheSpoolIsPrivateAndRemoved(t *testing.T) {
	t.Parallel()
	server := sshd.New(t, sshd.Options{Busybox: true})
	lab := labs.Up(t, ssh.New(), server.Host("node"))
	assert.Equal(t, "700\n", output(t, lab.Hosts[0], "stat -c %a /tmp/.seatrial-*"))
	require.NoError(t, lab.Tidy(t.Context(), false))
	left, err := filepath.Glob(filepath.Join(server.Root, "*", ".seatrial-*"))
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestLargeOutputLeavesTheHostOnceItIsSafe(t *testing.T) {
	f := smallDisk(t, "5m")
	for _, id := range []string{"a", "b", "c"} {
		_, err := f.Run(t.Context(), id, underlay.Command{Script: "head -c 3000000 /dev/zero"})
		require.NoError(t, err)
		f.Forget(id)
	}
}

func TestADiskThatFillsUnderTheCommand(t *testing.T) {
	for name, stderr := range map[string]io.Writer{"merged": nil, "split": io.Discard} {
		t.Run(name, func(t *testing.T) {
			f := smallDisk(t, "256k")
			_, err := f.Run(t.Context(), "", underlay.Command{Script: "head -c 3000000 /dev/zero && echo x >>runs; exit 4", Stderr: stderr})
			require.ErrorContains(t, err, "exited with 4, but node could not store all its output")
			require.NotErrorIs(t, err, underlay.ErrStillRunning)
			assert.Equal(t, 1, f.runs(), "the command went on to its end")
			assert.Equal(t, "next\n", output(t, f.Host, "echo next"))
		})
	}
}

func TestAFullOrReadOnlyDisk(t *testing.T) {
	for name, test := range map[string]struct{ spoil, said string }{
		"full":      {"cat /dev/zero >$dir/filler 2>/dev/null || true", "No space left"},
		"read-only": {"until mount -o remount,ro $dir; do sleep 0.1; done", "Read-only"},
	} {
		t.Run(name, func(t *testing.T) {
			f := smallDisk(t, "256k")
			output(t, f.Host, "true")
			f.beside("dir=/tmp; " + test.spoil)
			var notices strings.Builder
			text, _ := run(t, f.Host, underlay.Command{Script: "echo x >>runs; echo moved", Notify: func(m string) { notices.WriteString(m) }})
			assert.Equal(t, []any{"moved\n", 1}, []any{text, f.runs()})
			assert.Contains(t, notices.String(), test.said)
			assert.Contains(t, notices.String(), "kept in /root/.seatrial-")

			f.beside("dir=/root; mount -t tmpfs -o size=64k home $dir; " + test.spoil)
			_, err := f.Run(t.Context(), "", underlay.Command{Script: "true"})
			require.ErrorContains(t, err, "its disks are full or read-only")
			assert.NotErrorIs(t, err, underlay.ErrStillRunning)
		})
	}
}

func TestACommandThatCleansTheSpoolAwayRunsOnce(t *testing.T) {
	for name, script := range map[string]string{
		"removed":      "rm -rf /tmp/.seatrial-*",
		"emptied":      "find /tmp -type f -exec rm {} +",
		"mounted over": "mount -t tmpfs tmp /tmp",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFlaky(t, sshd.Options{Busybox: true})
			_, err := f.Run(t.Context(), "", underlay.Command{Script: "echo x >>runs; " + script})
			require.ErrorContains(t, err, "was removed, emptied or mounted over on node")
			assert.Equal(t, 1, f.runs())

			// Between two commands it costs nothing.
			output(t, f.Host, "true")
			f.beside(script)
			output(t, f.Host, "echo x >>runs")
			assert.Equal(t, 2, f.runs())

			// Nor is a missing claim taken for a request that was lost with the link.
			command := underlay.Command{Script: "echo x >>runs; echo ready; until [ -e go ]; do sleep 0.05; done"}
			_, _, err = meanwhile(t.Context(), f.Host, command, func() { f.beside(script); f.link.Cut() })
			require.ErrorIs(t, err, underlay.ErrStillRunning)
			assert.Equal(t, 3, f.runs())
		})
	}
}
