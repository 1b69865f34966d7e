package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/runner"
)

type checkFlags struct {
	catalog runner.Catalog
	input   runner.Input
	strict  bool
}

func checkCommand(catalog runner.Catalog) *cobra.Command {
	f := &checkFlags{catalog: catalog}
	cmd := &cobra.Command{
		Use:   "check FILE...",
		Short: "Validate files without touching a host",
		Long: `Validate files without touching a host, and warn of checks that cannot fail.

A folder stands for the scenarios that run would find in it. Each cell of a matrix is checked.`,
		Args: takes(1, -1),
		RunE: f.run,
	}

	inputFlags(cmd, &f.input)
	cmd.Flags().BoolVar(&f.strict, "strict", false, "make warnings errors")

	return cmd
}

// run takes each path alone, so that step files are not chained.
func (f *checkFlags) run(cmd *cobra.Command, paths []string) error {
	var first error

	for _, path := range paths {
		suite, err := f.catalog.PrepareSuite(withFiles(f.input, path), runner.ToCheck)
		printNotes(cmd, suite.LeftOut)
		first = cmp.Or(first, report(err))

		first = cmp.Or(first, f.judge(cmd, suite.Entries))
	}

	return first
}

func (f *checkFlags) judge(cmd *cobra.Command, entries []runner.SuiteEntry) (err error) {
	if f.strict {
		for _, entry := range entries {
			entry.Plan.Problems.Escalate(diag.Warning)
		}
	}

	printNotes(cmd, problemsOf(entries))

	for _, entry := range entries {
		plan := entry.Plan
		if plan.Problems.Err() != nil {
			err = exitUsage
			continue
		}

		outline := plan.Outline()
		fmt.Fprintf(cmd.OutOrStdout(), "%s: ok (%s, %s, %s)\n", entry.Name(), plain.Count(len(outline.Hosts), "host"),
			plain.Count(len(outline.Steps), "step"), plain.Count(plan.Problems.Count(diag.Warning), "warning"))
	}

	return err
}
