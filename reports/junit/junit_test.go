package junit_test

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/reports"
	"github.com/seatrial/seatrial/reports/junit"
)

// namesOf writes a result, and returns "class/name" for each case.
func namesOf(t *testing.T, result *reports.Result) []string {
	t.Helper()

	var text bytes.Buffer
	require.NoError(t, junit.Write(&text, result))

	var file struct {
		Cases []struct {
			Class string `xml:"classname,attr"`
			Name  string `xml:"name,attr"`
		} `xml:"testsuite>testcase"`
	}
	require.NoError(t, xml.Unmarshal(text.Bytes(), &file))

	var names []string
	for _, c := range file.Cases {
		names = append(names, c.Class+"/"+c.Name)
	}

	return names
}

func resultOf(scenarios ...string) *reports.Result {
	result := &reports.Result{Scenario: "s", Status: events.Passed}
	result.Steps = []reports.Step{{ID: "1", Phase: "steps", Description: "x", Status: events.Passed}}

	for i, name := range scenarios {
		test := &events.Case{ID: fmt.Sprint("scenarios.", i), Name: name}
		result.Steps = append(result.Steps, reports.Step{Case: test, Description: "x", Status: events.Passed})
	}

	return result
}

func TestOnlyTwinsAreRenamed(t *testing.T) {
	names := namesOf(t, resultOf("a", "a", "a (2)", "b", "a\x1b[0m ", "s.steps"))

	assert.Equal(t, []string{"s.steps/1 x", "a/1 x", "a (3)/1 x", "a (2)/1 x", "b/1 x", "a (4)/1 x", "s.steps/1 x (2)"}, names)
}

func TestNamesThatDifferOnlyWhereTheyAreCutStayApart(t *testing.T) {
	long := strings.Repeat("n", 300)
	names := namesOf(t, resultOf(long+"a", long+"b"))

	assert.NotEqual(t, names[1], names[2])
}
