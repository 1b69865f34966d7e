package plan

import (
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/decode"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/steps"
)

const (
	checkTimeout  = 10 * time.Minute
	actionTimeout = 2 * time.Hour
)

// Node is a step with all that it inherits.
type Node struct {
	scenarios.StepOptions
	ID            stepid.ID
	Phase, Source string
	Tries         RetryPolicy
	// Conditions are the steps, from the outermost group to this one, that have a when.
	Conditions []*Node
	// GroupMayRecover is set where a group around the step retries or tolerates a failure.
	GroupMayRecover bool
	// LeftOut names the flag that excludes the step.
	LeftOut string
	// Verifies marks a check: an action in verify, or a Then of a Scenario.
	Verifies bool

	Kind   steps.Kind
	Action steps.Action
	// Dynamic means that the config holds captured values, and so is decoded again before each try.
	Dynamic bool
	// Captures names the values that the action captures, and Expects those that its script reads.
	Captures, Expects []string
	// Files are the globs of the local files that the action reads.
	Files []string
	// Checkpoint names the snapshot that the action takes.
	Checkpoint       string
	ChangesInventory bool
	// Previous is the step whose output a step that ReadsPrevious judges.
	Previous      *Node
	ReadsPrevious bool

	// Monitors are the entries of during.
	Monitors []Monitor

	Group, Parallel bool
	// AllRun is set for an include in a list whose steps all run, even after one fails.
	AllRun         bool
	Steps, Finally []*Node
	// Rolling is set on a rolling group, and Rollout is that group on all that it holds.
	Rolling *scenarios.Rolling
	Rollout *Node

	// Case is the Scenario that the step belongs to, and Keyword starts its sentence.
	Case    *events.Case
	Keyword string

	position   diag.Position
	inParallel bool
	// identity is all that the step does. Its JSON is hashed into journals and kept labs, so its form is fixed.
	identity []any
	// selection changes with the hosts that the step's selectors match.
	selection string
	// lateHosts means that the step's hosts are not known before the run.
	lateHosts bool
	// wipes names the hosts that the step may reinstall.
	wipes []string
	// namesHosts is set on a local step that has hosts of its own, and not only its group's.
	namesHosts bool
	config     []layer
	// uses names the captured values in the config and the selectors.
	uses []string
	// unknownInputs means that the step's effect depends on more than its config and its Files.
	unknownInputs bool
	// render is set on an include that follows a change of the inventory, and plans its steps again.
	render func(current *scenarios.Underlay, problems *diag.List) []*Node
}

// layer is a part of an action's config.
type layer struct {
	path  string
	value decode.Value
}

// scripted is an action that is a shell script.
type scripted interface{ Script() string }

// Script returns the action's shell script, or "".
func (n *Node) Script() string {
	if action, ok := n.Action.(scripted); ok {
		return action.Script()
	}

	return ""
}

// Limit returns the timeout of each try. A group may have none.
func (n *Node) Limit() time.Duration {
	switch {
	case n.Timeout > 0 || n.Group:
		return n.Timeout
	case n.Kind.Check:
		return checkTimeout
	default:
		return actionTimeout
	}
}

// OnBatch reports whether the step works on the hosts of its rolling group's batch.
func (n *Node) OnBatch() bool { return n.Rollout != nil && n.Hosts.String() == batchHosts.String() }

// Constant returns the answer of a when that is a truth value and no command.
func (n *Node) Constant() (holds, isConstant bool) {
	switch strings.ToLower(strings.TrimSpace(n.When)) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	default:
		return false, false
	}
}

// Inner returns what a group holds: its steps, and then its finally.
func (n *Node) Inner() []*Node { return slices.Concat(n.Steps, n.Finally) }

// walk visits each step ahead of what it holds.
func walk(nodes []*Node, visit func(*Node)) {
	for _, node := range nodes {
		visit(node)
		walk(node.Steps, visit)
		walk(node.Finally, visit)
	}
}
