package gate

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/reports/internal/runs"
)

// mixedKind is that of the warning that judged runs differ in a label.
const mixedKind = "mixed"

// judgedRun is a run with the labels that its requirement asked for.
type judgedRun struct {
	*runs.Run
	asked map[string]string
}

// isMeant reports whether the run was judged for its value of a label, so that others are meant to differ.
func (r judgedRun) isMeant(label string) bool {
	_, isAsked := r.asked[label]
	_, ofMatrix := r.Variant[label]

	return isAsked || ofMatrix
}

// judgeLabels blocks where the judged runs differ in a label under same, and warns of any other in which they differ by chance.
func (j *judge) judgeLabels() {
	j.requirement = requirement{}
	j.run = nil

	for _, label := range j.Same {
		byValue := j.runsByValue(label)

		if len(byValue) > 1 || byValue[""] != nil {
			j.block("same", "same has %s, so expected one value of it in all judged runs, found %s", label, describe(label, byValue))
		}
	}

	byChance := map[string]bool{}

	for _, run := range j.judged {
		for label := range run.Labels {
			if !run.isMeant(label) && !slices.Contains(j.Same, label) {
				byChance[label] = true
			}
		}
	}

	for _, label := range slices.Sorted(maps.Keys(byChance)) {
		byValue := j.runsByValue(label)
		delete(byValue, "")

		if len(byValue) > 1 {
			j.note(mixedKind, "the judged runs differ in %s: %s; `same: [%[1]s]` in the policy would block that", label, describe(label, byValue))
		}
	}
}

// runsByValue has the names of the judged runs. Those that lack the label are under "".
func (j *judge) runsByValue(label string) map[string][]string {
	byValue := map[string][]string{}

	for _, run := range j.judged {
		value := run.Labels[label]
		if !slices.Contains(byValue[value], run.Name) {
			byValue[value] = append(byValue[value], run.Name)
		}
	}

	return byValue
}

func describe(label string, byValue map[string][]string) string {
	var parts []string
	for _, value := range slices.Sorted(maps.Keys(byValue)) {
		parts = append(parts, label+"="+cmp.Or(value, "(none)")+" in "+plain.Some(byValue[value], 2))
	}

	return strings.Join(parts, "; ")
}
