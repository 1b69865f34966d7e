package journal

import (
	"maps"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/internal/plain"
)

// No step can flood the journal. Text is cut after it is masked, or half a secret could stay.
const (
	longestMessage = 16 << 10
	mostRows       = 200
	longestCell    = 200
)

// Masked returns an event with no secret in any field, but for those that identify
// something: the run's scenario, file, underlay and labels, and the names of steps, hosts, labs and files.
// The event that it is given is not changed.
func Masked(event events.Event, secrets *mask.Set) events.Event {
	hide := masker(secrets.String)

	event.Message = hide(event.Message)
	if len(event.Message) > longestMessage {
		event.Message = strings.ToValidUTF8(event.Message[:longestMessage], "") + "…"
	}

	event.Output = hide(event.Output)
	event.Evidence = mapped(event.Evidence, hide.evidence)
	event.Table = through(event.Table, hide.table)
	event.Run = through(event.Run, hide.run)
	event.Change = through(event.Change, hide.change)

	return event
}

type masker func(string) string

func (hide masker) run(run events.Run) events.Run {
	run.Labels = maps.Clone(run.Labels)

	// A secret inside a label is chance, as 1 is in 412. A label that is nothing else was given by mistake.
	for key, value := range run.Labels {
		if hide(value) == mask.Hidden {
			run.Labels[key] = mask.Hidden
		}
	}

	run.Steps = mapped(run.Steps, hide.step)
	run.Topology = through(run.Topology, hide.topology)

	return run
}

func (hide masker) change(change events.Change) events.Change {
	change.Steps = mapped(change.Steps, hide.step)
	change.Topology = through(change.Topology, hide.topology)

	return change
}

func (hide masker) step(step events.Planned) events.Planned {
	step.Source = hide(step.Source)
	step.Description = hide(step.Description)
	step.Keyword = hide(step.Keyword)
	step.Tags = mapped(step.Tags, hide)
	step.Case = through(step.Case, hide.test)

	return step
}

func (hide masker) test(test events.Case) events.Case {
	test.Feature = hide(test.Feature)
	test.Name = hide(test.Name)
	test.Source = hide(test.Source)
	test.Tags = mapped(test.Tags, hide)

	return test
}

func (hide masker) topology(topology events.Topology) events.Topology {
	topology.Networks = mapped(topology.Networks, func(network events.Network) events.Network {
		return events.Network{Name: hide(network.Name), CIDR: hide(network.CIDR)}
	})

	topology.Hosts = mapped(topology.Hosts, func(host events.Machine) events.Machine {
		host.Address = hide(host.Address)
		host.Roles = mapped(host.Roles, hide)
		host.Networks = mapped(host.Networks, hide)

		return host
	})

	return topology
}

func (hide masker) evidence(evidence events.Evidence) events.Evidence {
	evidence.Subject = hide(evidence.Subject)
	evidence.Title = hide(evidence.Title)
	evidence.Problem = hide(evidence.Problem)

	return evidence
}

// table also cuts the table to size, with its bad rows first.
func (hide masker) table(table events.Table) events.Table {
	bad := slices.DeleteFunc(slices.Clone(table.Rows), func(row events.Row) bool { return !row.Bad })
	good := slices.DeleteFunc(slices.Clone(table.Rows), func(row events.Row) bool { return row.Bad })
	rows := slices.Concat(bad, good)

	cell := func(text string) string { return plain.Line(hide(text), longestCell) }

	table.Title = hide(table.Title)
	table.Columns = mapped(table.Columns, cell)
	table.Omitted += max(0, len(rows)-mostRows)
	table.Rows = mapped(rows[:min(len(rows), mostRows)], func(row events.Row) events.Row {
		return events.Row{Cells: mapped(row.Cells, cell), Bad: row.Bad}
	})

	return table
}

func mapped[T any](items []T, change func(T) T) []T {
	changed := slices.Clone(items)
	for i := range changed {
		changed[i] = change(changed[i])
	}

	return changed
}

func through[T any](pointer *T, change func(T) T) *T {
	if pointer == nil {
		return nil
	}

	return new(change(*pointer))
}
