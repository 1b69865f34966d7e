// Package xz decompresses the xz format, in which sosreports come. The Go libraries for it copy
// each match byte by byte, and so take nearly twice as long as xz itself over a report's logs.
package xz

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"hash/crc64"
	"io"
	"slices"
)

// Magic starts each stream.
const Magic = "\xfd7zXZ\x00"

var errDamaged = errors.New("the xz data is damaged")

// Reader gives the content of one or more streams that follow each other.
type Reader struct {
	in            counter
	largestWindow int

	// flags are those of the stream that is being read, and nil between streams.
	flags []byte
	// block is nil between blocks.
	block  *block
	blocks summary
	lzma   lzma2

	ready []byte
	err   error
}

// block is a part of a stream that has a checksum of its own.
type block struct {
	start int64
	size  uint64
	check hash.Hash
}

// summary sums up a stream's blocks, to be held against its index.
type summary struct{ count, packed, unpacked uint64 }

// NewReader refuses a stream that needs a window of more than so many bytes.
func NewReader(from io.Reader, largestWindow int) *Reader {
	return &Reader{in: counter{from: bufio.NewReader(from)}, largestWindow: largestWindow}
}

func (r *Reader) Read(into []byte) (int, error) {
	for len(r.ready) == 0 && r.err == nil {
		r.err = r.advance()
	}

	if len(r.ready) == 0 {
		return 0, r.err
	}

	n := copy(into, r.ready)
	r.ready = r.ready[n:]

	return n, nil
}

// advance reads the next header, chunk or index.
func (r *Reader) advance() error {
	switch {
	case r.flags == nil:
		return r.startStream()
	case r.block == nil:
		return r.startBlock()
	}

	chunk, err := r.lzma.next(&r.in)
	if errors.Is(err, io.EOF) {
		return r.endBlock()
	} else if err != nil {
		return err
	}

	r.ready = chunk
	r.block.size += uint64(len(chunk))

	if r.block.check != nil {
		r.block.check.Write(chunk)
	}

	return nil
}

func (r *Reader) startStream() error {
	header := make([]byte, 12)

	// Between streams there can be zeros, four at a time.
	for binary.BigEndian.Uint32(header) == 0 {
		if _, err := r.in.from.Peek(1); err != nil && r.in.count > 0 {
			return err
		}

		if err := r.in.fill(header[:4]); err != nil {
			return err
		}
	}

	if err := r.in.fill(header[4:]); err != nil {
		return err
	}

	if !bytes.HasPrefix(header, []byte(Magic)) || !endsInCRC(header[len(Magic):]) {
		return errDamaged
	}

	r.flags = header[6:8]
	r.blocks = summary{}

	return nil
}

func endsInCRC(field []byte) bool {
	end := len(field) - 4

	return crc32.ChecksumIEEE(field[:end]) == binary.LittleEndian.Uint32(field[end:])
}

func (r *Reader) startBlock() error {
	start := r.in.count

	words, err := r.in.ReadByte()
	if err != nil {
		return err
	}

	if words == 0 {
		return r.endStream(start)
	}

	header := make([]byte, 4*(int(words)+1))
	header[0] = words

	if err := r.in.fill(header[1:]); err != nil {
		return err
	}

	window, err := windowOf(header)
	if err != nil {
		return err
	}

	if window > int64(r.largestWindow) {
		return fmt.Errorf("the xz data needs a window of more than %d MiB", r.largestWindow>>20)
	}

	r.lzma.start(int(window))
	r.block = &block{start: start}
	r.block.check, err = newCheck(r.flags)

	return err
}

// windowOf reads a block's header.
func windowOf(header []byte) (int64, error) {
	const (
		hasPackedSize   = 0x40
		hasUnpackedSize = 0x80
		lzma2Filter     = "\x21\x01"
		largestCode     = 40
	)

	if !endsInCRC(header) {
		return 0, errDamaged
	}

	flags := header[1]
	rest := header[2 : len(header)-4]

	// The index has the sizes too.
	for _, flag := range []byte{hasPackedSize, hasUnpackedSize} {
		if _, length := binary.Uvarint(rest); flags&flag != 0 {
			rest = rest[max(length, 0):]
		}
	}

	properties, isLZMA2 := bytes.CutPrefix(rest, []byte(lzma2Filter))
	if !isLZMA2 || flags&^(hasPackedSize|hasUnpackedSize) != 0 {
		return 0, errors.New("the xz data has another filter than LZMA2; unpack it with xz, and give the result")
	}

	if len(properties) == 0 || properties[0] > largestCode {
		return 0, errDamaged
	}

	return int64(2|properties[0]&1) << (properties[0]/2 + 11), nil
}

func newCheck(flags []byte) (hash.Hash, error) {
	switch binary.BigEndian.Uint16(flags) {
	case 0:
		return nil, nil
	case 1:
		return crc32.NewIEEE(), nil
	case 4:
		return crc64.New(crc64.MakeTable(crc64.ECMA)), nil
	case 10:
		return sha256.New(), nil
	default:
		return nil, errors.New("the xz data has a checksum of an unknown kind")
	}
}

func (r *Reader) endBlock() error {
	var sum []byte
	if r.block.check != nil {
		sum = r.block.check.Sum(nil)
	}

	if len(sum) < sha256.Size { // a CRC is stored with its lowest byte first
		slices.Reverse(sum)
	}

	length := r.in.count - r.block.start
	expected := append(make([]byte, -length&3), sum...)
	found := make([]byte, len(expected))

	if err := r.in.fill(found); err != nil {
		return err
	}

	if !bytes.Equal(found, expected) {
		return fmt.Errorf("%w: its checksum is wrong", errDamaged)
	}

	r.blocks.count++
	r.blocks.packed += uint64(length) + uint64(len(sum))
	r.blocks.unpacked += r.block.size
	r.block = nil

	return nil
}

// endStream reads the index, whose first byte is at start and has been read, and the footer.
func (r *Reader) endStream(start int64) error {
	var err error

	number := func() (value uint64) {
		if err == nil {
			value, err = binary.ReadUvarint(&r.in)
		}

		return value
	}

	listed := summary{count: number()}
	for range min(listed.count, r.blocks.count) {
		listed.packed += number()
		listed.unpacked += number()
	}

	if err != nil {
		return err
	}

	const crcSize, footerSize = 4, 12

	rest := make([]byte, -(r.in.count-start)&3+crcSize+footerSize)
	if err := r.in.fill(rest); err != nil {
		return err
	}

	if listed != r.blocks || !bytes.HasSuffix(rest, append(slices.Clone(r.flags), "YZ"...)) {
		return errDamaged
	}

	r.flags = nil

	return nil
}

// counter reads input that must be there, and counts it.
type counter struct {
	from  *bufio.Reader
	count int64
}

func (c *counter) fill(into []byte) error {
	n, err := io.ReadFull(c.from, into)
	c.count += int64(n)

	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}

	return err
}

func (c *counter) ReadByte() (byte, error) {
	var one [1]byte

	err := c.fill(one[:])

	return one[0], err
}
