package saltout

import (
	"regexp"
	"strings"
)

var (
	stateFunction = regexp.MustCompile(`\bstate\.(\w*)`)
	// stateQuery matches those functions of the state module that apply no state.
	stateQuery = regexp.MustCompile(`^(show_\w+|\w+_exists|running|list_disabled|enable|disable|clear_\w+|` +
		`check_request|get_pauses|pause|resume|soft_kill|event|orch(estrate)?_show_sls)$`)
	staticFlag = regexp.MustCompile(`(?:^|[\s;&|("'/])salt[ \t](?:[^;&|\n]*[ \t])?--static\b|(?:^|[\s;&|("'/])salt[ \t]+(?:--?[\w=-]+[ \t]+)*-s\s`)
)

// script is what the text of a command tells of its output.
type script struct {
	// runsCommands is set where an answer may be whatever a command printed.
	runsCommands bool
	// ignoresRetcode is set where a command may exit as it likes.
	ignoresRetcode bool
}

// For returns a judge for the output of a shell script.
func For(text string) *Judge {
	return &Judge{script: script{
		runsCommands:   strings.Contains(text, "cmd."),
		ignoresRetcode: strings.Contains(strings.ToLower(text), "ignore_retcode=true"),
	}}
}

// RunsStates reports whether a shell script names a function that applies states.
func RunsStates(script string) bool {
	for _, match := range stateFunction.FindAllStringSubmatch(script, -1) {
		if !stateQuery.MatchString(match[1]) {
			return true
		}
	}

	return false
}

// Advice says how a shell script keeps Salt's failures out of its output; or "".
func Advice(script string) string {
	if !staticFlag.MatchString(script) {
		return ""
	}

	return "with --static, Salt leaves a dead minion out of its output and exits with 0; drop the flag, or use the salt step"
}
