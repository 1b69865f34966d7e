package resume

import (
	"os"
	"slices"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/runner/internal/private"
)

// CanReread reports whether a run's files can be read a second time, which a pipe cannot.
func CanReread(stored *private.State) bool {
	input := stored.Input

	isPipe := func(path string) bool {
		info, err := os.Stat(path)

		return err == nil && !info.Mode().IsRegular()
	}

	return !stored.Hosted && !slices.ContainsFunc(slices.Concat(input.Files, input.VarFiles, []string{input.Underlay}), isPipe)
}

// Reread is [Prepare] for a run that is paused at a failure. The new plan shares the secrets of the current one.
func Reread(current *plan.Plan, state *events.State, stored *private.State) (*Course, error) {
	course := &Course{state: state, stored: stored, paused: true}

	return course.follow(course.load(current.WithInput), Flags{})
}

// FollowPaused is [Reread] for files that have been read already.
func FollowPaused(loaded *plan.Plan, state *events.State, stored *private.State) (*Course, error) {
	course := &Course{state: state, stored: stored, paused: true}

	return course.follow(loaded, Flags{})
}

// DiffersFrom also counts what is no edit of a step, and yet must take effect, such as a longer timeout.
func (c *Course) DiffersFrom(current *plan.Plan) bool {
	_, sendsChangedFile := c.ChangedFiles()

	triedAlike := func(a, b *plan.Node) bool { return a.Limit() == b.Limit() && a.Tries == b.Tries && a.Batch == b.Batch }

	return c.Edited || sendsChangedFile || !slices.EqualFunc(c.Plan.Nodes, current.Nodes, triedAlike) ||
		c.Plan.Record(c.stored.Key).FileDigest != c.state.Run.FileDigest
}
