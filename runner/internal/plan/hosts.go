package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/captured"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/scenarios"
)

// Thousands of steps share a few selectors as a rule. Where they do not, this bounds the memory.
const mostCachedMatches = 64

// match is what a selector matches before the run.
type match struct {
	indexes []int
	// digest changes with the names of those hosts.
	digest string
	idle   []string
	err    error
}

type matchCache struct {
	bySelector map[string]match
	// everything is the digest of all hosts and their roles.
	everything string
}

func (c *matchCache) match(selector scenarios.Selector, hosts []scenarios.Host) match {
	key := selector.String() + "\x00" + strings.Join(selector.Listed(), "\x00")
	if found, known := c.bySelector[key]; known {
		return found
	}

	found := match{idle: selector.Idle(hosts)}
	found.indexes, found.err = selector.Match(hosts, nil)
	found.digest = shortDigest(namesAt(hosts, found.indexes)...)

	if c.bySelector == nil || len(c.bySelector) >= mostCachedMatches {
		c.bySelector = map[string]match{}
	}

	c.bySelector[key] = found

	return found
}

func (c *matchCache) digestOfAll(hosts []scenarios.Host) string {
	if c.everything == "" {
		var words []string
		for _, host := range hosts {
			words = append(words, host.Name+" "+strings.Join(host.Roles, " "))
		}

		c.everything = shortDigest(words...)
	}

	return c.everything
}

// resolve checks a selector of a step. It returns the indexes of its hosts, or nil where they are not known before the run.
func (p *planner) resolve(node *Node, selector scenarios.Selector, at diag.Position) []int {
	text := selector.String()
	underlay := p.plan.Underlay

	if text == batchHosts.String() && node.Rollout != nil {
		return p.batchCandidates(node.Rollout)
	}

	usesValues := captured.In(text)
	if usesValues {
		p.use(node, captured.Names(text), at)
	}

	if selector.IsZero() || underlay == nil || len(underlay.Hosts) == 0 {
		return nil
	}

	if usesValues || p.inventoryChanged {
		// Any host of the files may turn out to be the step's.
		node.lateHosts = true
		node.selection = p.matches.digestOfAll(p.plan.Scenario.Underlay.Hosts)
	}

	if usesValues {
		return nil
	}

	found := p.matches.match(selector, underlay.Hosts)
	if p.inventoryChanged {
		return found.indexes
	}

	node.selection = shortDigest(node.selection, found.digest)

	if found.err != nil {
		p.problems.Errorf(at, "%v", found.err)
	} else if len(found.idle) > 0 {
		p.problems.Warnf(at, "in %q, %s matches no host", text, strings.Join(found.idle, " and "))
	}

	return found.indexes
}

// batchCandidates returns the hosts of a rolling group, whose own selector has been checked.
func (p *planner) batchCandidates(group *Node) []int {
	if p.plan.Underlay == nil || captured.In(group.Rolling.Hosts.String()) {
		return nil
	}

	return p.matches.match(group.Rolling.Hosts, p.plan.Underlay.Hosts).indexes
}

// Match returns the names of the hosts that a selector matches now, forgotten ones too.
func (p *Plan) Match(selector scenarios.Selector, values map[string]string) ([]string, error) {
	indexes, err := selector.Match(p.Underlay.Hosts, Lookup(values))

	return namesAt(p.Underlay.Hosts, indexes), err
}

// FixedHosts returns the hosts that the files alone oblige a step to run on, or a rolling group to go through.
func (p *Plan) FixedHosts(node *Node) []string {
	selector := node.Hosts

	switch {
	case node.lateHosts:
		return nil
	case node.Rolling != nil:
		selector = node.Rolling.Hosts
	case node.Group || node.OnBatch() || node.Pick != "":
		return nil
	}

	hosts := p.Scenario.Underlay.Hosts
	indexes, _ := selector.Match(hosts, nil) // the plan is sound

	return namesAt(hosts, indexes)
}

func namesAt(hosts []scenarios.Host, indexes []int) []string {
	names := make([]string, len(indexes))
	for i, index := range indexes {
		names[i] = hosts[index].Name
	}

	return names
}

// shortDigest tells sets of words apart, whatever their order.
func shortDigest(words ...string) string {
	sum := sha256.New()

	for _, word := range slices.Sorted(slices.Values(words)) {
		_, _ = io.WriteString(sum, word+"\x00") // a hash cannot fail
	}

	return hex.EncodeToString(sum.Sum(nil)[:6])
}
