package lease

import (
	"context"
	"time"
)

// longestDoubt ends the doubt of a run that was killed before it could settle it.
const longestDoubt = 2 * time.Hour

// Aside says why no host is given a machine.
type Aside struct {
	Reason string    `json:"reason"`
	By     string    `json:"by"`
	Since  time.Time `json:"since"`
	// Doubter is the ticket of the run that set it aside, until that knows whether the fault was its own.
	Doubter int64 `json:"doubter,omitempty"`
}

// AsideOf returns why the machine with these leases is set aside.
func (b Board) AsideOf(names []string) (Aside, bool) {
	for _, name := range names {
		if aside, found := b.Aside[name]; found {
			return aside, true
		}
	}

	return Aside{}, false
}

// SetAside keeps a machine from every host with any_of, until it is put back.
func SetAside(ctx context.Context, store Store, names []string, aside Aside) error {
	_, err := changeBoard(ctx, store, func(board *Board) {
		for _, name := range names {
			board.Aside[name] = aside
		}
	})

	return err
}

// PutBack undoes [SetAside].
func PutBack(ctx context.Context, store Store, names []string) error {
	_, err := changeBoard(ctx, store, func(board *Board) {
		for _, name := range names {
			delete(board.Aside, name)
		}
	})

	return err
}

// Blame sets a machine aside that has failed the lab, unless somebody else has.
// While the lab is in doubt, later ones that need the machine wait for its word.
func (t *Turn) Blame(ctx context.Context, names []string, reason string, isInDoubt bool) error {
	aside := Aside{Reason: reason, By: t.Holder, Since: time.Now().UTC()}
	if isInDoubt {
		aside.Doubter = t.entry.Ticket
		t.hasDoubt = true
	}

	_, err := changeBoard(ctx, t.Store, func(board *Board) {
		if earlier, isAside := board.AsideOf(names); isAside && earlier.By != t.Holder {
			return
		}

		for _, name := range names {
			board.Aside[name] = aside
		}
	})

	return err
}

// Confirm ends the lab's doubt of a machine. It reports false if somebody has put that back meanwhile.
func (t *Turn) Confirm(ctx context.Context, names []string) (bool, error) {
	board, err := changeBoard(ctx, t.Store, func(board *Board) {
		for _, name := range names {
			if aside := board.Aside[name]; aside.By == t.Holder {
				aside.Doubter = 0
				board.Aside[name] = aside
			}
		}
	})

	_, isAside := board.AsideOf(names)

	return isAside, err
}

// Acquit undoes the lab's own [Turn.Blame].
func (t *Turn) Acquit(ctx context.Context, names []string) error {
	_, err := changeBoard(ctx, t.Store, func(board *Board) {
		for _, name := range names {
			if board.Aside[name].By == t.Holder {
				delete(board.Aside, name)
			}
		}
	})

	return err
}

// mayAwait reports whether the machine may yet be put back. Of two labs that are both in doubt, only the later waits for the other.
func (t *Turn) mayAwait(aside Aside) bool {
	isInDoubt := aside.Doubter != 0 && time.Since(aside.Since) < longestDoubt

	return isInDoubt && (!t.hasDoubt || aside.Doubter < t.entry.Ticket)
}

// awaited returns the leases of the machines that the lab could use, and that may yet be put back.
func (t *Turn) awaited(board Board) []string {
	var names []string

	for _, wish := range t.Wishes {
		for _, machine := range wish.Machines {
			if aside, isAside := board.AsideOf(machine.Leases); isAside && t.mayAwait(aside) {
				names = append(names, machine.Leases...)
			}
		}
	}

	return names
}
