package execute

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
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

// errNotFound is no answer to remember: the check may fail for it, and a resume then asks again.
var errNotFound = errors.New("the condition's command is not there")

// conditional is an action that gives its condition the same environment as itself.
type conditional interface {
	Condition(script string) underlay.Command
}

// askConditions tries each when over the action, from the outermost in, unless the host has answered it.
func (a *attempt) askConditions(ctx context.Context, host *underlay.Host) (Outcome, error) {
	for _, condition := range a.node.Conditions {
		if _, isConstant := condition.Constant(); isConstant {
			continue
		}

		step := a.executor.Journal.Step(condition.ID)
		key := fmt.Sprintf("when %s#%d %s %s", step.StableKey(), step.WhenRound, step.Fingerprint, host.Name)

		answer, err := a.executor.Private.Values.Remember(key, func() (string, error) {
			return a.ask(ctx, condition, host, a.prefix+"when"+step.StableKey())
		})

		if errors.Is(err, errNotFound) {
			result := skipped(events.ByWhen, whenDoesNotHold)
			result.whenNotFound = true

			return result, nil
		}

		if err != nil {
			return admitted, fmt.Errorf("when: %w", err)
		}

		if answer != yes {
			return skipped(events.ByWhen, whenDoesNotHold), nil
		}
	}

	return admitted, nil
}

// ask runs a condition. One that is broken fails a check, and elsewhere counts as no, with a warning.
func (a *attempt) ask(ctx context.Context, condition *plan.Node, host *underlay.Host, job string) (string, error) {
	command := underlay.Command{Script: condition.When}
	if action, ok := a.action.(conditional); ok && condition.ID == a.node.ID {
		command = action.Condition(condition.When)
	}

	code, err := a.command(ctx, host, job, command)
	if err != nil {
		return "", err
	}

	if code == 0 {
		return yes, nil
	}

	if code == exitCannotRun || code == exitNotFound {
		a.warn(fmt.Sprintf("the condition in when exited with %d, as for a command that is not there", code))

		if a.node.Verifies {
			return "", errNotFound
		}

		return no, nil
	}

	fault, err := a.faultOf(ctx, condition.When, host, code)

	switch {
	case err != nil:
		return "", err
	case fault != "" && a.node.Verifies:
		return "", fmt.Errorf("expected the condition to hold or not, found that it %s", fault)
	case fault != "":
		a.warn("the condition in when " + fault)
	}

	return no, nil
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
