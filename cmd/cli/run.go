package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/sh"
	"github.com/seatrial/seatrial/reports/console"
	"github.com/seatrial/seatrial/runner"
	"github.com/seatrial/seatrial/underlay"
)

var keepPolicies = []string{"never", "failed", "always"}

// runFlags are those that run and resume share.
type runFlags struct {
	runner.Options
	verbose, pause bool
}

func (f *runFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "stream the output of commands")
	flags.BoolVar(&f.pause, "pause-on-failure", false, "at a failure, offer retry, skip, a shell on the host, or abort")
	flags.StringVar(&f.Keep, "keep", "", "`WHEN` to keep a lab that the run created: never, failed (the default) or always")
	waitFlag(cmd, &f.WaitForLab)
	_ = cmd.RegisterFlagCompletionFunc("keep", cobra.FixedCompletions(keepPolicies, cobra.ShellCompDirectiveNoFileComp))
	cmd.PreRunE = func(*cobra.Command, []string) (err error) {
		if f.Keep != "" && !slices.Contains(keepPolicies, f.Keep) {
			return fmt.Errorf("--keep: expected never, failed or always, found %q", f.Keep)
		}
		f.Program = version()
		f.Home, err = home()
		return err
	}
}

// drive shows a run on the console, and turns its end into an exit code.
func (f *runFlags) drive(ctx context.Context, out io.Writer, dir string, start func(runner.Options) (*runner.Ending, error)) error {
	options, screen := f.Options, console.New(out, dir)
	options.Dir, options.Observer = dir, screen
	if f.verbose {
		options.Output = screen.Stream
	}
	if f.pause {
		options.Pause = func(ctx context.Context, failure runner.Failure) runner.Choice {
			defer screen.Suspend()()
			return askAbout(ctx, out, failure)
		}
	}
	unwatch := context.AfterFunc(ctx, func() { screen.Say("Stopping the steps; finally still runs. Interrupt again to skip it.") })
	ending, err := start(options)
	unwatch()

	unlessStalled(func() {
		screen.Close()
		printNextMoves(out, dir, ending)
	})

	if ending == nil {
		return err
	}
	if err != nil {
		return labError{fmt.Errorf("the run's folder is incomplete: %w", err)}
	}
	return map[events.Status]error{events.Failed: exitFailed, events.Error: exitLab, events.Interrupted: exitInterrupted}[ending.Status]
}

// printNextMoves says how to resume the run and how to reach its lab.
func printNextMoves(out io.Writer, dir string, ending *runner.Ending) {
	if ending == nil {
		return
	}

	if ending.Resumable {
		fmt.Fprintf(out, "  to go on: seatrial resume %s\n", sh.Quote(dir))
	}
	if ending.Kept != "" {
		fmt.Fprintf(out, "Lab %[1]s is kept.\n  to enter it: seatrial lab ssh %[1]s %[2]s\n  to remove it: seatrial lab down %[1]s\n",
			ending.Kept, sh.Quote(hostOfInterest(ending)))
	}
}

func hostOfInterest(ending *runner.Ending) string {
	first := ""
	for _, step := range ending.Steps {
		for _, host := range step.Hosts {
			if first = cmp.Or(first, host.Name); host.Status.Bad() {
				return host.Name
			}
		}
	}
	return cmp.Or(first, "HOST")
}

// suiteFlags are those of run alone.
type suiteFlags struct {
	runFlags
	catalog         runner.Catalog
	input           runner.Input
	out, lab, shard string
	labels          []string
	jobs            int
}

func runCommand(catalog runner.Catalog) *cobra.Command {
	f := suiteFlags{catalog: catalog}
	cmd := &cobra.Command{
		Use:   "run FILE...",
		Short: "Bring the lab up, run the steps, and verify",
		Long: `Bring the lab up, run the steps, and verify.

Several scenarios are all checked first, and then each is a run of its own. A folder
stands for the features under it, and the YAML files that have steps or verify and that
no other includes; its other files are named as not run. Several step files are one run,
in the order given.

A file with a matrix is a run for each of its cells, and --only picks among them.`,
		Args: takes(1, -1),
		RunE: f.run,
	}
	inputFlags(cmd, &f.input)
	selectionFlags(cmd, &f.input)
	reimageFlag(cmd, &f.input.AllowReimage)
	localFlag(cmd, &f.input.AllowLocal)
	f.add(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.out, "out", "", "the run's folder `DIR`, or for several runs their parent (default: a new one under .seatrial/runs)")
	flags.StringArrayVar(&f.labels, "label", nil, "record `K=V` in the result")
	flags.StringVar(&f.lab, "lab", "", "use the lab of this `NAME`, which is up, and create nothing")
	flags.BoolVar(&f.Reuse, "reuse", false, "start a kept lab from its deepest unchanged checkpoint, and keep it again")
	flags.IntVar(&f.jobs, "jobs", 1, "run `N` scenarios or cells at a time, but never two on one machine")
	flags.StringVar(&f.shard, "shard", "1/1", "run worker i's share of the scenarios and cells, as `i/n`")
	cmd.MarkFlagsMutuallyExclusive("lab", "reuse")
	return cmd
}

func (f *suiteFlags) check() error {
	f.Labels, f.input.Home = map[string]string{}, f.Home
	for _, label := range f.labels {
		key, value, found := strings.Cut(label, "=")
		if f.Labels[key] = value; !found || key == "" {
			return fmt.Errorf("--label: expected K=V, found %q", label)
		}
	}
	switch {
	case f.jobs < 1:
		return fmt.Errorf("--jobs: expected at least 1, found %d", f.jobs)
	case f.jobs > 1 && f.pause:
		return errors.New("--pause-on-failure needs the terminal for one run, so it takes no --jobs")
	case f.lab == "":
		return nil
	}
	err := f.catalog.Borrow(f.lab, &f.input)
	if errors.Is(err, underlay.ErrNoLab) {
		return labError{err}
	}
	return err
}

func (f *suiteFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.check(); err != nil {
		return err
	}

	suite, err := f.prepareSuite(cmd, args)
	if err != nil {
		return err
	}

	all := len(suite.Entries)
	if err := shard(suite, f.shard); err != nil {
		return err
	}
	if len(suite.Entries) == 0 {
		fmt.Fprintf(cmd.OutOrStdout(), "Shard %s has no scenario: there are only %d.\n", f.shard, all)
		return nil
	}

	var work context.Context
	work, f.Hurry = interrupts()

	return f.runSuite(work, cmd, suite)
}
