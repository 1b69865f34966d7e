package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/runner"
)

// printPatience is how long a message may wait for a reader before the runs go on without it.
const printPatience = 3 * time.Second

// unlessStalled calls show, and does not wait long for an output that nobody reads.
// The message still appears if a reader comes before the program ends.
func unlessStalled(show func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		show()
	}()

	select {
	case <-done:
	case <-time.After(printPatience):
	}
}

// prepareSuite checks every file before any runs, and prints what is wrong and what is left out.
func (f *suiteFlags) prepareSuite(cmd *cobra.Command, paths []string) (*runner.Suite, error) {
	suite, err := f.catalog.PrepareSuite(withFiles(f.input, paths...), runner.ToRun)

	notes := slices.Concat(suite.LeftOut, problemsOf(suite.Entries))
	for _, entry := range suite.Entries {
		if entry.Plan.Problems.Err() != nil {
			err = cmp.Or[error](err, exitUsage)
		}

		err = cmp.Or(err, checkLabels(f.Labels, entry))
	}

	if err != nil {
		printNotes(cmd, notes)
		return nil, err
	}
	unlessStalled(func() { printNotes(cmd, notes) })

	return suite, nil
}

func printNotes(cmd *cobra.Command, notes []string) {
	for _, note := range notes {
		fmt.Fprintln(cmd.ErrOrStderr(), plain.Text(note))
	}
}

// shard keeps worker i's share, for "i/n".
func shard(suite *runner.Suite, share string) error {
	left, right, _ := strings.Cut(share, "/")
	worker, _ := strconv.Atoi(left)
	workers, _ := strconv.Atoi(right)

	if suite.Shard(worker, workers) != nil {
		return fmt.Errorf("--shard: expected i/n with i from 1 to n, found %q", share)
	}

	return nil
}

// runSuite shows each run on the console, and returns the worst exit code.
func (f *suiteFlags) runSuite(ctx context.Context, cmd *cobra.Command, suite *runner.Suite) error {
	sharesScreen := f.jobs > 1 && len(suite.Entries) > 1
	var screen sync.Mutex

	cells := newCellBoard(suite.Entries)

	suite.Waits = f.WaitForLab > 0

	errs := suite.Run(ctx, f.out, f.jobs, func(plan *runner.Plan, dir string) error {
		out := cmd.OutOrStdout()
		if sharesScreen {
			out = prefixed{&screen, out, screenName(plan) + ": "}
		}

		start := func(options runner.Options) (*runner.Ending, error) {
			ending, err := plan.Run(ctx, options)
			cells.note(plan, dir, ending)

			return ending, err
		}

		return reportUnlessStalled(f.drive(ctx, out, dir, start))
	})

	unlessStalled(func() { cells.print(cmd.OutOrStdout()) })

	var worst error
	for _, err := range errs {
		code := report(err)
		if ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) {
			code = exitInterrupted
		}
		if severity(code) > severity(worst) {
			worst = code
		}
	}

	return worst
}

// reportUnlessStalled is report for when other runs wait. An error that it could not print comes back as it is.
func reportUnlessStalled(err error) error {
	reported := make(chan error, 1)
	unlessStalled(func() { reported <- report(err) })

	select {
	case code := <-reported:
		return code
	default:
		return err
	}
}

// severity orders exit codes: a real failure outranks a lab's, as within a run.
func severity(err error) int {
	code, _ := errors.AsType[exitCode](err)

	return slices.Index([]exitCode{0, exitUsage, exitLab, exitFailed, exitInterrupted}, code)
}

// prefixed starts each line with a name, for runs that share the screen. Each write holds whole lines.
type prefixed struct {
	mu     *sync.Mutex
	out    io.Writer
	prefix string
}

func (p prefixed) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for line := range bytes.Lines(text) {
		if _, err := io.WriteString(p.out, p.prefix+string(line)); err != nil {
			return 0, err
		}
	}
	return len(text), nil
}
