package endpoint

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/labs"
	"github.com/seatrial/seatrial/fixtures/sshd"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
	"github.com/seatrial/seatrial/underlay/ssh"
)

// viewer runs checks from one host.
type viewer struct {
	t      *testing.T
	host   *underlay.Host
	log    strings.Builder
	masked []string
}

func overSSH(t *testing.T, host scenarios.Host) *viewer {
	return &viewer{t: t, host: labs.Up(t, ssh.New(), host).Hosts[0]}
}

func fromEachKindOfHost(t *testing.T, test func(t *testing.T, v *viewer)) {
	t.Run("local", func(t *testing.T) { test(t, &viewer{t: t, host: labs.Local(t)}) })
	for name, options := range map[string]sshd.Options{"openssh": {}, "busybox": {Busybox: true}} {
		t.Run(name, func(t *testing.T) { test(t, overSSH(t, sshd.New(t, options).Host("node"))) })
	}
}

// watch runs a check, and calls mismatch each time that it finds something new wrong.
func (v *viewer) watch(action steps.Action, mismatch func(what string, timeUp func())) error {
	ctx, cancel := context.WithTimeoutCause(v.t.Context(), 2*time.Minute, errors.New("the test ran out of time"))
	defer cancel()
	return action.Run(ctx, &steps.Env{
		Hosts: []*underlay.Host{v.host}, Log: &v.log,
		Mask:    func(secret string) { v.masked = append(v.masked, secret) },
		Waiting: func(what string) { mismatch(what, cancel) },
	})
}

// once gives a check no time beyond its first mismatch.
func (v *viewer) once(action steps.Action) error {
	return v.watch(action, func(_ string, timeUp func()) { timeUp() })
}

func listen(t *testing.T, address string) net.Listener {
	listener, err := net.Listen("tcp", address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

type review struct {
	steps.Review
	said string
}

func (r *review) Errorf(key, format string, args ...any) {
	r.said += key + ": " + fmt.Sprintf(format, args...)
}

func (r *review) Advisef(key, format string, args ...any) { r.Errorf(key, format, args...) }

func (*review) NeedFile(_, _, _ string) {}

func reviewed(action steps.Action) string {
	r := &review{}
	action.Review(r)
	return r.said
}
