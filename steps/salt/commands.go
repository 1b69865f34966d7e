package salt

import (
	"regexp"
	"slices"
)

// runAll answers with a command's return code beside its output.
const runAll = "cmd.run_all"

var (
	// outputFunctions answer with whatever a command printed, which may read like an error of Salt's.
	outputFunctions = []string{"cmd.run", "cmd.shell", "cmd.run_stdout", "cmd.run_stderr", "cmd.exec_code", "cmd.powershell"}
	// retcodeFunctions answer with a command's return code alone.
	retcodeFunctions = []string{"cmd.retcode", "cmd.script_retcode"}

	ignoreRetcode = regexp.MustCompile(`(?i)^ignore_retcode=(true|yes|1)$`)
	pythonShell   = regexp.MustCompile(`^python_shell=`)
)

// askingForRetcode turns cmd.run and cmd.shell into cmd.run_all, which runs the same command.
// Their own answer is bare text: it tells neither which minion failed, nor an error from output.
func (q request) askingForRetcode() request {
	if q.function != "cmd.run" && q.function != "cmd.shell" {
		return q
	}

	if q.function == "cmd.shell" && !q.hasArgument(pythonShell) {
		q.arguments = append(slices.Clip(q.arguments), word{text: "python_shell=True"})
	}

	q.function = runAll

	return q
}

func (q request) hasArgument(form *regexp.Regexp) bool {
	return slices.ContainsFunc(q.arguments, func(argument word) bool { return form.MatchString(argument.text) })
}
