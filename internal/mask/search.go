package mask

import (
	"bytes"
	"strings"

	"github.com/seatrial/seatrial/internal/plain"
)

const (
	// quoting is what shells, JSON and YAML put between a secret's characters, at any depth of nesting.
	quoting = `\'"`

	// A secret may be stretched by this much for each of its bytes, and by one long escape
	// sequence. That bounds what a stream holds back.
	stretchPerByte = 64
	stretch        = plain.LongestEscape
)

// state is one way to read the data up to a place.
type state struct {
	cursor
	at int
}

// search finds the longest secret that starts at one place of the data.
type search struct {
	data  []byte
	start int
	// end is where that secret ends, or start if there is none.
	end int
	// open says that more data could change the answer.
	open bool

	pending []state
	// tried keeps a run of backslashes, which can be read in many ways, from taking exponential time.
	tried map[state]bool
}

func (s *search) begin(start int) {
	s.start = start
	s.end = start
	s.open = false
	s.tried = nil
}

// explore follows every reading of the data that some secret of the tree agrees with.
func (s *search) explore(tree *node, wrapped bool) {
	s.follow(state{cursor{node: tree}, s.start}, wrapped)

	for len(s.pending) > 0 {
		last := len(s.pending) - 1
		next := s.pending[last]
		s.pending = s.pending[:last]

		if s.isFirstVisit(next) {
			s.follow(next, wrapped)
		}
	}
}

func (s *search) isFirstVisit(here state) bool {
	// With nothing else pending there is one way on, and it cannot be met again.
	if len(s.pending) == 0 && s.tried == nil {
		return true
	}
	if s.tried[here] {
		return false
	}

	if s.tried == nil {
		s.tried = map[state]bool{}
	}
	s.tried[here] = true

	return true
}

// follow reads bytes as they stand, up to one that can be read otherwise. It leaves those readings pending.
func (s *search) follow(here state, wrapped bool) {
	for {
		if here.atSecretsEnd() {
			s.end = max(s.end, here.at)
		}

		tooFar := here.at-s.start > stretch+stretchPerByte*here.depth
		if tooFar || !here.canGoOn() {
			return
		}
		if here.at == len(s.data) {
			s.open = true
			return
		}

		b := s.data[here.at]
		if isSpecial[b] || wrapped && b == '\n' {
			s.branch(here, wrapped)
			return
		}

		next, agrees := here.step(b)
		if !agrees {
			return
		}
		here = state{next, here.at + 1}
	}
}

// branch tries a special byte as it stands, as the start of an escape, and as something to pass over.
func (s *search) branch(here state, wrapped bool) {
	b := s.data[here.at]
	s.offer(here, here.at+1, b)

	switch b {
	case '+':
		s.offer(here, here.at+1, ' ')
	case '\r':
		s.offer(here, here.at+1, '\n')
	case '\\', '%', '&':
		s.offerEscape(here, wrapped)
	}

	if here.depth > 0 {
		s.offerToPassOver(here, wrapped)
	}
}

func (s *search) offerEscape(here state, wrapped bool) {
	text := visible{data: s.data, at: here.at}
	meaning, found := text.escape()
	s.open = s.open || text.open

	if !found {
		return
	}

	if meaning.isByte {
		s.offer(here, text.at, byte(meaning.code))
	}
	if !meaning.isByte || meaning.code >= 0x80 {
		s.offer(here, text.at, []byte(string(meaning.code))...)
	}

	switch {
	case here.depth == 0:
	case meaning.code == '\n' && wrapped:
		s.offerNextLine(here, text)
	case meaning.code == '\r':
		s.offer(here, text.at)
	}
}

func (s *search) offerToPassOver(here state, wrapped bool) {
	b := s.data[here.at]
	text := visible{data: s.data, at: here.at + 1}

	switch {
	case b == '\n' && wrapped:
		s.offerNextLine(here, text)
	case strings.IndexByte(quoting, b) >= 0:
		if !s.followsEndlessQuoting(here) {
			s.offer(here, text.at)
		}
	case b == '$': // as in a$'\n'b
		if text.take("'") {
			s.offer(here, text.at)
		}
		s.open = s.open || text.open
	default:
		length, open := plain.Unseen(s.data[here.at:])
		if length > 0 {
			s.offer(here, here.at+length)
		}
		s.open = s.open || open
	}
}

// followsEndlessQuoting keeps a long run of quotes from being searched far from each of its bytes.
func (s *search) followsEndlessQuoting(here state) bool {
	from := here.at - stretchPerByte*here.depth

	return from >= s.start && len(bytes.TrimRight(s.data[from:here.at], quoting)) == 0
}

// offerNextLine goes on after the indentation of the line that text starts.
func (s *search) offerNextLine(here state, text visible) {
	for range stretchPerByte {
		if !text.take(" \t") {
			break
		}
	}

	s.open = s.open || text.open
	s.offer(here, text.at)
}

// offer reads the data up to end as these bytes, if some secret goes on with them.
func (s *search) offer(here state, end int, meaning ...byte) {
	place := here.cursor
	for _, b := range meaning {
		next, agrees := place.step(b)
		if !agrees {
			return
		}
		place = next
	}

	s.pending = append(s.pending, state{place, end})
}
