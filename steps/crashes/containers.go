package crashes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/pager"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/steps/internal/kubestep"
)

// apiPatience is how long the cluster may be out of reach before it counts as unreadable.
const apiPatience = 20 * time.Second

// containerRef says whose log shows a crash.
type containerRef struct {
	namespace, pod, name string
	// previous is set once another container has taken its place.
	previous bool
	// secrets are the passwords in its variables, which it may have printed.
	secrets []string
}

// clusterState is what tells of restarts. A pod that was deleted has only its events left.
type clusterState struct {
	nodes    map[string]*corev1.Node
	missing  map[string]string
	pods     []*corev1.Pod
	backOffs []*corev1.Event
}

// withSession repeats work, which only reads, until it succeeds or ctx ends.
func withSession(ctx context.Context, env *steps.Env, work func(*kube.Session) error) error {
	return kubestep.WithCluster(env, func(cluster *kube.Cluster) error {
		return wait.Until(ctx, time.Second, func() error {
			session, err := cluster.Open(ctx)
			if err != nil {
				return err
			}
			defer session.Abandon()

			return work(session)
		})
	})
}

// readContainers adds the restarts on each host's node to its report.
func readContainers(ctx context.Context, env *steps.Env, hosts []*hostReport) error {
	names := make([]string, len(hosts))
	for i, host := range hosts {
		names[i] = host.Name
	}

	var state clusterState

	limited, cancel := context.WithTimeout(ctx, apiPatience)
	defer cancel()

	err := withSession(limited, env, func(session *kube.Session) (err error) {
		state, err = readCluster(limited, session, names)

		return err
	})
	if err != nil && wait.Ended(ctx) {
		return fmt.Errorf("cannot read %s: %w", podStatus, err)
	}

	if err == nil && len(state.nodes) == 0 {
		err = errors.New(state.missing[names[0]])
	}

	for _, host := range hosts {
		switch node := state.nodes[host.Name]; {
		case err != nil:
			host.unreadable[podStatus] = plain.Line(err.Error(), 300)
		case node != nil:
			host.read[podStatus] = true
			host.addRestarts(node.Name, state)
		default:
			host.noNode = state.missing[host.Name]
		}
	}

	return nil
}

func readCluster(ctx context.Context, session *kube.Session, hosts []string) (state clusterState, err error) {
	state.nodes, state.missing, err = session.NodesOf(ctx, hosts)
	if err != nil {
		return state, err
	}

	core := session.API.CoreV1()

	state.pods, err = listAll[*corev1.Pod](ctx, "", core.Pods("").List)
	if err != nil {
		return state, fmt.Errorf("listing pods: %w", err)
	}

	state.backOffs, err = listAll[*corev1.Event](ctx, "reason=BackOff", core.Events("").List)
	if err != nil {
		return state, fmt.Errorf("listing events: %w", err)
	}

	return state, nil
}

func listAll[Item, List runtime.Object](ctx context.Context, fields string, list func(context.Context, metav1.ListOptions) (List, error)) ([]Item, error) {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return list(ctx, options)
	})

	var items []Item

	err := pages.EachListItem(ctx, metav1.ListOptions{FieldSelector: fields}, func(object runtime.Object) error {
		if item, fits := object.(Item); fits {
			items = append(items, item)
		}

		return nil
	})

	return items, err
}

// intoRun takes a time that the kubelet wrote. It has whole seconds, so the run's first second counts in full.
func (r *hostReport) intoRun(moment metav1.Time) time.Duration {
	return moment.Sub(r.clock.began.Truncate(time.Second))
}

func (r *hostReport) addRestarts(node string, state clusterState) {
	exists := map[types.UID]bool{}

	for _, pod := range state.pods {
		exists[pod.UID] = true

		if pod.Spec.NodeName != node {
			continue
		}

		for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			r.addContainer(pod, container)
		}
	}

	for _, event := range state.backOffs {
		pod := event.InvolvedObject

		wasRestarting := strings.Contains(event.Message, "restarting failed container")
		if !wasRestarting || exists[pod.UID] || event.Source.Host != node {
			continue
		}

		_, container, _ := strings.Cut(strings.TrimSuffix(pod.FieldPath, "}"), "{")
		text := fmt.Sprintf("container %s of pod %s/%s was in a crash loop, and the pod is gone", container, pod.Namespace, pod.Name)

		r.add(crash{kind: containers, names: containerNames(pod.Namespace, pod.Name, container), text: text}, r.intoRun(event.LastTimestamp))
	}
}

func (r *hostReport) addContainer(pod *corev1.Pod, container corev1.ContainerStatus) {
	ref := &containerRef{namespace: pod.Namespace, pod: pod.Name, name: container.Name, secrets: secretVariables(pod)}
	subject := fmt.Sprintf("container %s of pod %s/%s", container.Name, pod.Namespace, pod.Name)

	found := crash{kind: containers, names: containerNames(pod.Namespace, pod.Name, container.Name), container: ref}
	if container.RestartCount > 0 {
		subject += ", which has " + plain.Count(int(container.RestartCount), "restart") + ","
	}

	current := container.State.Terminated
	last := container.LastTerminationState.Terminated

	switch {
	case current != nil && isCrash(pod, container.Name, current) && !r.endedWithBoot(current):
		found.text = subject + " " + describeExit(current)
		r.add(found, r.intoRun(current.FinishedAt))
	case last != nil && !r.endedWithBoot(last):
		ref.previous = true
		found.text = subject + " " + describeExit(last)
		r.add(found, r.intoRun(last.FinishedAt))
	case int(container.RestartCount) > r.plannedBoots && r.intoRun(pod.CreationTimestamp) >= 0:
		// The kubelet keeps only the last exit. The pod is of this run, so all its restarts are.
		found.text = subject + " ended in a way that is no longer on record"
		r.add(found, r.intoRun(pod.CreationTimestamp))
	case last == nil && container.RestartCount > 0 && container.State.Running != nil && !r.rebooted:
		found.text = subject + " ended in a way that is no longer on record"
		r.add(found, r.intoRun(container.State.Running.StartedAt))
	}
}

// isCrash judges a container that has ended, and has not been started again yet.
func isCrash(pod *corev1.Pod, container string, exit *corev1.ContainerStateTerminated) bool {
	isOver := pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
	isInit := slices.ContainsFunc(pod.Spec.InitContainers, func(other corev1.Container) bool { return other.Name == container })

	switch {
	case exit.Reason == "OOMKilled":
		return true
	case pod.DeletionTimestamp != nil, isOver, pod.Spec.RestartPolicy == corev1.RestartPolicyNever:
		return false
	case isInit, pod.Spec.RestartPolicy == corev1.RestartPolicyOnFailure:
		return exit.ExitCode != 0
	default:
		return true
	}
}

// endedWithBoot reports whether a container ended because the scenario rebooted its host, or cut its power.
func (r *hostReport) endedWithBoot(exit *corev1.ContainerStateTerminated) bool {
	// The time that a shutdown and a server's firmware may take.
	const longestReboot = 15 * time.Minute

	if !r.rebooted || exit.Reason == "OOMKilled" {
		return false
	}

	if exit.Reason == "Unknown" || exit.Reason == "ContainerStatusUnknown" {
		return true
	}

	beforeBoot := r.clock.now.Add(-r.clock.uptime).Sub(exit.FinishedAt.Time)
	wasStopped := exit.ExitCode == 0 || exit.ExitCode == 137 || exit.ExitCode == 143

	return wasStopped && beforeBoot >= 0 && beforeBoot < longestReboot
}

func describeExit(exit *corev1.ContainerStateTerminated) string {
	text := fmt.Sprintf("exited with %d", exit.ExitCode)
	if exit.Reason != "" && exit.Reason != "Error" && exit.Reason != "Completed" {
		text += " (" + exit.Reason + ")"
	}

	if !exit.StartedAt.IsZero() && exit.StartedAt.Unix() > 0 {
		text += " after " + plain.Duration(exit.FinishedAt.Sub(exit.StartedAt.Time))
	}

	return text
}

func containerNames(namespace, pod, container string) []string {
	return []string{namespace + "/" + pod + "/" + container, namespace + "/" + pod, pod, container}
}

func secretVariables(pod *corev1.Pod) []string {
	// A shorter value would be masked wherever it stands by chance.
	const shortest = 6

	var secrets []string

	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for _, variable := range container.Env {
			if mask.IsSecretName(variable.Name) && len(variable.Value) >= shortest {
				secrets = append(secrets, variable.Value)
			}
		}
	}

	return secrets
}
