package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/decode"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/shellscript"
	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/internal/suggest"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/steps"
)

const longestSummary = 80

// action decodes a step's config, and has its kind review it.
func (p *planner) action(node *Node, step scenarios.Step, from inherited) {
	node.Retry = cmp.Or(node.Retry, from.Retry)
	node.Timeout = cmp.Or(node.Timeout, from.Timeout)
	node.Verifies = !node.ID.IsCleanup() && (node.Phase == stepid.Verify || p.thens[step.Source])

	key, found := p.findKind(node, step)
	if !found {
		return
	}

	p.gatherConfig(node, step, key, from)

	errorsBefore := p.problems.Count(diag.Error)
	review := &review{
		planner: p, node: node, positions: map[string]diag.Position{},
		lenient: step.Action.Source.Lenient, ownHosts: !step.Hosts.IsZero(), judgedByNext: from.judgedByNext,
	}

	node.Action = node.decode(&decode.Decoder{
		Problems: p.problems, Secrets: p.plan.Secrets, LookupEnv: p.plan.env.lookup, Positions: review.positions, AlsoKnown: stepKeys,
		Expand: func(text string, at decode.Value) (string, bool) { return p.checkValuesIn(node, text, at) },
	})

	for _, layer := range node.config {
		node.identity = append(node.identity, layer.value.Plain())
	}

	review.hosts = p.resolve(node, node.Hosts, from.hostsAt)

	if p.problems.Count(diag.Error) == errorsBefore {
		node.Action.Review(review)
	}

	if node.Description == "" {
		// Secrets are hidden first, or shortening could leave half of one.
		node.Description = plain.Line(p.plan.Secrets.String(node.Action.Summary()), longestSummary)
	}

	p.checkHosts(node, step)
	p.noteValues(node)

	if cluster := p.plan.Scenario.Kubernetes; review.usesCluster {
		// Other hosts may mean another cluster.
		p.resolve(node, cluster.Hosts, cluster.Source)
	}
}

// findKind sets the node's kind, and returns the key of the step that names it.
func (p *planner) findKind(node *Node, step scenarios.Step) (key decode.Entry, found bool) {
	for _, entry := range step.Action.Entries() {
		kind, isKind := p.plan.Catalog.kind(entry.Name)
		if !isKind {
			continue
		}

		if found {
			p.problems.Errorf(entry.Key.Position(), `expected one action in a step, found %s and %s; is a "- " missing?`, key.Name, entry.Name)

			return key, false
		}

		node.Kind = kind
		key = entry
		found = true
	}

	if !found {
		p.reportNoAction(step)

		return key, false
	}

	if node.Kind.New == nil {
		p.problems.Errorf(key.Key.Position(), "the step kind %q has no New, which is a bug in this build", node.Kind.Key)

		return key, false
	}

	return key, true
}

func (p *planner) reportNoAction(step scenarios.Step) {
	var actions, unknown []string
	for _, kind := range p.plan.Catalog.Kinds {
		actions = append(actions, kind.Key)
	}

	actions = append(actions, "include", "steps")

	for _, entry := range step.Action.Entries() {
		if hint := suggest.Hint(entry.Name, actions); hint != "" {
			p.problems.Errorf(entry.Key.Position(), "the step has no action: unknown key %q%s", entry.Name, hint)

			return
		}

		unknown = append(unknown, fmt.Sprintf("%.100q", entry.Name))
	}

	p.problems.Errorf(step.Source, "the step has no action: expected one of %s, found %s", strings.Join(actions, ", "), cmp.Or(plain.Some(unknown, 5), "none"))
}

// gatherConfig finds the parts of the step, and of its groups, that are the action's config.
func (p *planner) gatherConfig(node *Node, step scenarios.Step, key decode.Entry, from inherited) {
	kind := node.Kind
	ownKeys := decode.Names(kind.New())

	if kind.Flat {
		for _, value := range from.commandKeys {
			known, _ := value.Split(func(name string) bool { return slices.Contains(ownKeys, name) })
			node.config = append(node.config, layer{value: known})
		}
	}

	if kind.Flat || key.Name != kind.Key {
		node.config = append(node.config, layer{value: step.Action})

		return
	}

	node.config = []layer{{path: kind.Key, value: key.Value}}

	for _, entry := range step.Action.Entries() {
		if entry.Name == kind.Key {
			continue
		}

		hint := suggest.Hint(entry.Name, stepKeys)
		if slices.Contains(ownKeys, entry.Name) {
			hint = "; indent it under " + kind.Key
		}

		p.problems.Add(entry.Key.Source.Strictness(), entry.Key.Position(), "unknown key %.100q%s", entry.Name, hint)
	}
}

func (n *Node) decode(decoder *decode.Decoder) steps.Action {
	action := n.Kind.New()

	for i, layer := range n.config {
		decoder.Partial = i < len(n.config)-1
		decoder.Decode(layer.path, layer.value, action)
	}

	return action
}

func (p *planner) checkHosts(node *Node, step scenarios.Step) {
	if node.IsLocal() {
		p.checkLocal(node, step)

		return
	}

	hostsAt, ownHosts := step.Positions["hosts"]
	scope := node.Action.Scope()

	asksHosts := slices.ContainsFunc(node.Conditions, func(condition *Node) bool {
		_, isConstant := condition.Constant()

		return !isConstant
	})

	switch {
	case scope != steps.Cluster && node.Hosts.IsZero():
		if !ownHosts { // else the selector has been refused already
			p.problems.Errorf(node.position, "the %s step has no host; give it node_name or hosts", node.Kind.Key)
		}
	case scope == steps.Cluster && asksHosts && node.Hosts.IsZero():
		p.problems.Errorf(node.position, "when is tried on hosts, and this %s step has none; give it hosts", node.Kind.Key)
	case scope == steps.Cluster && len(node.Conditions) == 0:
		node.Hosts = scenarios.Selector{}
		node.selection = ""

		if ownHosts {
			p.problems.Warnf(hostsAt, "%s works on the cluster, so its hosts are not used", node.Kind.Key)
		}
	case scope != steps.EachHost && step.Batch != scenarios.Batch{}:
		p.problems.Errorf(step.Positions["batch"], "this %s step works on all its hosts together, so it takes no batch", node.Kind.Key)
	}
}

// checkCondition only warns, since the host's shell has the last word on its syntax.
func (p *planner) checkCondition(node *Node, at diag.Position) {
	if p.purpose != ToCheck {
		return
	}

	if err := shellscript.Parses(node.When); err != nil {
		p.problems.Warnf(cmp.Or(at, node.position), "when: expected a shell condition, found one that does not parse: %v", err)
	}
}
