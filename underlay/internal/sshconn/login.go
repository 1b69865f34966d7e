package sshconn

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/seatrial/seatrial/internal/wait"
)

// ErrNoOfferLeft is how a config's AuthCallback says that the server has refused all that it had.
var ErrNoOfferLeft = errors.New("unable to authenticate")

// Target says where and how to log in.
type Target struct {
	// Address is host:port.
	Address string
	// Dial makes the TCP connection, which may go through a jump host or a namespace.
	Dial func(ctx context.Context, address string) (net.Conn, error)
	// Config is asked before each login. done, which may be nil, is called after it.
	Config func() (config *ssh.ClientConfig, done func(), err error)
	// AfterLogin, if set, gets each login's outcome, and can ask for another at once.
	AfterLogin func(err error) (again bool)
	// AdviseOnAlgorithms, if set, gives the end of the error for a server that shares no algorithm with us.
	AdviseOnAlgorithms func(*ssh.AlgorithmNegotiationError) string
	// LoginTimeout bounds the connection and handshake together; zero means 30s.
	LoginTimeout time.Duration
	// Keepalive is how often a silent link is probed; zero means 5s.
	Keepalive time.Duration
	// Provisioning makes a refused login worth retrying, since keys arrive late.
	Provisioning bool
	// Gate, if set, is shared by all clients and bounds unfinished logins.
	Gate *Gate
	// Queue names the server at the gate; empty means Address.
	Queue string
}

func (c *Client) logIn(ctx context.Context) (*link, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.open, func() { cancel(errClosed) })()
	leave, err := c.target.Gate.enter(ctx, c.target.Queue)
	if err != nil {
		return nil, err
	}
	l, err := c.logInOnce(ctx)
	for c.target.AfterLogin != nil && c.target.AfterLogin(err) {
		l, err = c.logInOnce(ctx)
	}
	if err != nil {
		leave()
		return nil, err
	}
	c.admitted = true
	// sshd counts a login as unfinished for a moment after it says yes, but no longer once it answers a request.
	go func() {
		defer leave()
		patient, cancel := context.WithTimeout(l.alive, c.target.Keepalive)
		defer cancel()
		_, _ = wait.For(patient, func() (any, error) { return nil, l.probe() }, nil)
	}()
	return l, nil
}

// prepared is what [Target.Config] returns.
type prepared struct {
	config *ssh.ClientConfig
	done   func()
}

func (p prepared) release() {
	if p.done != nil {
		p.done()
	}
}

func (c *Client) logInOnce(ctx context.Context) (*link, error) {
	ctx, cancel := context.WithTimeout(ctx, c.target.LoginTimeout)
	defer cancel()
	login, err := wait.For(ctx, func() (p prepared, err error) {
		if p.config, p.done, err = c.target.Config(); err != nil {
			err = wait.Final(err)
		}
		return p, err
	}, prepared.release)
	if err != nil {
		return nil, err
	}
	defer login.release()
	raw, err := c.dial(ctx)
	if err != nil {
		return nil, err
	}

	said := newBanners()
	config := *login.config
	config.BannerCallback = said.add
	if config.KeyExchanges == nil {
		config.KeyExchanges = DefaultKeyExchanges()
	}

	conn := &listeningConn{Conn: raw}
	client, err := wait.For(ctx, func() (*ssh.Client, error) {
		secured, channels, requests, err := ssh.NewClientConn(conn, c.target.Address, &config)
		if err != nil {
			return nil, err
		}
		return ssh.NewClient(secured, channels, requests), nil
	}, nil)
	if err != nil {
		_ = conn.Close()
		return nil, said.explain(c.loginError(ctx, config.User, err, conn.cut.Load()))
	}
	return newLink(client, conn, c.target.Keepalive), nil
}

func (c *Client) loginError(ctx context.Context, user string, err error, cut bool) error {
	address := c.target.Address
	text := strings.TrimPrefix(strings.TrimPrefix(err.Error(), "ssh: handshake failed: "), "ssh: ")

	mismatch, noCommonAlgorithm := errors.AsType[*ssh.AlgorithmNegotiationError](err)
	if noCommonAlgorithm && c.target.AdviseOnAlgorithms != nil {
		text += c.target.AdviseOnAlgorithms(mismatch)
	}

	switch {
	case wait.IsFinal(err) || noCommonAlgorithm:
		return wait.Final(errors.New(text))
	case ctx.Err() != nil:
		return fmt.Errorf("%s took the connection but did not finish the SSH handshake", address)
	case cut && strings.Contains(text, ErrNoOfferLeft.Error()):
		// x/crypto takes a dropped connection for a refusal of the method that it was trying.
		return fmt.Errorf("SSH handshake with %s: %w", address, errDropped)
	case strings.Contains(text, ErrNoOfferLeft.Error()) || strings.Contains(text, "authentication failures"):
		err = fmt.Errorf("%s refused the login as %s: %s", address, user, strings.TrimPrefix(text, ErrNoOfferLeft.Error()+": "))
		// A host that let us in before refuses while it boots (pam_nologin), or until the home folders are mounted.
		if c.target.Provisioning || c.admitted {
			return err
		}
		return wait.Final(err)
	default:
		return fmt.Errorf("SSH handshake with %s: %s", address, text)
	}
}
