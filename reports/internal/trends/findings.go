package trends

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/reports/internal/runs"
	"github.com/seatrial/seatrial/reports/internal/story"
)

const mostFindings = 20

// Section is the findings of one sort. More counts those that were left out.
type Section struct {
	Title    string
	Status   events.Status
	Findings []Finding
	More     int
}

// Finding is something to know about a step.
type Finding struct {
	Step, Text, Detail string
	// Run shows it best, and StepID is the step's id in that run. StepID is empty for a finding about a whole run.
	Run    *Run
	StepID string
}

// Sections returns what stands out, the worst first.
func (s *Series) Sections() []*Section {
	failing, tolerated := &Section{Title: "Failing", Status: events.Failed}, &Section{Title: "Tolerated, and always failing", Status: events.Tolerated}
	retryOnly, flaky := &Section{Title: "Passing only on a retry", Status: events.Tolerated}, &Section{Title: "Unsteady", Status: events.Tolerated}
	slower := &Section{Title: "Getting slower", Status: events.Skipped}
	for _, step := range s.Steps {
		if step.Removed {
			continue
		}
		switch failure := step.Failing(); {
		case step.AlwaysTolerated:
			tolerated.append(s.finding(step, hasFailed, "failed in "+all(step.Ran, "run"), failure.reason()))
		case failure != nil:
			failing.append(s.finding(step, hasFailed, failure.since(&s.Runs[len(s.Runs)-1]), failure.reason()))
		case step.OnlyOnRetry:
			retryOnly.append(s.finding(step, hasPassed, "needed a retry in "+all(step.Passed, "passing run"), ""))
		case step.PassedOnRetry > 0 || len(step.Failures) > 1:
			text := fmt.Sprintf("of %s, %d failed and %d passed on a retry", plain.Count(step.Ran, "run"), step.Ran-step.Passed, step.PassedOnRetry)
			flaky.append(s.finding(step, hadTrouble, text, ""))
		}
		if split := len(step.Durations) - min(recentPasses, len(step.Durations)/2); step.Trend > 0 {
			if before, now := runs.Median(step.Durations[:split]), runs.Median(step.Durations[split:]); IsSlower(before, now) {
				text := fmt.Sprintf("from %s to %s (%s)", story.Seconds(before), story.Seconds(now), step.Change())
				slower.append(s.finding(step, hasPassed, text, ""))
			}
		}
	}

	failingCases, unsteadyCases := s.caseSections()

	var sections []*Section
	for _, section := range []*Section{failing, s.causeSection(), failingCases, tolerated, retryOnly, flaky, unsteadyCases, s.outageSection(), slower} {
		if len(section.Findings) > 0 {
			sections = append(sections, section)
		}
	}
	return sections
}

func all(count int, noun string) string {
	if count == 1 {
		return "its only " + noun
	}
	return "all " + plain.Count(count, noun)
}

func (s *Section) append(finding Finding) {
	if len(s.Findings) == mostFindings {
		s.More++

		return
	}

	s.Findings = append(s.Findings, finding)
}

func hasPassed(outcome *Outcome) bool { return outcome.Status == events.Passed }

func hasFailed(outcome *Outcome) bool {
	return outcome.Status == events.Failed || outcome.Status == events.Error || outcome.Status == events.Tolerated
}

func hadTrouble(outcome *Outcome) bool { return hasFailed(outcome) || outcome.Tries > 1 }

// finding points at the latest run in which the step shows what was found.
func (s *Series) finding(step *Step, shows func(*Outcome) bool, text, detail string) Finding {
	finding := Finding{Step: stepName(step.ID, step.Description), Text: text, Detail: detail}

	for i, outcome := range slices.Backward(step.Outcomes) {
		if outcome != nil && shows(outcome) {
			finding.Run = &s.Runs[i]
			finding.StepID = outcome.ID

			break
		}
	}

	return finding
}

func stepName(id, description string) string { return plain.Line(id+" "+description, 120) }

func (f *Failure) reason() string {
	if f.Cause == nil {
		return f.Message
	}

	return f.Cause.Line
}

func (f *Failure) since(latest *Run) string {
	text := fmt.Sprintf("since %s, %s in a row", f.BeganIn, plain.Count(f.Runs, "run"))
	if f.BeganIn == latest {
		text = "new in " + latest.String()
	} else if f.Runs == 1 {
		text = fmt.Sprintf("in %s, and not run since", f.BeganIn)
	}
	if f.Status != events.Failed {
		text = story.Word(f.Status) + " " + text
	}
	if f.Cause != nil && f.causeBeganIn != f.BeganIn {
		text += "; for this cause since " + f.causeBeganIn.String()
	}
	if f.PassedIn == nil {
		return text + "; it has never passed"
	}
	return text + "; last passed in " + f.PassedIn.String()
}

// String names a run by its folder, and by the labels that are not those of its cell.
func (r *Run) String() string {
	labels := maps.Clone(r.Labels)
	maps.DeleteFunc(labels, func(key, _ string) bool { return r.variant[key] != "" })

	if len(labels) == 0 {
		return plain.Line(r.Name, 200)
	}

	return plain.Line(r.Name+" ("+strings.Join(story.Labels(labels), ", ")+")", 200)
}

// Rate returns the pass rate in words. It says 100% only if all passed.
func (r *Record) Rate() string {
	if r.Ran == 0 {
		return ""
	}
	return fmt.Sprintf("%d%%", 100*r.Passed/r.Ran)
}

// Usual returns the median in words.
func (r *Record) Usual() string {
	if len(r.Durations) == 0 {
		return ""
	}
	return story.Seconds(r.Median)
}

// Change returns the trend in words.
func (r *Record) Change() string {
	if r.Trend == 0 {
		return ""
	}
	return fmt.Sprintf("%+d%%", int(math.Round(100*(r.Trend-1))))
}

// Summary says in one line how the series has done.
func (s *Series) Summary() string {
	text := fmt.Sprintf("%d of %s passed (%s)", s.Passed, plain.Count(s.Ran, "run"), s.Rate())
	if s.Usual() != "" {
		text += "; a pass takes " + s.Usual()
	}
	if s.Trend != 0 {
		text += ", lately " + s.Change()
	}
	return text
}
