package kube

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func condition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for i := range pod.Status.Conditions {
		if pod.Status.Conditions[i].Type == kind {
			return pod.Status.Conditions[i]
		}
	}
	return corev1.PodCondition{}
}

// isReady goes by the pod's condition, since containers on a dead node stay ready for ever.
func isReady(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && !isOver(pod) && condition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

func isOver(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func containers(pod *corev1.Pod) []corev1.ContainerStatus {
	if len(pod.Status.InitContainerStatuses) == 0 {
		return pod.Status.ContainerStatuses
	}
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

func restarts(pod *corev1.Pod) int {
	total := 0
	for _, container := range containers(pod) {
		total += int(container.RestartCount)
	}
	return total
}

// nodeOf also knows the node of a DaemonSet's pod that is not bound yet.
func nodeOf(pod *corev1.Pod) string {
	affinity := pod.Spec.Affinity
	if pod.Spec.NodeName != "" || affinity == nil || affinity.NodeAffinity == nil {
		return pod.Spec.NodeName
	}
	if required := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		for _, term := range required.NodeSelectorTerms {
			for _, field := range term.MatchFields {
				if field.Key == metav1.ObjectNameField && field.Operator == corev1.NodeSelectorOpIn && len(field.Values) == 1 {
					return field.Values[0]
				}
			}
		}
	}
	return ""
}

// tiedToNode reports whether the pod has no place but its node: a DaemonSet's, or a static one.
func tiedToNode(pod *corev1.Pod) bool {
	_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOfNoCopy(pod)
	return static || owner != nil && (owner.Kind == "DaemonSet" || owner.Kind == "Node")
}

const (
	// A container that ended sooner than this after its start may be in a crash loop.
	shortRun = 30 * time.Second
	// The kubelet takes about this long to report an exit.
	reportLag = 3 * time.Second
)

// onProbation returns why a ready pod cannot be trusted yet, or "". A crash loop
// without a readiness probe is Ready for a moment in each round, and a watch sees
// every such moment. So a container must first outlive its last, short run.
func (v *view) onProbation(pod *corev1.Pod) string {
	for _, container := range containers(pod) {
		running, last := container.State.Running, container.LastTerminationState.Terminated
		if running == nil || last == nil || last.StartedAt.IsZero() {
			continue
		}
		lasted := last.FinishedAt.Sub(last.StartedAt.Time)
		if lasted >= shortRun || v.now.Sub(running.StartedAt.Time) > lasted+reportLag {
			continue
		}
		id := fmt.Sprint(pod.UID, container.Name, "/", container.RestartCount)
		if v.firstSeen[id].IsZero() {
			v.firstSeen[id] = v.now
		}
		if v.now.Sub(v.firstSeen[id]) <= lasted+reportLag {
			return fmt.Sprintf("may be in a crash loop: container %s has just started again, and last %s after %s; %s",
				container.Name, exited(last), lasted, plural(restarts(pod), "restart"))
		}
	}
	return ""
}

// podTrouble says why a pod is not ready.
func podTrouble(pod *corev1.Pod) string {
	var parts []string
	switch scheduled := condition(pod, corev1.PodScheduled); {
	case pod.DeletionTimestamp != nil:
		parts = append(parts, "terminating")
	case pod.Status.Phase == corev1.PodFailed:
		parts = append(parts, strings.TrimSpace("Failed "+explained(pod.Status.Reason, pod.Status.Message)))
	case pod.Status.Phase == corev1.PodSucceeded:
		parts = append(parts, strings.TrimSuffix("Succeeded, but was meant to keep running: "+explained(pod.Status.Reason, pod.Status.Message), ": "))
	case scheduled.Status == corev1.ConditionFalse:
		parts = append(parts, "not scheduled: "+explained(scheduled.Reason, scheduled.Message))
	}
	for _, container := range containers(pod) {
		if why := containerTrouble(container); why != "" {
			parts = append(parts, "container "+container.Name+" "+why)
		}
	}
	if len(parts) == 0 {
		ready := condition(pod, corev1.PodReady)
		parts = append(parts, fmt.Sprintf("%s, and not Ready", cmp.Or(pod.Status.Phase, corev1.PodPending)))
		if reason := cmp.Or(explained(ready.Reason, ready.Message), explained(pod.Status.Reason, pod.Status.Message)); reason != "" {
			parts[0] += ": " + reason
		}
	}
	if count := restarts(pod); count > 0 {
		parts = append(parts, plural(count, "restart"))
	}
	if pod.Spec.NodeName != "" {
		parts = append(parts, "on "+pod.Spec.NodeName)
	}
	return strings.Join(parts, "; ")
}

func containerTrouble(container corev1.ContainerStatus) string {
	var why string
	switch state := container.State; {
	case state.Waiting != nil && state.Waiting.Reason == "PodInitializing": // an init container has the reason
	case state.Waiting != nil && state.Waiting.Reason == "CrashLoopBackOff": // its message only repeats the pod's name
		why = "is in CrashLoopBackOff"
	case state.Waiting != nil:
		why = "is waiting: " + explained(state.Waiting.Reason, state.Waiting.Message)
	case state.Terminated != nil && (state.Terminated.ExitCode != 0 || container.RestartCount > 0 && !container.Ready):
		return exited(state.Terminated)
	case state.Running != nil && !container.Ready:
		why = "runs, but is not ready"
	}
	if last := container.LastTerminationState.Terminated; why != "" && last != nil {
		why += ", and last " + exited(last)
	}
	return why
}

func exited(state *corev1.ContainerStateTerminated) string {
	text := fmt.Sprintf("exited with %d", state.ExitCode)
	if reason := explained(state.Reason, state.Message); reason != "" && reason != "Error" && reason != "Completed" {
		text += ": " + reason
	}
	return text
}
