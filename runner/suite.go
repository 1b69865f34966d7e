package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/runner/internal/lifecycle"
	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/runner/internal/suite"
	"github.com/seatrial/seatrial/scenarios"
)

// Suite is the runs that some files and folders stand for.
type Suite struct {
	Entries []SuiteEntry
	// LeftOut names what was found and is not run, in a line for each reason.
	LeftOut []string
	// Waits says that the runs wait for leased machines, so that those with any_of may start side by side.
	Waits bool

	// several says that each run needs a folder of its own, and oneLab that they share a lab that is up.
	several, oneLab bool
}

// SuiteEntry is one run of a suite: a scenario or one cell of it, step files, or the features of one deployment.
type SuiteEntry struct {
	Files []string
	Plan  *Plan
}

// PrepareSuite is [Catalog.Prepare] for an input whose Files are any scenarios and folders. A file with a matrix
// has an entry for each cell that Only picks. Each plan's Problems say whether it is sound.
// The suite is never nil: with an error, it has only LeftOut.
func (c Catalog) PrepareSuite(input Input, purpose Purpose) (*Suite, error) {
	found, err := suite.Gather(input.Files, suite.Planner[cells]{
		Prepare:  func(files ...string) suite.Member[cells] { return c.prepareMember(input, purpose, files) },
		HasSteps: func(path string) bool { return c.rendersToScenario(input, path) },
	})
	if err == nil {
		err = checkOnly(found.Members, input.Only)
	}

	if err != nil {
		return &Suite{LeftOut: found.LeftOut.Lines()}, err
	}

	s := &Suite{LeftOut: found.LeftOut.Lines(), several: found.Several, oneLab: input.Lab != nil}
	for _, member := range found.Members {
		s.add(member)
	}

	return s, nil
}

func (s *Suite) add(member suite.Member[cells]) {
	s.several = s.several || len(member.Plan.all) > 0

	if len(member.Plan.picked) == 0 {
		s.LeftOut = append(s.LeftOut, "not run, since --only picks none of its cells: "+strings.Join(member.Files, ", "))
	}

	for _, plan := range member.Plan.picked {
		s.Entries = append(s.Entries, SuiteEntry{Files: member.Files, Plan: plan})
	}
}

func (c Catalog) rendersToScenario(input Input, path string) bool {
	input.Files = []string{path}
	input.Home = "" // so that a look at a file writes nothing
	input.Only = nil

	shown := c.Prepare(input, ToShow)
	s := shown.Scenario

	return len(shown.planned.Cells) > 0 || s != nil && s.Form == scenarios.Whole && s.Underlay != nil && len(s.Steps)+len(s.Verify) > 0
}

// Name returns the entry's files, with its cell if it is one.
func (e SuiteEntry) Name() string {
	name := strings.Join(e.Files, ", ")
	if variant := e.Plan.Variant(); variant != nil {
		name += " [" + events.VariantName(variant) + "]"
	}

	return name
}

// Shard keeps the share of one of several workers, who are counted from 1. Every worker must be given the same files.
func (s *Suite) Shard(worker, workers int) error {
	own, err := suite.Share(s.Entries, worker, workers)
	if err == nil {
		s.Entries = own
	}

	return err
}

// Run calls run for each plan, in order and at most jobs at a time, but never for two that share a machine.
// Cells that share a checkpoint are moved together, and one that is done with its lab hands it to the next.
// dir is the run's folder: out itself for a lone file with no matrix, and otherwise a new one under out or .seatrial/runs.
// It returns an error or nil for each entry. If a plan is unsound, nothing runs. After ctx has ended no
// more runs start, and their errors wrap its cause.
func (s *Suite) Run(ctx context.Context, out string, jobs int, run func(plan *Plan, dir string) error) []error {
	errs, sound := s.refusals()
	if !sound {
		return errs
	}

	relay := s.relay()
	order := relay.Order()

	var all []suite.Job

	for _, i := range order {
		plan := s.Entries[i].Plan
		start := func() {
			plan.leg = relay.Legs[i]
			errs[i] = s.runOne(plan, out, run)
			plan.leg = nil
		}

		all = append(all, suite.Job{Machines: s.machines(plan), Run: start})
	}

	for _, job := range suite.Schedule(ctx, all, jobs) {
		errs[order[job]] = fmt.Errorf("%s was not run: %w", s.Entries[order[job]].Name(), context.Cause(ctx))
	}

	for i, leg := range relay.Legs {
		if err := leg.RemoveUnused(); err != nil {
			errs[i] = errors.Join(errs[i], err)
		}
	}

	return errs
}

func (s *Suite) relay() *lifecycle.Relay {
	var plans []*plan.Plan
	for _, entry := range s.Entries {
		plans = append(plans, entry.Plan.planned)
	}

	return lifecycle.NewRelay(plans)
}

// refusals gives every entry an error if any plan is unsound.
func (s *Suite) refusals() (errs []error, sound bool) {
	errs = make([]error, len(s.Entries))

	at := slices.IndexFunc(s.Entries, func(entry SuiteEntry) bool { return entry.Plan.Problems.Err() != nil })
	if at < 0 {
		return errs, true
	}

	for i, entry := range s.Entries {
		errs[i] = fmt.Errorf("%s was not run, since %s is unsound", entry.Name(), s.Entries[at].Name())
		if err := entry.Plan.Problems.Err(); err != nil {
			errs[i] = errors.New(entry.Plan.Secrets.String(err.Error()))
		}
	}

	return errs, false
}

func (s *Suite) machines(plan *Plan) []string {
	if s.oneLab {
		return []string{"the lab"}
	}

	underlay := plan.Scenario.Underlay
	if underlay == nil {
		return nil
	}

	return append(suite.Machines(underlay, s.Waits), lifecycle.FixedSubnets(underlay.Networks, underlay.Hosts)...)
}

func (s *Suite) runOne(plan *Plan, out string, run func(plan *Plan, dir string) error) error {
	if out != "" && !s.several {
		return run(plan, out)
	}

	dir, err := suite.NewFolder(out, plan.planned.CellName())
	if err != nil {
		return err
	}

	return run(plan, dir)
}
