package resume

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/runner/internal/execute"
	"github.com/seatrial/seatrial/runner/internal/journal"
	"github.com/seatrial/seatrial/runner/internal/private"
	"github.com/seatrial/seatrial/underlay"
)

const bootLimit = 30 * time.Minute

// StopStale ends the commands that no try will attach to, before their steps run anew.
func (c *Course) StopStale(ctx context.Context, lab *underlay.Lab) error {
	// The runner's machine comes first, since a command there may be sending others to the hosts.
	hosts := append([]*underlay.Host{lab.Local()}, lab.Hosts...)

	for _, try := range c.Stale {
		for _, host := range hosts {
			if try.Host != "" && try.Host != host.Name {
				continue
			}

			if err := host.Stop(ctx, execute.JobPrefix(try.Step, try.Serial)); err != nil {
				return fmt.Errorf("step %s on %s: %w", c.state.Keyed(try.Step).ID, host.Name, err)
			}
		}
	}

	return nil
}

// DropSwitches marks the power changes of the steps that run again, for [RestorePower].
func (c *Course) DropSwitches() error {
	if len(c.stored.Switches) == 0 {
		return nil
	}

	return c.stored.Update(func(run *private.Run) {
		for i, made := range run.Switches {
			run.Switches[i].Dropped = made.Dropped || c.isDropped(made.Step, made.Batch, Reset)
		}
	})
}

// RestorePower gives each host the power that the kept steps left it with. Without
// that, a host that a finally powered off would be excused from the rest of the run.
func RestorePower(ctx context.Context, lab *underlay.Lab, stored *private.State, log *journal.Journal) error {
	if !slices.ContainsFunc(stored.Switches, isDroppedSwitch) {
		return nil
	}

	wanted := powerBeforeDropped(stored.Switches)

	for _, host := range lab.Hosts {
		off, known := wanted[host.Name]
		if !known || off == host.Off() {
			continue
		}

		log.Notice("", host.Name, "its power is switched back to what the steps that are kept left it")

		if err := switchPower(ctx, host, !off); err != nil {
			return err
		}
	}

	return stored.Update(func(run *private.Run) { run.Switches = slices.DeleteFunc(run.Switches, isDroppedSwitch) })
}

func isDroppedSwitch(made private.Switch) bool { return made.Dropped }

// powerBeforeDropped says whether each host was off before the dropped switches that no kept one follows.
func powerBeforeDropped(switches []private.Switch) map[string]bool {
	off := map[string]bool{}

	for _, made := range switches {
		if _, known := off[made.Host]; !made.Dropped {
			delete(off, made.Host)
		} else if !known {
			off[made.Host] = made.WasOff
		}
	}

	return off
}

func switchPower(ctx context.Context, host *underlay.Host, on bool) error {
	ctx, cancel := context.WithTimeout(ctx, bootLimit)
	defer cancel()

	if err := host.Power(ctx, on); err != nil || !on {
		return err
	}

	return wait.Until(ctx, time.Second, func() error { return host.Reach(ctx) })
}
