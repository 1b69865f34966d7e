// Package cause finds the line that explains a failure, and gives it a signature.
// A cause explains, and decides nothing: no verdict depends on it.
package cause

import (
	"regexp"
	"strings"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
)

// longestLine bounds a cause's line, in characters.
const longestLine = 400

// Cause is why a step failed.
type Cause struct {
	// Line is the line of output, or the finding, that best explains the failure.
	Line string `json:"line"`
	// Signature is the same for the same fault on another night, host or process.
	Signature string `json:"signature"`
	// Context is what the signature goes by besides the line: the task, state, test or function that failed, or else the step.
	Context string `json:"context,omitempty"`
}

// Failure is what is known of a try that did not pass.
type Failure struct {
	// Step is the step's description.
	Step    string
	Message string
	// Clue is from the whole log. Where there is none, Output, the log's end, is searched.
	Clue   events.Clue
	Output string
}

var (
	// badExit is the message of a command that says no more than that it failed.
	badExit = regexp.MustCompile(`^exit code [1-9]\d*, expected \d+( or \d+)*$`)
	// bareFinding could be said of any step.
	bareFinding = regexp.MustCompile(`^(exit code \d+, expected [\d or]+|timed out after \S+|interrupted)$`)
)

// Of returns the cause of a failure, or nil if there is nothing to go by.
func Of(failure Failure, hosts Hosts) *Cause {
	clue := events.Clue{Line: finding(failure.Message)}

	if clue.Line == "" || badExit.MatchString(clue.Line) {
		if printed := failure.printed(); printed.Line != "" {
			clue = printed
		}
	}

	if clue.Line == "" {
		return nil
	}

	if bareFinding.MatchString(clue.Line) {
		clue.Context = failure.Step
	}

	return &Cause{Line: plain.Line(clue.Line, longestLine), Signature: hosts.sign(clue), Context: plain.Line(clue.Context, longestLine)}
}

func (f Failure) printed() events.Clue {
	if f.Clue.Line != "" {
		return f.Clue
	}

	return Pick(f.Output)
}

// finding returns the first thing that a message finds fault with. A check gives
// a count first, and under it, ever more indented, the objects and their reasons.
func finding(message string) string {
	lines := strings.Split(strings.TrimSpace(plain.Text(message)), "\n")

	at := 0
	for at+1 < len(lines) && indentOf(lines[at+1]) > indentOf(lines[at]) && !isBlank(lines[at+1]) {
		at++
	}

	return strings.TrimSpace(lines[at])
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// isBlank also holds for a rule that is drawn across the output.
func isBlank(line string) bool { return strings.Trim(line, " \t-=_*#~^") == "" }
