// Package report draws the page of one run.
package report

import (
	"bufio"
	_ "embed"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/reports/internal/page"
	"github.com/seatrial/seatrial/reports/internal/story"
)

var (
	//go:embed report.tmpl
	markup string
	//go:embed step.tmpl
	stepMarkup string
	//go:embed report.css
	style string
	//go:embed report.js
	script string

	layout = sync.OnceValue(func() *template.Template { return page.New(stepMarkup+markup, style, script) })
)

// Served is what a server knows of a run, and a stored report cannot.
type Served struct {
	// History links to the page of all runs.
	History string
	// Before and After are the run's neighbours in its series, or nil.
	Before, After *Neighbour
	// Running is set while a runner holds the journal, whose last event was Quiet ago.
	Running bool
	Quiet   time.Duration
}

// Neighbour is another run of the same series.
type Neighbour struct {
	Name, Link string
	Status     events.Status
}

// report is all that the template shows.
type report struct {
	*story.Story
	Served   *Served
	Live     bool
	Tab      string
	Sentence string
	// Cell names the run's variant in a matrix. Marks are its other labels.
	Cell     string
	Marks    []string
	Tallies  []tally
	Now      []*failure
	Broke    *broke
	Notes    []note
	Ticks    []string
	Phases   []*phase
	Shares   []share
	Slowest  []slow
	Tables   []table
	Traffic  []*pairs
	Picture  *picture
	Subjects []*subject

	files    story.Files
	excerpts excerpts
	steps    map[*story.Action]*step
}

type tally struct {
	Status events.Status
	Count  int
}

// Write writes the report of the run in a folder, with links that start from that folder. served may be nil.
func Write(w io.Writer, dir string, served *Served) error {
	run, err := story.Read(dir)
	if err != nil {
		return err
	}

	files, err := run.Open()
	if err != nil {
		return err
	}
	defer files.Close()

	r := &report{Story: run, Served: served, files: files, steps: map[*story.Action]*step{}}
	r.Live = served != nil && served.Running

	r.spanGroups()
	r.restate()
	r.heading()
	r.timeline()
	r.monitors()
	r.tables()
	r.present()
	r.failure()
	r.notes()
	r.timeSpent()
	r.topology()
	r.diagnostics()
	r.excerpts.fill(r.files)

	buffered := bufio.NewWriterSize(w, 64<<10)
	if err := layout().Execute(buffered, r); err != nil {
		return err
	}

	return buffered.Flush()
}

// Monitored reports whether the timeline has a monitor, and so needs the legend of outages.
func (r *report) Monitored() bool {
	return slices.ContainsFunc(r.Actions, func(a *story.Action) bool { return len(a.Monitors) > 0 })
}

func (r *report) heading() {
	r.Tab = page.RunTitle(r.Scenario, r.Labels)

	others := maps.Clone(r.Labels)
	maps.DeleteFunc(others, func(key, value string) bool { return value != "" && r.Variant[key] == value })

	r.Cell = strings.Join(story.Labels(r.Variant), " ")
	r.Marks = story.Labels(others)

	r.Sentence = r.Headline()
	if r.Status == page.Running {
		r.Sentence = r.progress()
	}

	counts := r.Counts()

	for _, status := range page.Statuses() {
		if counts[status] > 0 {
			r.Tallies = append(r.Tallies, tally{status, counts[status]})
		}
	}
}
