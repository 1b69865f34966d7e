package lease

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/anyof"
)

const (
	// A waiter shows this often that it lives, or eight times in each expiry.
	longestBeat = 2 * time.Second
	// One that other waiters see silent for this long has died. Their own clocks tell, so the runners' need not agree.
	longestSilence = 20 * time.Second
)

// Turn is a lab's way to its machines: at once where they are free and nobody waits for them, or else through the queue.
//
// A lab takes all its machines or none, and waits only for those that hold machines or came earlier. So there is no deadlock.
type Turn struct {
	Claim
	// Wishes are further machines, of which each host takes one. The claim's Names are all needed.
	Wishes []anyof.Wish
	// Wants tells people what the lab waits for.
	Wants string

	// entry has a Token once the lab is, or was, in the queue.
	entry  Waiter
	queued bool
	// hasDoubt is set once the lab has set a machine aside that it may put back.
	hasDoubt bool
	// heard holds, by token, when each waiter ahead was last seen to live.
	heard map[string]sighting
}

type sighting struct{ expires, at time.Time }

// Grant is what a turn has got.
type Grant struct {
	Hold *Hold
	// Machines is by host.
	Machines map[string]anyof.Machine
}

// Join puts the lab at the end of the queue, unless it has a place or has had one.
func (t *Turn) Join(ctx context.Context) error {
	if t.queued {
		return nil
	}

	ctx, cancel := context.WithTimeout(ctx, storeLimit)
	defer cancel()

	if t.entry.Token == "" {
		t.entry = Waiter{Token: rand.Text(), Holder: t.Holder, Wants: t.Wants, Since: time.Now().UTC()}
	}

	t.queued = true
	_, err := t.post(ctx, t.needs(nil))

	return err
}

// Rejoin is Join for a lab that is about to give its machines back, to take others. It keeps its ticket.
func (t *Turn) Rejoin(ctx context.Context) error {
	t.entry = Waiter{Ticket: t.entry.Ticket, Token: rand.Text(), Holder: t.Holder, Wants: t.Wants, Since: time.Now().UTC()}

	return t.Join(ctx)
}

// Leave takes the lab out of the queue, also after ctx has ended. An entry that stays expires.
func (t *Turn) Leave(ctx context.Context) {
	if !t.queued {
		return
	}

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), longestSilence)
	defer cancel()

	t.queued = false
	_, _ = changeBoard(ctx, t.Store, func(board *Board) { board.Waiters = slices.DeleteFunc(board.Waiters, t.isSelf) })
}

func (t *Turn) isSelf(waiter Waiter) bool { return waiter.Token == t.entry.Token }

// post writes the lab's entry. One that was taken for dead gets its place back.
func (t *Turn) post(ctx context.Context, needs string) (Board, error) {
	var entry Waiter

	board, err := changeBoard(ctx, t.Store, func(board *Board) {
		entry = t.entry
		entry.Needs = needs
		entry.Expires = time.Now().UTC().Add(t.Expiry)

		if entry.Ticket == 0 {
			entry.Ticket = board.Tickets + 1
		}

		board.Tickets = max(board.Tickets, entry.Ticket)
		board.Waiters = slices.DeleteFunc(board.Waiters, func(other Waiter) bool { return t.isSelf(other) || t.isSilent(other) })
		board.Waiters = append(board.Waiters, entry)

		slices.SortStableFunc(board.Waiters, func(a, b Waiter) int { return cmp.Or(cmp.Compare(a.Ticket, b.Ticket), cmp.Compare(a.Token, b.Token)) })
	})
	if err == nil {
		t.entry = entry
	}

	return board, err
}

func (t *Turn) isSilent(waiter Waiter) bool {
	last, known := t.heard[waiter.Token]

	return known && last.expires.Equal(waiter.Expires) && time.Since(last.at) > longestSilence
}

// readBoard also shows that the lab lives, when that is due.
func (t *Turn) readBoard(ctx context.Context) (Board, error) {
	board, err := ReadBoard(ctx, t.Store)
	if err != nil || !t.queued {
		return board, err
	}

	lastPosted := t.entry.Expires.Add(-t.Expiry)
	isDue := time.Since(lastPosted) >= min(longestBeat, t.Expiry/8)

	if isDue || !slices.ContainsFunc(board.Waiters, t.isSelf) {
		return t.post(ctx, t.entry.Needs)
	}

	return board, nil
}

// ahead returns those whom the lab must let go first.
func (t *Turn) ahead(board Board) []Waiter {
	waiters := board.Waiters
	if at := slices.IndexFunc(waiters, t.isSelf); at >= 0 {
		waiters = waiters[:at]
	}

	heard := map[string]sighting{}

	for _, waiter := range waiters {
		heard[waiter.Token] = t.heard[waiter.Token]

		if !heard[waiter.Token].expires.Equal(waiter.Expires) {
			heard[waiter.Token] = sighting{expires: waiter.Expires, at: time.Now()}
		}
	}

	t.heard = heard

	return waiters
}

// Try takes the machines if it is the lab's turn, and the caller then leaves the queue. An error that
// waiting can end is a [BusyError] or a [HeldError]. lost is called once if the leases cannot be kept.
func (t *Turn) Try(ctx context.Context, lost func(error)) (Grant, error) {
	match, err := t.look(ctx)
	if err != nil {
		return Grant{}, err
	}

	claim := t.Claim
	for _, machine := range match.Given {
		claim.Names = slices.Concat(claim.Names, machine.Leases)
	}

	hold, err := claim.Take(ctx, lost)
	if err == nil && len(t.Wishes) > 0 && t.entry.Ticket == 0 {
		t.drawTicket(ctx)
	}

	return Grant{Hold: hold, Machines: match.Given}, err
}

// drawTicket gives a lab that has not queued its place, for [Turn.Rejoin]. Where that fails, it rejoins at the end.
func (t *Turn) drawTicket(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, storeLimit)
	defer cancel()

	board, err := changeBoard(ctx, t.Store, func(board *Board) { board.Tickets++ })
	if err == nil {
		t.entry.Ticket = board.Tickets
	}
}

// look finds machines for all wishes, or else tells the queue what the lab still needs.
func (t *Turn) look(ctx context.Context) (anyof.Match, error) {
	ctx, cancel := context.WithTimeout(ctx, storeLimit)
	defer cancel()

	board, err := t.readBoard(ctx)
	if err != nil {
		return anyof.Match{}, err
	}

	if err := t.checkEnough(board, func(Aside) bool { return false }); err != nil {
		return anyof.Match{}, t.awaitDoubts(ctx, board, err)
	}

	rack := &view{turn: t, board: board, ahead: t.ahead(board), obstacles: map[string]error{}}
	match := anyof.Assign(t.Wishes, func(machine anyof.Machine) bool { return rack.isFree(ctx, machine) })

	busy := cmp.Or(rack.obstacleToNamed(ctx), rack.shortage(match))
	if rack.failure != nil || busy == nil {
		return match, rack.failure
	}

	if needs := t.needs(&match); t.queued && needs != t.entry.Needs {
		if _, err := t.post(ctx, needs); err != nil {
			return match, err
		}
	}

	return match, busy
}

// needs returns the marks of the machines that the lab has found, and of all that could complete them. Before a first match that is all.
func (t *Turn) needs(match *anyof.Match) string {
	names := slices.Clone(t.Names)

	for _, wish := range t.Wishes {
		if match != nil && !match.Contested[wish.Host] {
			names = append(names, match.Given[wish.Host].Leases...)
			continue
		}

		for _, machine := range wish.Machines {
			names = append(names, machine.Leases...)
		}
	}

	return marks(names)
}

// awaitDoubts makes a shortage one to wait for, if machines may yet be put back. Until then the lab keeps no others from later ones.
func (t *Turn) awaitDoubts(ctx context.Context, board Board, shortage error) error {
	if err := t.checkEnough(board, t.mayAwait); err != nil {
		return err
	}

	if needs := marks(t.awaited(board)); t.queued && needs != t.entry.Needs {
		if _, err := t.post(ctx, needs); err != nil {
			return err
		}
	}

	return &BusyError{Why: shortage.Error() + "; that run may yet put it back"}
}

// checkEnough fails where the machines that are not set aside, and those that count anyway, are too few.
func (t *Turn) checkEnough(board Board, counts func(Aside) bool) error {
	var reasons []string

	match := anyof.Assign(t.Wishes, func(machine anyof.Machine) bool {
		aside, isAside := board.AsideOf(machine.Leases)
		if !isAside || counts(aside) {
			return true
		}

		reason := fmt.Sprintf("%s is set aside: %s", machine.Name, aside.Reason)
		if !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}

		return false
	})

	if len(match.Unmet) == 0 {
		return nil
	}

	return &TooFewError{Hosts: match.Unmet, Reasons: reasons}
}
