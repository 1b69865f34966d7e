package events

import (
	"cmp"
	"slices"
	"strings"
)

const (
	// Tested has some of the Cases of the try that is under way. A suite's cases may take many events.
	Tested Type = "tested"
	// Kept has the Artifacts of the try that is under way.
	Kept Type = "kept"
)

// TestCase is a case of a suite that a step ran.
type TestCase struct {
	Classname string `json:"classname"`
	Name      string `json:"name"`
	// Status is Passed, Failed, Error or Skipped.
	Status   Status  `json:"status"`
	Duration float64 `json:"duration_s"`
	// Message says why it did not pass. Its first line is the shortest account of that.
	Message string `json:"message"`
	// Host is empty for a step that has none.
	Host string `json:"host,omitempty"`
}

// FullName is how people and policies name the case.
func (c TestCase) FullName() string {
	if c.Classname == "" {
		return c.Name
	}

	return c.Classname + "." + c.Name
}

// Headline is the case's name, with the first line of its message.
func (c TestCase) Headline() string {
	first, _, _ := strings.Cut(c.Message, "\n")

	return strings.TrimSuffix(c.FullName()+": "+first, ": ")
}

// CaseCounts is how a suite's cases ended. Bad counts failures and errors.
type CaseCounts struct{ Passed, Bad, Skipped int }

// CountCases counts cases by their status.
func CountCases(cases []TestCase) CaseCounts {
	var counts CaseCounts

	for _, test := range cases {
		switch {
		case test.Status.Bad():
			counts.Bad++
		case test.Status == Passed:
			counts.Passed++
		default:
			counts.Skipped++
		}
	}

	return counts
}

// Ran leaves out the skipped cases.
func (c CaseCounts) Ran() int { return c.Passed + c.Bad }

// Artifacts is the files that one try left with the run.
type Artifacts struct {
	Host string `json:"host,omitempty"`
	// Folder is relative to the run's folder, and Files to Folder. Omitted counts the files that are not listed.
	Folder  string   `json:"folder"`
	Files   []string `json:"files"`
	Omitted int      `json:"omitted,omitempty"`
}

// Yield is what a try brought back besides its output.
type Yield struct {
	Cases []TestCase
	// OnlyCasesFailed means that the try has failed cases, and no other fault.
	OnlyCasesFailed bool
	Artifacts       *Artifacts
}

func (u *Unit) addYield(event Event) {
	u.Yield = cmp.Or(u.Yield, &Yield{})
	y := u.Yield

	if event.Type == Kept {
		y.Artifacts = event.Artifacts

		return
	}

	known := len(y.Cases)
	y.Cases = append(y.Cases, event.Cases...)
	y.OnlyCasesFailed = event.OnlyCasesFailed

	for i := known; i < len(y.Cases); i++ {
		test := &y.Cases[i]
		test.Host = event.Host

		// Neighbours share one copy of their class's name.
		if i > 0 && y.Cases[i-1].Classname == test.Classname {
			test.Classname = y.Cases[i-1].Classname
		}
	}
}

// rounds returns the step as it was in each batch.
func (s *Step) rounds() []*Step { return append(slices.Clone(s.Past), s) }

// yields returns those of all batches, each batch's by the names of the hosts.
func (s *Step) yields() []*Yield {
	var yields []*Yield

	for _, round := range s.rounds() {
		var hosts []string

		for host, unit := range round.Units {
			if unit.Yield != nil {
				hosts = append(hosts, host)
			}
		}

		slices.Sort(hosts)

		for _, host := range hosts {
			yields = append(yields, round.Units[host].Yield)
		}
	}

	return yields
}

// Cases returns those of each host's last try. The caller must not change them.
func (s *Step) Cases() []TestCase {
	var cases []TestCase

	for _, yield := range s.yields() {
		if cases == nil {
			cases = slices.Clip(yield.Cases) // one host's need no copy
		} else {
			cases = append(cases, yield.Cases...)
		}
	}

	return cases
}

// Artifacts returns those of each host's last try.
func (s *Step) Artifacts() []Artifacts {
	var all []Artifacts

	for _, yield := range s.yields() {
		if yield.Artifacts != nil {
			all = append(all, *yield.Artifacts)
		}
	}

	return all
}

// OnlyCasesFailed reports whether the step has failed cases, and no host or monitor has any other fault.
func (s *Step) OnlyCasesFailed() bool {
	found := false

	for _, round := range s.rounds() {
		if round.failedMonitor() != "" {
			return false
		}

		for _, unit := range round.Units {
			switch {
			case unit.Status == Failed && unit.Yield != nil && unit.Yield.OnlyCasesFailed:
				found = true
			case unit.Status != Passed && unit.Status != Skipped:
				return false
			}
		}
	}

	return found
}
