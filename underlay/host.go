package underlay

import (
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay/internal/remote"
)

// Host is a machine of a lab. It logs in when first needed, and is safe for concurrent use.
type Host struct {
	scenarios.Host
	lab       *Lab
	transport Transport
	off       atomic.Bool

	remote *remote.Host
	spool  *remote.Spool

	// loginName is the user that the host logs in as, once it has been asked.
	loginName atomic.Pointer[string]

	// expectedBoot is the boot id of the last login, unless the lab has since switched or reverted the host.
	expectedBoot atomic.Pointer[string]

	orphansMu sync.Mutex
	// orphans are what dead runs left here while the host was out of reach.
	orphans []*remote.Orphans
}

func (l *Lab) newHost(site Site, spec scenarios.Host, off bool) (*Host, error) {
	driver, known := l.store.Drivers[spec.Driver]
	if !known {
		return nil, &UnreachableError{Host: spec.Name, Err: fmt.Errorf("this build has no driver %q", spec.Driver)}
	}

	transport, err := driver.Connect(site, spec)
	if err != nil {
		return nil, &UnreachableError{Host: spec.Name, Err: err}
	}

	return l.hostOn(fenced{transport, l.allowed}, spec, off), nil
}

func (l *Lab) hostOn(transport Transport, spec scenarios.Host, off bool) *Host {
	h := &Host{Host: spec, lab: l, transport: transport, orphans: l.inherited[spec.Name]}
	h.off.Store(off)

	h.remote = &remote.Host{
		Name: spec.Name, Transport: remoteTransport{h.transport}, Pacer: l.pacer, Off: h.Off, SawBoot: h.sawBoot,
		Password: spec.SSH.Password, ConnectTimeout: spec.SSH.ConnectTimeout, ReconnectTimeout: spec.SSH.ReconnectTimeout,
		Unreachable:   func(cause error) error { return &UnreachableError{Host: spec.Name, Err: cause} },
		IsUnreachable: IsUnreachable,
	}
	h.spool = remote.NewSpool(h.remote, l.ledger)

	return h
}

// Run runs a command and returns its exit code. The command belongs to the
// host: it outlives a dropped link and this process. A later Run with the same
// id, also by another process that called [Lab.Track] with the same file,
// attaches to it and gives its whole output again. An empty id is a new one.
//
// There is an exit code only if the script started. When ctx ends the command
// is killed, unless it has ended by itself: then its result stands. An error
// wraps [ErrStillRunning] unless the command is known to have ended or never to start.
func (h *Host) Run(ctx context.Context, id string, command Command) (int, error) {
	if err := h.endOrphansFirst(ctx); err != nil {
		return 0, err
	}

	return h.spool.Run(ctx, id, remote.Command(command))
}

// Stop kills the commands whose ids start with prefix and that an earlier process left.
func (h *Host) Stop(ctx context.Context, prefix string) error { return h.spool.Stop(ctx, prefix) }

// Forget says that the results of the commands whose ids start with prefix are
// safe, so that large output can go from the host's disk before the run ends.
func (h *Host) Forget(prefix string) { h.spool.Forget(prefix) }

// Off reports whether the scenario has powered the host off.
func (h *Host) Off() bool { return h.off.Load() }

// Reset makes the next command log in afresh.
func (h *Host) Reset() { h.remote.Reset() }

// Reach returns an [UnreachableError] unless the host answers. A host that did
// not answer the last time gets only a few seconds.
func (h *Host) Reach(ctx context.Context) error { return h.remote.Reach(ctx) }

// BootID returns what changes when, and only when, the host boots.
func (h *Host) BootID(ctx context.Context) (string, error) { return h.remote.BootID(ctx) }

// AwaitBoot returns the moment that the host takes a login with another boot id than this.
func (h *Host) AwaitBoot(ctx context.Context, bootID string) error {
	if err := h.remote.AwaitBoot(ctx, bootID); err != nil {
		return err
	}

	return h.endBoot(bootID)
}

// lastBootID returns the boot id at the last login.
func (h *Host) lastBootID() string { return h.remote.LastBootID() }

// startAfresh forgets what was known about the host's links, after a change of its power or its cables.
func (h *Host) startAfresh(off bool) {
	h.remote.StartAfresh()
	h.off.Store(off)
}

// remoteTransport is a [Transport] in the terms of package remote.
type remoteTransport struct{ Transport }

func (t remoteTransport) Start(ctx context.Context, line string, stderr io.Writer) (remote.Process, error) {
	return t.Transport.Start(ctx, Request{Command: line, Stderr: stderr})
}

func (t remoteTransport) StartOnTerminal(ctx context.Context, line string) (remote.Process, error) {
	return t.Transport.Start(ctx, Request{Command: line, Terminal: &Terminal{Type: "dumb", Columns: 200, Rows: 50}})
}
