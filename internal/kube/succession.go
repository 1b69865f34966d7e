package kube

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// succession tells whether a pod that ended, is ending or was lost has been made up for.
type succession struct {
	view      *view
	namespace string
	pods      []*corev1.Pod
	off       map[string]bool

	// These are filled when first needed. good holds each owner's pods that are ready or done.
	good map[types.UID][]*corev1.Pod
	runs *cronRuns
}

// goodSiblings returns the pods of the same owner that are ready or done.
func (s *succession) goodSiblings(owner *metav1.OwnerReference) []*corev1.Pod {
	if s.good != nil {
		return s.good[owner.UID]
	}

	s.good = map[types.UID][]*corev1.Pod{}
	for _, pod := range s.pods {
		reference := metav1.GetControllerOfNoCopy(pod)
		isGood := isDone(pod) || isReady(pod) && !s.off[pod.Spec.NodeName]

		if reference != nil && isGood {
			s.good[reference.UID] = append(s.good[reference.UID], pod)
		}
	}

	return s.good[owner.UID]
}

func (s *succession) replaced(pod *corev1.Pod) bool {
	reference := metav1.GetControllerOfNoCopy(pod)
	if reference == nil {
		return false
	}

	siblings := s.goodSiblings(reference)

	switch owner := ownerIn(s.view.index, s.namespace, pod).(type) {
	case *appsv1.ReplicaSet:
		return len(siblings) >= int(wanted(owner.Spec.Replicas))
	case *corev1.ReplicationController:
		return len(siblings) >= int(wanted(owner.Spec.Replicas))
	case *appsv1.StatefulSet:
		return len(siblings) >= int(wanted(owner.Spec.Replicas))
	case *batchv1.Job:
		return jobReplaced(owner, pod, siblings)
	}

	return slices.ContainsFunc(siblings, func(sibling *corev1.Pod) bool { return succeeds(sibling, pod) })
}

// succeeds reports whether heir can have been made in pod's place, where their owner promises no number of pods.
func succeeds(heir, pod *corev1.Pod) bool {
	if tiedToNode(pod) {
		return nodeOf(heir) == nodeOf(pod) && !heir.CreationTimestamp.Before(&pod.CreationTimestamp)
	}

	const index = batchv1.JobCompletionIndexAnnotation

	// Pods of the same second were made together.
	return heir.Annotations[index] == pod.Annotations[index] && pod.CreationTimestamp.Before(&heir.CreationTimestamp)
}

// awaited reports whether a terminating pod's owner has yet to fill its place.
func (s *succession) awaited(pod *corev1.Pod) bool {
	owner := ownerIn(s.view.index, s.namespace, pod)

	return owner != nil && owner.GetDeletionTimestamp() == nil && !s.replaced(pod)
}

// jobOf returns a pod's Job, or nil.
func (s *succession) jobOf(pod *corev1.Pod) *batchv1.Job {
	if ownerKind(pod) != "Job" {
		return nil
	}

	job, _ := ownerIn(s.view.indexIfServed, s.namespace, pod).(*batchv1.Job)

	return job
}

// jobWasRecreated reports whether another Job has taken the name of a pod's.
func (s *succession) jobWasRecreated(pod *corev1.Pod) bool {
	if ownerKind(pod) != "Job" {
		return false
	}

	reference := metav1.GetControllerOfNoCopy(pod)
	job := s.view.indexIfServed(query{resource: jobs, namespace: s.namespace})[key{pod.Namespace, reference.Name}]

	return job != nil && job.GetUID() != reference.UID
}

// superseded reports whether a Job is a run of a CronJob that has had a good one since.
func (s *succession) superseded(job *batchv1.Job) bool {
	if s.runs == nil {
		s.runs = newCronRuns(s.view, s.namespace, s.view.indexIfServed(query{resource: jobs, namespace: s.namespace}))
	}

	return s.runs.superseded(job)
}
