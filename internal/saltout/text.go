package saltout

import (
	"bytes"
	"cmp"
)

// Salt's text outputters keep to fixed columns:
//
//	ctl01:                       a heading
//	    True                     a function's answer, at answerIndent
//	ctl02:
//	----------
//	          ID: web
//	      Result: True           a state's result, at resultIndent
//	     Changes:
//	              stdout:        what the state has to say, from detailIndent on
const (
	answerIndent = 4
	resultIndent = 6
	detailIndent = 14

	dashes = "----------"
	// A summary has at most this many lines from "Failed:" to its total.
	summaryTail = 4
)

// valueKind names a key whose value stands on the next line.
type valueKind int

const (
	noValue valueKind = iota
	jobID
	batchRetcode
	answerRetcode
	answerResult
)

// textPosition is where in Salt's text the next line stands.
type textPosition struct {
	// minion is the last heading. inAnswer is set while all lines since are indented.
	minion   []byte
	inAnswer bool
	inBatch  bool
	// answerLines counts those lines, and isMapping is set if the first was a row of dashes.
	answerLines int
	isMapping   bool

	awaited valueKind

	// inPassedState is set from a good result to the end of its state.
	inPassedState bool
	keyed         keyedState

	// failedColumn is where "Failed:" and a count stood in a line that may be part of a summary.
	// failedAge counts down the lines in which the summary's total would prove it.
	failedColumn int
	failedAge    int
}

// textLine judges a line that is not Salt's log. Only a whole line has a place in the layout.
func (j *Judge) textLine(line []byte, whole bool) string {
	indent := indentOf(line)
	if indent == len(line) {
		return ""
	}

	at := &j.text
	if at.failedAge > 0 {
		at.failedAge--
	}

	isDetail := at.inPassedState || at.keyed.open
	if whole && isDetail {
		isDetail = at.isDetail(line[indent:], indent)
	}

	if notable.mayMatch(line) {
		if why := j.phrases(line, isDetail); why != "" {
			return why
		}
	}

	if !whole {
		return ""
	}

	if isDigit(line[len(line)-1]) {
		if why := j.summaryLine(line, indent, isDetail); why != "" {
			return why
		}
	}

	if isDetail {
		return ""
	}

	if indent == 0 {
		j.unindentedLine(line)
		return ""
	}

	return j.indentedLine(line[indent:], indent)
}

func indentOf(line []byte) int {
	indent := 0
	for hasPrefix(line[indent:], "    ") {
		indent += 4
	}

	for indent < len(line) && line[indent] == ' ' {
		indent++
	}

	return indent
}

// isDetail reports whether a line is a state's comment or changes, which are not Salt's verdict.
func (at *textPosition) isDetail(text []byte, indent int) bool {
	if at.keyed.open {
		return at.keyed.isDetail(text, indent)
	}

	if indent >= detailIndent || hasPrefix(text, "Comment: ") {
		return true
	}

	at.inPassedState = indent > 0

	return false
}

func (j *Judge) phrases(line []byte, isDetail bool) string {
	at := &j.text
	text := bytes.TrimLeft(line, " ")

	if at.failedAge > 0 && bytes.Index(line, []byte(summaryEnd)) == at.failedColumn {
		if !isDetail {
			return j.fromMinion("a summary of states counts failures")
		}

		j.warn(j.fromMinion("a state passed, and holds a summary that counts failures, as under allow_fail"))
	}

	// The id and the name of a state are the user's words.
	if isDetail || hasPrefix(text, "Name: ") || hasPrefix(text, "ID: ") {
		return ""
	}

	switch {
	case hasFailurePhrase(line):
		return j.fromMinion(string(text))
	case hasPrefix(line, batchStart):
		j.batch.start(string(line))
	case len(text) == len(line) && bytes.IndexByte(line, '\'') >= 0 && missingFunction.Match(line):
		return string(line)
	}

	return ""
}

// summaryLine finds "Failed:" with a count above 0. Where a command may have printed it, or
// a pipe has put something in front, it counts only once the rest of a summary follows.
func (j *Judge) summaryLine(line []byte, indent int, isDetail bool) string {
	const label = "Failed:"

	end := len(line)
	for end > 0 && isDigit(line[end-1]) {
		end--
	}

	count := line[end:]
	for end > 0 && line[end-1] == ' ' {
		end--
	}

	if !hasSuffix(line[:end], label) || !isFailedCode(count) {
		return ""
	}

	column := end - len(label)
	isOutput := isDetail || j.text.inAnswer && indent > 0

	if column == indent && !isOutput {
		return string(line)
	}

	j.text.failedColumn = column
	j.text.failedAge = summaryTail + 1

	return ""
}

// unindentedLine ends an answer, and may be the heading of the next.
func (j *Judge) unindentedLine(line []byte) {
	at := &j.text
	at.awaited = noValue

	if at.inAnswer {
		j.endAnswer()
	}

	if line[len(line)-1] != ':' || bytes.IndexByte(line, ' ') >= 0 {
		return
	}

	switch name := line[:len(line)-1]; string(name) {
	case "retcode":
		at.awaited = batchRetcode
	case "jid":
		at.awaited = jobID
	default:
		at.minion = append(at.minion[:0], name...)
		at.inAnswer = true
		at.inBatch = j.batch.answer(name)
		at.answerLines = 0
		at.isMapping = false
	}
}

func (j *Judge) endAnswer() {
	at := &j.text

	isEmpty := at.isMapping && at.answerLines == 1
	if at.inAnswer && at.inBatch && isEmpty {
		j.batch.emptyAnswer(string(at.minion))
	}

	at.inAnswer = false
}

func (j *Judge) indentedLine(text []byte, indent int) string {
	at := &j.text

	if at.awaited != noValue {
		return j.value(text)
	}

	if at.keyed.open {
		return j.keyedField(text)
	}

	if at.keyed.begin(text, indent) {
		at.answerLines++
		return ""
	}

	isSalts := !at.inAnswer || indent == resultIndent
	if isSalts && hasPrefix(text, "Result: ") {
		result := bytes.TrimSpace(text[len("Result: "):])
		if string(result) == "False" {
			return string(text)
		}

		at.inPassedState = indent == resultIndent
	}

	if at.inAnswer {
		return j.answerLine(text, indent)
	}

	return ""
}

// answerLine judges a line of a function's answer.
func (j *Judge) answerLine(text []byte, indent int) string {
	at := &j.text
	at.answerLines++

	switch {
	case hasSuffix(text, " seconds") && killed.Match(text):
		return j.fromMinion(string(text))
	case at.answerLines == 1 && string(text) == dashes:
		at.isMapping = true
	case at.answerLines == 1 && indent == answerIndent && mayBeError(text):
		return j.firstLine(string(at.minion), string(text))
	case !at.isMapping || indent != answerIndent:
	case string(text) == "retcode:" && !j.script.ignoresRetcode:
		at.awaited = answerRetcode
	case string(text) == "result:":
		at.awaited = answerResult
	case string(text) == "_errors:":
		return j.fromMinion("the answer holds _errors")
	}

	return ""
}

// mayBeError spares most answers the regular expressions: Salt's errors start with a capital or a quote.
func mayBeError(text []byte) bool {
	return text[0] == '\'' || text[0] >= 'A' && text[0] <= 'Z' && string(text) != "True"
}

// value judges the line after a key.
func (j *Judge) value(text []byte) string {
	kind := j.text.awaited
	j.text.awaited = noValue

	switch {
	case kind == batchRetcode:
		j.batch.retcode(text, j.text.minion)
	case kind == answerRetcode && isFailedCode(text):
		return j.fromMinion("retcode " + string(text))
	case kind == answerResult && string(text) == "False":
		return j.fromMinion("the result is False")
	}

	return ""
}

// fromMinion names the minion in whose answer a finding stands.
func (j *Judge) fromMinion(finding string) string {
	if !j.text.inAnswer {
		return finding
	}

	return cmp.Or(string(j.text.minion), "a minion") + ": " + finding
}

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

func hasSuffix(text []byte, suffix string) bool {
	return len(text) >= len(suffix) && string(text[len(text)-len(suffix):]) == suffix
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }
