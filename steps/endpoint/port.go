package endpoint

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/captured"
	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

var portKind = steps.Kind{
	Key:       "port",
	Sentences: portSentences,
	Check:     true,
	Doc: `Waits until a TCP port is open, or closed, as each host sees it.

A port is closed when the connection is refused or there is no route. It is blocked
when it is closed, or silent twice in a row, as behind a firewall that drops packets.
A name that does not resolve, and a host that cannot be reached, are neither.

The connection is made through the host's SSH server, so the host needs no tool
for it, but its sshd must allow TCP forwarding.`,
	Example: `- port: 192.0.2.10:6443
  hosts: all
- port: {address: 2379, state: closed}
  hosts: "role:compute"
  timeout: 1m`,
	New: func() steps.Action { return &port{State: "open", DialTimeout: 5 * time.Second} },
}

// nobodyThere matches the reasons, from C and from Go, that say that nothing listens.
var nobodyThere = regexp.MustCompile(`(?i)connection refused|no route to host|(network|host) is (unreachable|down)|host unreachable`)

type port struct {
	Address     string        `yaml:"address" short:"true" required:"true" doc:"host:port, or a lone port for the host's own localhost."`
	State       string        `yaml:"state" enum:"open,closed,blocked" doc:"What to wait for (open)."`
	DialTimeout time.Duration `yaml:"dial_timeout" min:"1" doc:"How long one connection may go unanswered (5s)."`
}

func (*port) Scope() steps.Scope { return steps.EachHost }

func (p *port) Review(r steps.Review) {
	if _, _, err := p.split(); err != nil && !captured.In(p.Address) {
		r.Errorf("port.address", "%v", err)
	}
}

func (p *port) Summary() string { return "Wait for port " + p.Address + " to be " + p.State }

func (p *port) split() (name, number string, err error) {
	name, number = "localhost", p.Address
	if strings.Contains(p.Address, ":") {
		name, number, err = net.SplitHostPort(p.Address)
	}
	if value, parseErr := strconv.ParseUint(number, 10, 16); err != nil || parseErr != nil || value == 0 || name == "" {
		return "", "", fmt.Errorf("expected host:port or a port from 1 to 65535, found %q", p.Address)
	}
	return name, number, nil
}

func (p *port) Run(ctx context.Context, env *steps.Env) error {
	name, number, err := p.split()
	if err != nil {
		return err
	}
	address, wasSilent := net.JoinHostPort(name, number), false
	return await(ctx, env, "expected "+address+" to be "+p.State, func() error {
		conn, err := dial(ctx, env.Hosts[0], address, p.DialTimeout)
		if err == nil {
			_ = conn.Close()
		}
		silent := errors.Is(err, errSilent)
		silentTwice := silent && (wasSilent || env.Once)
		wasSilent = silent
		switch {
		case p.State == "open":
			return err
		case err == nil:
			return errors.New("it is open")
		case isClosed(name, err), silentTwice && p.State == "blocked":
			return nil
		case silent && p.State == "closed":
			return fmt.Errorf("%w; for a firewall that drops packets, use state: blocked", err)
		default:
			return err
		}
	})
}

// isClosed must not take a mistyped name for a closed port. Dropbear may give
// no reason at all, which counts only where there was no name to resolve.
func isClosed(name string, err error) bool {
	if !errors.Is(err, underlay.ErrDialRefused) || wait.IsFinal(err) || strings.Contains(err.Error(), "lookup "+name) {
		return false
	}
	_, notIP := netip.ParseAddr(name)
	return nobodyThere.MatchString(err.Error()) || strings.HasSuffix(err.Error(), ": ") && (notIP == nil || name == "localhost")
}
