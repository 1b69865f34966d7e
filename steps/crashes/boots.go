package crashes

import (
	"slices"
	"strings"
)

// rebootName is what ignore matches of a host that booted again by itself.
const rebootName = "reboot"

func plainBootID(id string) string { return strings.ReplaceAll(id, "-", "") }

// judgeBoots takes the boots that have ended in this run, and those that the lab has ever ended.
// A kernel that panics or is reset writes no log, so the new boot may be the only sign of it.
func (r *hostReport) judgeBoots(ended, asked, ignore []string) {
	abrupt := crash{kind: oops, names: []string{rebootName}, text: "it booted again, with no reboot or power step and no sign of a shutdown"}

	for _, id := range ended {
		if slices.Contains(asked, id) || r.shutDown[plainBootID(id)] {
			r.plannedBoots++
		} else {
			abrupt.times++
		}
	}

	if abrupt.times > 0 {
		r.add(abrupt, max(r.clock.sinceBoot(0), 0))
	}

	if abrupt.matches(ignore) {
		r.plannedBoots += abrupt.times
	}

	// The kubelet may date the end of a container after a reboot that came just before the run.
	r.rebooted = r.plannedBoots > 0 || len(asked) > 0 && abrupt.times == 0
}
