package cli

import (
	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/reports/history"
)

func compareCommand() *cobra.Command {
	var format outputFormat

	cmd := &cobra.Command{
		Use:   "compare A B",
		Short: "Show what changed from one run, or one night, to another",
		Long: `Show what changed from the run in folder A to the run in folder B: steps that are
newly failing, fixed, slower, changed, added or removed, and labels that differ.
A failure comes with the lines that only its log has, and a changed step with a diff.
Where A and B hold many runs, each is compared with its own from the other night.

The exit code is 0 whatever differs. For a verdict, use gate.`,
		Args: takes(2, 2),
		RunE: func(cmd *cobra.Command, dirs []string) error {
			comparison, err := history.Compare(dirs[0], dirs[1])
			if err != nil {
				return err
			}

			return format.write(cmd.OutOrStdout(), comparison)
		},
	}

	format.addFlags(cmd)

	return cmd
}
