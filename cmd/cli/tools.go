package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/programs"
)

// The examples look for their programs in the folder that the variable names, else in this one beside them.
const (
	toolsVariable = "SEATRIAL_TOOLS"
	toolsFolder   = ".tools"
)

func toolsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "tools [DIR]",
		Short: "Fetch the programs that the Kubernetes examples deploy",
		Long: `Fetch etcd, Kubernetes, containerd, runc, the CNI plugins, iptables and busybox into DIR.
The default is $SEATRIAL_TOOLS, else .tools, which is where the examples look.

Each comes from the first source that has a fitting version: this machine, conda-forge
(if micromamba is installed), apt, or its makers' release. Every download is checked against
its published checksum. Nothing outside DIR is changed, and what is there is not fetched again.
The exit code is 3 if no source has a program.`,
		Args: takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if runtime.GOOS != "linux" {
				return fmt.Errorf("the programs are fetched for this machine and run only on Linux, and this is %s", runtime.GOOS)
			}

			dir := cmp.Or(os.Getenv(toolsVariable), toolsFolder)
			if len(args) > 0 {
				dir = args[0]
			}

			dir, err := filepath.Abs(dir)
			if err != nil {
				return err
			}

			if err := programs.CheckFolder(dir); err != nil {
				return err
			}

			ctx, _ := interrupts()

			err = programs.Install(ctx, cmd.OutOrStdout(), dir, programs.Cluster(runtime.GOARCH))
			if ctx.Err() != nil {
				return exitInterrupted
			}
			if err != nil {
				return labError{err}
			}

			fmt.Fprintln(cmd.OutOrStdout(), "The programs are in", dir)

			return nil
		},
	}
}
