package execute

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/captured"
	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/runner/internal/journal"
	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/runner/internal/values"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

// env is what the action works with.
func (a *attempt) env(hosts []*underlay.Host) *steps.Env {
	executor := a.executor
	current := executor.Plan()

	env := &steps.Env{
		Hosts: hosts, Selected: len(executor.Journal.Step(a.node.ID).Hosts), Lab: executor.Lab.Hosts, Kubernetes: current.Scenario.Kubernetes,
		Log: a.log.stream(), Stream: a.log.stream, PreviousLogs: a.previousLogs,
		Select: a.selectHosts, Run: a.runOnce, Query: a.query, Remember: a.remember,
		Checkpoint: a.checkpoint, Amend: a.amend, Break: a.makeFault, Heal: a.healHost, Artifacts: a.artifactsDir(), Tested: a.recordCases,
		Value: a.value, Capture: a.capture, IsSecret: a.isSecret,
		Mask: a.mask, Masked: current.Secrets.String, CopyMasked: current.Secrets.Copy,
		Waiting: a.waitFor, Warn: a.warn, Observe: a.observe, Attach: executor.diagnosis.attacher(a.node),
	}

	env.Networks = executor.Lab.State().Networks
	env.Began = journal.Ask(executor.Journal, func(state *events.State) time.Time { return cmp.Or(executor.ChecksSince, state.Started) })

	if current.Underlay.Rehearsal {
		env.Downloads, _ = filepath.Abs(filepath.Join(executor.Dir, "downloads")) // the folder has been opened by this path
	}

	return env
}

func (a *attempt) selectHosts(selector scenarios.Selector) ([]*underlay.Host, error) {
	selected, err := a.executor.selectHosts(a.node, selector, never)

	return slices.DeleteFunc(selected.hosts, (*underlay.Host).Off), err
}

func (a *attempt) query(ctx context.Context, host *underlay.Host, command underlay.Command) (int, error) {
	return a.command(ctx, host, "", command)
}

func (a *attempt) remember(key string, find func() (string, error)) (string, error) {
	return a.executor.Private.Values.Remember(a.prefix+a.host+" "+key, find)
}

func (a *attempt) value(name string) (string, error) {
	return captured.Expand("${"+name+"}", plan.Lookup(a.values(a.executor.hosts[a.host])))
}

func (a *attempt) capture(name, value string) {
	if a.isSecret(name) {
		a.mask(value)
	}

	round := a.executor.Journal.Step(a.node.ID).Round
	a.store(values.Record{Capture: name, Step: a.key, Round: round, Host: a.host, Value: []byte(value)})
}

func (a *attempt) isSecret(name string) bool {
	return mask.IsSecretName(name) || slices.Contains(a.executor.Plan().Scenario.Secrets, name)
}

func (a *attempt) mask(secret string) { a.store(values.Record{Secret: true, Value: []byte(secret)}) }

func (a *attempt) store(record values.Record) {
	if err := a.executor.Private.Values.Put(record); err != nil {
		a.mu.Lock()
		defer a.mu.Unlock()

		a.storeErr = err
	}
}

func (a *attempt) observe(table steps.Table) {
	a.executor.Journal.Append(events.Event{Type: events.Observed, Step: string(a.node.ID), Table: &table})
}

// previousUnits returns the tries of the step before that have run, by host.
func (a *attempt) previousUnits() map[string]events.Unit {
	log := a.executor.Journal
	previous := a.node.Previous.ID
	units := map[string]events.Unit{}

	for _, host := range append([]string{""}, log.Step(previous).Hosts...) {
		if unit := log.Unit(previous, host); unit.Log != "" && unit.Status != "" && unit.Status != events.Skipped {
			units[host] = unit
		}
	}

	return units
}

func (a *attempt) previousLogs() map[string]string {
	logs := map[string]string{}
	for host, unit := range a.previousUnits() {
		logs[host] = filepath.Join(a.executor.Dir, unit.Log)
	}

	return logs
}

// checkPreviousLogs keeps a check from finding that a log lacks what was never written to it.
func (a *attempt) checkPreviousLogs() error {
	if !a.node.ReadsPrevious {
		return nil
	}

	for _, unit := range a.previousUnits() {
		if unit.LogCut {
			return fmt.Errorf("the output of the step before cannot be judged, since %s could not be written whole", unit.Log)
		}
	}

	return nil
}
