package anonymize

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/seatrial/seatrial/cmd/internal/words"
)

// Keep is what the user wants left as it is: words such as acme, and longer texts such as nvidia.com.
type Keep struct {
	given []string
	// phrases finds those that are more than a word. It is nil if there are none.
	phrases *regexp.Regexp
	used    map[string]bool
}

// NewKeep takes the values of --keep.
func NewKeep(given []string) *Keep {
	keep := &Keep{given: given, used: map[string]bool{}}

	var phrases []string

	for _, text := range given {
		isWord := slices.Equal(words.All(text), []string{text})
		if !isWord && text != "" {
			phrases = append(phrases, regexp.QuoteMeta(text))
		}
	}

	if len(phrases) > 0 {
		keep.phrases = regexp.MustCompile("(?i)" + strings.Join(phrases, "|"))
		keep.phrases.Longest()
	}

	return keep
}

// Unused returns the values that have spared nothing.
func (k *Keep) Unused() []string {
	return slices.DeleteFunc(slices.Clone(k.given), func(text string) bool { return k.used[strings.ToLower(text)] })
}

func (k *Keep) has(text string) bool {
	found := slices.ContainsFunc(k.given, func(own string) bool { return strings.EqualFold(own, text) })
	if found {
		k.used[strings.ToLower(text)] = true
	}

	return found
}

// hasLabel reports whether a label's or taint's key stays whole: it is public, or it or its domain is kept.
func (k *Keep) hasLabel(key string) bool {
	domain, _, hasDomain := strings.Cut(key, "/")

	return hasDomain && k.has(domain) || k.has(key) || words.IsPublicLabel(key)
}

// sparing returns rewrite for all of a text but its kept phrases.
func (k *Keep) sparing(rewrite func(string) string) func(string) string {
	if k.phrases == nil {
		return rewrite
	}

	return func(text string) string {
		var out strings.Builder

		done := 0

		for _, at := range k.phrases.FindAllStringIndex(text, -1) {
			before, _ := utf8.DecodeLastRuneInString(text[:at[0]])
			after, _ := utf8.DecodeRuneInString(text[at[1]:])
			phrase := text[at[0]:at[1]]

			if !isInName(before) && !isInName(after) && k.has(phrase) {
				out.WriteString(rewrite(text[done:at[0]]) + phrase)
				done = at[1]
			}
		}

		return out.String() + rewrite(text[done:])
	}
}

func isInName(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) }
