package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/wait"
)

const (
	defaultConnectTimeout   = 30 * time.Second
	defaultReconnectTimeout = 15 * time.Minute
	// briefTry bounds every other login to a host that is known to log in faster, since
	// its link may have stalled. The rest are patient: a step may have broken its DNS.
	briefTry = 3 * time.Second
	// An agent that has been idle for longer is tested before it is trusted with a command.
	trustedFor    = 2 * time.Second
	maxIdleAgents = 4
	longestPause  = 500 * time.Millisecond
	// maxFailuresInARow bounds the refusals and drops that are put down to bad luck.
	maxFailuresInARow = 10
)

// Host keeps the agents of one machine. It logs in when first needed, and is
// safe for concurrent use. Its fields are set before that.
type Host struct {
	Name      string
	Transport Transport
	Pacer     *Pacer
	// Off reports whether the machine was powered off on purpose.
	Off func() bool
	// SawBoot, if set, hears the boot id of each login.
	SawBoot func(id string)
	// Unreachable makes the error for a host that does not answer, and IsUnreachable knows it again.
	Unreachable   func(cause error) error
	IsUnreachable func(error) bool
	// Password is for sudo, and may be empty.
	Password string
	// Zero timeouts mean the defaults.
	ConnectTimeout, ReconnectTimeout time.Duration

	mu   sync.Mutex
	idle []*agent
	// generation grows with each Reset. An agent of an earlier one is not used again.
	generation   int
	slowestLogin time.Duration
	// unresponsive is set while the last try to reach the host has failed.
	unresponsive bool
	lastBootID   string
}

// Reset makes the next command log in afresh.
func (h *Host) Reset() {
	h.mu.Lock()
	defer h.mu.Unlock()

	h.closeIdle()
	h.generation++
	h.Transport.Reset()
}

// StartAfresh is Reset for a host whose power or cables have changed, so that it may answer again.
func (h *Host) StartAfresh() {
	h.Reset()
	h.setUnresponsive(false)
}

// Reach fails as unreachable unless the host answers. A host that did
// not answer the last time gets only a few seconds.
func (h *Host) Reach(ctx context.Context) error {
	if a := h.takeIdle(); a != nil {
		a.lastHeard = time.Time{} // so that it is tested
		h.release(a)
	}

	a, err := h.connect(ctx, h.patience())
	if err != nil {
		return err
	}

	h.release(a)

	return nil
}

// BootID returns what changes when, and only when, the host boots.
func (h *Host) BootID(ctx context.Context) (string, error) {
	a, err := h.connect(ctx, h.connectTimeout())
	if err != nil {
		return "", err
	}
	defer h.release(a)

	if a.bootID == "" {
		return "", fmt.Errorf("%s has no boot id, so a reboot cannot be proved", h.Name)
	}

	return a.bootID, nil
}

// LastBootID returns the boot id at the last login, if there was one.
func (h *Host) LastBootID() string {
	h.mu.Lock()
	defer h.mu.Unlock()

	return h.lastBootID
}

// AwaitBoot returns the moment that the host takes a login with another boot id than this.
func (h *Host) AwaitBoot(ctx context.Context, bootID string) error {
	tries := 0

	return wait.Until(ctx, longestPause, func() error {
		h.Reset()
		tries++

		a, err := h.logIn(ctx, tries)
		if wait.IsFinal(err) {
			_ = wait.Sleep(ctx, 2*time.Second) // logins are refused early in a boot
		}

		if err != nil {
			return h.Unreachable(errors.New(err.Error())) // so that it is not final
		}
		defer h.release(a)

		if a.bootID == bootID || a.bootID == "" {
			return fmt.Errorf("%s has not rebooted: its boot id is still %s", h.Name, bootID)
		}

		return nil
	})
}

// KeepTrying backs off until try succeeds or the connect timeout has passed.
// It gives the last error to Unreachable.
func (h *Host) KeepTrying(ctx context.Context, try func(context.Context) error) error {
	return h.keepTryingFor(ctx, h.connectTimeout(), try)
}

func (h *Host) keepTryingFor(ctx context.Context, patience time.Duration, try func(context.Context) error) error {
	if h.Off() {
		return h.Unreachable(errors.New("it is powered off"))
	}

	endTurn := h.Pacer.awaitTurn(ctx)
	defer endTurn()

	patient, cancel := context.WithTimeout(ctx, patience)
	defer cancel()

	err := wait.Until(patient, longestPause, func() error { return try(patient) })
	if err == nil {
		return nil
	}

	if ctx.Err() != nil {
		return h.Unreachable(err)
	}

	h.setUnresponsive(true)

	if !wait.IsFinal(err) {
		err = fmt.Errorf("%w (tried for %s)", err, patience)
	}

	return h.Unreachable(err)
}

func (h *Host) setUnresponsive(unresponsive bool) {
	h.mu.Lock()
	defer h.mu.Unlock()

	h.unresponsive = unresponsive
}

func (h *Host) connectTimeout() time.Duration {
	return cmp.Or(h.ConnectTimeout, defaultConnectTimeout)
}

// briefLogin is a limit that is short, and yet ample for this host when it is well.
func (h *Host) briefLogin() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()

	return min(h.connectTimeout(), max(briefTry, 3*h.slowestLogin))
}

// patience is short with a host that did not answer the last time.
func (h *Host) patience() time.Duration {
	h.mu.Lock()
	unresponsive := h.unresponsive
	h.mu.Unlock()

	if unresponsive {
		return h.briefLogin()
	}

	return h.connectTimeout()
}
