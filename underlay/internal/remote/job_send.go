package remote

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/sh"
	"github.com/seatrial/seatrial/internal/wait"
)

// headBytes of output come back with the request itself.
const headBytes = 64 << 10

// send makes the request, whose reply comes when the command has ended.
// Meanwhile another agent fetches the output so far.
func (j *job) send(ctx context.Context, a *agent) (answered bool) {
	request := j.request(a)

	var refusal strings.Builder
	heads := make([]bytes.Buffer, len(j.streams))

	parts := []io.Writer{&refusal}
	for i := range heads {
		parts = append(parts, &heads[i])
	}

	asking, stopAsking := context.WithCancel(ctx)
	defer stopAsking()

	stopPolling := j.pollMeanwhile(ctx, stopAsking)
	err := a.ask(asking, request, parts...)

	stopPolling()
	j.host.release(a)

	if err != nil {
		j.unanswered = true

		if asking.Err() == nil {
			j.command.Notify(fmt.Sprintf("lost the link (%v); reconnecting", err))
		}

		return false
	}

	for i, s := range j.streams {
		s.writeHead(heads[i].Bytes())
	}

	j.refusal, _, j.unclaimed = strings.Cut(refusal.String(), "st_unclaimed")

	return true
}

// request runs the job, and then prints the start of each of its streams.
func (j *job) request(a *agent) string {
	function := "st_run "
	if j.Split {
		function = "st_run_split "
	}

	text := newLaunch(j, a.commandShell)
	request := j.spool.takeRemovals() + function + sh.Join(j.path(), text.prepare, j.endMark(), text.step)

	for i := range j.streams {
		request += fmt.Sprintf("%sst_head %s.%d %s %d", a.endOfPart(), sh.Quote(j.path()), i+1, j.endMark(), headBytes)
	}

	return request
}

// pollMeanwhile starts to poll unless the command is short. The job is the poller's until stop returns.
func (j *job) pollMeanwhile(ctx context.Context, giveUpReply func()) (stop func()) {
	waiting, stopWaiting := context.WithCancel(ctx)
	done := make(chan struct{})

	timer := time.AfterFunc(j.host.Pacer.firstPoll(), func() {
		defer close(done)

		if j.poll(ctx, waiting) {
			giveUpReply()
		}
	})

	return func() {
		stopWaiting()

		if !timer.Stop() {
			<-done
		}
	}
}

// poll fetches output until waiting ends. It reports whether the reply is no
// longer worth waiting for, as when only the first agent's link has stalled.
func (j *job) poll(ctx, waiting context.Context) (giveUp bool) {
	for waiting.Err() == nil {
		pause, giveUp := j.pollOnce(ctx, waiting)
		if giveUp {
			return true
		}

		if wait.Sleep(waiting, pause) == nil && j.complete() {
			return true
		}
	}

	return false
}

func (j *job) pollOnce(ctx, waiting context.Context) (pause time.Duration, giveUp bool) {
	pause = j.host.Pacer.pollInterval()

	a := j.host.takeIdle()
	if a == nil {
		a, _ = j.host.logIn(waiting, 0)
	}

	if a == nil {
		return 10 * pause, false // a step may have changed the login; do not get it locked
	}

	before := j.bytesRead()
	_, _ = j.look(ctx, a) // the next poll tries again
	j.host.release(a)

	// More has most likely been printed while this much was on its way.
	if j.bytesRead()-before > largeOutput && !j.complete() {
		pause = 0
	}

	return pause, a.bootID != j.BootID || j.writeError() != nil || j.startOverdue
}
