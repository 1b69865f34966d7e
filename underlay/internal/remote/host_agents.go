package remote

import (
	"context"
	"time"
)

// connect returns an agent that has just been heard from. The caller releases it.
func (h *Host) connect(ctx context.Context, patience time.Duration) (*agent, error) {
	a := h.takeIdle()
	if a != nil {
		if h.stillAnswers(ctx, a, patience) {
			return a, nil
		}

		h.Reset()
	}

	tries := 0
	err := h.keepTryingFor(ctx, patience, func(ctx context.Context) (err error) {
		tries++
		a, err = h.logIn(ctx, tries)

		return err
	})

	return a, err
}

func (h *Host) stillAnswers(ctx context.Context, a *agent, patience time.Duration) bool {
	if time.Since(a.lastHeard) < trustedFor {
		return true
	}

	ctx, cancel := context.WithTimeout(ctx, min(patience, h.briefLogin()))
	defer cancel()

	_, err := a.text(ctx, ":")

	return err == nil && !a.broken
}

// logIn makes one try at a new agent.
func (h *Host) logIn(ctx context.Context, try int) (*agent, error) {
	h.mu.Lock()
	generation := h.generation
	loggedInBefore := h.slowestLogin > 0
	h.mu.Unlock()

	limit := h.connectTimeout()
	if loggedInBefore && try%2 == 1 {
		limit = h.briefLogin()
	}

	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()

	began := time.Now()

	a, err := startAgent(ctx, h.Transport)
	if err != nil {
		if ctx.Err() != nil {
			h.Transport.Reset() // the link may have stalled
		}

		return nil, err
	}

	a.generation = generation

	if h.SawBoot != nil {
		h.SawBoot(a.bootID)
	}

	h.mu.Lock()
	defer h.mu.Unlock()

	h.unresponsive = false
	h.lastBootID = a.bootID
	h.slowestLogin = max(h.slowestLogin, time.Since(began))

	return a, nil
}

// answer is the reply to a request, and the boot in which it was given.
type answer struct{ text, bootID string }

// query makes a request that may be repeated, until it is answered or ctx ends.
func (h *Host) query(ctx context.Context, request string) (answer, error) {
	for {
		a, err := h.connect(ctx, h.connectTimeout())
		if err != nil {
			return answer{}, err
		}

		text, err := a.text(ctx, request)
		h.release(a)

		if err == nil {
			return answer{text: text, bootID: a.bootID}, nil
		}

		if ctx.Err() != nil {
			return answer{}, h.Unreachable(err)
		}
	}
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
		h.closeIdle() // they most likely shared its link
	case a.generation != h.generation || len(h.idle) >= maxIdleAgents:
		a.close()
	default:
		h.idle = append(h.idle, a)
	}
}

func (h *Host) closeIdle() {
	for _, a := range h.idle {
		a.close()
	}

	h.idle = nil
}
