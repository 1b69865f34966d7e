package cause

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/seatrial/seatrial/internal/events"
)

// mostJSONLines bounds a document that is read from a log.
const mostJSONLines = 100_000

var sshFarewell = regexp.MustCompile(`(?:Shared c|C)onnection to \S+ closed\.`)

// readAnsible takes the last task that failed and was not ignored, on its first host.
func readAnsible(lines []string) report {
	recap := findLast(lines, "PLAY RECAP")
	if recap >= 0 && !recapHasFailure(lines[recap:]) {
		return report{}
	}

	task := ""
	failedTask := ""
	failed := -1
	// earlier is what stands if the current task's failure is ignored.
	earlier := -1
	earlierTask := ""

	for at, line := range lines {
		switch {
		case hasAnyPrefix(line, "TASK [", "RUNNING HANDLER ["):
			task = strings.TrimRight(line, "* ")
			earlier = failed
			earlierTask = failedTask
		case line == "...ignoring":
			failed = earlier
			failedTask = earlierTask
		case failed == earlier && isAnsibleFailure(line):
			failed = at
			failedTask = task
		}
	}

	if failed < 0 {
		return report{}
	}

	line, length := ansibleFailure(lines[failed:])

	end := max(failed+length, recap, findLast(lines, "...ignoring"))
	for end+1 < len(lines) && strings.Contains(lines[end+1], " failed=") {
		end++
	}

	return report{Clue: events.Clue{Line: line, Context: failedTask}, end: end}
}

func isAnsibleFailure(line string) bool {
	inPlay := hasAnyPrefix(line, "fatal: [", "failed: [")

	return inPlay || strings.Contains(line, " | FAILED! => ") || strings.Contains(line, " | UNREACHABLE! => ")
}

func recapHasFailure(recap []string) bool {
	for _, line := range recap {
		if strings.Contains(line, " failed=") && (!strings.Contains(line, " failed=0") || !strings.Contains(line, " unreachable=0")) {
			return true
		}
	}

	return false
}

// ansibleFailure puts the reason in place of a task's result, which is long and has the reason near its end.
// It also returns how many more lines the result takes.
func ansibleFailure(lines []string) (line string, length int) {
	head, first, _ := strings.Cut(lines[0], " => ")

	rest := indentedUnder(lines[:min(len(lines), mostJSONLines)], 0)
	document := first + "\n" + strings.Join(rest, "\n") + "}"

	var result struct {
		Message      string `json:"msg"`
		Stderr       string `json:"stderr"`
		Stdout       string `json:"stdout"`
		ModuleStderr string `json:"module_stderr"`
		ModuleStdout string `json:"module_stdout"`
		Assertion    string `json:"assertion"`
		Reason       string `json:"reason"`
	}

	// A field of another type leaves the others filled, and a result in YAML leaves none.
	_ = json.NewDecoder(strings.NewReader(document)).Decode(&result)

	reason := cmp.Or(result.Message, result.Reason)
	// On a terminal a module's errors arrive as its output, and the other stream has only ssh's farewell.
	moduleErrors := strings.TrimSpace(sshFarewell.ReplaceAllString(result.ModuleStderr, ""))
	printed := cmp.Or(result.Stderr, moduleErrors, result.Stdout, result.ModuleStdout)
	isVague := reason == "" || hasAnyPrefix(reason, "non-zero return code", "MODULE FAILURE", "The command exited with", "The module failed to execute")

	switch {
	case isVague && printed != "":
		reason = Pick(printed).Line
	case result.Assertion != "":
		reason += ": " + result.Assertion
	case reason == "":
		reason = first + strings.Join(rest, " ")
	default:
		reason, _, _ = strings.Cut(reason, "\n\n")
	}

	return head + " => " + reason, len(rest)
}
