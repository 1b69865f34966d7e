package cause

import (
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/events"
)

const tracebackStart = "Traceback (most recent call last):"

// readTraceback takes Python's last exception. Of a unittest run, it takes that of the first test that failed.
func readTraceback(lines []string) report {
	test, section, end := firstUnittest(lines)

	start := findLast(section, tracebackStart)
	if start < 0 {
		return report{}
	}

	depth := indentOf(section[start])

	at := start + 1
	for at < len(section) && indentOf(section[at]) > depth {
		at++
	}

	if at == len(section) {
		return report{}
	}

	clue := events.Clue{Line: withDetail(section, at), Context: test}

	// What a child process printed says more than that it failed.
	if before := section[:start]; classOf(clue.Line) == summary && lastOf(before, troubleReach, trouble) >= 0 {
		clue.Line = pickPlain(before)
	}

	// An exception without a text is known by the statement that raised it.
	if frame := findLast(section[:at], `File "`); !strings.Contains(clue.Line, " ") && frame > start && frame+1 < at {
		clue.Context += " " + section[frame+1]
	}

	return report{Clue: clue, end: max(end, endOfException(lines, at))}
}

// endOfException takes in the lines on which an exception's text goes on.
func endOfException(lines []string, at int) int {
	last := min(at+troubleReach, len(lines)-1)

	for end := at; end < last; end++ {
		if next := lines[end+1]; isBlank(next) || classOf(next) == marked {
			return end
		}
	}

	return last
}

// firstUnittest returns the heading of the first failed test, the lines up to its end, and the index of the run's last line.
// Other output is returned whole.
func firstUnittest(lines []string) (test string, section []string, end int) {
	rule := strings.Repeat("=", 70)

	start := slices.Index(lines, rule)
	end = findLast(lines, "FAILED (")

	if start < 0 || end <= start {
		return "", lines, 0
	}

	length := slices.Index(lines[start+1:end], rule)
	if length < 0 {
		length = end - start - 1
	}

	return lines[start+1], lines[:start+1+length], end
}

var pytestHeading = regexp.MustCompile(`^_+ (.+) _+$`)

// readPytest takes the explanation of the first test that failed.
func readPytest(lines []string) report {
	var clue events.Clue

	for _, line := range lines {
		if strings.HasPrefix(line, "_") && pytestHeading.MatchString(line) && !strings.HasPrefix(line, "_ _") {
			if clue.Line != "" {
				break
			}

			clue.Context = strings.Trim(line, "_ ")
		}

		if clue.Context != "" && strings.HasPrefix(line, "E   ") && (clue.Line == "" || pythonError.MatchString(line)) {
			clue.Line = line
		}
	}

	end := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, " in ") && pytestCount.MatchString(line) })
	if end < 0 {
		end = len(lines)
	}

	return report{Clue: clue, end: end}
}

var (
	pythonError = regexp.MustCompile(`^E +[\w.]+(Error|Exception): `)
	pytestCount = regexp.MustCompile(`\d+ (failed|errors?)\b.* in [\d.]+s`)
	goTestPlace = regexp.MustCompile(`^\s+\w+\.go:\d+:`)
)

// readGoPanic takes the line ahead of a Go program's stacks.
func readGoPanic(lines []string) report {
	at := slices.IndexFunc(lines, func(line string) bool {
		return strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ")
	})
	if at < 0 {
		return report{}
	}

	stack := find(lines, at, "goroutine ")
	if stack < 0 {
		return report{}
	}

	found := report{Clue: events.Clue{Line: lines[at]}, end: stack}

	for i := stack + 1; i+1 < len(lines); i++ {
		if !strings.HasPrefix(lines[i+1], "\t") {
			continue
		}

		found.end = i + 1

		// Every nil pointer has the same message, so the function tells them apart.
		if found.Context == "" && !hasAnyPrefix(lines[i], "panic(", "runtime.", "testing.") {
			found.Context = lines[i][:max(0, strings.LastIndexByte(lines[i], '('))]
		}
	}

	return found
}

// readGoTest takes what the first test that failed complained of.
func readGoTest(lines []string) report {
	at := find(lines, 0, "--- FAIL: ")
	if at < 0 {
		return report{}
	}

	for at+1 < len(lines) && starts(lines[at+1], "--- ") && indentOf(lines[at+1]) > 0 {
		at++

		if starts(lines[at], "--- FAIL: ") && (at+1 == len(lines) || indentOf(lines[at+1]) <= indentOf(lines[at])) {
			break
		}
	}

	at = findLast(lines[:at+1], "--- FAIL: ")
	test, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(lines[at]), "--- FAIL: "), " ")

	said := indentedUnder(lines, at)

	// With -v, a test's words come as it runs.
	if started := slices.Index(lines[:at], "=== RUN   "+test); started >= 0 {
		said = indentedUnder(lines, started)
	}

	line := goComplaint(said)
	if line == "" {
		line = lines[at]
	}

	return report{Clue: events.Clue{Line: line, Context: test}, end: max(at+len(said), findLast(lines, "FAIL"))}
}

// goComplaint tells a test's complaint from what it only logged.
func goComplaint(said []string) string {
	if at := find(said, 0, "Error: "); at >= 0 { // testify
		return withDetail(said, at)
	}

	last := ""

	for at, line := range said {
		if !goTestPlace.MatchString(line) {
			continue
		}

		last = withDetail(said, at)

		words := strings.ToLower(goTestPlace.ReplaceAllString(last, ""))
		if hasAny(words, []string{"want", "got ", "expected", "error", "fail"}) {
			break
		}
	}

	return last
}

// indentedUnder returns the lines after one that are indented further.
func indentedUnder(lines []string, at int) []string {
	end := at + 1
	for end < len(lines) && indentOf(lines[end]) > indentOf(lines[at]) {
		end++
	}

	return lines[at+1 : end]
}

func hasAnyPrefix(line string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(line, prefix) })
}
