package remote

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// Logins beyond these wait their turn, so that they do not time each other out.
	loginsAtOnce = 32
	// A login that takes longer is most likely to a dead host, and gives up its turn.
	loginTurn = 2 * time.Second
	// Running commands' output is fetched twice a second each, and 50 times a second in all.
	shortestPoll = 500 * time.Millisecond
	pollSpacing  = 20 * time.Millisecond
	earliestPoll = 50 * time.Millisecond
)

// Pacer spreads out the logins and polls of all of a lab's hosts.
type Pacer struct {
	logins  chan struct{}
	running atomic.Int64
}

// NewPacer returns a pacer for one lab.
func NewPacer() *Pacer {
	return &Pacer{logins: make(chan struct{}, loginsAtOnce)}
}

// awaitTurn waits for a turn to log in, and returns the function that ends it.
func (p *Pacer) awaitTurn(ctx context.Context) (done func()) {
	select {
	case p.logins <- struct{}{}:
	case <-ctx.Done():
		return func() {}
	}

	leave := sync.OnceFunc(func() { <-p.logins })
	timer := time.AfterFunc(loginTurn, leave)

	return func() {
		timer.Stop()
		leave()
	}
}

// firstPoll is early for a command that runs alone, so that a flood of output is fetched while it is printed.
func (p *Pacer) firstPoll() time.Duration {
	if p.running.Load() > 1 {
		return p.pollInterval()
	}

	return earliestPoll
}

func (p *Pacer) pollInterval() time.Duration {
	return max(shortestPoll, time.Duration(p.running.Load())*pollSpacing)
}
