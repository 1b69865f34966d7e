package cli

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/reports/history"
)

func historyCommand() *cobra.Command {
	var filter history.Filter
	var pairs []string
	var grid string
	var format outputFormat
	cmd := &cobra.Command{
		Use:   "history [DIR]",
		Short: "Show how each step has done over the runs in a folder",
		Long: `Show how each step has done over the runs at any depth of a folder (default: .seatrial/runs):
pass rates, trends in duration, steps that pass only on a retry, tolerated steps
that always fail, the run in which each failure began, and the runs that share a cause.`,
		Args: takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if filter.Labels, err = wantedLabels(pairs); err != nil {
				return err
			}
			if filter.Last < 0 {
				return fmt.Errorf("--last: expected a number of runs, found %d", filter.Last)
			}
			runs, err := history.Read(append(args, filepath.Join(".seatrial", "runs"))[0], filter)
			if err == nil && grid != "" {
				var page bytes.Buffer
				if err = runs.WriteHTML(&page, filepath.Dir(grid)); err == nil {
					err = os.WriteFile(grid, page.Bytes(), 0o644)
				}
			}
			if err != nil {
				return err
			}

			return format.write(cmd.OutOrStdout(), runs)
		},
	}

	format.addFlags(cmd)

	flags := cmd.Flags()
	flags.StringVar(&grid, "html", "", "also write a grid of steps by runs to `FILE`")
	flags.StringVar(&filter.Scenario, "scenario", "", "only the runs of the scenario with this `NAME`")
	flags.StringVar(&filter.Underlay, "on", "", "only the runs on the underlay with this `NAME`")
	flags.StringArrayVar(&pairs, "label", nil, "only the runs that carry `K=V`")
	flags.IntVar(&filter.Last, "last", 0, "only the latest `N` runs of each series")
	flags.StringVar(&filter.Order, "order", "", "order the runs by the values of the label `K`, such as build, and not by their start")

	return cmd
}
