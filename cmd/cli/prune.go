package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/reports/prune"
)

func pruneCommand() *cobra.Command {
	var (
		options prune.Options
		asJSON  bool
	)

	cmd := &cobra.Command{
		Use:   "prune DIR",
		Short: "Remove old runs, or only their logs",
		Long: `Remove old runs at any depth of a folder, or only their logs.

A series is the runs of one scenario, or of one cell of its matrix, on one underlay.
prune removes only the folders of runs. It leaves a run that is still going, the latest
of each series, and any run without which a gate would judge an older one in its place.
To remove labs, use lab prune.`,
		Example: "  seatrial prune runs --keep 30 --keep-failed 90d --logs-after 7d --dry-run",
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case cmd.Flags().Changed("keep") && options.Keep < 1:
				return fmt.Errorf("--keep: expected at least 1, since a series' latest run always stays, found %d", options.Keep)
			case options.Keep == 0 && options.KeepFailed > 0:
				return errors.New("--keep-failed spares runs that --keep would remove, so it needs --keep")
			case options.Keep == 0 && options.LogsAfter == 0:
				return errors.New("expected --keep or --logs-after, to say what is old")
			}

			report, err := prune.Run(args[0], options, time.Now())
			if err != nil && report.Kept == 0 {
				return err
			}

			if asJSON {
				encoder := json.NewEncoder(cmd.OutOrStdout())
				encoder.SetIndent("", "  ")

				return errors.Join(err, encoder.Encode(report))
			}

			printPruned(cmd.OutOrStdout(), report)

			return err
		},
	}

	flags := cmd.Flags()
	flags.IntVar(&options.Keep, "keep", 0, "remove all but the latest `N` runs of each series")
	flags.Var((*ageFlag)(&options.KeepFailed), "keep-failed", "also keep each run that did not pass until it has this `AGE`, such as 90d")
	flags.Var((*ageFlag)(&options.LogsAfter), "logs-after", "remove the logs, diagnostics, downloads and artifacts of runs over this `AGE`, such as 7d")
	flags.BoolVar(&options.DryRun, "dry-run", false, "say what would be removed, and remove nothing")
	flags.BoolVar(&asJSON, "json", false, "print JSON")

	return cmd
}

func printPruned(w io.Writer, report *prune.Report) {
	verb := "removed"
	if report.DryRun {
		verb = "would remove"
	}

	for _, name := range report.Removed {
		fmt.Fprintln(w, verb, plain.Line(name, 300))
	}

	for _, name := range report.LogsRemoved {
		fmt.Fprintln(w, verb, "the logs of", plain.Line(name, 300))
	}

	for _, spared := range report.Spared {
		fmt.Fprintln(w, plain.Line("kept "+spared.Run+": "+spared.Reason, 700))
	}

	fmt.Fprintf(w, "%s %s and the logs of %d, %.1f MiB in all; %s left\n",
		verb, plain.Count(len(report.Removed), "run"), len(report.LogsRemoved), float64(report.Freed)/(1<<20), plain.Count(report.Kept, "run"))
}

// ageFlag is a length of time that may be given in days. A bare number is refused, since seconds would remove far more than was meant.
type ageFlag time.Duration

func (a *ageFlag) Set(text string) error {
	const mostDays = 36500

	age, err := time.ParseDuration(text)

	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		var days uint64

		days, err = strconv.ParseUint(number, 10, 64)
		age = time.Duration(min(days, mostDays)) * 24 * time.Hour
	}

	if err != nil || age <= 0 {
		return errors.New("expected an age above 0 with its unit, such as 90d or 12h")
	}

	*a = ageFlag(age)

	return nil
}

func (a *ageFlag) String() string {
	if *a == 0 {
		return ""
	}

	return time.Duration(*a).String()
}

func (*ageFlag) Type() string { return "age" }
