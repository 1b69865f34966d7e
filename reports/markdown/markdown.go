// Package markdown writes a run's summary for CI pages.
package markdown

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/reports"
	"github.com/seatrial/seatrial/reports/internal/md"
	"github.com/seatrial/seatrial/reports/internal/story"
)

// These keep a summary well below the 1 MiB that CI pages take.
const (
	mostOutputs  = 3
	mostSuspects = 6
	mostListed   = 20
	longestItem  = 500
	blockLines   = 30
	blockBytes   = 4 << 10
)

type summary struct {
	*bufio.Writer
	*story.Story
	files story.Files
}

// Write writes the summary of the run in a folder, from its journal.
func Write(w io.Writer, dir string) error {
	run, err := story.Read(dir)
	if err != nil {
		return err
	}

	return write(w, run)
}

func write(w io.Writer, run *story.Story) error {
	files, err := run.Open()
	if err != nil {
		return err
	}
	defer files.Close()
	s := summary{bufio.NewWriter(w), run, files}
	s.verdict()
	if run.Status != events.Passed {
		s.failure()
	}
	s.cases()
	s.outages()
	s.notes()
	return s.Flush()
}

func (s summary) verdict() {
	name := s.Scenario
	if len(s.Variant) > 0 {
		name += " (" + strings.Join(story.Labels(s.Variant), ", ") + ")"
	}

	fmt.Fprintf(s, "## %s %s: %s\n\n%s\n\n", story.Sign(s.Status), md.Text(s.Verdict()), md.Text(name), md.Text(s.Headline()))
	var counted []string
	counts := s.Counts()
	for _, status := range story.Statuses() {
		if counts[status] > 0 {
			counted = append(counted, fmt.Sprintf("%d %s", counts[status], story.Word(status)))
		}
	}
	fmt.Fprintf(s, "| Started | Took | Underlay | Steps | Labels |\n|---|---|---|---|---|\n| %s | %s | %s | %s | %s |\n\n",
		s.Started.Format("2006-01-02 15:04 MST"), story.Seconds(s.Duration), md.Text(s.Underlay),
		strings.Join(counted, ", "), md.Text(strings.Join(story.Labels(s.Labels), ", ")))
	for _, caveat := range s.Caveats {
		fmt.Fprintf(s, "**Caveat:** %s (%s).\n\n", md.Text(caveat), story.Caveat(caveat))
	}
}

func (s summary) failure() {
	failures := s.Failures()
	if len(failures) == 0 {
		s.block("What broke", s.Message)
	} else {
		first := failures[0]
		lines := strings.Split(plain.Text(first.Message), "\n")

		s.causes(first)
		s.block("What broke, at "+first.Source, strings.Join(lines[:min(len(lines), blockLines)], "\n"))
		for _, output := range s.files.Outputs(first, mostOutputs) {
			s.block("Last output of "+plain.Some(output.Hosts, 3), output.Text)
		}
	}
	for _, suspect := range s.files.Suspects(s.Story, mostSuspects) {
		content, _ := s.files.Tail(suspect.File, blockBytes)
		s.block(suspect.Subject+": "+suspect.Title, content)
	}
	var others []string
	for _, action := range failures[min(1, len(failures)):] {
		others = append(others, action.Name()+": "+action.Reason())
	}
	s.list("Also failed", others)
}

// causes has the step's, and those of the hosts that failed in another way.
func (s summary) causes(action *story.Action) {
	if action.Cause == nil {
		return
	}

	fmt.Fprintf(s, "**Cause:** %s\n\n", md.Text(action.Cause.Line))

	var others []string

	for _, host := range action.Hosts {
		if host.Cause != nil {
			others = append(others, host.Name+": "+host.Cause.Line)
		}
	}

	s.list("Other causes", others)
}

// cases counts each step's JUnit cases, and names those that failed.
func (s summary) cases() {
	var counted, failed []string

	failures := 0

	for _, action := range s.Actions {
		if len(action.Cases) == 0 {
			continue
		}

		counts := events.CountCases(action.Cases)
		counted = append(counted, fmt.Sprintf("%s: %d passed, %d failed, %d skipped", action.Name(), counts.Passed, counts.Bad, counts.Skipped))

		failures += counts.Bad

		for _, test := range action.Cases {
			if test.Status.Bad() && len(failed) < mostListed {
				failed = append(failed, strings.TrimPrefix(test.Host+": "+test.Headline(), ": "))
			}
		}
	}

	s.list("Test cases", counted)
	s.listFirst("Failed cases", failed, failures)
}

// outages has a line for each monitor that watched, since no outage is news too.
func (s summary) outages() {
	var lines []string

	for _, action := range s.Actions {
		for _, monitor := range action.Monitors {
			if monitor.Tries > 0 {
				lines = append(lines, fmt.Sprintf("%s, in %s: %s", plain.Line(monitor.Description, 120), action.Name(), outagesOf(monitor)))
			}
		}
	}

	s.list("Outages", lines)
}

func outagesOf(monitor reports.Monitor) string {
	text := "none"

	if count := len(monitor.Outages) + monitor.Omitted; count > 0 {
		text = fmt.Sprintf("%d, the longest %s; max_outage is %s", count, story.Seconds(monitor.LongestOutage), story.Seconds(monitor.MaxOutage))
	}

	if len(monitor.Gaps) > 0 {
		text += ", but for a time it saw nothing"
	}

	return text
}

func (s summary) notes() {
	notes := append([]string{}, s.Warnings...)
	for _, action := range s.Actions {
		if note := action.Note(); note != "" {
			notes = append(notes, action.Name()+". "+note)
		}
	}
	s.list("Worth a look", notes)
}

func (s summary) list(title string, items []string) {
	s.listFirst(title, items[:min(len(items), mostListed)], len(items))
}

func (s summary) listFirst(title string, first []string, total int) {
	if total == 0 {
		return
	}

	fmt.Fprintf(s, "**%s**\n\n", title)

	for _, item := range first {
		fmt.Fprintf(s, "- %s\n", md.Text(plain.Line(item, longestItem)))
	}

	if total > len(first) {
		fmt.Fprintf(s, "- and %d more\n", total-len(first))
	}

	fmt.Fprintln(s)
}

func (s summary) block(title, content string) {
	if content = plain.LastLines(content, blockLines); content == "" {
		return
	}

	content = strings.ToValidUTF8(content[:min(len(content), 4*blockBytes)], "")

	fmt.Fprintf(s, "**%s**\n\n%s\n", md.Text(title), md.Block("", content))
}
