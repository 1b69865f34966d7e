package walk

import (
	"archive/tar"
	"bytes"
	"io"
	"strconv"
	"strings"
)

const blockSize = 512

// entries gives the entries of a tar in turn, and the content of the latest.
type entries interface {
	io.Reader
	Next() (*tar.Header, error)
}

// tarFile reads an uncompressed tar on disk. Such a tar's time goes to the headers of its many small files,
// of which a walk needs only name and size. So those are read here, and every other header by the library.
type tarFile struct {
	file *seeker
	size int64

	library *tar.Reader
	// next is where the next entry starts, or unknown if only the library can tell.
	next int64

	content io.Reader
	plain   tar.Header
	limited io.LimitedReader
}

const unknown = -1

func newTarFile(file io.ReaderAt, size int64) *tarFile {
	return &tarFile{file: newSeeker(file), size: size}
}

func (t *tarFile) Read(into []byte) (int, error) { return t.content.Read(into) }

// Next returns a header that holds until the next call.
func (t *tarFile) Next() (*tar.Header, error) {
	if start := t.next; start != unknown {
		t.file.at = start
		if t.readPlain() {
			return &t.plain, nil
		}

		t.file.at = start
		t.library = tar.NewReader(t.file)
	}

	header, err := t.library.Next()
	if err != nil {
		return nil, err
	}

	t.content = t.library

	switch {
	case header.Typeflag == tar.TypeReg && !isSparse(header):
		t.next = t.after(header.Size)
	case header.Typeflag == tar.TypeDir, header.Typeflag == tar.TypeSymlink:
		t.next = t.after(0)
	default:
		t.next = unknown
	}

	return header, nil
}

// readPlain reports whether the next entry is a whole regular file with a single, sound header.
func (t *tarFile) readPlain() bool {
	block := t.file.take(blockSize)
	if block == nil || !isPlain(block) {
		return false
	}

	size, isNumber := octal(block[124:136])
	next := t.after(size)

	if !isNumber || next == unknown {
		return false
	}

	t.next = next
	t.plain = tar.Header{Typeflag: tar.TypeReg, Name: field(block[:100]), Size: size}
	t.limited = io.LimitedReader{R: t.file, N: size}
	t.content = &t.limited

	return true
}

// after returns the end of the content that starts here, with its padding. Of a tar that is cut short, the library is to say so.
func (t *tarFile) after(size int64) int64 {
	padding := -size & (blockSize - 1)
	if size > t.size-t.file.at-padding {
		return unknown
	}

	return t.file.at + size + padding
}

func isPlain(block []byte) bool {
	const (
		typeAt   = 156
		prefixAt = 345
	)

	if !isTar(block) || block[typeAt] != tar.TypeReg || block[prefixAt] != 0 {
		return false
	}

	// The checksum takes its own field for spaces.
	written := block[148:156]
	checksum, isNumber := octal(written)

	return isNumber && checksum == sum(block)-sum(written)+int64(len(written))*' '
}

func sum(data []byte) int64 {
	var total int64
	for _, b := range data {
		total += int64(b)
	}

	return total
}

func octal(digits []byte) (int64, bool) {
	number, err := strconv.ParseUint(string(bytes.TrimRight(digits, " \x00")), 8, 63)

	return int64(number), err == nil
}

func field(padded []byte) string {
	text, _, _ := bytes.Cut(padded, []byte{0})

	return string(text)
}

func isSparse(header *tar.Header) bool {
	for key := range header.PAXRecords {
		if strings.HasPrefix(key, "GNU.sparse.") {
			return true
		}
	}

	return header.Typeflag == tar.TypeGNUSparse
}
