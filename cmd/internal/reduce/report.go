package reduce

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/cmd/internal/trial"
	"github.com/seatrial/seatrial/internal/plain"
)

const (
	longestValue = 200
	mostNamed    = 5
)

// The kinds of [Part].
const (
	hostPart       = "host"
	networkPart    = "network"
	differencePart = "difference"
)

// Report is what a reduction has found, as --json prints it.
type Report struct {
	Version int    `json:"version"`
	Summary string `json:"summary"`
	// File is "" where nothing was written.
	File string `json:"file"`
	// Complete means that no single part can go. Without it, Kept is empty.
	Complete bool           `json:"complete"`
	Hosts    []string       `json:"hosts"`
	Networks []string       `json:"networks"`
	Kept     []Part         `json:"kept"`
	Cause    *trial.Failure `json:"cause"`
	Runs     int            `json:"runs"`
}

// Part is a host, a network or a difference that has to stay.
type Part struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Usual is what other hosts have in place of a difference.
	Usual   string `json:"usual,omitempty"`
	Without Reason `json:"without"`
	Why     string `json:"why,omitempty"`
}

func digest(text []byte) string { return fmt.Sprintf("%x", sha256.Sum256(text)) }

func (s *shrinker) sizeOf(candidate site) string {
	return plain.Count(len(candidate.hosts), "host") + ", " + plain.Count(len(candidate.networks), "network") + ", " +
		plain.Count(len(s.differences(candidate)), "difference")
}

// parts says why each part of the best site stays. The last pass has tried the site without each, so this runs nothing.
func (s *shrinker) parts(w writer) ([]Part, error) {
	var parts []Part
	var without []site

	hosts := s.best.hostNames()
	for i, name := range hosts {
		parts = append(parts, Part{Kind: hostPart, Name: name})
		without = append(without, s.best.withHosts(slices.Concat(hosts[:i], hosts[i+1:])))
	}

	networks := s.best.networkNames()
	for i, name := range networks {
		parts = append(parts, Part{Kind: networkPart, Name: name})
		without = append(without, s.best.withNetworks(slices.Concat(networks[:i], networks[i+1:])))
	}

	for _, d := range s.differences(s.best) {
		what, usual := d.describe(w)

		parts = append(parts, Part{Kind: differencePart, Name: plain.Line(what, longestValue), Usual: plain.Line(usual, longestValue)})
		without = append(without, s.best.evenOut([]difference{d}))
	}

	for i := range parts {
		got, err := s.ask(without[i])
		if err != nil {
			return nil, err
		}

		parts[i].Without = got.reason
		parts[i].Why = got.why
	}

	return parts, nil
}

// summarize calls a difference needed only if the scenario has passed without it.
func summarize(best, whole site, parts []Part) string {
	var needed, unproven []string

	for _, part := range parts {
		switch {
		case part.Kind != differencePart:
		case part.Without == Passes:
			needed = append(needed, part.Name)
		default:
			unproven = append(unproven, part.Name)
		}
	}

	summary := fmt.Sprintf("%d of %s", len(best.hosts), plain.Count(len(whole.hosts), "host"))

	if len(needed) > 0 {
		summary += "; needs " + plain.Some(needed, mostNamed)
	}

	if len(unproven) > 0 {
		summary += "; may need " + plain.Some(unproven, mostNamed)
	}

	if len(parts) > 0 && len(needed)+len(unproven) == 0 {
		summary += "; needs no difference between hosts"
	}

	return summary
}

var consequences = map[Reason]string{
	Passes:         "the scenario passes",
	FailsOtherwise: "it fails in another way",
	Invalid:        "it cannot be tried",
	LabError:       "the lab failed",
}

// Lines returns the report for people.
func (r Report) Lines() []string {
	lines := r.findings()
	if r.File != "" {
		lines = append(lines, "Wrote "+r.File+" after "+plain.Count(r.Runs, "run")+".")
	}

	return lines
}

func (r Report) findings() []string {
	lines := []string{r.Summary, fmt.Sprintf("  cause: step %s (%s): %s", r.Cause.Step, r.Cause.Source, r.Cause.Line)}

	for _, part := range r.Kept {
		without := "without the " + part.Kind + " " + part.Name
		if part.Kind == differencePart {
			without = "with the usual " + part.Usual + " in place of " + part.Name
		}

		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("  %s, %s: %s", without, consequences[part.Without], part.Why), ": "))
	}

	return lines
}
