// Package cli is the seatrial command line, for a binary with step kinds or drivers of its own.
package cli

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/statedir"
	"github.com/seatrial/seatrial/runner"
	"github.com/seatrial/seatrial/underlay"
)

// exitCode ends the program without a further word.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

const (
	exitFailed      exitCode = 1
	exitUsage       exitCode = 2
	exitLab         exitCode = 3
	exitInterrupted exitCode = 130
)

// labError is a failure of the lab and not of the input.
type labError struct{ error }

func (e labError) Unwrap() error { return e.error }

// Main runs the command in os.Args with the catalog's kinds and drivers, and exits.
func Main(catalog runner.Catalog) {
	catalog.ServeGateway()

	// With a handler, a closed pipe or terminal fails the write and not the run.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	code, _ := errors.AsType[exitCode](report(rootCommand(catalog).Execute()))

	os.Exit(int(code))
}

// report prints an error that has not been shown yet, and returns its exitCode.
func report(err error) error {
	if _, shown := errors.AsType[exitCode](err); err == nil || shown {
		return err
	}
	fmt.Fprintln(os.Stderr, "seatrial:", plain.Text(err.Error()))
	if _, ofLab := errors.AsType[labError](err); ofLab || underlay.IsUnreachable(err) || errors.Is(err, underlay.ErrLabInUse) ||
		errors.Is(err, underlay.ErrLeased) || errors.Is(err, runner.ErrLabGone) {
		return exitLab
	}
	return exitUsage
}

func rootCommand(catalog runner.Catalog) *cobra.Command {
	root := &cobra.Command{
		Use:   "seatrial",
		Short: "Deploy a lab from a scenario file, then verify it",
		Long: `seatrial brings a scenario's hosts up, runs its steps over SSH, and verifies the result.

To start: seatrial init && seatrial run scenario.yaml

Exit codes: 0 passed, 1 failed, 2 bad input, 3 the lab failed, 130 interrupted.`,
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})

	lab := labCommand(catalog)
	lab.AddCommand(labPruneCommand(catalog))

	root.AddCommand(initCommand(), toolsCommand(), checkCommand(catalog), renderCommand(catalog), planCommand(catalog), runCommand(catalog), resumeCommand(catalog),
		lab, contrailCommand(), doctorCommand(catalog), stepsCommand(catalog), schemaCommand(catalog), versionCommand())
	root.AddCommand(reportCommand(), historyCommand(), compareCommand(), gateCommand())
	root.AddCommand(pruneCommand())
	root.AddCommand(captureCommand(catalog), diffCommand(catalog))
	root.AddCommand(proveCommand(catalog))
	root.AddCommand(serveCommand())
	root.AddCommand(bisectCommand(catalog), reduceCommand(catalog))
	root.AddCommand(manualCommand())
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		if command.HasSubCommands() {
			refuseUnknown(command)
		}
	}
	return root
}

// refuseUnknown makes a wrong subcommand an error, where cobra would print help and exit 0.
func refuseUnknown(command *cobra.Command) {
	command.Args = cobra.ArbitraryArgs
	command.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		return fmt.Errorf("unknown command %q; see `%s --help`", args[0], cmd.CommandPath())
	}
}

// takes checks the number of arguments, and shows the usage if it is wrong. A negative most is no limit.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return fmt.Errorf("expected `%s`, found %s", cmd.UseLine(), plain.Count(len(args), "argument"))
		}
		return nil
	}
}

// home returns the folder of the state that outlives a run.
func home() (string, error) { return statedir.Path() }
