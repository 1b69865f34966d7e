package execute

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/runner/internal/journal"
	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/underlay"
)

// A host that has died must boot within this.
const healLimit = 10 * time.Minute

// What the private state holds about a step's fault on a host.
const (
	// inForce stays when the fault's group ends, since a resume may open that group again.
	inForce = "in force"
	lapsed  = "lapsed"
	// healedBy is a format for the key, the round and the batch of a heal step.
	healedBy = "healed by %s %d %d"
)

// madeFault is a fault that this process has made and not healed.
type madeFault struct {
	step       stepid.ID
	host, what string
	// memory is its key in the private state.
	memory string
	heal   func(context.Context) error
}

// faults is safe for concurrent use.
type faults struct {
	mu   sync.Mutex
	made []madeFault
}

func (f *faults) add(fault madeFault) {
	f.mu.Lock()
	defer f.mu.Unlock()

	f.made = append(f.made, fault)
}

func (f *faults) has(memory string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()

	return slices.ContainsFunc(f.made, func(fault madeFault) bool { return fault.memory == memory })
}

// take returns the latest first, since it may stand in the way of healing an earlier one.
func (f *faults) take(wanted func(madeFault) bool) []madeFault {
	f.mu.Lock()
	defer f.mu.Unlock()

	var taken []madeFault

	for _, fault := range slices.Backward(f.made) {
		if wanted(fault) {
			taken = append(taken, fault)
		}
	}

	f.made = slices.DeleteFunc(f.made, wanted)

	return taken
}

func (e *Executor) faultMemory(node *plan.Node, host string) string {
	step := e.Journal.Step(node.ID)

	return fmt.Sprintf("fault %s#%d %s", step.StableKey(), step.Round, host)
}

// makeFault is steps.Env.Break.
func (a *attempt) makeFault(ctx context.Context, host *underlay.Host, fault underlay.Fault) error {
	e := a.executor
	made := madeFault{step: a.node.ID, host: host.Name, what: fault.String(), memory: e.faultMemory(a.node, host.Name)}

	if e.faults.has(made.memory) {
		return nil
	}

	if !e.Journal.Append(events.Event{Type: events.FaultMade, Step: string(made.step), Host: made.host, Message: made.what}) {
		return journal.ErrUnwritable
	}

	heal, err := host.Break(ctx, fault)
	if err != nil {
		return fmt.Errorf("cannot make the fault: %w", err)
	}

	if heal == nil {
		return nil
	}

	made.heal = heal
	e.faults.add(made)

	return e.Private.Values.Memorize(made.memory, inForce)
}

// healHost is steps.Env.Heal.
func (a *attempt) healHost(ctx context.Context, host *underlay.Host) (int, error) {
	e := a.executor
	taken := e.faults.take(func(fault madeFault) bool { return fault.host == host.Name })

	healer := journal.AskOf(e.Journal, a.node.ID, func(step *events.Step) string {
		return fmt.Sprintf(healedBy, step.StableKey(), step.Round, step.CurrentBatch())
	})

	var errs []error

	for _, fault := range taken {
		errs = append(errs, e.Private.Values.Memorize(fault.memory, healer))

		if err := e.heal(ctx, fault); err != nil {
			errs = append(errs, err, e.keepUnhealed(fault, err))
		}
	}

	return len(taken), errors.Join(errs...)
}

// keepUnhealed leaves a fault to the heal step's next try, and to the end of its group. One that has lapsed fails both.
func (e *Executor) keepUnhealed(fault madeFault, why error) error {
	if errors.Is(why, underlay.ErrFaultLapsed) {
		fault.heal = func(context.Context) error { return underlay.ErrFaultLapsed }
		e.faults.add(fault)

		return nil
	}

	e.faults.add(fault)

	return e.Private.Values.Memorize(fault.memory, inForce)
}

func (e *Executor) heal(ctx context.Context, fault madeFault) error {
	ctx, cancel := context.WithTimeout(ctx, healLimit)
	defer cancel()

	err := fault.heal(ctx)
	if err == nil {
		e.Journal.Append(events.Event{Type: events.FaultHealed, Step: string(fault.step), Host: fault.host, Message: fault.what})

		return nil
	}

	if errors.Is(err, underlay.ErrFaultLapsed) {
		err = errors.Join(err, e.Private.Values.Memorize(fault.memory, lapsed))
	}

	return fmt.Errorf("healing the fault of step %s on %s (%s): %w", fault.step, fault.host, fault.what, err)
}

// HealWithin ends the faults that a group holds, or with "" all of the run's.
func (e *Executor) HealWithin(group stepid.ID) Outcome {
	result := Passed

	for _, fault := range e.faults.take(func(fault madeFault) bool { return group == "" || group.Holds(fault.step) }) {
		if err := e.heal(e.Cleanup, fault); err != nil {
			e.Journal.Warn(fault.step, fault.host, err.Error())

			result = Worse(result, outcomeOfError(e.Cleanup, e.Cleanup, err))
		}
	}

	return result
}

// withHealing runs cleanup steps on a healed lab, and heals what they break themselves.
func (e *Executor) withHealing(group stepid.ID, finally []*plan.Node) Outcome {
	result := e.HealWithin(group)
	result = Worse(result, e.sequence(e.Cleanup, finally, runAll))

	return Worse(result, e.HealWithin(group))
}

// healForEdit leaves nothing to the executor that takes over after an edit, which makes again the faults that it needs.
func (e *Executor) healForEdit() {
	if e.GivesWayToEdit() {
		e.HealWithin("")
	}
}

// healLeftovers ends what a killed run has left on the lab, before a step can meet it.
func (e *Executor) healLeftovers(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, healLimit)
	defer cancel()

	hosts, err := e.Lab.Heal(ctx)
	if err != nil {
		e.Journal.Warn("", "", "a fault that an earlier run has left could not be healed: "+err.Error())
	}

	for _, host := range hosts {
		e.Journal.Append(events.Event{Type: events.FaultHealed, Host: host, Message: "what an earlier run had left"})
	}
}

// remakeFaults brings back the faults of a step whose result a resume keeps, or the steps after it would pass without them.
func (e *Executor) remakeFaults(ctx context.Context, node *plan.Node) Outcome {
	if !node.Lasts() {
		return Passed
	}

	for _, host := range e.hostsNamed(e.Journal.Step(node.ID).Hosts) {
		memory := e.faultMemory(node, host.Name)

		switch state, _ := e.Private.Values.Recall(memory); {
		case state == lapsed:
			return failed("step %s (%s) at %s: its fault on %s ended too early, so the steps after it prove nothing; `seatrial resume --from %[1]s` runs them again",
				node.ID, node.Description, node.Source, host.Name)
		case !e.isStillOwed(state) || e.faults.has(memory) || host.Off():
			continue
		}

		e.Journal.Append(e.remakeWarning(node, host.Name))

		if err := e.remakeFault(ctx, node, host); err != nil {
			return failed("step %s (%s) at %s: %s: %v", node.ID, node.Description, node.Source, host.Name, err)
		}
	}

	return Passed
}

// remakeWarning has a caveat where a command went on after the runner's end, and so without the fault.
func (e *Executor) remakeWarning(node *plan.Node, host string) events.Event {
	warning := events.Event{Type: events.Warning, Step: string(node.ID), Host: host, Message: "the fault had ended with the run, and is made again"}

	underWay := journal.Ask(e.Journal, func(state *events.State) string {
		for _, step := range state.Steps {
			if step.HasOpenTry() && step.ID != string(node.ID) {
				return step.ID
			}
		}

		return ""
	})

	if underWay != "" {
		warning.Message += "; step " + underWay + " was under way, and may have run without it"
		warning.Caveats = []string{events.Unchecked}
	}

	return warning
}

// isStillOwed reports whether a fault should be in force. A heal step that runs again has not healed it yet.
func (e *Executor) isStillOwed(memory string) bool {
	var key string
	var round, batch int

	if _, err := fmt.Sscanf(memory, healedBy, &key, &round, &batch); err != nil {
		return memory == inForce
	}

	return journal.Ask(e.Journal, func(state *events.State) bool {
		healer := state.Keyed(key)

		return healer == nil || healer.Round != round && healer.CurrentBatch() <= batch
	})
}

func (e *Executor) remakeFault(ctx context.Context, node *plan.Node, host *underlay.Host) error {
	ctx, cancel := context.WithTimeout(ctx, node.Limit())
	defer cancel()

	hosts := []*underlay.Host{host}
	a := e.unrecordedAttempt(node, hosts, e.unfiledLog())

	if err := a.expand(hosts); err != nil {
		return err
	}

	return a.action.Run(ctx, a.env(hosts))
}
