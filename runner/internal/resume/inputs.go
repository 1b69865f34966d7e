package resume

import (
	"fmt"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/runner/internal/plan"
)

const mostNamedFiles = 20

// CheckValues refuses private state that lacks what a kept command captured. A journal of the
// first release has no other way to show that, since it does not say how much private state there was.
func (c *Course) CheckValues() error {
	if c.state.Run.Rules > 0 {
		return nil
	}

	for _, planned := range c.Steps {
		step := c.state.Keyed(planned.StableKey())
		if step == nil || step.Status != events.Passed || step.Fingerprint != planned.Fingerprint {
			continue
		}

		for _, name := range c.Plan.Node(planned.Place()).Captures {
			if err := c.stored.CheckCaptured(name); err != nil {
				return err
			}
		}
	}

	return nil
}

// ChangedFiles looks at the local files that steps read. It returns a warning for each kept step
// whose files have changed since it ran, and whether a changed file is still to be sent.
func (c *Course) ChangedFiles() (warnings []string, willSend bool) {
	for _, planned := range c.Steps {
		node := c.Plan.Node(planned.Place())
		step := c.state.Keyed(planned.StableKey())

		if step == nil || len(node.Files) == 0 || node.LeftOut != "" || node.Phase == stepid.OnFailure {
			continue
		}

		changed := c.stored.ChangedFiles(step.StableKey(), node, step.HasAttempts())
		if len(changed) == 0 {
			continue
		}

		fate := c.Fates[step.StableKey()]
		willSend = willSend || fate == Reset || !step.EndedWell() || hasBatchesLeft(step)

		if fate != Reset && hasPassedAnywhere(step) {
			warnings = append(warnings, staleFiles(node, changed))
		}
	}

	return warnings, willSend
}

func hasBatchesLeft(step *events.Step) bool {
	group := step.Rollout()

	return group != nil && !group.EndedWell() && group.Batch+1 < len(group.Batches)
}

func hasPassedAnywhere(step *events.Step) bool {
	for _, unit := range step.Units {
		if unit.Status == events.Passed {
			return true
		}
	}

	return step.Reused || len(step.Past) > 0
}

func staleFiles(node *plan.Node, changed []string) string {
	return fmt.Sprintf("%s changed after step %s (%s) ran, and the lab has the earlier text; to send it again, resume with --from %s",
		plain.Some(changed, mostNamedFiles), node.ID, node.Description, node.ID)
}
