package remote

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/seatrial/seatrial/internal/sh"
	"github.com/seatrial/seatrial/internal/wait"
)

// terminalGrace is how long past its deadline a terminal is read, since the
// command may have ended in time while this process was stopped.
const terminalGrace = 500 * time.Millisecond

// runOnTerminal runs the command attached. Only its script goes through the spool.
func (j *job) runOnTerminal(ctx context.Context) error {
	if j.inherited {
		return fmt.Errorf("the command on %s had a terminal, and so ended with the earlier runner", j.Host)
	}

	line, err := j.prepareTerminal(ctx)
	if err != nil {
		return err
	}

	starting, cancel := context.WithTimeout(ctx, j.host.connectTimeout())
	defer cancel()

	process, err := j.host.Transport.StartOnTerminal(starting, line)
	if err != nil {
		return fmt.Errorf("opening a terminal on %s: %w", j.Host, err)
	}
	defer process.Close()

	return j.readTerminal(ctx, process)
}

// prepareTerminal claims the job and writes its files. It returns the line that runs them.
func (j *job) prepareTerminal(ctx context.Context) (string, error) {
	for {
		a, err := j.place(ctx)
		if err != nil {
			return "", err
		}

		text := newLaunch(j, a.commandShell)

		line := text.step
		if a.commandShell != a.loginShell {
			line = sh.Join("exec", a.commandShell, "-c", text.step)
		}

		j.refusal, err = a.text(ctx, "(st_claim "+sh.Join(j.path(), text.prepare)+" || echo refused)")
		j.host.release(a)

		if err != nil {
			j.ended = true
			return "", j.host.Unreachable(err)
		}

		if j.refusal == "" {
			return line, nil
		}

		if err := j.move(); err != nil {
			return "", err
		}
	}
}

func (j *job) readTerminal(ctx context.Context, process Process) error {
	output := j.streams[0]
	j.runningSince = time.Now()

	defer keepEndingInput(process)()
	defer context.AfterFunc(ctx, func() {
		time.AfterFunc(terminalGrace, func() { _ = process.Close() })
	})()

	var overdue atomic.Bool

	startTimer := time.AfterFunc(j.startLimit(), func() {
		if !output.to.open.Load() {
			overdue.Store(true)
			_ = process.Close()
		}
	})
	defer startTimer.Stop()

	_, err := io.Copy(output.to, process)
	if err == nil {
		output.code, err = process.Wait()
	}

	switch {
	case err == nil:
		output.ended = true
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case overdue.Load():
		return j.tooSlowToStart()
	default:
		return fmt.Errorf("a command with a terminal ends with its link to %s: %w", j.Host, err)
	}
}

// keepEndingInput types Ctrl-D each second: a terminal has no end of input, only a key that ends one read.
func keepEndingInput(process Process) (stop func()) {
	ctx, stop := context.WithCancel(context.Background())

	go func() {
		for wait.Sleep(ctx, time.Second) == nil {
			if _, err := process.Write([]byte{4}); err != nil {
				return
			}
		}
	}()

	return stop
}
