package mask

import (
	"encoding/binary"
	"strings"

	"github.com/seatrial/seatrial/internal/plain"
)

// span is where a secret stands in some data.
type span struct{ from, to int }

// The trees of an index, as bits.
const (
	inText = 1 << iota
	inWrapped
)

// index finds secrets.
type index struct {
	// text holds secrets as they are. wrapped holds base64, which may be broken into indented lines.
	text, wrapped node
	// starts says, for each two bytes, in which trees a secret may start with them.
	// Nearly all output is passed over by this table alone.
	starts [1 << 16]uint8
	// initials is starts for a last byte, whose neighbour is not known yet.
	initials [1 << 8]uint8
	// escaped says for which first bytes the escapes are marked already.
	escaped [1 << 8]uint8
}

func (x *index) addText(secret string) {
	x.text.insert(secret)
	x.markEscapesOf(inText, secret[0])
	x.markStarts(inText, secret[0], func(second byte) bool {
		return len(secret) == 1 || mayStandFor(secret[1], second)
	})
}

func (x *index) addWrapped(encoded string) {
	x.wrapped.insert(encoded)
	x.markEscapesOf(inWrapped, encoded[0])
	x.markStarts(inWrapped, encoded[0], func(second byte) bool {
		return mayStandFor(encoded[1], second) || second == '\n'
	})
}

// mayStandFor reports whether text that starts with found can be read as wanted.
func mayStandFor(wanted, found byte) bool {
	return found == wanted || isSpecial[found]
}

// isSpecial holds for the bytes that can be read otherwise than as they stand.
var isSpecial = func() (table [1 << 8]bool) {
	for b := range table {
		table[b] = plain.MayBeUnseen(byte(b)) || strings.IndexByte(escapeStarts+quoting+"+$", byte(b)) >= 0
	}

	return table
}()

// markEscapesOf marks the escapes that may stand for a secret's first byte.
func (x *index) markEscapesOf(trees uint8, first byte) {
	if x.escaped[first]&trees != 0 {
		return
	}
	x.escaped[first] |= trees

	for _, start := range []byte(escapeStarts) {
		x.markStarts(trees, start, func(second byte) bool { return mayEscape(first, start, second) })
	}
}

func (x *index) markStarts(trees uint8, first byte, follows func(second byte) bool) {
	x.initials[first] |= trees

	for second := range 1 << 8 {
		if follows(byte(second)) {
			x.starts[int(first)|second<<8] |= trees
		}
	}
}

// nextStart returns the first place from at on where a secret may start, and in which trees.
func (x *index) nextStart(data []byte, at int) (int, uint8) {
	starts := &x.starts
	rest := data[at:]

	// Eight pairs share one branch, and one test of the length.
	for ; len(rest) > 8; rest = rest[8:] {
		trees := starts[binary.LittleEndian.Uint16(rest)]
		trees |= starts[binary.LittleEndian.Uint16(rest[1:])]
		trees |= starts[binary.LittleEndian.Uint16(rest[2:])]
		trees |= starts[binary.LittleEndian.Uint16(rest[3:])]
		trees |= starts[binary.LittleEndian.Uint16(rest[4:])]
		trees |= starts[binary.LittleEndian.Uint16(rest[5:])]
		trees |= starts[binary.LittleEndian.Uint16(rest[6:])]
		trees |= starts[binary.LittleEndian.Uint16(rest[7:])]

		if trees != 0 {
			break
		}
	}

	for at = len(data) - len(rest); at+2 <= len(data); at++ {
		trees := starts[binary.LittleEndian.Uint16(data[at:])]
		if trees != 0 {
			return at, trees
		}
	}

	if at < len(data) {
		return at, x.initials[data[at]]
	}

	return at, 0
}

// find is [Set.find].
func (x *index) find(data []byte, more bool) (secrets []span, end int) {
	s := search{data: data}

	for at := 0; ; at++ {
		var trees uint8
		at, trees = x.nextStart(data, at)
		if trees == 0 {
			return secrets, len(data)
		}

		s.begin(at)
		if trees&inText != 0 {
			s.explore(&x.text, false)
		}
		if trees&inWrapped != 0 {
			s.explore(&x.wrapped, true)
		}

		if s.open && more {
			return secrets, at
		}
		if s.end > at {
			secrets = append(secrets, span{at, s.end})
		}
	}
}
