package reports

import (
	"time"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/verdict"
)

// groupKind is the kind of the entry that a group with during has among the steps.
const groupKind = "during"

// Monitor is the result of an entry of a step's during.
type Monitor struct {
	Description   string   `json:"description"`
	Source        string   `json:"source"`
	Status        Status   `json:"status"`
	Message       string   `json:"message,omitempty"`
	MaxOutage     float64  `json:"max_outage_s"`
	LongestOutage float64  `json:"longest_outage_s"`
	Tries         int      `json:"tries"`
	Outages       []Outage `json:"outages"`
	// Omitted counts the outages that are not listed. None of them is the longest.
	Omitted int `json:"omitted,omitempty"`
	// Gaps are the times in which the monitor saw nothing, as after a crash of the runner.
	Gaps []Outage `json:"gaps,omitempty"`
}

// Outage is a time in which a monitor got no good answer.
type Outage struct {
	// Host is where the tries were made. It is empty for a check that is made once for all its hosts.
	Host  string    `json:"host"`
	Start time.Time `json:"start"`
	// At is the start in seconds of the run's duration, which leaves out the time before a resume.
	At       float64 `json:"at_s"`
	Duration float64 `json:"duration_s"`
	Reason   string  `json:"reason,omitempty"`
	// Steps has the ids of the actions that ran between the last good try and the first bad one, and Batch the hosts of their batch.
	Steps []string `json:"steps,omitempty"`
	Batch []string `json:"batch,omitempty"`
	// Open means that no good answer ended it.
	Open bool `json:"open,omitempty"`
}

func (s *Step) addMonitors(action verdict.Action) {
	if action.Step.IsGroup() {
		s.Kind = groupKind
	}

	for _, monitor := range action.Monitors {
		s.Monitors = append(s.Monitors, Monitor{
			Description: monitor.Description, Source: monitor.Source, Status: monitor.Status, Message: monitor.Message,
			MaxOutage: monitor.MaxOutage, LongestOutage: seconds(monitor.Longest()), Tries: monitor.Tries,
			Outages: outagesOf(monitor.Outages), Omitted: monitor.Omitted, Gaps: outagesOf(monitor.Gaps),
		})
	}
}

func outagesOf(all []events.Outage) []Outage {
	outages := make([]Outage, len(all))

	for i, outage := range all {
		outages[i] = Outage{
			Host: outage.Host, Start: outage.Start.UTC().Truncate(time.Millisecond), At: seconds(outage.At), Duration: seconds(outage.Duration),
			Reason: outage.Reason, Steps: outage.Steps, Batch: outage.Batch, Open: outage.Open,
		}
	}

	return outages
}
