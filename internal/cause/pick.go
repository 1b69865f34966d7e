package cause

import (
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
)

// How many lines from a log's end a line of each class still counts. A script that fails stops soon after,
// but it may print a state or clean up first.
const (
	errorReach   = 50
	troubleReach = 10
	markedReach  = 2000
)

// widestLine bounds what is looked at of one line, in bytes.
const widestLine = 2000

// report is a failure in a form that a known program prints, and the line on which that program's output ends.
type report struct {
	events.Clue
	end int
}

// A reader knows one program's way to report failures. It returns no line for any other output.
type reader func(lines []string) report

// Pick returns the line of a failed command's output that best explains the failure.
func Pick(output string) events.Clue {
	lines := strings.Split(strings.TrimRight(plain.Text(output), " \t\n"), "\n")
	clue := pick(lines)

	return events.Clue{Line: shorten(clue.Line), Context: shorten(clue.Context)}
}

func pick(lines []string) events.Clue {
	// The programs that quote others come ahead of those that they quote.
	readers := []reader{readAnsible, readSalt, readSaltJSON, readDpkg, readPytest, readGoPanic, readGoTest, readTraceback}

	var best report

	for _, read := range readers {
		found := read(lines)

		// A later report is of a later command, so the script had survived the earlier.
		if found.Line != "" && (best.Line == "" || found.end > best.end+errorReach) {
			best = found
		}
	}

	if best.Line == "" {
		return events.Clue{Line: pickPlain(lines)}
	}

	if after := lines[min(best.end+1, len(lines)):]; lastOf(after, errorReach, stated) >= 0 {
		return events.Clue{Line: pickPlain(after)}
	}

	return best.Clue
}

func shorten(line string) string { return plain.Line(line[:min(len(line), widestLine)], longestLine) }

// pickPlain is for output of no known form. It takes the last error, or else the last hint of one, or else the last line.
func pickPlain(lines []string) string {
	for _, search := range []struct {
		reach int
		least class
	}{{errorReach, stated}, {troubleReach, trouble}, {markedReach, marked}, {errorReach, trouble}} {
		if at := lastOf(lines, search.reach, search.least); at >= 0 {
			return withDetail(lines, firstOfRun(lines, startOfError(lines, at)))
		}
	}

	last := lines[max(0, len(lines)-errorReach):]
	if at := slices.IndexFunc(last, func(line string) bool { return classOf(line) == summary }); at >= 0 {
		return withDetail(last, at)
	}

	for _, line := range slices.Backward(lines) {
		if !isBlank(strings.Trim(line, " {}[],")) {
			return line
		}
	}

	return ""
}

// lastOf returns the index of the last line of at least that class among the last so many, or -1.
func lastOf(lines []string, reach int, least class) int {
	for at := len(lines) - 1; at >= max(0, len(lines)-reach); at-- {
		if classOf(lines[at]) >= least {
			return at
		}
	}

	return -1
}

// ownVoice starts a line that names the program that printed it.
var ownVoice = regexp.MustCompile(`^\S+: `)

// startOfError goes back from a line that may only go on with an error, or advise on it, to the error.
func startOfError(lines []string, at int) int {
	const longestError = 6

	for start := at; start >= max(0, at-longestError); start-- {
		switch {
		case classOf(lines[start]) == marked:
			return start
		case ownVoice.MatchString(lines[start]), stamp.MatchString(lines[start]), strings.HasPrefix(lines[start], "+"):
			return at
		}
	}

	return at
}

// firstOfRun goes back over the errors that one program printed in a row, since the later follow from the first.
func firstOfRun(lines []string, last int) int {
	const widestGap = 3

	speaker := speakerOf(lines[last])
	first := last

	for at := last - 1; at >= max(0, first-widestGap-1, last-markedReach); at-- {
		sameSpeaker := speakerOf(lines[at]) == speaker
		isError := classOf(lines[at]) >= stated

		switch {
		case sameSpeaker && isError:
			first = at
		case isError, strings.HasPrefix(lines[at], "+"):
			return first
		}
	}

	return first
}

// sourcePlace starts a compiler's message.
var sourcePlace = regexp.MustCompile(`^(vet: )?[\w./-]+\.\w+:\d+:(\d+:)? `)

// speakerOf returns what a line starts with, such as "E:" or "etcd[12]:".
func speakerOf(line string) string {
	line = withoutStamp(line)
	if sourcePlace.MatchString(line) {
		return "a compiler"
	}

	first, _, _ := strings.Cut(line, " ")

	return first
}

// announcement ends a line that leaves its reason to the next: a colon, or a place in a file.
var announcement = regexp.MustCompile(`:$|while loading YAML\.$|\.\w+:\d+(:\d+)?$`)

// withDetail joins a line to the lines that it announces.
func withDetail(lines []string, at int) string {
	const reach = 4

	line := strings.TrimSpace(lines[at])

	for _, next := range lines[at+1 : min(len(lines), at+1+reach)] {
		if announcement.MatchString(line) && !isBlank(next) {
			line += " " + strings.TrimSpace(next)
		}
	}

	return line
}

// find returns the index of the first line from some line on that starts so, blanks aside, or -1.
func find(lines []string, from int, prefix string) int {
	for at := from; at < len(lines); at++ {
		if starts(lines[at], prefix) {
			return at
		}
	}

	return -1
}

// findLast returns the index of the last line that starts so, blanks aside, or -1.
func findLast(lines []string, prefix string) int {
	for at, line := range slices.Backward(lines) {
		if starts(line, prefix) {
			return at
		}
	}

	return -1
}

func starts(line, prefix string) bool {
	return strings.HasPrefix(strings.TrimLeft(line, " \t"), prefix)
}
