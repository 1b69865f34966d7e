package execute

import (
	"context"
	"time"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/runner/internal/plan"
)

// CheckLimit returns how long a check may take with all its tries.
type CheckLimit func(*plan.Node) time.Duration

// Reverify runs all of verify again.
func (e *Executor) Reverify(ctx context.Context, limit CheckLimit) Outcome {
	return e.reverify(ctx, limit, runAll)
}

// ReverifyUntilFailure is [Executor.Reverify] for a caller who asks only whether all is well.
func (e *Executor) ReverifyUntilFailure(ctx context.Context, limit CheckLimit) Outcome {
	return e.reverify(ctx, limit, stopAtFailure)
}

func (e *Executor) reverify(ctx context.Context, limit CheckLimit, then afterFailure) Outcome {
	reset := events.Event{Type: events.StepsReset}

	for _, node := range e.Plan().Nodes {
		if node.Phase == stepid.Verify {
			reset.Steps = append(reset.Steps, string(node.ID))
		}
	}

	e.Journal.Append(reset)

	e.checkLimit = limit
	defer func() { e.checkLimit = nil }()

	return e.sequence(ctx, e.Plan().Phase(stepid.Verify), then)
}

// withCheckLimit bounds an action, or a group that retries, while verify is run again.
func (e *Executor) withCheckLimit(ctx context.Context, node *plan.Node) (context.Context, context.CancelFunc) {
	if e.checkLimit == nil || node.Group && node.Retry == nil {
		return ctx, func() {}
	}

	limit := e.checkLimit(node)

	return context.WithTimeoutCause(ctx, limit, LimitError("not passed after "+plain.Duration(limit)))
}
