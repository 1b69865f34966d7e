package execute

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/internal/tail"
	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/underlay"
)

// The answers of a condition, as the private state holds them.
const (
	yes = "yes"
	no  = "no"
)

// Exit codes that shells give of their own accord.
const (
	exitSyntax      = 2
	exitCannotRun   = 126
	exitNotFound    = 127
	exitAfterSignal = 128
)

// brokenError is a condition that neither holds nor does not.
type brokenError struct {
	fault    string
	notFound bool
}

func (e brokenError) Error() string {
	return "expected the condition to hold or not, found that it " + e.fault
}

// conditional is an action that gives its condition the same environment as itself.
type conditional interface {
	Condition(script string) underlay.Command
}

// askConditions tries each when over the action, from the outermost in, unless the host has answered it.
func (a *attempt) askConditions(ctx context.Context, host *underlay.Host) (Outcome, error) {
	leftOut := skipped(events.ByWhen, whenDoesNotHold)

	for depth, condition := range a.node.Conditions {
		if _, isConstant := condition.Constant(); isConstant || !a.isAskedOf(condition, host) {
			continue
		}

		leftOut.when.Depth = depth

		answer, err := a.answer(ctx, condition, host)
		broken, isBroken := errors.AsType[brokenError](err)

		switch {
		case isBroken && (broken.notFound || !a.node.Verifies):
			// A command may be missing on some hosts by design, so that is judged once all have answered.
			leftOut.when.NotFound = broken.notFound
			a.warn("the condition in when " + broken.fault)

			return leftOut, nil
		case err != nil:
			return admitted, fmt.Errorf("when: %w", err)
		case answer != yes:
			return leftOut, nil
		}
	}

	return admitted, nil
}

// answer asks a condition once in each of its rounds. Where a check may hang on it, one that
// is broken is not remembered as a no, so that it fails again until it is mended.
func (a *attempt) answer(ctx context.Context, condition *plan.Node, host *underlay.Host) (string, error) {
	step := a.executor.Journal.Step(condition.ID)
	key := fmt.Sprintf("when %s#%d %s %s", step.StableKey(), step.WhenRound, step.Fingerprint, host.Name)

	return a.executor.Private.Values.Remember(key, func() (string, error) {
		answer, err := a.ask(ctx, condition, host, a.prefix+"when"+step.StableKey())

		broken, isBroken := errors.AsType[brokenError](err)
		if !isBroken || a.node.Verifies || a.node.Phase == stepid.Verify {
			return answer, err
		}

		a.warn("the condition in when " + broken.fault)

		return no, nil
	})
}

func (a *attempt) ask(ctx context.Context, condition *plan.Node, host *underlay.Host, job string) (string, error) {
	command := underlay.Command{Script: condition.When}
	if action, ok := a.action.(conditional); ok && condition.ID == a.node.ID {
		command = action.Condition(condition.When)
	}

	code, err := a.command(ctx, host, job, command)

	switch {
	case err != nil:
		return "", err
	case code == 0:
		return yes, nil
	case code == exitCannotRun || code == exitNotFound:
		return "", brokenError{fault: fmt.Sprintf("exited with %d, as for a command that is not there", code), notFound: true}
	}

	fault, err := a.faultOf(ctx, condition.When, host, code)
	if fault != "" {
		return "", brokenError{fault: fault}
	}

	return no, err
}

// faultOf says what is wrong with a condition that did not exit with 0, or returns "" if it simply does not hold.
func (a *attempt) faultOf(ctx context.Context, script string, host *underlay.Host, code int) (string, error) {
	const lastSignal = 64

	if code > exitAfterSignal && code <= exitAfterSignal+lastSignal {
		return fmt.Sprintf("was killed by signal %d", code-exitAfterSignal), nil
	}

	// zsh exits with 1 at a syntax error. Only a check is worth a second command for each plain no.
	if code != exitSyntax && !a.node.Verifies {
		return "", nil
	}

	// grep and test exit with 2 as well, so the host's own shell reads the script again, and runs none of it.
	said := tail.New(outputBytes)
	reading := underlay.Command{Script: "if false; then :\n" + script + "\n\nfi", Stdout: said}

	code, err := a.command(ctx, host, "", reading)
	if err != nil || code == 0 {
		return "", err
	}

	firstLine, _, _ := strings.Cut(a.executor.Plan().Secrets.String(said.String()), "\n")

	return "does not parse: " + plain.Line(firstLine, 200), nil
}
