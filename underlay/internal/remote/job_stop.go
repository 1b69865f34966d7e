package remote

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/sh"
	"github.com/seatrial/seatrial/internal/wait"
)

const (
	// lastWordsLimit bounds the fetch of a killed command's output.
	lastWordsLimit = 10 * time.Second
	// lateResultLimit bounds that of a command which turns out to have ended by itself.
	lateResultLimit = time.Minute
)

// Stop kills the commands whose ids start with prefix and that an earlier process left.
func (s *Spool) Stop(ctx context.Context, prefix string) error {
	for id, sent := range s.ledger.earlier[s.host.Name] {
		if !strings.HasPrefix(id, prefix) {
			continue
		}

		j := &job{host: s.host, spool: s}
		if err := j.stopEarlier(ctx, sent); err != nil {
			return err
		}
	}

	return nil
}

// stopEarlier stops what an earlier process sent.
func (j *job) stopEarlier(ctx context.Context, sent placement) error {
	j.inherit(sent)

	if _, err := j.stop(ctx); err != nil {
		return fmt.Errorf("%w: %w", ErrStillRunning, err)
	}

	return nil
}

// abort makes sure that a job that went wrong is over, or else says that it may
// not be. It returns nil where only ctx had ended, and the command's result is here after all.
func (j *job) abort(ctx context.Context, cause error) error {
	if j.Spool == "" || j.ended || j.host.Off() {
		return cause
	}

	expired := ctx.Err() != nil
	if j.host.IsUnreachable(cause) {
		if !expired {
			return j.abandon(cause)
		}

		cause = context.Cause(ctx) // stop has the last word on whether the host answers
	}

	ctx = context.WithoutCancel(ctx)

	endedByItself, err := j.stop(ctx)
	if err != nil {
		return j.abandon(fmt.Errorf("%w; %w", cause, err))
	}

	if expired && endedByItself {
		return j.fetchLateResult(ctx, cause)
	}

	j.fetchLastWords(ctx)

	if expired && !j.runningSince.IsZero() && !j.scriptStarted() {
		return fmt.Errorf("%w; %w", cause, j.neverStarted("was still busy"))
	}

	return cause
}

func (j *job) abandon(cause error) error {
	j.spool.noteAbandoned()
	return fmt.Errorf("%w; %w", cause, ErrStillRunning)
}

// stop returns nil once no process of the job lives and none can start. A
// command that has ended by itself keeps its daemons.
func (j *job) stop(ctx context.Context) (endedByItself bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, j.host.connectTimeout()+termGrace+killGrace)
	defer cancel()

	state, rebooted, err := j.callOff(ctx)

	// A command on a terminal leaves no exit code, so an old one has ended if its shell is gone.
	endedLongAgo := j.orphan && state.onTerminal && !state.wrapperAlive

	switch {
	case err != nil:
		return false, err
	case state.endedByItself():
		return true, nil
	case rebooted, endedLongAgo:
		return false, nil
	case state.pid != 0:
		return false, newKiller(j, state).kill(ctx)
	case state.spoolGone:
		return false, fmt.Errorf("its process id went with %s", j.Spool)
	default:
		return false, nil
	}
}

// callOff keeps the job from starting, or if it has, waits for its process id.
func (j *job) callOff(ctx context.Context) (state jobState, rebooted bool, err error) {
	err = wait.Until(ctx, longestPause, func() error {
		reply, err := j.host.query(ctx, fmt.Sprintf("st_call_off %[1]s; st_look %[1]s", sh.Quote(j.path())))
		if err != nil {
			return wait.Final(err)
		}

		state = parseJobState(reply.text)
		rebooted = reply.bootID != j.BootID

		if !rebooted && state.awaitsPID() {
			return errors.New("it was claimed, but left no process id")
		}

		return nil
	})

	return state, rebooted, err
}

// fetchLateResult reads the rest of the output of a command that ended while
// we were not looking, as when this process was stopped or the link was down.
func (j *job) fetchLateResult(ctx context.Context, cause error) error {
	ctx, cancel := context.WithTimeout(ctx, lateResultLimit)
	defer cancel()

	err := j.follow(ctx, false)
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("%w; the command had ended, but its output did not arrive within another %s", cause, lateResultLimit)
	}

	return err
}

// fetchLastWords gets what a killed command printed last, which most likely says why it hung.
func (j *job) fetchLastWords(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, lastWordsLimit)
	defer cancel()

	for looks := range 3 {
		if j.command.PTY || j.complete() || j.writeError() != nil {
			return
		}

		a, err := j.host.connect(ctx, lastWordsLimit)
		if err != nil {
			return
		}

		state, _ := j.look(ctx, a)
		j.host.release(a)

		if !state.exited {
			return
		}

		_ = wait.Sleep(ctx, time.Duration(looks)*50*time.Millisecond) // the relay may lag
	}
}
