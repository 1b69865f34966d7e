package salt

import "strings"

// listedMinions returns the names in the L@ terms of a compound target, but for those under a "not".
func listedMinions(target string) []string {
	var names []string

	// negatedDepth counts the open brackets since a "not (".
	negatedDepth := 0
	previous := ""

	for term := range strings.FieldsSeq(target) {
		isNegated := negatedDepth > 0 || previous == "not"
		list, isList := strings.CutPrefix(term, "L@")

		switch {
		case isNegated && term == "(":
			negatedDepth++
		case isNegated && term == ")":
			negatedDepth--
		case isList && !isNegated:
			names = append(names, strings.FieldsFunc(list, func(r rune) bool { return r == ',' })...)
		}

		previous = term
	}

	return names
}

// isCompound reports whether a target has several terms, so that one may rule out what another lists.
func isCompound(target string) bool { return len(strings.Fields(target)) > 1 }
