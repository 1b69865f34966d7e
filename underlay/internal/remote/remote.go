// Package remote runs a command on a host exactly once, whatever happens to
// the link or to this process.
//
// A [Host] keeps a few agents, which are long-lived shells that serve one
// request at a time. A [Spool] is one run's private folder on that host, and a
// job is one command in it. A [Ledger] records on this machine where each job
// was sent. The rules are:
//
//  1. A job is in the ledger before its request is sent (job.go).
//  2. Whoever creates the job's claim file runs the command, so a request that
//     arrives twice runs once (agent.sh).
//  3. A request is sent again only if there is no claim, in the same boot, and
//     the spool is intact (job_follow.go).
//  4. Output counts from a mark that the script prints as it starts, up to a
//     mark that carries its exit code. Without both there is no result (stream.go).
//  5. To call a job off, we take its claim, or note in it that we stop the
//     command. An exit code from before that note stands (job_stop.go).
package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
)

// Starter starts command lines on one host. Each call tries once.
type Starter interface {
	// Start gives a command line to the login shell, as `ssh host line` does. stderr may be nil.
	Start(ctx context.Context, line string, stderr io.Writer) (Process, error)
}

// Transport is the way to a [Host].
type Transport interface {
	Starter
	// StartOnTerminal is Start on a pseudo-terminal.
	StartOnTerminal(ctx context.Context, line string) (Process, error)
	// Reset makes the next call log in afresh.
	Reset()
}

// Process is a started command line. Close unblocks every other method, and kills nothing.
type Process interface {
	io.ReadWriteCloser
	CloseWrite() error
	Wait() (int, error)
}

var (
	// ErrStillRunning means that a command could not be shown to have ended.
	ErrStillRunning = errors.New("the command may still be running")
	// ErrLost means that something on the host took a command's result away.
	ErrLost = errors.New("the command left no exit code")
	// ErrKilled is the ErrLost of a command that was killed, as by a shutdown.
	ErrKilled = fmt.Errorf("%w: it was killed from outside", ErrLost)
	// ErrRebooted means that a command ended with its host's boot.
	ErrRebooted = errors.New("rebooted under the command")
)

// closeWith closes a process when ctx ends, unless the returned function was called first.
func closeWith(ctx context.Context, process Process) (stop func() bool) {
	return context.AfterFunc(ctx, func() { _ = process.Close() })
}
