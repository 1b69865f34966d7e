package kube

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func always(p *corev1.Pod) { p.Spec.RestartPolicy = corev1.RestartPolicyAlways }
func later(p *corev1.Pod)  { p.CreationTimestamp.Time = noon }

func ofJob(name string) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.OwnerReferences = []metav1.OwnerReference{{Kind: "Job", Name: name, UID: types.UID(name), Controller: new(true)}}
	}
}

func TestASucceededPodIsDoneOnlyIfItWasMeantToEnd(t *testing.T) {
	const leftover = "ns/a: Succeeded, but was meant to keep running"

	owners := map[string]metav1.Object{
		"ReplicaSet":            replicaSet(1),
		"StatefulSet":           statefulSet(counts{desired: 1}, 2),
		"DaemonSet":             daemonSet(counts{}, 2),
		"ReplicationController": &corev1.ReplicationController{ObjectMeta: named("web")},
	}
	for kind, owner := range owners {
		check(t, []judgement{
			{name: kind + " dead", goal: Pods{}, objects: objects{owner, pod("a", of(kind), succeeded)}, blocked: leftover},
			{name: kind + " dead, for Contrail", goal: Pods{Serving: true}, objects: objects{owner, pod("a", of(kind), succeeded), pod("b")}, blocked: leftover},
			{name: kind + " replaced", goal: Pods{Count: 1}, objects: objects{owner, pod("a", of(kind), succeeded), pod("b", of(kind))}, warned: "has been replaced"},
		})
	}

	operated := of("Database")
	check(t, []judgement{
		{name: "a lone pod that must run", goal: Pods{}, objects: objects{pod("a", always, succeeded)}, blocked: leftover},
		{name: "a static pod", goal: Pods{}, objects: objects{pod("a", of("Node"), always, succeeded)}, blocked: leftover},
		{name: "an operator's task", goal: Pods{}, objects: objects{pod("a", operated, succeeded)}},
		{name: "an operator's server", goal: Pods{}, objects: objects{pod("a", operated, always, succeeded), pod("b", operated)}, blocked: leftover},
		{name: "and its heir", goal: Pods{}, objects: objects{pod("a", operated, always, succeeded), pod("b", operated, later)}, warned: "has been replaced"},
		{name: "of a failed Job", goal: Pods{}, objects: objects{jobIn(batchv1.JobFailed), pod("a", of("Job"), succeeded)}, blocked: "Succeeded, but its Job failed: Why"},
	})
}

func TestAJobsPodIsReplacedByOneThatDoesTheSameWork(t *testing.T) {
	running := func(parallelism int32, completions *int32, completedIndexes string) *batchv1.Job {
		job := jobIn("Other")
		job.Spec = batchv1.JobSpec{Parallelism: &parallelism, Completions: completions}
		job.Status.CompletedIndexes = completedIndexes

		return job
	}
	index := func(number string) func(*corev1.Pod) {
		return func(p *corev1.Pod) { p.Annotations = map[string]string{batchv1.JobCompletionIndexAnnotation: number} }
	}

	const blocked, warned = "ns/a: Failed", "has been replaced"

	mine := of("Job")
	failed := pod("a", mine, evicted)
	failedThird := pod("a", mine, evicted, index("3"))

	check(t, []judgement{
		{name: "a second try", goal: Pods{}, objects: objects{running(1, new(int32(1)), ""), failed, pod("b", mine)}, warned: warned},
		{name: "a mere sibling", goal: Pods{}, objects: objects{running(2, new(int32(2)), ""), failed, pod("b", mine, later)}, blocked: blocked},
		{name: "a sibling that is done", goal: Pods{}, objects: objects{running(2, new(int32(2)), ""), failed, pod("b", mine, later, succeeded)}, blocked: blocked},
		{name: "the last piece", goal: Pods{}, objects: objects{running(2, new(int32(2)), ""), failed, pod("b", mine, succeeded), pod("c", mine)}, warned: warned},
		{name: "a work queue", goal: Pods{}, objects: objects{running(2, nil, ""), failed, pod("b", mine), pod("c", mine)}, warned: warned},
		{name: "one that drains", goal: Pods{}, objects: objects{running(2, nil, ""), failed, pod("b", mine, succeeded)}, blocked: blocked},
		{name: "another index", goal: Pods{}, objects: objects{running(1, new(int32(5)), "0-2,4"), failedThird, pod("b", mine, later, index("4"))}, blocked: blocked},
		{name: "the same index", goal: Pods{}, objects: objects{running(5, new(int32(5)), ""), failedThird, pod("b", mine, index("3"))}, warned: warned},
		{name: "an index that is done", goal: Pods{}, objects: objects{running(5, new(int32(5)), "0,2-3"), failedThird, pod("b", mine, index("4"))}, warned: warned},
		{name: "a Job that is failing", goal: Pods{}, objects: objects{jobIn(batchv1.JobFailureTarget), failed, pod("b", mine)}, blocked: blocked},
	})
}

// run is a Job of the CronJob web, which started and ended this many minutes after noon.
func run(name string, minute int, state batchv1.JobConditionType) *batchv1.Job {
	at := metav1.NewTime(noon.Add(time.Duration(minute) * time.Minute))

	job := jobIn(state)
	job.ObjectMeta = named(name)
	job.CreationTimestamp = at
	job.OwnerReferences = ownedBy("CronJob")
	job.Status.Conditions[0].LastTransitionTime = at

	return job
}

func TestACronJobIsJudgedByItsLatestRun(t *testing.T) {
	const warned = "a later run of its CronJob is complete"

	bad := run("bad", 1, batchv1.JobFailed)
	bad.Spec.Selector = webPods
	badPod := pod("a", ofJob("bad"), evicted)
	nextPod := pod("b", ofJob("next"), succeeded)
	remembering := &batchv1.CronJob{ObjectMeta: named("web"), Status: batchv1.CronJobStatus{LastSuccessfulTime: &metav1.Time{Time: noon.Add(time.Hour)}}}
	other := pod("c")

	for _, goal := range []Goal{Pods{}, Workloads{}} {
		check(t, []judgement{
			{name: "a good run since", goal: goal, objects: objects{bad, badPod, run("next", 2, batchv1.JobComplete), nextPod}, warned: warned},
			{name: "a good run before", goal: goal, objects: objects{bad, badPod, run("next", 0, batchv1.JobComplete), nextPod}, blocked: "ns/a: Failed"},
			{name: "a run under way", goal: goal, objects: objects{bad, badPod, run("next", 2, "Other"), pod("b", ofJob("next"))}, blocked: "ns/a: Failed"},
			{name: "a good run that is gone", goal: goal, objects: objects{bad, badPod, remembering, other, deployment(counts{1, 1, 1, 1, 1}, 2)}, warned: warned},
		})
	}

	assert.False(t, Workloads{}.judge(viewOf(nil, objects{bad})).hopeless, "the next run may pass")

	byName := Workloads{Names: []WorkloadName{{"job", "bad"}}}
	assert.True(t, byName.judge(viewOf(nil, objects{bad, run("next", 2, batchv1.JobComplete)})).hopeless)
}

func TestAnEndStandsAfterItsObjectIsDeleted(t *testing.T) {
	jobQuery := query{resource: jobs}
	podQuery := query{resource: pods}

	// watched has a goal see an object end and go, and returns the verdict of the list after that.
	watched := func(goal Goal, q query, ended metav1.Object, listed ...metav1.Object) Verdict {
		v := viewOf(nil, nil)
		v.index(q)
		v.apply(change{query: q, object: ended})
		v.apply(change{query: q, object: ended, deleted: true})

		fresh := viewOf(nil, listed)
		fresh.endings = v.endings

		return goal.judge(fresh)
	}
	met := func(verdict Verdict) bool { return verdict.Met() }

	assert.True(t, watched(Workloads{}, jobQuery, jobIn(batchv1.JobFailed), deployment(counts{}, 2)).hopeless)
	assert.True(t, met(watched(Workloads{}, jobQuery, jobIn(batchv1.JobComplete))))
	assert.False(t, met(watched(Workloads{}, jobQuery, jobIn("Other"))), "it never ended")

	deleting := jobIn(batchv1.JobComplete)
	deleting.DeletionTimestamp = &metav1.Time{Time: noon}
	assert.True(t, met(watched(Workloads{}, jobQuery, jobIn(batchv1.JobComplete), deleting)))

	again := jobIn("Other")
	again.UID = "another"
	assert.False(t, met(watched(Workloads{}, jobQuery, jobIn(batchv1.JobComplete), again)), "its name is another Job's now")

	assert.False(t, met(watched(Pods{}, podQuery, pod("a", of("Job"), evicted), pod("b"))))
	assert.True(t, met(watched(Pods{}, podQuery, pod("a", succeeded))))
	assert.True(t, met(watched(Pods{}, podQuery, pod("a", evicted, terminating), pod("b"))), "it was told to go")
	assert.True(t, met(watched(Pods{}, podQuery, pod("a", of("ReplicaSet"), evicted), pod("b"))), "it was not meant to end")
	assert.True(t, met(watched(Pods{}, podQuery, pod("a", of("Job"), evicted), again, pod("b"))), "its Job was made again")
}

func TestAPodThatFailedBeforeTheCheckStandsOnlyWithItsJob(t *testing.T) {
	failed := pod("a", of("Job"), evicted)

	metOnceItIsGone := func(others ...metav1.Object) bool {
		v := viewOf(nil, append(others, failed, pod("b")))
		Pods{}.judge(v)

		v.apply(change{query: query{resource: pods}, object: failed})
		v.apply(change{query: query{resource: pods}, object: failed, deleted: true})
		verdict := Pods{}.judge(v)

		return verdict.Met()
	}

	assert.False(t, metOnceItIsGone(jobIn(batchv1.JobFailed)))
	assert.True(t, metOnceItIsGone(), "an earlier step deleted its Job")
}

func TestTooManyRestartsEndTheCheck(t *testing.T) {
	goal := Pods{MaxRestarts: new(2)}
	crashed := restarted(-time.Hour)

	verdict := goal.judge(viewOf(nil, objects{pod("a", crashed)}))
	assert.True(t, verdict.hopeless)
	assert.Equal(t, "1 of 1 pod ready\n  pod ns/a: 3 restarts; expected at most 2; container main last exited with 7; on n1", Explain(t.Context(), nil, verdict))

	assert.True(t, goal.judge(viewOf(nil, objects{pod("a", crashed, waiting("CrashLoopBackOff", ""))})).hopeless)
	assert.False(t, goal.judge(viewOf(nil, objects{pod("a", crashed, terminating)})).hopeless)

	set := replicaSet(1)
	set.OwnerReferences = ownedBy("Deployment")
	owner := deployment(two, 2)
	held := objects{owner, set, pod("a", of("ReplicaSet"), crashed)}
	assert.True(t, goal.judge(viewOf(nil, held)).hopeless)

	owner.Annotations = map[string]string{deploymentRevision: "2"}
	verdict = goal.judge(viewOf(nil, held))
	assert.False(t, verdict.hopeless, "a rollout is about to replace the pod")
	assert.False(t, verdict.Met())
}

func TestAPartitionEndsARolloutEarly(t *testing.T) {
	partitioned := func(partition int32, c counts) objects {
		set := statefulSet(c, 2)
		set.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: &partition}

		return objects{set, pod("a"), pod("b")}
	}

	check(t, []judgement{
		{name: "as far as it goes", goal: Workloads{}, objects: partitioned(1, counts{2, 1, 2, 2, 2}), warned: "keeps 1 pod at an earlier revision"},
		{name: "not that far", goal: Workloads{}, objects: partitioned(1, counts{2, 0, 2, 2, 2}), blocked: "its partition holds"},
		{name: "a canary that is not ready", goal: Workloads{}, objects: partitioned(1, counts{2, 1, 1, 1, 2}), blocked: "1 ready"},
		{name: "nothing to hold back", goal: Workloads{}, objects: partitioned(1, two)},
	})
}

func TestPodsThatAreDoneNeedNoRightToJobs(t *testing.T) {
	v := viewOf(nil, objects{pod("a", of("Job"), succeeded)})
	fetch := v.fetch
	v.fetch = func(q query) (map[key]metav1.Object, error) {
		if q.resource != pods {
			return nil, notServed{errors.New("forbidden")}
		}

		return fetch(q)
	}

	verdict := Pods{}.judge(v)

	require.NoError(t, v.err)
	assert.True(t, verdict.Met())
}
