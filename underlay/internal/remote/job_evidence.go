package remote

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/sh"
)

// sudoPatience allows for a sudo that waits on a broken DNS or directory server.
const sudoPatience = 2 * time.Minute

// checkEvidence fails unless the exit code of a job that has ended is its script's own.
func (j *job) checkEvidence(ctx context.Context) error {
	if !j.scriptStarted() {
		return j.neverStarted(fmt.Sprintf("exited with %d", j.exitCode()))
	}

	if !j.inherited {
		return nil
	}

	// The job has ended, so the caller's deadline no longer counts.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cmp.Or(j.host.ReconnectTimeout, defaultReconnectTimeout))
	defer cancel()

	state, err := j.finalState(ctx)
	if err != nil {
		return fmt.Errorf("%w; %w", err, ErrStillRunning) // a resume must ask again, and not run it anew
	}

	refusedBySudo := !j.Marked && j.command.Sudo && j.exitCode() != 0 && !state.ranAsRoot

	switch {
	case state.stopped:
		return fmt.Errorf("the command on %s was killed, at a timeout or by a later run, and then exited with %d", j.Host, j.exitCode())
	case refusedBySudo:
		return j.neverStarted(fmt.Sprintf("exited with %d", j.exitCode()))
	default:
		return nil
	}
}

func (j *job) finalState(ctx context.Context) (jobState, error) {
	for {
		a, err := j.reconnect(ctx)
		if err != nil {
			return jobState{}, err
		}

		reply, err := a.text(ctx, "st_look "+sh.Quote(j.path()))
		j.host.release(a)

		if err == nil || ctx.Err() != nil {
			return parseJobState(reply), err
		}
	}
}

func (j *job) scriptStarted() bool {
	return !slices.ContainsFunc(j.streams, func(s *stream) bool { return !s.to.open.Load() })
}

// startLimit is how long start-up files and sudo may take. An agent's shell must read the same files in that time.
func (j *job) startLimit() time.Duration {
	if j.command.Sudo {
		return j.host.connectTimeout() + sudoPatience
	}

	return j.host.connectTimeout()
}

// noteRunning takes note that the job's shell ran at a time, after which its output was read.
func (j *job) noteRunning(at time.Time) {
	if j.runningSince.IsZero() {
		j.runningSince = at
	}

	j.startOverdue = !j.scriptStarted() && at.Sub(j.runningSince) > j.startLimit()
}

func (j *job) tooSlowToStart() error {
	return j.neverStarted(fmt.Sprintf("was still busy after %s", j.startLimit()))
}

// neverStarted explains a missing start mark by what the shell or sudo did instead.
func (j *job) neverStarted(didInstead string) error {
	hint := sudoHint(j.said.String())

	switch {
	case j.command.Sudo && hint != "":
		return fmt.Errorf("sudo did not run the command on %s: %s", j.Host, hint)
	case j.command.Sudo:
		return withWords(fmt.Errorf("the script never started on %s: sudo, or a shell's start-up file, %s", j.Host, didInstead), j.said)
	default:
		return withWords(fmt.Errorf("the script never started on %s: the login shell %s; "+
			"see whether a start-up file, such as ~/.bashrc, exits, waits or replaces the shell", j.Host, didInstead), j.said)
	}
}
