package kube

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// endings holds the Jobs and pods that one check has seen end. A TTL, a history limit or
// a Helm hook may delete them within milliseconds, and how they ended must still count.
// An ending stands until another object takes its name.
type endings map[query]map[key]metav1.Object

// note returns the object to judge: the given one, or the same as it was before its deletion began.
// A pod's end counts only if it is awaited: one from before the check may be on its way out.
func (e endings) note(q query, object metav1.Object, awaited bool) metav1.Object {
	id := keyOf(object)

	earlier := e[q][id]
	isKnown := earlier != nil && earlier.GetUID() == object.GetUID()

	if isKnown && object.GetDeletionTimestamp() != nil {
		return earlier
	}

	ended := endingOf(object, awaited || isKnown)
	if ended == nil {
		delete(e[q], id)
		return object
	}

	if e[q] == nil {
		e[q] = map[key]metav1.Object{}
	}
	e[q][id] = ended

	return ended
}

// complete takes note of a fresh list, and adds to it the endings that it lacks.
func (e endings) complete(q query, listed map[key]metav1.Object) {
	if q.resource != jobs && q.resource != pods {
		return
	}

	for id, object := range listed {
		listed[id] = e.note(q, object, false)
	}

	for id, object := range e[q] {
		listed[id] = object
	}
}

// endingOf returns what to remember of an object, or nil if it has not ended by itself.
func endingOf(object metav1.Object, awaited bool) metav1.Object {
	switch object := object.(type) {
	case *batchv1.Job:
		return jobEnding(object)
	case *corev1.Pod:
		isTask := ownerKind(object) == "Job" || ownerKind(object) == "" && runsToCompletion(object)
		wasRemoved := object.DeletionTimestamp != nil || condition(object, corev1.DisruptionTarget).Status == corev1.ConditionTrue

		if awaited && isTask && isOver(object) && !wasRemoved {
			return object
		}
	}

	return nil
}

func jobEnding(job *batchv1.Job) metav1.Object {
	if jobFailure(job) == nil && !isComplete(job) {
		return nil
	}

	if job.DeletionTimestamp == nil {
		return job
	}

	// With a TTL of 0, the deletion is a part of the end. Any other is the user's, who wants the Job no more.
	ttl := job.Spec.TTLSecondsAfterFinished
	if ttl == nil || *ttl > 0 {
		return nil
	}

	ended := job.DeepCopy()
	ended.DeletionTimestamp = nil

	return ended
}
