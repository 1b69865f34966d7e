package kube

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/seatrial/seatrial/internal/captured"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/steps/internal/kubestep"
)

var namespacesKind = steps.Kind{
	Key:       "namespaces",
	Sentences: namespacesSentences,
	Doc: `Makes Kubernetes namespaces present or absent.

An absent namespace is deleted with all that it holds, and waited for until it
is gone. A present one that is still terminating is waited for, and made anew.

Needs Kubernetes 1.9 or later.`,
	Example: `- namespaces: [shop, monitoring]
- namespaces: {present: netchecker, labels: {team: network}, absent: scratch}`,
	New: func() steps.Action { return &namespaces{} },
}

type namespaces struct {
	Present []string          `yaml:"present" short:"true" doc:"The namespaces that must be there."`
	Absent  []string          `yaml:"absent" doc:"The namespaces to delete."`
	Labels  map[string]string `yaml:"labels" doc:"Labels to set on those that are present."`
}

func (*namespaces) Scope() steps.Scope { return steps.Cluster }

func (n *namespaces) Review(r steps.Review) {
	r.NeedCluster()
	if len(n.Present)+len(n.Absent) == 0 {
		r.Errorf("namespaces", "namespaces: expected names under present or absent, found none")
	} else if len(n.Present) == 0 && len(n.Labels) > 0 {
		r.Errorf("namespaces.labels", "namespaces.labels are for those under present, and there are none")
	}
	for _, name := range n.Present {
		reviewNamespaceName(r, "namespaces.present", name)
	}
	for _, name := range n.Absent {
		reviewNamespaceName(r, "namespaces.absent", name)
		if slices.Contains(n.Present, name) {
			r.Errorf("namespaces.absent", "namespace %s is both present and absent", name)
		} else if slices.Contains([]string{"default", "kube-system", "kube-public"}, name) {
			r.Errorf("namespaces.absent", "Kubernetes does not let namespace %s be deleted", name)
		}
	}
	reviewLabels(r, "namespaces.labels", n.Labels)
}

func reviewNamespaceName(r steps.Review, key, name string) {
	if !captured.In(name) && len(validation.IsDNS1123Label(name)) > 0 {
		r.Errorf(key, `%s: expected a name of up to 63 small letters, digits and "-", found %q`, key, name)
	}
}

func (n *namespaces) Summary() string {
	return changes("Create namespace ", n.Present, "Delete namespace ", n.Absent)
}

// changes is the summary of a step that adds some things and removes others.
func changes(add string, added []string, remove string, removed []string) string {
	switch {
	case len(removed) == 0:
		return add + strings.Join(added, ", ")
	case len(added) == 0:
		return remove + strings.Join(removed, ", ")
	}
	return add + strings.Join(added, ", ") + "; " + strings.ToLower(remove) + strings.Join(removed, ", ")
}

func (n *namespaces) Run(ctx context.Context, env *steps.Env) error {
	return kubestep.WithCluster(env, func(cluster *kube.Cluster) (err error) {
		if len(n.Present) > 0 {
			err = cluster.AddNamespaces(ctx, n.Present, n.Labels, env.Log)
		}
		if len(n.Absent) > 0 && err == nil {
			err = cluster.Remove(ctx, kube.Namespaces(n.Absent), env.Log)
		}
		return err
	})
}
