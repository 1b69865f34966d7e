package remote

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/sh"
	"github.com/seatrial/seatrial/internal/tail"
)

// Output larger than this is removed from the host before the run ends.
const largeOutput = 1 << 20

// job is one command on its way through a host's spool.
type job struct {
	host      *Host
	spool     *Spool
	command   Command
	variables variables

	// placement has no Spool until the job is in the ledger.
	placement
	streams []*stream
	// said is what was printed ahead of the start mark.
	said *tail.Buffer
	// runningSince is when the job's shell was first seen to run.
	runningSince time.Time
	// startOverdue is set once that shell has taken too long to start the script.
	startOverdue bool

	// inherited means that an earlier process sent the job.
	inherited bool
	// orphan means that the job is another run's, which may have finished with it long ago.
	orphan bool
	// unanswered is set once a request may have arrived without our hearing of it.
	unanswered bool
	// ended is set once the command is known not to be running.
	ended bool
	// unclaimed is set if the last answer was that its request did not get the claim, for the reason in refusal.
	unclaimed bool
	refusal   string
	// moved is set once another folder was tried.
	moved bool
}

// Run runs a command once and returns its exit code, or attaches to it if the
// id was sent before. An empty id is a new one.
//
// When ctx ends the command is killed, unless it has ended by itself: then its
// result stands. An error wraps [ErrStillRunning] unless the command is known
// to have ended or never to start.
func (s *Spool) Run(ctx context.Context, id string, command Command) (int, error) {
	j, err := s.newJob(ctx, id, command)
	if err != nil {
		return 0, err
	}

	s.host.Pacer.running.Add(1)
	defer s.host.Pacer.running.Add(-1)

	if command.PTY {
		err = j.runOnTerminal(ctx)
	} else {
		err = j.runDetached(ctx)
	}

	if err != nil {
		err = j.abort(ctx, err)
	}

	if err != nil {
		return 0, err
	}

	if j.bytesRead() > largeOutput {
		s.noteLargeOutput(j)
	}

	if id == "" {
		s.Forget(j.ID)
		s.discard(j)
	}

	if err := j.checkEvidence(ctx); err != nil {
		return 0, err
	}

	return j.exitCode(), nil
}

func (s *Spool) newJob(ctx context.Context, id string, command Command) (*job, error) {
	if err := command.validate(); err != nil {
		return nil, err
	}

	planned, err := planVariables(command)
	if err != nil {
		return nil, err
	}

	if command.Notify == nil {
		command.Notify = func(string) {}
	}

	j := &job{host: s.host, spool: s, command: command, variables: planned}
	s.tellUnexported(j)

	if id == "" {
		j.startFresh("query-" + rand.Text())
		return j, nil
	}

	earlier, found, err := s.findEarlier(ctx, id)
	if err != nil {
		return nil, err
	}

	if found {
		j.inherit(earlier)
	} else {
		j.startFresh(id)
	}

	return j, nil
}

// startFresh makes the job one that was never sent.
func (j *job) startFresh(id string) {
	j.placement = placement{Host: j.host.Name, ID: id, Split: j.command.Stderr != nil && !j.command.PTY, Marked: true}
	j.inherited = false
	j.unanswered = false
	j.openStreams()
}

// inherit makes the job one that an earlier process sent.
func (j *job) inherit(earlier placement) {
	j.placement = earlier
	j.inherited = true
	j.unanswered = true
	j.openStreams()
}

func (j *job) openStreams() {
	stdout := cmp.Or(j.command.Stdout, io.Discard)

	writers := []io.Writer{stdout}
	if j.Split {
		writers = append(writers, cmp.Or(j.command.Stderr, stdout))
	}

	j.said = tail.New(longestComplaint)
	j.streams = nil

	for _, writer := range writers {
		// Without a start mark, sudo's words are among the command's.
		if !j.Marked {
			writer = io.MultiWriter(writer, j.said)
		}

		opened := newGate("\x01"+j.startMark(), writer, j.said)
		opened.open.Store(!j.Marked)

		j.streams = append(j.streams, &stream{to: opened, endMark: []byte("\x01" + j.endMark())})
	}
}

// The start mark is short, since the agent reads a short output a byte at a time.
func (j *job) startMark() string { return "S" + j.spool.ledger.derive("start", j.Host, j.ID)[:11] }
func (j *job) endMark() string   { return j.spool.ledger.derive("mark", j.Host, j.ID) }
func (j *job) path() string      { return j.Spool + "/" + j.ID }
func (j *job) exitCode() int     { return j.streams[0].code }

// runDetached returns nil once the whole output and the exit code are here.
func (j *job) runDetached(ctx context.Context) error {
	mustSend := !j.inherited

	for {
		answered := false

		if mustSend {
			a, err := j.place(ctx)
			if err != nil {
				return err
			}

			answered = j.send(ctx, a)
		}

		err := j.follow(ctx, answered)
		if !errors.Is(err, errNotStarted) {
			return err
		}

		switch {
		case answered:
			err = j.move()
		case !j.Marked:
			err = j.replaceUnmarked(ctx)
		default:
			err = nil
		}

		if err != nil {
			return err
		}

		mustSend = j.Marked
	}
}

// place returns the agent to send the job to, having recorded where it goes.
func (j *job) place(ctx context.Context) (*agent, error) {
	if j.unanswered {
		return j.reconnectInSameBoot(ctx)
	}

	for drops := 0; ; drops++ {
		a, err := j.host.connect(ctx, j.host.connectTimeout())
		if err != nil {
			return nil, err
		}

		err = j.recordPlacement(ctx, a)
		if err == nil {
			return a, nil
		}

		dropped := a.broken
		j.host.release(a)

		if !dropped {
			return nil, err
		}

		if ctx.Err() != nil || drops == maxFailuresInARow {
			return nil, j.host.Unreachable(err)
		}
	}
}

func (j *job) reconnectInSameBoot(ctx context.Context) (*agent, error) {
	a, err := j.reconnect(ctx)
	if err != nil {
		return nil, err
	}

	if a.bootID != j.BootID {
		j.host.release(a)
		return nil, j.rebooted()
	}

	return a, nil
}

func (j *job) recordPlacement(ctx context.Context, a *agent) error {
	dir, err := j.spool.ensure(ctx, a, j.command.Notify)
	if err != nil {
		return err
	}

	placed := j.placement
	placed.Spool = dir
	placed.BootID = a.bootID

	if err := j.spool.ledger.record(placed); err != nil {
		return err
	}

	j.placement = placed

	return nil
}

// move gives up a folder that refused the job. Another is safe only if no
// earlier request can still reach this one.
func (j *job) move() error {
	j.spool.giveUp(j.Spool)

	if j.unanswered || j.moved {
		j.ended = true
		reason := cmp.Or(strings.TrimSpace(j.refusal), "the folder was removed")

		return fmt.Errorf("cannot start a command on %s: the disk of %s is full or read-only: %s", j.Host, j.Spool, reason)
	}

	j.Spool = ""
	j.moved = true

	return nil
}

// replaceUnmarked calls off a request of the first release that has not arrived,
// and makes the job a new one in another folder. The two requests differ in
// their marks, so they must not race for one claim. If the old one wins, the job stays as it is.
func (j *job) replaceUnmarked(ctx context.Context) error {
	reply, err := j.host.query(ctx, fmt.Sprintf("st_refuse %[1]s; st_look %[1]s", sh.Quote(j.path())))
	if err != nil {
		return err
	}

	state := parseJobState(reply.text)

	switch {
	case reply.bootID != j.BootID:
		return j.rebooted()
	case !state.claimExists:
		return j.move()
	case state.refused:
		j.spool.giveUp(j.Spool)
		j.startFresh(j.ID)
	}

	return nil
}
