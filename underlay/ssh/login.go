package ssh

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/seatrial/seatrial/underlay/internal/sshconn"
)

// login authenticates to one host. sshd hangs up after MaxAuthTries offers, so
// a login may go on over a new connection with the offers that are left.
type login struct {
	route   *route
	keys    *keyring
	trusted *trustedHosts

	mu sync.Mutex
	// current is nil between logins.
	current *attempt
	// worked is the offer that last got in. It goes first.
	worked string
}

// attempt is the state of one login. A handshake that was given up may still touch its own.
type attempt struct {
	tried map[string]bool
	last  string
	// progressed is set when this connection has made an offer and others are left.
	progressed bool
}

func (l *login) config() (*ssh.ClientConfig, func(), error) {
	config := &ssh.ClientConfig{Config: transportAlgorithms(l.route), User: l.route.User}
	if err := l.trusted.configure(config, l.route); err != nil {
		return nil, nil, err
	}
	agent := &agentKeys{socket: l.route.Agent}
	o, err := gather(l.route, l.keys, agent)
	if err != nil {
		agent.close()
		return nil, nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.IndexFunc(o.list, func(next offer) bool { return next.id == l.worked }); i > 0 {
		o.list = slices.Concat(o.list[i:i+1], o.list[:i], o.list[i+1:])
	}
	if l.current == nil {
		l.current = &attempt{tried: map[string]bool{}}
	}
	a := l.current
	config.AuthCallback = func(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
		l.mu.Lock()
		defer l.mu.Unlock()
		return a.next(o, state.AllowedMethods)
	}
	return config, agent.close, nil
}

func (a *attempt) next(o *offers, allowed []string) (ssh.AuthMethod, error) {
	usable := func(next offer) bool { return !a.tried[next.id] && slices.Contains(allowed, next.method) }
	i := slices.IndexFunc(o.list, usable)
	if i < 0 {
		return nil, fmt.Errorf("%w: %s", sshconn.ErrNoOfferLeft, o.describe(a.tried, allowed))
	}
	a.last = o.list[i].id
	a.tried[a.last] = true
	a.progressed = slices.ContainsFunc(o.list, usable)
	return o.list[i].auth, nil
}

func (l *login) finished(err error) (again bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := l.current
	if err == nil {
		l.worked = a.last
	} else if a != nil && a.progressed && strings.Contains(err.Error(), "authentication failures") {
		a.progressed = false
		return true
	}
	l.current = nil
	return false
}
