package report

import (
	"cmp"
	"html/template"
	"math"
	"slices"
	"time"

	"github.com/seatrial/seatrial/reports/internal/page"
	"github.com/seatrial/seatrial/reports/internal/story"
)

const mostSlowest = 8

// share is a part of the run's time.
type share struct {
	Name, Class string
	Length      time.Duration
	Percent     int
}

type slow struct {
	Step    *step
	Percent int
	Bar     template.HTML
}

// timeSpent gives each moment to one share, so that steps that ran together count once.
func (r *report) timeSpent() {
	ran := slices.DeleteFunc(slices.Clone(r.Actions), func(a *story.Action) bool { return !a.Ran || !a.Needed() || a.Kind == watchedGroup })
	slices.SortStableFunc(ran, func(a, b *story.Action) int { return cmp.Compare(a.Span.From, b.Span.From) })
	byPhase, counted := map[string]time.Duration{}, r.LabUp
	var lost, inSteps time.Duration
	for _, a := range ran {
		fresh := story.Span{From: max(a.Span.From, counted), To: a.Span.To}.Length()
		byPhase[a.Phase] += fresh - min(a.Lost, fresh)
		lost, inSteps, counted = lost+min(a.Lost, fresh), inSteps+fresh, max(counted, a.Span.To)
	}
	for _, s := range []share{
		{Name: "Bringing the lab up", Class: "error", Length: r.LabUp},
		{Name: "Steps", Class: "passed", Length: byPhase["steps"]},
		{Name: "Lost to retries", Class: "retried", Length: lost},
		{Name: "Verify", Class: "interrupted", Length: byPhase["verify"]},
		{Name: "Clean-up steps", Class: "skipped", Length: byPhase["on_failure"] + byPhase["finally"]},
		{Name: "Diagnostics, teardown and the rest", Class: "skipped wait", Length: r.Length - r.LabUp - inSteps},
	} {
		if s.Percent = r.percentOfRun(s.Length); s.Percent > 0 {
			r.Shares = append(r.Shares, s)
		}
	}
	slices.SortStableFunc(ran, func(a, b *story.Action) int { return cmp.Compare(b.Duration, a.Duration) })
	length := func(a *story.Action) time.Duration { return time.Duration(a.Duration * float64(time.Second)) }
	for _, a := range ran[:min(len(ran), mostSlowest)] {
		if part := r.percentOfRun(length(a)); part > 0 {
			r.Slowest = append(r.Slowest, slow{r.steps[a], part, bar(story.Span{To: length(ran[0])}, story.Span{To: length(a)}, page.Class(a.Status))})
		}
	}
}

func (r *report) percentOfRun(part time.Duration) int {
	return int(math.Round(percent(part, r.Length)))
}
