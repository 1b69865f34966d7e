// Package reduce finds the smallest part of a site on which a scenario still fails with the same cause.
package reduce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/seatrial/seatrial/cmd/internal/trial"
	"github.com/seatrial/seatrial/internal/atomicfile"
	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/runner"
	"github.com/seatrial/seatrial/scenarios"
)

// mostOfANamedStep is how many hosts a step may have and still be taken as written for just those.
const mostOfANamedStep = 2

// Reduce is one reduction.
type Reduce struct {
	Input runner.Input
	// Output is the file to write.
	Output string
	Repeat int
	Trials *trial.Runner

	// first is the scenario on the site as it was given, and baseline its runs.
	first    *runner.Plan
	baseline []trial.Outcome
	target   trial.Failure

	whole site
	// trialDriver stands in the trials' files, and trialFile is where they are written.
	trialDriver, trialFile string
	public                 writer
	written                bool
}

// Plan returns the scenario on the whole site.
func (r *Reduce) Plan() *runner.Plan {
	r.Input.Trial = "reduce"
	r.first = r.Trials.Catalog.Prepare(r.Input, runner.ToRun)

	return r.first
}

// isCreated holds for the hosts of the sandbox and libvirt drivers.
func isCreated(host scenarios.Host) bool { return host.DriverTraits().Wired && host.Setup == nil }

func allCreated(underlay *scenarios.Underlay) bool {
	return underlay != nil && !slices.ContainsFunc(underlay.Hosts, func(host scenarios.Host) bool { return !isCreated(host) })
}

// Check refuses a sound plan that must not be reduced, and an output that would be lost or would overwrite an input.
func (r *Reduce) Check() error {
	scenario := r.first.Scenario

	for _, host := range scenario.Underlay.Hosts {
		if !isCreated(host) {
			return fmt.Errorf("%s: reduce uses only sandbox and libvirt labs, and %s is a host of the %s driver; pass --driver sandbox or --driver libvirt",
				host.Source, host.Name, host.Driver)
		}
	}

	inputs := slices.Concat(r.Input.Files, r.Input.VarFiles, scenario.Includes, []string{r.Input.Underlay, scenario.Underlay.Path})
	for _, host := range scenario.Underlay.Hosts {
		inputs = append(inputs, host.Source.File)
	}

	return checkOutput(r.Output, slices.Compact(inputs))
}

func checkOutput(path string, inputs []string) error {
	if existing, err := os.Stat(path); err == nil {
		isInput := slices.ContainsFunc(inputs, func(input string) bool {
			info, err := os.Stat(input)

			return err == nil && os.SameFile(existing, info)
		})

		if isInput || !existing.Mode().IsRegular() {
			return fmt.Errorf("-o %s: expected a plain file that is none of the inputs", path)
		}
	}

	probe, err := os.CreateTemp(filepath.Dir(path), ".reduce-*")
	if err != nil {
		return fmt.Errorf("-o %s cannot be written: %w", path, errors.Unwrap(err))
	}

	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// Run reduces the site. The report has no Cause if the whole site gave none, and else what is known so far also with an error.
func (r *Reduce) Run(ctx context.Context) (report Report, err error) {
	defer func() { err = errors.Join(err, r.Trials.Close()) }()

	if err := r.findTarget(ctx); err != nil {
		return Report{}, err
	}

	if err := r.setUp(); err != nil {
		return Report{}, err
	}
	defer os.Remove(r.trialFile)

	s := &shrinker{named: r.namedHosts()}
	s.try = func(candidate site, name string) (answer, error) { return r.try(ctx, candidate, name) }
	s.found = func(best site) error { return r.write(best, r.report(best, nil)) }

	parts, err := r.shrink(s)
	report = r.report(s.best, parts)

	if err == nil {
		err = r.write(s.best, report)
	}

	if r.written {
		report.File = r.Output
	}

	return report, err
}

func (r *Reduce) shrink(s *shrinker) ([]Part, error) {
	if err := s.shrink(r.whole); err != nil {
		return nil, err
	}

	// Where nothing could go, the site has not yet failed as it would be written.
	got, err := s.ask(s.best)
	if err != nil {
		return nil, err
	}

	if got.reason != stillFails {
		return nil, fmt.Errorf("on a second run of the whole site %s, so %w; for a failure that comes only at times, give --repeat N",
			consequences[got.reason], trial.ErrNoFailure)
	}

	return s.parts(r.public)
}

func (r *Reduce) findTarget(ctx context.Context) error {
	const name = "the whole site"

	baseline, err := trial.Survey(name, r.Repeat, func(n int) (trial.Outcome, error) {
		outcome, err := r.run(ctx, r.first, name, n)
		if err == nil {
			r.Trials.Say(name + ": " + describe(outcome))
		}

		return outcome, err
	})
	if err != nil {
		return err
	}

	r.baseline = baseline

	target, found := trial.Target(r.baseline)
	if !found {
		return trial.NoTarget(name, r.baseline)
	}

	r.target = target

	return nil
}

func describe(outcome trial.Outcome) string {
	if outcome.Why == "" {
		return string(outcome.Status)
	}

	return string(outcome.Status) + ": " + outcome.Why
}

func (r *Reduce) run(ctx context.Context, plan *runner.Plan, name string, n int) (trial.Outcome, error) {
	return r.Trials.Run(ctx, trial.Trial{Plan: plan, Name: name, Labels: map[string]string{"reduce": "trial"}, Again: n > 0})
}

// setUp takes the site as its file has it if that is a lab of VMs or sandboxes, so that the result can run as either.
// Of any other it takes the rehearsal, which has nothing that leads to a real machine.
func (r *Reduce) setUp() error {
	rehearsed := r.first.Scenario.Underlay
	r.whole = siteOf(rehearsed)
	r.trialDriver = r.whole.driver

	if rehearsed.Rehearsal {
		r.trialDriver = "ssh" // which --driver replaces, so that each trial is a rehearsal too

		input := r.Input
		input.Driver = ""

		if own := r.Trials.Catalog.Prepare(input, runner.ToShow); own.Problems.Err() == nil && allCreated(own.Scenario.Underlay) {
			r.whole = siteOf(own.Scenario.Underlay)
			r.trialDriver = r.whole.driver
		}
	}

	output, err := filepath.Abs(r.Output)
	if err != nil {
		return err
	}

	r.public = writer{secrets: r.first.Secrets, dir: filepath.Dir(output)}

	// It may hold passwords. Its name is the same the next time, so that a lab which a crash has left is replaced.
	r.trialFile = filepath.Join(r.Input.Home, "reduce", digest([]byte(output))[:16]+".yaml")

	return os.MkdirAll(filepath.Dir(r.trialFile), 0o700)
}

// namedHosts returns the hosts of the steps that have very few, since those are most likely named there.
func (r *Reduce) namedHosts() []string {
	var names []string

	for _, step := range r.first.Outline().Steps {
		if len(step.Hosts) <= mostOfANamedStep {
			names = append(names, step.Hosts...)
		}
	}

	return names
}

// try runs the scenario on a site until it has failed with the cause, or Repeat times.
func (r *Reduce) try(ctx context.Context, candidate site, name string) (answer, error) {
	plan, err := r.planOn(candidate)
	if err != nil {
		return answer{}, err
	}

	// The guards of a rehearsal, as that of local steps, must hold in every trial.
	if plan.Problems.Err() == nil && plan.Scenario.Underlay.Rehearsal != r.first.Scenario.Underlay.Rehearsal {
		return answer{reason: Invalid, why: "the run would no longer be a rehearsal"}, nil
	}

	var kept answer

	for n := range r.Repeat {
		outcome, err := r.run(ctx, plan, name, n)
		if err != nil {
			return answer{}, err
		}

		got := answer{reason: r.judge(outcome), why: outcome.Why}

		switch got.reason {
		case Invalid:
			return got, nil
		case stillFails:
			r.Trials.Say(name + ": still fails")

			return got, nil
		}

		r.Trials.Say(name + ": " + describe(outcome))

		if kept.reason != Passes {
			kept = got
		}
	}

	return kept, nil
}

func (r *Reduce) planOn(candidate site) (*runner.Plan, error) {
	candidate.driver = r.trialDriver

	if err := atomicfile.Write(r.trialFile, writer{}.file(candidate), 0o600); err != nil {
		return nil, err
	}

	input := r.Input
	input.Underlay = r.trialFile

	// A part of the scenario's own hosts is no stand-in for them.
	input.AllowLocal = input.AllowLocal || r.Input.Underlay == "" && !r.first.Scenario.Underlay.Rehearsal

	return r.Trials.Catalog.Prepare(input, runner.ToRun), nil
}

// judge takes a trial to fail in the same way if it has the cause, and no failure that the whole site did not have.
func (r *Reduce) judge(outcome trial.Outcome) Reason {
	isNew := func(failure trial.Failure) bool {
		return !slices.ContainsFunc(r.baseline, func(run trial.Outcome) bool { return run.Has(failure) })
	}

	if outcome.Has(r.target) && !slices.ContainsFunc(outcome.Failures, isNew) {
		return stillFails
	}

	reasons := map[events.Status]Reason{events.Passed: Passes, events.Failed: FailsOtherwise, trial.Invalid: Invalid}

	return cmp.Or(reasons[outcome.Status], LabError)
}

// report is of a reduction that has not ended where there are no parts.
func (r *Reduce) report(best site, parts []Part) Report {
	report := Report{
		Version: 1, Summary: summarize(best, r.whole, parts), Complete: len(parts) > 0, Cause: &r.target, Runs: r.Trials.Runs,
		Hosts: best.hostNames(), Networks: best.networkNames(), Kept: append([]Part{}, parts...),
	}

	if !report.Complete {
		report.Summary += ", so far: the search has not ended"
	}

	return report
}

func (r *Reduce) write(best site, report Report) error {
	title := fmt.Sprintf("Written by seatrial reduce: the part of %s on which %s still fails.", r.whole.name, plain.Line(r.first.Scenario.Name, longestValue))

	err := atomicfile.Write(r.Output, r.public.file(best, append([]string{title}, report.findings()...)...), 0o644)
	r.written = r.written || err == nil

	return err
}
