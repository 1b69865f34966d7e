package saltout

import "bytes"

// StateKey joins the four parts of the key under which Salt holds a state's result.
const StateKey = "_|-"

// keyedState follows a state as the outputters yaml and nested print it:
//
//	cmd_|-web_|-ls_|-run:
//	  changes:
//	    result: false      a detail
//	  result: true         a field
type keyedState struct {
	open      bool
	keyIndent int
	// fieldIndent is 0 until the first field shows it.
	fieldIndent int
	// inLongKey is set between YAML's "? key" and ": first field".
	inLongKey bool
	// awaitsResult is set where the next line is the value of result.
	awaitsResult bool
}

// begin reports whether a line is the key of a state.
func (s *keyedState) begin(text []byte, indent int) bool {
	isLong := hasPrefix(text, "? ")
	isKey := isLong || text[len(text)-1] == ':'

	if !isKey || !bytes.Contains(text, []byte(StateKey)) {
		return false
	}

	*s = keyedState{open: true, keyIndent: indent, inLongKey: isLong}

	return true
}

// isDetail reports whether a line says nothing of the state's result. It notices the state's end.
func (s *keyedState) isDetail(text []byte, indent int) bool {
	switch {
	case s.inLongKey && indent == s.keyIndent && hasPrefix(text, ": "):
		s.inLongKey = false
		s.fieldIndent = indent + 1 + indentOf(text[1:])
		return true
	case indent <= s.keyIndent:
		s.open = false
		return false
	case s.inLongKey:
		return true
	case s.fieldIndent == 0:
		s.fieldIndent = indent
	}

	isResult := indent == s.fieldIndent && hasPrefix(text, "result:")

	return !isResult && !s.awaitsResult
}

// keyedField judges the result of a keyed state.
func (j *Judge) keyedField(text []byte) string {
	j.text.keyed.awaitsResult = string(text) == "result:"

	if string(text) == "result: false" || string(text) == "False" {
		return j.fromMinion("a state has the result false")
	}

	return ""
}
