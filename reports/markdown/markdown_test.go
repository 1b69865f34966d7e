package markdown_test

import (
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/cmd/benchreports/madeup"
	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/reports/markdown"
)

func summary(t *testing.T, run madeup.Run) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, run.Write(dir))
	var text strings.Builder
	require.NoError(t, markdown.Write(&text, dir))
	return text.String()
}

func TestASummaryLeadsWithTheFirstRealFailure(t *testing.T) {
	assert.Equal(t, strings.ReplaceAll(`## ✕ Failed: deploy

Step verify.1 “Pods” failed on a, b.

| Started | Took | Underlay | Steps | Labels |
|---|---|---|---|---|
| 2026-03-02 02:00 UTC | 3s | rack | 2 failed, 1 tolerated | build=7 |

**Caveat:** reused (the lab was up before the run).

**Cause:** none is ready

**What broke, at deploy.yaml:14**

'''
none is ready
'''

**Last output of a, b**

'''
waiting
gave up
'''

**Also failed**

- step verify.2 “Nodes”: one is gone

**Worth a look**

- step 1 “Reboot”. Tolerated: it hung

`, "'", "`"), summary(t, madeup.Run{
		Started: time.Date(2026, 3, 2, 2, 0, 0, 0, time.UTC), Labels: map[string]string{"build": "7"}, Caveats: []string{"reused"},
		Steps: []madeup.Step{
			{Description: "Reboot", Status: events.Tolerated, Message: "it hung"},
			{Description: "Pods", Phase: "verify", Hosts: []string{"a", "b"}, Status: events.Failed, Message: "none is ready", Output: "waiting\ngave up\n"},
			{Description: "Nodes", Phase: "verify", Status: events.Failed, Message: "one is gone"},
		},
	}))
}

func TestASummaryNamesItsCell(t *testing.T) {
	text := summary(t, madeup.Run{Variant: map[string]string{"os": "noble"}, Steps: []madeup.Step{{Description: "Test"}}})

	assert.Contains(t, text, "Passed: deploy (os=noble)\n")
}

func TestUsersTextStaysText(t *testing.T) {
	const noisy = "<script>x</script> [link](url) a|b @all\n````\n# heading \x1b[31mred\x00\xff"
	text := summary(t, madeup.Run{Scenario: noisy, Underlay: noisy, Labels: map[string]string{"k": noisy}, Steps: []madeup.Step{
		{Description: noisy, Status: events.Tolerated, Message: noisy},
		{Description: noisy, Status: events.Failed, Message: noisy, Output: noisy},
	}})
	assert.True(t, utf8.ValidString(text))
	assert.False(t, strings.ContainsAny(text, "\x00\x1b"))
	parts := strings.Split(text, "\n`````\n")
	require.Len(t, parts, 5, "the message and the output, each in a fence longer than what it holds")
	for i, part := range parts {
		for _, markup := range []string{"<script>", "[link]", "a|b", "@all", "````", "\n# heading"} {
			assert.Equal(t, i%2 == 1, strings.Contains(part, markup), "%q in %q", markup, part)
		}
	}
}

func TestASummaryFitsOnACIPage(t *testing.T) {
	var run madeup.Run
	for i := range 200 {
		run.Steps = append(run.Steps, madeup.Step{Description: fmt.Sprint(i), Phase: "verify", Status: events.Failed, Message: strings.Repeat("<", 2<<10)})
	}
	text := summary(t, run)
	assert.Less(t, len(text), 100<<10)
	assert.Contains(t, text, "- and 179 more")
}
