package remote

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// runTwoAndDie returns the ledger of a runner that ran the jobs a and b.
func (m *machine) runTwoAndDie() string {
	first := m.process()

	for _, id := range []string{"a", "b"} {
		_, err := m.run(first, id, Command{Script: counted})
		require.NoError(m.t, err)
	}

	require.NoError(m.t, first.ledger.Close())

	return m.read("jobs.jsonl")
}

func TestALedgerCutAnywhereIsRefused(t *testing.T) {
	m := newMachine(t)
	whole := m.runTwoAndDie()

	for size := range len(whole) {
		require.NoError(t, os.WriteFile(m.path("jobs.jsonl"), []byte(whole[:size]), 0o600))

		_, err := OpenLedger(m.path("jobs.jsonl"))
		require.ErrorContains(t, err, "is damaged: expected 3 lines", size)
	}
}

func TestJobsThatLedgerAndCounterHaveLostAreFoundOnTheHost(t *testing.T) {
	m := newMachine(t)
	lines := strings.SplitAfter(m.runTwoAndDie(), "\n")

	for kept := 1; kept <= 3; kept++ {
		require.NoError(t, os.WriteFile(m.path("jobs.jsonl"), []byte(strings.Join(lines[:kept], "")), 0o600))
		require.NoError(t, os.Remove(m.path("jobs.jsonl.count")))
		resumed := m.process()

		for _, id := range []string{"b", "a"} {
			text, err := m.run(resumed, id, Command{Script: counted})

			require.NoError(t, err)
			assert.Equal(t, "own\n", text)
		}

		assert.Equal(t, "x\nx\n", m.read("runs"))
		require.NoError(t, resumed.ledger.Close())
	}
}

func TestAJobOfTheFirstReleaseIsAttachedTo(t *testing.T) {
	m := newMachine(t)
	first := m.process()
	j := m.recordOnly(first, "old", false)
	require.NoError(t, first.ledger.Close())

	// That release wrote no boot in the claim, and no start mark in the output.
	require.NoError(t, os.WriteFile(j.path(), []byte("claimed\npid 1 1 1\nexit 4\n"), 0o600))
	require.NoError(t, os.WriteFile(j.path()+".1", []byte("old output\n\x01"+j.endMark()+" 4\n"), 0o600))

	var text strings.Builder
	code, err := m.process().Run(t.Context(), "old", Command{Script: counted, Stdout: &text})

	require.NoError(t, err)
	assert.Equal(t, 4, code)
	assert.Equal(t, "old output\n", text.String())
	assert.Empty(t, m.read("runs"))
}

func TestARequestOfAnEarlierProcessThatArrivesLateDoesNotRunAgain(t *testing.T) {
	for name, marked := range map[string]bool{"this release": true, "the first release": false} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			first := m.process()
			late := m.recordOnly(first, "job", marked)
			require.NoError(t, first.ledger.Close())

			text, err := m.run(m.process(), "job", Command{Script: counted})
			m.deliverLate(late)

			require.NoError(t, err)
			assert.Equal(t, "own\n", text)
			assert.Equal(t, "x\n", m.read("runs"))
		})
	}
}

func TestOnlyADeadRunsCommandsAreEnded(t *testing.T) {
	m := newMachine(t)
	first := m.process()

	_, err := m.run(first, "daemon", Command{Script: "sleep 600 & echo $! >daemon"})
	require.NoError(t, err)

	m.launch(first, "long", "trap 'echo ended >ended; exit 0' TERM; echo $$ >started; sleep 600 & wait")
	late := m.recordOnly(first, "late", true)
	orphans := ReadOrphans(m.path("jobs.jsonl"))

	require.NoError(t, orphans.End(t.Context(), m.host(), false))
	assert.Empty(t, m.read("ended"), "its run lives")

	require.NoError(t, first.ledger.Close())
	require.NoError(t, orphans.End(t.Context(), m.host(), false))
	m.deliverLate(late)

	assert.Equal(t, "ended\n", m.read("ended"))
	assert.Empty(t, m.read("runs"))

	resumed := m.process()

	_, err = m.run(resumed, "long", Command{})
	require.ErrorContains(t, err, "was killed, at a timeout or by a later run, and then exited with 0")

	text, err := m.run(resumed, "", Command{Script: "kill $(cat daemon) && echo it lived"})
	require.NoError(t, err)
	assert.Equal(t, "it lived\n", text)
}

func TestMuchOutputInBurstsArrivesWhole(t *testing.T) {
	m := newMachine(t)
	script := "{ echo first; sleep 0.7; seq 1500; sleep 0.6; seq 200000; sleep 0.6; echo few; sleep 0.6; seq 400000; } | tee copy"

	text, err := m.run(m.process(), "", Command{Script: script})

	require.NoError(t, err)
	assert.True(t, text == m.read("copy"))
}
