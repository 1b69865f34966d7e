package bisect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/cmd/internal/trial"
	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/matrix"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/sh"
	"github.com/seatrial/seatrial/reports"
	"github.com/seatrial/seatrial/runner"
)

const mostNamed = 10

// Bisect is one search.
type Bisect struct {
	Over
	Input  runner.Input
	Repeat int
	// Trials runs in the search's folder.
	Trials *trial.Runner

	memory *memory
}

// Plan returns the scenario as it is with one value.
func (b *Bisect) Plan(value string) *runner.Plan {
	input := b.Input
	input.Trial = "bisect"
	input.Vars = append(slices.Clone(input.Vars), b.Key+"="+value)

	return b.Trials.Catalog.Prepare(input, runner.ToRun)
}

// Check refuses what would make a search of the last value's sound plan meaningless, and warns of what may.
func (b *Bisect) Check(last *runner.Plan) error {
	switch {
	case slices.ContainsFunc(b.Input.Vars, func(given string) bool { return matrix.Key(given) == b.Key }):
		return fmt.Errorf("--over sets %s, so --var cannot", b.Key)
	case slices.Contains(last.Scenario.Secrets, b.Key):
		return fmt.Errorf("%s is among the scenario's secrets, and its values would name folders and labels", b.Key)
	}

	if first := b.Plan(b.Values[0]); first.Problems.Err() == nil && first.Digest() == last.Digest() {
		b.Trials.Say(fmt.Sprintf("warning: the hosts and steps are the same with the first and the last value; does the scenario use {{ %s }}?", b.Key))
	}

	return nil
}

// Run searches, and goes on from the runs of an earlier search in the folder that did not end.
// The report has what is known so far also with an error.
func (b *Bisect) Run(ctx context.Context) (report Report, err error) {
	b.memory, err = openMemory(b.Trials.Options.Dir)
	if err != nil {
		return Report{}, err
	}

	s := search{Over: b.Over, repeat: b.Repeat, heard: b.tell}
	s.try = func(value string, n int) (trial.Outcome, error) { return b.try(ctx, value, n) }

	report, err = s.run()
	if err == nil || errors.Is(err, trial.ErrNoFailure) {
		err = errors.Join(err, b.memory.forget())
	}

	return report, errors.Join(err, b.Trials.Close(), b.memory.close())
}

func (b *Bisect) try(ctx context.Context, value string, n int) (trial.Outcome, error) {
	run := identity{Assignment: b.Key + "=" + value, N: n}
	plan := b.Plan(value)

	if plan.Problems.Err() == nil {
		run.Digest = plan.Digest()
	}

	if outcome, known := b.recall(run, value); known {
		return outcome, nil
	}

	labels := map[string]string{"bisect": b.Key, b.Key: value}

	outcome, err := b.Trials.Run(ctx, trial.Trial{Plan: plan, Name: run.Assignment, Value: value, Labels: labels, Again: n > 0})
	if err != nil || !isFinal(outcome.Status) {
		return outcome, err
	}

	return outcome, b.memory.remember(run, outcome.Dir)
}

// isFinal is false for a lab error, which may be mended by the time that the search goes on.
func isFinal(status events.Status) bool { return status == events.Passed || status == events.Failed }

func (b *Bisect) recall(run identity, value string) (trial.Outcome, bool) {
	dir := b.memory.recall(run)
	if dir == "" {
		return trial.Outcome{}, false
	}

	// A run that is gone, or was resumed since, is made again.
	result, err := reports.Read(dir)
	if err != nil || result.Resumes > 0 || !isFinal(result.Status) {
		return trial.Outcome{}, false
	}

	b.Trials.Say(run.Assignment + ": ran before, in " + dir)

	return trial.OutcomeOf(result, dir, value), true
}

func (b *Bisect) tell(run Run) {
	line := fmt.Sprintf("%s=%s: %s", b.Key, run.Value, strings.ReplaceAll(string(run.Verdict), "_", " "))

	if run.Verdict == SetAside {
		line += " (" + string(run.Status) + ")"
	}

	if run.Why != "" {
		line += ": " + run.Why
	}

	b.Trials.Say(line)
}

// Lines returns the report for people. It is empty where there was nothing to search for.
func (r Report) Lines() []string {
	if r.Cause == nil {
		return nil
	}

	bad := r.Key + "=" + r.FirstBad
	good := r.Key + "=" + r.LastGood

	var lines []string

	switch {
	case r.Exact():
		lines = append(lines, "The first bad value is "+bad+". The last good one is "+good+".")
	case len(r.Undecided) == 0:
		lines = append(lines, "No value is good: the first, "+bad+", fails in the same way. Start from an earlier one.")
	case r.LastGood == "":
		lines = append(lines, "No good value was found, and "+bad+" is bad.")
	default:
		lines = append(lines, "The failure begins after "+good+", which is good, and no later than "+bad+", which is bad.")
	}

	if len(r.Undecided) > 0 {
		lines = append(lines, "  undecided: "+plain.Some(r.Undecided, mostNamed))
	}

	lines = append(lines, fmt.Sprintf("  cause: step %s (%s): %s", r.Cause.Step, r.Cause.Source, r.Cause.Line))

	if r.LastGood != "" {
		lines = append(lines, "  to compare: seatrial compare "+r.folderOf(r.LastGood, Good)+" "+r.folderOf(r.FirstBad, Bad))
	}

	return lines
}

// folderOf returns the folder of a run, quoted for a shell.
func (r Report) folderOf(value string, verdict Verdict) string {
	for _, run := range r.Runs {
		if run.Value == value && run.Verdict == verdict {
			return sh.Quote(run.Dir)
		}
	}

	return ""
}
