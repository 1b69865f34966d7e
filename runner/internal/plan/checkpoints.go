package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"github.com/seatrial/seatrial/internal/decode"
	"github.com/seatrial/seatrial/internal/stepid"
)

// A larger file, such as an image, is known to a checkpoint by its size and time, and is not read.
const largestForCheckpoints = 256 << 20

// CheckpointKeys returns, by name, a hash of all that leads to each checkpoint in steps.
// One is left out where that cannot be known before the run. Kept labs hold these keys.
func (p *Plan) CheckpointKeys() map[string]string {
	keys := map[string]string{}
	sum := sha256.New()
	encoder := json.NewEncoder(sum)
	underlay := p.Underlay

	if err := encoder.Encode([]any{underlay.Networks, underlay.Hosts}); err != nil {
		return keys
	}

	seen := map[string]bool{}

	for _, path := range decode.Paths(reflect.ValueOf(underlay.Hosts)) {
		if !seen[path] {
			seen[path] = true
			hashFile(sum, path, largestForCheckpoints)
		}
	}

	for i, node := range p.Nodes {
		if node.Phase != stepid.Steps || node.unknownInputs {
			break
		}

		// The action adds what {env: …} and {file: …} stand for.
		if err := encoder.Encode([]any{node.ID, node.identity, node.Action, node.LeftOut}); err != nil {
			break
		}

		node.eachFile(func(path, link string) {
			fmt.Fprintf(sum, "%q -> %q\n", path, link)
			hashFile(sum, path, largestForCheckpoints)
		})

		if node.Checkpoint != "" && node.LeftOut == "" && !sharesCondition(node, p.Nodes[i+1:]) {
			keys[node.Checkpoint] = hex.EncodeToString(sum.Sum(nil))
		}
	}

	return keys
}

// sharesCondition reports whether the when of a group around a checkpoint decides later steps too.
// A snapshot does not hold its answer, and the steps so far may have changed what a host would say.
func sharesCondition(checkpoint *Node, later []*Node) bool {
	return slices.ContainsFunc(checkpoint.Conditions, func(condition *Node) bool {
		_, isConstant := condition.Constant()

		return !isConstant && len(later) > 0 && condition.ID.Holds(later[0].ID)
	})
}

// retrospective is a check that judges all that has happened since the run began.
type retrospective interface{ LooksBack() }

// LooksBack reports whether the step, or a monitor of it, would judge steps that a checkpoint stands in for.
func (n *Node) LooksBack() bool {
	_, looksBack := n.Action.(retrospective)

	return looksBack || slices.ContainsFunc(n.Monitors, func(monitor Monitor) bool { return monitor.LooksBack() })
}

// SharingKeys is [Plan.CheckpointKeys] for the cells of one matrix. It is stricter, since a cell that starts from
// another's checkpoint gets no caveat: the steps must also have had the same limits, the same cluster,
// and the same checks that look back on them.
func (p *Plan) SharingKeys() map[string]string {
	keys := p.CheckpointKeys()

	sum := sha256.New()
	fmt.Fprintf(sum, "%q %q\n", p.File(), p.Underlay.Path)

	if cluster := p.Scenario.Kubernetes; cluster != nil {
		fmt.Fprintf(sum, "%q %q %q %t\n", cluster.Hosts.String(), cluster.Kubeconfig, cluster.Context, cluster.Sudo)
	}

	for _, node := range p.Nodes {
		if node.LooksBack() {
			fmt.Fprintln(sum, Fingerprint("", node.identity), node.LeftOut)
		}
	}

	for _, node := range p.Nodes {
		fmt.Fprintln(sum, node.pace())

		if key := keys[node.Checkpoint]; key != "" {
			keys[node.Checkpoint] = key + hex.EncodeToString(sum.Sum(nil))
		}
	}

	return keys
}

// pace is what can decide whether a step passes, and is no part of what it does.
func (n *Node) pace() string {
	text := fmt.Sprint(n.Tries, n.Timeout, n.Batch, n.Reconnect)
	if n.Rolling != nil {
		text += fmt.Sprint(n.Rolling.Batch)
	}

	for _, monitor := range n.Monitors {
		text += fmt.Sprint(" ", monitor.Every, monitor.Timeout)
	}

	return text
}
