package steps

import (
	"context"
	"io"
	"time"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
)

// Env is what one try of an action works with. Its functions are safe for concurrent use.
type Env struct {
	// Hosts is the one host for [EachHost], and none for [Cluster].
	Hosts []*underlay.Host
	// Selected is how many hosts the whole step has.
	Selected int
	// Lab is every host of the lab, also those that are powered off.
	Lab []*underlay.Host
	// Networks are the lab's networks.
	Networks []scenarios.Network
	// Began is when the run began, by this machine's clock. A resume does not move it.
	Began time.Time
	// Kubernetes is nil where the scenario has no such section.
	Kubernetes *scenarios.Kubernetes
	// Log is the try's log file. Its last lines are shown on failure.
	Log io.Writer
	// Stream returns another way into Log, for output that is written at the same
	// time. It keeps a secret masked that the other output would cut in two.
	Stream func() io.Writer
	// Downloads, if set, is where files go in place of the local path that a step names.
	// It is in the run's folder, so they must be masked.
	Downloads string
	// Artifacts, if set, is the try's own folder for files that are kept with the run. The action
	// makes it, and masks what it puts there.
	Artifacts string
	// Once is set for a try of a monitor, which only looks. Its first call of Waiting fails it, with that as the reason.
	Once bool

	// Select returns the hosts that a selector matches, less those that are powered off.
	Select func(selector scenarios.Selector) ([]*underlay.Host, error)
	// Run runs a command exactly once, also across dropped links and a resumed
	// run, provided that the action makes the same calls in the same order. The
	// command gets the captured values. A nil Stdout means Log.
	Run func(ctx context.Context, host *underlay.Host, command underlay.Command) (exitCode int, err error)
	// Query is Run for a command that only reads, and so may be repeated.
	Query func(ctx context.Context, host *underlay.Host, command underlay.Command) (exitCode int, err error)
	// Remember calls find once, and gives a resumed try the same answer.
	Remember func(key string, find func() (string, error)) (string, error)
	// Checkpoint takes the snapshot that the action's review declared. The action returns its error as it is.
	Checkpoint func(ctx context.Context) error
	// Amend changes the hosts of later steps. A host that the lab has gains the given roles.
	// Any other becomes an ssh host, reached through the step's first host if the lab created that.
	Amend func(hosts []scenarios.Host, forget []string) error
	// Break makes a fault on a host, and has it healed when the step's group ends.
	Break func(ctx context.Context, host *underlay.Host, fault underlay.Fault) error
	// Heal ends the faults that the run has made on a host, and returns how many there were.
	Heal func(ctx context.Context, host *underlay.Host) (int, error)
	// Value returns a captured value, or an error if its step did not pass.
	Value func(name string) (string, error)
	// Capture stores a value for later steps.
	Capture func(name, value string)
	// IsSecret reports whether a value captured under this name must stay out of logs.
	IsSecret func(name string) bool
	// Mask hides a secret from all output from now on.
	Mask func(secret string)
	// Masked returns text as a log would hold it.
	Masked func(text string) string
	// CopyMasked is Masked for a stream. It returns how many bytes it read.
	CopyMasked func(to io.Writer, from io.Reader) (int64, error)
	// PreviousLogs returns the paths of the logs of the step before, by host.
	PreviousLogs func() map[string]string
	// Waiting says in one line what the action waits for. Repeats cost nothing.
	Waiting func(what string)
	// Warn records something that does not fail the step. Repeats are dropped.
	Warn func(message string)
	// Observe, if set, puts a table in the report. A later one of the same title replaces it.
	Observe func(table Table)
	// Tested, if set, puts a suite's cases in the result. It is called once, and told whether failed cases are the try's only fault.
	Tested func(cases []TestCase, onlyCasesFailed bool)
	// Attach, if set, keeps raw output that explains a failure among the run's diagnostics.
	Attach func(subject, title string, content []byte)
}

// Table is the last state of what a check looked at: a Title, Columns and Rows.
type Table = events.Table

// TestCase is a case of a suite: its Classname, Name, Status (passed, failed, error or skipped), Duration and Message.
type TestCase = events.TestCase

// Row is a line of a [Table]: its Cells, and whether it is Bad.
type Row = events.Row
