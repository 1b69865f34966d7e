package resume_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/runner/internal/resume"
)

// steps reads "ID=WHAT[:HOW] …". WHAT is the fingerprint, and its first letter the description.
// A capital is a group: R one that retries, and B a rolling one. HOW is its status, or "open".
func steps(text string) (planned []events.Planned, history []events.Event) {
	for word := range strings.FieldsSeq(text) {
		id, rest, _ := strings.Cut(word, "=")
		what, how, _ := strings.Cut(rest, ":")

		step := events.Planned{ID: id, Phase: stepid.Steps, Kind: "probe", Description: what[:1], Fingerprint: what, Tries: 1, Rolling: what[0] == 'B'}
		host := "h"

		if phase, _, _ := strings.Cut(id, "."); phase[0] > '9' {
			step.Phase = phase
		}

		if what[0] <= 'Z' {
			step.Kind = ""
			host = ""
		}

		if what[0] == 'R' {
			step.Tries = 2
		}

		planned = append(planned, step)
		history = append(history, eventsOf(step, host, how)...)
	}

	return planned, history
}

func eventsOf(step events.Planned, host, how string) (all []events.Event) {
	if how == "" {
		return nil
	}

	all = append(all, events.Event{Type: events.TryStarted, Step: step.ID, Host: host, Try: 1})

	if step.Rolling {
		all = append(all, events.Event{Type: events.BatchStarted, Step: step.ID, Batches: [][]string{{"h"}}})
	}

	if how == "open" {
		return all
	}

	return append(all,
		events.Event{Type: events.TryEnded, Step: step.ID, Host: host, Try: 1, Status: events.Status(how)},
		events.Event{Type: events.StepEnded, Step: step.ID, Status: events.Status(how)})
}

func request(before, after string) resume.Request {
	planned, history := steps(before)

	state := &events.State{}
	state.Apply(events.Event{Type: events.RunStarted, Run: &events.Run{Rules: events.Rules, Steps: planned}})

	for _, event := range history {
		state.Apply(event)
	}

	if strings.Contains(before, ":failed") && !strings.Contains(before, ":open") {
		state.Apply(events.Event{Type: events.RunEnded, Status: events.Failed})
	}

	if after != "" {
		planned, _ = steps(after)
	}

	return resume.Request{State: state, Steps: planned}
}

func TestReconcile(t *testing.T) {
	for name, test := range map[string]struct {
		// after is empty where nothing was edited.
		before, after string
		from          stepid.ID
		force         bool
		// fates has one for each step of after, with its key where that is not its id.
		fates, conflict, refusal string
		stale                    int
	}{
		"a crash":   {before: "1=a:passed 2=b:open 3=c", fates: "keep attach keep"},
		"a failure": {before: "1=a:passed 2=b:failed 3=c verify.1=v finally.1=f:passed", fates: "keep reopen keep reset reset"},

		"a crash in verify":  {before: "1=a:passed verify.1=v:passed verify.2=w:open", fates: "keep reset attach"},
		"a crash in a check": {before: "verify.1=G:open verify.1.1=v:passed verify.1.2=w:open verify.1.finally.1=f", fates: "keep keep attach keep"},
		"a step is added while a check runs": {
			before: "1=a:passed verify.1=v:open", after: "1=a 2=n verify.1=v", fates: "keep keep reset", stale: 1,
		},

		"a group":                        {before: "1=G:failed 1.1=a:passed 1.2=b:failed", fates: "reopen keep reopen"},
		"a group that retries":           {before: "1=R:failed 1.1=a:passed 1.2=b:failed", fates: "reopen reset reset"},
		"a group whose finally ran":      {before: "1=G:failed 1.1=a:passed 1.2=b:failed 1.finally.1=f:passed", fates: "reopen reset reset reset"},
		"a group whose finally did not":  {before: "1=G:failed 1.1=a:passed 1.2=b:failed 1.finally.1=f:skipped", fates: "reopen keep reopen reset"},
		"a crash in a finally":           {before: "1=G:open 1.1=a:failed 1.finally.1=f:open", fates: "keep keep attach"},
		"a group that ended, in another": {before: "1=G:failed 1.1=H:passed 1.1.1=a:passed 1.1.finally.1=f:passed 1.2=b:failed", fates: "reopen keep keep keep reopen"},

		"the failed step is edited": {before: "1=a:passed 2=b:failed", after: "1=a 2=b2", fates: "keep reset"},
		"a passed step is edited":   {before: "1=a:passed 2=b:failed", after: "1=a2 2=b", fates: "keep reopen", conflict: "step 1 (a) at  was edited"},
		"a running step is edited":  {before: "1=a:open", after: "1=a2", fates: "attach", conflict: "was edited"},
		"a passed step is removed":  {before: "1=a:passed 2=b:failed", after: "1=b", fates: "reopen(2)", conflict: "was removed"},
		"a skipped step is edited":  {before: "1=a:skipped 2=b:failed", after: "1=a2 2=b", fates: "reset reopen"},

		"a step is put first":             {before: "1=a:passed 2=b:failed", after: "1=n 2=a 3=b", fates: "keep(1r2) keep(1) reopen(2)"},
		"a step is put first, by force":   {before: "1=a:passed 2=b:failed", after: "1=n 2=a 3=b", force: true, fates: "pass over(1r2) keep(1) reopen(2)"},
		"a step is put before a command":  {before: "1=a:open", after: "1=n 2=a", fates: "keep(1r2) attach(1)"},
		"a step is put before an edit":    {before: "1=b:failed", after: "1=n 2=b2", fates: "keep(1r2) reset(1)"},
		"steps are put among like ones":   {before: "1=a:passed 2=b:passed 3=a:failed 4=c", after: "1=n 2=a 3=b 4=m 5=a 6=o 7=c 8=p", fates: "keep(1r2) keep(1) keep(2) keep(4r2) reopen(3) keep keep(4) keep"},
		"a group is put before an edited": {before: "1=G:failed 1.1=a:passed 1.2=b:failed", after: "1=G 1.1=n 2=G 2.1=a 2.2=b2", fates: "keep(1r2) keep(1.1r2) reopen(1) keep(1.1) reset(1.2)"},
		"an ended group grows":            {before: "1=G:passed 1.1=a:passed 2=b:failed", after: "1=G 1.1=a 1.2=n 2=b", fates: "keep keep pass over reopen", conflict: "added to a group that has ended"},
		"passed steps are swapped":        {before: "1=a:passed 2=b:passed 3=c:failed", after: "1=b 2=a 3=c", force: true, fates: "keep(2) pass over(2r2) reopen", conflict: "was removed"},
		"one of two like steps is left":   {before: "1=a:passed 2=b:passed 3=a:failed", after: "1=a", force: true, refusal: "cannot be told"},

		"--from":                       {before: "1=a:passed 2=b:passed 3=c:failed", from: "2", fates: "keep reset reset"},
		"--from an edited step":        {before: "1=a:passed 2=b:open", after: "1=a2 2=b", from: "1", fates: "reset reset", stale: 1},
		"--from in a group that ended": {before: "1=G:passed 1.1=a:passed 1.2=b:passed 2=c:failed", from: "1.2", fates: "reopen keep reset reset"},
		"--from under a finally":       {before: "1=G:passed 1.1=a:passed 1.2=b:passed 1.finally.1=f:passed 2=c:failed", from: "1.2", fates: "reopen reset reset reset reset"},
		"--from in a done rollout":     {before: "1=B:passed 1.1=a:passed 2=c:failed", from: "1.1", refusal: "name the group, 1"},
	} {
		t.Run(name, func(t *testing.T) {
			asked := request(test.before, test.after)
			asked.From = test.from
			asked.Force = test.force

			decision, err := resume.Reconcile(asked)
			if test.refusal != "" {
				require.ErrorContains(t, err, test.refusal)

				return
			}

			require.NoError(t, err)
			assert.Equal(t, test.fates, fatesOf(decision))
			assert.Len(t, decision.Stale, test.stale)
			assert.Equal(t, test.after != "", decision.Edited)

			assert.Equal(t, test.conflict != "", len(decision.Conflicts) > 0, decision.Conflicts)
			assert.Contains(t, strings.Join(decision.Conflicts, "\n"), test.conflict)
		})
	}
}

func fatesOf(decision resume.Decision) string {
	var words []string

	for _, step := range decision.Steps {
		word := string(decision.Fates[step.StableKey()])
		if step.Key != "" {
			word += "(" + step.Key + ")"
		}

		words = append(words, word)
	}

	return strings.Join(words, " ")
}
