package execute

import (
	"github.com/seatrial/seatrial/internal/stepid"
)

// A retry that finds the files edited ends this executor's work, with no cleanup, and the run then goes on as a resume does.

// putOff is the outcome of a step that is not started, since the next plan will decide on it.
var putOff = failed("the files were edited")

// GivesWayToEdit reports whether the executor has stopped so that the run can go on with edited files.
func (e *Executor) GivesWayToEdit() bool { return e.editedAt.Load() != nil }

// isPutOff reports whether a step must wait for the edited plan. What runs beside the paused step goes on
// to its end, since a group that retries or tolerates would take its unstarted steps for failures.
func (e *Executor) isPutOff(id stepid.ID) bool {
	paused := e.editedAt.Load()
	if paused == nil {
		return false
	}

	for branch := id; branch.Parent() != ""; branch = branch.Parent() {
		group := branch.Parent()

		if group.Holds(*paused) {
			runsBeside := e.Plan().Node(group).Parallel && branch.List() == group.Steps() && !branch.Holds(*paused)

			return !runsBeside
		}
	}

	return true
}
