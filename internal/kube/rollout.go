package kube

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// rollout is how far one workload has come.
type rollout struct {
	selector *metav1.LabelSelector
	// desired is how many pods must be ready.
	desired int32
	// why is empty once it is complete.
	why string
	// idle is set where it is complete only because it wants no pods.
	idle string
	// caveat is a warning for a workload that is complete.
	caveat   string
	hopeless bool
}

func (s scene) rollout(object metav1.Object) rollout {
	switch workload := object.(type) {
	case *appsv1.Deployment:
		return s.deployment(workload)
	case *appsv1.StatefulSet:
		return s.statefulSet(workload)
	case *appsv1.DaemonSet:
		return s.daemonSet(workload)
	case *batchv1.Job:
		return jobRollout(workload)
	default:
		return rollout{why: fmt.Sprintf("expected a workload, found %T", object)}
	}
}

type counts struct{ desired, updated, ready, available, total int32 }

func (c counts) mismatch() string {
	if c == (counts{c.desired, c.desired, c.desired, c.desired, c.desired}) {
		return ""
	}
	return fmt.Sprintf("wants %s; %d updated, %d ready, %d available, %d in all", plural(int(c.desired), "pod"), c.updated, c.ready, c.available, c.total)
}

func unobserved(object metav1.Object, observed int64) string {
	if observed >= object.GetGeneration() {
		return ""
	}
	return fmt.Sprintf("its controller has seen generation %d, not yet %d", observed, object.GetGeneration())
}

// replicated judges a workload whose pods may run on any node.
func (s scene) replicated(object metav1.Object, selector *metav1.LabelSelector, observed int64, c counts) rollout {
	r := rollout{selector: selector, desired: c.desired, why: unobserved(object, observed)}
	if r.why == "" {
		r.why = c.mismatch()
	}
	if c.desired == 0 {
		r.idle = "it is scaled to 0"
	}
	if r.why == "" && len(s.off) > 0 {
		// The status counts the pods of a powered-off node as ready for a while yet.
		for _, pod := range selectPods(s.pods[object.GetNamespace()], selector) {
			if s.off[pod.Spec.NodeName] && pod.DeletionTimestamp == nil && !isOver(pod) {
				c.ready--
				c.available--
			}
		}
		r.why = c.mismatch()
	}
	return r
}

func (s scene) deployment(d *appsv1.Deployment) rollout {
	status := d.Status
	r := s.replicated(d, d.Spec.Selector, status.ObservedGeneration,
		counts{wanted(d.Spec.Replicas), status.UpdatedReplicas, status.ReadyReplicas, status.AvailableReplicas, status.Replicas})
	if r.why == "" {
		return r
	}
	if d.Spec.Paused {
		r.why += "; it is paused"
	}
	for _, c := range status.Conditions {
		if c.Type == appsv1.DeploymentProgressing && c.Status == corev1.ConditionFalse ||
			c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue {
			r.why += "; " + explained(c.Reason, c.Message)
		}
	}
	return r
}

func (s scene) statefulSet(set *appsv1.StatefulSet) rollout {
	status := set.Status
	c := counts{wanted(set.Spec.Replicas), status.UpdatedReplicas, status.ReadyReplicas, status.AvailableReplicas, status.Replicas}
	if set.Spec.MinReadySeconds == 0 { // availableReplicas came with minReadySeconds, in 1.22
		c.available = c.ready
	}
	if c.updated == 0 && status.UpdateRevision != "" && status.CurrentRevision == status.UpdateRevision { // as 1.10 ends a rollout
		c.updated = status.CurrentReplicas
	}

	// A partition keeps the first pods as they are, so its rollout ends with the others.
	heldBack := min(partitionOf(set), c.desired-c.updated)
	if heldBack > 0 {
		c.updated += heldBack
	}

	r := s.replicated(set, set.Spec.Selector, status.ObservedGeneration, c)

	switch {
	case heldBack > 0 && r.why == "":
		r.caveat = fmt.Sprintf("its partition keeps %s at an earlier revision", plural(int(heldBack), "pod"))
	case heldBack > 0:
		r.why += fmt.Sprintf("; the first %d count as updated, since its partition holds them back", heldBack)
	case r.why != "" && c.updated < c.total && set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType:
		r.why += onDelete
	}

	return r
}

func partitionOf(set *appsv1.StatefulSet) int32 {
	if update := set.Spec.UpdateStrategy.RollingUpdate; update != nil && update.Partition != nil {
		return *update.Partition
	}

	return 0
}

const onDelete = "; with OnDelete, old pods stay until they are deleted"

func (s scene) daemonSet(set *appsv1.DaemonSet) rollout {
	status := set.Status
	c := counts{status.DesiredNumberScheduled, status.UpdatedNumberScheduled, status.NumberReady, status.NumberAvailable, status.CurrentNumberScheduled}
	if len(s.off) > 0 {
		c = s.withoutOffNodes(set, c)
	}
	r := rollout{selector: set.Spec.Selector, desired: c.desired, why: unobserved(set, status.ObservedGeneration)}
	if r.why == "" {
		r.why = c.mismatch()
	}
	if r.why == "" && status.NumberMisscheduled > 0 {
		r.why = s.strandedPod(set)
	}
	if c.updated < c.total && set.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType {
		r.why += onDelete
	}
	if c.desired == 0 {
		r.idle = "no node is fit to run its pods"
	}
	return r
}

// strandedPod names a pod that the status has stopped counting. A node that dies gets a taint, and the DaemonSet then wants no pod there.
func (s scene) strandedPod(set *appsv1.DaemonSet) string {
	for _, pod := range s.pods[set.Namespace] {
		isExpected := metav1.IsControlledBy(pod, set) && pod.DeletionTimestamp == nil && !isOver(pod) && !s.off[nodeOf(pod)]

		if isExpected && !isReady(pod) {
			return fmt.Sprintf("its pod on %s is not ready, though its status no longer counts that node", nodeOf(pod))
		}
	}

	return ""
}

// withoutOffNodes counts a DaemonSet's pods itself, since whether the status
// includes a dead node turns on the pod's tolerations and on how long it has been dead.
func (s scene) withoutOffNodes(set *appsv1.DaemonSet, status counts) counts {
	var live []*corev1.Pod
	lost := int32(0)
	for _, pod := range s.pods[set.Namespace] {
		if !metav1.IsControlledBy(pod, set) {
			continue
		}
		if s.off[nodeOf(pod)] {
			lost++
		} else {
			live = append(live, pod)
		}
	}
	if lost == 0 {
		return status
	}
	newest := &appsv1.ControllerRevision{}
	for _, revision := range all[*appsv1.ControllerRevision](s.view, query{resource: revisions, namespace: set.Namespace}) {
		if metav1.IsControlledBy(revision, set) && revision.Revision > newest.Revision {
			newest = revision
		}
	}
	c := counts{total: int32(len(live))}
	c.desired = max(c.total+status.desired-status.total, status.desired-lost)
	for _, pod := range live {
		const label = appsv1.DefaultDaemonSetUniqueLabelKey
		if status.updated == status.desired && newest.Name == "" || newest.Name != "" && pod.Labels[label] == newest.Labels[label] {
			c.updated++
		}
		if isReady(pod) {
			c.ready++
		}
	}
	c.available = max(0, c.ready-(status.ready-status.available))
	return c
}
