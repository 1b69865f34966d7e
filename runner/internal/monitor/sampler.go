package monitor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/plain"
)

// So many tries may wait for an answer at once, and as many more may be on their way out.
const mostAtOnce = 8

// Probe makes one try. The output is kept where the try begins an outage.
type Probe func(ctx context.Context) (output string, err error)

// Sampler makes a monitor's tries on one host.
//
// Tries follow one another. Only while one is overdue do others start beside it,
// since a request that hangs cannot tell when the service has come back.
type Sampler struct {
	Tracker
	// Prepare, if set, comes before the first try, and is not timed.
	Prepare func(context.Context)
	Probe   Probe

	// queue has the tries in the order in which they began, from the first that the tracker lacks.
	queue   []*flight
	landed  chan *flight
	running int
	// lastStart is of the latest try, and lastTracked of the latest that the tracker has.
	lastStart, lastTracked time.Time
}

type flight struct {
	Try
	cancel context.CancelFunc
	// done belongs to the sampler. Until it is set, all of Try but Start belongs to the probe's goroutine.
	done bool
}

// First makes the try that comes before the step.
func (s *Sampler) First(ctx context.Context) {
	s.landed = make(chan *flight)

	if s.Prepare != nil {
		s.Prepare(ctx)
	}

	s.launch(ctx)

	if first := <-s.landed; ctx.Err() == nil {
		s.land(first)
	} else {
		s.running--
	}
}

// Run goes on from [Sampler.First] until the step has ended, and reports whether a try was made after that.
// The step says whether an outage at its end is worth waiting out, for as long as MaxOutage allows.
func (s *Sampler) Run(ctx context.Context, stepEnded <-chan bool) bool {
	defer s.close()

	ticker := time.NewTicker(s.Every)
	defer ticker.Stop()

	var endedAt time.Time

	patient := false

	for {
		select {
		case <-ctx.Done():
		case patient = <-stepEnded:
			endedAt = time.Now()
		case try := <-s.landed:
			if ctx.Err() != nil { // it was cut short, and tells nothing
				s.running--
			} else {
				s.land(try)
			}
		case <-ticker.C:
			s.launchIfDue(ctx)
		}

		switch {
		case ctx.Err() != nil:
			return false
		case endedAt.IsZero():
		case !s.lastTracked.Before(endedAt) && (!patient || !s.mayRecover()):
			return true
		case s.lastStart.Before(endedAt) && len(s.queue) == 0:
			s.launch(ctx)
		}
	}
}

func (s *Sampler) mayRecover() bool {
	return s.outage != nil && s.hasAnswered() && time.Since(s.outage.At) <= s.MaxOutage
}

func (s *Sampler) launchIfDue(ctx context.Context) {
	if len(s.queue) == 0 {
		s.launch(ctx)

		return
	}

	isOverdue := s.hasAnswered() && time.Since(s.queue[0].Start) > s.Every/2+2*s.usual()
	if !isOverdue || time.Since(s.lastStart) < s.usual() || s.running >= 2*mostAtOnce {
		return
	}

	// The oldest try dates the outage, and the newest sees its end. One between them makes room.
	waiting := slices.DeleteFunc(slices.Clone(s.queue), func(try *flight) bool { return try.done })
	if len(waiting) >= mostAtOnce {
		waiting[1].cancel()
		s.queue = slices.DeleteFunc(s.queue, func(try *flight) bool { return try == waiting[1] })
	}

	s.launch(ctx)
}

func (s *Sampler) launch(ctx context.Context) {
	limit := s.Timeout
	if s.MaxOutage > 0 {
		limit = min(limit, s.MaxOutage)
	}

	late := fmt.Errorf("no answer in %s", plain.Duration(limit))
	ctx, cancel := context.WithTimeoutCause(ctx, limit, late)

	try := &flight{Try: Try{Start: time.Now()}, cancel: cancel}

	s.queue = append(s.queue, try)
	s.lastStart = try.Start
	s.running++

	go func() {
		defer cancel()

		try.Output, try.Err = s.Probe(ctx)
		try.End = time.Now()

		_, isUnseen := errors.AsType[UnseenError](try.Err)
		if try.End.Sub(try.Start) >= limit && !isUnseen {
			try.Err = late
		}

		s.landed <- try
	}()
}

// land hands the tracker each try that no earlier one holds back.
func (s *Sampler) land(try *flight) {
	try.done = true
	s.running--

	for len(s.queue) > 0 && s.queue[0].done {
		next := s.queue[0].Try
		s.queue = s.queue[1:]

		for _, later := range s.queue {
			if later.done && later.Err == nil && next.Err == nil && later.End.Before(next.End) {
				next.End = later.End
			}
		}

		s.lastTracked = next.Start
		s.Add(next)
	}
}

func (s *Sampler) close() {
	for _, try := range s.queue {
		try.cancel()
	}

	for ; s.running > 0; s.running-- {
		<-s.landed
	}

	s.Close(time.Now())
}
