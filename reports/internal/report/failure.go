package report

import (
	"fmt"
	"strings"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/reports/internal/page"
	"github.com/seatrial/seatrial/reports/internal/story"
)

const (
	mostOutputs     = 3
	mostSuspects    = 6
	mostNotes       = 15
	mostFailedHosts = 20
	suspectLines    = 25
)

// failure is a step with what explains its state. Step is nil where no step is to blame.
type failure struct {
	Status         events.Status
	Step           *step
	Cause, Message string
	Hosts          []lane
	MoreHosts      int
	Pairs          *pairs
	Excerpts       []*excerpt
}

// broke is the first real failure.
type broke struct {
	failure
	Others []note
}

type note struct {
	Status      events.Status
	Step        *step
	Text, Cause string
}

func (r *report) failure() {
	failures := r.Failures()
	if r.Status == events.Passed || r.Status == page.Running && len(failures) == 0 {
		return
	}

	r.Broke = &broke{failure: failure{Status: r.Status, Message: plain.Text(r.Message)}}

	if len(failures) > 0 {
		r.blame(failures[0])

		for _, action := range failures[1:] {
			r.Broke.Others = append(r.Broke.Others, r.note(action, plain.Line(action.Message, 300)))
		}

		r.Broke.Others = fewer(r.Broke.Others)
	}

	for _, suspect := range r.files.Suspects(r.Story, mostSuspects) {
		text, _ := r.files.Tail(suspect.File, 8<<10)
		r.Broke.Excerpts = append(r.Broke.Excerpts, r.quote(suspect.Subject+": "+suspect.Title, suspect.File, plain.LastLines(text, suspectLines)))
	}
}

func (r *report) blame(action *story.Action) {
	first := &r.Broke.failure
	first.Status = action.Status
	first.Step = r.steps[action]

	if action.Message != "" {
		first.Message = plain.Text(action.Message)
	}

	first.Cause = causeBeside(action, first.Message)
	first.Pairs = r.troubledPairs(action.ID)

	for _, shown := range first.Step.Lanes {
		if shown.failed && shown.Anchor != "" && len(first.Hosts) < mostFailedHosts {
			first.Hosts = append(first.Hosts, shown)
		}
	}

	first.MoreHosts = len(action.FailedHosts()) - len(first.Hosts)

	for _, output := range r.files.Outputs(action, mostOutputs) {
		first.Excerpts = append(first.Excerpts, r.quote("Last output of "+plain.Some(output.Hosts, 3), output.Log, output.Text))
	}
}

// causeBeside returns the line that explains a failure, unless the text beside it says that already.
func causeBeside(action *story.Action, text string) string {
	if action.Cause == nil {
		return ""
	}

	line := plain.Line(action.Cause.Line, 300)
	if strings.Contains(plain.Line(text, len(text)), strings.TrimSuffix(line, "…")) {
		return ""
	}

	return line
}

func (r *report) quote(title, file, text string) *excerpt {
	quoted := &excerpt{Title: plain.Line(title, 200), Text: escapeEnd(text, 32<<10)}

	if size := r.files.Size(file); size > 0 {
		quoted.File = file
		quoted.Link = wholeLog(size)
	}

	return quoted
}

func (r *report) notes() {
	for _, warning := range r.Warnings {
		r.Notes = append(r.Notes, note{Status: events.Tolerated, Text: "Warning: " + plain.Line(warning, 300)})
	}

	for _, action := range r.Actions {
		if text := action.Note(); text != "" {
			r.Notes = append(r.Notes, r.note(action, text))
		}
	}

	r.Notes = fewer(r.Notes)
}

func (r *report) note(action *story.Action, text string) note {
	return note{Status: action.Status, Step: r.steps[action], Text: text, Cause: causeBeside(action, text)}
}

func fewer(notes []note) []note {
	if len(notes) <= mostNotes {
		return notes
	}

	return append(notes[:mostNotes], note{Status: events.NotRun, Text: fmt.Sprintf("and %d more, in the timeline", len(notes)-mostNotes)})
}
