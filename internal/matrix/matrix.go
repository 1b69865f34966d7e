// Package matrix reads a scenario's matrix, and picks among its cells.
package matrix

import (
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/decode"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/sh"
	"github.com/seatrial/seatrial/internal/suggest"
)

const (
	mostKeys  = 16
	mostCells = 256
	// mostCombinations is counted before exclude.
	mostCombinations = 4096
	longestValue     = 100

	excludeKey = "exclude"
)

// wholeNumber is how an integer is printed, so that a template shows it as it was written.
var wholeNumber = regexp.MustCompile(`^(0|-?[1-9]\d*)$`)

// Cell is one combination: KEY=VALUE for each key, in the file's order.
type Cell = []string

// Matrix is a file's matrix.
type Matrix struct {
	Cells []Cell
	// Values has, for each KEY=VALUE, what templates get: a bool, an int, or else the text as it was written.
	Values map[string]any

	// keys is in the file's order, and texts has the values of each.
	keys     []string
	texts    map[string][]string
	problems *diag.List
}

// Read returns the matrix that a value holds, or nil after reporting what is wrong with it.
func Read(value decode.Value, problems *diag.List) *Matrix {
	m := &Matrix{Values: map[string]any{}, texts: map[string][]string{}, problems: problems}
	before := problems.Count(diag.Error)

	for _, entry := range value.Entries() {
		if entry.Name != excludeKey {
			m.addKey(entry)
		}
	}

	if problems.Count(diag.Error) == before {
		m.combine(value)
	}

	if problems.Count(diag.Error) > before {
		return nil
	}

	return m
}

func (m *Matrix) fail(at decode.Value, format string, args ...any) {
	m.problems.Errorf(at.Position(), "matrix: "+format, args...)
}

func (m *Matrix) addKey(entry decode.Entry) {
	key := entry.Name

	switch {
	case !sh.IsName(key) || len(key) > longestValue:
		m.fail(entry.Key, "expected a key of letters, digits and underscores, which can name a variable, found %.100q", key)
		return
	case key == "config" || key == "os_env":
		m.fail(entry.Key, "templates have a %s of their own; choose another key", key)
		return
	case len(entry.Value.Items()) == 0:
		m.fail(entry.Key, "expected at least one value of %s, found none", key)
		return
	}

	m.keys = append(m.keys, key)

	for _, item := range entry.Value.Items() {
		m.addValue(key, item)
	}
}

func (m *Matrix) addValue(key string, item decode.Value) {
	text := item.Text()
	pair := key + "=" + text
	_, listed := m.Values[pair]

	switch {
	case !item.IsScalar() || text == "":
		m.fail(item, "expected each value of %s to be a word, a number, true or false, found one that is empty, a list or a mapping", key)
	case text != plain.Line(text, longestValue):
		m.fail(item, "expected a value of %s on one line of at most %d characters, with single spaces, found %.120q", key, longestValue, text)
	case listed:
		m.fail(item, "%s is listed twice", pair)
	default:
		m.texts[key] = append(m.texts[key], text)
		m.Values[pair] = typed(item)
	}
}

// typed keeps 24.10 and 007 as text, since they are versions and not numbers.
func typed(item decode.Value) any {
	switch scalar := item.Scalar().(type) {
	case bool:
		return scalar
	case int:
		if wholeNumber.MatchString(item.Text()) {
			return scalar
		}
	}

	return item.Text()
}

func (m *Matrix) combine(value decode.Value) {
	if len(m.keys) == 0 || len(m.keys) > mostKeys {
		m.fail(value, "expected 1 to %d keys with their values, as in os: [jammy, noble], found %d", mostKeys, len(m.keys))
		return
	}

	m.Cells = []Cell{nil}

	for _, key := range m.keys {
		if len(m.Cells)*len(m.texts[key]) > mostCombinations {
			m.fail(value, "the values may make %d combinations before exclude, and these make more", mostCombinations)
			return
		}

		m.Cells = extend(m.Cells, key, m.texts[key])
	}

	for _, rule := range value.Get(excludeKey).Items() {
		m.exclude(rule)
	}

	switch {
	case len(m.Cells) == 0:
		m.fail(value.Get(excludeKey), "exclude leaves no cell")
	case len(m.Cells) > mostCells:
		m.fail(value, "expected at most %d cells, found %d", mostCells, len(m.Cells))
	}
}

func extend(cells []Cell, key string, texts []string) []Cell {
	var longer []Cell

	for _, cell := range cells {
		for _, text := range texts {
			longer = append(longer, append(slices.Clone(cell), key+"="+text))
		}
	}

	return longer
}

// exclude refuses a rule that names what the matrix lacks, since a slip would silently exclude nothing.
func (m *Matrix) exclude(rule decode.Value) {
	if len(rule.Entries()) == 0 {
		m.fail(rule, "expected each entry of exclude to give some keys a value, as in {os: noble}")
		return
	}

	var pairs []string

	for _, entry := range rule.Entries() {
		texts, known := m.texts[entry.Name]
		if !known {
			m.fail(entry.Key, "exclude: expected one of the keys %s, found %.100q%s", strings.Join(m.keys, ", "), entry.Name, suggest.Hint(entry.Name, m.keys))
			return
		}

		if len(entry.Value.Items()) == 0 {
			m.fail(entry.Key, "exclude: expected a value of %s, found none", entry.Name)
			return
		}

		for _, item := range entry.Value.Items() {
			if !slices.Contains(texts, item.Text()) {
				m.fail(item, "exclude: expected %s to be one of %s, found %.100q", entry.Name, plain.Some(texts, mostNamed), item.Text())
				return
			}

			pairs = append(pairs, entry.Name+"="+item.Text())
		}
	}

	m.Cells = slices.DeleteFunc(m.Cells, func(cell Cell) bool { return Matches(cell, pairs) })
}
