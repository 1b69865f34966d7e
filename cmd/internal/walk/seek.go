package walk

import (
	"errors"
	"io"
)

// seeker reads a file through a buffer that a seek keeps. A tar reader asks for a few bytes and seeks a little for each entry.
type seeker struct {
	file io.ReaderAt
	// buffer holds the file from start on.
	buffer    []byte
	start, at int64
}

func newSeeker(file io.ReaderAt) *seeker {
	return &seeker{file: file, buffer: make([]byte, 0, HeadSize)}
}

func (s *seeker) Read(into []byte) (int, error) {
	if !s.holds(1) {
		err := s.fill()

		// A whole tar ends with blocks of zeros, and is not read beyond them.
		if len(s.buffer) == 0 && errors.Is(err, io.EOF) {
			return 0, io.ErrUnexpectedEOF
		}

		if len(s.buffer) == 0 {
			return 0, err
		}
	}

	n := copy(into, s.buffer[s.at-s.start:])
	s.at += int64(n)

	return n, nil
}

// take returns the next n bytes, which hold until the next read, or nil if they cannot be had.
func (s *seeker) take(n int) []byte {
	if !s.holds(n) {
		_ = s.fill() // a Read will meet the error again
	}

	if !s.holds(n) {
		return nil
	}

	taken := s.buffer[s.at-s.start:][:n]
	s.at += int64(n)

	return taken
}

func (s *seeker) holds(n int) bool {
	return s.at >= s.start && s.at+int64(n) <= s.start+int64(len(s.buffer))
}

func (s *seeker) fill() error {
	n, err := s.file.ReadAt(s.buffer[:cap(s.buffer)], s.at)

	s.buffer = s.buffer[:n]
	s.start = s.at

	return err
}

func (s *seeker) Seek(offset int64, whence int) (int64, error) {
	if whence != io.SeekCurrent {
		return s.at, errors.ErrUnsupported
	}

	s.at += offset

	return s.at, nil
}
