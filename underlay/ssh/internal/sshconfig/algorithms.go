package sshconfig

import (
	"slices"
	"strings"
)

// algorithmKeywords are obeyed too, but never lead to another host.
var algorithmKeywords = []string{"kexalgorithms", "ciphers", "macs", "hostkeyalgorithms", "pubkeyacceptedalgorithms"}

// Algorithms is the value of a keyword such as Ciphers: patterns between commas. They replace the
// defaults, or with a first character of +, ^ or - are put after them, before them, or taken out.
type Algorithms string

// Choose returns the algorithms to offer, in order, out of the defaults and the others that are implemented.
// A value that leaves none was written for another program, and changes nothing.
func (a Algorithms) Choose(defaults, others []string) []string {
	if a == "" {
		return defaults
	}

	patterns := strings.Split(strings.TrimLeft(string(a), "+-^"), ",")
	var named []string
	for _, pattern := range patterns {
		for _, name := range slices.Concat(defaults, others) {
			if matchPattern(pattern, name) {
				named = append(named, name)
			}
		}
	}

	chosen := named
	switch a[0] {
	case '+':
		chosen = slices.Concat(defaults, named)
	case '^':
		chosen = slices.Concat(named, defaults)
	case '-':
		chosen = slices.DeleteFunc(slices.Clone(defaults), func(name string) bool { return MatchList(patterns, name) })
	}

	if len(chosen) == 0 {
		return defaults
	}

	return withoutRepeats(chosen)
}

func withoutRepeats(names []string) []string {
	var kept []string
	for _, name := range names {
		if !slices.Contains(kept, name) {
			kept = append(kept, name)
		}
	}

	return kept
}
