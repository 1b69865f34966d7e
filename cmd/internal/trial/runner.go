package trial

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/filename"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/runner"
	"github.com/seatrial/seatrial/underlay"
)

const (
	longestWhy    = 200
	teardownLimit = 10 * time.Minute
)

// These end a search early.
var (
	ErrInterrupted = errors.New("interrupted")
	ErrNoFailure   = errors.New("there is no failure to search for")
	ErrLab         = errors.New("the lab does not work")
)

// Runner runs the trials of one search, one at a time. It must be closed.
type Runner struct {
	Catalog runner.Catalog
	// Options is what each run starts from. Dir is the parent of their folders.
	Options runner.Options
	// Say gets a line of progress.
	Say func(line string)

	// Runs counts the trials that ran.
	Runs int

	// kept names the lab that the last trial left for its checkpoints, and lastStart is when that trial began.
	kept      string
	lastStart time.Time
}

// Trial is one run to make.
type Trial struct {
	Plan *runner.Plan
	// Name tells it from the others, on the screen and in its folder's name.
	Name string
	// Value is what the search gives the templates, or "".
	Value  string
	Labels map[string]string
	// Again means that the last trial had the same input.
	Again bool
}

// Run makes a trial. What goes wrong with the plan or the lab is in the outcome; an error ends the search.
func (r *Runner) Run(ctx context.Context, trial Trial) (Outcome, error) {
	if ctx.Err() != nil {
		return Outcome{}, ErrInterrupted
	}

	plan := trial.Plan
	if plan.Problems.Err() != nil {
		return Outcome{Status: Invalid, Why: firstError(plan)}, nil
	}

	options, err := r.optionsFor(trial)
	if err != nil {
		return Outcome{}, err
	}

	r.Say(trial.Name + ": running in " + options.Dir)
	r.Runs++
	r.lastStart = time.Now()

	ending, err := plan.Run(ctx, options)
	if ending != nil && ending.Kept != "" {
		r.kept = ending.Kept
	}

	switch {
	case ctx.Err() != nil:
		return Outcome{}, ErrInterrupted
	case ending == nil:
		return Outcome{Status: events.Error, Why: plain.Line(plan.Secrets.String(err.Error()), longestWhy)}, nil
	case err != nil:
		return Outcome{}, fmt.Errorf("the folder %s is incomplete: %w", options.Dir, err)
	}

	outcome := OutcomeOf(ending.Result, options.Dir, trial.Value)
	outcome.Why = plain.Line(outcome.Why, longestWhy)

	return outcome, nil
}

func firstError(plan *runner.Plan) string {
	problems := plan.Problems.All()
	first := slices.IndexFunc(problems, func(problem diag.Problem) bool { return problem.Severity == diag.Error })

	return plain.Line(plan.Secrets.String(problems[first].String()), longestWhy)
}

func (r *Runner) optionsFor(trial Trial) (runner.Options, error) {
	options := r.Options
	options.Labels = trial.Labels
	options.Keep = "never"

	if r.hasCheckpoints(trial.Plan) {
		options.Keep = "always"

		// A repeat must not stand on what was done with the same input, or a flaky step before a checkpoint would run once.
		options.Reuse = !trial.Again || r.lastTookNoCheckpoint()
	}

	dir, err := r.newFolder(trial.Name)
	options.Dir = dir

	return options, err
}

func (r *Runner) hasCheckpoints(plan *runner.Plan) bool {
	for _, host := range plan.Scenario.Underlay.Hosts {
		if _, saves := r.Catalog.Drivers[host.Driver].(underlay.Snapshotter); !saves {
			return false
		}
	}

	return slices.ContainsFunc(plan.Outline().Steps, func(step runner.OutlineStep) bool { return step.Kind == "checkpoint" })
}

// newFolder numbers the runs in the order that they were made, also across searches.
func (r *Runner) newFolder(name string) (string, error) {
	if err := os.MkdirAll(r.Options.Dir, 0o755); err != nil {
		return "", err
	}

	name = filename.Safe(strings.NewReplacer("=", "-", ", ", "-", " ", "-").Replace(name))

	for number := 1; ; number++ {
		prefix := fmt.Sprintf("%03d-", number)

		taken, err := fs.Glob(os.DirFS(r.Options.Dir), prefix+"*")
		if err != nil {
			return "", err
		}

		if len(taken) == 0 {
			dir := filepath.Join(r.Options.Dir, prefix+name)

			return dir, os.Mkdir(dir, 0o755)
		}
	}
}

func (r *Runner) lastTookNoCheckpoint() bool {
	labs, _ := r.Catalog.Store(r.Options.Home).List() // a lab that cannot be read is not reused

	isNew := func(snapshot underlay.Snapshot) bool { return !snapshot.Created.Before(r.lastStart) }

	return slices.ContainsFunc(labs, func(lab underlay.LabState) bool {
		return lab.Name == r.kept && !slices.ContainsFunc(lab.Snapshots, isNew)
	})
}

// Close removes the lab that the trials have shared, also after an interrupt.
func (r *Runner) Close() error {
	if r.kept == "" {
		return nil
	}

	ctx, cancel := context.WithTimeout(context.Background(), teardownLimit)
	defer cancel()

	lab, err := r.Catalog.Store(r.Options.Home).Open(r.kept, underlay.Own)
	if errors.Is(err, underlay.ErrNoLab) {
		return nil
	}

	if err == nil {
		err = errors.Join(lab.Down(ctx), lab.Close())
	}

	if err != nil {
		return fmt.Errorf("%w: lab %s could not be removed: %w; try `seatrial lab down %[2]s`", ErrLab, r.kept, err)
	}

	return nil
}
