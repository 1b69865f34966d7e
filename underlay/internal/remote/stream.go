package remote

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync/atomic"

	"github.com/seatrial/seatrial/internal/sh"
)

const (
	// What a daemon writes after its command's end is not waited for beyond this.
	maxTrailingBytes = 1 << 20
	// Much output is fetched in blocks of this size.
	fetchBlock = 128 << 10
	// This much may always be fetched a second time, to start at a block.
	cheapRepeat = 4 << 10
)

var errTrailing = errors.New("the output goes on after its end")

// gate passes on only what follows a start mark. What precedes it is from
// start-up files or sudo, and serves only to explain a mark that never comes.
type gate struct {
	mark   []byte
	to     io.Writer
	before io.Writer
	// held may be the start of the mark.
	held []byte
	open atomic.Bool
}

func newGate(mark string, to, before io.Writer) *gate {
	return &gate{mark: []byte(mark), to: to, before: before}
}

func (g *gate) Write(p []byte) (int, error) {
	if g.open.Load() {
		return g.to.Write(p)
	}

	g.held = append(g.held, p...)

	_, after, found := bytes.Cut(g.held, g.mark)
	if !found {
		g.held = bytes.Clone(g.held[len(g.held)-partialMatch(g.held, g.mark):])
		return g.before.Write(p)
	}

	g.held = nil
	g.open.Store(true)

	if len(after) == 0 {
		return len(p), nil
	}

	_, err := g.to.Write(after)

	return len(p), err
}

// stream is one output file of a job, read from its start up to the mark that
// ends it. All of a command's output passes here, so it is searched once and not copied.
type stream struct {
	to      *gate
	endMark []byte
	// offset counts what was read of the file.
	offset int64
	// lastRequested is the offset at the last request, and repeated is how much of the coming bytes was read before.
	lastRequested, repeated int64
	// held may be the start of the end mark's line.
	held     []byte
	trailing int

	ended bool
	code  int
	// failed is an error of the writer, which unlike one of the link cannot be waited out.
	failed error
}

// requestRest returns the request that prints what is still to be read of the
// file. Blocks are faster, but repeat some bytes, which a trickle is not worth.
func (s *stream) requestRest(file string) string {
	lastFetched := s.offset - s.lastRequested
	s.lastRequested = s.offset
	s.repeated = s.offset % fetchBlock

	if s.repeated <= max(lastFetched, cheapRepeat) {
		return fmt.Sprintf("st_blocks %s %d %d", sh.Quote(file), fetchBlock, s.offset/fetchBlock)
	}

	s.repeated = 0

	return fmt.Sprintf("tail -c +%d %s", s.offset+1, sh.Quote(file))
}

// Write takes the reply to the last requestRest.
func (s *stream) Write(p []byte) (int, error) {
	skipped := min(s.repeated, int64(len(p)))
	s.repeated -= skipped

	return len(p), s.take(p[skipped:])
}

// take takes the next bytes of the file.
func (s *stream) take(p []byte) error {
	if s.ended {
		s.trailing += len(p)
		if s.trailing > maxTrailingBytes {
			return errTrailing
		}

		return nil
	}

	s.offset += int64(len(p))

	data := p
	if len(s.held) > 0 {
		s.held = append(s.held, p...)
		data = s.held
	}

	end := bytes.Index(data, s.endMark)
	if end < 0 {
		end = len(data) - partialMatch(data, s.endMark)
	}

	if end > 0 {
		_, s.failed = s.to.Write(data[:end])
	}

	if s.failed != nil {
		return s.failed
	}

	s.takeEnd(data[end:])

	return s.failed
}

// takeEnd reads the exit code from the end mark's line, or holds as much of that line as has come.
func (s *stream) takeEnd(data []byte) {
	line, _, whole := bytes.Cut(data, []byte("\n"))
	if !whole {
		s.held = bytes.Clone(data)
		return
	}

	s.code, s.failed = strconv.Atoi(string(bytes.TrimSpace(line[len(s.endMark):])))
	s.ended = s.failed == nil
}

// writeHead takes the start of the file, part of which may have been read already.
func (s *stream) writeHead(head []byte) {
	if int64(len(head)) > s.offset {
		_ = s.take(head[s.offset:]) // kept in failed
	}
}
