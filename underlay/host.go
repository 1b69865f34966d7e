package underlay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/scenarios"
)

const (
	defaultConnectTimeout   = 30 * time.Second
	defaultReconnectTimeout = 15 * time.Minute
	// briefTry bounds every other login to a host that is known to log in faster, since
	// its link may have stalled. The rest are patient: a step may have broken its DNS.
	briefTry = 3 * time.Second
	// An agent that has been idle for longer is tested before it is trusted with a command.
	trustedFor   = 2 * time.Second
	mostIdle     = 4
	longestPause = 500 * time.Millisecond
	// mostMishaps bounds the refusals and drops in a row that are put down to bad luck.
	mostMishaps = 10
)

// Host is a machine of a lab. It logs in when first needed, and is safe for concurrent use.
type Host struct {
	scenarios.Host
	lab       *Lab
	transport Transport

	mu         sync.Mutex
	idle       []*agent
	generation int
	// loginTime is how long the slowest login took.
	loginTime time.Duration
	down, off bool
	// lastBoot is the boot id at the last login.
	lastBoot string
	// abandoned is set once a command was left running.
	abandoned bool
	// litter is output that can be removed once the job's result is safe elsewhere.
	litter map[string]string
	sweep  string

	spool spool
}

// Off reports whether the scenario has powered the host off.
func (h *Host) Off() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.off
}

// Reset makes the next command log in afresh.
func (h *Host) Reset() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.dropIdle()
	h.generation++
	h.transport.Reset()
}

// Reach returns an [UnreachableError] unless the host answers. A host that did
// not answer the last time gets only a few seconds.
func (h *Host) Reach(ctx context.Context) error {
	if a := h.takeIdle(); a != nil {
		a.lastHeard = time.Time{} // so that it is tested
		h.release(a)
	}
	a, err := h.connect(ctx, h.patience())
	if err == nil {
		h.release(a)
	}
	return err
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

// AwaitBoot returns the moment that the host takes a login with another boot id than this.
func (h *Host) AwaitBoot(ctx context.Context, bootID string) error {
	tries := 0
	return wait.Until(ctx, longestPause, func() error {
		h.Reset()
		tries++
		a, err := h.logIn(ctx, tries)
		if err != nil {
			if wait.IsFinal(err) {
				_ = wait.Sleep(ctx, 2*time.Second) // logins are refused early in a boot
			}
			return &UnreachableError{h.Name, errors.New(err.Error())}
		}
		defer h.release(a)
		if a.bootID == bootID || a.bootID == "" {
			return fmt.Errorf("%s has not rebooted: its boot id is still %s", h.Name, bootID)
		}
		return h.endBoot(bootID)
	})
}

func (h *Host) connectTimeout() time.Duration {
	return cmp.Or(h.SSH.ConnectTimeout, defaultConnectTimeout)
}

func (h *Host) briefLogin() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	return max(briefTry, 3*h.loginTime)
}

// patience is short with a host that did not answer the last time.
func (h *Host) patience() time.Duration {
	h.mu.Lock()
	down := h.down
	h.mu.Unlock()
	if down {
		return min(h.connectTimeout(), h.briefLogin())
	}
	return h.connectTimeout()
}

// connect returns an agent that has just been heard from.
func (h *Host) connect(ctx context.Context, patience time.Duration) (*agent, error) {
	a := h.takeIdle()
	if a != nil && time.Since(a.lastHeard) < trustedFor {
		return a, nil
	}
	if a != nil {
		probe, cancel := context.WithTimeout(ctx, min(patience, h.briefLogin()))
		_, err := a.text(probe, ":")
		cancel()
		if err == nil && !a.broken {
			return a, nil
		}
		h.Reset()
	}
	tries := 0
	err := h.persist(ctx, patience, func(ctx context.Context) (err error) {
		tries++
		a, err = h.logIn(ctx, tries)
		return err
	})
	return a, err
}

// persist backs off until try succeeds, and makes the last error an [UnreachableError].
func (h *Host) persist(ctx context.Context, patience time.Duration, try func(context.Context) error) error {
	if h.Off() {
		return &UnreachableError{h.Name, errors.New("it is powered off")}
	}
	defer h.lab.pace(ctx)()
	patient, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := wait.Until(patient, longestPause, func() error { return try(patient) })
	if err == nil {
		return nil
	}
	if ctx.Err() == nil {
		h.mu.Lock()
		h.down = true
		h.mu.Unlock()
		if !wait.IsFinal(err) {
			err = fmt.Errorf("%w (tried for %s)", err, patience)
		}
	}
	return &UnreachableError{h.Name, err}
}

// logIn makes one try at a new agent.
func (h *Host) logIn(ctx context.Context, try int) (*agent, error) {
	h.mu.Lock()
	generation, known := h.generation, h.loginTime > 0
	h.mu.Unlock()
	limit := h.connectTimeout()
	if known && try%2 == 1 {
		limit = min(limit, h.briefLogin())
	}
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	began := time.Now()
	a, err := startAgent(bounded, h.transport)
	if err != nil {
		if bounded.Err() != nil {
			h.transport.Reset() // the link may have stalled
		}
		return nil, err
	}
	a.generation = generation
	h.mu.Lock()
	defer h.mu.Unlock()
	h.down, h.lastBoot, h.loginTime = false, a.bootID, max(h.loginTime, time.Since(began))
	return a, nil
}

func (h *Host) takeIdle() *agent {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.idle) == 0 {
		return nil
	}
	a := h.idle[len(h.idle)-1]
	h.idle = h.idle[:len(h.idle)-1]
	return a
}

func (h *Host) release(a *agent) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case a.broken:
		h.dropIdle() // they most likely shared its link
	case a.generation != h.generation || len(h.idle) >= mostIdle:
		a.close()
	default:
		h.idle = append(h.idle, a)
	}
}

func (h *Host) dropIdle() {
	for _, a := range h.idle {
		a.close()
	}
	h.idle = nil
}

// lastBootID returns the boot id at the last login.
func (h *Host) lastBootID() string {
	h.mu.Lock()
	defer h.mu.Unlock()

	return h.lastBoot
}

// startAfresh forgets what was known about the host's links, after a change of its power or its cables.
func (h *Host) startAfresh(off bool) {
	h.Reset()

	h.mu.Lock()
	defer h.mu.Unlock()

	h.off = off
	h.down = false
}
