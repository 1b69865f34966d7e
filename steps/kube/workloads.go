package kube

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/captured"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/steps/internal/kubestep"
)

var workloadsKind = steps.Kind{
	Key:         "workloads",
	Sentences:   workloadsSentences,
	Diagnostics: diagnostics,
	Check:       true,
	Doc: `Waits until Deployments, DaemonSets and StatefulSets have rolled out and Jobs are complete.

A rollout is complete when its controller has seen the current spec, and its
updated, ready, available and total pods all equal the number that it wants.
Each name must match a workload, and without names there must be at least one.
A Job that has failed ends the check at once, and a CronJob is judged by its latest run.

Needs Kubernetes 1.9 or later. [Checks](checks.md) has the rules in full.`,
	Example: `- workloads: {namespace: kube-system}
- workloads:
    namespace: kube-system
    names: [deployment/kube-dns, daemonset/cilium, "job/migrate-*"]`,
	New: func() steps.Action { return &workloads{} },
}

type workloads struct {
	Namespace string        `yaml:"namespace" doc:"The workloads' namespace. Default: all."`
	Names     []string      `yaml:"names" short:"true" doc:"Each KIND/NAME, where KIND is deployment, daemonset, statefulset or job and NAME may be a glob. Default: every workload."`
	Selector  string        `yaml:"selector" doc:"A label selector for the workloads themselves."`
	StableFor time.Duration `yaml:"stable_for" doc:"How long they must stay complete."`
}

func (*workloads) Scope() steps.Scope { return steps.Cluster }

func (w *workloads) Review(r steps.Review) {
	r.NeedCluster()
	kubestep.ReviewNamespace(r, "workloads.namespace", w.Namespace)
	kubestep.ReviewSelector(r, "workloads.selector", w.Selector)
	for _, name := range w.Names {
		if _, err := kube.ParseWorkloadName(name); err != nil && !captured.In(name) {
			r.Errorf("workloads.names", "%v", err)
		}
	}
}

func (w *workloads) Summary() string {
	return "Wait for" + kubestep.Scope(cmp.Or(strings.Join(w.Names, ", "), "workloads"), w.Selector, w.Namespace)
}

func (w *workloads) Run(ctx context.Context, env *steps.Env) error {
	if _, err := kubestep.ParseSelector(w.Selector); err != nil {
		return err
	}
	goal := kube.Workloads{Namespace: w.Namespace, Selector: w.Selector}
	for _, text := range w.Names {
		name, err := kube.ParseWorkloadName(text)
		if err != nil {
			return err
		}
		goal.Names = append(goal.Names, name)
	}
	return await(ctx, env, goal, w.StableFor)
}
