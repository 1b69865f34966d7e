package kube

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/seatrial/seatrial/internal/captured"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/steps/internal/kubestep"
)

var labelsKind = steps.Kind{
	Key:       "labels",
	Sentences: labelsSentences,
	Doc: `Makes labels present or absent on the Kubernetes nodes of the step's hosts.

Other labels stay. The hosts may be dead or powered off. The step waits for a
node that has not registered yet.

Needs Kubernetes 1.9 or later.`,
	Example: `- labels:
    present: {node-role.kubernetes.io/compute: "", rack: r7}
    absent: [maintenance]
  hosts: "role:compute"
  timeout: 5m`,
	New: func() steps.Action { return &nodeLabels{} },
}

type nodeLabels struct {
	Present map[string]string `yaml:"present" doc:"The labels to set, with their values."`
	Absent  []string          `yaml:"absent" doc:"The names of the labels to remove."`
}

func (*nodeLabels) Scope() steps.Scope { return steps.Power }

func (l *nodeLabels) Review(r steps.Review) {
	r.NeedCluster()
	if len(l.Present)+len(l.Absent) == 0 {
		r.Errorf("labels", "labels: expected some under present or absent, found none")
	}
	reviewLabels(r, "labels.present", l.Present)
	for _, name := range l.Absent {
		if _, also := l.Present[name]; also {
			r.Errorf("labels.absent", "label %s is both present and absent", name)
		} else if !captured.In(name) {
			reviewLabelName(r, "labels.absent", name)
		}
	}
}

func reviewLabels(r steps.Review, key string, labels map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		reviewLabelName(r, key+"."+name, name)
		if value := labels[name]; !captured.In(value) && len(validation.IsValidLabelValue(value)) > 0 {
			r.Errorf(key+"."+name, `label %s: expected a value of up to 63 letters and digits, with "-", "_" or "." between them, found %q`, name, value)
		}
	}
}

func reviewLabelName(r steps.Review, key, name string) {
	if len(validation.IsQualifiedName(name)) > 0 {
		r.Errorf(key, "expected a label's name such as rack or example.com/rack, found %q", name)
	}
}

func (l *nodeLabels) Summary() string {
	return changes("Set label ", slices.Sorted(maps.Keys(l.Present)), "Remove label ", l.Absent)
}

func (l *nodeLabels) Run(ctx context.Context, env *steps.Env) error {
	return kubestep.WithCluster(env, func(cluster *kube.Cluster) error {
		return cluster.Label(ctx, names(env.Hosts), l.Present, l.Absent, env.Log)
	})
}
