package history

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/reports/internal/md"
	"github.com/seatrial/seatrial/reports/internal/story"
	"github.com/seatrial/seatrial/reports/internal/trends"
)

const (
	nothingDiffers = "No step or label differs."
	mostNamedCases = 10
)

// section is the differences of one sort, as people read them.
type section struct {
	title string
	items []item
}

// item is a line, with remarks under it and then a block of a log or a diff.
type item struct {
	line    string
	remarks []string
	block   string
	isDiff  bool
}

// WriteJSON writes every difference.
func (c *Comparison) WriteJSON(w io.Writer) error {
	if c.nights == nil {
		return writeJSON(w, c.pairs[0])
	}

	return writeJSON(w, struct {
		Version int            `json:"version"`
		Pairs   []*differences `json:"pairs"`
		*nights
	}{1, c.pairs, c.nights})
}

// WriteText writes the differences, the worst first.
func (c *Comparison) WriteText(w io.Writer) error {
	out := bufio.NewWriter(w)

	for i, d := range c.pairs {
		if c.nights != nil {
			fmt.Fprintf(out, "%s=== %s\n", strings.Repeat("\n", min(i, 1)), d.series)
		}

		for i, run := range []trends.Run{d.A, d.B} {
			fmt.Fprintf(out, "%c: %s\n", 'A'+i, headline(run))

			for _, remark := range remarksOn(run) {
				fmt.Fprintf(out, "   %s\n", remark)
			}
		}

		sections := d.sections()
		if len(sections) == 0 {
			fmt.Fprintf(out, "\n%s\n", nothingDiffers)
		}

		writeTextSections(out, sections)
	}

	writeTextSections(out, c.nights.sections())

	return out.Flush()
}

func writeTextSections(w io.Writer, sections []section) {
	for _, s := range sections {
		fmt.Fprintf(w, "\n%s:\n", s.title)

		for _, one := range s.items {
			fmt.Fprintf(w, "  %s\n", one.line)

			for _, remark := range one.remarks {
				fmt.Fprintf(w, "    %s\n", remark)
			}

			for line := range strings.Lines(one.block) {
				fmt.Fprintf(w, "      %s\n", strings.TrimSuffix(line, "\n"))
			}
		}
	}
}

// WriteMarkdown writes what [Comparison.WriteText] does.
func (c *Comparison) WriteMarkdown(w io.Writer) error {
	out := bufio.NewWriter(w)

	for _, d := range c.pairs {
		fmt.Fprintf(out, "## %s %s\n\n", story.Sign(d.B.Status), md.Text(d.series))

		for i, run := range []trends.Run{d.A, d.B} {
			fmt.Fprintf(out, "- **%c:** %s\n", 'A'+i, md.Text(strings.Join(append([]string{headline(run)}, remarksOn(run)...), "; ")))
		}

		fmt.Fprintln(out)

		sections := d.sections()
		if len(sections) == 0 {
			fmt.Fprintf(out, "%s\n\n", nothingDiffers)
		}

		writeMarkdownSections(out, sections)
	}

	if sections := c.nights.sections(); len(sections) > 0 {
		fmt.Fprint(out, "## Not compared\n\n")
		writeMarkdownSections(out, sections)
	}

	return out.Flush()
}

func writeMarkdownSections(w io.Writer, sections []section) {
	for _, s := range sections {
		fmt.Fprintf(w, "**%s**\n\n", s.title)

		for _, one := range s.items {
			fmt.Fprintf(w, "- %s\n", md.Text(one.line))

			for _, remark := range one.remarks {
				fmt.Fprintf(w, "  - %s\n", md.Text(remark))
			}

			switch {
			case one.block != "" && one.isDiff:
				fmt.Fprintf(w, "\n%s\n", md.Block("diff", one.block))
			case one.block != "":
				fmt.Fprintf(w, "\n%s\n", md.Block("", one.block))
			}
		}

		fmt.Fprintln(w)
	}
}

func headline(run trends.Run) string {
	return plain.Line(fmt.Sprintf("%s: %s in %s", run.Name, story.Word(run.Status), story.Seconds(run.Duration)), 300)
}

func remarksOn(run trends.Run) []string {
	remarks := []string{plain.Line(run.Message, 300), plain.Line(run.Flaw, 300)}

	return slices.DeleteFunc(remarks, func(remark string) bool { return remark == "" })
}

func (d *differences) sections() []section {
	return withItems([]section{
		{"Newly failing", stepItems(d.NewlyFailing)},
		{"Still failing", stepItems(d.StillFailing)},
		{"Fixed", stepItems(d.Fixed)},
		{"No longer run", stepItems(d.NotRun)},
		{"Slower", stepItems(d.Slower)},
		{"Changed", stepItems(d.Changed)},
		{"Added", stepItems(d.Added)},
		{"Removed", stepItems(d.Removed)},
		{"Labels", settingItems(d.Labels)},
		{"Settings", settingItems(d.Settings)},
	})
}

func (n *nights) sections() []section {
	if n == nil {
		return nil
	}

	var broken []item
	for _, run := range n.Unreadable {
		broken = append(broken, item{line: plain.Line(run.Name+": "+run.Flaw, 400)})
	}

	return withItems([]section{{"Only in A", runItems(n.OnlyA)}, {"Only in B", runItems(n.OnlyB)}, {"Unreadable", broken}})
}

func withItems(sections []section) []section {
	return slices.DeleteFunc(sections, func(s section) bool { return len(s.items) == 0 })
}

func runItems(all []trends.Run) []item {
	var items []item
	for _, run := range all {
		items = append(items, item{line: headline(run), remarks: remarksOn(run)})
	}

	return items
}

func stepItems(changes []change) []item {
	var items []item

	for _, c := range changes {
		step := cmp.Or(c.B, c.A)
		line := fmt.Sprintf("%s %s (%s): %s", step.ID, c.Description, step.Source, c.detail)
		one := item{line: plain.Line(strings.TrimSuffix(line, ": "), 900)}

		if len(c.Cases) > 0 {
			one.remarks = append(one.remarks, plain.Line("newly failing cases: "+plain.Some(c.Cases, mostNamedCases), 900))
		}

		if c.Log != nil {
			one.remarks = append(one.remarks, c.Log.remarks()...)
			one.block = strings.Join(c.Log.Lines, "\n")
		}

		if hunks := strings.Index(c.Diff, "@@"); hunks >= 0 {
			one.block = c.Diff[hunks:]
			one.isDiff = true
		}

		items = append(items, one)
	}

	return items
}

func (l *logDifference) remarks() []string {
	var remarks []string

	if l.Problem != "" {
		remarks = append(remarks, plain.Line(l.Problem, 300))
	}

	log := plain.Line(l.Failed, 200)

	switch {
	case l.Omitted > 0:
		remarks = append(remarks, fmt.Sprintf("the last %d of %d lines that only the failed %s has:", len(l.Lines), len(l.Lines)+l.Omitted, log))
	case len(l.Lines) > 0:
		remarks = append(remarks, "only the failed "+log+" has:")
	case l.Problem == "":
		remarks = append(remarks, "the failed "+log+" has no line that the passing one lacks")
	}

	return remarks
}

func settingItems(settings []setting) []item {
	var items []item
	for _, s := range settings {
		items = append(items, item{line: plain.Line(fmt.Sprintf("%s: %s → %s", s.Name, cmp.Or(s.A, "(none)"), cmp.Or(s.B, "(none)")), 400)})
	}

	return items
}
