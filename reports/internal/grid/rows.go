package grid

import (
	"fmt"
	"html"
	"html/template"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/reports/internal/page"
	"github.com/seatrial/seatrial/reports/internal/story"
	"github.com/seatrial/seatrial/reports/internal/trends"
)

// A grid has rows for so many causes.
const mostCauses = 10

// row is something in each run: a step, its longest outage, or a cause.
type row struct {
	Title, Tip, Rate, Usual, Spark, Change string
	// Class is "steady" where nobody need look at any of its cells.
	Class string
	Cells template.HTML
}

func rows(series *trends.Series, columns []column) []row {
	all := causeRows(series, columns)

	for _, step := range series.Steps {
		outcomes := step.Outcomes[len(step.Outcomes)-len(columns):]

		inTheseRuns := slices.ContainsFunc(outcomes, func(outcome *trends.Outcome) bool { return outcome != nil })
		if !inTheseRuns || step.Phase == "on_failure" && step.Ran == 0 {
			continue
		}

		all = append(all, stepRow(step, outcomes, columns))

		if slices.ContainsFunc(outcomes, func(outcome *trends.Outcome) bool { return outcome != nil && outcome.Outage > 0 }) {
			all = append(all, outageRow(step, outcomes, columns))
		}
	}

	return all
}

// causeRows groups the runs by what failed them, with the new causes first.
func causeRows(series *trends.Series, columns []column) []row {
	var all []row

	for _, cause := range series.Causes[:min(len(series.Causes), mostCauses)] {
		var cells strings.Builder

		isSeen := false

		for _, run := range columns {
			if !slices.Contains(cause.Runs, run.Name) {
				cells.WriteString(`<td title="not seen"></td>`)
				continue
			}

			class := "fatal"
			if run.Status == events.Passed {
				class = "harmless"
			}

			isSeen = true

			fmt.Fprintf(&cells, `<td class="%s" title="seen">%s</td>`, class, linked("●", run, ""))
		}

		shown := row{Title: plain.Line(cause.Line, 120), Tip: cause.Line, Class: "by-cause", Cells: template.HTML(cells.String())}
		if cause.New {
			shown.Title = "new: " + shown.Title
		}

		if isSeen {
			all = append(all, shown)
		}
	}

	return all
}

func stepRow(step *trends.Step, outcomes []*trends.Outcome, columns []column) row {
	shown := row{
		Title: plain.Line(step.ID+" "+step.Description, 200), Tip: step.ID + " " + step.Description + ", at " + step.Source, Class: "steady",
		Rate: step.Rate(), Usual: step.Usual(), Spark: spark(step.Durations), Change: step.Change(),
	}

	if step.Removed {
		shown.Title = plain.Line("(removed) "+step.Description, 200)
	}

	var cells strings.Builder

	for i, outcome := range outcomes {
		if outcome == nil {
			cells.WriteString("<td></td>")
			continue
		}

		class, sign, tip := describe(outcome)

		if steady := class == "passed" || class == "skipped" || class == "not_run"; !steady {
			shown.Class = ""
			sign = linked(sign, columns[i], "#"+page.Anchor(outcome.ID))
		}

		fmt.Fprintf(&cells, `<td class="%s" title="%s">%s</td>`, class, html.EscapeString(plain.Line(tip, 300)), sign)
	}

	shown.Cells = template.HTML(cells.String())

	return shown
}

func describe(outcome *trends.Outcome) (class, sign, tip string) {
	status := outcome.Status

	// Only a step of a rolling group that stopped takes time and is not run.
	if status == events.NotRun && outcome.Duration > 0 {
		status = page.Partly
	}

	class = page.Class(status)
	sign = page.Sign(status)
	tip = page.Word(status)

	if tries := trends.Tries(outcome); status == events.Passed && tries > 1 {
		class = "retried"
		sign = "↻"
		tip = fmt.Sprintf("passed on try %d", tries)
	}

	if outcome.Duration > 0 {
		tip += " in " + story.Seconds(outcome.Duration)
	}

	switch {
	case outcome.Cause != nil:
		tip += ": " + outcome.Cause.Line
	case outcome.Message != "":
		tip += ": " + outcome.Message
	}

	return class, sign, tip
}

// outageRow draws each run's longest outage as a bar, on the scale of the longest of all.
func outageRow(step *trends.Step, outcomes []*trends.Outcome, columns []column) row {
	var worst float64

	for _, outcome := range outcomes {
		if outcome != nil {
			worst = max(worst, outcome.Outage)
		}
	}

	var cells strings.Builder

	for i, outcome := range outcomes {
		if outcome == nil || outcome.Outage == 0 {
			cells.WriteString(`<td title="no outage was seen"></td>`)
			continue
		}

		bar := fmt.Sprintf(`<i style="height:%.0f%%"></i>`, max(8, 100*outcome.Outage/worst))
		fmt.Fprintf(&cells, `<td title="down for %s">%s</td>`, story.Seconds(outcome.Outage), linked(bar, columns[i], "#"+page.Anchor(outcome.ID)))
	}

	return row{Title: "longest outage, up to " + story.Seconds(worst), Tip: "The longest outage during step " + step.ID, Class: "outages", Cells: template.HTML(cells.String())}
}

func linked(content string, run column, fragment string) string {
	if run.Link == "" {
		return content
	}

	return `<a tabindex="-1" href="` + html.EscapeString(run.Link+fragment) + `">` + content + "</a>"
}

// spark returns the points of a line through the latest durations, on a scale from zero.
func spark(durations []float64) string {
	durations = durations[max(0, len(durations)-mostRuns):]
	if len(durations) < 2 {
		return ""
	}

	longest := max(slices.Max(durations), 0.001)
	points := make([]string, len(durations))

	for i, duration := range durations {
		points[i] = fmt.Sprintf("%.1f,%.1f", 1+62*float64(i)/float64(len(durations)-1), 15-14*duration/longest)
	}

	return strings.Join(points, " ")
}
