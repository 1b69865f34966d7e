// Package pattern tells what a user's regular expression is after.
package pattern

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/plain"
)

// junk is a line that nobody expects: longer than any counted repeat, with every sort of character.
var junk = func() string {
	var line strings.Builder
	for r := '~'; r >= ' '; r-- {
		line.WriteRune(r)
	}

	return strings.Repeat(line.String()+"\té", 12)
}()

// MatchesAnything reports whether a pattern is content with no text and with junk alike, as .* and ok| are.
func MatchesAnything(compiled *regexp.Regexp) bool {
	return compiled.MatchString("") && compiled.MatchString(junk)
}

// NamesUnseen reports whether a pattern asks for a colour code or a control character,
// and so must be tried on the output as it came.
func NamesUnseen(compiled *regexp.Regexp) bool {
	parsed, err := syntax.Parse(compiled.String(), syntax.Perl)

	return err == nil && namesUnseen(parsed)
}

func namesUnseen(part *syntax.Regexp) bool {
	if part.Op == syntax.OpLiteral {
		text := string(part.Rune)
		return plain.Text(text) != text
	}

	return slices.ContainsFunc(part.Sub, namesUnseen)
}
