package shell

import (
	"slices"

	"github.com/seatrial/seatrial/internal/pattern"
	"github.com/seatrial/seatrial/internal/saltout"
	"github.com/seatrial/seatrial/internal/shellscript"
	"github.com/seatrial/seatrial/steps"
)

const emptyExpectation = "expect.stdout is empty, so any output passes; for no output, write '\\A\\z'"

// verifier is a review that knows whether its step is a check.
type verifier interface{ Verifies() bool }

func (c *command) advise(r steps.Review) {
	adviseOnSleep(r, c.Cmd)

	if advice := saltout.Advice(c.Cmd); advice != "" {
		r.Advisef("cmd", "%s", advice)
	}

	switch {
	case c.expectsNothing():
		r.Advisef("expect.stdout", "%s", emptyExpectation)
	case c.stdout != nil && pattern.MatchesAnything(c.stdout):
		r.Advisef("expect.stdout", "expect.stdout: %q matches any output, even none", c.Expect.Stdout)
	}

	if review, knows := r.(verifier); knows && review.Verifies() && c.restsOnExitCode() {
		c.adviseOnExitCode(r)
	}
}

// expectsNothing is most often a template's value that came out empty.
func (c *command) expectsNothing() bool {
	return c.Expect.Stdout == ""
}

// restsOnExitCode holds where nothing judges a report or the output, or keeps it for a later check, and 0 is a pass.
func (c *command) restsOnExitCode() bool {
	usesOutput := c.stdout != nil || len(c.FailOn) > 0 || c.Capture != "" || c.JUnit != nil

	return !usesOutput && slices.Contains(c.Expect.Exit, 0)
}

func (c *command) adviseOnExitCode(r steps.Review) {
	if weakness := shellscript.Weakness(c.Cmd, c.Shell); weakness != "" {
		r.Advisef("cmd", "%s", weakness)
	}

	if slices.Contains(c.Expect.Exit, 1) && shellscript.IsTest(c.Cmd) {
		r.Advisef("expect.exit", "this check passes whatever its test finds, since expect.exit takes both 0 and 1")
	}
}
