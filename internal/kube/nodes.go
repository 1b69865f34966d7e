package kube

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Nodes is met when the selected nodes are Ready, and there is at least one.
type Nodes struct {
	Selector labels.Selector
	// Count is exact, unless it is 0.
	Count int
	// Hosts must each be one of the selected nodes.
	Hosts []string
}

func (g Nodes) judge(v *view) Verdict {
	var verdict Verdict
	off, outdated := v.offNodes(&verdict), v.outdatedNodes()
	selected, ready, leftOut := map[string]bool{}, 0, 0
	for _, node := range all[*corev1.Node](v, query{resource: nodes}) {
		if !g.Selector.Matches(labels.Set(node.Labels)) {
			continue
		}
		if off[node.Name] {
			leftOut++
			continue
		}
		selected[node.Name] = true
		why, since := nodeTrouble(node)
		if why == "" && outdated[node.Name] {
			why = notReported
		}
		if why != "" {
			verdict.block("node", node, why)
			continue
		}
		ready++
		verdict.note(node, since, 0)
		if node.Spec.Unschedulable {
			verdict.warn("node", node, "Ready, but cordoned")
		}
	}
	verdict.Summary = fmt.Sprintf("%d of %s Ready", ready, plural(len(selected), "node"))
	if leftOut > 0 {
		verdict.Summary += fmt.Sprintf(", besides %d powered off", leftOut)
	}
	which := ""
	if !g.Selector.Empty() {
		which = " with " + g.Selector.String()
	}
	if g.Count > 0 && len(selected) != g.Count {
		verdict.lack("expected exactly %s%s, found %d", plural(g.Count, "node"), which, len(selected))
	} else if len(selected) == 0 {
		verdict.lack("there is no node%s", which)
	}
	if hosts := v.poweredOn(g.Hosts); len(hosts) > 0 {
		p := v.placement()
		for _, host := range hosts {
			if node := p.nodeOf[host]; node == "" {
				verdict.lackNode(host, p)
			} else if !selected[node] {
				verdict.lack("host %s: its node %s is not one%s", host, node, which)
			}
		}
	}
	return verdict
}

// nodeTrouble returns "" for a Ready node, and when its readiness last changed.
func nodeTrouble(node *corev1.Node) (why string, since metav1.Time) {
	if node.DeletionTimestamp != nil {
		return "being deleted", since
	}
	for _, condition := range node.Status.Conditions {
		if condition.Type != corev1.NodeReady {
			continue
		}
		if condition.Status != corev1.ConditionTrue {
			why = "NotReady"
			if reason := explained(condition.Reason, condition.Message); reason != "" {
				why += ": " + reason
			}
		}
		return why, condition.LastTransitionTime
	}
	return "NotReady: its kubelet has never reported", since
}
