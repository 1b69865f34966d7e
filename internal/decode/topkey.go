package decode

import (
	"path/filepath"
	"reflect"
	"regexp"
	"strings"

	"github.com/seatrial/seatrial/internal/diag"
)

var (
	templateComment = regexp.MustCompile(`(?s)\B\{#.*?#\}`)
	// quotedText is the blocks whose lines are not printed where they stand.
	quotedText = regexp.MustCompile(`(?s)\{%[-+]?\s*(?:(?:macro|call|filter|raw)\b|set\s+\w+\s*(?:\||[-+]?%\})).*?\{%[-+]?\s*end(?:macro|call|filter|raw|set)\b`)
	// innerLine goes on with the value of the key above it.
	innerLine    = regexp.MustCompile(`^(\s|#|-\s|[\]}]|$)`)
	templateMark = regexp.MustCompile(`^\s*[^#\s].*\{[{%]|^\s*\{[{%]`)
)

// TopKey reads a top-level key of a file that has not been rendered, as plain YAML.
// The value is absent where no line starts with the key, and after an error.
func TopKey(path, text, key string, problems *diag.List) Value {
	if !strings.Contains(text, key) {
		return Value{}
	}

	text = templateComment.ReplaceAllStringFunc(text, onlyNewlines)
	keyLine := regexp.MustCompile(`(?m)^["']?` + regexp.QuoteMeta(key) + `["']?[ \t]*:(\s|$)`)

	searched := quotedText.ReplaceAllStringFunc(text, onlyNewlines)

	found := keyLine.FindStringIndex(searched)
	if found == nil {
		return Value{}
	}

	first := strings.Count(searched[:found[0]], "\n")
	block := blockAt(strings.Split(text, "\n")[first:])

	for i, line := range block {
		if templateMark.MatchString(line) {
			problems.Errorf(diag.Position{File: path, Line: first + i + 1},
				"%s is read before the file is rendered, so expected plain YAML, found a template", key)

			return Value{}
		}
	}

	dir, _ := filepath.Abs(filepath.Dir(path)) // only a path in the value would need it
	padded := strings.Repeat("\n", first) + strings.Join(block, "\n") + "\n"

	root, ok := Parse(padded, &Source{File: path, Dir: dir}, &Budget{}, problems)
	if !ok {
		return Value{}
	}

	return root.Get(key)
}

func onlyNewlines(text string) string { return strings.Repeat("\n", strings.Count(text, "\n")) }

// blockAt returns the first line, and those that belong to its key.
func blockAt(lines []string) []string {
	end := 1
	for end < len(lines) && innerLine.MatchString(lines[end]) {
		end++
	}

	// Tags that only stand between this key and the next are no part of it.
	for end > 1 && isFiller(lines[end-1]) {
		end--
	}

	return lines[:end]
}

func isFiller(line string) bool {
	line = strings.TrimSpace(line)

	return line == "" || strings.HasPrefix(line, "{%") && strings.HasSuffix(line, "%}")
}

// CheckTopKey reports a key that the rendered file has otherwise than [TopKey] read it.
func CheckTopKey(key string, plain, renderedRoot Value, problems *diag.List) {
	rendered := renderedRoot.Find(key)

	same := plain.IsAbsent() == rendered.Value.IsAbsent() && reflect.DeepEqual(plain.Plain(), rendered.Value.Plain())
	if same {
		return
	}

	at := plain.Position()
	if !rendered.Value.IsAbsent() {
		at = rendered.Key.Position()
	}

	problems.Errorf(at, "%s is read before the file is rendered, so it must start its line, and no template may add to it or leave it out", key)
}
