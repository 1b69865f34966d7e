package plan

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"

	"github.com/seatrial/seatrial/internal/captured"
	"github.com/seatrial/seatrial/internal/decode"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/suggest"
	"github.com/seatrial/seatrial/steps"
)

// These are known to every step that works on one host at a time.
const (
	HostValue    = "SEATRIAL_HOST"
	AddressValue = "SEATRIAL_ADDRESS"
)

var shellVariable = regexp.MustCompile(`\$(?:(\w+)|\{(\w+)\})`)

// checkValuesIn checks the captured values in a field. A tcp-qa file knows none, so its ${NAME} is text.
func (p *planner) checkValuesIn(node *Node, text string, at decode.Value) (expanded string, complete bool) {
	if !captured.In(text) {
		return text, true
	}

	names := captured.Names(text)
	if at.Source.Lenient && !slices.ContainsFunc(names, func(name string) bool { return p.captured[name] }) {
		return text, true
	}

	node.Dynamic = true

	if len(names) == 0 {
		expanded, _ = captured.Expand(text, nil)

		return expanded, true
	}

	p.use(node, names, at.Position())

	return text, false
}

func (p *planner) use(node *Node, names []string, at diag.Position) {
	for _, name := range names {
		node.uses = append(node.uses, name)

		builtIn := name == HostValue || name == AddressValue || name == BatchValue && node.Rollout != nil
		if builtIn || p.captured[name] {
			continue
		}

		hint := suggest.Hint(name, slices.Sorted(maps.Keys(p.captured)))
		p.problems.Errorf(at, "no earlier step captures %s%s", name, cmp.Or(hint, "; for the text itself, write $${"+name+"}"))
	}
}

// noteValues records which captured values the step reads, and which it adds.
func (p *planner) noteValues(node *Node) {
	if len(p.captured) > 0 {
		node.Expects = slices.DeleteFunc(node.mentions(), func(name string) bool { return !p.captured[name] })
	}

	for _, name := range node.Captures {
		p.captured[name] = true
	}
}

// mentions returns the names that a step takes from captures or from the environment.
func (n *Node) mentions() []string {
	names := slices.Clone(n.uses)

	if script := n.Script(); script != "" {
		for _, match := range shellVariable.FindAllStringSubmatch(script+"\n"+n.When, -1) {
			names = append(names, match[1]+match[2])
		}
	}

	return names
}

// Expand decodes and reviews a Dynamic action again, now that the captured values are known.
func (p *Plan) Expand(node *Node, values map[string]string) (steps.Action, error) {
	problems := &diag.List{}
	positions := map[string]diag.Position{}

	action := node.decode(&decode.Decoder{
		Problems: problems, Secrets: p.Secrets, LookupEnv: p.env.lookup, Positions: positions,
		Expand: func(text string, at decode.Value) (string, bool) { return node.expand(text, at, values, problems) },
	})

	if problems.Err() == nil {
		planner := newPlanner(p, problems, ToShow)
		planner.inventoryChanged = true

		for _, name := range node.uses {
			planner.captured[name] = true
		}

		scratch := *node
		scratch.uses = nil
		scratch.Captures = nil

		lenient := node.config[len(node.config)-1].value.Source.Lenient
		action.Review(&review{planner: planner, node: &scratch, positions: positions, lenient: lenient})
	}

	for _, problem := range problems.All() {
		if problem.Severity != diag.Warning {
			return nil, errors.New(problem.Message)
		}
	}

	return action, nil
}

func (n *Node) expand(text string, at decode.Value, values map[string]string, problems *diag.List) (string, bool) {
	usesAValue := slices.ContainsFunc(captured.Names(text), func(name string) bool { return slices.Contains(n.uses, name) })
	if at.Source.Lenient && !usesAValue {
		return text, true
	}

	expanded, err := captured.Expand(text, Lookup(values))
	if err != nil {
		problems.Errorf(at.Position(), "%v", err)
	}

	return expanded, err == nil
}

// Lookup returns values in the form that selectors and fields ask for.
func Lookup(values map[string]string) func(name string) (string, bool) {
	return func(name string) (string, bool) {
		value, set := values[name]

		return value, set
	}
}
