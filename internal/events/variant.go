package events

import (
	"maps"
	"slices"
	"strings"
)

// VariantName returns a cell of a matrix as text, such as "contrail=21.4 os=jammy".
func VariantName(variant map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(variant)) {
		pairs = append(pairs, key+"="+variant[key])
	}

	return strings.Join(pairs, " ")
}
