// Package history says how runs have gone over time, and how two runs differ.
package history

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/reports/internal/runs"
	"github.com/seatrial/seatrial/reports/internal/story"
	"github.com/seatrial/seatrial/reports/internal/trends"
)

// The text shows so many of the latest runs.
const textRuns = 20

// Filter picks runs. The zero value picks all.
type Filter struct {
	Scenario, Underlay string
	Labels             map[string]string
	// Last keeps the latest so many runs of each series.
	Last int
	// Order names a label by whose values each series is ordered. Runs that lack it are left out.
	Order string
}

// History is the runs in a folder, as a series for each scenario, or each cell of its matrix, on each underlay.
type History struct {
	series     []*trends.Series
	unreadable []unreadable
	// order is the label that the runs are ordered by, and unordered names those that lack it.
	order     string
	unordered []string
}

type unreadable struct {
	Name string `json:"name"`
	Flaw string `json:"flaw"`
}

// Read finds the runs at any depth of a folder. It is an error to find none.
func Read(dir string, filter Filter) (*History, error) {
	found, broken, err := runs.Scan(dir)
	if err != nil {
		return nil, err
	}
	picked := slices.DeleteFunc(slices.Clone(found), func(run *runs.Run) bool {
		return filter.Scenario != "" && run.Scenario != filter.Scenario || filter.Underlay != "" && run.Underlay != filter.Underlay || !run.Has(filter.Labels)
	})
	switch {
	case len(found) == 0 && len(broken) > 0:
		return nil, fmt.Errorf("no run in %s can be read; %s: %s", dir, broken[0].Name, broken[0].Flaw)
	case len(found) == 0:
		return nil, fmt.Errorf("expected folders of runs in %s, found none", dir)
	case len(picked) == 0:
		return nil, fmt.Errorf("%s holds %s, but none with that scenario, underlay and labels", dir, plain.Count(len(found), "run"))
	}

	h := &History{unreadable: []unreadable{}, order: filter.Order}

	for _, run := range broken {
		h.unreadable = append(h.unreadable, unreadable{run.Name, run.Flaw})
	}

	if filter.Order == "" {
		h.series = trends.Of(picked, max(0, filter.Last))

		return h, nil
	}

	var labelled []*runs.Run

	for _, run := range picked {
		if run.Labels[filter.Order] == "" {
			h.unordered = append(h.unordered, run.Name)
		} else {
			labelled = append(labelled, run)
		}
	}

	if len(labelled) == 0 {
		return nil, fmt.Errorf("expected runs with the label %s to order them by, found none among %s in %s", filter.Order, plain.Count(len(picked), "run"), dir)
	}

	h.series = trends.InOrderOf(filter.Order, labelled, max(0, filter.Last))

	return h, nil
}

// WriteJSON writes every run, and the record of every step.
func (h *History) WriteJSON(w io.Writer) error {
	return writeJSON(w, struct {
		Version    int              `json:"version"`
		Series     []*trends.Series `json:"series"`
		Unreadable []unreadable     `json:"unreadable"`
		Unordered  []string         `json:"unordered,omitempty"`
	}{1, h.series, h.unreadable, h.unordered})
}

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// WriteText writes a table of each series' steps, and then what stands out.
func (h *History) WriteText(w io.Writer) error {
	out := bufio.NewWriter(w)
	for _, s := range h.series {
		fmt.Fprintf(out, "%s: %s\n%s\n\n", s.Title(), s.Summary(), h.latestOf(s))
		writeTable(out, s)
		for _, section := range s.Sections() {
			fmt.Fprintf(out, "\n%s:\n", section.Title)
			for _, finding := range section.Findings {
				if fmt.Fprintf(out, "  %s: %s\n", finding.Step, finding.Text); finding.Detail != "" {
					fmt.Fprintf(out, "      %s\n", finding.Detail)
				}
			}
			if section.More > 0 {
				fmt.Fprintf(out, "  and %d more\n", section.More)
			}
		}
		fmt.Fprintln(out)
	}
	for _, warning := range h.warnings() {
		fmt.Fprintln(out, "warning:", warning)
	}
	fmt.Fprintln(out, h.legend())
	return out.Flush()
}

func (h *History) latestOf(s *trends.Series) string {
	latest := &s.Runs[len(s.Runs)-1]
	ending := strings.TrimSuffix(plain.Line(story.Word(latest.Status), 20)+": "+latest.Message, ": ")

	if h.order != "" {
		return fmt.Sprintf("The last by %s is %s: %s", plain.Line(h.order, 60), latest, ending)
	}

	return fmt.Sprintf("The latest is %s: %s", latest, ending)
}

func (h *History) legend() string {
	last := "The newest run"
	if h.order != "" {
		last = "The highest " + plain.Line(h.order, 60)
	}

	return last + " is on the right: ✓ passed, ↻ on a retry, ~ tolerated, ✕ failed, ! lab error, ■ interrupted, – skipped, · not run"
}

func writeTable(w io.Writer, s *trends.Series) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "STEP\tPASSED\tMEDIAN\tTREND\tLATEST RUNS")
	fmt.Fprintln(table, strings.Join(wholeRunRow(s), "\t"))

	for _, step := range shownSteps(s, firstShown(s)) {
		fmt.Fprintln(table, strings.Join(stepRow(step, firstShown(s)), "\t"))
	}

	_ = table.Flush() // the writer under it keeps its error
}

func firstShown(s *trends.Series) int { return max(0, len(s.Runs)-textRuns) }

func wholeRunRow(s *trends.Series) []string {
	var signs strings.Builder
	for _, run := range s.Runs[firstShown(s):] {
		signs.WriteString(story.Sign(run.Status))
	}

	return []string{"the whole run", s.Rate(), s.Usual(), s.Change(), signs.String()}
}

func stepRow(step *trends.Step, from int) []string {
	var signs strings.Builder

	for _, outcome := range step.Outcomes[from:] {
		switch {
		case outcome == nil:
			signs.WriteString(" ")
		case outcome.Status == events.Passed && outcome.Tries > 1:
			signs.WriteString("↻")
		default:
			signs.WriteString(story.Sign(outcome.Status))
		}
	}

	return []string{title(step, 60), step.Rate(), step.Usual(), step.Change(), signs.String()}
}

// shownSteps leaves out those that no run from this one on has, and on_failure's that never ran.
func shownSteps(s *trends.Series, from int) (shown []*trends.Step) {
	for _, step := range s.Steps {
		for _, outcome := range step.Outcomes[from:] {
			if outcome != nil && (step.Phase != "on_failure" || step.Ran > 0) {
				shown = append(shown, step)
				break
			}
		}
	}
	return shown
}

func title(step *trends.Step, longest int) string {
	if step.Removed {
		return plain.Line("(removed) "+step.Description, longest)
	}
	return plain.Line(step.ID+" "+step.Description, longest)
}

func (h *History) warnings() (lines []string) {
	const most = 20

	if len(h.unordered) > 0 {
		lines = append(lines, plain.Line(fmt.Sprintf("left out for want of the label %s: %s", h.order, plain.Some(h.unordered, 5)), 400))
	}

	for _, run := range h.unreadable {
		lines = append(lines, plain.Line(run.Name+" is left out: "+run.Flaw, 400))
	}
	for _, s := range h.series {
		for _, run := range s.Runs {
			if run.Flaw != "" {
				lines = append(lines, plain.Line(run.Name+": "+run.Flaw, 400))
			}
		}
	}
	if len(lines) > most {
		return append(lines[:most], fmt.Sprintf("and %d more", len(lines)-most))
	}
	return lines
}
