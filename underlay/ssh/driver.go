// Package ssh is the driver for machines that already run. It logs in as the
// user's own ssh would, with their agent and ssh_config.
package ssh

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"sync"

	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
	"github.com/seatrial/seatrial/underlay/internal/sshconn"
	"github.com/seatrial/seatrial/underlay/ssh/internal/sshconfig"
)

// New returns the ssh driver. Its hosts share the connections to their jump hosts.
func New() underlay.Driver { return &driver{jumps: map[string]*jump{}} }

type driver struct {
	configs sshconfig.Reader
	keys    keyring
	trusted trustedHosts
	gate    sshconn.Gate

	mu    sync.Mutex
	jumps map[string]*jump
}

// jump is a connection to a jump host, which ends with its last user.
type jump struct {
	client  *sshconn.Client
	release func()
	users   int
}

// Connect implements [underlay.Driver].
func (d *driver) Connect(site underlay.Site, host scenarios.Host) (underlay.Transport, error) {
	if host.Through != "" {
		// Neither a jump host nor the user's ssh_config may lead it anywhere else.
		host.SSH.Jump, host.SSH.Config = nil, os.DevNull
	}
	return &transport{open: func(ctx context.Context) (*sshconn.Client, func(), error) {
		r, err := (&router{configs: &d.configs, site: site}).to(ctx, host)
		if err != nil {
			return nil, nil, err
		}
		var dial dialer
		if host.Through != "" {
			dial = dialThrough(func(ctx context.Context, address string) (net.Conn, error) {
				return site.Through(ctx, host.Through, address)
			}, host.Through)
		}
		d.mu.Lock()
		defer d.mu.Unlock()
		client, release := d.newClient(r, dial)
		return client, func() {
			d.mu.Lock()
			defer d.mu.Unlock()
			release()
		}, nil
	}}, nil
}

type dialer = func(ctx context.Context, address string) (net.Conn, error)

// newClient and the function that it returns need the driver's mutex. A dial that is not nil replaces the route's own way.
func (d *driver) newClient(r *route, dial dialer) (client *sshconn.Client, release func()) {
	login := &login{route: r, keys: &d.keys, trusted: &d.trusted}
	target := sshconn.Target{
		Address: r.address(), Dial: dialDirect, Config: login.config, AfterLogin: login.finished,
		LoginTimeout: r.timeout, Keepalive: r.keepalive, Gate: &d.gate, AdviseOnAlgorithms: adviseOnAlgorithms,
	}
	leaveJump := func() {}
	switch {
	case dial != nil:
		target.Dial = dial
	case r.via != nil:
		var via *sshconn.Client
		via, leaveJump = d.share(r.via)
		target.Dial = dialThrough(via.Dial, r.via.name)
		target.Queue = r.address() + " behind " + r.via.address()
	case r.ProxyCommand != "":
		target.Dial = func(context.Context, string) (net.Conn, error) { return startProxyCommand(r.ProxyCommand) }
		// Such commands mostly log in to one jump host, whose limits we cannot see.
		target.Queue = "hosts with a ProxyCommand"
	}
	client = sshconn.New(target)
	return client, func() {
		_ = client.Close()
		leaveJump()
	}
}

func (d *driver) share(r *route) (client *sshconn.Client, leave func()) {
	id := r.id()
	shared := d.jumps[id]
	if shared == nil {
		shared = &jump{}
		shared.client, shared.release = d.newClient(r, nil)
		d.jumps[id] = shared
	}
	shared.users++
	return shared.client, func() {
		if shared.users--; shared.users == 0 {
			delete(d.jumps, id)
			shared.release()
		}
	}
}

func dialDirect(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

func dialThrough(via dialer, name string) dialer {
	return func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := via(ctx, address)
		if err == nil {
			return conn, nil
		}
		// Not wrapped: a refusal here is the link's fault, and must not read as a closed port seen from the host.
		failure := fmt.Errorf("jump host %s: %s", name, err.Error())
		if wait.IsFinal(err) {
			failure = wait.Final(failure)
		}
		return nil, failure
	}
}

// alias is the name that ssh would be given.
func alias(host scenarios.Host) string { return cmp.Or(host.Address, host.Name) }
