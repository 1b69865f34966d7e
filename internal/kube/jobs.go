package kube

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func jobCondition(job *batchv1.Job, kind batchv1.JobConditionType) *batchv1.JobCondition {
	for i, condition := range job.Status.Conditions {
		if condition.Type == kind && condition.Status == corev1.ConditionTrue {
			return &job.Status.Conditions[i]
		}
	}

	return nil
}

// jobFailure returns why a Job has failed, or nil. FailureTarget is the same verdict, given while its pods still end.
func jobFailure(job *batchv1.Job) *batchv1.JobCondition {
	return cmp.Or(jobCondition(job, batchv1.JobFailed), jobCondition(job, batchv1.JobFailureTarget))
}

func isComplete(job *batchv1.Job) bool { return jobCondition(job, batchv1.JobComplete) != nil }

func jobRollout(job *batchv1.Job) rollout {
	r := rollout{selector: job.Spec.Selector}

	if failure := jobFailure(job); failure != nil {
		r.why = "failed: " + explained(failure.Reason, failure.Message)
		r.hopeless = job.DeletionTimestamp == nil

		return r
	}

	if isComplete(job) {
		return r
	}

	r.why = fmt.Sprintf("not complete: %d active, %d succeeded, %d failed", job.Status.Active, job.Status.Succeeded, job.Status.Failed)
	if job.Spec.Suspend != nil && *job.Spec.Suspend {
		r.why += "; it is suspended"
	}

	return r
}

// jobReplaced reports whether the work of a Job's pod is done, or in the hands of one of its good pods.
func jobReplaced(job *batchv1.Job, pod *corev1.Pod, good []*corev1.Pod) bool {
	if jobFailure(job) != nil {
		return false
	}

	if isComplete(job) {
		return true
	}

	if index, indexed := pod.Annotations[batchv1.JobCompletionIndexAnnotation]; indexed {
		return hasIndex(good, index) || inIndexes(job.Status.CompletedIndexes, index)
	}

	// Without indexes, any pod does any other's work, so the Job must be at its full strength.
	var running, done int32
	for _, sibling := range good {
		if isDone(sibling) {
			done++
		} else {
			running++
		}
	}

	done = max(done, job.Status.Succeeded)
	strength := wanted(job.Spec.Parallelism)

	if job.Spec.Completions != nil {
		strength = min(strength, *job.Spec.Completions-done)
	} else if done > 0 {
		return false // a work queue starts no pod after its first success, so only its end can tell
	}

	return running >= strength
}

func hasIndex(pods []*corev1.Pod, index string) bool {
	for _, pod := range pods {
		if pod.Annotations[batchv1.JobCompletionIndexAnnotation] == index {
			return true
		}
	}

	return false
}

// inIndexes reports whether an index is in a list such as "1,3-5".
func inIndexes(list, index string) bool {
	number, err := strconv.Atoi(index)
	if err != nil {
		return false
	}

	for span := range strings.SplitSeq(list, ",") {
		from, to, _ := strings.Cut(span, "-")
		first, firstErr := strconv.Atoi(from)
		last, lastErr := strconv.Atoi(cmp.Or(to, from))

		if firstErr == nil && lastErr == nil && first <= number && number <= last {
			return true
		}
	}

	return false
}

// cronRuns tells which runs of CronJobs no longer matter.
type cronRuns struct {
	view      *view
	namespace string
	// latestComplete holds each CronJob's latest run that is complete.
	latestComplete map[types.UID]*batchv1.Job
}

func newCronRuns(v *view, namespace string, allJobs map[key]metav1.Object) *cronRuns {
	runs := &cronRuns{view: v, namespace: namespace, latestComplete: map[types.UID]*batchv1.Job{}}

	for _, object := range allJobs {
		job, ok := object.(*batchv1.Job)
		if !ok || ownerKind(job) != "CronJob" || !isComplete(job) {
			continue
		}

		owner := metav1.GetControllerOfNoCopy(job).UID
		if latest := runs.latestComplete[owner]; latest == nil || startedAfter(job, latest) {
			runs.latestComplete[owner] = job
		}
	}

	return runs
}

// superseded reports whether a later run of the same CronJob is complete.
// One that merely runs proves nothing yet.
func (r *cronRuns) superseded(job *batchv1.Job) bool {
	if ownerKind(job) != "CronJob" {
		return false
	}

	latest := r.latestComplete[metav1.GetControllerOfNoCopy(job).UID]
	if latest != nil && startedAfter(latest, job) {
		return true
	}

	failure := jobFailure(job)
	if failure == nil {
		return false
	}

	// The good run may be gone already, and then only the CronJob remembers it.
	cron, ok := ownerIn(r.view.indexIfServed, r.namespace, job).(*batchv1.CronJob)
	if !ok || cron.Status.LastSuccessfulTime == nil {
		return false
	}

	succeeded := cron.Status.LastSuccessfulTime
	wasEarlierRun := latest != nil && succeeded.Equal(latest.Status.CompletionTime)

	return !wasEarlierRun && failure.LastTransitionTime.Before(succeeded)
}

// startedAfter goes by names within one second, since those of a CronJob's runs end in a rising number.
func startedAfter(job, other *batchv1.Job) bool {
	return cmp.Or(
		job.CreationTimestamp.Compare(other.CreationTimestamp.Time),
		cmp.Compare(len(job.Name), len(other.Name)),
		cmp.Compare(job.Name, other.Name),
	) > 0
}
