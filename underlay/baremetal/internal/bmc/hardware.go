package bmc

import (
	"context"
	"errors"
	"slices"
	"time"
)

// mostEntries bounds what is read of an event log.
const mostEntries = 2000

// Fault is something that a BMC has found wrong with its machine.
type Fault struct {
	// Time is by the BMC's clock, for an entry of its event log. It is zero for a state of health.
	Time time.Time
	Text string
	// id is the same each time that the fault is read.
	id string
}

// Bookmark is what a BMC had to say at one time. The zero Bookmark is from before anything.
type Bookmark struct {
	// Seen holds the ids of faults, and for IPMI that of the log's Last record.
	Seen []string `json:"seen"`
	Last uint16   `json:"last,omitempty"`
}

// Hardware is what a BMC says of its machine.
type Hardware struct {
	// Health is what is wrong now, and Events what the event log has.
	Health, Events []Fault
}

// Bookmark returns what tells later faults from those so far, and what is wrong now.
func (b *BMC) Bookmark(ctx context.Context) (mark Bookmark, health []Fault, err error) {
	err = b.persist(ctx, func(ctx context.Context, s session) (err error) {
		health, err = s.health(ctx)
		if err != nil {
			return err
		}

		mark, err = s.bookmark(ctx)

		return withoutUnsupported(err)
	})

	for _, fault := range health {
		mark.Seen = append(mark.Seen, fault.id)
	}

	return mark, health, err
}

// Since returns the faults that are new since a bookmark.
func (b *BMC) Since(ctx context.Context, mark Bookmark) (found Hardware, err error) {
	err = b.persist(ctx, func(ctx context.Context, s session) (err error) {
		found.Health, err = s.health(ctx)
		if err != nil {
			return err
		}

		found.Events, err = s.events(ctx, mark)

		return withoutUnsupported(err)
	})

	isOld := func(fault Fault) bool { return slices.Contains(mark.Seen, fault.id) }

	return Hardware{Health: slices.DeleteFunc(found.Health, isOld), Events: slices.DeleteFunc(found.Events, isOld)}, err
}

// withoutUnsupported takes a BMC that has no event log for one whose log is empty.
func withoutUnsupported(err error) error {
	if errors.Is(err, errors.ErrUnsupported) {
		return nil
	}

	return err
}

func healthFault(text string) Fault { return Fault{Text: text, id: "health " + text} }
