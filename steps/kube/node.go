package kube

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/steps/internal/kubestep"
	"github.com/seatrial/seatrial/underlay"
)

var nodeKind = steps.Kind{
	Key:       "node",
	Sentences: nodeSentences,
	Doc: `Cordons, drains, uncordons or deletes the Kubernetes nodes of the step's hosts.

The hosts may be dead or powered off: only the API is used. A drain cordons all
the nodes, evicts their pods as kubectl does, and waits until they are gone. If a
disruption budget blocks it, it waits until the step's timeout and then names
the budget and the pod. Deleting a node also deletes the pods left on it.
A host that has no node fails the step, but for ` + "`delete`" + ` it is a warning.

Needs Kubernetes 1.9 or later. [Checks](checks.md#changing-the-cluster) has the rules in full.`,
	Example: `- node: {drain: {force: true, grace_period: 100}}
  hosts: "role:compute"
  timeout: 15m
- {node: uncordon, hosts: "role:compute"}`,
	New: func() steps.Action { return &node{} },
}

type node struct {
	Action string        `yaml:"action" short:"true" enum:"cordon,drain,uncordon,delete" doc:"What to do."`
	Drain  *drainOptions `yaml:"drain" doc:"Drain, with these options."`
}

type drainOptions struct {
	Force              bool           `yaml:"force" doc:"Also evict pods that no controller would replace, and do not wait for pods to end on a node that has stopped reporting."`
	GracePeriod        *time.Duration `yaml:"grace_period" doc:"How long each pod gets to end. Default: the pod's own."`
	IgnoreDaemonSets   *bool          `yaml:"ignore_daemonsets" doc:"Leave DaemonSet pods where they are (true). With false they fail the drain."`
	DeleteEmptyDirData bool           `yaml:"delete_emptydir_data" doc:"Also evict pods with local data in an emptyDir, which is lost."`
	PodSelector        string         `yaml:"pod_selector" doc:"Only the pods that match this label selector."`
	DisableEviction    bool           `yaml:"disable_eviction" doc:"Delete the pods, without regard to disruption budgets."`
	SkipWaitForDelete  time.Duration  `yaml:"skip_wait_for_delete_timeout" doc:"Stop waiting for a pod this long after its grace period has ended. Default: never."`
}

func (*node) Scope() steps.Scope { return steps.Power }

func (n *node) Review(r steps.Review) {
	r.NeedCluster()
	switch {
	case n.Drain == nil && n.Action == "":
		r.Errorf("node", "node: expected cordon, drain, uncordon or delete, found nothing")
	case n.Drain != nil && n.Action != "" && n.Action != "drain":
		r.Errorf("node.drain", "node: expected one action, found %s and drain", n.Action)
	case n.Drain != nil:
		kubestep.ReviewSelector(r, "node.drain.pod_selector", n.Drain.PodSelector)
	}
}

func (n *node) Summary() string {
	action := cmp.Or(n.Action, "drain")
	return strings.ToUpper(action[:1]) + action[1:] + " the node"
}

func (n *node) Run(ctx context.Context, env *steps.Env) error {
	hosts := names(env.Hosts)
	return kubestep.WithCluster(env, func(cluster *kube.Cluster) error {
		switch n.Action {
		case "cordon", "uncordon":
			return cluster.Cordon(ctx, hosts, n.Action == "cordon", env.Log)
		case "delete":
			return cluster.DeleteNodes(ctx, hosts, env.Log)
		}
		o := cmp.Or(n.Drain, &drainOptions{})
		return cluster.Drain(ctx, hosts, kube.Drain{
			Force: o.Force, IgnoreDaemonSets: o.IgnoreDaemonSets == nil || *o.IgnoreDaemonSets,
			DeleteEmptyDirData: o.DeleteEmptyDirData, DisableEviction: o.DisableEviction,
			GracePeriod: o.GracePeriod, SkipWaitForDelete: o.SkipWaitForDelete, PodSelector: o.PodSelector,
		}, env.Log)
	})
}

func names(hosts []*underlay.Host) []string {
	names := make([]string, len(hosts))
	for i, host := range hosts {
		names[i] = host.Name
	}
	return names
}
