// Package bmc powers machines through IPMI and Redfish. A BMC may refuse a state
// that it is in, accept a command and do nothing, or get one twice. So each action
// reads, acts, and reads again until the machine is as asked.
package bmc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay/baremetal/internal/trust"
)

const (
	defaultTimeout = 2 * time.Minute
	// mostRequests bounds the requests that a BMC accepts for one action.
	mostRequests = 3
	longestPause = time.Second
	logoutLimit  = 3 * time.Second
)

// The power states that last. A BMC may name others on the way between them.
const (
	on  = "on"
	off = "off"
)

// session is one login. An error that another try cannot mend is marked by [wait.Final].
type session interface {
	power(ctx context.Context) (string, error)
	setPower(ctx context.Context, state string) error
	boot(ctx context.Context) (override, error)
	setBoot(ctx context.Context, device Device) error
	withdraw(ctx context.Context, way withdrawal) error
	health(ctx context.Context) ([]Fault, error)
	bookmark(ctx context.Context) (Bookmark, error)
	// events may also return faults that the bookmark has seen.
	events(ctx context.Context, since Bookmark) ([]Fault, error)
	logOut(ctx context.Context)
}

// BMC is one machine's controller. It holds no login between actions.
type BMC struct {
	settings scenarios.BMC
	endpoint scenarios.Endpoint
	logIn    func(context.Context) (session, error)
	allowed  func() error
}

// New returns the host's BMC. allowed is asked before each change.
func New(host scenarios.Host, allowed func() error, dial trust.Dialer) (*BMC, error) {
	at, err := host.BMC.Endpoint()
	if err != nil {
		return nil, err
	}
	b := &BMC{settings: *host.BMC, endpoint: at, allowed: allowed}
	if at.Protocol == "ipmi" {
		b.logIn = func(ctx context.Context) (session, error) {
			return logInIPMI(ctx, at, b.settings, host.Firmware)
		}
	} else {
		b.logIn = func(ctx context.Context) (session, error) {
			return logInRedfish(ctx, at, b.settings, host.Firmware, dial)
		}
	}
	return b, nil
}

func (b *BMC) String() string { return b.settings.URL }

// Powered reports whether the machine is on.
func (b *BMC) Powered(ctx context.Context) (powered bool, err error) {
	err = b.persist(ctx, func(ctx context.Context, s session) error {
		state, err := s.power(ctx)
		if powered = state == on; err == nil && state != on && state != off {
			return mismatch(fmt.Sprintf("expected the power to be on or off, found %q", state))
		}
		return err
	})
	return powered, err
}

// Power returns once the machine is in that state.
func (b *BMC) Power(ctx context.Context, wanted bool) error {
	state := map[bool]string{true: on, false: off}[wanted]
	return b.converge(ctx, goal{
		what: "the power to be", wanted: state,
		read: func(ctx context.Context, s session) (string, error) { return s.power(ctx) },
		act:  func(ctx context.Context, s session) error { return s.setPower(ctx, state) },
	})
}

// mismatch is an answer that may yet change, and leaves the login usable.
type mismatch string

func (m mismatch) Error() string { return string(m) }

// goal is a state to bring about.
type goal struct {
	what, wanted string
	// always is for a state whose reading may be left over from an earlier time.
	always bool
	read   func(context.Context, session) (string, error)
	act    func(context.Context, session) error
}

func (b *BMC) timeout() time.Duration { return cmp.Or(b.settings.Timeout, defaultTimeout) }

func (b *BMC) converge(ctx context.Context, g goal) error {
	accepted, again := 0, time.Time{}
	return b.persist(ctx, func(ctx context.Context, s session) error {
		found, err := g.read(ctx, s)
		if err != nil || found == g.wanted && (accepted > 0 || !g.always) {
			return err
		}
		if accepted < mostRequests && time.Now().After(again) {
			if err := b.allowed(); err != nil {
				return wait.Final(err)
			}
			if err := g.act(ctx, s); err != nil {
				// The machine may have got there by itself, which is why the request was refused.
				if found, _ = g.read(ctx, s); found == g.wanted && !g.always {
					return nil
				}
				return err
			}
			accepted, again = accepted+1, time.Now().Add(b.timeout()/mostRequests)
		}
		return mismatch(fmt.Sprintf("it accepted %s and did not act: expected %s %s, found %s", plain.Count(accepted, "request"), g.what, g.wanted, found))
	})
}

// persist tries until the timeout, logging in again after each error.
func (b *BMC) persist(ctx context.Context, try func(context.Context, session) error) error {
	bounded, cancel := context.WithTimeout(ctx, b.timeout())
	defer cancel()
	var current session
	logOut := func() {
		if current != nil {
			leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), logoutLimit)
			defer cancel()
			current.logOut(leaving)
			current = nil
		}
	}
	defer logOut()
	err := wait.Until(bounded, longestPause, func() (err error) {
		if current == nil {
			fresh, err := b.logIn(bounded)
			if err != nil {
				return err
			}
			current = fresh
		}
		if err = try(bounded, current); err != nil && !errors.As(err, new(mismatch)) {
			logOut()
		}
		return err
	})
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("BMC %s: %w: %w", b, context.Cause(ctx), err)
	case wait.IsFinal(err):
		return fmt.Errorf("BMC %s: %w", b, err)
	default:
		return fmt.Errorf("BMC %s: %w (tried for %s)", b, err, plain.Duration(b.timeout()))
	}
}
