package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/runner"
)

func resumeCommand(catalog runner.Catalog) *cobra.Command {
	var flags runFlags
	var force bool
	cmd := &cobra.Command{
		Use:   "resume RUN_DIR",
		Short: "Go on with a run that crashed, was interrupted or failed",
		Long: `Go on with a run that crashed, was interrupted or failed, on the same lab.

Commands that are still running are attached to, and nothing that finished is
repeated. After a failure the run goes on from the failed step, with your edits
to that step and later ones. verify and finally run again.

A run that had failed gets the caveat "resumed", which a gate must allow.`,
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var work context.Context
			work, flags.Hurry = interrupts()
			err := flags.drive(work, cmd.OutOrStdout(), args[0], func(options runner.Options) (*runner.Ending, error) {
				return catalog.Resume(work, options, force)
			})
			if errors.Is(err, runner.ErrPassed) {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), err)
			}
			return err
		},
	}
	flags.add(cmd)
	cmd.Flags().StringVar(&flags.ResumeFrom, "from", "", "also run the `STEP` with this id or description again, and all later ones")
	localFlag(cmd, &flags.AllowLocal)
	cmd.Flags().BoolVar(&force, "force", false, "go on although steps that have run were changed")
	return cmd
}
