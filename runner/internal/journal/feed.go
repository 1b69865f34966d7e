package journal

import (
	"encoding/json"
	"io"
	"os"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/events"
)

const (
	// Past this, the queue holds only where in the journal's file the further events are.
	longestQueue = 1024
	// Flush gives up on an observer that takes nothing for stallLimit, or that is not done after flushLimit.
	stallLimit = 5 * time.Second
	flushLimit = time.Minute
)

// Observer hears a run's events, masked, one at a time.
type Observer interface {
	// Recall gets the events from before a resume.
	Recall(event events.Event)
	Show(event events.Event)
}

type silence struct{}

func (silence) Recall(events.Event) {}
func (silence) Show(events.Event)   {}

// Feed shows a run to an observer, in order, from a goroutine of its own. Nothing
// that is added waits for the observer: one that falls behind catches up from the run's files.
type Feed struct {
	observer Observer
	output   func(name string) io.WriteCloser
	// advanced hears each time that the observer has taken something.
	advanced chan struct{}

	mu    sync.Mutex
	queue []*entry
	// delivering is set while a goroutine empties the queue.
	delivering bool
}

// entry is an event, a stretch of the journal, or a log that has grown.
type entry struct {
	event  *events.Event
	missed *span
	tail   *Tail
}

// span is a part of a file.
type span struct {
	path     string
	from, to int64
}

// NewFeed returns a feed for an observer, and for a way to show the output of commands. Each may be nil.
func NewFeed(observer Observer, output func(name string) io.WriteCloser) *Feed {
	if observer == nil {
		observer = silence{}
	}

	return &Feed{observer: observer, output: output, advanced: make(chan struct{}, 1)}
}

// Show adds a masked event that no journal holds. It is lost to an observer that is far behind.
func (f *Feed) Show(event events.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()

	if !f.isFull() {
		f.add(&entry{event: &event})
	}
}

func (f *Feed) addEvent(event events.Event, stored span) {
	if f.observer == (silence{}) {
		return
	}

	f.mu.Lock()
	defer f.mu.Unlock()

	if !f.isFull() {
		f.add(&entry{event: &event})

		return
	}

	if last := f.queue[len(f.queue)-1]; last.missed != nil {
		last.missed.to = stored.to
	} else {
		f.add(&entry{missed: &stored})
	}
}

func (f *Feed) isFull() bool { return len(f.queue) >= longestQueue }

func (f *Feed) add(next *entry) {
	f.queue = append(f.queue, next)

	if !f.delivering {
		f.delivering = true

		go f.deliver()
	}
}

func (f *Feed) deliver() {
	for next := f.take(); next != nil; next = f.take() {
		switch {
		case next.event != nil:
			f.observer.Show(*next.event)
		case next.missed != nil:
			next.missed.read(f.showStored)
		default:
			next.tail.deliver()
		}

		f.advance()
	}

	f.advance()
}

func (f *Feed) take() *entry {
	f.mu.Lock()
	defer f.mu.Unlock()

	if len(f.queue) == 0 {
		f.delivering = false

		return nil
	}

	next := f.queue[0]
	f.queue[0] = nil
	f.queue = f.queue[1:]

	return next
}

func (f *Feed) showStored(stored io.Reader) {
	for decoder := json.NewDecoder(stored); ; f.advance() {
		var event events.Event
		if decoder.Decode(&event) != nil {
			return
		}

		f.observer.Show(event)
	}
}

// read hands the span over. A file that has gone has nothing to show.
func (s span) read(use func(io.Reader)) {
	file, err := os.Open(s.path)
	if err != nil {
		return
	}
	defer file.Close()

	use(io.NewSectionReader(file, s.from, s.to-s.from))
}

func (f *Feed) advance() {
	select {
	case f.advanced <- struct{}{}:
	default:
	}
}

// Flush waits until the observer has been shown everything, or is too slow to wait for.
func (f *Feed) Flush() {
	deadline := time.After(flushLimit)

	for f.isDelivering() {
		select {
		case <-f.advanced:
		case <-time.After(stallLimit):
			return
		case <-deadline:
			return
		}
	}
}

func (f *Feed) isDelivering() bool {
	f.mu.Lock()
	defer f.mu.Unlock()

	return f.delivering
}
