package execute

import (
	"context"
	"fmt"
	"time"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/runner/internal/plan"
)

// try names one try of a step.
type try struct {
	node *plan.Node
	key  string
	// host is empty for a try of a group, or on all hosts together.
	host   string
	serial int
	// attaches means that an earlier process began the try.
	attaches bool
}

// report is how a try ended.
type report struct {
	Outcome
	exitCode             *int
	output               string
	clue                 events.Clue
	beforeAction, logCut bool
}

// JobPrefix starts the id of each command of a try. A host lets each id run once.
func JobPrefix(key string, serial int) string { return fmt.Sprintf("%s-%d-", key, serial) }

// tries tries a step, on one host or on all, until it passes or may not try again.
func (e *Executor) tries(ctx context.Context, node *plan.Node, host string, attempt func(try) report) Outcome {
	key := e.key(node)

	for {
		unit := e.Journal.Unit(node.ID, host)
		if unit.Status != "" {
			return outcomeOf(unit)
		}

		if !awaitTurn(ctx, unit) {
			return stoppedAfter(ctx, unit)
		}

		next := try{node: node, key: key, host: host, serial: unit.Serial, attaches: unit.Open}
		if !next.attaches {
			next.serial++
		}

		if node.Group && !next.attaches && unit.Used > 0 {
			e.resetWithin(node)
		}

		// What is not on record could run twice, so it does not run.
		if !e.Journal.Append(events.Event{Type: events.TryStarted, Step: string(node.ID), Host: host, Try: next.serial, Log: next.logName()}) {
			return Stopped(ctx)
		}

		if !e.endTry(ctx, next, attempt(next)) {
			return Stopped(ctx)
		}
	}
}

// awaitTurn waits out the pause after the last try. It reports whether the next may start.
func awaitTurn(ctx context.Context, unit events.Unit) bool {
	if ctx.Err() != nil {
		return false
	}

	return unit.NextTry.IsZero() || wait.Sleep(ctx, time.Until(unit.NextTry)) == nil
}

func stoppedAfter(ctx context.Context, unit events.Unit) Outcome {
	result := Stopped(ctx)
	if unit.Message != "" {
		result.Message += "; the last try: " + unit.Message
	}

	return result
}

// endTry records how a try ended and whether another follows. It reports whether that is stored.
func (e *Executor) endTry(ctx context.Context, ended try, result report) bool {
	node := ended.node
	event := events.Event{
		Type: events.TryEnded, Step: string(node.ID), Host: ended.host, Try: ended.serial,
		Status: result.Status, Message: result.Message, ExitCode: result.exitCode, Output: result.output, Clue: result.clue,
		StillRunning: result.stillRunning, BeforeAction: result.beforeAction, LogCut: result.logCut,
	}

	if result.Status == events.Skipped {
		event.Excuse = result.excuse
		event.When = result.when
	}

	if result.Status.Bad() && !result.stillRunning && ctx.Err() == nil {
		if pause, again := e.nextPause(node, ended.host); again {
			event.RetryIn = new(pause.Seconds())
		}
	}

	if !e.Journal.Append(event) {
		return false
	}

	e.forgetLocal(ended)

	if ended.host != "" {
		e.hosts[ended.host].Forget(JobPrefix(ended.key, ended.serial))
	}

	return true
}

// nextPause returns the wait before another try, or false if the step has none left.
func (e *Executor) nextPause(node *plan.Node, host string) (time.Duration, bool) {
	unit := e.Journal.Unit(node.ID, host)

	return node.Tries.Pause(unit.Used, time.Since(unit.FirstTry))
}
