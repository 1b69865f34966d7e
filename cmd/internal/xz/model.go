package xz

// LZMA codes a sequence of literal bytes and of matches, which repeat earlier output.
// Each bit has a probability that depends on its context, and that adapts to the data.
const (
	// A state stands for the kinds of the last few items. Below firstMatchState, the last was a literal.
	states          = 12
	firstMatchState = 7
	// positions is the most classes into which the low bits of a position can divide it.
	positions = 16

	literalSize   = 0x300
	shortestMatch = 2

	// From firstDirectSlot on, a distance has middle bits without probabilities.
	firstDirectSlot = 14
	alignBits       = 4
)

var stateAfterLiteral = [states]int{0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 4, 5}

type model struct {
	contextBits               int
	literalMask, positionMask int

	state int
	// recent holds the last four distances, each less one.
	recent [4]uint32

	isMatch, isLongRepeat                  [states * positions]probability
	isRepeat, isOlder, isNotSecond, isLast [states]probability

	literals              [16 * literalSize]probability
	slots                 [4 << 6]probability
	near                  [128]probability
	align                 [1 << alignBits]probability
	matchSize, repeatSize lengthModel
}

type lengthModel struct {
	choices     [2]probability
	low, middle [positions << 3]probability
	high        [1 << 8]probability
}

func (m *model) setProperties(code byte) (valid bool) {
	literalBits := int(code / 9 % 5)
	positionBits := int(code / 45)

	m.contextBits = int(code % 9)
	m.literalMask = 1<<literalBits - 1
	m.positionMask = 1<<positionBits - 1

	return m.contextBits+literalBits <= 4 && positionBits <= 4
}

func (m *model) reset() {
	m.state = 0
	m.recent = [4]uint32{}

	tables := [][]probability{
		m.isMatch[:], m.isLongRepeat[:], m.isRepeat[:], m.isOlder[:], m.isNotSecond[:], m.isLast[:], m.literals[:], m.slots[:], m.near[:], m.align[:],
	}

	for _, l := range []*lengthModel{&m.matchSize, &m.repeatSize} {
		tables = append(tables, l.choices[:], l.low[:], l.middle[:], l.high[:])
	}

	for _, table := range tables {
		for i := range table {
			table[i] = certain / 2
		}
	}
}

// decode fills output from at on. It reports false for a match that reaches outside the output or the window.
func (m *model) decode(d *rangeDecoder, output []byte, at, window int) bool {
	for at < len(output) {
		position := at & m.positionMask

		if !d.bit(&m.isMatch[m.state*positions+position]) {
			output[at] = m.literal(d, output[:at])
			at++

			continue
		}

		length := m.match(d, position)
		if int64(m.recent[0]) >= int64(min(at, window)) || length > len(output)-at {
			return false
		}

		// A match can overlap itself. Each copy then doubles what there is to copy.
		from := at - int(m.recent[0]) - 1
		for end := at + length; at < end; {
			at += copy(output[at:end], output[from:at])
		}
	}

	return true
}

func (m *model) literal(d *rangeDecoder, before []byte) byte {
	context := len(before) & m.literalMask << m.contextBits
	if len(before) > 0 {
		context += int(before[len(before)-1]) >> (8 - m.contextBits)
	}

	table := m.literals[context*literalSize:][:literalSize]
	followsMatch := m.state >= firstMatchState
	m.state = stateAfterLiteral[m.state]

	if followsMatch {
		return d.matchedByte(table, before[len(before)-int(m.recent[0])-1])
	}

	return byte(d.tree(table, 8))
}

// match returns the length of a match, and leaves its distance first among the recent ones.
func (m *model) match(d *rangeDecoder, position int) int {
	state := m.state

	if !d.bit(&m.isRepeat[state]) {
		m.advance(7, 10)

		length := m.matchSize.decode(d, position)
		m.recent = [4]uint32{m.distance(d, length), m.recent[0], m.recent[1], m.recent[2]}

		return length
	}

	recent := m.recent

	switch {
	case !d.bit(&m.isOlder[state]):
		if !d.bit(&m.isLongRepeat[state*positions+position]) {
			m.advance(9, 11)

			return 1
		}
	case !d.bit(&m.isNotSecond[state]):
		m.recent = [4]uint32{recent[1], recent[0], recent[2], recent[3]}
	case !d.bit(&m.isLast[state]):
		m.recent = [4]uint32{recent[2], recent[0], recent[1], recent[3]}
	default:
		m.recent = [4]uint32{recent[3], recent[0], recent[1], recent[2]}
	}

	m.advance(8, 11)

	return m.repeatSize.decode(d, position)
}

func (m *model) advance(afterLiteral, afterMatch int) {
	if m.state < firstMatchState {
		m.state = afterLiteral
	} else {
		m.state = afterMatch
	}
}

func (l *lengthModel) decode(d *rangeDecoder, position int) int {
	switch {
	case !d.bit(&l.choices[0]):
		return shortestMatch + int(d.tree(l.low[position<<3:], 3))
	case !d.bit(&l.choices[1]):
		return shortestMatch + 8 + int(d.tree(l.middle[position<<3:], 3))
	default:
		return shortestMatch + 16 + int(d.tree(l.high[:], 8))
	}
}

// distance reads a slot, which has a distance's two leading bits and their place, and then the bits below.
func (m *model) distance(d *rangeDecoder, length int) uint32 {
	slot := d.tree(m.slots[min(length-shortestMatch, 3)<<6:], 6)
	if slot < 4 {
		return slot
	}

	below := int(slot/2 - 1)
	base := (2 | slot&1) << below

	if slot < firstDirectSlot {
		return base + d.reverseTree(m.near[base-slot:], below)
	}

	middle := d.direct(below - alignBits)

	return base + middle<<alignBits + d.reverseTree(m.align[:], alignBits)
}
