package trends

import (
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/reports/internal/runs"
	"github.com/seatrial/seatrial/reports/internal/story"
)

const (
	// shownOutages is of how many of the latest runs a finding gives the outage.
	shownOutages = 8
	// outageNoise is the growth, in seconds, that a monitor's own pace can explain.
	outageNoise = 0.2
)

// Monitor is how an entry of a step's during has done.
type Monitor struct {
	Description string `json:"description"`
	// Allowed is its latest max_outage.
	Allowed float64 `json:"max_outage_s"`
	// Longest has the longest outage of each run in which it watched, in the series' order.
	Longest []float64 `json:"longest_outages_s"`
	// Growing compares the latest runs with those before them, as the trend of durations does.
	Growing bool `json:"growing"`

	last   *Run
	stepID string
	// isCurrent is set where it watched the last time that the step had any monitor.
	isCurrent bool
}

func (s *Step) followMonitors(all []Run) {
	var last *Run

	for i, outcome := range s.Outcomes {
		if outcome == nil || outcome.Details == nil {
			continue
		}

		for _, watch := range outcome.Details.Watches {
			last = &all[i]
			s.monitorFor(watch.Description, last).add(last, outcome.ID, watch)
		}
	}

	for _, monitor := range s.Monitors {
		monitor.isCurrent = monitor.last == last

		if len(monitor.Longest) > 1 {
			before, lately := monitor.medians()
			monitor.Growing = lately >= 1.25*before && lately-before >= outageNoise
		}
	}
}

// monitorFor keeps two monitors of one description apart by their order.
func (s *Step) monitorFor(description string, run *Run) *Monitor {
	for _, monitor := range s.Monitors {
		if monitor.Description == description && monitor.last != run {
			return monitor
		}
	}

	monitor := &Monitor{Description: description}
	s.Monitors = append(s.Monitors, monitor)

	return monitor
}

func (m *Monitor) add(run *Run, stepID string, watch runs.Watch) {
	m.Longest = append(m.Longest, watch.Longest)
	m.Allowed = watch.Allowed
	m.last = run
	m.stepID = stepID
}

func (m *Monitor) medians() (before, lately float64) {
	split := len(m.Longest) - min(recentPasses, len(m.Longest)/2)

	return runs.Median(m.Longest[:split]), runs.Median(m.Longest[split:])
}

func (s *Series) outageSection() *Section {
	var growing, others []Finding

	for _, step := range s.Steps {
		for _, monitor := range step.Monitors {
			latest := monitor.Longest[max(0, len(monitor.Longest)-shownOutages):]

			switch {
			case step.Removed || !monitor.isCurrent || slices.Max(latest) == 0:
			case monitor.Growing:
				growing = append(growing, monitor.finding(step, latest))
			default:
				others = append(others, monitor.finding(step, latest))
			}
		}
	}

	section := &Section{Title: "Outages", Status: events.Tolerated}
	for _, finding := range slices.Concat(growing, others) {
		section.append(finding)
	}

	return section
}

func (m *Monitor) finding(step *Step, latest []float64) Finding {
	text := plain.Line(m.Description, 120)

	if m.Growing {
		before, lately := m.medians()
		text += fmt.Sprintf(": GROWING from %s to %s", story.Seconds(before), story.Seconds(lately))
	}

	lengths := make([]string, len(latest))
	for i, length := range latest {
		lengths[i] = story.Seconds(length)
	}

	detail := fmt.Sprintf("the longest, run by run: %s; max_outage is %s", strings.Join(lengths, ", "), story.Seconds(m.Allowed))

	return Finding{Step: stepName(step.ID, step.Description), Text: text, Detail: detail, Run: m.last, StepID: m.stepID}
}
