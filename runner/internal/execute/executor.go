// Package execute runs a plan's steps on a lab that is up.
//
// It keeps no count of its own: all that it knows of earlier tries is in the
// journal. A first run, a retry and a resume are therefore one code path.
package execute

import (
	"cmp"
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/runner/internal/journal"
	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/runner/internal/private"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
)

// Config is what an executor works with.
type Config struct {
	// Dir is the run's folder.
	Dir     string
	Journal *journal.Journal
	Feed    *journal.Feed
	Private *private.State
	Lab     *underlay.Lab
	// Pause, if set, is asked what to do about a failure that would end the run.
	Pause func(context.Context, Failure) Choice
	// Reread, if set, is asked before a retry at the pause whether the files were edited. Its error refuses the edit.
	Reread func() (edited bool, err error)
	// Work ends at an interrupt, but not at the run's deadline. Cleanup is the context of every finally.
	Work, Cleanup context.Context
	// SkipDiagnostics is for tests that make thousands of runs fail.
	SkipDiagnostics bool
	// OutlineHosts gives hosts as `plan --json` has them.
	OutlineHosts func([]scenarios.Host) json.RawMessage
}

// Executor runs the steps of one run.
type Executor struct {
	Config
	// ChecksSince, if set, stands in for the run's start, so that checks do not blame one fault's traces on the next.
	ChecksSince time.Time

	current atomic.Pointer[plan.Plan]
	// hosts changes only in an inventory step, which never runs beside another.
	hosts     map[string]*underlay.Host
	diagnosis *diagnosis
	// deployed is set once the first Scenario has begun.
	deployed *deployment
	pausing  sync.Mutex
	// editedAt is the paused step, once its retry has found the files edited.
	editedAt atomic.Pointer[stepid.ID]
	// beforeCleanup is how Deploy ended, once it has.
	beforeCleanup Outcome
	faults        faults
	// checkLimit is set while verify is run again.
	checkLimit CheckLimit
}

// New returns an executor for the plan that the journal holds.
func New(config Config, planned *plan.Plan) *Executor {
	executor := &Executor{Config: config, hosts: map[string]*underlay.Host{}}
	executor.diagnosis = &diagnosis{executor: executor}
	executor.current.Store(planned)
	executor.indexHosts()

	return executor
}

func (e *Executor) indexHosts() {
	for _, host := range e.Lab.Hosts {
		e.hosts[host.Name] = host
	}
}

// Plan returns the plan as it is now.
func (e *Executor) Plan() *plan.Plan { return e.current.Load() }

// Adopt goes on with a new plan, and records how it differs.
func (e *Executor) Adopt(next *plan.Plan) {
	if change := next.ChangeFrom(e.Plan(), e.Private.Key); change != nil {
		for i, step := range change.Steps {
			change.Steps[i].Key = journal.Ask(e.Journal, func(state *events.State) string {
				if known := state.Step(step.ID); known != nil {
					return known.Key
				}

				return state.NewKey(step.ID)
			})
		}

		e.Journal.Append(events.Event{Type: events.Replanned, Change: change})
	}

	e.current.Store(next)
}

// Deploy runs steps, verify and the Scenarios, each only if all before it has passed.
func (e *Executor) Deploy(ctx context.Context) Outcome {
	e.healLeftovers(ctx)
	defer e.healForEdit()

	result := e.sequence(ctx, e.Plan().Phase(stepid.Steps), stopAtFailure)
	if result.Status.Bad() {
		return result
	}

	result = e.sequence(ctx, e.Plan().Phase(stepid.Verify), runAll)
	if result.Status.Bad() {
		return result
	}

	return e.runScenarios(ctx)
}

// CleanUp follows Deploy, however that ended: it collects diagnostics, and runs on_failure and finally.
func (e *Executor) CleanUp(result Outcome) Outcome {
	e.diagnosis.atEnd(result)
	e.beginCleanup(result)

	if result.Status.Bad() && e.Work.Err() == nil {
		e.sequence(e.Work, e.Plan().Phase(stepid.OnFailure), runAll)
	}

	cleaned := e.withHealing("", e.Plan().Phase(stepid.Finally))
	if !result.Status.Bad() {
		result = cleaned
	}

	if e.Work.Err() != nil && result.Status != events.Interrupted {
		ended := Stopped(e.Work)
		result.Status = ended.Status
		result.Message = cmp.Or(result.Message, ended.Message)
	}

	return result
}

// key returns the name under which a step's commands, logs and values are kept.
func (e *Executor) key(node *plan.Node) string {
	return journal.AskOf(e.Journal, node.ID, func(step *events.Step) string { return step.StableKey() })
}

func (e *Executor) hostsNamed(names []string) []*underlay.Host {
	hosts := make([]*underlay.Host, len(names))
	for i, name := range names {
		hosts[i] = e.hosts[name]
	}

	return hosts
}
