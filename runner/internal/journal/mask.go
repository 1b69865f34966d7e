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
	event.Clue = events.Clue{Line: hide(event.Clue.Line), Context: hide(event.Clue.Context)}
	event.Cases = mapped(event.Cases, hide.testCase)
	event.Artifacts = through(event.Artifacts, hide.artifacts)
	event.Evidence = mapped(event.Evidence, hide.evidence)
	event.Table = through(event.Table, hide.table)
	event.Run = through(event.Run, hide.run)
	event.Change = through(event.Change, hide.change)

	return event
}

type masker func(string) string

func (hide masker) run(run events.Run) events.Run {
	run.Labels = hide.labels(run.Labels)
	maps.Copy(run.Labels, run.Variant) // a cell's values identify it, and two cells must never look alike
	run.Vars = hide.vars(run.Vars)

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
	step.Text = hide(step.Text)
	step.Tags = mapped(step.Tags, hide)
	step.Case = through(step.Case, hide.test)
	step.Monitors = mapped(step.Monitors, func(monitor events.Monitor) events.Monitor {
		monitor.Description = hide(monitor.Description)
		monitor.Source = hide(monitor.Source)

		return monitor
	})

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

func (hide masker) testCase(test events.TestCase) events.TestCase {
	test.Classname = hide(test.Classname)
	test.Name = hide(test.Name)
	test.Message = hide(test.Message)

	return test
}

func (hide masker) artifacts(kept events.Artifacts) events.Artifacts {
	kept.Files = mapped(kept.Files, hide)

	return kept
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

const (
	mostVars   = 200
	longestVar = 500
)

// labels hides only a value that is nothing but a secret, which was given by mistake.
// A secret inside a label is chance, as 1 is in 412.
func (hide masker) labels(labels map[string]string) map[string]string {
	labels = maps.Clone(labels)

	for key, value := range labels {
		if hide(value) == mask.Hidden {
			labels[key] = mask.Hidden
		}
	}

	return labels
}

// vars also cuts the values to size, and keeps the first by name.
func (hide masker) vars(vars map[string]string) map[string]string {
	if len(vars) == 0 {
		return nil
	}

	names := slices.Sorted(maps.Keys(vars))
	masked := map[string]string{}

	for _, name := range names[:min(len(names), mostVars)] {
		masked[plain.Line(hide(name), longestVar)] = plain.Line(hide(vars[name]), longestVar)
	}

	return masked
}
