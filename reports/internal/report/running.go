package report

import (
	"fmt"
	"slices"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/reports/internal/page"
	"github.com/seatrial/seatrial/reports/internal/story"
)

const mostRunning = 5

// restate gives the story the states that only pages have. The journal alone cannot tell a run that goes on from one that crashed.
func (r *report) restate() {
	for _, action := range r.Actions {
		if action.Status == events.NotRun && slices.ContainsFunc(action.Lanes, hasPassed) {
			action.Status = page.Partly
		}
	}

	if !r.Live || !r.Crashed {
		return
	}

	lastEvent := r.Length
	r.Length += max(0, r.Served.Quiet)
	r.Status = page.Running

	if r.LabUp == lastEvent && !slices.ContainsFunc(r.Actions, func(a *story.Action) bool { return a.Ran }) {
		r.LabUp = r.Length
	}

	for _, action := range r.Actions {
		if action.Status == events.Interrupted && action.Span.To == lastEvent {
			r.keepRunning(action)
		}
	}
}

func hasPassed(lane *story.Lane) bool { return lane.Status == events.Passed }

func (r *report) keepRunning(action *story.Action) {
	action.Status = page.Running
	action.Span.To = r.Length
	action.Duration = action.Span.Length().Seconds()

	for i, host := range action.Hosts {
		if host.Status == events.Interrupted {
			action.Hosts[i].Status = page.Running
		}
	}

	for _, lane := range action.Lanes {
		if last := lane.Last(); last != nil && last.Status == events.Interrupted {
			lane.Status = page.Running
			last.Status = page.Running
			last.To = r.Length
		}
	}
}

func (r *report) running() []*story.Action {
	return slices.DeleteFunc(slices.Clone(r.Actions), func(a *story.Action) bool { return a.Status != page.Running || a.Kind == watchedGroup })
}

// progress is the headline of a run that goes on.
func (r *report) progress() string {
	counts := r.Counts()
	all := 0

	for _, count := range counts {
		all += count
	}

	ended := all - counts[events.NotRun] - counts[page.Running] - counts[page.Partly]
	text := fmt.Sprintf("%d of %s done", ended, plain.Count(all, "step"))

	if failed := len(r.Failures()); failed > 0 {
		text += fmt.Sprintf(", and %d failed", failed)
	}

	switch running := r.running(); {
	case len(running) > 0:
		return fmt.Sprintf("%s. Now at %s.", text, running[0].Name())
	case r.LabUp == r.Length:
		return "The lab is coming up."
	default:
		return text + "."
	}
}

// present shows the latest words of the steps that are running.
func (r *report) present() {
	running := r.running()

	for _, action := range running[:min(len(running), mostRunning)] {
		now := &failure{Status: page.Running, Step: r.steps[action]}

		for _, lane := range action.Lanes[:min(len(action.Lanes), mostOutputs)] {
			try := lane.Last()
			if try == nil {
				continue
			}

			if len(try.Waits) > 0 {
				now.Message = "Waiting: " + try.Waits[len(try.Waits)-1].What
			}

			if text, _ := r.files.Tail(try.Log, 8<<10); text != "" {
				now.Excerpts = append(now.Excerpts, r.quote("Latest output of "+laneName(action, lane), try.Log, plain.LastLines(text, suspectLines)))
			}
		}

		r.Now = append(r.Now, now)
	}
}
