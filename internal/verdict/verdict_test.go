package verdict_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/verdict"
)

type story = []events.Event

var (
	check   = events.Planned{ID: "verify.1", Phase: "verify", Kind: "cmd", Verifies: true}
	rollout = []events.Planned{{ID: "verify.1", Phase: "verify", Rolling: true}, {ID: "verify.1.1", Phase: "verify", Kind: "cmd", OnBatch: true, Verifies: true}}
)

func begins(step string, hosts ...string) story {
	return story{{Type: events.StepStarted, Step: step, Hosts: hosts}}
}

func tried(step, host string, ended events.Event) story {
	ended.Type = events.TryEnded
	ended.Step = step
	ended.Host = host

	return story{{Type: events.TryStarted, Step: step, Host: host, Try: 1}, ended}
}

func passes(step, host string) story {
	return tried(step, host, events.Event{Status: events.Passed, ExitCode: new(0)})
}

func ends(step string, status events.Status) story {
	return story{{Type: events.StepEnded, Step: step, Status: status}}
}

// judge has the run claim a pass, whatever came before.
func judge(rules int, steps []events.Planned, parts ...story) verdict.Verdict {
	state := &events.State{}
	state.Apply(events.Event{Type: events.RunStarted, Run: &events.Run{Rules: rules, Steps: steps}})

	for _, event := range slices.Concat(parts...) {
		state.Apply(event)
	}

	state.Apply(events.Event{Type: events.RunEnded, Status: events.Passed})

	return verdict.Of(state)
}

func TestARunsWordForAPassCountsForNothing(t *testing.T) {
	const id = "verify.1"

	start := slices.Concat(begins(id, "a", "b"), passes(id, "a"))
	passed := ends(id, events.Passed)
	fails := tried(id, "b", events.Event{Status: events.Failed})
	reset := story{{Type: events.StepsReset, Steps: []string{id}}}
	isOff := tried(id, "b", events.Event{Status: events.Skipped, Excuse: events.PoweredOff})

	for want, parts := range map[string][]story{
		"nothing shows that it ran":      nil,
		"b: nothing shows that it ran":   {start, passed},
		"b: its command gave no exit":    {start, tried(id, "b", events.Event{Status: events.Passed}), passed},
		"b: it was skipped for no":       {start, tried(id, "b", events.Event{Status: events.Skipped}), passed},
		"b: it did not pass":             {start, fails, passed},
		"did not come to its end":        {start, passes(id, "b")},
		"b: it failed, and was then":     {start, fails, reset, start, isOff, passed},
		"b: it failed, and was then ski": {start, fails, reset, {{Type: events.StepStarted, Step: id, Hosts: []string{"a"}, Excused: map[string]events.Excuse{"b": events.Forgotten}}}, passes(id, "a"), passed},
		": it failed, and was then":      {start, fails, reset, {{Type: events.StepEnded, Step: id, Status: events.Skipped, Excuse: events.ByFlag}}},
	} {
		judged := judge(events.Rules, []events.Planned{check}, parts...)

		assert.Equal(t, events.Failed, judged.Status, want)
		assert.Contains(t, judged.Message, want)
		assert.NotEqual(t, events.Passed, judged.Actions[0].Status, want)

		assert.Equal(t, events.Passed, judge(0, []events.Planned{check}, parts...).Status, "a run of the first release keeps its verdict")
	}

	for name, parts := range map[string][]story{
		"evidence":          {start, passes(id, "b"), passed},
		"an excuse":         {start, isOff, passed},
		"a cleared failure": {start, fails, reset, start, passes(id, "b"), reset, start, isOff, passed},
		"a host taken out":  {start, fails, reset, begins(id, "a"), passes(id, "a"), passed},
	} {
		judged := judge(events.Rules, []events.Planned{check}, parts...)

		assert.Equal(t, events.Passed, judged.Status, name)
		assert.Empty(t, judged.Caveats, name)
	}
}

func TestARollingActionOwesEveryBatch(t *testing.T) {
	const group, id = "verify.1", "verify.1.1"

	cut := story{{Type: events.BatchStarted, Step: group, Batches: [][]string{{"a"}, {"b"}}}}
	next := story{{Type: events.BatchStarted, Step: group, Batch: 1}}
	on := func(host string) story {
		return slices.Concat(begins(id, host), passes(id, host), ends(id, events.Passed))
	}

	assert.Equal(t, events.Passed, judge(events.Rules, rollout, cut, on("a"), next, on("b")).Status)
	assert.Contains(t, judge(events.Rules, rollout, cut, on("a")).Message, "it ran in 1 of 2 batches")
	assert.Equal(t, events.Failed, judge(events.Rules, rollout, cut, next, on("b")).Status)

	tolerated := story{{Type: events.StepEnded, Step: group, Status: events.Tolerated, Excuse: events.BySkipFail}}
	judged := judge(events.Rules, rollout, cut, on("a"), tolerated)

	assert.Equal(t, events.Passed, judged.Status)
	assert.Equal(t, verdict.Obligation{Host: "b", Status: events.NotRun, Excuse: events.BySkipFail}, judged.Actions[0].Hosts[1])
}

func TestCleanupInVerifyVerifiesNothing(t *testing.T) {
	steps := []events.Planned{{ID: "verify.1", Phase: "verify"}, {ID: "verify.1.finally.1", Phase: "verify", Kind: "cmd"}}
	id := steps[1].ID

	judged := judge(events.Rules, steps, begins(id, "a"), passes(id, "a"), ends(id, events.Passed))

	assert.Equal(t, []string{events.Unverified}, judged.Caveats)
}
