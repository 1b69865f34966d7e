package runs

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// SortByLabel orders runs by the values of a label, in which numbers count as numbers.
// Runs with the same value stay in their order, and those without the label come first.
func SortByLabel(all []*Run, label string) {
	pieces := map[*Run][]string{}
	for _, run := range all {
		pieces[run] = piece.FindAllString(run.Labels[label], -1)
	}

	slices.SortStableFunc(all, func(a, b *Run) int { return slices.CompareFunc(pieces[a], pieces[b], comparePieces) })
}

var piece = regexp.MustCompile(`\d+|\D+`)

func comparePieces(a, b string) int {
	if !isNumber(a) || !isNumber(b) {
		return cmp.Compare(a, b)
	}

	a = strings.TrimLeft(a, "0")
	b = strings.TrimLeft(b, "0")

	return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}

func isNumber(piece string) bool { return piece[0] >= '0' && piece[0] <= '9' }
