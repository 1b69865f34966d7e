package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/seatrial/seatrial/internal/captured"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/steps/internal/kubestep"
	"github.com/seatrial/seatrial/steps/kube/internal/expect"
)

var objectsKind = steps.Kind{
	Key:         "objects",
	Sentences:   objectsSentences,
	Diagnostics: diagnostics,
	Check:       true,
	Doc: `Waits until Kubernetes objects of any kind have a condition, meet an expression, or are absent.

Every selected object must pass, and there must be at least one. With neither
` + "`condition` nor `expect`" + `, it is enough that they exist. A failure shows the values
that it found. ` + "`check`" + ` compiles the expression.

[Checks](checks.md#objects-of-any-kind) has the rules in full.`,
	Example: `- objects: {kind: PersistentVolumeClaim, namespace: shop, expect: "self.status.phase == 'Bound'"}
- objects: {kind: Certificate.cert-manager.io, namespace: shop, name: web, condition: Ready}
- objects: {kind: Namespace, name: "test-*", absent: true}`,
	New: func() steps.Action { return &objects{} },
}

type objects struct {
	Kind       string `yaml:"kind" short:"true" required:"true" doc:"The kind, its plural or its short name, as for kubectl. Add the group after a dot where several have it."`
	APIVersion string `yaml:"api_version" doc:"The version in which the objects are read, such as apps/v1. Default: the one that the cluster prefers."`
	Namespace  string `yaml:"namespace" doc:"The objects' namespace. Default: all."`
	Name       string `yaml:"name" doc:"A name, or a glob that the names match."`
	Selector   string `yaml:"selector" doc:"A label selector, such as app=web,tier!=cache."`
	Min        int    `yaml:"min" min:"1" doc:"The fewest objects that will do (1)."`
	Condition  string `yaml:"condition" doc:"A condition that each must have, such as Ready or Degraded=False."`
	Expect     string `yaml:"expect" doc:"A CEL expression that must be true of each, in which self is the object."`
	Absent     bool   `yaml:"absent" doc:"Wait until no such object is left."`
}

func (*objects) Scope() steps.Scope { return steps.Cluster }

func (o *objects) Review(r steps.Review) {
	r.NeedCluster()
	kubestep.ReviewNamespace(r, "objects.namespace", o.Namespace)
	kubestep.ReviewSelector(r, "objects.selector", o.Selector)

	if o.Kind == "" || strings.ContainsAny(o.Kind, "/, ") {
		r.Errorf("objects.kind", "expected one kind, such as Service or Certificate.cert-manager.io, found %q", o.Kind)
	}

	o.reviewVersion(r)

	if _, err := path.Match(o.Name, ""); err != nil {
		r.Errorf("objects.name", "%q is not a valid glob", o.Name)
	}

	if _, err := parseCondition(o.Condition); err != nil && !captured.In(o.Condition) {
		r.Errorf("objects.condition", "%v", err)
	}

	if _, err := o.expression(); err != nil && !captured.In(o.Expect) {
		r.Errorf("objects.expect", "%v", err)
	}

	asksOfObjects := o.Condition != "" || o.Expect != "" || o.Min > 0
	if o.Absent && asksOfObjects {
		r.Errorf("objects.absent", "absent objects have no condition, expect or min; leave out one or the other")
	}
}

func (o *objects) reviewVersion(r steps.Review) {
	version, err := schema.ParseGroupVersion(o.APIVersion)
	if err != nil {
		r.Errorf("objects.api_version", "expected a version such as v1 or apps/v1, found %q", o.APIVersion)

		return
	}

	_, group, hasGroup := strings.Cut(o.Kind, ".")
	namesBoth := hasGroup && o.APIVersion != "" && !captured.In(o.Kind+o.APIVersion)

	if namesBoth && !strings.EqualFold(group, version.Group) {
		r.Errorf("objects.api_version", "expected %s/%s, since kind is of that group, found %q", group, version.Version, o.APIVersion)
	}
}

// expression is nil where the step has none.
func (o *objects) expression() (*expect.Expression, error) {
	if o.Expect == "" {
		return nil, nil
	}

	compiled, err := expect.Compile(o.Expect)
	if err != nil {
		return nil, fmt.Errorf("objects.expect: %w", err)
	}

	return compiled, nil
}

func (o *objects) describe() string { return o.Kind + kubestep.Scope(o.Name, o.Selector, o.Namespace) }

func (o *objects) Summary() string {
	if o.Absent {
		return "Wait until there is no " + o.describe()
	}

	return "Wait for " + o.describe()
}

func (o *objects) Run(ctx context.Context, env *steps.Env) error {
	if _, err := kubestep.ParseSelector(o.Selector); err != nil {
		return err
	}

	condition, err := parseCondition(o.Condition)
	if err != nil {
		return err
	}

	expression, err := o.expression()
	if err != nil {
		return err
	}

	judge := objectJudge{objects: o, condition: condition, expression: expression, masked: env.Masked}

	return kubestep.WithCluster(env, func(cluster *kube.Cluster) error {
		reader := &objectReader{objects: o, cluster: cluster}
		defer func() { reader.client.Close() }()

		return awaitObjects(ctx, env, reader, judge)
	})
}

func awaitObjects(ctx context.Context, env *steps.Env, reader *objectReader, judge objectJudge) error {
	var last *objectVerdict

	err := wait.Until(ctx, time.Second, func() error {
		found, err := reader.read(ctx)
		if err == nil {
			last = judge.judge(ctx, found)
			err = last.failure()
		}

		if err != nil && !wait.Ended(ctx) && !wait.IsFinal(err) {
			env.Waiting(progressOf(err))
		}

		return err
	})

	if last != nil && len(last.table.Rows) > 0 && env.Observe != nil {
		env.Observe(last.table)
	}

	if err == nil {
		fmt.Fprintln(env.Log, last.summary)
	}

	return err
}

// progressOf is a failure's summary and the first object in the way.
func progressOf(err error) string {
	lines := strings.SplitN(err.Error(), "\n  ", 3)

	return strings.Join(lines[:min(len(lines), 2)], "; ")
}

// objectReader lists a step's objects, and moves on to the next gateway when one fails.
type objectReader struct {
	*objects
	cluster *kube.Cluster
	client  *kube.Client
	kind    *kube.Kind
}

func (r *objectReader) read(ctx context.Context) (found []kube.Object, err error) {
	if r.client == nil {
		r.client, err = r.cluster.Connect(ctx)
	}

	if err == nil {
		found, err = r.list(ctx)
	}

	_, lacksKind := errors.AsType[kube.UnknownKindError](err)
	if err == nil || lacksKind || wait.IsFinal(err) {
		return found, err
	}

	r.cluster.Abandon(r.client)
	r.client = nil
	r.kind = nil

	return nil, fmt.Errorf("cannot read the cluster: %w", err)
}

func (r *objectReader) list(ctx context.Context) ([]kube.Object, error) {
	if r.kind == nil {
		kind, err := r.client.FindKind(ctx, r.Kind, r.APIVersion)
		if err != nil {
			return nil, err
		}

		r.kind = &kind
	}

	if r.Namespace != "" && !r.kind.Namespaced {
		return nil, wait.Final(fmt.Errorf("a %s is in no namespace; leave namespace out", r.kind.Name))
	}

	options := metav1.ListOptions{LabelSelector: r.Selector}
	if r.Name != "" && !strings.ContainsAny(r.Name, `*?[\`) {
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", r.Name).String()
	}

	found, err := r.client.ListKind(ctx, *r.kind, r.Namespace, options)

	return slices.DeleteFunc(found, func(object kube.Object) bool {
		matches, _ := path.Match(cmp.Or(r.Name, "*"), object.GetName())

		return !matches
	}), err
}
