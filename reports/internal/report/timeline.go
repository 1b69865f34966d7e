package report

import (
	"cmp"
	"fmt"
	"html/template"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/reports/internal/page"
	"github.com/seatrial/seatrial/reports/internal/story"
)

// These allowances are shared evenly, so that a page's size is bounded however a run went.
const (
	messageBytes = 512 << 10
	detailBytes  = 512 << 10
	triesInAll   = 3000
	casesInAll   = 200
	filesInAll   = 1000
)

// unnamedGroup is what a plan calls a group that has no description.
const unnamedGroup = "group"

// phase is the steps in a row that have the same phase and groups.
type phase struct {
	Title string
	Steps []*step
}

type step struct {
	Anchor, Class, ID, Title, Badge, Where, Took, About, Cause, Message string

	Sign, Bars template.HTML
	Lanes      []lane
	// Rest tells of the hosts that have no lane.
	Rest      []string
	Suite     *suite
	Artifacts *artifacts
	Monitors  []*monitor
	Blames    []blame
}

// shares is what each message, each lane with more than a plain try, and each step with cases or files may use.
type shares struct{ message, detail, tries, cases, folders, files int }

var phaseTitles = map[string]string{"steps": "Steps", "verify": "Verify", "on_failure": "On failure", "finally": "Finally"}

func (r *report) timeline() {
	r.Ticks = []string{"0", plain.Duration(r.Length / 2), plain.Duration(r.Length)}
	each := r.shares()

	for _, action := range r.Actions {
		if !action.Needed() {
			continue
		}

		title := phaseTitle(action)
		if len(r.Phases) == 0 || r.Phases[len(r.Phases)-1].Title != title {
			r.Phases = append(r.Phases, &phase{Title: title})
		}

		r.steps[action] = r.step(action, each)

		last := r.Phases[len(r.Phases)-1]
		last.Steps = append(last.Steps, r.steps[action])
	}
}

func (r *report) shares() shares {
	var messages, eventful, suites, keepers, folders int

	for _, action := range r.Actions {
		if action.Message != "" || len(action.Warnings)+len(action.Notices) > 0 {
			messages++
		}

		if slices.ContainsFunc(action.Cases, isBadCase) {
			suites++
		}

		if len(action.Artifacts) > 0 {
			keepers++
			folders += min(len(action.Artifacts), mostFolders)
		}

		for _, lane := range action.Lanes {
			if isEventful(lane) {
				eventful++
			}
		}
	}

	return shares{
		message: messageBytes / max(1, messages),
		detail:  detailBytes / max(1, eventful),
		tries:   max(1, triesInAll/max(1, eventful)),
		cases:   casesInAll / max(1, suites),
		folders: filesInAll / max(1, keepers),
		files:   filesInAll / max(1, folders),
	}
}

// phaseTitle names the phase, and each group around the action that has a description or is an included file.
func phaseTitle(action *story.Action) string {
	var path []string

	if action.Kind == watchedGroup && action.Description != unnamedGroup {
		path = append(path, plain.Line(action.ID+" "+action.Description, 100))
	}

	namesInnermost := action.Group == ""

	for group := action.Parent; group != nil; group = group.Parent {
		if group.Description == unnamedGroup {
			continue
		}

		if !namesInnermost && group.Description != action.Group {
			path = append(path, plain.Line(action.Group, 100))
		}

		namesInnermost = true
		path = append(path, plain.Line(group.ID+" "+group.Description, 100))
	}

	if !namesInnermost {
		path = append(path, plain.Line(action.Group, 100))
	}

	path = append(path, cmp.Or(phaseTitles[action.Phase], plain.Line(action.Phase, 40)))
	slices.Reverse(path)

	return cut(strings.Join(path, " › "), 400)
}

func (r *report) step(a *story.Action, each shares) *step {
	s := &step{
		Anchor: page.Anchor(a.ID), Class: page.Class(a.Status), Sign: sign(a.Status),
		ID: plain.Line(a.ID, 40), Title: plain.Line(a.Description, 200), Where: where(a),
		About:   plain.Line(fmt.Sprintf("Step %s · %s at %s · %s", a.ID, a.Kind, a.Source, page.Word(a.Status)), 300),
		Message: cut(said(a), each.message),
		Rest:    hostsWithoutLane(a),
		Suite:   suiteOf(a, each.cases), Artifacts: artifactsOf(a, each),
	}

	if a.Cause != nil {
		s.Cause = cut(plain.Line(a.Cause.Line, 300), each.message)
	}

	if a.Status.Bad() || a.Status == page.Running || a.Note() != "" {
		s.Class += " notable"
	}

	if a.Retried {
		s.Badge = fmt.Sprintf("%d tries", max(2, a.Tries()))
	}

	if !a.Ran {
		return s
	}

	s.Took = story.Seconds(a.Duration)
	if a.Duration == 0 {
		s.Took = plain.Duration(a.Span.Length())
	}

	s.Bars = stepBars(story.Span{To: r.Length}, a, each.tries)

	causes := map[string]string{}

	for _, host := range a.Hosts {
		if host.Cause != nil {
			causes[host.Name] = cut(plain.Line(host.Cause.Line, 300), each.detail)
		}
	}

	for _, l := range a.Lanes {
		shown := r.lane(a, l, each)
		shown.Cause = causes[l.Host]
		s.Lanes = append(s.Lanes, shown)
	}

	return s
}

func said(a *story.Action) string {
	lines := append([]string{a.Message}, a.Notices...)
	for _, warning := range a.Warnings {
		lines = append(lines, "Warning: "+warning)
	}

	return strings.TrimSpace(plain.Text(strings.Join(lines, "\n")))
}

// where names the step's host, or the one that it failed on, and else counts them.
func where(a *story.Action) string {
	failed := a.FailedHosts()
	reached := 0

	for _, host := range a.Hosts {
		if host.Status != events.NotRun {
			reached++
		}
	}

	switch all := len(a.Hosts); {
	case all == 0:
		return ""
	case all == 1:
		return plain.Line(a.Hosts[0].Name, 40)
	case len(failed) == 1:
		return fmt.Sprintf("%s, of %d hosts", plain.Line(failed[0], 40), all)
	case len(failed) > 0 && len(failed) < all:
		return fmt.Sprintf("%d of %d hosts", len(failed), all)
	case a.Status == page.Partly && reached < all:
		return fmt.Sprintf("%d of %d hosts", reached, all)
	default:
		return plain.Count(all, "host")
	}
}

// hostsWithoutLane tells the hosts that never ran from those that the page has no room for.
func hostsWithoutLane(a *story.Action) []string {
	shown := map[string]bool{}
	for _, lane := range a.Lanes {
		shown[lane.Host] = true
	}

	var notRun, skipped, crowdedOut []string

	for _, host := range a.Hosts {
		switch {
		case shown[host.Name]:
		case host.Status == events.NotRun:
			notRun = append(notRun, host.Name)
		case host.Status == events.Skipped:
			skipped = append(skipped, host.Name)
		case !shown[""]:
			crowdedOut = append(crowdedOut, host.Name)
		}
	}

	var lines []string

	if len(notRun) > 0 {
		lines = append(lines, "Not run on "+plain.Line(plain.Some(notRun, 8), 200))
	}

	if len(skipped) > 0 {
		lines = append(lines, "Skipped on "+plain.Line(plain.Some(skipped, 8), 200))
	}

	if len(crowdedOut) > 0 {
		lines = append(lines, plain.Count(len(crowdedOut), "more host")+" in result.json and logs/")
	}

	return lines
}

func cut(text string, most int) string {
	if len(text) <= most {
		return text
	}

	return strings.ToValidUTF8(text[:most], "") + "…"
}
