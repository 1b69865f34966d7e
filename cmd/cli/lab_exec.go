package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/cmd/cli/internal/sshcall"
	"github.com/seatrial/seatrial/internal/hostpipe"
	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/reports/console"
	"github.com/seatrial/seatrial/runner"
	"github.com/seatrial/seatrial/underlay"
)

func labExecCommand(catalog runner.Catalog) *cobra.Command {
	var noInput bool

	cmd := &cobra.Command{
		Use:   "exec LAB HOSTS -- COMMAND...",
		Short: "Run a command on the hosts that a selector matches",
		Long: `Run a command on the hosts that a selector matches. Its words are joined into
one script, as ssh does. With several hosts, each line starts with the host's name.
Each host gets all of a file or a pipe on standard input; a terminal is not read.
The exit code is 1 if the command fails on any host.

"seatrial lab exec --ssh LAB" stands in for ssh. It takes ssh's options and one host,
passes all bytes on unmasked, and exits with the command's own code, or with 255.
The calls of rsync, git and scp are known for such also without --ssh.`,
		// ssh's options are not ours.
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, words []string) error {
			call, isSSH, err := sshcall.Parse(words)
			if isSSH {
				return standInForSSH(cmd, catalog, call, err)
			}

			if err := cmd.Flags().Parse(words); err != nil {
				return cmd.FlagErrorFunc()(cmd, err)
			}

			if wanted, _ := cmd.Flags().GetBool("help"); wanted {
				return cmd.Help()
			}

			return execOnHosts(cmd, catalog, cmd.Flags().Args(), noInput)
		},
	}

	cmd.Flags().BoolVarP(&noInput, "no-input", "n", false, "leave standard input unread, as in a loop that reads it")
	cmd.Flags().Bool("ssh", false, "stand in for ssh; it goes right before or after LAB")

	return cmd
}

func execOnHosts(cmd *cobra.Command, catalog runner.Catalog, args []string, noInput bool) error {
	if cmd.Flags().Changed("ssh") {
		return errors.New("--ssh: expected it right before or after LAB")
	}

	if err := takes(3, -1)(cmd, args); err != nil {
		return err
	}

	return withHosts(catalog, args[0], args[1], func(ctx context.Context, lab *underlay.Lab, hosts []*underlay.Host, secrets *mask.Set) error {
		if err := lab.Rival(ctx); err != nil {
			return err
		}

		e := labExec{script: strings.Join(args[2:], " "), secrets: secrets, stdout: cmd.OutOrStdout(), stderr: cmd.ErrOrStderr()}
		if !noInput && holdsData(cmd.InOrStdin()) {
			e.stdin = cmd.InOrStdin()
		}

		return e.run(ctx, hosts)
	})
}

// standInForSSH exits as ssh does where the fault is not the command's.
func standInForSSH(cmd *cobra.Command, catalog runner.Catalog, call sshcall.Call, err error) error {
	const exitLinkFailed exitCode = 255

	code := 0

	if err == nil {
		err = withHosts(catalog, call.Lab, call.Host, func(ctx context.Context, lab *underlay.Lab, hosts []*underlay.Host, _ *mask.Set) (err error) {
			code, err = call.Run(ctx, lab, hosts, cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr())

			return err
		})
	}

	switch {
	case err != nil:
		_ = report(err) // its code would pass for the command's

		return exitLinkFailed
	case code != 0:
		return exitCode(code)
	default:
		return nil
	}
}

// holdsData is false for a terminal and for /dev/null.
func holdsData(input io.Reader) bool {
	file, isFile := input.(*os.File)
	if !isFile {
		return true
	}

	info, err := file.Stat()

	return err == nil && info.Mode()&os.ModeCharDevice == 0
}

// labExec is one call of `lab exec`.
type labExec struct {
	script  string
	secrets *mask.Set
	// stdin is nil where the command gets no input.
	stdin          io.Reader
	stdout, stderr io.Writer
}

func (e labExec) run(ctx context.Context, hosts []*underlay.Host) error {
	if on := slices.DeleteFunc(slices.Clone(hosts), (*underlay.Host).Off); len(on) > 0 {
		hosts = on
	}

	screen := console.New(e.stdout, "")
	defer screen.Close()

	inputs := shareInput(e.stdin, hosts)

	errs := wait.Each(hosts, func(host *underlay.Host) error {
		if len(hosts) == 1 {
			return e.runOn(ctx, host, inputs[host], e.stdout, e.stderr)
		}

		stdout := screen.Stream(host.Name)
		stderr := screen.Stream(host.Name)
		err := e.runOn(ctx, host, inputs[host], stdout, stderr)

		return errors.Join(err, stdout.Close(), stderr.Close())
	})

	return e.report(errs)
}

// report prints each host's failure, and returns the exit code.
func (e labExec) report(errs []error) error {
	failures := slices.DeleteFunc(errs, func(err error) bool { return err == nil })
	for _, err := range failures {
		fmt.Fprintln(e.stderr, "seatrial:", e.secrets.String(err.Error()))
	}

	switch {
	case slices.ContainsFunc(failures, func(err error) bool { return !underlay.IsUnreachable(err) }):
		return exitFailed
	case len(failures) > 0:
		return exitLab
	default:
		return nil
	}
}

func (e labExec) runOn(ctx context.Context, host *underlay.Host, input *io.PipeReader, stdout, stderr io.Writer) error {
	run := func(ctx context.Context, redirect string) error {
		maskedOut := e.secrets.Writer(stdout)
		maskedErr := e.secrets.Writer(stderr)

		code, err := host.Run(ctx, "", underlay.Command{
			Script: redirect + e.script, Stdout: maskedOut, Stderr: maskedErr,
			Env: map[string]string{"SEATRIAL_HOST": host.Name, "SEATRIAL_ADDRESS": host.Reachable()},
		})
		if err == nil && code != 0 {
			err = fmt.Errorf("%s: exit code %d", host.Name, code)
		}

		return errors.Join(err, maskedOut.Flush(), maskedErr.Flush())
	}

	if input == nil {
		return run(ctx, "")
	}
	defer input.Close()

	err := hostpipe.Feed(ctx, host.Open, input, run)
	if hostpipe.Failed(err) {
		return fmt.Errorf("%s may not have got all of the input (--no-input sends none): %w", host.Name, err)
	}

	return err
}

// shareInput gives each host a copy of input, at the pace of the slowest that still reads.
func shareInput(input io.Reader, hosts []*underlay.Host) map[*underlay.Host]*io.PipeReader {
	if input == nil {
		return nil
	}

	readers := map[*underlay.Host]*io.PipeReader{}

	var writers broadcast

	for _, host := range hosts {
		reader, writer := io.Pipe()
		readers[host] = reader
		writers = append(writers, writer)
	}

	go func() {
		_, err := io.Copy(writers, input)

		for _, writer := range writers {
			_ = writer.CloseWithError(err)
		}
	}()

	return readers
}

// broadcast writes to each pipe that is still open, and fails once none is.
type broadcast []*io.PipeWriter

func (b broadcast) Write(p []byte) (int, error) {
	anyOpen := false

	for _, writer := range b {
		_, err := writer.Write(p)
		anyOpen = anyOpen || err == nil
	}

	if !anyOpen {
		return 0, io.ErrClosedPipe
	}

	return len(p), nil
}
