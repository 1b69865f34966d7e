package suite

import (
	"slices"

	"github.com/seatrial/seatrial/internal/plain"
)

// Reason is why a file of a folder gets no run of its own.
type Reason string

// The reasons, which finish the sentence "not run, …".
const (
	NoSteps        Reason = "with no steps or verify at the top"
	WrongExtension Reason = "since the name does not end in .yaml, .yml or .feature"
	LinkedFolder   Reason = "since links to folders are not followed"
	Hidden         Reason = "since hidden folders are not entered"
	Untagged       Reason = "since --tags selects no Scenario there"
	Included       Reason = "except as a part of another scenario"
	RunFolder      Reason = "being the results of a run"
	OtherFile      Reason = "being neither YAML nor Gherkin"
)

// Of files that cannot be scenarios, only so many are named.
const mostOthers = 10

// Omission is a file or a folder that gets no run of its own.
type Omission struct {
	Path string
	Why  Reason
}

// LeftOut is all that a suite found and does not run.
type LeftOut []Omission

// Lines returns a line for each reason, which names its files.
func (l LeftOut) Lines() []string {
	var reasons []Reason
	paths := map[Reason][]string{}

	for _, omission := range l {
		if !slices.Contains(reasons, omission.Why) {
			reasons = append(reasons, omission.Why)
		}
		paths[omission.Why] = append(paths[omission.Why], omission.Path)
	}

	var lines []string
	for _, why := range reasons {
		most := len(paths[why])
		if why == OtherFile || why == RunFolder {
			most = mostOthers
		}
		lines = append(lines, "not run, "+string(why)+": "+plain.Some(paths[why], most))
	}

	return lines
}
