package sshconn

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
)

// silentPeriods is how many keepalive periods without a byte make a link dead.
const silentPeriods = 4

var (
	errClosed  = errors.New("the connection was closed")
	errDropped = errors.New("the connection dropped")
)

// link is one logged-in connection.
type link struct {
	client *ssh.Client
	conn   *listeningConn
	// alive ends with the link, and its cause says why.
	alive context.Context
	end   context.CancelCauseFunc

	// served is set once a session has started. refusals counts those refused since, while none ran.
	served   atomic.Bool
	refusals atomic.Int32

	// Guarded by the client's mutex.
	sessions, limit, users int
	retired                bool
}

// loginReads covers a login, whose greeting is read byte by byte.
const loginReads = 100

// listeningConn notes that bytes arrive. On a busy slow link the answer to a
// keepalive queues behind the data, which proves life just as well.
type listeningConn struct {
	net.Conn
	heard atomic.Bool
	// reads counts up to loginReads. One goroutine reads at a time.
	reads int
	// broken is set before any channel learns that the connection has ended.
	broken atomic.Bool
	// cut means that it ended before our side closed it.
	cut, closed atomic.Bool
}

func (c *listeningConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.heard.Store(true)
	}

	// Until a session has started, sshd holds each small packet back until the one before is acknowledged.
	if c.reads < loginReads {
		c.reads++
		acknowledge(c.Conn)
	}

	if err != nil {
		c.broken.Store(true)
	}
	return n, c.note(err)
}

func (c *listeningConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	return n, c.note(err)
}

func (c *listeningConn) note(err error) error {
	if err != nil && !c.closed.Load() {
		c.cut.Store(true)
	}
	return err
}

func (c *listeningConn) Close() error {
	c.closed.Store(true)
	return c.Conn.Close()
}

func newLink(client *ssh.Client, conn *listeningConn, keepalive time.Duration) *link {
	l := &link{client: client, conn: conn, limit: sessionsPerLink}
	l.alive, l.end = context.WithCancelCause(context.Background())
	go func() {
		_ = client.Wait()
		l.close(errDropped)
	}()
	go l.watch(keepalive)
	return l
}

// watch ends a link that has gone silent, which unblocks all that waits on it.
func (l *link) watch(period time.Duration) {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	var probing atomic.Bool
	for silent := 0; silent < silentPeriods; {
		select {
		case <-l.alive.Done():
			return
		case <-ticker.C:
		}
		if l.conn.heard.Swap(false) {
			silent = 0
			continue
		}
		silent++
		if probing.CompareAndSwap(false, true) {
			go func() {
				_ = l.probe()
				probing.Store(false)
			}()
		}
	}
	l.close(fmt.Errorf("the connection was silent for %s", silentPeriods*period))
}

// probe returns when the server has answered, whatever it says.
func (l *link) probe() error {
	_, _, err := l.client.SendRequest("keepalive@openssh.com", true, nil)
	return err
}

func (l *link) close(why error) {
	l.end(why)
	_ = l.conn.Close()
}

// retire needs the client's mutex. The link takes nothing new, and ends with its last user.
func (l *link) retire() {
	if l.retired = true; l.users == 0 {
		l.close(errClosed)
	}
}

func (l *link) dead() bool {
	if l.conn.broken.Load() {
		l.end(errDropped)
	}
	return l.alive.Err() != nil
}

// explain prefers the reason for a link's end to the bare EOF that it causes.
func (l *link) explain(err error) error {
	if l.dead() {
		return context.Cause(l.alive)
	}
	return err
}
