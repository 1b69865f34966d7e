package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/cmd/internal/bisect"
	"github.com/seatrial/seatrial/cmd/internal/trial"
	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/filename"
	"github.com/seatrial/seatrial/runner"
)

type bisectFlags struct {
	searchFlags
	over string
}

func bisectCommand(catalog runner.Catalog) *cobra.Command {
	f := &bisectFlags{}
	cmd := &cobra.Command{
		Use:   "bisect FILE --over K=VALUES",
		Short: "Find the first build with which a scenario fails as it does with the last",
		Long: `Find the first value of a variable with which a scenario fails as it does with the last:

  seatrial bisect scenario.yaml --over build=401..440

A lab error, or a failure with another cause, is set aside and never blamed. After an
interrupt the same command goes on.

Exit codes: 0 found, 1 not found or not narrowed to one value, 2 bad input, 3 the lab
failed, 130 interrupted.`,
		Args: takes(1, 1),
		RunE: f.run,
	}

	f.add(cmd, catalog)
	reimageFlag(cmd, &f.input.AllowReimage)
	waitFlag(cmd, &f.trials.Options.WaitForLab)

	cmd.Flags().StringVar(&f.over, "over", "", "the variable and its values, oldest first, as `K=401..440`, K=a,b,c or K=@FILE")
	_ = cmd.MarkFlagRequired("over")

	return cmd
}

func (f *bisectFlags) run(cmd *cobra.Command, files []string) error {
	over, err := bisect.ParseOver(f.over)
	if err != nil {
		return fmt.Errorf("--over: %w", err)
	}

	if err := f.setUp(cmd, files); err != nil {
		return err
	}

	search := &bisect.Bisect{Over: over, Input: f.input, Repeat: f.repeat, Trials: &f.trials}

	last := search.Plan(over.Values[len(over.Values)-1])
	if err := tell(cmd, last); err != nil {
		return err
	}

	if err := search.Check(last); err != nil {
		return err
	}

	options := &f.trials.Options
	options.Dir = cmp.Or(options.Dir, searchFolder(cmd, last, over.Key))

	var work context.Context
	work, options.Hurry = interrupts()

	found, err := search.Run(work)
	if found.Version == 0 {
		return err
	}

	if errors.Is(err, trial.ErrInterrupted) || errors.Is(err, trial.ErrLab) {
		err = fmt.Errorf("%w; the same command goes on from here", err)
	}

	err = errors.Join(err, f.print(cmd, found))
	if err == nil && !found.Exact() {
		return exitFailed
	}

	return endOfSearch(err)
}

// searchFolder is apart from .seatrial/runs, so that history and the gate do not take trials for nights.
func searchFolder(cmd *cobra.Command, plan *runner.Plan, suffix string) string {
	cell := strings.ReplaceAll(events.VariantName(plan.Variant()), "=", " ")
	words := strings.Fields(plan.Scenario.Name + " " + cell + " " + suffix)

	return filepath.Join(".seatrial", cmd.Name(), filename.Safe(strings.Join(words, "-")))
}
