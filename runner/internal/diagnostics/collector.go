package diagnostics

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

const (
	failureLimit = time.Minute
	// Families get less, so that the hosts that they involve can still be visited.
	familyLimit = 45 * time.Second
	passLimit   = 10 * time.Second
)

// Collector gathers the diagnostics of one run.
type Collector struct {
	Folder *Folder
	// Kinds is the whole catalog's.
	Kinds    []steps.Kind
	Scenario *scenarios.Scenario
	// Lab is the hosts that have not been forgotten, also those that are powered off.
	Lab []*underlay.Host
	// Match returns those among them that a selector matches. It is called from several goroutines.
	Match func(scenarios.Selector) []*underlay.Host
}

// Failure is what is to be explained. All but Message is empty where no step is to blame.
type Failure struct {
	Kind    string
	Action  steps.Action
	Message string
	// Hosts are those that the step failed on, or else all that it had.
	Hosts []*underlay.Host
	// Lost names those among them that it could not reach.
	Lost map[string]bool
}

// Result is what was gathered. All of it is masked.
type Result struct {
	Tables   []events.Table
	Evidence []events.Evidence
}

// AtFailure asks the families and visits the hosts, for at most a minute.
// planned holds the keys of the kinds that the scenario uses.
func (c Collector) AtFailure(ctx context.Context, failure Failure, planned map[string]bool) Result {
	ctx, cancel := context.WithTimeout(ctx, failureLimit)
	defer cancel()

	families := c.families(func(kind steps.Kind) bool { return kind.Diagnostics.Always || planned[kind.Key] })
	tour := &tour{Collector: c, families: families, lost: failure.Lost}

	// The step's own hosts need not wait for the families.
	var fromHosts []events.Evidence
	var visiting sync.WaitGroup
	if len(failure.Hosts) > 0 {
		visiting.Go(func() { fromHosts = tour.visit(ctx, failure.Hosts) })
	}

	found, involved := c.ask(ctx, familyLimit, families, failure, func(d *steps.Diagnostics) hook { return d.AtFailure })
	visiting.Wait()

	if len(failure.Hosts) == 0 && len(involved) == 0 {
		involved = c.Lab
	}

	found.Evidence = slices.Concat(found.Evidence, fromHosts, tour.visit(ctx, involved))

	return found
}

// AfterPass returns the tables that the families record of a run that passed, within 10 seconds.
// passed holds the keys of the kinds of which a step passed.
func (c Collector) AfterPass(ctx context.Context, passed map[string]bool) []events.Table {
	c.Folder = &Folder{Secrets: c.Folder.Secrets, keepsNothing: true}

	families := c.families(func(kind steps.Kind) bool { return passed[kind.Key] || kind.Diagnostics.EveryPass })
	found, _ := c.ask(ctx, passLimit, families, Failure{}, func(d *steps.Diagnostics) hook { return d.AfterPass })

	return found.Tables
}

// family is the diagnostics that some kinds share, named after the first of them.
type family struct {
	*steps.Diagnostics
	name string
}

func (c Collector) families(wanted func(steps.Kind) bool) []family {
	var families []family

	for _, kind := range c.Kinds {
		known := slices.ContainsFunc(families, func(f family) bool { return f.Diagnostics == kind.Diagnostics })
		if kind.Diagnostics != nil && !known && wanted(kind) {
			families = append(families, family{kind.Diagnostics, kind.Key})
		}
	}

	return families
}
