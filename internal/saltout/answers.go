package saltout

import (
	"regexp"
	"strings"
)

// longestQuote is how much a message quotes. Cutting a longer line could leave half a secret.
const longestQuote = 400

var (
	// missingFunction also takes the forms "minion: …" of the outputters txt and yaml.
	missingFunction = regexp.MustCompile(`^(\S+: )?(Module |Function )?['"]*'[\w.]+'+ (is not available|__virtual__ returned False)`)
	brokenFunction  = regexp.MustCompile(`^(The minion function caused an exception|Passed invalid arguments|ERROR executing '[\w.]+'|` +
		`Error running '[\w.]+'|TypeError encountered executing|Command required for .* not found|VALUE_TRIMMED$)`)
	// neverStarted is what Salt's cmd module raises before it starts a process.
	neverStarted = regexp.MustCompile(`^ERROR: (Specified cwd |Unable to run command |(User|Group) '.*' is not available|` +
		`The shell .* is not (available|permitted)|Environment could not be retrieved|Invalid umask|Attempted to render file paths)`)
	killed = regexp.MustCompile(` : Timed out after [\d.]+ seconds$`)
)

// IsError reports whether a minion's answer is Salt's word for a function that is missing,
// broke, or never started. With isOutput, the answer may also be what a command printed.
func IsError(answer string, isOutput bool) bool {
	switch {
	case missingFunction.MatchString(answer), brokenFunction.MatchString(answer):
		return true
	case isOutput:
		return neverStarted.MatchString(answer)
	default:
		return strings.HasPrefix(answer, "ERROR: ")
	}
}

// TimedOut reports whether a command's output ends with Salt's word that it killed the command.
func TimedOut(output string) bool { return killed.MatchString(output) }

// firstLine judges the first line of a minion's answer.
func (j *Judge) firstLine(minion, line string) string {
	switch {
	case IsError(line, j.script.runsCommands):
		return minion + ": " + quote(line)
	case strings.HasPrefix(line, "ERROR: "):
		j.warn(minion + " answered: " + quote(line))
	case line == "False":
		j.warn(minion + " answered False")
	}

	return ""
}

func quote(line string) string {
	if len(line) > longestQuote {
		return "a long line; see the log"
	}

	return line
}
