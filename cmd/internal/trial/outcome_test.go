package trial

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/reports"
)

func TestSignaturesMayDifferOnlyByTheNameOfTheBuild(t *testing.T) {
	const message = "exit code 1, expected 0"

	failureOf := func(value, description, line string) Failure {
		step := reports.Step{ID: "1", Status: events.Failed, Description: description, Message: message, Cause: &reports.Cause{Line: line, Signature: value}}

		return OutcomeOf(&reports.Result{Status: events.Failed, Steps: []reports.Step{step}}, "", value).Failures[0]
	}

	assert.True(t, failureOf("jammy", "Install", "no package for jammy").Is(failureOf("noble", "Install", "no package for noble")))
	assert.True(t, failureOf("jammy", "Install jammy", message).Is(failureOf("noble", "Install noble", message)))

	// Here the signatures tell what the line does not, such as the function.
	assert.False(t, failureOf("jammy", "Install", "panic: nil map").Is(failureOf("noble", "Install", "panic: nil map")))
	assert.False(t, failureOf("jammy", "Install jammy", "panic: nil map").Is(failureOf("noble", "Install noble", "panic: nil map")))
}
