package runs

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
)

// Key names a series: the runs of one scenario, or of one cell of its matrix, on one underlay.
type Key struct{ Scenario, Cell, Underlay string }

// Key returns the run's series.
func (r *Run) Key() Key {
	return Key{Scenario: r.Scenario, Cell: events.VariantName(r.Variant), Underlay: r.Underlay}
}

func (k Key) String() string {
	name := plain.Line(k.Scenario, 100)
	if k.Cell != "" {
		name += " [" + plain.Line(k.Cell, 200) + "]"
	}

	return fmt.Sprintf("%s on %s", name, plain.Line(k.Underlay, 100))
}

// Compare orders series by their names.
func (k Key) Compare(other Key) int {
	return cmp.Or(cmp.Compare(k.Scenario, other.Scenario), cmp.Compare(k.Cell, other.Cell), cmp.Compare(k.Underlay, other.Underlay))
}

// BySeries splits runs into series, which come by their names. Each keeps the order of its runs.
func BySeries(all []*Run) [][]*Run {
	members := map[Key][]*Run{}
	for _, run := range all {
		members[run.Key()] = append(members[run.Key()], run)
	}

	var series [][]*Run
	for _, key := range slices.SortedFunc(maps.Keys(members), Key.Compare) {
		series = append(series, members[key])
	}

	return series
}
