package stepstest_test

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/labs"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/steps/stepstest"
	"github.com/seatrial/seatrial/underlay"
)

func TestEveryFunctionOfTheEnvIsThere(t *testing.T) {
	for field, value := range reflect.ValueOf(*stepstest.New().Env).Fields() {
		if value.Kind() == reflect.Func {
			assert.False(t, value.IsNil(), field.Name)
		}
	}
}

func TestCommandsRunAsInAStep(t *testing.T) {
	try := stepstest.New(labs.Local(t))
	env := try.Env

	env.Capture("WHERE", "here")
	env.Capture("API_TOKEN", "correct-horse")

	selector, err := scenarios.ParseSelector("${WHERE}")
	require.NoError(t, err)

	hosts, err := env.Select(selector)
	require.NoError(t, err)
	require.Len(t, hosts, 1)

	code, err := env.Run(t.Context(), hosts[0], underlay.Command{Script: "echo $WHERE $API_TOKEN; exit 3"})
	require.NoError(t, err)
	assert.Equal(t, 3, code)
	assert.Equal(t, "here ***\n", try.Record().Log)

	_, err = env.Value("NEVER")
	assert.Error(t, err)
}
