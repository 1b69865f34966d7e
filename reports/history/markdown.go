package history

import (
	"bufio"
	"fmt"
	"io"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/reports/internal/md"
	"github.com/seatrial/seatrial/reports/internal/story"
	"github.com/seatrial/seatrial/reports/internal/trends"
)

// mostMarkdownRows keeps a page short. The steps with trouble are what its readers want.
const mostMarkdownRows = 30

// WriteMarkdown writes for each series what stands out, and a table of the steps that had trouble lately.
func (h *History) WriteMarkdown(w io.Writer) error {
	out := bufio.NewWriter(w)

	for _, s := range h.series {
		latest := s.Runs[len(s.Runs)-1]

		fmt.Fprintf(out, "## %s %s\n\n", story.Sign(latest.Status), md.Text(s.Title()))
		fmt.Fprintf(out, "%s. %s\n\n", md.Text(s.Summary()), md.Text(h.latestOf(s)))

		for _, section := range s.Sections() {
			writeMarkdownSection(out, section)
		}

		writeMarkdownTable(out, s)
	}

	for _, warning := range h.warnings() {
		fmt.Fprintf(out, "**Warning:** %s\n\n", md.Text(warning))
	}

	fmt.Fprintln(out, md.Text(h.legend()))

	return out.Flush()
}

func writeMarkdownSection(w io.Writer, section *trends.Section) {
	fmt.Fprintf(w, "**%s**\n\n", section.Title)

	for _, finding := range section.Findings {
		fmt.Fprintf(w, "- **%s**: %s", md.Text(finding.Step), md.Text(finding.Text))

		if finding.Detail != "" {
			fmt.Fprintf(w, ": %s", md.Text(finding.Detail))
		}

		fmt.Fprintln(w)
	}

	if section.More > 0 {
		fmt.Fprintf(w, "- and %d more\n", section.More)
	}

	fmt.Fprintln(w)
}

func writeMarkdownTable(w io.Writer, s *trends.Series) {
	fmt.Fprint(w, md.Header("Step", "Passed", "Median", "Trend", "Latest runs"), md.Row(wholeRunRow(s)...))

	from := firstShown(s)
	rows := 0

	for _, step := range shownSteps(s, from) {
		if step.Phase == stepid.OnFailure || !hadTrouble(step.Outcomes[from:]) {
			continue
		}

		rows++
		if rows <= mostMarkdownRows {
			fmt.Fprint(w, md.Row(stepRow(step, from)...))
		}
	}

	if rows > mostMarkdownRows {
		fmt.Fprint(w, md.Row(fmt.Sprintf("and %d more", rows-mostMarkdownRows), "", "", "", ""))
	}

	fmt.Fprintln(w)
}

func hadTrouble(outcomes []*trends.Outcome) bool {
	for _, outcome := range outcomes {
		if outcome != nil && (outcome.Status.Bad() || outcome.Status == events.Tolerated || outcome.Tries > 1) {
			return true
		}
	}

	return false
}
