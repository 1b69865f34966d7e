package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/internal/sh"
	"github.com/seatrial/seatrial/runner"
	"github.com/seatrial/seatrial/underlay"
)

// A command that is told to end gets this long to clean up.
const commandGrace = 10 * time.Second

func localFlag(cmd *cobra.Command, allowed *bool) {
	cmd.Flags().BoolVar(allowed, "allow-local", false, "let a rehearsal run its local steps on this machine")
}

func labShellCommand(catalog runner.Catalog) *cobra.Command {
	return &cobra.Command{
		Use:   "shell LAB [-- COMMAND...]",
		Short: "Open a shell on this machine from which ssh, Ansible, kubectl and Helm reach the lab",
		Long: `Open a shell on this machine, or run a command, with the variables of a local step:
SEATRIAL_SSH_CONFIG, SEATRIAL_INVENTORY, ANSIBLE_INVENTORY, KUBECONFIG, SEATRIAL_HOSTS
and SEATRIAL_ARTIFACTS. What they name is removed when it ends.

One word is a script for your shell; several are a program and its arguments.
The exit code is the command's.`,
		Args: takes(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return withHosts(catalog, args[0], "all", func(ctx context.Context, lab *underlay.Lab, _ []*underlay.Host, _ *mask.Set) error {
				if err := lab.Rival(ctx); err != nil {
					return err
				}

				return runner.WithLocalVariables(ctx, lab, func(variables []string) error {
					if len(args) == 1 {
						greet(cmd.ErrOrStderr(), lab, variables)
					}

					return runHere(ctx, cmd, args[1:], variables)
				})
			})
		},
	}
}

// greet also warns of the shell's start-up files, which are read after the variables are set.
func greet(to io.Writer, lab *underlay.Lab, variables []string) {
	fmt.Fprintf(to, "This shell reaches lab %s until you exit it. Try: ssh -F \"$SEATRIAL_SSH_CONFIG\" %s\n", lab.State().Name, lab.Hosts[0].Name)

	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")

		if name == "KUBECONFIG" || name == "ANSIBLE_INVENTORY" {
			fmt.Fprintf(to, "If your start-up files set %[1]s, first run: export %[1]s=%s\n", name, sh.Quote(value))
		}
	}
}

func runHere(ctx context.Context, cmd *cobra.Command, words, variables []string) error {
	shell := cmp.Or(os.Getenv("SHELL"), "/bin/sh")

	switch len(words) {
	case 0:
		words = []string{shell}
	case 1:
		words = []string{shell, "-c", words[0]}
	}

	process := exec.CommandContext(ctx, words[0], words[1:]...)
	process.Env = append(os.Environ(), variables...)
	process.Stdin = cmd.InOrStdin()
	process.Stdout = cmd.OutOrStdout()
	process.Stderr = cmd.ErrOrStderr()
	process.Cancel = func() error { return process.Process.Signal(syscall.SIGTERM) }
	process.WaitDelay = commandGrace

	// A terminal sends Ctrl-C to the command too, which decides what it means. Ignoring it would be inherited.
	if term.IsTerminal(int(os.Stdin.Fd())) {
		signal.Reset(syscall.SIGINT)
		signal.Notify(make(chan os.Signal, 1), syscall.SIGINT)
	}

	err := process.Run()

	exit, exited := errors.AsType[*exec.ExitError](err)
	if !exited {
		return err
	}

	if status, known := exit.Sys().(syscall.WaitStatus); known && status.Signaled() {
		return exitCode(128 + int(status.Signal()))
	}

	return exitCode(exit.ExitCode())
}
