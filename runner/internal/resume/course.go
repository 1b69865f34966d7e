package resume

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/runner/internal/private"
)

// Course is how a run goes on.
type Course struct {
	Decision
	// Plan has the inventory that the kept steps left, and Loaded that of the files.
	Plan, Loaded *plan.Plan

	state  *events.State
	stored *private.State
	paused bool
}

// Flags are those of the resume itself.
type Flags struct {
	// From is a step's id or description.
	From  string
	Force bool
}

// Prepare plans the run's files again, and holds the plan against the journal. Its error is masked.
func Prepare(catalog plan.Catalog, state *events.State, stored *private.State, flags Flags) (*Course, error) {
	course := &Course{state: state, stored: stored}
	loaded := course.load(func(input plan.Input) *plan.Plan { return plan.Prepare(catalog, input, plan.ToRun) })

	return course.follow(loaded, flags)
}

func (c *Course) follow(loaded *plan.Plan, flags Flags) (*Course, error) {
	c.Loaded = loaded

	err := loaded.Problems.Err()
	if err == nil {
		err = c.decide(loaded, flags)
	}

	if err != nil {
		return nil, errors.New(loaded.Secrets.String(err.Error()))
	}

	return c, nil
}

// load lets the run's own --from and --until follow their steps, whose ids an edit may have changed.
func (c *Course) load(prepare func(plan.Input) *plan.Plan) *plan.Plan {
	input := c.stored.Input
	if c.state.Step(input.From) == nil && c.state.Step(input.Until) == nil {
		return prepare(input)
	}

	whole := input
	whole.From = ""
	whole.Until = ""

	loaded := prepare(whole)
	if loaded.Problems.Err() != nil {
		return loaded
	}

	for _, flag := range []*string{&input.From, &input.Until} {
		if step := c.state.Step(*flag); step != nil {
			*flag = cmp.Or(string(c.placeIn(loaded, step.StableKey())), *flag)
		}
	}

	return loaded.WithInput(input)
}

func (c *Course) placeIn(next *plan.Plan, key string) stepid.ID {
	return placeOf(c.state, next.Record(c.stored.Key).Steps, key)
}

// decide first looks at the plan as the journal last had it, so that only the user's edits count as such.
// Where steps that changed the inventory are to run again, it then plans without their changes.
func (c *Course) decide(loaded *plan.Plan, flags Flags) error {
	inEffect, err := c.amendmentsInEffect()
	if err != nil {
		return err
	}

	if err := c.reconcile(loaded, inEffect, flags); err != nil {
		return err
	}

	if len(c.Conflicts) > 0 && !flags.Force {
		return fmt.Errorf("steps that have already run were changed:\n  %s\n%s", strings.Join(c.Conflicts, "\n  "), c.wayOut())
	}

	edited := c.Edited || c.hasOtherHosts()

	kept := slices.DeleteFunc(slices.Clone(inEffect), func(number int) bool {
		change := c.stored.Amendments[number]

		return c.isDropped(change.Step, change.Batch, Attach, Reopen, Reset)
	})
	if len(kept) < len(inEffect) {
		err = c.reconcile(loaded, kept, flags)
	}

	c.Edited = edited

	return err
}

func (c *Course) wayOut() string {
	if c.paused {
		return "Undo that, or abort and then resume with --from STEP or --force"
	}

	return "Undo that, run them again with --from STEP, or go on without that with --force"
}

func (c *Course) reconcile(loaded *plan.Plan, amendments []int, flags Flags) error {
	next := loaded

	for _, number := range amendments {
		change := c.stored.Amendments[number]

		amended, err := next.Amended(c.placeIn(next, change.Step), number, change)
		if err != nil {
			return err
		}

		next = amended
	}

	from, err := c.findFrom(next, flags.From)
	if err != nil {
		return fmt.Errorf("--from: %w", err)
	}

	c.Plan = next
	c.Decision, err = Reconcile(Request{
		State: c.state, Steps: next.Record(c.stored.Key).Steps, From: from, Force: flags.Force, Paused: c.paused,
		FixedHosts: func(id stepid.ID) []string { return next.FixedHosts(next.Node(id)) },
	})

	return err
}

func (c *Course) findFrom(next *plan.Plan, name string) (stepid.ID, error) {
	if name == "" {
		return "", nil
	}

	node, err := next.Find(name)

	switch {
	case err != nil && c.Plan != nil:
		// The step was rendered for an inventory that is dropped, by a step that runs again ahead of it.
		return c.firstToRunAgain(), nil
	case err != nil:
		return "", err
	case node.LeftOut != "":
		return "", fmt.Errorf("the run's own %s leaves step %s out", node.LeftOut, node.ID)
	default:
		return node.ID, nil
	}
}

func (c *Course) firstToRunAgain() stepid.ID {
	for _, step := range c.Steps {
		if c.Fates[step.StableKey()] == Reset {
			return step.Place()
		}
	}

	return ""
}

// amendmentsInEffect returns the numbers of those that the journal's last plan holds.
func (c *Course) amendmentsInEffect() ([]int, error) {
	stored := len(c.stored.Amendments)
	numbers := c.state.Run.Amendments

	if c.state.Run.Rules == 0 { // the first release kept no others
		for number := range stored {
			numbers = append(numbers, number)
		}
	}

	if len(numbers) > 0 && (slices.Min(numbers) < 0 || slices.Max(numbers) >= stored) {
		return nil, fmt.Errorf("the run's private state is damaged: expected %d changes of the inventory, found %d", slices.Max(numbers)+1, stored)
	}

	return numbers, nil
}

// isDropped reports whether the resume gives one of these fates to what a step did in a batch.
func (c *Course) isDropped(key string, batch int, fates ...Fate) bool {
	step := c.state.Keyed(key)
	if step == nil {
		return false // an earlier resume has kept it
	}

	if group := step.Rollout(); group != nil && batch < group.Batch {
		return c.Fates[group.StableKey()] == Reset
	}

	return slices.Contains(fates, c.Fates[key])
}

// hasOtherHosts stands in for the selections that a journal of the first release lacks.
func (c *Course) hasOtherHosts() bool {
	before := c.state.Run
	if before.Rules > 0 || before.Topology == nil {
		return false
	}

	roles := map[string]string{}
	for _, host := range c.Plan.Underlay.Hosts {
		roles[host.Name] = c.Plan.Secrets.String(strings.Join(host.Roles, " "))
	}

	return slices.ContainsFunc(before.Topology.Hosts, func(host events.Machine) bool {
		current, found := roles[host.Name]

		return !found || current != strings.Join(host.Roles, " ")
	})
}
