// Package monitor makes a monitor's tries, and turns them into the few changes that a journal holds.
package monitor

import (
	"cmp"
	"errors"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
)

const (
	// A service that flaps must not flood the journal. Beyond so many, an outage is told only if it is the longest yet.
	mostOutages = 500
	mostGaps    = 100
	// A silence is a gap once it is this much longer than the tries explain, or longer by MaxOutage.
	leastGap = 3 * time.Second
)

// Rules say how a monitor tries.
type Rules struct {
	Every, MaxOutage time.Duration
	// Timeout is the limit of each try.
	Timeout time.Duration
}

// Change is an event of a monitor on one host.
type Change struct {
	Type      events.Type
	At, Since time.Time
	Reason    string
	// Output is that of the try that began an outage.
	Output string
}

// UnseenError is the result of a try that had an excuse for not looking.
type UnseenError string

func (e UnseenError) Error() string { return string(e) }

// Try is a try that has ended.
type Try struct {
	// End of a good try may be the earlier answer to a later one.
	Start, End time.Time
	Err        error
	Output     string
}

// Tally is what all the hosts of one monitor share. It is safe for concurrent use.
type Tally struct {
	mu                            sync.Mutex
	tries, outages, omitted, gaps int
	longest                       time.Duration
}

// Counts returns how many tries were made, and how many outages were not told.
func (t *Tally) Counts() (tries, omitted int) {
	t.mu.Lock()
	defer t.mu.Unlock()

	return t.tries, t.omitted
}

func (t *Tally) count(counter *int) int {
	t.mu.Lock()
	defer t.mu.Unlock()

	*counter++

	return *counter
}

func (t *Tally) isLongest(length time.Duration) bool {
	t.mu.Lock()
	defer t.mu.Unlock()

	isLongest := length > t.longest
	t.longest = max(t.longest, length)

	return isLongest
}

// Tracker follows the tries on one host. It reads no clock.
type Tracker struct {
	Rules
	Tally *Tally
	Tell  func(Change)

	// lastGood is zero until a try has passed.
	lastGood Try
	// outage and gap are set while one goes on. told means that the outage is on record.
	outage, gap *Change
	told        bool
}

// Add takes the tries in the order in which they began.
func (t *Tracker) Add(try Try) {
	t.Tally.count(&t.Tally.tries)

	if unseen, isUnseen := errors.AsType[UnseenError](try.Err); isUnseen {
		t.gap = cmp.Or(t.gap, &Change{Type: events.MonitorGap, Since: try.Start, Reason: unseen.Error()})

		return
	}

	if try.Err == nil {
		t.endGap(try.End)
		t.addGood(try)
	} else {
		t.endGap(try.Start)
		t.addBad(try)
	}
}

// Close tells what is still open.
func (t *Tracker) Close(now time.Time) {
	if t.gap != nil {
		t.endGap(now)
	}

	if t.outage != nil {
		t.tellOutage()
	}
}

func (t *Tracker) hasAnswered() bool { return !t.lastGood.End.IsZero() }

// usual is how long the last good try took.
func (t *Tracker) usual() time.Duration { return t.lastGood.End.Sub(t.lastGood.Start) }

// endGap also finds the gap that nothing announces, as when the runner was suspended.
func (t *Tracker) endGap(at time.Time) {
	// The monotonic clock stands still while the machine sleeps, and the other does not.
	silence := max(at.Sub(t.lastGood.End), at.Round(0).Sub(t.lastGood.End.Round(0)))
	explained := t.Every + 2*t.usual() + max(t.MaxOutage, leastGap)

	if t.gap == nil && t.outage == nil && t.hasAnswered() && silence > explained {
		t.gap = &Change{Type: events.MonitorGap, Since: t.lastGood.End, Reason: "no try ended for " + plain.Duration(silence)}
	}

	if t.gap != nil && t.Tally.count(&t.Tally.gaps) <= mostGaps {
		t.gap.At = at
		t.Tell(*t.gap)
	}

	t.gap = nil
}

func (t *Tracker) addGood(try Try) {
	switch {
	case t.outage != nil:
		t.endOutage(try.End)
	case !t.hasAnswered():
		t.Tell(Change{Type: events.MonitorUp, At: try.End})
	}

	t.lastGood = try
}

func (t *Tracker) endOutage(at time.Time) {
	length := at.Sub(t.outage.At)

	if t.Tally.isLongest(length) || !t.hasAnswered() {
		t.tellOutage()
	}

	if t.told {
		t.Tell(Change{Type: events.MonitorUp, At: at, Reason: "it answers again after " + plain.Duration(length)})
	} else {
		t.Tally.count(&t.Tally.omitted)
	}

	t.outage = nil
}

func (t *Tracker) addBad(try Try) {
	if t.outage != nil {
		if t.MaxOutage > 0 && try.End.Sub(t.outage.At) > t.MaxOutage && t.Tally.isLongest(try.End.Sub(t.outage.At)) {
			t.tellOutage()
		}

		return
	}

	t.outage = &Change{Type: events.MonitorDown, At: try.Start, Since: t.lastGood.Start, Reason: try.Err.Error(), Output: try.Output}
	t.told = false

	if t.Tally.count(&t.Tally.outages) <= mostOutages {
		t.tellOutage()
	}
}

func (t *Tracker) tellOutage() {
	if !t.told {
		t.told = true
		t.Tell(*t.outage)
	}
}
