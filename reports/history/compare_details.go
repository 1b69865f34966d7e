package history

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/aymanbagabas/go-udiff"

	"github.com/seatrial/seatrial/internal/cause"
	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/reports"
)

const (
	// comparedBytes is how much of each log's end is compared.
	comparedBytes = 4 << 20
	mostLogLines  = 20
	longestLine   = 300
)

// logDifference is what a failed log has and a passing one lacks, times, ids, addresses and host names aside.
type logDifference struct {
	// Failed and Passed are the logs, each relative to its run's folder.
	Failed string `json:"failed"`
	Passed string `json:"passed"`
	// Lines are the last such lines, and Omitted counts those before them.
	Lines   []string `json:"lines"`
	Omitted int      `json:"omitted,omitempty"`
	// Problem says why the logs were not compared, or not whole.
	Problem string `json:"problem,omitempty"`
}

// onlyInFailedLog returns nil where the failure printed nothing.
func onlyInFailedLog(failedRun wholeRun, failed *reports.Step, passedRun wholeRun, passed *reports.Step) *logDifference {
	host := failedHost(failed)
	if host.Output == "" {
		return nil
	}

	found := &logDifference{Failed: host.Log, Passed: passedLog(passed, host.Name), Lines: []string{}}

	failedText, failedCut, failedErr := cause.ReadLog(failedRun.Dir, found.Failed, comparedBytes)
	passedText, passedCut, passedErr := cause.ReadLog(passedRun.Dir, found.Passed, comparedBytes)

	if err := cmp.Or(failedErr, passedErr); err != nil {
		found.Problem = "the logs cannot be compared: " + err.Error()

		return found
	}

	if failedCut || passedCut {
		found.Problem = "only the last 4 MiB of each log were compared"
	}

	hosts := cause.Hosts{}

	for _, one := range slices.Concat(failed.Hosts, passed.Hosts) {
		hosts.Add(one.Name)
	}

	lines := onlyIn(linesOf(failedText), linesOf(passedText), hosts)
	found.Omitted = max(0, len(lines)-mostLogLines)

	for _, line := range lines[found.Omitted:] {
		found.Lines = append(found.Lines, plain.Line(line, longestLine))
	}

	return found
}

// failedHost returns one that has the step's cause, or else the step's own tries as a host with no name.
func failedHost(step *reports.Step) reports.Host {
	for _, host := range step.Hosts {
		if badness[host.Status] > 0 && host.Cause == nil && host.Log != "" {
			return host
		}
	}

	return reports.Host{Log: step.Log, Output: step.Output}
}

// passedLog prefers the same host's.
func passedLog(step *reports.Step, name string) string {
	log := step.Log

	for _, host := range step.Hosts {
		if host.Status == events.Passed && host.Log != "" && (log == "" || host.Name == name) {
			log = host.Log
		}
	}

	return log
}

func linesOf(text string) []string { return strings.Split(plain.Text(text), "\n") }

// onlyIn returns the first line of each form that others has not.
func onlyIn(lines, others []string, hosts cause.Hosts) []string {
	known := map[string]bool{"": true}
	forms := formCache{hosts: hosts, byShape: map[string]string{}}

	for _, line := range others {
		known[forms.of(line)] = true
	}

	var found []string

	for _, line := range lines {
		form := forms.of(line)
		if !known[form] {
			known[form] = true

			found = append(found, line)
		}
	}

	return found
}

// formCache saves normalizing lines that differ only in digits, as most of a long log do.
type formCache struct {
	hosts   cause.Hosts
	byShape map[string]string
}

func (c formCache) of(line string) string {
	shape := strings.Map(zeroDigit, line)
	if form, found := c.byShape[shape]; found {
		return form
	}

	form := c.hosts.Normalize(line)

	// Digits that stay are a code or a name, in which lines of one shape may differ.
	if !strings.ContainsFunc(form, unicode.IsDigit) {
		c.byShape[shape] = form
	}

	return form
}

func zeroDigit(r rune) rune {
	if unicode.IsDigit(r) {
		return '0'
	}

	return r
}

// textOf is empty for a run of a release that did not record its steps' text.
func (r wholeRun) textOf(step *reports.Step) string {
	if r.state == nil || r.state.Step(step.ID) == nil {
		return ""
	}

	return r.state.Step(step.ID).Text
}

func textDiff(before, after string) string {
	if before == "" || after == "" {
		return ""
	}

	return udiff.Unified("A", "B", plain.Text(before), plain.Text(after))
}

func newlyFailingCases(a, b *reports.Step) []string {
	known := map[string]bool{}

	for _, test := range a.Cases {
		if test.Status.Bad() {
			known[test.FullName()] = true
		}
	}

	var names []string

	for _, test := range b.Cases {
		if test.Status.Bad() && !known[test.FullName()] {
			known[test.FullName()] = true

			names = append(names, test.FullName())
		}
	}

	return names
}
