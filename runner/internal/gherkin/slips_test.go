package gherkin_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/runner/internal/gherkin"
	"github.com/seatrial/seatrial/steps"
)

const sound = "Scenario: b\n  When I say \"b\"\n"

// read returns a feature's Scenarios, and all that is said about it.
func read(t *testing.T, text string) ([]gherkin.Scenario, string) {
	t.Helper()
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("f.feature", []byte(text), 0o600))

	grammar := gherkin.NewGrammar([]steps.Kind{{Key: "say", Sentences: []steps.Sentence{{Text: `I say "{say.text}"`}}}})
	problems := &diag.List{}

	all := gherkin.Read("f.feature", "", problems)
	for _, scenario := range all {
		grammar.CheckProse(scenario, problems)
	}

	return all, problems.Error()
}

func outline(sentence string, examples ...string) string {
	return "Feature: F\nScenario Outline: a\n  Then " + sentence + "\n" + strings.Join(examples, "\n")
}

func TestSlipsThatGherkinTakesInSilenceAreNamed(t *testing.T) {
	for _, slip := range []struct{ text, said string }{
		{"Feature: F\n\n  Senario: a\n  When I shout\n" + sound, `f.feature:3: warning: "Senario: a" is read as a description`},
		{"Feature: F\nBackround:\n  Given I shout\n" + sound, "did you mean Background:?"},
		{"Feature: F\nScenario Outlin: a\n" + sound, "did you mean Scenario Outline:?"},
		{"Feature: F\nScenario a\n# note\n  When I say \"a\"\n" + sound, `f.feature:4: warning: "When I say \"a\"" is read as a description`},
		{"Feature: F\nRule: R\n  Test: a\n  When I say \"a\"\n" + sound, "f.feature:4: warning"},
		{outline(`I say "<a>"`, "Examples:", `Then I say "x"`, "| a |", "| 1 |"), "f.feature:5: warning"},
		{outline(`I say "<word>"`, "Examples:", "| wrod |", "| x |"), `f.feature:3: warning: no column of the Examples is named "word", so <word> stays as it is; did you mean "wrod"?`},
		{outline(`I say "<Word>"`, "Examples:", "| word |", "| x |"), `named "Word"`},
		{outline(`I say "<word>"`), `named "word"`},
		{outline(`I say "<a>"`, "Examples:", "| a |", "| 1 |", "Examples:", "| b |", "| 2 |"), `named "a"`},
		{outline(`I say "<a>"`, "| key | <the value> |", "Examples:", "| a |", "| 1 |"), `named "the value"`},
		{outline(`I say "<a>"`, `"""`, "<b>", `"""`, "Examples:", "| a |", "| 1 |"), `named "b"`},
		{outline(`I say "<a>"`, "Examples:", "| a |", "| 1 |", "Examples:", "| 2 |"), "f.feature:7: warning: these Examples have no row"},
	} {
		_, said := read(t, slip.text)
		assert.Contains(t, said, slip.said, slip.text)
	}
}

func TestProseAndBracketsDrawNoWarning(t *testing.T) {
	for _, text := range []string{
		"Feature: F\n  When a node dies, the rest go on.\n  And so on.\n  Note: slow\n  Owner: the lab\n" + sound,
		"Feature: F\nScenario: a\n  Then I say \"<word>\"\n",
		outline(`I say "<a> <none> <b>x</b> sort <in >out"`, "Examples:", "| a | unused |", "| <x> | 2 |"),
	} {
		_, said := read(t, text)
		assert.Empty(t, said, text)
	}
}

func TestThenReachesToTheNextWhen(t *testing.T) {
	all, _ := read(t, "Feature: F\nScenario: a\nGiven a\nAnd b\nThen c\nAnd d\nBut e\nWhen f\nAnd g\n")
	require.Len(t, all, 1)

	checks := ""
	for _, said := range all[0].Sentences {
		if said.Then {
			checks += said.Text
		}
	}
	assert.Equal(t, "cde", checks)
}
