// Package journal writes a run's events, and keeps the state that they fold into.
//
// It is the one way to every file and observer that shows a run, so it is where
// events are masked. It owns its lock, and calls no observer while it holds it.
package journal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/jsonl"
	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/internal/stepid"
)

// ErrUnwritable stops a run, since what is not recorded could run twice.
var ErrUnwritable = errors.New("the journal cannot be written")

// Journal is the journal of a run's folder, held by one runner. It is safe for concurrent use.
type Journal struct {
	// Secrets, and OnError, which hears of each event that the disk did not take, are set before the first Append.
	Secrets *mask.Set
	OnError func(error)
	// AfterAppend, if set, is called before anything else can be appended. Tests crash a run there.
	AfterAppend func(events.Event)

	path string
	lock *flock.Flock
	file *jsonl.File[events.Event]
	feed *Feed

	mu      sync.Mutex
	state   events.State
	private func() events.Private
}

// Open locks a folder's journal, or creates it. The feed's observer recalls the events that it holds.
func Open(dir string, feed *Feed) (*Journal, error) {
	if err := os.MkdirAll(filepath.Join(dir, "logs"), 0o755); err != nil {
		return nil, err
	}

	path := filepath.Join(dir, events.FileName)
	journal := &Journal{path: path, lock: flock.New(path, flock.SetPermissions(0o644)), feed: feed}

	held, err := journal.lock.TryLock()
	if err != nil {
		return nil, err
	}

	if !held {
		return nil, fmt.Errorf("another seatrial is running in %s", dir)
	}

	journal.file, err = jsonl.Open(path, 0o644, journal.recall)
	if err != nil {
		return nil, errors.Join(err, journal.lock.Close())
	}

	return journal, nil
}

func (j *Journal) recall(event events.Event) error {
	if err := j.state.Replay(event); err != nil {
		return err
	}

	j.feed.observer.Recall(event)

	return nil
}

// Close puts the journal on disk, and lets go of the folder.
func (j *Journal) Close() error { return errors.Join(j.file.Close(), j.lock.Close()) }

// WatchPrivate has each later event say how much private state there is, where that has grown.
func (j *Journal) WatchPrivate(sizes func() events.Private) {
	j.mu.Lock()
	defer j.mu.Unlock()

	j.private = sizes
}

// Append records an event, and reports whether it is stored.
func (j *Journal) Append(event events.Event) bool {
	err := j.write(Masked(event, j.Secrets))
	if err != nil {
		j.OnError(fmt.Errorf("%w: %w", ErrUnwritable, err))
	}

	return err == nil
}

func (j *Journal) write(event events.Event) error {
	j.mu.Lock()
	defer j.mu.Unlock()

	event.Time = time.Now().UTC()
	event.Private = j.grownPrivate()

	from := j.file.Size()
	err := j.file.Append(event)

	j.state.Apply(event)
	j.feed.addEvent(event, span{path: j.path, from: from, to: j.file.Size()})

	if j.AfterAppend != nil {
		j.AfterAppend(event)
	}

	return err
}

func (j *Journal) grownPrivate() *events.Private {
	if j.private == nil {
		return nil
	}

	seen := j.state.Private

	sizes := j.private()
	sizes.Jobs = max(sizes.Jobs, seen.Jobs)

	if sizes == seen {
		return nil
	}

	return &sizes
}

// Notice records something that is worth knowing and is no fault.
func (j *Journal) Notice(step stepid.ID, host, message string) {
	j.Append(events.Event{Type: events.Notice, Step: string(step), Host: host, Message: message})
}

// Warn records a fault that fails nothing.
func (j *Journal) Warn(step stepid.ID, host, message string) {
	j.Append(events.Event{Type: events.Warning, Step: string(step), Host: host, Message: message})
}

// Ask returns what a question makes of the state. The answer must hold nothing that later events change.
func Ask[T any](j *Journal, question func(*events.State) T) T {
	j.mu.Lock()
	defer j.mu.Unlock()

	return question(&j.state)
}

// AskOf is [Ask] for one step.
func AskOf[T any](j *Journal, id stepid.ID, question func(*events.Step) T) T {
	return Ask(j, func(state *events.State) T { return question(state.Step(string(id))) })
}

// Step returns a copy of a step's state, without its units and the steps around it.
func (j *Journal) Step(id stepid.ID) events.Step {
	return AskOf(j, id, func(step *events.Step) events.Step {
		copied := *step
		copied.Units = nil
		copied.Parent = nil

		return copied
	})
}

// Unit returns a copy of a step's tries on a host, or with "" of those on none.
func (j *Journal) Unit(id stepid.ID, host string) events.Unit {
	return AskOf(j, id, func(step *events.Step) events.Unit {
		if unit := step.Units[host]; unit != nil {
			return *unit
		}

		return events.Unit{}
	})
}

// Idle returns the state itself, which may be read for as long as nothing is appended.
func (j *Journal) Idle() *events.State { return &j.state }
