package salt

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/saltout"
)

const (
	mostProblems = 200
	// mostTexts is how many bytes are kept of a list of strings.
	mostTexts = 128 << 10
	// longestShown is how much a message quotes of a comment.
	longestShown = 1500
	// A wrapper and a grain lie no deeper than this.
	deepestKept = 3
	stateKey    = saltout.StateKey
	// orchestrationKey starts the key of a state that runs others on minions, and holds their answers.
	orchestrationKey = "salt" + stateKey
)

// problem is one reason why a call failed. A part that is not known is empty.
type problem struct {
	minion, state, comment string
	// order is the state's place in the run.
	order int
	// doubtful marks a false result that is a state's only if states were asked for.
	doubtful bool
}

// digest is what matters of a JSON value, in a size that does not depend on the value's.
type digest struct {
	// kind is the value's first byte for an object, a list and a string, and else 0.
	kind byte
	// text is a string's start, or a number, true, false or null.
	text string
	// texts are a list's first strings.
	texts []string
	// size counts members, and states those that have a result.
	size, states int
	// fields holds those members of an object that a state or a wrapper has.
	fields map[string]string
	// inner holds the members ret and the grains that were asked for.
	inner map[string]digest

	// failed are the failed states at any depth, and unlisted counts those past mostProblems.
	failed   []problem
	unlisted int
	untried  int
	// allowed names the states of an orchestration that passed although a minion failed.
	allowed []string
	// holdsError is set where a string, at any depth, stands for a minion's failed states.
	holdsError bool
}

// digest reads a value. Of an object's members it keeps those that keep names.
func (s scanner) digest(depth int, keep []string) (d digest, err error) {
	if depth > deepest {
		return d, errors.New("it nests too deeply")
	}
	switch d.kind = s.peek(); d.kind {
	case '"':
		d.text, err = s.quoted()
		d.holdsError = strings.HasPrefix(d.text, "Error: ") && saltout.TellsOfFailure(d.text)
	case '[':
		room := mostTexts
		err = s.each('[', ']', func() error {
			item, err := s.digest(depth+1, nil)
			if d.size++; item.kind == '"' {
				if room -= len(item.text) + 16; room > 0 {
					d.texts = append(d.texts, item.text)
				}
			}
			d.inherit("", item)
			return err
		})
	case '{':
		err = s.members(func(key string) error {
			member, err := s.digest(depth+1, keep)
			if d.add(key, member); depth < deepestKept && slices.Contains(keep, key) {
				if d.inner == nil {
					d.inner = map[string]digest{}
				}
				d.inner[key] = member
			}
			return err
		})
	default:
		d.kind = 0
		d.text, err = s.word()
	}
	return d, err
}

func (d *digest) add(key string, member digest) {
	d.size++

	switch key {
	case "result", "comment", "retcode", "stdout", "stderr", "_errors", "__run_num__":
		if d.fields == nil {
			d.fields = map[string]string{}
		}
		d.fields[key] = member.words()
	}

	_, hasResult := member.fields["result"]
	if hasResult || strings.Contains(key, stateKey) {
		d.addState(key, member)
	} else {
		d.inherit(key, member)
	}
}

// addState goes by a state's own result, whatever its changes hold.
func (d *digest) addState(key string, state digest) {
	d.states++
	isOrchestration := strings.HasPrefix(key, orchestrationKey)

	switch state.fields["result"] {
	case "null":
		d.untried++
	case "true":
		hidesFailure := isOrchestration && (len(state.failed) > 0 || state.holdsError || saltout.TellsOfFailure(state.fields["comment"]))
		if hidesFailure && len(d.allowed) < mostNamed {
			d.allowed = append(d.allowed, stateName(key))
		}
	default:
		d.fail(stateProblem(key, state))
		if isOrchestration {
			d.inherit(key, state)
		}
	}
}

func stateProblem(key string, state digest) problem {
	result, hasResult := state.fields["result"]
	comment, hasComment := state.fields["comment"]
	order, _ := strconv.Atoi(state.fields["__run_num__"])

	looksLikeState := strings.Contains(key, stateKey) || hasComment && result == "false"

	return problem{
		state:    stateName(key),
		comment:  cmp.Or(excerpt(comment), "it failed without a comment"),
		order:    order,
		doubtful: !hasResult || !looksLikeState,
	}
}

// inherit takes over a member's failed states. An orchestration holds them under their minion's name.
func (d *digest) inherit(key string, member digest) {
	d.unlisted += member.unlisted
	d.holdsError = d.holdsError || member.holdsError
	for _, p := range member.failed {
		if p.minion == "" && !strings.Contains(key, stateKey) && !slices.Contains([]string{"ret", "return", "changes", "data"}, key) {
			p.minion = excerpt(key)
		}
		if !p.doubtful {
			d.fail(p)
		}
	}
}

func (d *digest) fail(p problem) {
	if len(d.failed) < mostProblems {
		d.failed = append(d.failed, p)
	} else if !p.doubtful {
		// States come in any order, and the first to fail explains the rest.
		last := 0
		for i, other := range d.failed {
			if other.doubtful || !d.failed[last].doubtful && other.order > d.failed[last].order {
				last = i
			}
		}
		if d.unlisted++; d.failed[last].doubtful || p.order < d.failed[last].order {
			d.failed[last] = p
		}
	}
}

// words returns a scalar, or the strings of a list.
func (d digest) words() string { return d.text + strings.Join(d.texts, "\n") }

// stateName turns pkg_|-id_|-name_|-installed into "id (pkg.installed)".
func stateName(key string) string {
	parts := strings.Split(key, stateKey)
	if len(parts) < 4 {
		return excerpt(key)
	}
	return excerpt(parts[1] + " (" + parts[0] + "." + parts[len(parts)-1] + ")")
}

// excerpt returns the first lines of text. It never cuts one, which could leave half a secret.
func excerpt(text string) string {
	if len(text) > longestShown {
		end := strings.LastIndexByte(text[:longestShown], '\n')
		if end < 0 {
			return "(a long line; see the log)"
		}
		text = text[:end] + "\n…"
	}
	return strings.TrimSpace(plain.Text(text))
}
