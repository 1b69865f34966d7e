// Package kube holds the steps that wait for a Kubernetes cluster's objects, and those that change them.
package kube

import (
	"context"
	"fmt"
	"time"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/steps/internal/kubestep"
)

// Kinds returns the checks pods, workloads, nodes and objects, and the actions node, apply, namespaces and labels.
func Kinds() []steps.Kind {
	return []steps.Kind{podsKind, workloadsKind, nodesKind, objectsKind, nodeKind, applyKind, namespacesKind, labelsKind}
}

func await(ctx context.Context, env *steps.Env, goal kube.Goal, stableFor time.Duration) error {
	return kubestep.WithCluster(env, func(cluster *kube.Cluster) error {
		summary, err := cluster.Await(ctx, goal, stableFor)
		if err == nil {
			fmt.Fprintln(env.Log, summary)
		}
		return err
	})
}
