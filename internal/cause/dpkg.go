package cause

import (
	"cmp"
	"slices"

	"github.com/seatrial/seatrial/internal/events"
)

// readDpkg takes the first package that failed, since those that depend on it fail after it.
func readDpkg(lines []string) report {
	at := slices.IndexFunc(lines, func(line string) bool {
		return hasAnyPrefix(line, "dpkg: error processing ", "dpkg: dependency problems")
	})
	if at < 0 {
		return report{}
	}

	end := max(at, findLast(lines, "Errors were encountered while processing"), findLast(lines, "E: Sub-process "))
	line := withDetail(lines, at)

	if !hasAny(line, []string{"subprocess returned error", "subprocess was killed"}) {
		return report{Clue: events.Clue{Line: line}, end: end}
	}

	// The package's script, or the program that unpacks it, has said why.
	from := at
	for from > 0 && !hasAnyPrefix(lines[from-1], "Setting up ", "Preparing to unpack ", "Unpacking ", "Removing ", "Processing triggers ") {
		from--
	}

	return report{Clue: events.Clue{Line: cmp.Or(pickPlain(lines[from:at]), line)}, end: end}
}
