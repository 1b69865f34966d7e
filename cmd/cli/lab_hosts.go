package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/runner"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
)

// withHosts reaches the selected hosts of a lab, also beside a run.
func withHosts(catalog runner.Catalog, name, expression string, use func(context.Context, *underlay.Lab, []*underlay.Host, *mask.Set) error) error {
	selector, err := scenarios.ParseSelector(expression)
	if err != nil {
		return err
	}
	return withLab(catalog, name, underlay.Visit, func(ctx context.Context, lab *underlay.Lab, secrets *mask.Set) error {
		indexes, err := selector.Match(lab.State().Hosts, nil)
		if err != nil {
			return err
		}
		if err := lab.Attach(ctx); err != nil {
			return labError{err}
		}
		hosts := make([]*underlay.Host, len(indexes))
		for i, index := range indexes {
			hosts[i] = lab.Hosts[index]
		}
		err = use(ctx, lab, hosts, secrets)
		_ = lab.Tidy(context.WithoutCancel(ctx), true) // the command may well have been a reboot
		return err
	})
}

func labSSHCommand(catalog runner.Catalog) *cobra.Command {
	return &cobra.Command{
		Use:   "ssh LAB [HOST]",
		Short: "Open a shell on a host, by default the first",
		Args:  takes(1, 2),
		RunE: func(_ *cobra.Command, args []string) error {
			return withHosts(catalog, args[0], append(args, "all")[1], func(ctx context.Context, lab *underlay.Lab, hosts []*underlay.Host, _ *mask.Set) error {
				if err := lab.Rival(ctx); err != nil {
					return err
				}
				code, err := shellOn(ctx, hosts[0])
				if err == nil && code != 0 {
					return exitCode(code)
				}
				return err
			})
		},
	}
}

func labPowerCommand(catalog runner.Catalog) *cobra.Command {
	var boot string
	var reimage bool
	var patience time.Duration
	cmd := &cobra.Command{
		Use:   "power LAB HOSTS on|off|cycle",
		Short: "Cut or restore the power of hosts",
		Args:  takes(3, 3),
		RunE: func(_ *cobra.Command, args []string) error {
			switch action := args[2]; {
			case !slices.Contains([]string{"on", "off", "cycle"}, action):
				return fmt.Errorf("expected on, off or cycle, found %q", action)
			case boot != "" && (action != "cycle" || boot != "pxe" && boot != "disk"):
				return fmt.Errorf("--boot: expected pxe or disk with cycle, found %q with %s", boot, action)
			case boot == "pxe" && !reimage:
				return errors.New("--boot pxe may wipe the machines; pass --allow-reimage to let it")
			}
			return withHosts(catalog, args[0], args[1], func(ctx context.Context, lab *underlay.Lab, hosts []*underlay.Host, _ *mask.Set) error {
				lab.Reimage = reimage
				return whileLeased(ctx, lab, patience, func(ctx context.Context) error {
					if err := errors.Join(wait.Each(hosts, func(host *underlay.Host) error { return host.Switch(ctx, args[2], boot) })...); err != nil {
						return labError{err}
					}
					return nil
				})
			})
		},
	}
	cmd.Flags().StringVar(&boot, "boot", "", "with cycle, the `DEVICE` that physical machines boot this one time: pxe or disk")
	reimageFlag(cmd, &reimage)
	waitFlag(cmd, &patience)
	return cmd
}
