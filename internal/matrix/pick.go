package matrix

import (
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/suggest"
)

const mostNamed = 10

// Key returns the key of a KEY=VALUE.
func Key(pair string) string {
	key, _, _ := strings.Cut(pair, "=")

	return key
}

// Variant returns a cell's values by their keys, or nil for no cell.
func Variant(cell Cell) map[string]string {
	if len(cell) == 0 {
		return nil
	}

	variant := map[string]string{}

	for _, pair := range cell {
		key, value, _ := strings.Cut(pair, "=")
		variant[key] = value
	}

	return variant
}

// Matches reports whether the cell has, for each of its keys that the pairs name, one of their values.
func Matches(cell Cell, pairs []string) bool {
	for _, own := range cell {
		named := slices.ContainsFunc(pairs, func(pair string) bool { return Key(pair) == Key(own) })
		if named && !slices.Contains(pairs, own) {
			return false
		}
	}

	return true
}

// Pick returns the cells that match the pairs of --only.
func Pick(cells []Cell, only []string) []Cell {
	return slices.DeleteFunc(slices.Clone(cells), func(cell Cell) bool { return !Matches(cell, only) })
}

// CheckOnly refuses a pair of --only that none of the cells has, since a slip would silently run too much or too little.
func CheckOnly(cells []Cell, only []string) error {
	var keys []string

	values := map[string][]string{}

	for _, pair := range slices.Concat(cells...) {
		key, value, _ := strings.Cut(pair, "=")

		if values[key] == nil {
			keys = append(keys, key)
		}

		if !slices.Contains(values[key], value) {
			values[key] = append(values[key], value)
		}
	}

	for _, pair := range only {
		key, value, found := strings.Cut(pair, "=")

		switch {
		case !found:
			return fmt.Errorf("--only: expected K=V, found %.100q", pair)
		case len(cells) == 0:
			return fmt.Errorf("--only %s picks cells of a matrix, and there is no matrix", pair)
		case values[key] == nil:
			return fmt.Errorf("--only: expected a key of the matrix (%s), found %.100q%s", strings.Join(keys, ", "), key, suggest.Hint(key, keys))
		case !slices.Contains(values[key], value):
			return fmt.Errorf("--only: expected %s to be one of %s, found %.100q", key, plain.Some(values[key], mostNamed), value)
		}
	}

	if len(only) > 0 && len(Pick(cells, only)) == 0 {
		return fmt.Errorf("no cell matches --only %s; the matrix excludes it", strings.Join(only, " --only "))
	}

	return nil
}

// Choose returns the index of the one cell that --only picks, for a command that works on one.
func Choose(cells []Cell, only []string) (int, error) {
	if err := CheckOnly(cells, only); err != nil {
		return 0, err
	}

	picked := Pick(cells, only)
	if len(picked) > 1 {
		return 0, fmt.Errorf("expected one cell of the matrix, found %d; pick one, as with --only %s", len(picked), strings.Join(picked[0], " --only "))
	}

	return slices.IndexFunc(cells, func(cell Cell) bool { return Matches(cell, only) }), nil
}
