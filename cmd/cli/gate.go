package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/reports/gate"
)

func gateCommand() *cobra.Command {
	var pairs []string
	var format outputFormat
	cmd := &cobra.Command{
		Use:   "gate POLICY DIR",
		Short: "Decide by a policy whether the runs in a folder let a release go",
		Long: `Decide by a policy whether the runs in a folder let a release go, and give each reason.

It fails closed: a run that is missing, unreadable or interrupted is no pass.
Exit codes: 0 passed, 1 blocked, 2 a bad policy.`,
		Example: "  seatrial gate release.yaml runs --label build=412",
		Args:    takes(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			labels, err := wantedLabels(pairs)
			if err != nil {
				return err
			}
			verdict, err := gate.Judge(args[0], args[1], labels, time.Now())
			if err != nil {
				fmt.Fprintln(cmd.ErrOrStderr(), plain.Text(err.Error()))
				return exitUsage
			}

			err = format.write(cmd.OutOrStdout(), verdict)
			if !verdict.Passed {
				return exitFailed
			}
			return err
		},
	}
	cmd.Flags().StringArrayVar(&pairs, "label", nil, "judge only the runs that carry `K=V`")
	format.addFlags(cmd)

	return cmd
}

// wantedLabels refuses an empty value, which as a rule is a variable that the CI job did not set.
func wantedLabels(pairs []string) (map[string]string, error) {
	labels := map[string]string{}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		if key == "" || value == "" {
			return nil, fmt.Errorf("--label: expected K=V, found %q", pair)
		}
		if earlier, given := labels[key]; given && earlier != value {
			return nil, fmt.Errorf("--label: no run can carry both %s=%s and %s", key, earlier, pair)
		}
		labels[key] = value
	}
	return labels, nil
}
