package report

import (
	"cmp"
	"fmt"
	"html/template"
	"slices"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/reports/internal/page"
	"github.com/seatrial/seatrial/reports/internal/story"
)

// lane is a step's tries on one host. Those on all hosts together have no Anchor.
type lane struct {
	Anchor, Name, Took string
	// Cause is set where it is not the step's.
	Cause      string
	Sign, Bars template.HTML
	Entries    []entry

	failed bool
}

// entry is a line about a try, with the try's output. That is Folded under the line, or shown after it.
type entry struct {
	Line   string
	Log    *excerpt
	Folded bool
	// Gap marks the line that stands for tries which are left out.
	Gap bool
}

func laneName(a *story.Action, l *story.Lane) string { return plain.Line(cmp.Or(l.Host, a.Kind), 80) }

func isEventful(l *story.Lane) bool {
	last := l.Last()

	return l.Count > 1 || last != nil && (last.Message != "" || last.Waits != nil)
}

func (r *report) lane(a *story.Action, l *story.Lane, each shares) lane {
	tries := firstAndLatest(l.Tries, each.tries)
	shown := lane{Name: laneName(a, l), Sign: sign(l.Status), Bars: laneBars(a.Span, l, tries), failed: l.Status.Bad()}

	if l.Host != "" {
		shown.Anchor = page.HostAnchor(a.ID, l.Host)
	}

	if len(tries) == 0 {
		return shown
	}

	last := len(tries) - 1
	shown.Took = plain.Duration(tries[last].To - l.Tries[0].From)
	room := each.detail / (len(tries) + len(tries[last].Waits))

	for i, try := range tries {
		if hidden := l.Count - len(tries); hidden > 0 && i == min(1, last) {
			shown.Entries = append(shown.Entries, entry{Line: fmt.Sprintf("%d of %d tries are left out here, and from the search.", hidden, l.Count), Gap: true})
		}

		if i == last {
			shown.Entries = append(shown.Entries, waits(try, room)...)
		}

		// The first failure and the last try say the most.
		between := i > 0 && i < last

		class := routine
		if try.Status.Bad() && !between {
			class = troubled
		}

		told := entry{Log: r.excerpts.add(class, "", try.Log), Folded: between}
		if l.Count > 1 || try.Message != "" && len(a.Lanes) > 1 {
			told.Line = tryLine(try, room)
		}

		if !between {
			told.Log.Title = told.Line
		}

		shown.Entries = append(shown.Entries, told)
	}

	return shown
}

func tryLine(try story.Try, room int) string {
	if try.Status == page.Running {
		return fmt.Sprintf("Try %d: running for %s", try.Number, plain.Duration(try.Length()))
	}

	line := fmt.Sprintf("Try %d: %s after %s", try.Number, plain.Line(page.Word(try.Status), 20), plain.Duration(try.Length()))
	if try.Message == "" {
		return line
	}

	return line + ": " + cut(try.Message, room)
}

func waits(try story.Try, room int) []entry {
	var entries []entry

	for _, wait := range try.Waits {
		if room >= len("After 1h2m3s, waiting: …") {
			entries = append(entries, entry{Line: cut(fmt.Sprintf("After %s, waiting: %s", plain.Duration(wait.At-try.From), wait.What), room)})
		}
	}

	return entries
}

// firstAndLatest keeps at most so many tries, and always the last.
func firstAndLatest(tries []story.Try, most int) []story.Try {
	switch {
	case len(tries) <= most:
		return tries
	case most == 1:
		return tries[len(tries)-1:]
	default:
		return slices.Concat(tries[:1], tries[len(tries)-most+1:])
	}
}

func sign(status events.Status) template.HTML {
	status = events.Status(page.Class(status)) // one of our own words from here on

	return template.HTML(`<span class="sign ` + string(status) + `" role="img" aria-label="` + page.Word(status) + `">` + page.Sign(status) + `</span>`)
}
