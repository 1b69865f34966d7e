package sandbox

import (
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
	"github.com/seatrial/seatrial/underlay/sandbox/internal/cgroup"
)

// ReadyForPods names the cgroup controllers that this machine cannot give to hosts. It changes nothing.
func (driver) ReadyForPods() error {
	base, err := cgroup.Base()
	if err != nil {
		return err
	}

	return explainControllers(base, base.Missing())
}

// runsContainers goes by the volumes, without which no container runtime works in a host.
func runsContainers(site underlay.Site) bool {
	return slices.ContainsFunc(site.Hosts, func(host scenarios.Host) bool { return len(host.Sandbox.Volumes) > 0 })
}

func explainControllers(base cgroup.Group, missing []string) error {
	if len(missing) == 0 {
		return nil
	}

	advice := "see cgroup_disable on the kernel's command line, and whether " + cgroup.Root + " can be written"
	if len(base) == 1 && base[0].Crowded() {
		advice = "this container's top cgroup holds processes, so move them to a group below it"
	}

	return fmt.Errorf("no pod can start in a sandbox host without the cgroup controller %s; %s", strings.Join(missing, ", "), advice)
}
