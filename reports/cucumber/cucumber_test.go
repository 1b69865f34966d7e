package cucumber_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/reports"
	"github.com/seatrial/seatrial/reports/cucumber"
)

func TestOnlyTwinsAreRenamed(t *testing.T) {
	result := &reports.Result{}
	for i, scenario := range [][2]string{{"one", "It is"}, {"one", "It is"}, {"one", "it IS"}, {"one", "Other"}, {"two", "It is"}} {
		test := &events.Case{ID: fmt.Sprint(i), Feature: "F", Name: scenario[1], Source: scenario[0] + ".feature:1"}
		result.Steps = append(result.Steps, reports.Step{Case: test, Status: events.Passed})
	}

	var text bytes.Buffer
	require.NoError(t, cucumber.Write(&text, result))

	var features []struct{ Elements []struct{ ID, Name string } }
	require.NoError(t, json.Unmarshal(text.Bytes(), &features))

	var found []string
	for _, feature := range features {
		for _, element := range feature.Elements {
			found = append(found, element.ID+" = "+element.Name)
		}
	}
	assert.Equal(t, []string{"f;it-is = It is", "f;it-is-2 = It is (2)", "f;it-is-3 = it IS", "f;other = Other", "f-2;it-is = It is"}, found)
}
