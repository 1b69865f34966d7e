package underlay_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/proxy"
	"github.com/seatrial/seatrial/fixtures/sshd"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
	"github.com/seatrial/seatrial/underlay/ssh"
)

// busyLab is a lab of one host, whose run has a command that goes on until it gets SIGTERM.
type busyLab struct {
	t        *testing.T
	store    underlay.Store
	underlay scenarios.Underlay
	link     *proxy.Proxy
	home     string
	// first is the busy run's hold on the lab.
	first *underlay.Lab
}

func newBusyLab(t *testing.T) *busyLab {
	t.Parallel()

	server := sshd.New(t, sshd.Options{})
	b := &busyLab{t: t, link: proxy.New(t, server.Address), home: server.Home}
	b.store = underlay.Store{Home: t.TempDir(), Drivers: map[string]underlay.Driver{"ssh": ssh.New()}}

	host := server.Host("node")
	host.Driver = "ssh"
	host.SSH.Port = b.link.Port
	host.SSH.ConnectTimeout = 5 * time.Second
	b.underlay = scenarios.Underlay{Name: "test", Hosts: []scenarios.Host{host}}

	require.NoError(t, b.claim().Close())
	b.first = b.startRun(b.open(underlay.Share), "first")

	go func() {
		script := "trap 'touch ended; exit' TERM; touch started; sleep 600 & wait"
		_, _ = b.first.Hosts[0].Run(context.Background(), "long", underlay.Command{Script: script})
	}()

	require.Eventually(t, func() bool { return b.has("started") }, time.Minute, 10*time.Millisecond)

	return b
}

func (b *busyLab) has(name string) bool {
	_, err := os.Stat(filepath.Join(b.home, name))
	return err == nil
}

func (b *busyLab) claim() *underlay.Lab {
	lab, err := b.store.Claim(b.t.Context(), "busy", "busy.yaml", b.underlay)
	require.NoError(b.t, err)
	require.NoError(b.t, lab.Up(b.t.Context()))

	return lab
}

func (b *busyLab) open(access underlay.Access) *underlay.Lab {
	lab, err := b.store.Open("busy", access)
	require.NoError(b.t, err)

	return lab
}

func (b *busyLab) startRun(lab *underlay.Lab, id string) *underlay.Lab {
	dir := filepath.Join(lab.Dir(), "runs", id)

	require.NoError(b.t, os.MkdirAll(dir, 0o700))
	require.NoError(b.t, lab.Attach(b.t.Context()))
	require.NoError(b.t, lab.Track(filepath.Join(dir, "jobs.jsonl")))

	return lab
}

func (b *busyLab) remove(lab *underlay.Lab) {
	require.NoError(b.t, lab.Down(b.t.Context()))
	require.NoError(b.t, lab.Close())
	assert.NoDirExists(b.t, lab.Dir())
}

func TestDownEndsWhatACrashedRunLeft(t *testing.T) {
	b := newBusyLab(t)
	require.NoError(t, b.first.Close())

	b.remove(b.open(underlay.Own))

	assert.True(t, b.has("ended"))
}

func TestARunOnAKeptLabEndsOnlyADeadRunsCommands(t *testing.T) {
	b := newBusyLab(t)

	require.NoError(t, b.startRun(b.open(underlay.Share), "beside").Close())
	assert.False(t, b.has("ended"), "the first run lives")

	require.NoError(t, b.first.Close())
	require.NoError(t, b.startRun(b.open(underlay.Share), "first").Close())
	assert.False(t, b.has("ended"), "a resume attaches to its own command")

	require.NoError(t, b.startRun(b.open(underlay.Share), "later").Close())
	assert.True(t, b.has("ended"))

	b.remove(b.open(underlay.Own))
}

func TestANewLabStartsNothingBesideACommandThatWasOutOfReach(t *testing.T) {
	b := newBusyLab(t)
	require.NoError(t, b.first.Close())

	b.link.Refuse(time.Hour)
	lab := b.claim()
	b.link.Refuse(0)
	require.False(t, b.has("ended"))

	code, err := lab.Hosts[0].Run(t.Context(), "", underlay.Command{Script: "test -e ended"})

	require.NoError(t, err)
	assert.Zero(t, code)
	b.remove(lab)
}
