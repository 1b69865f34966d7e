// Package unique tells twins apart, since CI servers merge tests of one name, and a pass can then hide a failure.
package unique

import "fmt"

// Rename adds a number to each name that an earlier one has too, by a format such as "%s (%d)".
// Every other name stays as it is, so that it keeps its history.
func Rename(names []*string, format string) {
	taken := map[string]bool{}
	for _, name := range names {
		taken[*name] = true
	}

	// last is the highest number that each name has been given.
	last := map[string]int{}

	for _, name := range names {
		written := *name
		last[written]++
		if last[written] == 1 {
			continue
		}

		for taken[fmt.Sprintf(format, written, last[written])] {
			last[written]++
		}

		*name = fmt.Sprintf(format, written, last[written])
		taken[*name] = true
	}
}
