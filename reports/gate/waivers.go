package gate

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/cause"
	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/verdict"
)

// fault is a part of a step's failure that needs a waiver of its own: that of one host, one JUnit case or one monitor.
type fault struct {
	// description is for the user.
	description string
	// output is read only if a waiver asks for it.
	output func() string
	// test is set where the fault is nothing but this case.
	test *events.TestCase
}

// cover is what the waivers make of a step's failure.
type cover struct {
	used []*waiver
	// left describes the faults that no valid waiver covers.
	left []string
	// expired would have covered one of them, and nearest is a valid waiver of the step.
	expired, nearest *waiver
}

func (c cover) isWhole() bool { return len(c.used) > 0 && len(c.left) == 0 }

func (j *judge) coverOf(action verdict.Action) cover {
	var valid, expired []*waiver

	for i, one := range j.Waivers {
		switch {
		case !one.Step.matches(action.Step.Description) || one.Scenario != "" && one.Scenario != j.run.Scenario:
		case one.Expires.isOver(j.now):
			expired = append(expired, &j.Waivers[i])
		default:
			valid = append(valid, &j.Waivers[i])
		}
	}

	var found cover

	if len(valid)+len(expired) == 0 {
		return found
	}

	for _, fault := range j.faultsOf(action) {
		used := lastCovering(valid, fault)

		switch {
		case used == nil:
			found.left = append(found.left, fault.description)
			found.expired = cmp.Or(found.expired, lastCovering(expired, fault))
		case !slices.Contains(found.used, used):
			found.used = append(found.used, used)
		}
	}

	if len(valid) > 0 {
		found.nearest = valid[len(valid)-1]
	}

	return found
}

func lastCovering(waivers []*waiver, fault fault) *waiver {
	for _, one := range slices.Backward(waivers) {
		if one.covers(fault) {
			return one
		}
	}

	return nil
}

func (w *waiver) covers(fault fault) bool {
	namesCase := func(p pattern) bool { return p.matches(fault.test.FullName()) || p.matches(fault.test.Name) }

	if w.Case != nil && (fault.test == nil || !slices.ContainsFunc(w.Case, namesCase)) {
		return false
	}

	return w.Output.compiled == nil || w.Output.compiled.MatchString(fault.output())
}

// faultsOf returns each host's failure in each batch, and each monitor's. Where there is none, the step's own message is the fault.
func (j *judge) faultsOf(action verdict.Action) []fault {
	var faults []fault

	for _, round := range append(slices.Clone(action.Step.Past), action.Step) {
		for _, host := range slices.Sorted(maps.Keys(round.Units)) {
			if unit := round.Units[host]; hasFailed(unit) && !round.IsGroup() {
				faults = append(faults, j.faultsOn(host, unit)...)
			}
		}
	}

	for _, monitor := range action.Monitors {
		if monitor.Status.Bad() || monitor.Status == events.Tolerated {
			faults = append(faults, messageFault(monitor.Message))
		}
	}

	if len(faults) == 0 {
		faults = append(faults, messageFault(action.Message))
	}

	return faults
}

// hasFailed also holds where the step's time ran out between two tries.
func hasFailed(unit *events.Unit) bool {
	return unit.Status.Bad() || unit.Status == "" && unit.Used > 0
}

func messageFault(message string) fault {
	first, _, _ := strings.Cut(message, "\n")

	return fault{description: first, output: func() string { return message }}
}

// faultsOn has each failed case by itself, since a suite's output tells of all of them.
func (j *judge) faultsOn(host string, unit *events.Unit) []fault {
	where := ""
	if host != "" {
		where = host + ": "
	}

	var faults []fault

	if unit.Yield != nil {
		for i, test := range unit.Yield.Cases {
			if test.Status.Bad() {
				output := func() string { return test.FullName() + "\n" + test.Message }
				faults = append(faults, fault{description: where + test.Headline(), output: output, test: &unit.Yield.Cases[i]})
			}
		}

		if unit.Yield.OnlyCasesFailed && len(faults) > 0 {
			return faults
		}
	}

	description := unit.Message
	if why := cause.Of(cause.Failure{Message: unit.Message, Clue: unit.Clue, Output: unit.Output}, nil); why != nil {
		description = why.Line
	}

	return append(faults, fault{description: where + description, output: func() string { return j.outputOf(unit) }})
}

// outputOf returns a try's message, its cause and its log, or what the journal has of a log that was pruned.
func (j *judge) outputOf(unit *events.Unit) string {
	log, _, err := cause.ReadLog(j.run.Dir, unit.Log, cause.Searched)
	if err != nil {
		log = unit.Output
	}

	// The cause is what people copy, and need not stand so in the log.
	return unit.Message + "\n" + plain.Text(unit.Clue.Line+"\n"+log)
}
