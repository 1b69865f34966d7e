package kube

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var ownerResources = map[string]resource{
	"Deployment":            deployments,
	"ReplicaSet":            replicaSets,
	"ReplicationController": replicationControllers,
	"StatefulSet":           statefulSets,
	"DaemonSet":             daemonSets,
	"Job":                   jobs,
	"CronJob":               cronJobs,
}

// ownerKind returns the kind of an object's controller, or "".
func ownerKind(object metav1.Object) string {
	if reference := metav1.GetControllerOfNoCopy(object); reference != nil {
		return reference.Kind
	}

	return ""
}

// ownerIn returns an object's controller, or nil for one that is gone or of a kind that we do not know.
func ownerIn(index func(query) map[key]metav1.Object, namespace string, object metav1.Object) metav1.Object {
	kind, known := ownerResources[ownerKind(object)]
	if !known {
		return nil
	}

	reference := metav1.GetControllerOfNoCopy(object)
	owner := index(query{resource: kind, namespace: namespace})[key{object.GetNamespace(), reference.Name}]

	if owner == nil || owner.GetUID() != reference.UID {
		return nil
	}

	return owner
}

// runsToCompletion reports whether a pod is meant to end. Any other is meant to run,
// and yet is left Succeeded when its containers obey a node's graceful shutdown.
func runsToCompletion(pod *corev1.Pod) bool {
	switch ownerKind(pod) {
	case "Job":
		return true
	case "ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet":
		return false
	}

	return pod.Spec.RestartPolicy != corev1.RestartPolicyAlways
}

// isDone reports whether a pod has ended as it was meant to.
func isDone(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded && runsToCompletion(pod)
}

const deploymentRevision = "deployment.kubernetes.io/revision"

// awaitsRollout reports whether a pod's owner may be about to replace it with a newer one.
func (v *view) awaitsRollout(namespace string, pod *corev1.Pod) bool {
	switch owner := ownerIn(v.indexIfServed, namespace, pod).(type) {
	case *appsv1.ReplicaSet:
		deployment, ok := ownerIn(v.indexIfServed, namespace, owner).(*appsv1.Deployment)
		if !ok {
			return false
		}

		isOld := owner.Annotations[deploymentRevision] != deployment.Annotations[deploymentRevision]

		return isOld || deployment.Status.ObservedGeneration < deployment.Generation
	case *appsv1.StatefulSet:
		isOld := pod.Labels[appsv1.StatefulSetRevisionLabel] != owner.Status.UpdateRevision

		return isOld || owner.Status.ObservedGeneration < owner.Generation
	case *appsv1.DaemonSet:
		hasOldPods := owner.Status.UpdatedNumberScheduled < owner.Status.CurrentNumberScheduled

		return hasOldPods || owner.Status.ObservedGeneration < owner.Generation
	}

	return false
}

func wanted(replicas *int32) int32 {
	if replicas == nil {
		return 1
	}

	return *replicas
}
