package cli

import (
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
)

// manualCommand is for those who package seatrial, so the help leaves it out.
func manualCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "manual DIR",
		Short:  "Write a man page for each command",
		Hidden: true,
		Args:   takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := os.MkdirAll(args[0], 0o777); err != nil {
				return err
			}

			root := cmd.Root()
			root.DisableAutoGenTag = true

			return doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "seatrial " + version(), Manual: "seatrial manual"}, args[0])
		},
	}
}
