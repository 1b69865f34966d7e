package story

import (
	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/verdict"
)

// ReadSoFar is [Read] for a run that is still going, as [verdict.SoFar] sees it.
func ReadSoFar(dir string, status events.Status, message string) (*Story, error) {
	return read(dir, func(state *events.State) { *state = *verdict.SoFar(state, status, message) })
}
