package remote_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/need"
	"github.com/seatrial/seatrial/fixtures/proxy"
	"github.com/seatrial/seatrial/fixtures/sshd"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
)

// gated counts its runs, and ends once the file "go" is there.
const gated = "echo x >>runs; echo ready; until [ -e go ]; do sleep 0.05; done; seq 30000; exit 9"

// flaky is a host behind a proxy.
type flaky struct {
	*underlay.Host
	server *sshd.Server
	link   *proxy.Proxy
	t      *testing.T
}

func newFlaky(t *testing.T, options sshd.Options, changes ...func(*scenarios.SSH)) *flaky {
	t.Parallel()
	f := &flaky{server: sshd.New(t, options), t: t}
	f.link = proxy.New(t, f.server.Address)
	f.Host = logIn(t, f.server, f.server.User, append(changes, func(login *scenarios.SSH) { login.Port = f.link.Port })...)
	return f
}

func (f *flaky) open() {
	assert.NoError(f.t, os.WriteFile(filepath.Join(f.server.Home, "go"), nil, 0o644))
}

func (f *flaky) runs() int {
	text, _ := os.ReadFile(filepath.Join(f.server.Home, "runs"))
	return strings.Count(string(text), "x")
}

func quickKeepalive(login *scenarios.SSH) { login.Keepalive = 500 * time.Millisecond }

func TestACommandOutlivesItsLink(t *testing.T) {
	for name, fault := range map[string]func(*proxy.Proxy){
		"cut":               (*proxy.Proxy).Cut,
		"cut in the output": func(link *proxy.Proxy) { link.CutAfter(100_000) },
		"cut and refused":   func(link *proxy.Proxy) { link.Refuse(2 * time.Second); link.Cut() },
		"stalled for good":  (*proxy.Proxy).StallOpen,
	} {
		for kind, options := range map[string]sshd.Options{"OpenSSH": {}, "dropbear": {Busybox: true}} {
			t.Run(name+" on "+kind, func(t *testing.T) {
				f := newFlaky(t, options, quickKeepalive)
				text, code, err := meanwhile(t.Context(), f.Host, underlay.Command{Script: gated}, func() { fault(f.link); f.open() })
				require.NoError(t, err)
				assert.Equal(t, []int{9, 1}, []int{code, f.runs()})
				assert.Greater(t, f.link.Accepted(), 1)
				assert.Equal(t, "ready\n"+output(t, f.Host, "seq 30000"), text)
			})
		}
	}
}

func TestARequestThatIsCutShortRunsOnceAndWhole(t *testing.T) {
	f := newFlaky(t, sshd.Options{})
	script := "echo x >>runs\n" + strings.Repeat(": padding\n", 9000) + "echo whole"
	for i, bytes := range []int64{1, 20_000, 40_000, 70_000, 90_000} {
		output(t, f.Host, "true")
		f.link.CutAfter(bytes)
		assert.Equal(t, "whole\n", output(t, f.Host, script))
		assert.Equal(t, i+1, f.runs())
	}
}

// awaitOldLinks returns once the host has seen all that a stall held back.
func (f *flaky) awaitOldLinks() {
	f.link.Resume()
	require.Eventually(f.t, func() bool { return f.link.Open() <= 1 }, time.Minute, 10*time.Millisecond)
	output(f.t, f.Host, "sleep 0.5")
}

func TestARequestThatArrivesLateDoesNotRunAgain(t *testing.T) {
	f := newFlaky(t, sshd.Options{}, quickKeepalive)
	output(t, f.Host, "true")
	f.link.StallOpen()
	assert.Equal(t, "x\n", output(t, f.Host, "echo x >>runs; cat runs"))
	f.awaitOldLinks()
	assert.Equal(t, 1, f.runs())
}

func TestARequestThatWasCalledOffNeverRuns(t *testing.T) {
	f := newFlaky(t, sshd.Options{}, quickKeepalive)
	output(t, f.Host, "true")
	f.link.StallOpen()
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err := f.Run(ctx, "", underlay.Command{Script: "echo x >>runs"})
	require.Error(t, err)
	require.NotErrorIs(t, err, underlay.ErrStillRunning)
	f.awaitOldLinks()
	assert.Zero(t, f.runs())
}

func TestAnExitCodeInTheSpoolBeatsOurClock(t *testing.T) {
	need.Root(t)
	f := newFlaky(t, sshd.Options{})

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()

	script := "sleep 600 & echo $! >pids; echo ready; until [ -e go ]; do sleep 0.05; done; echo $PPID >wrapper; seq 30000; exit 3"
	text, code, err := meanwhile(ctx, f.Host, underlay.Command{Script: script}, func() {
		f.link.Stall()
		f.open()
		byOpenSSH(t, f.server, "root", "until [ -s wrapper ] && [ ! -d /proc/$(cat wrapper) ]; do sleep 0.05; done")
		cancel()
		time.AfterFunc(500*time.Millisecond, f.link.Resume)
	})

	require.NoError(t, err)
	assert.Equal(t, 3, code)
	assert.Equal(t, "ready\n"+output(t, f.Host, "seq 30000"), text)
	output(t, f.Host, "kill $(cat pids)") // its daemon was left alone
}

func TestAnExitCodeThatAnswersOurSignalIsNoResult(t *testing.T) {
	f := newFlaky(t, sshd.Options{})
	script := "trap 'exit 0' TERM; (trap '' TERM; exec sleep 600) & echo $! >pids; echo ready; wait"

	_, err := cancelled(t, f.Host, underlay.Command{Script: script})

	require.ErrorIs(t, err, context.Canceled)
	assertDead(t, f.Host)
}

func TestACommandOnALostHostMayStillBeRunning(t *testing.T) {
	// The spool is spared for a resume, and on this host it goes with the server.
	f := newFlaky(t, sshd.Options{Busybox: true}, func(login *scenarios.SSH) { login.ReconnectTimeout = time.Second })
	_, _, err := meanwhile(t.Context(), f.Host, underlay.Command{Script: gated}, func() { f.link.Refuse(time.Hour); f.link.Cut() })
	require.ErrorIs(t, err, underlay.ErrStillRunning)
	assert.True(t, underlay.IsUnreachable(err))
}

func TestARebootUnderTheCommandFailsItAndSaysSo(t *testing.T) {
	need.Root(t)
	f := newFlaky(t, sshd.Options{})
	_, _, err := meanwhile(t.Context(), f.Host, underlay.Command{Script: gated}, func() { assert.NoError(t, f.server.Restart()) })
	require.EqualError(t, err, "node rebooted under the command")
	assert.Equal(t, "next\n", output(t, f.Host, "echo next"))
	assert.Equal(t, 1, f.runs())
}

func TestACommandOnATerminalEndsWithItsLink(t *testing.T) {
	f := newFlaky(t, sshd.Options{})
	_, _, err := meanwhile(t.Context(), f.Host, underlay.Command{Script: "trap '' HUP; echo $$ >pids; " + gated, PTY: true}, f.link.Cut)
	require.ErrorContains(t, err, "ends with its link")
	require.NotErrorIs(t, err, underlay.ErrStillRunning)
	assertDead(t, f.Host)
}

func TestACutAnywhereInTheFirstLoginAndCommandCostsNothing(t *testing.T) {
	t.Parallel()
	server := sshd.New(t, sshd.Options{})
	link := proxy.New(t, server.Address)
	// The stride is finest where the short messages of authentication pass.
	for bytes, hit := int64(2400), true; hit; bytes += 70 + max(0, bytes-3500)/2 {
		t.Run(fmt.Sprint(bytes), func(t *testing.T) {
			hit = false
			host := logIn(t, server, server.User, func(login *scenarios.SSH) { login.Port = link.Port })
			before := link.Accepted()
			link.CutAfter(bytes)
			defer link.CutAfter(0)
			defer func() { hit = link.Accepted() > before+1 }()
			assert.Equal(t, "x\n", output(t, host, fmt.Sprintf("echo x >>%d; cat %[1]d", bytes)))
		})
	}
}
