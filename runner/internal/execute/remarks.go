package execute

import (
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/runner/internal/journal"
)

const (
	// What a try waits for is journalled at most this often.
	waitingEvery = time.Second
	mostWarnings = 50
)

// remarks journals what a try says while it runs, without repeats or floods.
type remarks struct {
	journal *journal.Journal
	step    stepid.ID
	onHost  string

	lock    sync.Mutex
	warned  map[string]bool
	waiting string
	// throttled is set while the last Waiting event is too recent for another.
	throttled bool
	silent    bool
}

func (r *remarks) warn(message string) {
	r.lock.Lock()
	defer r.lock.Unlock()

	if r.silent || r.warned[message] || len(r.warned) >= mostWarnings {
		return
	}

	if r.warned == nil {
		r.warned = map[string]bool{}
	}

	r.warned[message] = true
	r.journal.Warn(r.step, r.onHost, message)
}

func (r *remarks) waitFor(what string) {
	r.lock.Lock()
	defer r.lock.Unlock()

	if what == r.waiting {
		return
	}

	r.waiting = what

	if !r.throttled {
		r.tellWaiting()
	}
}

func (r *remarks) tellWaiting() {
	if r.silent {
		return
	}

	told := r.waiting
	r.journal.Append(events.Event{Type: events.Waiting, Step: string(r.step), Host: r.onHost, Message: told})
	r.throttled = true

	time.AfterFunc(waitingEvery, func() {
		r.lock.Lock()
		defer r.lock.Unlock()

		r.throttled = false

		if r.waiting != told {
			r.tellWaiting()
		}
	})
}

// fallSilent keeps a late remark from following the try's end.
func (r *remarks) fallSilent() {
	r.lock.Lock()
	defer r.lock.Unlock()

	r.silent = true
}
