package kube

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/seatrial/seatrial/internal/suggest"
)

var (
	workloadKinds = map[string]resource{"deployment": deployments, "daemonset": daemonSets, "statefulset": statefulSets, "job": jobs}
	kindAliases   = map[string]string{"deploy": "deployment", "ds": "daemonset", "sts": "statefulset"}
)

// WorkloadName is a kind, and a name or a glob.
type WorkloadName struct{ kind, glob string }

// ParseWorkloadName reads KIND/NAME, with the kind in any spelling that kubectl takes.
func ParseWorkloadName(text string) (WorkloadName, error) {
	written, glob, _ := strings.Cut(text, "/")
	if glob == "" || strings.Contains(glob, "/") {
		return WorkloadName{}, fmt.Errorf("expected KIND/NAME, such as deployment/%s, found %q", path.Base(text), text)
	}
	kind, _, _ := strings.Cut(strings.ToLower(written), ".")
	if full, ok := kindAliases[kind]; ok {
		kind = full
	}
	kind = strings.TrimSuffix(kind, "s")
	if _, ok := workloadKinds[kind]; !ok {
		return WorkloadName{}, fmt.Errorf("expected deployment, daemonset, statefulset or job, found %q%s",
			written, suggest.Hint(kind, slices.Sorted(maps.Keys(workloadKinds))))
	}
	if _, err := path.Match(glob, ""); err != nil {
		return WorkloadName{}, fmt.Errorf("%q is not a valid glob", glob)
	}
	return WorkloadName{kind, glob}, nil
}

// Workloads is met when the selected rollouts and Jobs are complete, and there is at least one.
type Workloads struct {
	Namespace string
	Selector  string
	// Names must each match a workload. None means all workloads.
	Names []WorkloadName
}

func (g Workloads) judge(v *view) Verdict {
	var verdict Verdict
	outdated := v.outdatedNodes()
	scene := scene{view: v, off: v.offNodes(&verdict), pods: map[string][]*corev1.Pod{}, suspects: map[string][]*corev1.Pod{}, ready: podIndex{}}
	for _, pod := range all[*corev1.Pod](v, query{resource: pods, namespace: g.Namespace}) {
		scene.pods[pod.Namespace] = append(scene.pods[pod.Namespace], pod)
		doubt(&verdict, pod, outdated)
		if !isReady(pod) || scene.off[pod.Spec.NodeName] {
			continue
		}
		scene.ready.add(pod)
		if v.onProbation(pod) != "" {
			scene.suspects[pod.Namespace] = append(scene.suspects[pod.Namespace], pod)
		}
	}
	total, absent, complete := 0, 0, 0
	for kind, resource := range workloadKinds {
		names := slices.DeleteFunc(slices.Clone(g.Names), func(name WorkloadName) bool { return name.kind != kind })
		if len(names) == 0 && len(g.Names) > 0 {
			continue
		}

		q := query{resource: resource, namespace: g.Namespace, labels: g.Selector}
		objects := all[metav1.Object](v, q)
		runs := newCronRuns(v, g.Namespace, v.index(q))

		for _, name := range names {
			if !g.expect(name, objects, &verdict) {
				absent++
			}
		}

		for _, object := range objects {
			selected := len(names) == 0 || slices.ContainsFunc(names, func(name WorkloadName) bool { return globMatches(name.glob, object.GetName()) })
			named := slices.Contains(names, WorkloadName{kind, object.GetName()})

			if !selected || !named && isPastRun(object, runs, &verdict) {
				continue
			}

			total++
			if scene.judge(kind, object, named, &verdict) {
				complete++
			}
		}
	}
	verdict.Summary = fmt.Sprintf("%d of %s complete", complete, plural(total+absent, "workload"))
	if total+absent == 0 {
		verdict.Summary = "no Deployment, DaemonSet, StatefulSet or Job matches " + selection("", g.Selector, g.Namespace)
		verdict.lack("%s", verdict.Summary)
	}
	return verdict
}

// isPastRun leaves out, with a warning, a CronJob's bad run that a good one has followed.
func isPastRun(object metav1.Object, runs *cronRuns, verdict *Verdict) bool {
	job, ok := object.(*batchv1.Job)
	if !ok || isComplete(job) || !runs.superseded(job) {
		return false
	}

	verdict.warn("job", job, jobRollout(job).why+"; a later run of its CronJob is complete")

	return true
}

func (g Workloads) expect(name WorkloadName, objects []metav1.Object, verdict *Verdict) (found bool) {
	var known []string
	for _, object := range objects {
		if globMatches(name.glob, object.GetName()) {
			return true
		}
		known = append(known, object.GetName())
	}
	slices.Sort(known)
	verdict.lack("there is no %s %s%s", name.kind, selection(name.glob, g.Selector, g.Namespace), suggest.Hint(name.glob, known))
	return false
}

// scene is what workloads are judged against. Its pods are by namespace.
type scene struct {
	view *view
	off  map[string]bool
	pods map[string][]*corev1.Pod
	// suspects are the pods on probation, which a workload's status counts as ready.
	suspects map[string][]*corev1.Pod
	// ready must bear out a workload's status, which stands still while its controller is down.
	ready podIndex
}

// podIndex finds pods by namespace and label. The empty label has all of a namespace.
type podIndex map[labelIn][]*corev1.Pod

type labelIn struct{ namespace, name, value string }

func (index podIndex) add(pod *corev1.Pod) {
	whole := labelIn{namespace: pod.Namespace}
	index[whole] = append(index[whole], pod)
	for name, value := range pod.Labels {
		label := labelIn{pod.Namespace, name, value}
		index[label] = append(index[label], pod)
	}
}

func (index podIndex) count(namespace string, by *metav1.LabelSelector) int {
	fewest := index[labelIn{namespace: namespace}]
	for name, value := range by.MatchLabels {
		if pods := index[labelIn{namespace, name, value}]; len(pods) < len(fewest) {
			fewest = pods
		}
	}
	return len(selectPods(fewest, by))
}

func (s scene) judge(kind string, object metav1.Object, named bool, verdict *Verdict) (complete bool) {
	r := s.rollout(object)
	switch {
	case object.GetDeletionTimestamp() != nil:
		r.why = "being deleted"
	case r.why != "":
	case r.idle != "" && named && kind == "daemonset":
		r.why = r.idle
	case r.idle != "":
		verdict.warn(kind, object, r.idle)
	case kind != "job" && len(selectPods(s.suspects[object.GetNamespace()], r.selector)) > 0:
		r.why = "a pod has only just restarted"
	case kind != "job":
		if found := s.ready.count(object.GetNamespace(), r.selector); found < int(r.desired) {
			r.why = fmt.Sprintf("its status has %s ready, but the cluster has %d", plural(int(r.desired), "pod"), found)
		}
	}
	if r.why == "" {
		if r.caveat != "" {
			verdict.warn(kind, object, r.caveat)
		}
		verdict.note(object, metav1.Time{}, object.GetGeneration())
		return true
	}

	// A CronJob's next run may yet pass.
	mayRecover := ownerKind(object) == "CronJob" && !named
	verdict.hopeless = verdict.hopeless || r.hopeless && !mayRecover

	causes := func() []blocker { return s.causes(object, r.selector) }
	verdict.blockers = append(verdict.blockers, blocker{kind: kind, object: object, why: r.why, causes: causes})

	return false
}

func (s scene) causes(object metav1.Object, selector *metav1.LabelSelector) []blocker {
	var causes []blocker
	for _, pod := range selectPods(s.pods[object.GetNamespace()], selector) {
		var why string
		switch lost := s.off[nodeOf(pod)]; {
		case isDone(pod), lost && tiedToNode(pod):
		case lost:
			why = fmt.Sprintf("its node %s is powered off", nodeOf(pod))
		case !isReady(pod):
			why = podTrouble(pod)
		default:
			why = s.view.onProbation(pod)
		}
		if why != "" {
			causes = append(causes, blocker{kind: "pod", object: pod, why: why})
		}
	}
	return causes
}

func selectPods(pods []*corev1.Pod, by *metav1.LabelSelector) []*corev1.Pod {
	if len(pods) == 0 {
		return nil
	}
	selector, err := metav1.LabelSelectorAsSelector(by)
	if err != nil { // the API server accepts no such workload
		return nil
	}
	var selected []*corev1.Pod
	for _, pod := range pods {
		if selector.Matches(labels.Set(pod.Labels)) {
			selected = append(selected, pod)
		}
	}
	return selected
}
