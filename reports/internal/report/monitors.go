package report

import (
	"cmp"
	"fmt"
	"html/template"
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/reports"
	"github.com/seatrial/seatrial/reports/internal/page"
	"github.com/seatrial/seatrial/reports/internal/story"
)

const (
	// outagesInAll is shared evenly among the monitors, each of which shows its longest.
	outagesInAll = 1000
	mostOutages  = 100
	// mostBlamed bounds the outages that one step tells of.
	mostBlamed = 5
)

// watchedGroup is the kind of the entry that a group with monitors has among the actions.
const watchedGroup = "during"

// monitor is an entry of a step's `during`. It has a row of its own in the timeline, under that step.
type monitor struct {
	Anchor, Class, Title, Longest, About, Message string

	Sign, Bars template.HTML
	Outages    []outage
	More       int
}

// outage is a time in which a monitor's answers were bad, or in which it did not observe.
type outage struct {
	Text, Batch, Reason string
	Bar                 template.HTML
	// Began is the steps that ran when it began.
	Began []*step
}

// blame is an outage as the step in which it began tells it.
type blame struct{ Anchor, Text string }

// spanGroups gives each group that has monitors the time of the actions in it, which follow it.
func (r *report) spanGroups() {
	for i, group := range r.Actions {
		if group.Kind != watchedGroup {
			continue
		}

		for _, inner := range r.Actions[i+1:] {
			if !stepid.ID(group.ID).Holds(stepid.ID(inner.ID)) {
				break
			}

			if !inner.Ran {
				continue
			}

			if !group.Ran {
				group.Ran = true
				group.Span.From = inner.Span.From
			}

			group.Span.From = min(group.Span.From, inner.Span.From)
			group.Span.To = max(group.Span.To, inner.Span.To)
		}
	}
}

func (r *report) monitors() {
	byID := map[string]*step{}
	count := 0

	for action, shown := range r.steps {
		byID[action.ID] = shown
		count += len(action.Monitors)
	}

	most := min(mostOutages, outagesInAll/max(1, count))

	for _, action := range r.Actions {
		for i, seen := range action.Monitors {
			if owner := r.steps[action]; owner != nil {
				drawn := r.monitor(action, seen)
				drawn.Anchor = fmt.Sprintf("%s-monitor-%d", owner.Anchor, i+1)

				r.addOutages(drawn, action, seen, most, byID)
				owner.Monitors = append(owner.Monitors, drawn)
			}
		}
	}
}

func (r *report) monitor(action *story.Action, seen reports.Monitor) *monitor {
	status := seen.Status
	if action.Status == page.Running {
		status = page.Running
	}

	drawn := &monitor{
		Class: page.Class(status), Sign: sign(status), Title: plain.Line(seen.Description, 200), Message: cut(plain.Text(seen.Message), 1<<10),
		About: plain.Line(fmt.Sprintf("Monitor of step %s at %s · an outage may last %s", action.ID, seen.Source, story.Seconds(seen.MaxOutage)), 300),
	}

	switch {
	case len(seen.Outages) > 0:
		drawn.Longest = "down for " + story.Seconds(seen.LongestOutage)
	case len(seen.Gaps) > 0:
		drawn.Longest = "partly unobserved"
	case status == events.Passed:
		drawn.Longest = "no outage"
	}

	if status.Bad() || len(seen.Outages)+len(seen.Gaps) > 0 {
		drawn.Class += " notable"
	}

	if seen.Tries > 0 || status == page.Running {
		drawn.Bars = bar(story.Span{To: r.Length}, action.Span, "passed wait")
	}

	return drawn
}

func (r *report) addOutages(drawn *monitor, action *story.Action, seen reports.Monitor, most int, byID map[string]*step) {
	whole := story.Span{To: r.Length}
	outages := longest(seen.Outages, most)
	gaps := longest(seen.Gaps, most)
	drawn.More = seen.Omitted + len(seen.Outages) - len(outages) + len(seen.Gaps) - len(gaps)

	for _, gap := range gaps {
		drawn.Bars += bar(whole, spanOf(gap), "gap")
		drawn.Outages = append(drawn.Outages, describeOutage("Not observed", gap, bar(action.Span, spanOf(gap), "gap")))
	}

	for _, one := range outages {
		class := "outage failed"
		if seen.MaxOutage > 0 && one.Duration <= seen.MaxOutage && !one.Open {
			class = "outage tolerated"
		}

		mark := bar(whole, spanOf(one), class)
		told := describeOutage("Down", one, bar(action.Span, spanOf(one), class))

		for _, id := range one.Steps {
			if began := byID[id]; began != nil {
				told.Began = append(told.Began, began)
				began.blame(drawn, told, mark)
			}
		}

		drawn.Bars += mark
		drawn.Outages = append(drawn.Outages, told)
	}
}

func (s *step) blame(by *monitor, told outage, mark template.HTML) {
	if len(s.Blames) == mostBlamed {
		return
	}

	if len(s.Blames) == 0 {
		s.Class += " notable"
	}

	text := by.Title + ": " + told.Text
	if told.Batch != "" {
		text += ", in the batch of " + told.Batch
	}

	s.Bars += mark
	s.Blames = append(s.Blames, blame{by.Anchor, text})
}

func describeOutage(word string, one reports.Outage, bar template.HTML) outage {
	length := story.Seconds(one.Duration)
	if one.Open {
		length = "at least " + length
	}

	text := fmt.Sprintf("%s for %s", word, length)
	if one.Host != "" {
		text += " from " + plain.Line(one.Host, 80)
	}

	return outage{
		Text: text + ", " + story.Seconds(one.At) + " into the run", Bar: bar,
		Batch: plain.Line(plain.Some(one.Batch, 3), 120), Reason: plain.Line(one.Reason, 200),
	}
}

// longest returns the longest so many, in the order of their starts.
func longest(all []reports.Outage, most int) []reports.Outage {
	kept := slices.SortedStableFunc(slices.Values(all), func(a, b reports.Outage) int { return cmp.Compare(b.Duration, a.Duration) })
	kept = kept[:min(len(kept), most)]

	slices.SortStableFunc(kept, func(a, b reports.Outage) int { return cmp.Compare(a.At, b.At) })

	return kept
}

func spanOf(one reports.Outage) story.Span {
	from := time.Duration(one.At * float64(time.Second))

	return story.Span{From: from, To: from + time.Duration(one.Duration*float64(time.Second))}
}
