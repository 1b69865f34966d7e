package kube

import (
	"errors"
	"slices"
	"strings"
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

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "ns", Name: name, UID: types.UID(name), Generation: 2, Labels: map[string]string{"app": "web"}}
}

var webPods = &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}}

func ownedBy(kind string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{Kind: kind, Name: "web", UID: "web", Controller: new(true)}}
}

// pod is ready on node n1 until it is edited.
func pod(name string, edits ...func(*corev1.Pod)) *corev1.Pod {
	p := &corev1.Pod{ObjectMeta: named(name), Spec: corev1.PodSpec{NodeName: "n1"}, Status: corev1.PodStatus{
		Phase:             corev1.PodRunning,
		Conditions:        []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
		ContainerStatuses: []corev1.ContainerStatus{{Name: "main", Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}},
	}}
	for _, edit := range edits {
		edit(p)
	}
	return p
}

func unready(p *corev1.Pod)   { p.Status.Conditions[0].Status = corev1.ConditionFalse }
func succeeded(p *corev1.Pod) { unready(p); p.Status.Phase = corev1.PodSucceeded }
func evicted(p *corev1.Pod) {
	unready(p)
	p.Status.Phase, p.Status.Reason = corev1.PodFailed, "Evicted"
}
func terminating(p *corev1.Pod) { p.DeletionTimestamp = &metav1.Time{Time: noon} }
func onN2(p *corev1.Pod)        { p.Spec.NodeName = "n2" }

func of(kind string) func(*corev1.Pod) {
	return func(p *corev1.Pod) { p.OwnerReferences = ownedBy(kind) }
}

// restarted has the container end after two seconds, and start again at noon plus offset.
func restarted(offset time.Duration) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		container := &p.Status.ContainerStatuses[0]
		container.RestartCount, container.State.Running.StartedAt.Time = 3, noon.Add(offset)
		container.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{
			ExitCode: 7, StartedAt: metav1.NewTime(noon.Add(-time.Hour)), FinishedAt: metav1.NewTime(noon.Add(2*time.Second - time.Hour)),
		}
	}
}

func waiting(reason, message string) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		unready(p)
		p.Status.ContainerStatuses[0].State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
	}
}

func node(name string, addresses ...string) *corev1.Node {
	n := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"name": name}}}
	n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	for _, address := range addresses {
		n.Status.Addresses = append(n.Status.Addresses, corev1.NodeAddress{Address: address})
	}
	return n
}

func resourceOf(object metav1.Object) resource {
	switch object.(type) {
	case *corev1.Pod:
		return pods
	case *corev1.Node:
		return nodes
	case *appsv1.Deployment:
		return deployments
	case *appsv1.DaemonSet:
		return daemonSets
	case *appsv1.StatefulSet:
		return statefulSets
	case *appsv1.ReplicaSet:
		return replicaSets
	case *batchv1.Job:
		return jobs
	case *batchv1.CronJob:
		return cronJobs
	case *corev1.ReplicationController:
		return replicationControllers
	case *corev1.Event:
		return events
	default:
		return revisions
	}
}

type objects = []metav1.Object

func viewOf(lab []Machine, held objects) *view {
	return &view{objects: map[query]map[key]metav1.Object{}, lab: lab, now: noon, firstSeen: map[string]time.Time{}, endings: endings{},
		fetch: func(q query) (map[key]metav1.Object, error) {
			if q.resource == nodes && lab == nil {
				return nil, errors.New("nodes were listed without need")
			}
			found := map[key]metav1.Object{}
			for _, object := range held {
				if resourceOf(object) == q.resource {
					found[keyOf(object)] = object
				}
			}
			return found, nil
		}}
}

var (
	bothOn = []Machine{{Name: "n1"}, {Name: "n2"}}
	n2Off  = []Machine{{Name: "n1"}, {Name: "n2", Off: true}}
)

// judgement is a case in which the goal is met unless blocked holds a part of the failure's text.
type judgement struct {
	name            string
	goal            Goal
	lab             []Machine
	objects         objects
	blocked, warned string
}

func check(t *testing.T, cases []judgement) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			v := viewOf(c.lab, slices.Concat(objects{node("n1"), node("n2")}, c.objects))
			verdict := c.goal.judge(v)
			require.NoError(t, v.err)
			text := Explain(t.Context(), nil, verdict)
			assert.Equal(t, c.blocked == "", verdict.Met(), text)
			assert.Contains(t, text, c.blocked)
			assert.Equal(t, c.warned == "", len(verdict.Warnings) == 0, "%v", verdict.Warnings)
			assert.Contains(t, strings.Join(verdict.Warnings, "\n"), c.warned)
		})
	}
}
