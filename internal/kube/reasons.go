package kube

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
)

// mostSuspects is how many owners are looked up to explain pods that do not exist.
const mostSuspects = 10

// reasons asks the cluster why things are in the way. A look-up that fails only leaves a line shorter.
// Many pods share a node or an owner, so each list is fetched once. It is safe for concurrent use.
type reasons struct {
	list func(query) map[key]metav1.Object
	// brief leaves out a last event that is harmless, where there is a warning to tell.
	brief bool
}

func (c *Client) reasons(ctx context.Context) reasons {
	var lists sync.Map

	return reasons{list: func(q query) map[key]metav1.Object {
		fetch, _ := lists.LoadOrStore(q, sync.OnceValue(func() map[key]metav1.Object {
			objects, _, _ := c.list(ctx, q)
			return objects
		}))

		return fetch.(func() map[key]metav1.Object)()
	}}
}

// of returns what the cluster knows beyond a blocker's own words, each part after a "; ".
func (r reasons) of(b blocker) string {
	switch object := b.object.(type) {
	case nil:
		return r.ofAbsence(b)
	case *corev1.Pod:
		return r.ofPod(object)
	case *corev1.Node:
		return nodePressure(object) + r.lastEvent(r.nodeEvents(object.Name))
	default:
		return r.lastEvent(r.eventsOf(object.GetNamespace(), string(object.GetUID())))
	}
}

func (r reasons) ofPod(pod *corev1.Pod) string {
	history := r.eventsOf(pod.Namespace, string(pod.UID))
	text := r.nodeState(pod.Spec.NodeName) + r.lastEvent(history)

	// A pod's own warning is the nearest cause, and one that runs has got past its owner and its node.
	if lastWarning(history) != nil || pod.Status.Phase == corev1.PodRunning {
		return text
	}

	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.Kind != "Node" {
		text += warningOf(strings.ToLower(owner.Kind)+" "+owner.Name, r.eventsOf(pod.Namespace, string(owner.UID)))
	}

	if pod.Spec.NodeName != "" {
		text += warningOf("node "+pod.Spec.NodeName, r.nodeEvents(pod.Spec.NodeName))
	}

	return text
}

// ofAbsence explains a pod or a node that should be there and is not.
func (r reasons) ofAbsence(b blocker) string {
	var text string

	if b.missing != nil {
		text += r.creatorsWarning(*b.missing)
	}

	if b.node != "" {
		text += r.nodeState(b.node) + nodeTaints(r.node(b.node)) + warningOf("node "+b.node, r.nodeEvents(b.node))
	}

	return text
}

// creatorsWarning finds the latest warning of a workload whose pods the goal would select.
func (r reasons) creatorsWarning(goal Pods) string {
	selector, err := labels.Parse(goal.Selector)
	if err != nil {
		return ""
	}

	seen := map[corev1.ObjectReference]bool{}

	for _, event := range r.events(goal.Namespace, "type=Warning,involvedObject.kind!=Pod,involvedObject.kind!=Node") {
		about := event.InvolvedObject
		about.ResourceVersion = ""

		kind, isOwner := ownerResources[about.Kind]
		if !isOwner || seen[about] || len(seen) == mostSuspects {
			continue
		}
		seen[about] = true

		id := key{about.Namespace, about.Name}
		template := podTemplate(r.list(query{resource: kind, namespace: id.namespace, fields: nameIs(id.name)})[id])

		if template != nil && selector.Matches(labels.Set(template.Labels)) && couldName(goal.Name, id.name) {
			return warningOf(strings.ToLower(about.Kind)+" "+id.String(), []*corev1.Event{event})
		}
	}

	return ""
}

// couldName reports whether a glob may match the pods of a workload, whose names start with its own.
func couldName(glob, workload string) bool {
	literal := glob
	if at := strings.IndexAny(glob, `*?[\`); at >= 0 {
		literal = glob[:at]
	}

	return strings.HasPrefix(workload+"-", literal) || strings.HasPrefix(literal, workload+"-")
}

func podTemplate(workload metav1.Object) *corev1.PodTemplateSpec {
	switch workload := workload.(type) {
	case *appsv1.Deployment:
		return &workload.Spec.Template
	case *appsv1.ReplicaSet:
		return &workload.Spec.Template
	case *appsv1.StatefulSet:
		return &workload.Spec.Template
	case *appsv1.DaemonSet:
		return &workload.Spec.Template
	case *corev1.ReplicationController:
		return workload.Spec.Template
	case *batchv1.Job:
		return &workload.Spec.Template
	case *batchv1.CronJob:
		return &workload.Spec.JobTemplate.Spec.Template
	}

	return nil
}

func nameIs(name string) string { return "metadata.name=" + fields.EscapeValue(name) }

func (r reasons) node(name string) *corev1.Node {
	if name == "" {
		return nil
	}

	node, _ := r.list(query{resource: nodes, fields: nameIs(name)})[key{name: name}].(*corev1.Node)

	return node
}

func (r reasons) nodeState(name string) string {
	node := r.node(name)
	if node == nil {
		return ""
	}

	if why, _ := nodeTrouble(node); why != "" {
		return fmt.Sprintf("; node %s is %s", name, why) + nodePressure(node)
	}

	return nodePressure(node)
}

// nodePressure names the conditions with which a node turns pods away.
func nodePressure(node *corev1.Node) string {
	var text string

	for _, condition := range node.Status.Conditions {
		isBad := strings.HasSuffix(string(condition.Type), "Pressure") || condition.Type == corev1.NodeNetworkUnavailable
		if isBad && condition.Status == corev1.ConditionTrue {
			text += fmt.Sprintf("; node %s has %s", node.Name, explained(string(condition.Type), condition.Message))
		}
	}

	return text
}

func nodeTaints(node *corev1.Node) string {
	if node == nil {
		return ""
	}

	var taints []string
	for _, taint := range node.Spec.Taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule {
			taints = append(taints, taint.ToString())
		}
	}

	if len(taints) == 0 {
		return ""
	}

	return fmt.Sprintf("; node %s is tainted %s", node.Name, brief(strings.Join(taints, ", ")))
}

// events returns the newest first.
func (r reasons) events(namespace, selector string) []*corev1.Event {
	var history []*corev1.Event
	for _, object := range r.list(query{resource: events, namespace: namespace, fields: selector}) {
		if event, ok := object.(*corev1.Event); ok {
			history = append(history, event)
		}
	}

	slices.SortFunc(history, func(a, b *corev1.Event) int {
		return cmp.Or(happened(b).Compare(happened(a)), cmp.Compare(b.Name, a.Name))
	})

	return history
}

func (r reasons) eventsOf(namespace, uid string) []*corev1.Event {
	return r.events(namespace, "involvedObject.uid="+uid)
}

// nodeEvents goes by the name, which the kubelet also gives as its node's UID.
func (r reasons) nodeEvents(name string) []*corev1.Event {
	return r.events("", "involvedObject.kind=Node,involvedObject.name="+fields.EscapeValue(name))
}

// lastEvent adds the last warning too: in a crash loop the very last event is often a harmless "Pulled".
func (r reasons) lastEvent(history []*corev1.Event) string {
	if len(history) == 0 {
		return ""
	}

	text := "; last event: " + describeEvent(history[0])

	warning := lastWarning(history)
	if warning == nil || warning == history[0] {
		return text
	}

	if r.brief {
		text = ""
	}

	return text + "; last warning: " + describeEvent(warning)
}

// describeEvent quotes more than explained does, since a kubelet's errors nest deeply.
func describeEvent(event *corev1.Event) string {
	if event.Message == "" {
		return event.Reason
	}

	return event.Reason + " (" + shortened(event.Message, 2*longestMessage) + ")"
}

func lastWarning(history []*corev1.Event) *corev1.Event {
	for _, event := range history {
		if event.Type == corev1.EventTypeWarning {
			return event
		}
	}

	return nil
}

func warningOf(subject string, history []*corev1.Event) string {
	warning := lastWarning(history)
	if warning == nil {
		return ""
	}

	return fmt.Sprintf("; last warning of %s: %s", subject, describeEvent(warning))
}

func happened(event *corev1.Event) time.Time {
	times := []time.Time{event.CreationTimestamp.Time, event.LastTimestamp.Time, event.EventTime.Time}
	if event.Series != nil {
		times = append(times, event.Series.LastObservedTime.Time)
	}

	return slices.MaxFunc(times, time.Time.Compare)
}
