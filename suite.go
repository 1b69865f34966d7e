package seatrial

import (
	"context"
	"errors"
	"maps"

	"github.com/seatrial/seatrial/internal/statedir"
	"github.com/seatrial/seatrial/reports"
	"github.com/seatrial/seatrial/runner"
)

// SuiteOptions are the flags of `seatrial run` for several scenarios. Out is the parent of the runs' folders.
type SuiteOptions struct {
	Options
	// Jobs is how many scenarios may run at a time. The default is 1.
	Jobs int
	// Shard is this worker's number, from 1 to Shards. Without both, it runs all.
	Shard, Shards int
}

// SuiteResult is what [RunSuite] ran, and what it did not.
type SuiteResult struct {
	// Runs is in the order of the files.
	Runs []SuiteRun
	// LeftOut names the files of the folders that were not run, in a line for each reason.
	LeftOut []string
}

// SuiteRun is one run of a suite.
type SuiteRun struct {
	// Files is a scenario, step files, or the features of one deployment.
	Files []string
	// Variant is the run's cell, if its file has a matrix.
	Variant map[string]string
	// Dir is the run's folder. Result and Err are as from [Run].
	Dir    string
	Result *reports.Result
	Err    error
}

// RunSuite runs the scenarios and features that these files and folders hold, each as a run of its own.
// All are checked before any runs. The error is nil only if every run passed. The result is never nil.
func RunSuite(ctx context.Context, paths []string, options SuiteOptions) (*SuiteResult, error) {
	result := &SuiteResult{}

	catalog, input, how, err := options.setUp()
	if err != nil {
		return result, err
	}

	input.Files = paths
	suite, err := catalog.PrepareSuite(input, runner.ToRun)
	result.LeftOut = suite.LeftOut
	if err != nil {
		return result, err
	}

	if err := problemsOf(suite); err != nil {
		return result, err
	}
	if options.Shard != 0 || options.Shards != 0 {
		if err := suite.Shard(options.Shard, options.Shards); err != nil {
			return result, err
		}
	}

	result.Runs = make([]SuiteRun, len(suite.Entries))
	runs := map[*runner.Plan]*SuiteRun{}
	for i, entry := range suite.Entries {
		result.Runs[i].Files = entry.Files
		result.Runs[i].Variant = entry.Plan.Variant()
		runs[entry.Plan] = &result.Runs[i]
	}

	suite.Waits = options.WaitForLab > 0

	errs := suite.Run(ctx, options.Out, options.Jobs, func(plan *runner.Plan, dir string) error {
		return runs[plan].run(ctx, plan, how, dir)
	})
	for i, err := range errs {
		result.Runs[i].Err = err
	}

	return result, errors.Join(errs...)
}

// problemsOf covers other workers' shares too, as the command line does.
func problemsOf(suite *runner.Suite) error {
	var errs []error

	for _, entry := range suite.Entries {
		if err := entry.Plan.Problems.Err(); err != nil {
			errs = append(errs, errors.New(entry.Plan.Secrets.String(err.Error())))
		}
	}

	return errors.Join(errs...)
}

func (r *SuiteRun) run(ctx context.Context, plan *runner.Plan, how runner.Options, dir string) error {
	r.Dir = dir
	how.Dir = dir

	result, err := verdict(plan.Run(ctx, how))
	r.Result = result

	return err
}

// setUp returns what every run with these options starts from.
func (o Options) setUp() (runner.Catalog, runner.Input, runner.Options, error) {
	catalog := Builtin()
	catalog.Kinds = append(catalog.Kinds, o.Kinds...)
	maps.Copy(catalog.Drivers, o.Drivers)

	home, err := statedir.Path()
	input := runner.Input{
		Underlay: o.Underlay, Driver: o.Driver, Vars: o.Vars, Only: o.Only, Home: home, AllowReimage: o.AllowReimage, AllowLocal: o.AllowLocal,
	}

	if err == nil && o.Lab != "" {
		err = catalog.Borrow(o.Lab, &input)
	}

	return catalog, input, runner.Options{Home: home, Labels: o.Labels, Keep: o.Keep, WaitForLab: o.WaitForLab}, err
}
