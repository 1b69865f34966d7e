package trial

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/reports"
)

func TestSignaturesMayDifferOnlyByTheNameOfTheBuild(t *testing.T) {
	failureOf := func(value, context, line string) Failure {
		step := reports.Step{ID: "1", Status: events.Failed, Cause: &reports.Cause{Line: line, Context: context, Signature: value}}

		return OutcomeOf(&reports.Result{Status: events.Failed, Steps: []reports.Step{step}}, "", value).Failures[0]
	}

	assert.True(t, failureOf("jammy", "", "no package for jammy").Is(failureOf("noble", "", "no package for noble")))
	assert.True(t, failureOf("jammy", "Install jammy", "no package").Is(failureOf("noble", "Install noble", "no package")))
	assert.True(t, failureOf("jammy", "curl jammy/main/Pack…", "exit code 22").Is(failureOf("oracular", "curl oracular/main/P…", "exit code 22")))
	assert.False(t, failureOf("jammy", "main.load", "panic: nil map").Is(failureOf("noble", "main.save", "panic: nil map")))
}
