package runner

import (
	"maps"

	"github.com/seatrial/seatrial/internal/decode"
	"github.com/seatrial/seatrial/runner/internal/plan"
)

// schemaOfMonitors returns the schema of during: one entry, or a list of them.
func schemaOfMonitors(stepKeys decode.Schema) decode.Schema {
	keys := propertiesOf(plan.Pace{})
	maps.Copy(keys, stepKeys)

	return decode.ListOf(closedObject(keys))
}
