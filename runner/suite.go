package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/runner/internal/suite"
	"github.com/seatrial/seatrial/scenarios"
)

// Suite is the runs that some files and folders stand for.
type Suite struct {
	Entries []SuiteEntry
	// LeftOut names what was found and is not run, in a line for each reason.
	LeftOut []string

	// several says that each run needs a folder of its own, and oneLab that they share a lab that is up.
	several, oneLab bool
}

// SuiteEntry is one run of a suite: a scenario, step files, or the features of one deployment.
type SuiteEntry struct {
	Files []string
	Plan  *Plan
}

// PrepareSuite is [Catalog.Prepare] for an input whose Files are any scenarios and folders.
// Each plan's Problems say whether it is sound. The suite is never nil: with an error, it has only LeftOut.
func (c Catalog) PrepareSuite(input Input, purpose Purpose) (*Suite, error) {
	found, err := suite.Gather(input.Files, suite.Planner[*Plan]{
		Prepare:  func(files ...string) suite.Member[*Plan] { return c.prepareMember(input, purpose, files) },
		HasSteps: func(path string) bool { return c.rendersToScenario(input, path) },
	})

	s := &Suite{LeftOut: found.LeftOut.Lines(), several: found.Several, oneLab: input.Lab != nil}
	for _, member := range found.Members {
		s.Entries = append(s.Entries, SuiteEntry{Files: member.Files, Plan: member.Plan})
	}

	return s, err
}

func (c Catalog) prepareMember(input Input, purpose Purpose, files []string) suite.Member[*Plan] {
	input.Files = files
	plan := c.Prepare(input, purpose)

	// That nothing is selected is itself one error.
	untagged := plan.Unselected && plan.Problems.Count(diag.Error) == 1

	return suite.Member[*Plan]{Files: files, Plan: plan, Scenario: plan.Scenario, Untagged: untagged}
}

func (c Catalog) rendersToScenario(input Input, path string) bool {
	input.Files = []string{path}
	input.Home = "" // so that a look at a file writes nothing

	s := c.Prepare(input, ToShow).Scenario

	return s != nil && s.Form == scenarios.Whole && s.Underlay != nil && len(s.Steps)+len(s.Verify) > 0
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
// dir is the run's folder: out itself for a lone file, and otherwise a new one under out or .seatrial/runs.
// It returns an error or nil for each entry. If a plan is unsound, nothing runs. After ctx has ended no
// more runs start, and their errors wrap its cause.
func (s *Suite) Run(ctx context.Context, out string, jobs int, run func(plan *Plan, dir string) error) []error {
	errs, sound := s.refusals()
	if !sound {
		return errs
	}

	var all []suite.Job
	for i, entry := range s.Entries {
		start := func() { errs[i] = s.runOne(entry.Plan, out, run) }
		all = append(all, suite.Job{Machines: s.machines(entry.Plan), Run: start})
	}

	for _, i := range suite.Schedule(ctx, all, jobs) {
		errs[i] = fmt.Errorf("%s was not run: %w", s.Entries[i].Files[0], context.Cause(ctx))
	}

	return errs
}

// refusals gives every entry an error if any plan is unsound.
func (s *Suite) refusals() (errs []error, sound bool) {
	errs = make([]error, len(s.Entries))

	at := slices.IndexFunc(s.Entries, func(entry SuiteEntry) bool { return entry.Plan.Problems.Err() != nil })
	if at < 0 {
		return errs, true
	}

	for i, entry := range s.Entries {
		errs[i] = fmt.Errorf("%s was not run, since %s is unsound", entry.Files[0], s.Entries[at].Files[0])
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
	if plan.Scenario.Underlay == nil {
		return nil
	}

	return suite.Machines(plan.Scenario.Underlay)
}

func (s *Suite) runOne(plan *Plan, out string, run func(plan *Plan, dir string) error) error {
	if out != "" && !s.several {
		return run(plan, out)
	}

	dir, err := suite.NewFolder(out, plan.Scenario.Name)
	if err != nil {
		return err
	}

	return run(plan, dir)
}
