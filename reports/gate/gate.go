// Package gate decides by a policy whether the runs in a folder let a release go. It fails closed.
package gate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/reports/internal/runs"
	"github.com/seatrial/seatrial/reports/internal/story"
)

// Verdict is the gate's answer.
type Verdict struct {
	Version int  `json:"version"`
	Passed  bool `json:"passed"`
	// Reasons has what blocks, and also what was accepted and why.
	Reasons []Reason `json:"reasons"`
}

// Reason is one ground of a [Verdict].
type Reason struct {
	Blocks bool `json:"blocks"`
	// Kind is one word for programs, such as "missing", "lab_error" or "waived".
	Kind string `json:"kind"`
	// Requirement and Run are empty for a reason that is about no particular one.
	Requirement string `json:"requirement,omitempty"`
	Run         string `json:"run,omitempty"`
	// Variant names the cell of the scenario's matrix that the reason is about.
	Variant string `json:"variant,omitempty"`
	Message string `json:"message"`
}

// Judge holds the runs that carry all the labels, at any depth of dir, against
// the policy in a file. The error is for a bad policy: what is wrong in dir blocks.
func Judge(policyFile, dir string, labels map[string]string, now time.Time) (*Verdict, error) {
	p, err := readPolicy(policyFile)
	if err != nil {
		return nil, err
	}
	j := &judge{policy: p, labels: labels, now: now}
	var unreadable []*runs.Run
	if j.all, unreadable, err = runs.Scan(dir); err != nil {
		j.block("missing", "the runs cannot be read: %v", err)
	}
	for _, j.run = range unreadable {
		j.block("unreadable", "nothing tells what this run was, so it may be the latest; restore or remove it: %s", j.run.Flaw)
	}
	for _, j.requirement = range p.Require {
		j.require()
	}

	j.judgeLabels()

	return &Verdict{1, !slices.ContainsFunc(j.reasons, func(r Reason) bool { return r.Blocks }), j.reasons}, nil
}

type judge struct {
	*policy
	labels  map[string]string
	now     time.Time
	all     []*runs.Run
	reasons []Reason
	// judged holds each run that a requirement has judged.
	judged []judgedRun

	// These are what is being judged. cell is nil for a scenario without a matrix.
	requirement requirement
	cell        map[string]string
	run         *runs.Run
}

func (j *judge) note(kind, format string, args ...any) {
	reason := Reason{Kind: kind, Requirement: j.requirement.String(), Variant: events.VariantName(j.cell), Message: plain.Line(fmt.Sprintf(format, args...), 900)}
	if j.run != nil {
		reason.Run = j.run.Name
	}
	j.reasons = append(j.reasons, reason)
}

func (j *judge) block(kind, format string, args ...any) {
	j.note(kind, format, args...)
	j.reasons[len(j.reasons)-1].Blocks = true
}

func (r requirement) String() string {
	if r.Scenario == "" {
		return ""
	}
	text := r.Scenario
	if r.Underlay != "" {
		text += " on " + r.Underlay
	}
	return plain.Line(fmt.Sprintf("%s%s (%s)", text, with(r.Labels), r.Source), 400)
}

func with(labels map[string]string) string {
	if len(labels) == 0 {
		return ""
	}
	return " with " + strings.Join(story.Labels(labels), ", ")
}

func (r requirement) selects(run *runs.Run) bool {
	return run.Scenario == r.Scenario && (r.Underlay == "" || run.Underlay == r.Underlay) && run.Has(r.Labels)
}

// require holds only if it holds for each cell of the scenario's matrix that it asks for.
func (j *judge) require() {
	alike := keep(j.all, j.requirement.selects)

	files := j.currentFiles()

	cells := j.cells(files)
	if cells == nil {
		j.requireOf(alike)
	}

	for _, j.cell = range cells {
		j.requireOf(keep(alike, func(run *runs.Run) bool { return maps.Equal(run.Variant, j.cell) }))
		j.requireOfEachFile(files)
	}

	j.cell = nil
}

func keep(all []*runs.Run, wanted func(*runs.Run) bool) []*runs.Run {
	return slices.DeleteFunc(slices.Clone(all), func(run *runs.Run) bool { return !wanted(run) })
}

// passes is how many runs must count as a pass, and window how many of the latest are judged.
func (r requirement) passes() int { return cmp.Or(r.Passes, 1) }
func (r requirement) window() int { return cmp.Or(r.Of, r.passes()) }

// requireOf judges the latest runs, whatever their result: an older pass never stands in for them.
func (j *judge) requireOf(alike []*runs.Run) {
	wanted := j.requirement.passes()
	matching := keep(alike, func(run *runs.Run) bool { return run.Has(j.labels) })

	j.run = nil

	if len(matching) < wanted {
		j.block("missing", "expected %s%s, found %d%s", plain.Count(wanted, "such run"), with(j.labels), len(matching), j.hint(alike, len(matching)))
	}

	judged := latest(matching, j.requirement.window())
	if len(judged) == 0 {
		return
	}

	j.judgeWindow(judged, alike[:slices.Index(alike, judged[0])], nil)
	j.judgeOtherFiles(matching, judged)
}

func latest(all []*runs.Run, count int) []*runs.Run { return all[max(0, len(all)-count):] }

// judgeWindow judges runs, the latest first. Where enough of them count as a pass, the others do not block.
func (j *judge) judgeWindow(window, earlier []*runs.Run, introduce func()) {
	first := len(j.reasons)
	passed := 0

	for _, j.run = range slices.Backward(window) {
		if introduce != nil {
			introduce()
		}

		if j.judgeAsPass(earlier) {
			passed++
		}
	}

	if j.requirement.Of == 0 || passed == len(window) {
		return
	}

	j.run = nil
	count := fmt.Sprintf("%d of the latest %s passed, and passes is %d", passed, plain.Count(len(window), "run"), j.requirement.passes())

	if passed < j.requirement.passes() {
		j.block("of", "%s", count)

		return
	}

	for i := first; i < len(j.reasons); i++ {
		j.reasons[i].Blocks = false
	}

	j.note("of", "%s", count)
}

func (j *judge) judgeAsPass(earlier []*runs.Run) bool {
	before := len(j.reasons)

	j.judged = append(j.judged, judgedRun{Run: j.run, asked: j.requirement.Labels})
	j.judgeRun(earlier)

	if slices.ContainsFunc(j.reasons[before:], func(reason Reason) bool { return reason.Blocks }) {
		return false
	}

	j.note("passed", "counts as a pass (%s, %s ago)", story.Seconds(j.run.Duration), plain.Duration(j.age().Round(time.Second)))

	return true
}

// judgeOtherFiles keeps a pass of one file from standing in for a failure of another that has the same name.
func (j *judge) judgeOtherFiles(matching, judged []*runs.Run) {
	files := runs.ByFile(matching)
	if len(files) < 2 {
		return
	}

	introduce := func() {
		j.note("same_name", "it is of %s, another file of the same name, and so is judged too", j.run.File)
	}

	for _, ofFile := range files {
		own := latest(ofFile, len(judged))
		earlier := ofFile[:len(ofFile)-len(own)]

		// Under of, the passes of one file must not outvote the failures of another, so each has a window of its own.
		due := keep(own, func(run *runs.Run) bool {
			return !j.isHistory(run) && (j.requirement.Of > 0 || !slices.Contains(judged, run))
		})

		if !slices.Equal(due, judged) {
			j.judgeWindow(due, earlier, introduce)
		}
	}
}

func (j *judge) hint(alike []*runs.Run, found int) string {
	if found > 0 || len(j.all) == 0 {
		return ""
	}
	if len(alike) == 0 && len(j.cell) > 0 {
		return "; the scenario's matrix has this cell, and it has not run"
	}
	if len(alike) > 0 {
		latest := alike[len(alike)-1]
		return fmt.Sprintf("; the latest with other labels is %s%s", latest.Name, with(latest.Labels))
	}
	others := map[string]bool{}
	for _, run := range j.all {
		others[run.Scenario+" on "+run.Underlay] = true
	}
	return "; the folder has runs of " + plain.Some(slices.Sorted(maps.Keys(others)), 5)
}
