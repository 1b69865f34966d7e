package saltout

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// A larger JSON document is judged by its text alone.
const largestDocument = 8 << 20

var (
	falseInJSON     = regexp.MustCompile(`"result":\s*false`)
	soundsLikeError = regexp.MustCompile(`(?i)rendering sls|failed|error|not available|not found|conflicting id`)
	// allowedFailure is how an orchestration's state tells of a minion that failed: 2017.7 in its comment, 3006 in its changes.
	allowedFailure = regexp.MustCompile(`(?m)^Failures:$|^Error: \w+\.\w+`)
)

// TellsOfFailure reports whether the comment or the changes of an orchestration's state
// tell of a minion that failed. With allow_fail, the state's result is true all the same.
func TellsOfFailure(text string) bool { return allowedFailure.MatchString(text) }

// document collects the lines of a JSON document.
type document struct {
	open     bool
	content  []byte
	overflow bool
	// suspect is a line of the document that fails it if it cannot be parsed.
	suspect string

	depth        int
	inString     bool
	expectsValue bool
}

// add takes a line, and why it would be a failure if it were text.
func (d *document) add(line []byte, whole bool, asText string) {
	d.open = true
	d.suspect = cmp.Or(d.suspect, asText)

	if d.suspect == "" && bytes.Contains(line, []byte(`"result"`)) && falseInJSON.Match(line) {
		d.suspect = `"result": false`
	}

	d.overflow = d.overflow || len(d.content)+len(line) > largestDocument
	if !d.overflow {
		d.content = append(d.content, line...)
	}

	d.nest(line)
	if whole {
		d.inString = false
	}
}

// nest follows the brackets, since --out-indent can put any of them in the first column.
func (d *document) nest(line []byte) {
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case d.inString && c == '\\':
			i++
		case c == '"':
			d.inString = !d.inString
			d.expectsValue = false
		case d.inString || c == ' ':
		case c == '{' || c == '[':
			d.depth++
			d.expectsValue = c == '['
		case c == '}' || c == ']':
			d.depth--
			d.expectsValue = false
		default:
			d.expectsValue = c == ',' || c == ':'
		}
	}
}

// closeDocument judges the open document, if there is one.
func (j *Judge) closeDocument() string {
	closed := j.document
	j.document = document{content: closed.content[:0]}

	var minions map[string]any
	if !closed.open || json.Unmarshal(closed.content, &minions) != nil {
		return closed.suspect
	}

	retcode, hasRetcode := minions["retcode"].(float64)
	if hasRetcode {
		delete(minions, "retcode")
	}

	for _, minion := range slices.Sorted(maps.Keys(minions)) {
		inBatch := j.batch.pending[minion]
		delete(j.batch.pending, minion)

		answer, isMapping := minions[minion].(map[string]any)
		if inBatch && isMapping && len(answer) == 0 && !hasRetcode {
			return minion + ": did not answer: batch mode gave {} for it"
		}

		if why := j.answer(minion, minions[minion]); why != "" {
			return why
		}

		if inBatch && retcode != 0 {
			return fmt.Sprintf("%s: retcode %v", minion, retcode)
		}
	}

	if retcode != 0 {
		return fmt.Sprintf("retcode %v", retcode)
	}

	return ""
}

// answer returns why a minion's answer is a failure, with the minion's name.
func (j *Judge) answer(minion string, value any) string {
	switch value := value.(type) {
	case bool:
		if !value {
			j.warn(minion + " answered False")
		}
	case string:
		return j.textAnswer(minion, value)
	case []any:
		for _, item := range value {
			text, isText := item.(string)
			if isText && (!j.Functions || soundsLikeError.MatchString(text)) {
				return minion + ": nothing ran: " + text
			}
		}
	case map[string]any:
		return j.mappingAnswer(minion, value)
	}

	return j.search(minion, value)
}

// textAnswer judges a string as if the default outputter had printed it.
func (j *Judge) textAnswer(minion, answer string) string {
	inner := Judge{script: j.script, text: textPosition{minion: []byte(minion), inAnswer: true}}

	for line := range strings.SplitSeq(answer, "\n") {
		indented := strings.Repeat(" ", answerIndent) + line
		if why := inner.textLine([]byte(indented), true); why != "" {
			return why
		}
	}

	for _, warning := range inner.warnings {
		j.warn(warning)
	}

	return ""
}

func (j *Judge) mappingAnswer(minion string, answer map[string]any) string {
	inner, isWrapper := answer["ret"]

	var why string
	switch {
	case isWrapper:
		why = j.answer(minion, inner)
	case len(answer) == 0 && !j.Functions:
		why = minion + ": nothing ran: the answer is {}"
	case answer["_errors"] != nil:
		why = fmt.Sprintf("%s: the answer holds _errors: %v", minion, answer["_errors"])
	case answer["result"] == false:
		why = minion + ": the result is False"
	default:
		why = j.search(minion, answer)
	}

	retcode, _ := answer["retcode"].(float64)
	if why == "" && retcode != 0 && !j.script.ignoresRetcode {
		return fmt.Sprintf("%s: retcode %v", minion, retcode)
	}

	return why
}

// search looks for failed states and Salt's own words at any depth, since salt-run and
// salt-api wrap the answers. It does not look into a state: only its own result counts.
func (j *Judge) search(minion string, value any) string {
	switch value := value.(type) {
	case string:
		if hasFailurePhrase([]byte(value)) {
			return minion + ": " + value
		}
	case []any:
		for _, item := range value {
			if why := j.search(minion, item); why != "" {
				return why
			}
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if why := j.searchMember(minion, key, value[key]); why != "" {
				return why
			}
		}
	}

	return ""
}

func (j *Judge) searchMember(minion, key string, member any) string {
	state, _ := member.(map[string]any)
	result, hasResult := state["result"]
	comment, hasComment := state["comment"]

	isState := hasResult && (hasComment || strings.Contains(key, StateKey))
	if !isState {
		return j.search(minion, member)
	}

	if result == false {
		return fmt.Sprintf("%s: state %s failed: %v", minion, key, comment)
	}

	if strings.HasPrefix(key, "salt"+StateKey) && j.hidesFailure(state) {
		j.warn(fmt.Sprintf("state %s passed although a minion failed, as under allow_fail", quote(key)))
	}

	return ""
}

// hidesFailure reports whether an orchestration's state holds a minion's failure.
func (j *Judge) hidesFailure(state map[string]any) bool {
	comment, _ := state["comment"].(string)
	changes, _ := state["changes"].(map[string]any)
	answers, _ := changes["ret"].(map[string]any)

	for _, answer := range answers {
		if text, _ := answer.(string); TellsOfFailure(text) {
			return true
		}
	}

	return TellsOfFailure(comment) || j.search("", answers) != ""
}
