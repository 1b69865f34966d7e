package lease

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/wait"
)

// ErrLost means that the machines may be another's by now.
var ErrLost = errors.New("the lease was lost")

// Hold is a claim that was granted.
type Hold struct {
	claim  Claim
	token  string
	before map[string]Record
	lost   func(error)

	stop    context.CancelFunc
	stopped chan struct{}

	mu sync.Mutex
	// renewed is when the last whole renewal began.
	renewed time.Time
	failure error
	loss    error
}

// Names returns those of the leases.
func (h *Hold) Names() []string { return h.claim.Names }

// Interloped returns a lease that another lab has had since this one, or "".
func (h *Hold) Interloped() string {
	for _, name := range h.claim.Names {
		if last := h.before[name].Lab; last != "" && last != h.claim.Lab {
			return name
		}
	}
	return ""
}

// trust is how long a renewal is relied on. The rest of the expiry allows for clocks that differ.
func (h *Hold) trust() time.Duration { return h.claim.Expiry * 3 / 4 }

// Err says why the machines must be left alone. It goes by the clock, so it also
// holds in a process that has just woken from a long stop.
func (h *Hold) Err() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	// Only the wall clock runs while the machine sleeps.
	if age := max(time.Since(h.renewed), time.Since(h.renewed.Round(0))); age >= h.trust() && h.failure != nil {
		h.lose(fmt.Errorf("it could not be renewed for %s: %w", plain.Duration(age), h.failure))
	} else if age >= h.trust() {
		h.lose(fmt.Errorf("it was not renewed for %s", plain.Duration(age)))
	}
	return h.loss
}

func (h *Hold) lose(why error) {
	if h.loss == nil {
		h.loss = wait.Final(fmt.Errorf("%w: %w", ErrLost, why))
		h.lost(h.loss)
	}
}

func (h *Hold) start(began time.Time) {
	ctx, stop := context.WithCancel(context.Background())
	h.renewed, h.stop, h.stopped = began, stop, make(chan struct{})
	go func() {
		defer close(h.stopped)
		for pause := h.claim.Expiry / 8; wait.Sleep(ctx, pause) == nil && h.Err() == nil; {
			began := time.Now()
			bounded, cancel := context.WithDeadline(ctx, h.renewed.Add(h.trust()))
			err := h.renew(bounded)
			cancel()
			h.mu.Lock()
			if h.failure = err; err == nil {
				h.renewed = began
			} else if errors.Is(err, errNotOurs) {
				h.lose(err)
			}
			pause = min(h.claim.Expiry/8, time.Until(h.renewed.Add(h.trust())))
			h.mu.Unlock()
		}
	}()
}

func (h *Hold) renew(ctx context.Context) error {
	for _, name := range h.claim.Names {
		// A store on a dead mount obeys no context.
		_, err := wait.For(ctx, func() (none struct{}, err error) {
			return none, h.claim.Store.Update(ctx, name, func(record Record) (Record, error) {
				switch {
				case record.Token == h.token:
					return record.lasting(h.claim.Expiry), nil
				case record.Held():
					return record, fmt.Errorf("%s: %w, but %w", name, errNotOurs, &HeldError{record})
				default:
					return record, fmt.Errorf("%s: %w", name, errNotOurs)
				}
			})
		}, nil)
		if err != nil {
			return err
		}
	}
	return nil
}

// Release gives back what is still ours. Until a time that lies ahead, it stays
// reserved for the lab, with no heartbeat.
func (h *Hold) Release(ctx context.Context, until time.Time) error {
	h.stop()
	<-h.stopped
	return h.replace(ctx, func(record Record) Record {
		if record.Token = ""; time.Now().Before(until) {
			return record.lasting(time.Until(until))
		}
		return Record{Name: record.Name, Lab: record.Lab}
	})
}

func (h *Hold) replace(ctx context.Context, change func(Record) Record) error {
	return h.claim.rewrite(ctx, func(record Record) bool { return record.Token == h.token }, change)
}
