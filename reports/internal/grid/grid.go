// Package grid draws the page of a history: for each series, what stands out, and its steps by its runs.
package grid

import (
	"bufio"
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/reports/internal/page"
	"github.com/seatrial/seatrial/reports/internal/story"
	"github.com/seatrial/seatrial/reports/internal/trends"
)

var (
	//go:embed grid.tmpl
	markup string
	//go:embed grid.css
	style string
	//go:embed grid.js
	script string

	layout = sync.OnceValue(func() *template.Template { return page.New(markup, style, script) })
)

// A grid shows so many of the latest runs.
const mostRuns = 60

// History is what the page shows.
type History struct {
	Series   []*trends.Series
	Warnings []string
	// Order is the label that the runs are in the order of, or "" for their starts.
	Order string
	// Running has the runs that are still going, and so are in no series yet. While there are any, the page is live.
	Running []trends.Run
	// Link returns the address of a run's report, or "".
	Link func(*trends.Run) string
}

type view struct {
	History
	Tab   string
	Going []column
	Grids []*grid
}

type grid struct {
	*trends.Series
	Anchor   string
	Latest   column
	Sections []section
	Columns  []column
	Rows     []row
	Spark    string
}

type column struct {
	*trends.Run
	// Month is set where a new one begins.
	Month, Day, Tip, Link string
	// Heading is the run's build.
	Heading string
}

type section struct {
	*trends.Section
	Findings []finding
}

type finding struct {
	trends.Finding
	Link string
}

// Write writes the page, with the series that did not pass first.
func Write(w io.Writer, history History) error {
	shown := view{History: history}

	for i, series := range history.Series {
		shown.Grids = append(shown.Grids, history.grid(series, fmt.Sprint("series-", i+1)))
	}

	for i := range history.Running {
		shown.Going = append(shown.Going, history.column(&history.Running[i]))
	}

	slices.SortStableFunc(shown.Grids, func(a, b *grid) int { return cmp.Compare(a.rank(), b.rank()) })
	shown.Tab = tabTitle(shown.Grids)

	out := bufio.NewWriter(w)
	if err := layout().Execute(out, shown); err != nil {
		return err
	}

	return out.Flush()
}

func (g *grid) rank() int { return slices.Index(page.Statuses(), g.Latest.Status) }

// tabTitle tells of the first series, which is the worst.
func tabTitle(grids []*grid) string {
	if len(grids) == 0 {
		return "History"
	}

	worst := grids[0]
	title := page.Sign(worst.Latest.Status) + " " + page.RunTitle(worst.Scenario, worst.Latest.Labels)

	if len(grids) > 1 {
		title += fmt.Sprintf(", and %d more", len(grids)-1)
	}

	return plain.Line(title, 200) + " · History"
}

func (h History) grid(series *trends.Series, anchor string) *grid {
	g := &grid{Series: series, Anchor: anchor, Spark: spark(series.Durations)}
	from := max(0, len(series.Runs)-mostRuns)
	month := ""

	for i := from; i < len(series.Runs); i++ {
		next := h.column(&series.Runs[i])
		started := next.Started.UTC()

		if started.Format("Jan 2006") != month {
			month = started.Format("Jan 2006")
			next.Month = started.Format("Jan")
		}

		g.Columns = append(g.Columns, next)
	}

	g.Latest = g.Columns[len(g.Columns)-1]
	g.Rows = rows(series, g.Columns)

	for _, found := range series.Sections() {
		g.Sections = append(g.Sections, h.section(found))
	}

	return g
}

func (h History) column(run *trends.Run) column {
	started := run.Started.UTC()
	tip := fmt.Sprintf("%s, %s: %s in %s %s",
		run, started.Format("2 Jan 2006 15:04 MST"), story.Word(run.Status), story.Seconds(run.Duration), strings.Join(run.Caveats, ", "))

	return column{Run: run, Day: started.Format("2"), Tip: plain.Line(tip, 300), Link: h.Link(run), Heading: plain.Line(run.Build, 16)}
}

func (h History) section(found *trends.Section) section {
	shown := section{Section: found}

	for _, one := range found.Findings {
		link := ""
		if one.Run != nil {
			link = h.Link(one.Run)
		}

		if link != "" && one.StepID != "" {
			link += "#" + page.Anchor(one.StepID)
		}

		shown.Findings = append(shown.Findings, finding{one, link})
	}

	return shown
}
