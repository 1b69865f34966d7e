package ssh

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
)

// linger lets one request after another share a login.
const linger = 10 * time.Second

// DialFrom opens a TCP connection from a jump host, which gets its defaults as if it stood before the host.
func (d *driver) DialFrom(ctx context.Context, site underlay.Site, host scenarios.Host, jump scenarios.Jump, address string) (net.Conn, error) {
	routes := &router{configs: &d.configs, site: site}

	next, err := routes.hopFor(jump, hop{Host: host})
	if err != nil {
		return nil, err
	}

	r, err := routes.follow(ctx, next)
	if err != nil {
		return nil, err
	}

	d.mu.Lock()
	client, leave := d.share(r)
	d.mu.Unlock()

	release := sync.OnceFunc(func() {
		d.mu.Lock()
		defer d.mu.Unlock()

		leave()
	})

	conn, err := client.Dial(ctx, address)
	if err != nil {
		release()
		return nil, err
	}

	return jumpedConn{Conn: conn, release: release}, nil
}

// jumpedConn keeps the login to its jump host for as long as it is open, and a little longer.
type jumpedConn struct {
	net.Conn
	release func()
}

func (c jumpedConn) Close() error {
	time.AfterFunc(linger, c.release)

	return c.Conn.Close()
}
