package kube

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Pods is met when every selected pod is ready or done, and there are enough of them.
type Pods struct {
	Namespace string
	Selector  string
	// Name is a glob.
	Name string
	Min  int
	// Count is exact, unless it is 0.
	Count int
	// OneOn names hosts that must each have one of the pods.
	OneOn       []string
	MaxRestarts *int
	// Serving leaves out the pods that are done.
	Serving bool
}

func (g Pods) query() query { return query{resource: pods, namespace: g.Namespace, labels: g.Selector} }

func (g Pods) selects(pod *corev1.Pod) bool {
	return globMatches(g.Name, pod.Name) && (!g.Serving || !isDone(pod))
}

func globMatches(pattern, name string) bool {
	if pattern == "" {
		return true
	}
	matched, _ := path.Match(pattern, name) // a bad pattern matches nothing
	return matched
}

func (g Pods) judge(v *view) Verdict {
	var verdict Verdict

	off := v.offNodes(&verdict)
	outdated := v.outdatedNodes()
	listed := all[*corev1.Pod](v, g.query())
	heirs := &succession{view: v, namespace: g.Namespace, pods: listed, off: off}

	covered := map[string]bool{}
	var expected, good int

	for _, pod := range listed {
		if !g.selects(pod) {
			continue
		}

		why, counts := g.judgePod(v, pod, heirs, &verdict)
		if !counts {
			continue
		}

		expected++
		doubt(&verdict, pod, outdated)

		if g.restartedTooOften(pod) && !off[pod.Spec.NodeName] {
			verdict.block("pod", pod, g.restartTrouble(pod))
			verdict.hopeless = verdict.hopeless || !v.awaitsRollout(g.Namespace, pod)
		} else if why != "" {
			verdict.block("pod", pod, why)
		}

		if why != "" {
			continue
		}

		good++
		covered[pod.Spec.NodeName] = true

		if !isOver(pod) {
			verdict.note(pod, condition(pod, corev1.PodReady).LastTransitionTime, int64(restarts(pod)))
		}
	}

	verdict.Summary = fmt.Sprintf("%d of %s ready", good, plural(expected, "pod"))
	g.judgeNumber(expected, &verdict)
	g.judgePlaces(v, covered, &verdict)

	return verdict
}

func (g Pods) judgeNumber(found int, verdict *Verdict) {
	switch {
	case found == 0:
		verdict.Summary = "no pod matches " + g.String()
		verdict.lackPods(g, "", verdict.Summary)
	case g.Count > 0 && found > g.Count:
		verdict.lack("expected exactly %s, found %d", plural(g.Count, "pod"), found)
	case found < g.Count:
		verdict.lackPods(g, "", fmt.Sprintf("expected exactly %s, found %d", plural(g.Count, "pod"), found))
	case found < g.Min:
		verdict.lackPods(g, "", fmt.Sprintf("expected at least %s, found %d", plural(g.Min, "pod"), found))
	}
}

// judgePlaces holds OneOn against the nodes that have a good pod.
func (g Pods) judgePlaces(v *view, covered map[string]bool, verdict *Verdict) {
	hosts := v.poweredOn(g.OneOn)
	if len(hosts) == 0 {
		return
	}

	places := v.placement()

	for _, host := range hosts {
		switch node := places.nodeOf[host]; {
		case node == "":
			verdict.lackNode(host, places)
		case !covered[node]:
			verdict.lackPods(g, node, fmt.Sprintf("host %s: no ready pod is on its node %s", host, node))
		}
	}
}

// judgePod returns why the pod is neither ready nor done, and whether it counts at all.
func (g Pods) judgePod(v *view, pod *corev1.Pod, heirs *succession, verdict *Verdict) (why string, counts bool) {
	lost := heirs.off[nodeOf(pod)]
	job := heirs.jobOf(pod)

	// A pod whose Job is there belongs to this check, even if it ended before.
	if job != nil && job.DeletionTimestamp == nil && v.endings != nil {
		v.endings.note(g.query(), pod, true)
	}

	switch {
	case job == nil && isOver(pod) && heirs.jobWasRecreated(pod):
		return "", false
	case job != nil && (!isDone(pod) || jobFailure(job) != nil) && heirs.superseded(job):
		if pod.Status.Phase == corev1.PodFailed {
			verdict.warn("pod", pod, podTrouble(pod)+"; a later run of its CronJob is complete")
		}
		return "", false
	case isDone(pod) && job != nil && jobFailure(job) != nil:
		return "Succeeded, but its Job " + jobRollout(job).why, pod.DeletionTimestamp == nil
	case isDone(pod):
		return "", pod.DeletionTimestamp == nil
	case lost && tiedToNode(pod):
		return "", false
	case pod.DeletionTimestamp != nil && !lost:
		return podTrouble(pod), heirs.awaited(pod)
	case isOver(pod) && heirs.replaced(pod):
		verdict.warn("pod", pod, podTrouble(pod)+"; it has been replaced")
		return "", false
	case isOver(pod):
		return podTrouble(pod), true
	case lost:
		// An exact count says by itself how many must be ready elsewhere.
		return fmt.Sprintf("its node %s is powered off, and no pod is ready in its place", nodeOf(pod)), g.Count == 0 && !heirs.replaced(pod)
	case !isReady(pod):
		return podTrouble(pod), true
	default:
		return v.onProbation(pod), true
	}
}

// restartedTooOften leaves out the pods that are on their way out or over, which are judged by their end.
func (g Pods) restartedTooOften(pod *corev1.Pod) bool {
	return g.MaxRestarts != nil && restarts(pod) > *g.MaxRestarts && pod.DeletionTimestamp == nil && !isOver(pod)
}

func (g Pods) restartTrouble(pod *corev1.Pod) string {
	why := fmt.Sprintf("%s; expected at most %d", plural(restarts(pod), "restart"), *g.MaxRestarts)

	for _, container := range containers(pod) {
		last := cmp.Or(container.LastTerminationState.Terminated, container.State.Terminated)
		if container.RestartCount > 0 && last != nil {
			why += fmt.Sprintf("; container %s last %s", container.Name, exited(last))
		}
	}

	if !isReady(pod) {
		why += "; it is not ready"
	}

	return why + "; on " + pod.Spec.NodeName
}

// String describes the selection.
func (g Pods) String() string { return selection(g.Name, g.Selector, g.Namespace) }

func selection(name, selector, namespace string) string {
	text := "in any namespace"
	if namespace != "" {
		text = "in namespace " + namespace
	}
	if name != "" && selector != "" {
		name += " with "
	}
	if name+selector == "" {
		return text
	}
	return name + selector + " " + text
}

// Survey judges pods once, by a fresh list.
type Survey struct {
	Goal      Pods
	firstSeen map[string]time.Time
}

// Take returns the verdict, and the selected pods that run on a host that is on, ready or not.
func (s *Survey) Take(ctx context.Context, client *Client, lab []Machine) (Verdict, []*corev1.Pod, error) {
	if gateway := client.gateway; gateway.Host.Off() {
		return Verdict{}, nil, fmt.Errorf("%s was powered off", gateway.Name)
	}
	if s.firstSeen == nil {
		s.firstSeen = map[string]time.Time{}
	}
	v := &view{objects: map[query]map[key]metav1.Object{}, lab: lab, now: time.Now(), firstSeen: s.firstSeen}
	v.fetch = func(q query) (map[key]metav1.Object, error) {
		objects, _, err := client.list(ctx, q)
		return objects, err
	}
	verdict := s.Goal.judge(v)
	off := v.offNodes(new(Verdict))
	running := slices.DeleteFunc(all[*corev1.Pod](v, s.Goal.query()), func(pod *corev1.Pod) bool {
		runs := isReady(pod) || pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil
		return !runs || !s.Goal.selects(pod) || off[pod.Spec.NodeName]
	})
	slices.SortFunc(running, func(a, b *corev1.Pod) int { return blocker{object: a}.compare(blocker{object: b}) })
	return verdict, running, v.err
}
