package salt

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/saltout"
)

var (
	// compileError starts an item of the list that stands for states that never ran.
	compileError = regexp.MustCompile(`^(Rendering SLS |No matching sls found|Pillar failed to render|Data failed to compile|The function "state\.)`)
	// copyFunctions answer with the paths that they wrote, and so with nothing if the source is missing.
	copyFunctions = []string{"cp.get_file", "cp.get_template", "cp.get_url", "cp.get_dir", "cp.cache_file", "cp.cache_dir"}
)

// fault says what is wrong with an answer, other than a failed state. retcode is the one that came with it, if any.
func (q request) fault(answer digest, retcode string) string {
	if why := q.breakdown(answer); why != "" {
		return why
	}

	if len(q.expected) > 0 && !q.expects(answer) {
		return fmt.Sprintf("expected %s, found %s", cmp.Or(strings.Join(q.expected, " or "), `""`), answer.describe())
	}

	if len(q.expected) == 0 {
		if why := q.refusal(answer); why != "" {
			return why
		}
	}

	if isFailure(retcode) && !q.excusesRetcode(answer) {
		output := cmp.Or(answer.fields["stderr"], answer.fields["stdout"])
		return strings.TrimSpace("retcode " + retcode + "\n" + output)
	}

	return ""
}

// breakdown says why a function did not run to its end. No expectation makes that right.
func (q request) breakdown(answer digest) string {
	said := answer.words()
	isText := answer.kind == '"'
	isTrue := answer.kind == 0 && said == "true"
	isFalse := answer.kind == 0 && said == "false"

	lacksStates := q.runsStates() && answer.states == 0 && !isTrue && !isFalse
	failedToCompile := answer.kind == '[' && slices.ContainsFunc(answer.texts, compileError.MatchString)

	switch {
	case isText && strings.HasPrefix(said, silence):
		return "did not answer: " + said
	case lacksStates, failedToCompile:
		return "no state ran: " + cmp.Or(said, "the answer holds none")
	case isText && saltout.IsError(said, slices.Contains(outputFunctions, q.function)):
		return said
	case strings.HasPrefix(q.function, "cmd.") && saltout.TimedOut(answer.value()):
		return answer.value()
	case answer.fields["_errors"] != "":
		return "the answer holds _errors: " + answer.fields["_errors"]
	}

	return ""
}

// refusal says how an answer means "no", for a step that expects nothing else.
func (q request) refusal(answer digest) string {
	isScalar := answer.kind == 0
	isEmpty := answer.text == "" && answer.size == 0

	switch {
	case isScalar && answer.text == "false":
		return q.function + " returned false"
	case answer.fields["result"] == "false":
		return cmp.Or(answer.fields["comment"], q.function+" returned the result false")
	case isScalar && answer.text != "0" && slices.Contains(retcodeFunctions, q.function):
		return "retcode " + answer.text
	case isEmpty && slices.Contains(copyFunctions, q.function):
		return q.function + " copied nothing: its source or the folder of its destination is missing"
	}

	return ""
}

func (q request) expects(answer digest) bool {
	_, isCommand := answer.fields["stdout"]

	switch {
	case answer.kind == 0: // YAML and Python also write False
		return slices.ContainsFunc(q.expected, func(text string) bool { return strings.EqualFold(text, answer.text) })
	case answer.kind == '"' || isCommand:
		return slices.Contains(q.expected, answer.value())
	}

	return false
}

// excusesRetcode reports whether an answer is good whatever its retcode. A function that
// runs a command to find its false or its number leaves that command's code behind.
func (q request) excusesRetcode(answer digest) bool {
	return answer.kind == 0 && q.expects(answer) || q.hasArgument(ignoreRetcode)
}

// value returns a scalar answer, or the standard output of a command.
func (d digest) value() string { return cmp.Or(d.text, d.fields["stdout"]) }

func (d digest) describe() string {
	_, isCommand := d.fields["stdout"]

	switch {
	case d.kind == 0:
		return d.text
	case d.kind == '[':
		return "a list"
	case d.kind == '{' && !isCommand:
		return "a mapping"
	case d.value() == "":
		return `""`
	}

	return d.value()
}

// isFailure takes null for none: a command in the background has no retcode yet.
func isFailure(retcode string) bool { return retcode != "" && retcode != "0" && retcode != "null" }
