package report

import (
	"cmp"
	"html/template"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/seatrial/seatrial/reports/internal/page"
	"github.com/seatrial/seatrial/reports/internal/story"
)

// urgency picks the allowance that an excerpt draws on, so that chatty steps cannot crowd out a failure.
type urgency int

const (
	routine urgency = iota
	troubled
	diagnostic
)

// allowances are in bytes of the page, after escaping.
var allowances = [...]struct{ inAll, each int }{
	routine:    {3 << 20, 128 << 10},
	troubled:   {1 << 20, 128 << 10},
	diagnostic: {1 << 20, 32 << 10},
}

// excerpt is the end of a file. Link is empty if the file is empty or missing.
type excerpt struct {
	Title, File, Link, Problem string
	Text                       template.HTML

	size int64
}

// Bare returns the excerpt for a place that already shows its title.
func (e excerpt) Bare() *excerpt {
	e.Title = e.Problem
	return &e
}

// excerpts are those that wait for their text.
type excerpts [len(allowances)][]*excerpt

func (e *excerpts) add(class urgency, title, file string) *excerpt {
	wanted := &excerpt{Title: title, File: file}
	if file != "" {
		e[class] = append(e[class], wanted)
	}
	return wanted
}

// fill shares each allowance evenly, and gives what small files leave over to the larger.
func (e *excerpts) fill(files story.Files) {
	for class, wanted := range e {
		for _, one := range wanted {
			one.size = files.Size(one.File)
		}
		slices.SortStableFunc(wanted, func(a, b *excerpt) int { return cmp.Compare(a.size, b.size) })
		left := allowances[class].inAll
		for i, one := range wanted {
			if one.size == 0 {
				continue
			}
			most := min(allowances[class].each, left/(len(wanted)-i))
			text, cut := files.Tail(one.File, most)
			one.Text = escapeEnd(text, most)
			one.Link = wholeLog(one.size)
			left -= len(one.Text)

			if cut || len(one.Text) > most-len("&amp;") {
				one.Link = "only the end is shown; " + one.Link
			}
		}
	}
}

// The content of an element needs no more than this.
var escaper = strings.NewReplacer("&", "&amp;", "<", "&lt;")

// escapeEnd escapes as much of the end of text as fits in so many bytes.
func escapeEnd(text string, most int) template.HTML {
	start := len(text)
	for ; start > 0; start-- {
		switch most--; text[start-1] {
		case '&':
			most -= len("amp;")
		case '<':
			most -= len("lt;")
		}
		if most < 0 {
			break
		}
	}
	for start < len(text) && !utf8.RuneStart(text[start]) {
		start++
	}
	return template.HTML(escaper.Replace(text[start:]))
}

func wholeLog(size int64) string { return "whole log, " + page.Bytes(size) }
