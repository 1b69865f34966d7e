// Package libvirt is the driver for VMs on QEMU hypervisors, here or behind SSH.
package libvirt

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/underlay"
	"github.com/seatrial/seatrial/underlay/libvirt/internal/hypervisor"
	"github.com/seatrial/seatrial/underlay/ssh"
)

const (
	// briefCall bounds work that takes a healthy hypervisor seconds, and longCall work that moves gigabytes.
	briefCall = 5 * time.Minute
	longCall  = 2 * time.Hour
)

// New returns the libvirt driver. Beside the optional interfaces of
// [underlay.Driver] it has a method that returns the subnets in use on a site's
// hypervisors, for which the site needs only its hosts and KnownHosts:
//
//	Subnets(ctx context.Context, site underlay.Site) ([]netip.Prefix, error)
//
// Another returns what a hypervisor holds, for a capture:
//
//	Describe(ctx context.Context, uri, knownHosts string) (scenarios.Underlay, error)
//
// A third removes the uploaded images that nothing on a hypervisor uses, and tells found of each:
//
//	PruneImages(ctx context.Context, uri, knownHosts string, dryRun bool, found func(path string, bytes int64)) error
func New() underlay.Driver {
	return &driver{ssh: ssh.New(), dial: new(net.Dialer).DialContext, hops: hops{open: map[string]*hop{}}}
}

type driver struct {
	// ssh reaches hypervisors and jump hosts as the user's own ssh would.
	ssh  underlay.Driver
	hops hops
	// dial reaches the guests of this machine.
	dial func(ctx context.Context, network, address string) (net.Conn, error)
}

var _ interface {
	underlay.Creator
	underlay.Powerer
	underlay.Consoler
	underlay.Linker
	underlay.Snapshotter
} = (*driver)(nil)

// Ready has nothing to ask, since the hypervisors are the site's. Up begins by checking them.
func (*driver) Ready(context.Context) error { return nil }

// Subnets returns the subnets that libvirt's networks and the machines' routes take up.
func (d *driver) Subnets(ctx context.Context, site underlay.Site) ([]netip.Prefix, error) {
	var prefixes []netip.Prefix
	err := d.newLab(site).work(ctx, briefCall, func(ctx context.Context, s *session) error {
		for _, uri := range s.uris() {
			conn, err := s.conn(uri)
			if err != nil {
				return err
			}
			subnets, err := conn.Subnets(ctx)
			if err != nil {
				return fmt.Errorf("%s: %w", uri, err)
			}
			for _, subnet := range subnets {
				prefixes = append(prefixes, subnet.Prefix)
			}
		}
		return nil
	})
	return prefixes, err
}

// session holds the connections of one piece of work on a lab. They end with its context.
type session struct {
	*lab
	ctx    context.Context
	cancel context.CancelCauseFunc

	mu    sync.Mutex
	conns map[string]func() (*hypervisor.Conn, error)
	// closers are called last first.
	closers []func()
	ended   bool
}

// work runs do in a session. A limit of 0 leaves the deadlines to do.
func (l *lab) work(ctx context.Context, limit time.Duration, do func(context.Context, *session) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	s := &session{lab: l, ctx: ctx, cancel: cancel, conns: map[string]func() (*hypervisor.Conn, error){}}
	err := s.bounded(limit, func() error { return do(ctx, s) })
	if cause := context.Cause(ctx); err != nil && cause != nil && !errors.Is(err, cause) {
		err = fmt.Errorf("%w: %w", cause, err) // a cut connection says only that it was cut
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = true
	for _, release := range slices.Backward(s.closers) {
		release()
	}
	return err
}

// bounded ends the session if do takes longer than a limit other than 0.
func (s *session) bounded(limit time.Duration, do func() error) error {
	if limit > 0 {
		defer time.AfterFunc(limit, func() { s.cancel(fmt.Errorf("the hypervisor did not finish in %s", limit)) }).Stop()
	}
	return do()
}

// onLab opens the lab's record and runs do in a session.
func (d *driver) onLab(ctx context.Context, site underlay.Site, limit time.Duration, do func(context.Context, *session) error) error {
	l, err := d.openLab(site)
	if err != nil {
		return err
	}
	return l.work(ctx, limit, do)
}

// conn connects to a hypervisor, once.
func (s *session) conn(uri string) (*hypervisor.Conn, error) {
	s.mu.Lock()
	if s.conns[uri] == nil {
		s.conns[uri] = sync.OnceValues(func() (*hypervisor.Conn, error) { return s.open(uri) })
	}
	open := s.conns[uri]
	s.mu.Unlock()
	return open()
}

func (s *session) open(text string) (*hypervisor.Conn, error) {
	uri, err := hypervisor.Parse(text)
	if err != nil {
		return nil, err
	}
	var shell underlay.Transport
	if uri.Login != nil {
		var leave func()
		if shell, leave, err = s.shareHop(*uri.Login); err != nil {
			return nil, err
		}
		s.atEnd(leave)
	}
	conn, err := hypervisor.Open(s.ctx, uri, shell)
	if err == nil {
		s.atEnd(conn.Close)
	}
	return conn, err
}

func (s *session) atEnd(release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended { // a watcher may still have been connecting
		release()
	} else {
		s.closers = append(s.closers, release)
	}
}

// each visits the VMs at once, and goes on after an error.
func each(vms []*vm, visit func(*vm) error) error {
	return wait.All(vms, func(v *vm) error { return v.blame(visit(v)) })
}
