package console

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/events"
)

// started returns a console on which the step 2.1 has begun on the host a.
func started(t *testing.T) (*Console, *strings.Builder) {
	out := &strings.Builder{}

	screen := New(out, t.TempDir())
	screen.Close() // nothing but the test writes to out

	plan := []events.Planned{{ID: "2", Phase: "steps"}, {ID: "2.1", Phase: "steps", Kind: "cmd", Description: "Install", Tries: 1}}

	screen.Show(events.Event{Type: events.RunStarted, Run: &events.Run{Scenario: "shop", Variant: map[string]string{"os": "noble"}, Steps: plan}})
	screen.Show(events.Event{Type: events.StepStarted, Step: "2.1", Hosts: []string{"a"}})
	screen.Show(events.Event{Type: events.TryStarted, Step: "2.1", Host: "a", Try: 1, Log: "a.log"})

	return screen, out
}

func TestTheLiveViewShowsTheLatestLine(t *testing.T) {
	screen, _ := started(t)
	assert.Equal(t, "    a: try 1/1", screen.progress(40)[1])

	for log, want := range map[string]string{
		"one\ntwo\n\n":                          "    a: try 1/1 | two",
		"10%\r\x1b[32m20%\x1b[0m":               "    a: try 1/1 | 20%",
		strings.Repeat("old\n", 9000) + "new\n": "    a: try 1/1 | new",
		strings.Repeat("x", 9000):               "    a: try 1/1 | " + strings.Repeat("x", 22) + "…",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(screen.dir, "a.log"), []byte(log), 0o644))
		assert.Equal(t, want, screen.progress(40)[1])
	}
}

func TestAFailureShowsItsIdAndItsCause(t *testing.T) {
	screen, out := started(t)

	const message = "exit code 1, expected 0"

	screen.Show(events.Event{Type: events.TryEnded, Step: "2.1", Host: "a", Status: events.Failed, Message: message, Clue: events.Clue{Line: "E: no such package"}})
	screen.Show(events.Event{Type: events.StepEnded, Step: "2.1", Status: events.Failed, Message: "a: " + message})

	assert.Contains(t, out.String(), "Running shop [os=noble]:")
	assert.Contains(t, out.String(), "[1/1] start     Install (step 2.1 on a)")
	assert.Contains(t, out.String(), "[1/1] failed    Install (step 2.1, ")
	assert.Contains(t, out.String(), "    cause: E: no such package\n")
}

func TestASuiteShowsItsCases(t *testing.T) {
	screen, out := started(t)

	cases := []events.TestCase{{Name: "good", Status: events.Passed}, {Classname: "c", Name: "bad", Status: events.Failed, Message: "why\ntrace"}}

	for range 12 {
		screen.Show(events.Event{Type: events.Tested, Step: "2.1", Host: "a", Cases: cases})
	}

	screen.Show(events.Event{Type: events.StepEnded, Step: "2.1", Status: events.Failed})

	assert.Contains(t, out.String(), "): 12 cases passed, 12 failed\n")
	assert.Contains(t, out.String(), "    and 2 more, all in junit.xml\n")
	assert.Contains(t, out.String(), "    failed c.bad: why\n")
}
