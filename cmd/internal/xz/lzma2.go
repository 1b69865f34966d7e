package xz

import (
	"encoding/binary"
	"io"
)

// largestChunk is the most that one chunk unpacks to.
const largestChunk = 2 << 20

// lzma2 reads the chunks of a block. Each is stored as it is, or packed with LZMA.
type lzma2 struct {
	// output ends with what was decoded last. Matches refer to up to window bytes of it.
	output []byte
	window int

	// A block must start by resetting the output, and give properties before it packs.
	hasOutput, hasProperties bool

	model   model
	decoder rangeDecoder
}

func (l *lzma2) start(window int) {
	l.window = window
	l.hasOutput = false
	l.hasProperties = false

	// The room beyond the window is what spares moving it for each chunk.
	if size := window + max(window/4, 2*largestChunk); cap(l.output) < size {
		l.output = make([]byte, 0, size)
	}
}

// The first byte of a chunk says how it is stored, and what is reset before it.
const (
	endOfBlock       = 0x00
	storedAfterReset = 0x01
	stored           = 0x02
	packed           = 0x80
	resetsModel      = 0xa0
	hasProperties    = 0xc0
	resetsOutput     = 0xe0
)

// next returns a chunk that is valid until the next call, or io.EOF at the end of the block.
func (l *lzma2) next(in *counter) ([]byte, error) {
	control, err := in.ReadByte()

	switch {
	case err != nil:
		return nil, err
	case control == endOfBlock:
		return nil, io.EOF
	case control == storedAfterReset || control >= resetsOutput:
		l.output = l.output[:0]
		l.hasOutput = true
		l.hasProperties = false
	case !l.hasOutput || control > stored && control < packed:
		return nil, errDamaged
	}

	size, err := readSize(in)
	if err != nil {
		return nil, err
	}

	if control < packed {
		chunk := l.extend(size)

		return chunk, in.fill(chunk)
	}

	if err := l.readPacked(in, control); err != nil {
		return nil, err
	}

	chunk := l.extend(size + int(control&0x1f)<<16)

	if !l.model.decode(&l.decoder, l.output, len(l.output)-len(chunk), l.window) || !l.decoder.isDone() {
		return nil, errDamaged
	}

	return chunk, nil
}

func readSize(in *counter) (int, error) {
	var field [2]byte

	err := in.fill(field[:])

	return int(binary.BigEndian.Uint16(field[:])) + 1, err
}

// readPacked makes the model and the range decoder ready for a chunk.
func (l *lzma2) readPacked(in *counter, control byte) error {
	size, err := readSize(in)
	if err != nil {
		return err
	}

	if control >= hasProperties {
		properties, err := in.ReadByte()
		if err != nil {
			return err
		}

		l.hasProperties = l.model.setProperties(properties)
	}

	if !l.hasProperties {
		return errDamaged
	}

	if control >= resetsModel {
		l.model.reset()
	}

	return l.decoder.load(in, size)
}

// extend adds room for a chunk to the output, and drops what no match can reach if it must.
func (l *lzma2) extend(size int) []byte {
	if len(l.output)+size > cap(l.output) {
		// The model goes by the low bits of a position, so those must stay.
		dropped := (len(l.output) - l.window) &^ (positions - 1)
		l.output = l.output[:copy(l.output, l.output[dropped:])]
	}

	start := len(l.output)
	l.output = l.output[:start+size]

	return l.output[start:]
}
