package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/steps"
)

// These types hold only what is shown, so that no spec or annotation can reach a file.

type metadata struct {
	Name, Namespace, UID string
	CreationTimestamp    time.Time
	DeletionTimestamp    *time.Time
}

type pod struct {
	Metadata metadata
	Spec     struct {
		NodeName string
		// Env is read only to mask it.
		Containers, InitContainers []struct {
			Env []struct{ Name, Value string }
		}
	}
	Status corev1.PodStatus
}

func (p *pod) name() string { return p.Metadata.Namespace + "/" + p.Metadata.Name }

func (p *pod) containers() []corev1.ContainerStatus {
	return slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses)
}

func (p *pod) healthy() bool {
	return p.Status.Phase == corev1.PodSucceeded || slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// crashed also holds for a crash loop in the moment that it looks ready.
func crashed(c corev1.ContainerStatus) bool {
	if now := c.State.Terminated; now != nil && now.ExitCode != 0 {
		return true
	}

	last := c.LastTerminationState.Terminated
	return last != nil && (!c.Ready || time.Since(last.FinishedAt.Time) < time.Minute)
}

func (p *pod) row() steps.Row {
	ready := 0
	for _, container := range p.Status.ContainerStatuses {
		if container.Ready {
			ready++
		}
	}

	restarts := 0
	for _, container := range p.containers() {
		restarts += int(container.RestartCount)
	}

	readiness := fmt.Sprintf("%d/%d", ready, len(p.Spec.Containers))
	cells := []string{p.Metadata.Namespace, p.Metadata.Name, readiness, p.state(), strconv.Itoa(restarts), p.Spec.NodeName, p.detail()}

	return steps.Row{Bad: !p.healthy(), Cells: cells}
}

// state is a word or two, from the first container that is in trouble or else from the pod.
func (p *pod) state() string {
	if p.Metadata.DeletionTimestamp != nil {
		return "Terminating"
	}

	for _, container := range p.containers() {
		if waiting := container.State.Waiting; waiting != nil && waiting.Reason != "" {
			return waiting.Reason
		}

		if ended := container.State.Terminated; ended != nil && ended.ExitCode != 0 {
			return cmp.Or(ended.Reason, "Error")
		}
	}

	state := cmp.Or(p.Status.Reason, string(p.Status.Phase))
	if state == string(corev1.PodRunning) && !p.healthy() {
		return "Running, not Ready"
	}

	return state
}

func (p *pod) detail() string {
	for _, container := range p.containers() {
		if crashed(container) {
			ended := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated)
			return fmt.Sprintf("%s exited with %d (%s)", container.Name, ended.ExitCode, ended.Reason)
		}

		if waiting := container.State.Waiting; waiting != nil && waiting.Reason != "" {
			return waiting.Message
		}
	}

	for _, condition := range p.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return condition.Message
		}
	}

	return p.Status.Message
}

type node struct {
	Metadata metadata
	Spec     struct{ Unschedulable bool }
	Status   struct {
		Conditions []struct{ Type, Status, Message string }
		NodeInfo   struct{ KubeletVersion string }
	}
}

func (n *node) row() steps.Row {
	ready := false

	var troubles []string

	for _, condition := range n.Status.Conditions {
		holds := condition.Status == "True"
		isWarning := strings.HasSuffix(condition.Type, "Pressure") || condition.Type == "NetworkUnavailable"

		switch {
		case condition.Type == "Ready" && holds:
			ready = true
		case condition.Type == "Ready", isWarning && holds:
			troubles = append(troubles, condition.Type+": "+condition.Message)
		}
	}

	state := "NotReady"
	if ready {
		state = "Ready"
	}

	if n.Spec.Unschedulable {
		state += ", cordoned"
	}

	cells := []string{n.Metadata.Name, state, n.Status.NodeInfo.KubeletVersion, strings.Join(troubles, "; ")}

	return steps.Row{Bad: !ready || len(troubles) > 0, Cells: cells}
}

type event struct {
	Metadata                 metadata
	InvolvedObject           struct{ Kind, Namespace, Name string }
	Type, Reason, Message    string
	Count                    int
	LastTimestamp, EventTime time.Time
}

func (e event) happened() time.Time {
	return slices.MaxFunc([]time.Time{e.Metadata.CreationTimestamp, e.LastTimestamp, e.EventTime}, time.Time.Compare)
}

// eventsText lists the latest events, the newest last.
func eventsText(all []event, withObject bool) []byte {
	const most = 2000
	slices.SortStableFunc(all, func(a, b event) int { return a.happened().Compare(b.happened()) })

	var rows []steps.Row

	for _, e := range all[max(0, len(all)-most):] {
		cells := []string{e.happened().UTC().Format(time.DateTime), e.Type, e.Reason}
		if withObject {
			object := e.InvolvedObject
			cells = append(cells, strings.ToLower(object.Kind)+" "+strings.TrimPrefix(object.Namespace+"/"+object.Name, "/"))
		}

		if e.Count > 1 {
			e.Message += fmt.Sprintf(" (%d times)", e.Count)
		}

		rows = append(rows, steps.Row{Cells: append(cells, e.Message)})
	}

	return tableText(steps.Table{Rows: rows})
}
