package reduce

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Reason is what happens to a trial without a part, and so why the part stays.
type Reason string

// Only a pass shows that the failure needs the part.
const (
	stillFails     Reason = ""
	Passes         Reason = "passes"
	FailsOtherwise Reason = "fails_otherwise"
	Invalid        Reason = "invalid"
	LabError       Reason = "lab_error"
)

// answer is what a trial says of a site.
type answer struct {
	reason Reason
	why    string
}

// shrinker is the rule alone: it knows sites only through try.
type shrinker struct {
	// try is asked once for each site. name says how it differs from the best so far.
	try func(candidate site, name string) (answer, error)
	// found gets each smaller site that still fails.
	found func(site) error
	// named has the hosts that a step is written for.
	named []string

	norms   *norms
	best    site
	answers map[string]answer
}

// shrink goes on until no single host, network or difference can go.
func (s *shrinker) shrink(whole site) error {
	s.norms = normsOf(whole)
	s.best = whole
	s.answers = map[string]answer{}

	if err := s.keepOneOfEachKind(); err != nil {
		return err
	}

	for {
		before := s.best.identity()

		for _, pass := range []func() error{s.dropHosts, s.dropNetworks, s.dropDifferences} {
			if err := pass(); err != nil {
				return err
			}
		}

		if s.best.identity() == before {
			return nil
		}
	}
}

func (s site) identity() string { return digest(writer{}.file(s)) }

func (s *shrinker) ask(candidate site) (answer, error) {
	if flaw := candidate.flaw(); flaw != "" {
		return answer{reason: Invalid, why: flaw}, nil
	}

	identity := candidate.identity()
	if known, asked := s.answers[identity]; asked {
		return known, nil
	}

	got, err := s.try(candidate, s.sizeOf(candidate))
	if err == nil {
		s.answers[identity] = got
	}

	return got, err
}

// adopt makes a site the best if the scenario still fails on it, and reports that.
func (s *shrinker) adopt(candidate site) (bool, error) {
	got, err := s.ask(candidate)
	if err != nil || got.reason != stillFails {
		return false, err
	}

	s.best = candidate

	return true, s.found(candidate)
}

func (s *shrinker) differences(of site) []difference {
	var all []difference
	for _, h := range of.hosts {
		all = append(all, s.norms.differencesOf(of, h)...)
	}

	return all
}

// keepOneOfEachKind is a short cut. Large sites are mostly alike, and their trials are the slow ones.
func (s *shrinker) keepOneOfEachKind() error {
	kinds := make([]string, len(s.best.hosts))
	for i, h := range s.best.hosts {
		kinds[i] = s.kindOf(h)
	}

	for _, each := range []int{1, 3} {
		var kept []string

		counts := map[string]int{}

		for i, h := range s.best.hosts {
			counts[kinds[i]]++

			if counts[kinds[i]] <= each || slices.Contains(s.named, h.name()) {
				kept = append(kept, h.name())
			}
		}

		if 2*len(kept) > len(kinds) {
			return nil
		}

		adopted, err := s.adopt(s.best.withHosts(kept))
		if adopted || err != nil {
			return err
		}
	}

	return nil
}

// kindOf is the same for hosts that have the same roles, differences and start of their names.
func (s *shrinker) kindOf(h host) string {
	kind := h.roles()

	if digit := strings.IndexFunc(h.name(), unicode.IsDigit); digit > 0 {
		kind += h.name()[:digit]
	}

	for _, d := range s.norms.differencesOf(s.best, h) {
		kind += fmt.Sprintf("%q=%s", d.aspect, spelling(d.own))
	}

	return kind
}

func (s *shrinker) dropHosts() error {
	from := s.best

	return minimize(from.hostNames(), func(kept, _ []string) (bool, error) { return s.adopt(from.withHosts(kept)) })
}

func (s *shrinker) dropNetworks() error {
	from := s.best

	return minimize(from.networkNames(), func(kept, _ []string) (bool, error) { return s.adopt(from.withNetworks(kept)) })
}

func (s *shrinker) dropDifferences() error {
	return minimize(s.differences(s.best), func(_, dropped []difference) (bool, error) { return s.adopt(s.best.evenOut(dropped)) })
}

// minimize offers to drop all the parts, then halves of those that are left, then quarters, and so on down to each alone.
// drop gets the parts that would be left and those that would go, and reports whether they have gone.
func minimize[T any](parts []T, drop func(kept, dropped []T) (bool, error)) error {
	for size := len(parts); size > 0; size = (min(size, len(parts)) + 1) / 2 {
		// From the end, so that of parts that are alike the first stays.
		for end := len(parts); end > 0; end -= size {
			start := max(end-size, 0)
			kept := slices.Concat(parts[:start], parts[end:])

			gone, err := drop(kept, parts[start:end])
			if err != nil {
				return err
			}

			if gone {
				parts = kept
			}
		}

		if size == 1 {
			break
		}
	}

	return nil
}
