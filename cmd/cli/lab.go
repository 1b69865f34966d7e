package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/reports/console"
	"github.com/seatrial/seatrial/runner"
	"github.com/seatrial/seatrial/underlay"
)

const teardownLimit = 10 * time.Minute

func labCommand(catalog runner.Catalog) *cobra.Command {
	cmd := &cobra.Command{Use: "lab", Short: "Work on a lab by hand, named by its name or its file"}
	cmd.AddCommand(labUpCommand(catalog), labListCommand(catalog), labStatusCommand(catalog), labSSHCommand(catalog), labExecCommand(catalog),
		labShellCommand(catalog), labConsoleCommand(catalog), labPowerCommand(catalog), labSnapshotCommand(catalog), labRevertCommand(catalog), labDownCommand(catalog))
	cmd.AddCommand(labRackCommands(catalog)...)
	return cmd
}

func labStore(catalog runner.Catalog) (underlay.Store, error) {
	dir, err := home()
	return catalog.Store(dir), err
}

// withLab opens a lab for the length of a command, and keeps its passwords out of the error.
func withLab(catalog runner.Catalog, name string, access underlay.Access, use func(context.Context, *underlay.Lab, *mask.Set) error) error {
	store, err := labStore(catalog)
	if err != nil {
		return err
	}
	lab, err := store.Open(name, access)
	if err != nil {
		return err
	}
	defer lab.Close()
	secrets := &mask.Set{}
	for _, host := range lab.State().Hosts {
		for _, secret := range host.Secrets() {
			secrets.Add(secret)
		}
	}
	ctx, _ := interrupts()
	if err = use(ctx, lab, secrets); ctx.Err() != nil {
		return exitInterrupted
	} else if err != nil && secrets.String(err.Error()) != err.Error() {
		return labError{errors.New(secrets.String(err.Error()))}
	}
	return err
}

func labUpCommand(catalog runner.Catalog) *cobra.Command {
	var input runner.Input
	var patience, reserve time.Duration
	cmd := &cobra.Command{
		Use:   "up FILE",
		Short: "Bring a file's hosts up and run no step",
		Args:  takes(1, 1),
		RunE: func(cmd *cobra.Command, files []string) error {
			dir, err := home()
			if err != nil {
				return err
			}
			input.Home = dir
			plan := catalog.Prepare(withFiles(input, files...), runner.ToBringUp)
			if err := tell(cmd, plan); err != nil {
				return err
			}

			return bringUp(cmd.OutOrStdout(), plan, runner.Options{Home: dir, WaitForLab: patience}, reserve)
		},
	}
	inputFlags(cmd, &input)
	reimageFlag(cmd, &input.AllowReimage)
	waitFlag(cmd, &patience)
	cmd.Flags().DurationVar(&reserve, "reserve", 8*time.Hour, "keep other labs off the physical machines for this `DURATION`")
	return cmd
}

func bringUp(out io.Writer, plan *runner.Plan, options runner.Options, reserve time.Duration) error {
	ctx, _ := interrupts()

	screen := console.New(out, "")
	options.Observer = screen

	lab, err := plan.Up(ctx, options, reserve)

	screen.Close()

	switch {
	case err != nil && ctx.Err() != nil:
		return exitInterrupted
	case err != nil:
		return labError{err}
	}

	fmt.Fprintf(out, "Lab %s is up: %s\n", lab.Name, plain.Count(len(lab.Hosts), "host"))

	if time.Now().Before(lab.ReservedUntil) {
		fmt.Fprintf(out, "Its machines are reserved until %s, or `seatrial lab down`.\n", lab.ReservedUntil.Local().Format(time.DateTime))
	}

	return nil
}

// whileLeased takes the lab's leases, and does work under a context that ends if they are lost.
func whileLeased(ctx context.Context, lab *underlay.Lab, patience time.Duration, work func(context.Context) error) error {
	ctx, lose := context.WithCancelCause(ctx)
	defer lose(nil)
	if err := lab.Lease(ctx, patience, lose); err != nil {
		return err
	}
	return work(ctx)
}

func labListCommand(catalog runner.Catalog) *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the labs",
		Args:  takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			store, err := labStore(catalog)
			if err != nil {
				return err
			}
			labs, err := store.List()
			t := newTable(cmd.OutOrStdout())
			t.row("LAB", "HOSTS", "CREATED", "SNAPSHOTS", "FILE")
			for _, lab := range labs {
				var snapshots []string
				for _, snapshot := range lab.Snapshots {
					snapshots = append(snapshots, snapshot.Name)
				}
				t.row(lab.Name, strconv.Itoa(len(lab.Hosts)), lab.Created.Local().Format(time.DateTime), strings.Join(snapshots, ", "), lab.File)
			}
			return errors.Join(t.Flush(), err)
		},
	}
}

func labStatusCommand(catalog runner.Catalog) *cobra.Command {
	return &cobra.Command{
		Use:   "status LAB",
		Short: "Show which hosts take a login",
		Args:  takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return withHosts(catalog, args[0], "all", func(ctx context.Context, _ *underlay.Lab, hosts []*underlay.Host, secrets *mask.Set) (err error) {
				t := newTable(cmd.OutOrStdout())
				t.row("HOST", "DRIVER", "ADDRESS", "ROLES", "STATE")
				for i, failure := range wait.Each(hosts, func(host *underlay.Host) error { return answers(ctx, host) }) {
					state := "up"
					if errors.Is(failure, errOff) {
						state = "off"
					} else if failure != nil {
						state, err = secrets.String(failure.Error()), exitLab
					}
					t.row(hosts[i].Name, hosts[i].Driver, hosts[i].Address, strings.Join(hosts[i].Roles, ", "), state)
				}
				return errors.Join(t.Flush(), err)
			})
		},
	}
}

var errOff = errors.New("off")

func answers(ctx context.Context, host *underlay.Host) error {
	on, err := host.Powered(ctx)
	if err == nil && !on {
		return errOff
	} else if err != nil {
		return err
	}
	return host.Reach(ctx)
}

func labDownCommand(catalog runner.Catalog) *cobra.Command {
	return &cobra.Command{
		Use:   "down LAB...",
		Short: "Remove what a lab created, and its state",
		Args:  takes(1, -1),
		RunE: func(cmd *cobra.Command, names []string) error {
			var errs []error
			for _, name := range names {
				err := withLab(catalog, name, underlay.Own, func(ctx context.Context, lab *underlay.Lab, secrets *mask.Set) error {
					ctx, cancel := context.WithTimeout(ctx, teardownLimit)
					defer cancel()

					lab.Warn = func(message string) {
						fmt.Fprintln(cmd.ErrOrStderr(), "seatrial: warning:", plain.Text(secrets.String(message)))
					}

					if err := lab.Down(ctx); err != nil {
						return labError{err}
					}
					fmt.Fprintf(cmd.OutOrStdout(), "Lab %s is removed.\n", lab.State().Name)
					return nil
				})
				errs = append(errs, err)
			}
			return errors.Join(errs...)
		},
	}
}
