package cli

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/cmd/internal/reduce"
	"github.com/seatrial/seatrial/runner"
)

type reduceFlags struct {
	searchFlags
	output string
}

func reduceCommand(catalog runner.Catalog) *cobra.Command {
	f := &reduceFlags{}
	cmd := &cobra.Command{
		Use:   "reduce SCENARIO --underlay SITE -o FILE",
		Short: "Find the smallest part of a site on which a scenario still fails",
		Long: `Find the smallest part of a site on which a scenario still fails with the same cause:

  seatrial reduce scenario.yaml --underlay site.yaml --driver sandbox -o small.yaml

It removes hosts, networks and differences between hosts, runs the scenario each time,
and says what turned out to matter. It uses only sandbox and libvirt labs.

Exit codes: 0 reduced, 1 the scenario does not fail on the whole site, 2 bad input,
3 the lab failed, 130 interrupted.`,
		Args: takes(1, 1),
		RunE: f.run,
	}

	f.add(cmd, catalog)

	cmd.Flags().StringVarP(&f.output, "output", "o", "", "write the small site to this `FILE`")
	_ = cmd.MarkFlagRequired("output")

	return cmd
}

func (f *reduceFlags) run(cmd *cobra.Command, files []string) error {
	if err := f.setUp(cmd, files); err != nil {
		return err
	}

	search := &reduce.Reduce{Input: f.input, Output: f.output, Repeat: f.repeat, Trials: &f.trials}

	whole := search.Plan()
	if err := tell(cmd, whole); err != nil {
		return err
	}

	if err := search.Check(); err != nil {
		return err
	}

	options := &f.trials.Options
	options.Dir = cmp.Or(options.Dir, searchFolder(cmd, whole, time.Now().UTC().Format("20060102-150405")))

	var work context.Context
	work, options.Hurry = interrupts()

	found, err := search.Run(work)
	if found.Cause != nil {
		err = errors.Join(err, f.print(cmd, found))
	}

	return endOfSearch(err)
}
