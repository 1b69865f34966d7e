package saltout

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

const eightSpaces = 0x2020202020202020

// Lines is [Judge.Line] for whole lines, up to the first that shows a failure. Each ends in a newline,
// and none has colour codes. Most lines of a highstate are fields that neither fail it nor move the judge on.
func (j *Judge) Lines(data []byte) string {
	atRest := j.isAtRest()

	for len(data) > 0 {
		indent := leadingSpaces(data)
		end := indent + bytes.IndexByte(data[indent:], '\n')

		line := data[:end]
		data = data[end+1:]

		if end > 0 && line[end-1] == '\r' {
			line = line[:end-1]
		}

		// Outside a function's answer, its column is as any other.
		isField := indent > answerIndent || indent > 0 && !j.text.inAnswer

		if atRest && isField && isOrdinary(line[indent:]) {
			continue
		}

		if why := j.Line(line, true); why != "" {
			return why
		}

		atRest = j.isAtRest()
	}

	return ""
}

// isAtRest reports whether the judge expects nothing in particular of the next indented line.
func (j *Judge) isAtRest() bool {
	at := &j.text

	isInside := j.inLine || j.document.open || at.keyed.open
	isCounting := at.failedAge > 0 || at.inAnswer && at.answerLines < 2

	return !isInside && !isCounting && at.awaited == noValue
}

// isOrdinary holds for the text of an indented line that is no result, key, summary or message of Salt's.
func isOrdinary(text []byte) bool {
	if len(text) == 0 {
		return true
	}

	switch last := text[len(text)-1]; {
	case text[0] == '?', last == ':', hasPrefix(text, "Result: "):
		return false
	case isDigit(last) && endsInCount(text):
		return false
	}

	return !hasSuffix(text, " seconds") && !notable.mayMatch(text)
}

// endsInCount reports whether the digits at the end could follow a label.
func endsInCount(text []byte) bool {
	end := len(text) - 1
	for end > 0 && isDigit(text[end]) {
		end--
	}

	return text[end] == ' ' || text[end] == ':'
}

// leadingSpaces counts eight bytes at a time. It gives 0 where data ends before the text begins.
func leadingSpaces(data []byte) int {
	for at := 0; at+8 <= len(data); at += 8 {
		others := binary.LittleEndian.Uint64(data[at:]) ^ eightSpaces
		if others != 0 {
			return at + bits.TrailingZeros64(others)/8
		}
	}

	return 0
}
