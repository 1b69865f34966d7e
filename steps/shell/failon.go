package shell

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/saltout"
)

const (
	presetSalt  = "salt"
	presetTCPQA = "tcp-qa"

	// A longer line is judged in pieces that overlap.
	longestLine = 1 << 20
	overlap     = saltout.Overlap
)

var (
	// runsSalt finds Salt's programs where a command starts, and not in /srv/salt or "apt install salt".
	runsSalt = regexp.MustCompile(`(?m)(?:^|[;&|(){` + "`" + `!]|\s-\w*c\s+["']|\bssh\s[^;&|\n]*[\s"']|\b(?:then|do|else|if|elif|while|until)\s|\b(?:sudo|exec|time|env|nohup|command|timeout|xargs)(?:\s+(?:-[ugn]\s+\S+|-\S+|\d\S*))*\s)` +
		`\s*(?:\w+=\S*\s+)*(?:[^\s=]*/)?salt(?:\s|$)|(?:^|[\s;&|("'` + "`" + `/])salt-(?:call|run)(?:\s|$)`)
	tcpQAFailed = regexp.MustCompile(`^Failed:\s*0*[1-9]`)
	tcpQAText   = []string{"Fatal", "Minion did not return. [No response]", "Minion did not return. [Not connected]", "Salt request timed out"}
)

// rule is one entry of fail_on, at work on one stream.
type rule struct {
	name string
	// One of salt and matches is set. salt follows the output's layout, so it must see every line.
	salt    *saltout.Judge
	matches func(line []byte) bool
	// found is the first evidence that fails the command.
	found string
}

// newRule returns the rule of a preset or of a pattern. judge is for the salt preset.
func newRule(name string, pattern *regexp.Regexp, judge *saltout.Judge) *rule {
	switch name {
	case presetSalt:
		return &rule{name: name, salt: judge}
	case presetTCPQA:
		return &rule{name: name, matches: failsTCPQA}
	}

	return &rule{name: name, matches: pattern.Match}
}

func (r *rule) judge(line []byte, whole bool) {
	switch {
	case r.found != "":
	case r.salt != nil:
		r.found = r.salt.Line(line, whole)
	case r.matches(line):
		// The space makes evidence of an empty line.
		r.found = string(line) + " "
	}
}

func (r *rule) end() {
	if r.found == "" && r.salt != nil {
		r.found = r.salt.End()
	}
}

func failsTCPQA(line []byte) bool {
	for _, text := range tcpQAText {
		if bytes.Contains(line, []byte(text)) {
			return true
		}
	}
	return bytes.HasPrefix(line, []byte("[CRITICAL]")) || bytes.HasPrefix(line, []byte("Failed:")) && tcpQAFailed.Match(line)
}

// scanner holds one stream of output against rules, in bounded memory.
type scanner struct {
	rules []*rule
	// partial is a line that has not ended, and uncoloured the space for one less its colour codes.
	partial, uncoloured []byte
	// coloured is set while the data at hand may hold a colour code.
	coloured bool
}

func (s *scanner) Write(p []byte) (int, error) {
	s.coloured = len(s.partial) > 0 && s.coloured || hasEscape(p)

	end := bytes.LastIndexByte(p, '\n') + 1
	lines := p[:end]
	rest := p[end:]

	if len(lines) > 0 && len(s.partial) > 0 {
		var last []byte

		last, lines, _ = bytes.Cut(lines, []byte("\n"))
		s.endLine(last)
	}

	s.judgeLines(lines)

	s.partial = append(s.partial, rest...)
	if len(s.partial) > longestLine {
		s.judge(s.partial, false)
		s.partial = append(s.partial[:0], s.partial[len(s.partial)-overlap:]...)
	}

	return len(p), nil
}

func hasEscape(data []byte) bool { return bytes.IndexByte(data, 0x1b) >= 0 }

// endLine judges the partial line with its last piece.
func (s *scanner) endLine(last []byte) {
	s.partial = append(s.partial, last...)
	s.judge(s.partial, true)
	s.partial = s.partial[:0]
}

// judgeLines takes lines that each end in a newline. Salt's judge is faster with all of them at once.
func (s *scanner) judgeLines(lines []byte) {
	onlySalt := len(s.rules) == 1 && s.rules[0].salt != nil

	if onlySalt && !s.coloured {
		r := s.rules[0]
		if r.found == "" {
			r.found = r.salt.Lines(lines)
		}

		return
	}

	for line := range bytes.Lines(lines) {
		s.judge(line[:len(line)-1], true)
	}
}

func (s *scanner) judge(line []byte, whole bool) {
	line = trimReturn(line)
	if s.coloured && hasEscape(line) {
		line = s.uncolour(line)
	}

	for _, r := range s.rules {
		r.judge(line, whole)
	}
}

func trimReturn(line []byte) []byte {
	if len(line) > 0 && line[len(line)-1] == '\r' {
		return line[:len(line)-1]
	}

	return line
}

// uncolour is plain.Text, which it spares the usual line that has only colour codes to lose.
func (s *scanner) uncolour(line []byte) []byte {
	s.uncoloured = plain.AppendWithoutEscapes(s.uncoloured[:0], line)
	if slices.ContainsFunc(s.uncoloured, plain.MayBeUnseen) {
		return []byte(plain.Text(string(line)))
	}

	return s.uncoloured
}

// end judges a last line that has no newline, and asks each rule for its last word.
func (s *scanner) end() {
	if len(s.partial) > 0 {
		s.judge(s.partial, true)
	}

	for _, r := range s.rules {
		r.end()
	}
}
