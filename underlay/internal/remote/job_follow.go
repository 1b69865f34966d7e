package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/sh"
	"github.com/seatrial/seatrial/internal/wait"
)

// stuckAfter bounds the states that should last a moment: between the claim and
// the start, and between the exit and the last of the output.
const stuckAfter = 30 * time.Second

var errNotStarted = errors.New("the command has not started")

// follow reads the job's files until the output ends. answered says that the
// agent which got the last request is done with it.
func (j *job) follow(ctx context.Context, answered bool) error {
	var lastState jobState
	lastChange := time.Now()

	for pause := time.Millisecond; !j.complete(); pause = min(2*pause, j.host.Pacer.pollInterval()) {
		if err := cmp.Or(j.writeError(), context.Cause(ctx)); err != nil {
			return err
		}

		a, err := j.reconnect(ctx)
		if err != nil {
			return err
		}

		readBefore := j.bytesRead()
		state, err := j.look(ctx, a)
		j.host.release(a)

		if err != nil || state != lastState || j.bytesRead() != readBefore {
			lastState = state
			lastChange = time.Now()
		}

		if j.bytesRead()-readBefore > largeOutput {
			pause = time.Millisecond
		}

		sameBoot := a.bootID == j.BootID

		switch {
		case j.complete() && (sameBoot || j.exitCode() == 0):
			return nil
		case err != nil && !j.complete():
			// The link dropped, and the next round logs in again.
		case !sameBoot:
			return j.rebooted()
		default:
			if err := j.judge(ctx, state, answered, time.Since(lastChange)); err != nil {
				return err
			}
		}

		_ = wait.Sleep(ctx, pause) // the loop's start reports it
	}

	return nil
}

// judge returns nil if the rest of the output is still to come.
func (j *job) judge(ctx context.Context, state jobState, answered bool, unchangedFor time.Duration) error {
	// Where ours was the only request, its answer says whether the command ran.
	certain := answered && !j.unanswered
	turnedAway := certain && j.unclaimed && (state.spoolGone || state.refused || !state.claimed)
	claimVanished := answered && !j.unclaimed && !state.claimed
	stuck := unchangedFor > stuckAfter

	switch {
	case turnedAway:
		return errNotStarted
	case state.spoolGone, claimVanished:
		j.ended = certain
		return j.spoolGone()
	case !state.claimExists, answered && state.refused:
		return errNotStarted
	case state.refused:
		j.ended = true
		return fmt.Errorf("the command never started on %s: it was called off, or the disk of %s is full", j.Host, j.Spool)
	case state.exited && (state.outputCut || stuck):
		j.ended = true
		return j.outputCut(ctx, state.code)
	case j.startOverdue:
		return j.tooSlowToStart()
	case state.exited, state.wrapperAlive, !state.wrapperTested && !stuck:
		return nil
	default:
		return j.wrapperDied(ctx)
	}
}

func (j *job) spoolGone() error {
	j.spool.giveUp(j.Spool)
	return fmt.Errorf("%w: %s was removed, emptied or mounted over on %s", ErrLost, j.Spool, j.Host)
}

func (j *job) outputCut(ctx context.Context, code int) error {
	j.spool.giveUp(j.Spool)
	j.spool.noteLargeOutput(j)

	free, _ := j.host.query(ctx, "df -Pk "+sh.Quote(j.Spool)+" | tail -n 1") // it only adds detail

	return fmt.Errorf("the command exited with %d, but %s could not store all its output: the disk of %s is full or read-only, or its cat was killed (df: %s)",
		code, j.Host, j.Spool, oneLine(free.text))
}

// wrapperDied tells a wrapper that could not write its exit code from one that was killed.
func (j *job) wrapperDied(ctx context.Context) error {
	refusal, _ := j.host.query(ctx, "echo | cat 2>&1 >"+sh.Quote(j.path()+".probe")+" || echo cannot write")
	if refusal.text != "" {
		j.spool.giveUp(j.Spool)
		return fmt.Errorf("%w: the disk of %s on %s is full or read-only", ErrLost, j.Spool, j.Host)
	}

	return fmt.Errorf("%w on %s, as by a shutdown; if that was at a disconnect, "+
		"logind's KillUserProcesses=yes does so, and `loginctl enable-linger` or KillExcludeUsers prevents it", ErrKilled, j.Host)
}

func (j *job) rebooted() error {
	j.ended = true
	return fmt.Errorf("%s %w", j.Host, ErrRebooted)
}

// look fetches the job's state and then its new output, in that order, so the
// output is never older than the state.
func (j *job) look(ctx context.Context, a *agent) (jobState, error) {
	var reply strings.Builder
	request := "st_look " + sh.Quote(j.path())
	parts := []io.Writer{&reply}

	for i, s := range j.streams {
		if !s.ended {
			request += a.endOfPart() + s.requestRest(fmt.Sprintf("%s.%d", j.path(), i+1))
			parts = append(parts, s)
		}
	}

	asked := time.Now()
	err := a.ask(ctx, request, parts...)
	state := parseJobState(reply.String())

	if err == nil && state.wrapperAlive {
		j.noteRunning(asked)
	}

	return state, err
}

// reconnect is patient, since a command may take the network down for minutes.
func (j *job) reconnect(ctx context.Context) (*agent, error) {
	began := time.Now()
	patience := cmp.Or(j.host.ReconnectTimeout, defaultReconnectTimeout)

	for refusals := 0; ; refusals++ {
		a, err := j.host.connect(ctx, patience)
		took := time.Since(began)

		if err == nil && took > briefTry {
			j.command.Notify(fmt.Sprintf("attached again after %s", took.Round(time.Second)))
		}

		// A host refuses logins for a moment while it boots or its PAM is being set up.
		mayPass := wait.IsFinal(err) && refusals < maxFailuresInARow && took <= patience
		if !mayPass || wait.Sleep(ctx, briefTry) != nil {
			return a, err
		}
	}
}

// complete reports whether every stream was read up to its end mark.
func (j *job) complete() bool {
	return !slices.ContainsFunc(j.streams, func(s *stream) bool { return !s.ended })
}

func (j *job) bytesRead() int64 {
	var total int64
	for _, s := range j.streams {
		total += s.offset
	}

	return total
}

func (j *job) writeError() error {
	for _, s := range j.streams {
		if s.failed != nil {
			return s.failed
		}
	}

	return nil
}
