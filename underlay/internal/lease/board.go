package lease

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	// boardName is no machine's, since it starts a line.
	boardName = "\nqueue"
	// largestBoard fits in a Kubernetes object's annotations.
	largestBoard = 200 << 10
)

// Board is what a store keeps beside its leases: who waits, and which machines are set aside.
type Board struct {
	// Tickets counts the waiters so far. The store orders them, so no clock has to.
	Tickets int64 `json:"tickets"`
	// Waiters are in the order in which they are served.
	Waiters []Waiter `json:"waiters,omitempty"`
	// Aside is by the name of a machine's lease.
	Aside map[string]Aside `json:"aside,omitempty"`
}

// Waiter is a lab in the queue.
type Waiter struct {
	Ticket int64  `json:"ticket"`
	Token  string `json:"token"`
	Holder string `json:"holder"`
	// Wants is for people.
	Wants string    `json:"wants"`
	Since time.Time `json:"since"`
	// Expires moves on for as long as the waiter lives.
	Expires time.Time `json:"expires"`
	// Needs holds a mark for each lease that later labs must leave alone, with spaces between them.
	Needs string `json:"needs"`
}

// mark stands for a lease on the board, where a rack's full names would not fit.
func mark(name string) string {
	sum := sha256.Sum256([]byte(name))

	return base64.RawURLEncoding.EncodeToString(sum[:6])
}

func marks(names []string) string {
	all := make([]string, len(names))
	for i, name := range names {
		all[i] = mark(name)
	}

	slices.Sort(all)

	return strings.Join(slices.Compact(all), " ")
}

// WaitsFor reports whether later labs must leave one of the leases to the waiter.
func (w Waiter) WaitsFor(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.Contains(w.Needs, mark(name)) })
}

// ReadBoard returns the board, less the waiters that have expired.
func ReadBoard(ctx context.Context, store Store) (Board, error) {
	record, err := store.Get(ctx, boardName)
	if err != nil {
		return Board{}, err
	}

	return boardOf(record)
}

func boardOf(record Record) (Board, error) {
	board := Board{Aside: map[string]Aside{}}
	if record.Board == "" {
		return board, nil
	}

	if err := json.Unmarshal([]byte(record.Board), &board); err != nil {
		return board, fmt.Errorf("the queue, %s, is damaged: %w; remove it", key(boardName), err)
	}

	board.Waiters = slices.DeleteFunc(board.Waiters, func(waiter Waiter) bool { return time.Now().After(waiter.Expires) })

	return board, nil
}

// changeBoard makes a change as one step, and returns the board that it stored. change may be called again.
func changeBoard(ctx context.Context, store Store, change func(*Board)) (Board, error) {
	var board Board

	err := store.Update(ctx, boardName, func(record Record) (_ Record, err error) {
		board, err = boardOf(record)
		if err != nil {
			return record, err
		}

		change(&board)

		text, err := json.Marshal(board)
		if len(text) > largestBoard && len(text) > len(record.Board) {
			return record, fmt.Errorf("the queue is full: its %d waiters take more than %d KiB", len(board.Waiters), largestBoard>>10)
		}

		return Record{Board: string(text)}, err
	})

	return board, err
}
