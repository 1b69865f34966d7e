package scenarios

import "github.com/seatrial/seatrial/internal/decode"

const maxMonitors = 20

// monitors reads a step's during, which is a list of steps or a single one.
func (l *loader) monitors(during decode.Value, vars map[string]any) []Step {
	if during.IsMapping() {
		return []Step{l.step(during, vars)}
	}

	if count := len(during.Items()); count > maxMonitors {
		l.Problems.Errorf(during.Position(), "during: expected at most %d entries, found %d", maxMonitors, count)

		return nil
	}

	return l.stepList("during", during, vars)
}
