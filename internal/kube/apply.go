package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial/seatrial/internal/wait"
)

// A Secret's values of these sizes are masked for the rest of the run. A shorter one would
// blot out words such as "admin", and the many lines of a longer one would slow all output.
const shortestMasked, longestMasked = 8, 16 << 10

// Manifests are objects to be made present or absent.
type Manifests struct {
	Objects []Object
	// Namespace is for the objects that need one and name none.
	Namespace      string
	FieldManager   string
	ForceConflicts bool
}

// stages are namespaces, CRDs, all else with its prerequisites first, and the objects of those CRDs. Taken
// backwards, an operator outlives the objects whose finalizers it must remove.
func (m Manifests) stages() (stages [][]*Object, defined map[schema.GroupKind]bool) {
	stages, defined = make([][]*Object, 4), map[schema.GroupKind]bool{}
	for _, o := range m.Objects {
		if o.groupKind() == definitionKind {
			group, _, _ := unstructured.NestedString(o.Object, "spec", "group")
			kind, _, _ := unstructured.NestedString(o.Object, "spec", "names", "kind")
			defined[schema.GroupKind{Group: group, Kind: kind}] = true
		}
	}
	for _, o := range m.Objects {
		stage := 2
		switch kind := o.groupKind(); {
		case kind == namespaceKind:
			stage = 0
		case kind == definitionKind:
			stage = 1
		case defined[kind]:
			stage = 3
		}
		stages[stage] = append(stages[stage], &o)
	}
	slices.SortStableFunc(stages[2], func(a, b *Object) int { return cmp.Compare(rank(a), rank(b)) })
	return stages, defined
}

// prerequisites are the kinds that others refer to, in the order in which they are applied. The API
// refuses a pod that names a missing account or class, and gives an object its default class only once.
var prerequisites = []schema.GroupKind{
	{Group: "scheduling.k8s.io", Kind: "PriorityClass"},
	{Group: "node.k8s.io", Kind: "RuntimeClass"},
	{Group: "storage.k8s.io", Kind: "StorageClass"},
	{Group: "networking.k8s.io", Kind: "IngressClass"},
	{Kind: "ServiceAccount"},
	secretKind,
	{Kind: "ConfigMap"},
	{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole"},
	{Group: "rbac.authorization.k8s.io", Kind: "Role"},
	{Group: "rbac.authorization.k8s.io", Kind: "ClusterRoleBinding"},
	{Group: "rbac.authorization.k8s.io", Kind: "RoleBinding"},
}

func rank(o *Object) int {
	if at := slices.Index(prerequisites, o.groupKind()); at >= 0 {
		return at
	}

	return len(prerequisites)
}

// settler does what an object needs next, and returns what it still waits for, or "".
type settler func(*catalogue, *Object) (why string, err error)

// settle finishes each stage before the next, and does not return to an object that is done.
func (c *Cluster) settle(ctx context.Context, stages [][]*Object, namespace, goal string, next settler) error {
	done, total := map[*Object]bool{}, 0
	for _, o := range slices.Concat(stages...) {
		total++
		for _, secret := range o.secrets() {
			if len(secret) >= shortestMasked && len(secret) <= longestMasked {
				c.Mask(secret)
			}
		}
	}
	return c.change(ctx, func(client *Client) error {
		var verdict Verdict
		for _, stage := range stages {
			kinds := client.catalogue(namespace) // the stage before may have added some
			for _, o := range stage {
				if done[o] {
					continue
				}
				why, err := next(kinds, o)
				switch {
				case err != nil:
					return err
				case why != "":
					verdict.lack("%s: %s", o.subject(""), why)
				default:
					done[o] = true
				}
			}
			if !verdict.Met() {
				break
			}
		}
		verdict.Summary = fmt.Sprintf("%d of %s %s", len(done), plural(total, "object"), goal)
		return verdict.asError()
	})
}

// Apply makes the objects present by server-side apply.
func (c *Cluster) Apply(ctx context.Context, m Manifests, log io.Writer) error {
	stages, _ := m.stages()
	return c.settle(ctx, stages, m.Namespace, "applied", func(kinds *catalogue, o *Object) (string, error) {
		url, version, err := kinds.anyURL(ctx, o)
		switch {
		case err != nil:
			return "", err
		case url == "":
			return "", denial{errors.New(kinds.lacks(o))}
		case version.String() != o.GetAPIVersion():
			return "", denial{fmt.Errorf("%s: the cluster has %s in %s, but not in %s", o.subject("apiVersion"), o.GetKind(), version, o.GetAPIVersion())}
		}
		body, err := json.Marshal(o.Object)
		if err != nil {
			return "", wait.Final(o.failed(err))
		}
		var live unstructured.Unstructured
		result, err := send(ctx, kinds.rest.Patch(types.ApplyYAMLPatchType).AbsPath(url).Body(body).
			Param("fieldManager", m.FieldManager).Param("force", strconv.FormatBool(m.ForceConflicts)), &live.Object)
		if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
			return "its namespace is being deleted", nil
		} else if err != nil {
			return "", o.failed(err)
		}
		for _, warning := range result.Warnings() {
			c.Warn(o.subject("") + ": " + o.discreet(warning.Text))
		}
		why, err := unusable(o, &live)
		if why == "" && err == nil {
			fmt.Fprintln(log, o.label(), "applied")
		}
		return why, err
	})
}

// unusable catches an object that the API has accepted, but that is on its way out or is not served yet.
func unusable(o *Object, live *unstructured.Unstructured) (why string, err error) {
	if live.GetDeletionTimestamp() != nil {
		return "its predecessor is still " + lingering(live), nil
	}
	if o.groupKind() != definitionKind {
		return "", nil
	}
	if status, message := conditionOf(live, "NamesAccepted"); status == "False" {
		return "", denial{fmt.Errorf("%s: %s", o.subject("spec.names"), message)}
	}
	if status, _ := conditionOf(live, "Established"); status != "True" {
		return "not established", nil
	}
	return "", nil
}

// Remove deletes the objects, last first, and returns once they are gone.
func (c *Cluster) Remove(ctx context.Context, m Manifests, log io.Writer) error {
	stages, defined := m.stages()
	slices.Reverse(stages)
	for _, stage := range stages {
		slices.Reverse(stage)
	}
	return c.settle(ctx, stages, m.Namespace, "gone", func(kinds *catalogue, o *Object) (string, error) {
		url, _, err := kinds.anyURL(ctx, o)
		if err != nil {
			return "", err
		}
		if url == "" {
			return "", c.goneWithItsKind(ctx, kinds, o, defined[o.groupKind()])
		}
		var live unstructured.Unstructured
		if _, err = send(ctx, kinds.get(url), &live.Object); err == nil && live.GetDeletionTimestamp() == nil {
			// Some kinds, such as Jobs, would leave their pods behind by default.
			_, err = send(ctx, kinds.rest.Delete().AbsPath(url).SetHeader("Content-Type", runtime.ContentTypeJSON).
				Body([]byte(`{"propagationPolicy": "Background"}`)), nil)
			if err == nil {
				live.Object = nil
				_, err = send(ctx, kinds.get(url), &live.Object)
			}
		}
		switch {
		case apierrors.IsNotFound(err):
			fmt.Fprintln(log, o.label(), "is gone")
			return "", nil
		case err != nil:
			return "", o.failed(err)
		case live.GetDeletionTimestamp() == nil:
			return "it was deleted, and has been created again", nil
		}
		return lingering(&live), nil
	})
}

// goneWithItsKind accepts that an object went with its CRD. A built-in kind that
// the cluster lacks is a mistake, and the object may be there under its right one.
func (c *Cluster) goneWithItsKind(ctx context.Context, kinds *catalogue, o *Object, expected bool) error {
	if !strings.Contains(o.groupKind().Group, ".") {
		return denial{errors.New(kinds.lacks(o))}
	}
	if _, err := send(ctx, kinds.get("/readyz"), nil); err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
		return fmt.Errorf("%s, but the API server is not ready, and may not know all its kinds yet", kinds.lacks(o))
	}
	clear(kinds.served) // it may have become ready only now
	if url, _, err := kinds.anyURL(ctx, o); err != nil {
		return err
	} else if url != "" {
		return fmt.Errorf("%s: its kind has only just appeared", o.subject(""))
	}
	if !expected {
		c.Warn(kinds.lacks(o) + ", so there is nothing to delete")
	}
	return nil
}
