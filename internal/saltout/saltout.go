// Package saltout finds failures in Salt's output, since Salt can exit 0 after one.
//
// It sees every line that a command prints, so an ordinary line costs a few
// comparisons: no allocation and no regular expression.
package saltout

import (
	"bytes"
	"slices"
)

// Overlap is how many bytes each piece of a long line repeats of the piece before.
const Overlap = 4 << 10

const mostWarnings = 20

// Judge reads Salt's output, as text, YAML or JSON, a line at a time.
type Judge struct {
	// Functions says that no state was run, so a list or {} can be a good answer.
	Functions bool

	script   script
	text     textPosition
	batch    batch
	document document
	warnings []string
	// inLine is set between the pieces of a long line.
	inLine bool
}

// Line returns why the line, or the document that it ends, shows a failure; or "".
// A line that is too long to hold comes in pieces, of which the last is whole.
func (j *Judge) Line(line []byte, whole bool) string {
	continued := j.inLine
	j.inLine = !whole

	// Salt's error output can land anywhere, also in the middle of a document.
	if !continued && isLogLine(line) {
		return j.logLine(line)
	}

	opens := !continued && len(line) > 0 && line[0] == '{'
	if opens && j.document.open && !j.document.expectsValue {
		// What came before only looked like JSON.
		if why := j.closeDocument(); why != "" {
			return why
		}
	}

	why := j.textLine(line, whole && !continued)
	if !opens && !j.document.open {
		return why
	}

	if continued {
		line = line[min(Overlap, len(line)):]
	}
	j.document.add(line, whole, why)

	if whole && j.document.depth <= 0 {
		return j.closeDocument()
	}

	return ""
}

// End returns a failure that only the end of the output shows; or "".
func (j *Judge) End() string {
	if why := j.closeDocument(); why != "" {
		return why
	}

	j.endAnswer()

	return j.batch.failure()
}

// Warnings returns what may be a failure, and may be what the user wanted. Call it after End.
func (j *Judge) Warnings() []string { return j.warnings }

func (j *Judge) warn(message string) {
	if len(j.warnings) < mostWarnings && !slices.Contains(j.warnings, message) {
		j.warnings = append(j.warnings, message)
	}
}

// isLogLine reports whether a line starts as "[ERROR   ]" does. With YAML output, Salt puts "# " first.
func isLogLine(line []byte) bool {
	const width = len("[CRITICAL]")

	line = bytes.TrimPrefix(line, []byte("# "))
	if len(line) < width || line[0] != '[' || line[width-1] != ']' {
		return false
	}

	switch string(line[1 : width-1]) {
	case "CRITICAL", "ERROR   ", "WARNING ", "INFO    ", "DEBUG   ":
		return true
	}

	return false
}

func (j *Judge) logLine(line []byte) string {
	if hasFailurePhrase(line) {
		return string(line)
	}

	// In a state run, an unless or onlyif that says no logs the same line.
	if j.Functions && bytes.Contains(line, []byte("failed with return code")) {
		_, message, _ := bytes.Cut(line, []byte("] "))
		j.warn("Salt logged: " + quote(string(message)))
	}

	return ""
}
