package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/cmd/internal/trial"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/runner"
)

const mostRepeats = 100

// searchFlags are those that bisect and reduce share.
type searchFlags struct {
	input  runner.Input
	trials trial.Runner
	repeat int
	asJSON bool
}

func (f *searchFlags) add(cmd *cobra.Command, catalog runner.Catalog) {
	f.trials.Catalog = catalog

	inputFlags(cmd, &f.input)
	selectionFlags(cmd, &f.input)
	localFlag(cmd, &f.input.AllowLocal)

	flags := cmd.Flags()
	flags.IntVar(&f.repeat, "repeat", 1, "for flaky steps: it takes `N` runs without the failure to rule it out")
	flags.StringVar(&f.trials.Options.Dir, "out", "", "the parent `DIR` of the runs' folders (default: one under .seatrial/"+cmd.Name()+")")
	flags.BoolVar(&f.asJSON, "json", false, "print JSON, and the progress on standard error")
}

func (f *searchFlags) setUp(cmd *cobra.Command, files []string) (err error) {
	if f.repeat < 1 || f.repeat > mostRepeats {
		return fmt.Errorf("--repeat: expected 1 to %d, found %d", mostRepeats, f.repeat)
	}

	progress := cmd.OutOrStdout()
	if f.asJSON {
		progress = cmd.ErrOrStderr()
	}

	f.trials.Say = func(line string) { unlessStalled(func() { printLines(progress, line) }) }
	f.trials.Options.Program = version()
	f.trials.Options.Home, err = home()

	f.input.Files = files
	f.input.Home = f.trials.Options.Home

	return err
}

func printLines(out io.Writer, lines ...string) {
	for _, line := range lines {
		fmt.Fprintln(out, plain.Text(line))
	}
}

func (f *searchFlags) print(cmd *cobra.Command, found interface{ Lines() []string }) error {
	if f.asJSON {
		return printJSON(cmd.OutOrStdout(), found)
	}

	printLines(cmd.OutOrStdout(), found.Lines()...)

	return nil
}

// endOfSearch prints why a search did not come to its end, and returns the exit code for that.
func endOfSearch(err error) error {
	code := report(err)

	switch {
	case errors.Is(err, trial.ErrInterrupted):
		return exitInterrupted
	case errors.Is(err, trial.ErrNoFailure):
		return exitFailed
	case errors.Is(err, trial.ErrLab):
		return exitLab
	default:
		return code
	}
}
