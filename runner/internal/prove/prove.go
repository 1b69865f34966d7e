// Package prove tests a scenario's checks: it breaks a lab that has passed them, and sees whether they still do.
package prove

import (
	"context"
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/runner/internal/execute"
	"github.com/seatrial/seatrial/runner/internal/journal"
	"github.com/seatrial/seatrial/runner/internal/plan"
)

const (
	// On a broken lab a check may take so many times as long as on a healthy one, and at least leastPatience.
	slowdown      = 3
	leastPatience = 10 * time.Second
	// Kubernetes dates a crash in whole seconds, so this much lies between one fault's traces and the next look.
	pause = time.Second
)

// Finding is what the checks made of a fault. The façade's, which has the same fields, documents them.
type Finding struct {
	Description string   `json:"description"`
	Noticed     bool     `json:"noticed"`
	By          []string `json:"by"`
	Suggestion  string   `json:"suggestion,omitempty"`
	Problem     string   `json:"problem,omitempty"`
}

// Prover goes through faults, on as many deployments as that takes.
type Prover struct {
	// Left has the faults that are yet to be tried.
	Left []Fault
	// Settle is the wait between a fault and verify. Timeout, if set, is the limit of each check.
	Settle, Timeout time.Duration
	Tell            func(Finding)

	executor *execute.Executor
	// healthy has the shortest time in which each check has passed.
	healthy map[stepid.ID]time.Duration
	// leftTraces means that the latest fault has a step which healing does not undo.
	leftTraces bool
}

// Try goes on until no fault is left, or until the lab may not have come back from one. It follows a verify that has passed.
func (p *Prover) Try(executor *execute.Executor) execute.Outcome {
	ctx := executor.Work // the scenario's deadline is for one deployment and one verify
	deployment := journal.Ask(executor.Journal, func(state *events.State) time.Duration { return state.Duration })

	executor.SkipDiagnostics = true
	p.executor = executor
	p.noteHealthy(nil)

	result := executor.BeginScenario(ctx)
	if !result.Status.Bad() {
		result = p.control(ctx)
	}

	for len(p.Left) > 0 && !result.Status.Bad() {
		p.leftTraces = false

		finding := p.try(ctx, p.Left[0])
		if ctx.Err() != nil {
			return execute.Stopped(ctx)
		}

		p.Left = p.Left[1:]
		p.Tell(finding)

		// A verify that passes would not show that the traces have gone, and they could add to the next fault.
		if p.leftTraces && !executor.CanRevert() {
			return execute.Passed
		}

		result = p.restore(ctx, deployment)
	}

	return result
}

// control runs verify as after a fault, but with none. One that fails whenever it is repeated would seem to notice them all.
func (p *Prover) control(ctx context.Context) execute.Outcome {
	before := p.durations()

	result := p.executor.ReverifyUntilFailure(ctx, p.limit)
	if result.Status.Bad() {
		result.Message = "verify did not pass a second time, with no fault made: " + result.Message

		return result
	}

	p.noteHealthy(before)

	return result
}

func (p *Prover) try(ctx context.Context, fault Fault) Finding {
	executor := p.executor
	finding := Finding{Description: executor.Plan().Secrets.String(fault.Description), By: []string{}}

	_ = wait.Sleep(ctx, pause) // the steps see an interrupt
	executor.ChecksSince = time.Now()

	problem := p.inject(ctx, fault)

	if problem == "" {
		_ = wait.Sleep(ctx, p.Settle)
		finding.By = p.failedChecks(executor.Reverify(ctx, p.limit))
	}

	// A fault that ended too early was no fair test.
	if healed := executor.HealWithin(stepid.Scenarios); healed.Status == events.Failed && problem == "" && len(finding.By) == 0 {
		problem = healed.Message
	}

	finding.Noticed = len(finding.By) > 0
	finding.Problem = executor.Plan().Secrets.String(problem)

	if !finding.Noticed && problem == "" {
		finding.Suggestion = executor.Plan().Secrets.String(fault.Suggestion)
	}

	return finding
}

// inject says why the fault could not be made, or returns "".
func (p *Prover) inject(ctx context.Context, fault Fault) string {
	executor := p.executor

	next, group, err := executor.Plan().WithFault(fault.Step, fault.Description)
	if err != nil {
		return err.Error()
	}

	executor.Adopt(next)

	p.leftTraces = cannotBeUndone(group)

	result := execute.Passed

	for _, node := range group.Steps {
		if result = executor.Run(ctx, node.ID); result.Status.Bad() {
			break
		}
	}

	executor.Journal.Append(events.Event{Type: events.StepEnded, Step: string(group.ID), Status: result.Status, Message: result.Message})

	hasRun := journal.AskOf(executor.Journal, group.ID, func(step *events.Step) bool { return step.Watching.Worked })
	if !hasRun && !result.Status.Bad() {
		return "it was skipped on all its hosts"
	}

	return result.Message
}

func cannotBeUndone(node *plan.Node) bool {
	// A host that has died comes back without what the steps have started on it.
	if action, isFault := node.Action.(faulty); isFault && action.Fault().Die {
		return true
	}

	if node.Action != nil {
		return !node.Lasts()
	}

	return slices.ContainsFunc(node.Steps, cannotBeUndone) || slices.ContainsFunc(node.Finally, cannotBeUndone)
}

func (p *Prover) limit(check *plan.Node) time.Duration {
	if p.Timeout > 0 {
		return p.Timeout
	}

	return max(leastPatience, slowdown*p.healthy[check.ID])
}

// failedChecks names a group only where none of its steps has failed, as when its monitor has.
func (p *Prover) failedChecks(result execute.Outcome) []string {
	failed := []string{}
	if !result.Status.Bad() {
		return failed
	}

	return journal.Ask(p.executor.Journal, func(state *events.State) []string {
		for _, step := range state.Steps {
			if step.Phase == stepid.Verify && step.Status.Bad() && !anyFailed(state.Within(step)) {
				failed = append(failed, step.ID)
			}
		}

		return failed
	})
}

func anyFailed(steps []*events.Step) bool {
	for _, step := range steps {
		if step.Status.Bad() {
			return true
		}
	}

	return false
}

// restore reverts the lab where it has a snapshot, and waits for verify to pass. Waiting longer than a deployment takes would gain nothing.
func (p *Prover) restore(ctx context.Context, deployment time.Duration) execute.Outcome {
	executor := p.executor

	result := executor.BeginScenario(ctx)
	if result.Status.Bad() {
		return result
	}

	patience := max(leastPatience, deployment, p.Timeout)
	giveUp := time.Now().Add(patience)

	for wait.Sleep(ctx, pause) == nil {
		before := p.durations()
		executor.ChecksSince = time.Now()

		result = executor.ReverifyUntilFailure(ctx, func(check *plan.Node) time.Duration { return max(time.Until(giveUp), p.limit(check)) })
		if !result.Status.Bad() {
			p.noteHealthy(before)

			return result
		}

		if time.Now().After(giveUp) {
			return result
		}
	}

	return execute.Stopped(ctx)
}

// durations returns how long each check has run in all.
func (p *Prover) durations() map[stepid.ID]time.Duration {
	return journal.Ask(p.executor.Journal, func(state *events.State) map[stepid.ID]time.Duration {
		all := map[stepid.ID]time.Duration{}

		for _, step := range state.Steps {
			if step.Phase == stepid.Verify {
				all[step.Place()] = step.Duration
			}
		}

		return all
	})
}

func (p *Prover) noteHealthy(before map[stepid.ID]time.Duration) {
	if p.healthy == nil {
		p.healthy = map[stepid.ID]time.Duration{}
	}

	for id, total := range p.durations() {
		if shortest, known := p.healthy[id]; !known || total-before[id] < shortest {
			p.healthy[id] = total - before[id]
		}
	}
}
