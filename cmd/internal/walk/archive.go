package walk

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
)

// The limits of one archive, with all that is nested in it. docs/capture.md states them.
const (
	deepestNesting = 4
	mostEntries    = 2_000_000
	// An archive may unpack to usualSize, or to usualRatio times its own size if that is more.
	usualSize  = 4 << 30
	usualRatio = 200
	// A zip has its index at its end, so one inside a stream is held in memory.
	largestNestedZip = 64 << 20
)

func (w *Walker) limitFor(size int64) int64 {
	if w.Largest > 0 {
		return w.Largest
	}

	return max(usualSize, usualRatio*size)
}

// unpacking is the reading of one file on disk, and what it has used up.
type unpacking struct {
	*Walker
	ctx            context.Context
	limit, spent   int64
	entries, depth int
}

func isTar(head []byte) bool { return len(head) > 262 && string(head[257:262]) == "ustar" }
func isZip(head []byte) bool { return bytes.HasPrefix(head, []byte("PK\x03\x04")) }

// readSeekable is read where what nobody wants can be skipped.
func (u *unpacking) readSeekable(file *os.File, size int64, name Name) error {
	head := make([]byte, 512)

	if _, err := file.ReadAt(head, 0); err != nil && !errors.Is(err, io.EOF) {
		return err
	}

	switch {
	case isTar(head):
		return blame(name, u.readTar(newTarFile(file, size), name, 0))
	case isZip(head):
		return blame(name, u.readZip(file, size, name, 0))
	default:
		return u.read(file, name, 0)
	}
}

// read tells by its first bytes what a stream is. level counts the buffers that are in use.
func (u *unpacking) read(stream io.Reader, name Name, level int) error {
	if level == len(u.buffers) {
		u.buffers = append(u.buffers, bufio.NewReaderSize(nil, HeadSize))
	}

	buffered := u.buffers[level]
	buffered.Reset(stream)

	head, err := buffered.Peek(HeadSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return blame(name, err)
	}

	switch decompress := decompressorOf(head); {
	case isTar(head):
		err = u.readTar(tar.NewReader(endless{buffered}), name, level+1)
		if err == nil {
			_, err = io.Copy(io.Discard, buffered) // a checksum stands at the very end
		}
	case isZip(head):
		err = u.readNestedZip(buffered, name, level+1)
	case decompress != nil:
		err = u.readCompressed(decompress, buffered, name, level+1)
	default:
		err = u.Visit(File{Name: name, Reader: buffered, Head: head})
	}

	return blame(name, err)
}

// endless is the stream of a tar, which ends with blocks of zeros and is not read beyond them.
type endless struct{ io.Reader }

func (e endless) Read(into []byte) (int, error) {
	n, err := e.Reader.Read(into)
	if n == 0 && errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}

	return n, err
}

var errTooDeep = fmt.Errorf("archives may be nested %d deep, and this one lies deeper", deepestNesting)

func (u *unpacking) readCompressed(decompress decompressor, stream io.Reader, name Name, level int) error {
	// Each archive may be compressed once, and so may a file in the innermost.
	if level > 2*deepestNesting+1 {
		return errTooDeep
	}

	opened, err := decompress(stream)
	if err != nil {
		return err
	}
	defer opened.Close()

	return u.read(metered{opened, u}, name, level)
}

// enter counts one more level of archives, until leave is called.
func (u *unpacking) enter() (leave func(), err error) {
	if u.depth == deepestNesting {
		return nil, errTooDeep
	}

	u.depth++

	return func() { u.depth-- }, nil
}

func (u *unpacking) readTar(archive entries, name Name, level int) error {
	leave, err := u.enter()
	if err != nil {
		return err
	}
	defer leave()

	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}

		// The holes of a sparse file count only if it is read.
		size := header.Size
		if isSparse(header) {
			size = 0
		}

		inside, err := u.admit(header.Name, size)
		if err != nil {
			return err
		}

		entry := name.child(inside)

		switch header.Typeflag {
		case tar.TypeSymlink:
			err = u.checkLink(entry, path.Dir(inside), header.Linkname)
		case tar.TypeLink:
			err = u.checkLink(entry, ".", header.Linkname)
		case tar.TypeReg, tar.TypeGNUSparse:
			if u.Wants(entry) {
				err = u.readEntry(archive, header, entry, level)
			}
		}

		if err != nil {
			return err
		}
	}
}

// readEntry counts the holes of a sparse file, which no decompressor gives.
func (u *unpacking) readEntry(archive io.Reader, header *tar.Header, name Name, level int) error {
	if isSparse(header) {
		return u.read(metered{archive, u}, name, level)
	}

	return u.read(archive, name, level)
}

func (u *unpacking) readNestedZip(stream io.Reader, name Name, level int) error {
	content, err := io.ReadAll(io.LimitReader(stream, largestNestedZip+1))
	if err != nil {
		return err
	}

	if len(content) > largestNestedZip {
		return fmt.Errorf("a zip inside another archive may have %d MiB, and this one has more; give it as a file of its own", largestNestedZip>>20)
	}

	return u.readZip(bytes.NewReader(content), int64(len(content)), name, level)
}

func (u *unpacking) readZip(file io.ReaderAt, size int64, name Name, level int) error {
	leave, err := u.enter()
	if err != nil {
		return err
	}
	defer leave()

	archive, err := zip.NewReader(file, size)
	if err != nil {
		return fmt.Errorf("the file is damaged or cut short: %w", err)
	}

	for _, entry := range archive.File {
		// Old tools on Windows write its separator.
		inside, err := u.admit(strings.ReplaceAll(entry.Name, `\`, "/"), int64(min(entry.UncompressedSize64, 1<<62)))
		if err != nil {
			return err
		}

		isLink := entry.Mode()&fs.ModeSymlink != 0
		if !isLink && (!entry.Mode().IsRegular() || !u.Wants(name.child(inside))) {
			continue
		}

		if err := u.readZipped(entry, name, inside, level); err != nil {
			return blame(name.child(inside), err)
		}
	}

	return nil
}

func (u *unpacking) readZipped(entry *zip.File, archive Name, inside string, level int) error {
	const (
		encrypted   = 1
		longestLink = 4096
	)

	if entry.Flags&encrypted != 0 {
		return errors.New("it is encrypted; unpack the archive, and give the folder")
	}

	opened, err := entry.Open()
	if err != nil {
		return err
	}
	defer opened.Close()

	if entry.Mode().IsRegular() {
		return u.read(metered{opened, u}, archive.child(inside), level)
	}

	target, err := io.ReadAll(io.LimitReader(opened, longestLink))
	if err != nil {
		return err
	}

	return u.checkLink(archive.child(inside), path.Dir(inside), string(target))
}

// admit judges an entry by its header, before any of it is read. It returns the name without a leading slash, as tar would.
func (u *unpacking) admit(name string, size int64) (string, error) {
	u.entries++

	switch {
	case hasDots(name):
		return "", fmt.Errorf("expected no .. in a name, found %.200q", name)
	case u.entries > mostEntries:
		return "", fmt.Errorf("an archive may have %d entries, and this one has more", mostEntries)
	case size > u.limit-u.spent:
		return "", u.tooLarge()
	default:
		return strings.TrimLeft(name, "/"), u.ctx.Err()
	}
}

func (u *unpacking) tooLarge() error { return fmt.Errorf("%w of %d MiB", ErrTooLarge, u.limit>>20) }

// metered counts the bytes that come out of a decompressor.
type metered struct {
	io.Reader
	u *unpacking
}

func (m metered) Read(into []byte) (int, error) {
	if m.u.spent > m.u.limit {
		return 0, m.u.tooLarge()
	}

	if err := m.u.ctx.Err(); err != nil {
		return 0, err
	}

	n, err := m.Reader.Read(into)
	m.u.spent += int64(n)

	return n, err
}
