package mask

import (
	"html"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/seatrial/seatrial/internal/plain"
)

const (
	// escapeStarts start an escape of shells and JSON, of URLs, and of XML.
	escapeStarts = `\%&`

	// After a backslash, each of controlLetters stands for the byte at its place in controls.
	controlLetters = "abeEfnrtv"
	controls       = "\a\b\x1b\x1b\f\n\r\t\v"

	longestEntity = len("#x10ffff")
	// Each level of JSON within JSON doubles the backslashes.
	mostBackslashes = 8
)

// meaning is what an escape stands for.
type meaning struct {
	code rune
	// isByte is set where code may be one byte of UTF-8. It may still be a character, as Python's \xe9 is.
	isByte bool
}

// mayEscape reports whether an escape that opens with start and second can stand for text that begins with wanted.
func mayEscape(wanted, start, second byte) bool {
	switch {
	case plain.MayBeUnseen(second):
		return true
	case start == '%':
		return digitValue(second) >= 0 && digitValue(second) < 16
	case start == '&':
		return second == '#' || digitValue(second) >= 10
	}

	if letter := strings.IndexByte(controlLetters, second); letter >= 0 {
		return controls[letter] == wanted
	}

	return second == wanted || strings.IndexByte("xuU0123", second) >= 0
}

// visible reads data as a reader sees it, since a colour code can stand even inside an escape.
type visible struct {
	data []byte
	at   int
	// open is set once an answer depended on data that has not come yet.
	open bool
}

func (v *visible) next() (b byte, found bool) {
	for limit := v.at + stretch; v.at <= limit; {
		length, open := plain.Unseen(v.data[v.at:])
		v.open = v.open || open

		if v.at == len(v.data) {
			break
		}
		if length == 0 {
			v.at++
			return v.data[v.at-1], true
		}
		v.at += length
	}

	return 0, false
}

// take reads the next byte if it is one of these.
func (v *visible) take(these string) bool {
	before := v.at

	b, found := v.next()
	if !found || strings.IndexByte(these, b) < 0 {
		v.at = before
		return false
	}

	return true
}

// escape reads the escape that starts here, with one of escapeStarts.
func (v *visible) escape() (meaning, bool) {
	start, _ := v.next()

	switch start {
	case '%':
		code, found := v.number(16, 2)
		return meaning{code: code, isByte: true}, found
	case '&':
		code, found := v.entity()
		return meaning{code: code}, found
	default:
		return v.afterBackslash()
	}
}

func (v *visible) afterBackslash() (meaning, bool) {
	b, found := v.next()
	letter := strings.IndexByte(controlLetters, b)

	switch {
	case !found:
		return meaning{}, false
	case letter >= 0:
		return meaning{code: rune(controls[letter])}, true
	case b == 'x':
		code, found := v.number(16, 2)
		return meaning{code: code, isByte: true}, found
	case '0' <= b && b <= '3':
		code, found := v.number(8, 2)
		return meaning{code: rune(b-'0')<<6 | code, isByte: true}, found
	case b == 'u':
		code, found := v.utf16Character()
		return meaning{code: code}, found
	case b == 'U':
		code, found := v.number(16, 8)
		return meaning{code: code}, found
	}

	isPunctuation := b < utf8.RuneSelf && digitValue(b) < 0

	return meaning{code: rune(b)}, isPunctuation
}

// utf16Character reads the digits after \u, and the second half of a surrogate pair.
func (v *visible) utf16Character() (rune, bool) {
	first, found := v.number(16, 4)
	if !found || !utf16.IsSurrogate(first) {
		return first, found
	}

	for range mostBackslashes {
		if !v.take(`\`) {
			break
		}
	}
	if !v.take("u") {
		return 0, false
	}

	second, found := v.number(16, 4)

	return utf16.DecodeRune(first, second), found
}

// entity reads what follows the & of &amp; or &#39;.
func (v *visible) entity() (rune, bool) {
	var name [longestEntity + 1]byte

	for length := range name {
		b, found := v.next()
		if b == ';' {
			text := html.UnescapeString("&" + string(name[:length]) + ";")
			code, size := utf8.DecodeRuneInString(text)
			return code, size == len(text)
		}
		if !found || b != '#' && digitValue(b) < 0 {
			break
		}
		name[length] = b
	}

	return 0, false
}

func (v *visible) number(base rune, digits int) (rune, bool) {
	var value rune
	for range digits {
		b, _ := v.next()

		digit := digitValue(b)
		if digit < 0 || digit >= base {
			return 0, false
		}
		value = value*base + digit
	}

	return value, true
}

// digitValue returns what a digit or a letter is worth in base 36, and -1 for any other byte.
func digitValue(b byte) rune {
	switch {
	case '0' <= b && b <= '9':
		return rune(b - '0')
	case 'a' <= b && b <= 'z':
		return rune(b-'a') + 10
	case 'A' <= b && b <= 'Z':
		return rune(b-'A') + 10
	}

	return -1
}
