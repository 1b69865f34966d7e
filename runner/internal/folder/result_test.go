package folder

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/reports"
)

func TestTheResultIsTheSameJSONHoweverItIsWritten(t *testing.T) {
	const lookalike = "\n      \"cases\": [\n\n      ]"

	result := &reports.Result{
		Labels: map[string]string{"cases": lookalike},
		Steps: []reports.Step{
			{ID: "1", Message: lookalike},
			{ID: "2", Cases: []reports.TestCase{{Name: lookalike}, {Name: "<b>"}}},
			{ID: "3", Cases: []reports.TestCase{{Name: "c"}}},
		},
	}

	var written strings.Builder
	require.NoError(t, writeResult(&written, result))

	whole, err := json.Marshal(result)
	require.NoError(t, err)
	assert.JSONEq(t, string(whole), written.String())
}
