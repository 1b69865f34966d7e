package traffic

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/plain"
)

const (
	mostListedPairs = 20
	mostFindings    = 6
)

// round is one result for each probe.
type round struct {
	results []result
	// blocked is set where no probe should get through.
	blocked bool
	sampled bool
}

func (r *round) isGood(outcome result) bool {
	if r.blocked {
		return outcome.state == silent
	}

	return outcome.state == arrived
}

func (r *round) failed() []result { return slices.DeleteFunc(slices.Clone(r.results), r.isGood) }

func (r *round) ways() []string {
	ways := make([]string, len(r.results))
	for i, outcome := range r.results {
		ways[i] = outcome.way
	}

	return union(ways)
}

func (r *round) resultsOf(way string) []result {
	return slices.DeleteFunc(slices.Clone(r.results), func(outcome result) bool { return outcome.way != way })
}

// summary says what a round that passed has shown.
func (r *round) summary() string {
	var lines []string

	for _, way := range r.ways() {
		results := r.resultsOf(way)
		smallest := slices.MinFunc(results, func(a, b result) int { return cmp.Compare(a.size, b.size) })
		pairs := plain.Count(len(results), "pair")

		switch {
		case r.blocked:
			lines = append(lines, fmt.Sprintf("%s: %s blocked", way, pairs))
		case smallest.size > 0:
			lines = append(lines, fmt.Sprintf("%s: %s connected, with packets of %d bytes", way, pairs, smallest.size))
		default:
			lines = append(lines, fmt.Sprintf("%s: %s connected", way, pairs))
		}
	}

	return strings.Join(lines, "\n")
}

// failure names the patterns, and then the pairs. It is nil if every probe did as expected.
func (r *round) failure() error {
	if len(r.results) == 0 {
		return errNoPair
	}

	failed := r.failed()
	if len(failed) == 0 {
		return nil
	}

	lines := r.findings()

	onlyPingIsSilent := !slices.ContainsFunc(failed, func(outcome result) bool { return outcome.way != byPing || outcome.state != silent })
	if onlyPingIsSilent {
		lines = append(lines, "TCP gets through; if a policy drops ICMP, set mtu: false")
	}

	lines = append(lines, fmt.Sprintf("%d of %s failed:", len(failed), plain.Count(len(r.results), "probe")))

	for _, outcome := range failed[:min(len(failed), mostListedPairs)] {
		lines = append(lines, fmt.Sprintf("  %s %s (%s): %s", outcome.pair(), outcome.way, outcome.address, outcome.describe(r.blocked)))
	}

	if len(failed) > mostListedPairs {
		lines = append(lines, fmt.Sprintf("  and %d more", len(failed)-mostListedPairs))
	}

	return errors.New(strings.Join(lines, "\n"))
}

// findings returns a line for each pattern, with the ways in which it shows.
func (r *round) findings() []string {
	var patterns []string

	waysOf := map[string][]string{}

	for _, way := range r.ways() {
		for _, pattern := range r.patterns(r.resultsOf(way)) {
			if waysOf[pattern] == nil {
				patterns = append(patterns, pattern)
			}

			waysOf[pattern] = append(waysOf[pattern], way)
		}
	}

	var lines []string

	for _, pattern := range patterns[:min(len(patterns), mostFindings)] {
		lines = append(lines, strings.Join(waysOf[pattern], ", ")+": "+pattern)
	}

	return lines
}

// patterns describes the failures among the results of one way.
func (r *round) patterns(results []result) []string {
	pairsIn := func(wanted ...state) []pair {
		var pairs []pair

		for _, outcome := range results {
			if slices.Contains(wanted, outcome.state) && !r.isGood(outcome) {
				pairs = append(pairs, outcome.pair())
			}
		}

		return pairs
	}

	var patterns []string

	if r.blocked {
		if open := pairsIn(arrived, stranger, stalled); open != nil {
			patterns = append(patterns, "expected to be blocked, but "+describeOpen(open))
		}
	} else {
		working := pairsIn(onlySmall)

		for _, outcome := range results {
			if outcome.state == arrived {
				working = append(working, outcome.pair())
			}
		}

		if lost := pairsIn(silent, stalled, stranger); lost != nil {
			patterns = append(patterns, describeLost(lost, working))
		}

		if first := slices.IndexFunc(results, func(outcome result) bool { return outcome.state == onlySmall }); first >= 0 {
			narrow := pairsIn(onlySmall)
			patterns = append(patterns, results[first].sizes()+"; at that size "+describeLost(narrow, working[len(narrow):]))
		}
	}

	if nameless := pairsIn(unresolved); nameless != nil {
		patterns = append(patterns, "names do not resolve on "+plain.Some(sourcesOf(nameless), mostNames))
	}

	return append(patterns, describeBroken(results)...)
}

func describeBroken(results []result) []string {
	var reasons []string

	pairsOf := map[string][]pair{}

	for _, outcome := range results {
		if outcome.state == broken {
			reasons = append(reasons, outcome.detail)
			pairsOf[outcome.detail] = append(pairsOf[outcome.detail], outcome.pair())
		}
	}

	var lines []string

	for _, reason := range union(reasons) {
		lines = append(lines, fmt.Sprintf("could not probe from %s: %s", plain.Some(sourcesOf(pairsOf[reason]), mostNames), reason))
	}

	return lines
}

func (r result) sizes() string {
	switch {
	case r.port != 0:
		return "a small answer passes and one of 64 KiB does not"
	case r.passing > 0:
		return fmt.Sprintf("%d bytes pass and %d do not", r.passing, r.size)
	default:
		return fmt.Sprintf("small packets pass and %d bytes do not", r.size)
	}
}

// word is a failure in a cell of the grid.
func (r result) word(blocked bool) string {
	switch {
	case r.state == broken:
		return "no probe"
	case r.state == unresolved:
		return "not resolved"
	case blocked:
		return "open"
	case r.state == onlySmall:
		return "too large"
	case r.state == stranger:
		return "wrong answer"
	default:
		return "no answer"
	}
}

func (r result) describe(blocked bool) string {
	text := r.word(blocked)
	if r.state == onlySmall {
		text = r.sizes()
	}

	if r.detail != "" {
		text += ": " + r.detail
	}

	return text
}
