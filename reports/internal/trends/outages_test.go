package trends_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/reports"
	"github.com/seatrial/seatrial/reports/internal/runs"
	"github.com/seatrial/seatrial/reports/internal/trends"
)

func TestOutagesThatGrowAreFoundBeforeTheyFail(t *testing.T) {
	var all []*runs.Run

	// In the third run the monitors never watched, which is no outage of 0.
	for i, longest := range []float64{0.4, 0.4, 0, 0.5, 1.2, 1.5, 1.9} {
		tries := int(10 * longest)
		step := reports.Step{ID: "1", Description: "Upgrade", Status: events.Passed, Monitors: []reports.Monitor{
			{Description: "dns", LongestOutage: 3, MaxOutage: 5, Tries: tries},
			{Description: "web", LongestOutage: longest, MaxOutage: 2, Tries: tries},
			{Description: "etcd", Tries: tries},
		}}

		all = append(all, &runs.Run{Name: fmt.Sprint(i), Result: &reports.Result{Status: events.Passed}, Outcomes: runs.OutcomesOf([]reports.Step{step})})
	}

	sections := trends.Of(all, 0)[0].Sections()
	require.Len(t, sections, 1)
	require.Len(t, sections[0].Findings, 2)

	web := sections[0].Findings[0]
	assert.Equal(t, "web: GROWING from 400ms to 1.5s", web.Text)
	assert.Equal(t, "the longest, run by run: 400ms, 400ms, 500ms, 1.2s, 1.5s, 1.9s; max_outage is 2s", web.Detail)
	assert.Equal(t, "6", web.Run.Name)
	assert.Equal(t, "dns", sections[0].Findings[1].Text)
}
