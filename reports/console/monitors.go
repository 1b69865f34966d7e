package console

import (
	"fmt"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
)

// showSight tells of an outage, of its end and of a gap. The first good answer is no news.
func (c *Console) showSight(step *events.Step, event events.Event) {
	if event.Message == "" || event.Sight == nil || event.Sight.Monitor >= len(step.Monitors) {
		return
	}

	what := map[events.Type]string{events.MonitorDown: "down: ", events.MonitorGap: "a gap: "}[event.Type]
	description := plain.Line(step.Monitors[event.Sight.Monitor].Description, 100)

	c.note(yellow, event, fmt.Sprintf("monitor %q: %s%s", description, what, event.Message))
}
