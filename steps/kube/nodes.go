package kube

import (
	"context"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/seatrial/seatrial/internal/captured"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/steps/internal/kubestep"
)

var nodesKind = steps.Kind{
	Key:         "nodes",
	Sentences:   nodesSentences,
	Diagnostics: diagnostics,
	Check:       true,
	Doc: `Waits until the cluster's nodes are Ready.

There must be at least one. With ` + "`labels` or `selector`" + `, only the nodes that match
are judged and counted. A node whose host the scenario powered off is left out,
also from ` + "`count`" + `. A cordoned node is a warning.

Needs Kubernetes 1.9 or later. [Checks](checks.md) has the rules in full.`,
	Example: `- nodes: {count: 3}
- nodes:
    labels: {node-role.kubernetes.io/control-plane: ""}
    include: "role:control"`,
	New: func() steps.Action { return &nodes{} },
}

type nodes struct {
	Count     int                `yaml:"count" min:"1" doc:"The exact number of nodes."`
	Labels    map[string]string  `yaml:"labels" doc:"Only the nodes that have all these labels."`
	Selector  string             `yaml:"selector" doc:"Only the nodes that match this label selector."`
	Include   scenarios.Selector `yaml:"include" doc:"Hosts that must each be one of the nodes."`
	StableFor time.Duration      `yaml:"stable_for" doc:"How long the same nodes must stay Ready."`
}

func (*nodes) Scope() steps.Scope { return steps.Cluster }

func (n *nodes) Review(r steps.Review) {
	r.NeedCluster()
	kubestep.ReviewSelector(r, "nodes.selector", n.Selector)
	if _, err := n.requirements(); err != nil && !captured.In(labels.Set(n.Labels).String()) {
		r.Errorf("nodes.labels", "%v", err)
	}
	r.Select("nodes.include", n.Include)
}

func (n *nodes) requirements() (labels.Requirements, error) {
	selector, err := labels.ValidatedSelectorFromSet(n.Labels)
	if err != nil {
		return nil, fmt.Errorf("no node can have these labels: %w", err)
	}
	requirements, _ := selector.Requirements()
	return requirements, nil
}

func (n *nodes) Summary() string {
	subject := "nodes"
	if n.Count > 1 {
		subject = fmt.Sprintf("%d nodes", n.Count)
	}
	return "Wait for" + kubestep.Scope(subject, strings.Trim(labels.Set(n.Labels).String()+","+n.Selector, ","), "")
}

func (n *nodes) Run(ctx context.Context, env *steps.Env) error {
	selector, err := kubestep.ParseSelector(n.Selector)
	if err != nil {
		return err
	}
	requirements, err := n.requirements()
	if err != nil {
		return err
	}
	hosts, err := kubestep.HostNames(env, n.Include)
	if err != nil {
		return err
	}
	return await(ctx, env, kube.Nodes{Selector: selector.Add(requirements...), Count: n.Count, Hosts: hosts}, n.StableFor)
}
