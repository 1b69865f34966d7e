package xz

import (
	"encoding/binary"
	"math/bits"
)

// probability is that of a bit being 0, out of certain.
type probability uint16

const (
	probabilityBits = 11
	certain         = 1 << probabilityBits
	// adaptation says how fast a probability follows the bits.
	adaptation = 5
	// A byte is read whenever the range has become narrower than this.
	narrowest = 1 << 24
)

// rangeDecoder reads the bits of one chunk. Each narrows a range, within which the code lies.
type rangeDecoder struct {
	width, code uint32
	// at can pass size in damaged data. It wraps around in input, and isDone then tells.
	at, size int
	input    [1 << 16]byte
}

func (d *rangeDecoder) load(in *counter, size int) error {
	const start = 5

	if err := in.fill(d.input[:size]); err != nil {
		return err
	}

	if size < start || d.input[0] != 0 {
		return errDamaged
	}

	d.width = 1<<32 - 1
	d.code = binary.BigEndian.Uint32(d.input[1:])
	d.at = start
	d.size = size

	return nil
}

func (d *rangeDecoder) isDone() bool {
	_, code := d.widen(d.width, d.code)

	return code == 0 && d.at == d.size
}

// widen and narrow take and return the range, so that a loop can keep it in registers.
func (d *rangeDecoder) widen(width, code uint32) (uint32, uint32) {
	if width >= narrowest {
		return width, code
	}

	d.at++

	return width << 8, code<<8 | uint32(d.input[uint16(d.at-1)])
}

// narrow reads a bit without a branch, since the bits of a number cannot be predicted. isZero is all ones for a 0.
func narrow(width, code uint32, p probability) (newWidth, newCode, isZero uint32) {
	bound := width >> probabilityBits * uint32(p)
	isZero = uint32((int64(code) - int64(bound)) >> 63)

	return bound&isZero | (width-bound)&^isZero, code - bound&^isZero, isZero
}

func (p probability) after(isZero uint32) probability {
	return p + (certain-p)>>adaptation&probability(isZero) - p>>adaptation&^probability(isZero)
}

func (d *rangeDecoder) bit(p *probability) bool {
	width, code := d.widen(d.width, d.code)

	bound := width >> probabilityBits * uint32(*p)
	if code < bound {
		d.width = bound
		d.code = code
		*p += (certain - *p) >> adaptation

		return false
	}

	d.width = width - bound
	d.code = code - bound
	*p -= *p >> adaptation

	return true
}

// tree reads a number from its highest bit down. The bits so far pick the probability of the next.
func (d *rangeDecoder) tree(table []probability, count int) uint32 {
	var isZero uint32

	width := d.width
	code := d.code
	node := uint32(1)

	for range count {
		width, code = d.widen(width, code)
		width, code, isZero = narrow(width, code, table[node])
		table[node] = table[node].after(isZero)
		node = node<<1 | 1&^isZero
	}

	d.width = width
	d.code = code

	return node - 1<<count
}

func (d *rangeDecoder) reverseTree(table []probability, count int) uint32 {
	return bits.Reverse32(d.tree(table, count)) >> (32 - count)
}

// matchedByte reads the literal after a match. While its bits agree with those of the byte
// that would have continued the match, they have probabilities of their own.
func (d *rangeDecoder) matchedByte(table []probability, continued byte) byte {
	var isZero uint32

	width := d.width
	code := d.code
	node := uint32(1)
	agrees := uint32(0x100)

	for shift := 1; shift <= 8; shift++ {
		expected := uint32(continued) << shift & agrees
		p := &table[agrees+expected+node]

		width, code = d.widen(width, code)
		width, code, isZero = narrow(width, code, *p)
		*p = p.after(isZero)

		node = node<<1 | 1&^isZero
		agrees &= expected ^ isZero
	}

	d.width = width
	d.code = code

	return byte(node)
}

// direct reads bits that are as likely 0 as 1.
func (d *rangeDecoder) direct(count int) uint32 {
	var value uint32

	width := d.width
	code := d.code

	for range count {
		width, code = d.widen(width, code)
		width >>= 1

		isZero := uint32((int64(code) - int64(width)) >> 63)
		code -= width &^ isZero
		value = value<<1 | 1&^isZero
	}

	d.width = width
	d.code = code

	return value
}
