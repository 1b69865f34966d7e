// Package sshconfig reads ssh_config files as OpenSSH does, Match and Include too.
package sshconfig

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

// line is one directive.
type line struct {
	// source is file:line.
	source  string
	keyword string
	args    []string
	// rest is the text after the keyword, which a command takes as it is.
	rest string
}

func parseFile(path string) ([]line, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var lines []line
	for i, raw := range strings.Split(string(text), "\n") {
		raw = strings.TrimSpace(raw)
		if raw == "" || raw[0] == '#' {
			continue
		}
		end := strings.IndexAny(raw+" ", " \t=")
		l := line{source: fmt.Sprintf("%s:%d", path, i+1), keyword: strings.ToLower(raw[:end])}
		if l.keyword == "pubkeyacceptedkeytypes" { // its name before OpenSSH 8.5
			l.keyword = "pubkeyacceptedalgorithms"
		}
		l.rest = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(raw[end:]), "="))
		if l.args, err = splitWords(l.rest); err == nil && len(l.args) == 0 {
			err = fmt.Errorf("expected a value after %s", raw[:end])
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", l.source, err)
		}
		lines = append(lines, l)
	}
	return lines, nil
}

// splitWords knows quotes, backslashes before them, and a comment that starts a word.
func splitWords(text string) ([]string, error) {
	var words []string
	for {
		if text = strings.TrimLeft(text, " \t"); text == "" || text[0] == '#' {
			return words, nil
		}
		var word strings.Builder
		var quote byte
		for ; text != "" && (quote != 0 || text[0] != ' ' && text[0] != '\t'); text = text[1:] {
			switch c := text[0]; {
			case c == '\\' && len(text) > 1 && (strings.IndexByte(`'"\`, text[1]) >= 0 || quote == 0 && text[1] == ' '):
				text = text[1:]
				word.WriteByte(text[0])
			case quote == 0 && (c == '"' || c == '\''):
				quote = c
			case quote != 0 && c == quote:
				quote = 0
			default:
				word.WriteByte(c)
			}
		}
		if quote != 0 {
			return nil, errors.New("a quote is not closed")
		}
		words = append(words, word.String())
	}
}

// MatchList reports whether text matches one of the patterns and none of those that start with "!".
func MatchList(patterns []string, text string) bool {
	matched := false
	for _, pattern := range patterns {
		if pattern, negated := strings.CutPrefix(pattern, "!"); matchPattern(pattern, text) {
			if negated {
				return false
			}
			matched = true
		}
	}
	return matched
}

// matchPattern knows * and ?, and nothing else that a glob does.
func matchPattern(pattern, text string) bool {
	p, t, star, mark := 0, 0, -1, 0
	for t < len(text) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			p, star, mark = p+1, p, t
		case p < len(pattern) && (pattern[p] == '?' || pattern[p] == text[t]):
			p, t = p+1, t+1
		case star >= 0:
			mark++
			p, t = star+1, mark
		default:
			return false
		}
	}
	return strings.Trim(pattern[p:], "*") == ""
}
