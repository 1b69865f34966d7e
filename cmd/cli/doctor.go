package cli

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/runner"
	"github.com/seatrial/seatrial/underlay"
)

// podHost is a driver whose hosts need more of this machine for pods than for commands.
type podHost interface{ ReadyForPods() error }

// checkup is a table of findings.
type checkup struct {
	table
	secrets *mask.Set
	failed  bool
}

func (c *checkup) report(what, fine string, err error, needed bool) {
	switch {
	case err == nil:
		c.row(what, "ok", fine)
	case needed:
		c.failed = true
		c.row(what, "failed", c.secrets.String(err.Error()))
	default:
		c.row(what, "unavailable", err.Error())
	}
}

func doctorCommand(catalog runner.Catalog) *cobra.Command {
	input := runner.Input{AllowReimage: true, AllowLocal: true} // nothing is run
	cmd := &cobra.Command{
		Use:   "doctor [FILE]",
		Short: "Check this machine, and with a file its lab",
		Long: `Check the state folder, which drivers this machine can run, and whether sandbox hosts get
the cgroup controllers that pods need. With a file, also check each BMC, Ironic,
hypervisor, image, lease and login. Nothing is created or changed.
The exit code is 3 if something that is needed fails.`,
		Args: takes(0, 1),
		RunE: func(cmd *cobra.Command, files []string) error {
			c := &checkup{table: newTable(cmd.OutOrStdout()), secrets: &mask.Set{}}
			var plan *runner.Plan
			needed := map[string]bool{}
			if len(files) > 0 {
				plan = catalog.Prepare(withFiles(input, files...), runner.ToBringUp)
				if err := tell(cmd, plan); err != nil {
					return err
				}
				c.secrets = plan.Secrets
				for _, host := range plan.Scenario.Underlay.Hosts {
					needed[host.Driver] = true
				}
			}
			ctx, _ := interrupts()
			c.row("CHECK", "RESULT", "DETAIL")
			dir, err := home()
			if err == nil {
				err = writable(dir)
			}
			c.report("state folder", dir, err, true)
			for _, name := range slices.Sorted(maps.Keys(catalog.Drivers)) {
				var err error
				if creator, ok := catalog.Drivers[name].(underlay.Creator); ok {
					err = creator.Ready(ctx)
				}
				if _, remote := catalog.Drivers[name].(underlay.Examiner); remote && !needed[name] {
					c.row("driver "+name, "not checked", "give a file that uses it")
					continue
				} else if remote && err == nil {
					continue // its parts have rows of their own
				}
				c.report("driver "+name, "", err, needed[name])

				if driver, ok := catalog.Drivers[name].(podHost); ok && err == nil {
					hasCluster := needed[name] && plan.Scenario.Kubernetes != nil
					c.report("pods in "+name+" hosts", "no cgroup controller is missing", driver.ReadyForPods(), hasCluster)
				}
			}
			if plan != nil && err == nil {
				c.add(catalog.Store(dir).Examine(ctx, *plan.Scenario.Underlay))
			}
			if err := c.Flush(); err != nil || !c.failed {
				return err
			}
			return exitLab
		},
	}
	inputFlags(cmd, &input)
	return cmd
}

func writable(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("%w; set SEATRIAL_HOME to another folder", err)
	}
	probe, err := os.CreateTemp(dir, ".probe")
	if err != nil {
		return fmt.Errorf("%w; set SEATRIAL_HOME to another folder", err)
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

func (c *checkup) add(found []underlay.Finding) {
	for _, finding := range found {
		if what, detail := c.secrets.String(finding.What), c.secrets.String(finding.Detail); finding.Unchecked && finding.Err == nil {
			c.row(what, "not checked", detail)
		} else {
			c.report(what, detail, finding.Err, true)
		}
	}
}
