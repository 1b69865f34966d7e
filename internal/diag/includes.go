package diag

import (
	"slices"
	"strings"
)

// IncludedAt says that the problems from now on are of a file that this line includes, until leave is called.
func (l *List) IncludedAt(line Position) (leave func()) {
	outer := l.includers
	l.includers = append(slices.Clip(outer), line)

	return func() { l.includers = outer }
}

// includersOf names the lines that lead to a place, the nearest first.
func (l *List) includersOf(at Position) string {
	var lines []string

	for _, line := range l.includers {
		if line.File == at.File || at.File == "" {
			break
		}

		lines = append(lines, line.String())
	}

	slices.Reverse(lines)

	return strings.Join(lines, ", from ")
}
