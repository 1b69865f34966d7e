package kube

import (
	"context"
	"time"

	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/steps/internal/kubestep"
)

var podsKind = steps.Kind{
	Key:         "pods",
	Sentences:   podsSentences,
	Diagnostics: diagnostics,
	Check:       true,
	Doc: `Waits until every selected pod is Ready, or has Succeeded where it is meant to end.

No matching pod means "not ready yet". A terminating pod does not count. A Failed
pod, and a Succeeded one that was meant to keep running, blocks the check until its
owner has replaced it. Pods on a host that the scenario powered off count as gone
at once. A failure names each pod in the way, with its waiting reason, restarts
and last event.

Needs Kubernetes 1.9 or later. [Checks](checks.md) has the rules in full.`,
	Example: `- pods: {namespace: kube-system}
- pods:
    namespace: kube-system
    selector: app=opencontrail
    one_on: "role:control"
    max_restarts: 0
    stable_for: 30s`,
	New: func() steps.Action { return &pods{PodSet: kubestep.PodSet{Min: 1}} },
}

type pods struct {
	kubestep.PodSet `yaml:",inline"`
	StableFor       time.Duration `yaml:"stable_for" doc:"How long the same pods must stay ready, without a restart."`
}

func (*pods) Scope() steps.Scope { return steps.Cluster }

func (p *pods) Review(r steps.Review) { p.ReviewAt(r, "pods") }

func (p *pods) Summary() string { return "Wait for " + p.Describe() }

func (p *pods) Run(ctx context.Context, env *steps.Env) error {
	goal, err := p.Goal(env)
	if err != nil {
		return err
	}
	return await(ctx, env, goal, p.StableFor)
}
