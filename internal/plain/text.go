package plain

import (
	"bytes"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	escape = 0x1b
	bell   = 0x07

	// LongestEscape bounds an escape sequence, so that a stream need not be held back without end.
	LongestEscape = 4 << 10
)

// Text drops colour codes and control characters, and replaces what is not UTF-8.
func Text(text string) string {
	text, _ = dropEscapes(text, false)
	text = strings.ReplaceAll(text, "\r\n", "\n")

	return strings.Map(shown, text)
}

func shown(r rune) rune {
	switch {
	case r == '\r':
		return '\n'
	case r == '\n', r == '\t':
		return r
	case unicode.IsControl(r), r == 0xfffe, r == 0xffff:
		return -1
	}

	return r
}

// dropEscapes returns text without its escape sequences. If more text follows,
// a last sequence that may be unfinished is returned apart.
func dropEscapes(text string, more bool) (kept, unfinished string) {
	if strings.IndexByte(text, escape) < 0 {
		return text, ""
	}

	var out strings.Builder
	out.Grow(len(text))

	for {
		at := strings.IndexByte(text, escape)
		if at < 0 {
			out.WriteString(text)
			return out.String(), ""
		}
		out.WriteString(text[:at])

		length, open := escapeLength(text[at:])
		if open && more {
			return out.String(), text[at:]
		}
		text = text[at+length:]
	}
}

// AppendWithoutEscapes appends line to buffer, less its colour codes and other escape sequences.
func AppendWithoutEscapes(buffer, line []byte) []byte {
	for {
		at := bytes.IndexByte(line, escape)
		if at < 0 {
			return append(buffer, line...)
		}

		length, _ := escapeLength(line[at:])
		buffer = append(buffer, line[:at]...)
		line = line[at+length:]
	}
}

// Unseen returns the length of the escape sequence or control character that data
// starts with, or 0 if a reader sees its start. open says that more data could change that.
// A carriage return counts as unseen, as it is before a newline.
func Unseen(data []byte) (length int, open bool) {
	switch {
	case len(data) == 0:
		return 0, true
	case data[0] == escape:
		return escapeLength(data)
	case data[0] == '\r':
		return 1, false
	case !MayBeUnseen(data[0]):
		return 0, false
	case !utf8.FullRune(data):
		return 0, true
	}

	r, size := utf8.DecodeRune(data)
	if shown(r) >= 0 {
		return 0, false
	}

	return size, false
}

// MayBeUnseen reports whether something that [Unseen] measures can start with this byte.
func MayBeUnseen(b byte) bool {
	if b < ' ' {
		return b != '\n' && b != '\t'
	}

	// The last two start U+0080 to U+009F, and U+FFFE and U+FFFF.
	return b == 0x7f || b == 0xc2 || b == 0xef
}

// escapeLength measures the sequence that text starts with, by the grammar of ECMA-48.
// Of one that is malformed or unfinished, only the opening counts.
func escapeLength[T string | []byte](text T) (length int, open bool) {
	mayGrow := len(text) < LongestEscape
	text = text[:min(len(text), LongestEscape)]

	opening := 1
	lowestFinal := byte('0')
	at := 1

	switch {
	case len(text) > 1 && text[1] == ']':
		length, open = commandLength(text)
		return length, open && mayGrow
	case len(text) > 1 && text[1] == '[':
		opening = 2
		lowestFinal = '@'
		at = skipRange(text, 2, '0', '?')
	}

	at = skipRange(text, at, ' ', '/')
	if at == len(text) {
		return opening, mayGrow
	}
	if text[at] < lowestFinal || text[at] > '~' {
		return opening, false
	}

	return at + 1, false
}

// commandLength measures an operating system command, such as one that sets the window's title.
func commandLength[T string | []byte](text T) (length int, open bool) {
	const opening = 2

	for at := opening; at < len(text); at++ {
		switch {
		case text[at] == bell:
			return at + 1, false
		case text[at] == escape && at+1 == len(text):
			return opening, true
		case text[at] == escape && text[at+1] == '\\':
			return at + 2, false
		case text[at] == escape, text[at] == '\n':
			return opening, false
		}
	}

	return opening, true
}

func skipRange[T string | []byte](text T, at int, lowest, highest byte) int {
	for at < len(text) && lowest <= text[at] && text[at] <= highest {
		at++
	}

	return at
}

// NewReader returns a reader of the [Text] of a stream, in bounded memory.
func NewReader(from io.Reader) io.Reader {
	return &reader{from: from, buffer: make([]byte, 32<<10)}
}

type reader struct {
	from   io.Reader
	buffer []byte
	// ready is plain text. held was read, but what it means depends on what follows.
	ready, held string
	err         error
}

func (r *reader) Read(p []byte) (int, error) {
	for r.ready == "" {
		if r.err != nil {
			return 0, r.err
		}
		r.fill()
	}

	n := copy(p, r.ready)
	r.ready = r.ready[n:]

	return n, nil
}

func (r *reader) fill() {
	n, err := r.from.Read(r.buffer)
	r.err = err
	more := err == nil

	text, unfinished := dropEscapes(r.held+string(r.buffer[:n]), more)
	end := len(text)
	if more {
		end = settledLength(text)
	}

	r.ready = Text(text[:end])
	r.held = text[end:] + unfinished
}

// settledLength leaves out a last character that is cut short, and a carriage return that a newline may follow.
func settledLength(text string) int {
	for at := max(0, len(text)-utf8.UTFMax+1); at < len(text); at++ {
		if !utf8.FullRuneInString(text[at:]) {
			return at
		}
	}

	return len(strings.TrimSuffix(text, "\r"))
}
