package execute

import (
	"context"
	"errors"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/runner/internal/plan"
)

const (
	// deployedSnapshot is what each Scenario starts from. No checkpoint can have this name.
	deployedSnapshot = "@deployed"
	// The private state holds nothing under that name while the snapshot is good, and this once it may be out of date.
	outdated = "outdated"
)

// deployment is the part of the deployed state that no snapshot holds.
type deployment struct {
	plan  *plan.Plan
	saved bool
}

// runScenarios runs every Scenario, each from the deployed state where the lab can go back to it.
func (e *Executor) runScenarios(ctx context.Context) Outcome {
	result := Passed
	all := e.Plan().Phase(stepid.Scenarios)

	for _, scenario := range all {
		if e.GivesWayToEdit() {
			return putOff
		}

		if scenario.LeftOut == "" && ctx.Err() == nil && len(all) > 1 {
			if begun := e.BeginScenario(ctx); begun.Status.Bad() {
				return Worse(result, begun)
			}
		}

		result = Worse(result, e.sequence(ctx, []*plan.Node{scenario}, stopAtFailure))
	}

	return result
}

// BeginScenario saves the deployed state before the first of several Scenarios, and goes back to it before each other.
func (e *Executor) BeginScenario(ctx context.Context) Outcome {
	// A program's test has no end of its own at which its faults would.
	if healed := e.HealWithin(stepid.Scenarios); healed.Status.Bad() {
		return healed
	}

	var err error

	switch {
	case e.deployed == nil:
		err = e.saveDeployed(ctx)
	case e.deployed.saved:
		e.Adopt(e.Plan().WithInventoryOf(e.deployed.plan))
		err = e.revertToDeployed(ctx)
	}

	switch {
	case err == nil:
		return Passed
	case ctx.Err() != nil:
		return Stopped(ctx)
	default:
		return Outcome{Status: events.Error, Message: "the Scenarios cannot start from the deployed state: " + err.Error()}
	}
}

// CanRevert reports whether [Executor.BeginScenario] brings the deployed state back.
func (e *Executor) CanRevert() bool { return e.deployed != nil && e.deployed.saved }

func (e *Executor) saveDeployed(ctx context.Context) error {
	if err := e.Lab.CanSnapshot(ctx); errors.Is(err, errors.ErrUnsupported) {
		e.Journal.Warn("", "", "the Scenarios share the lab, and each sees what the earlier ones did: "+err.Error())
		e.deployed = &deployment{}

		return nil
	}

	if err := e.Lab.Snapshot(ctx, deployedSnapshot, nil); err != nil {
		return err
	}

	e.deployed = &deployment{plan: e.Plan(), saved: true}

	return e.Private.Values.Memorize(deployedSnapshot, "")
}

func (e *Executor) revertToDeployed(ctx context.Context) error {
	err := e.Lab.Revert(ctx, deployedSnapshot)

	state := e.Lab.State()
	e.Journal.Append(events.Event{Type: events.LabReverted, Lab: &events.Lab{Name: state.Name, ID: state.ID}})

	return err
}

// UndoScenarios takes a resumed run's lab back to the deployed state, if Scenarios have run on it.
func (e *Executor) UndoScenarios(ctx context.Context) error {
	store := e.Private.Values

	if mark, saved := store.Recall(deployedSnapshot); !saved || mark == outdated {
		return nil
	}

	if err := e.revertToDeployed(ctx); err != nil {
		return err
	}

	// The resume may deploy more.
	return store.Memorize(deployedSnapshot, outdated)
}
