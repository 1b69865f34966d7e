package kube

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/decode"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/steps/internal/kubestep"
	"github.com/seatrial/seatrial/steps/internal/manifest"
)

var applyKind = steps.Kind{
	Key:       "apply",
	Sentences: applySentences,
	Doc: `Makes Kubernetes manifests present by server-side apply, or absent.

Nothing is sent unless all of them can be read. Namespaces go first, then CRDs,
which are waited for, then accounts, roles, Secrets and the like. The step does not wait for rollouts: follow it with
` + "`workloads`" + `. Absent objects are deleted in the opposite order, and waited for
until they are gone. A Secret's data reaches no log or message.

Needs Kubernetes 1.16 or later, and 1.9 for absent. [Checks](checks.md#changing-the-cluster) has the rules in full.`,
	Example: `- apply: {files: [crds/, web.yaml], namespace: shop}
- apply:
    vars: {PASSWORD: {env: DB_PASSWORD}}
    inline:
      apiVersion: v1
      kind: Secret
      metadata: {name: db, namespace: shop}
      stringData: {password: "${PASSWORD}"}
- apply: {files: web.yaml, namespace: shop, state: absent}`,
	New: func() steps.Action {
		return &apply{State: "present", Namespace: "default", FieldManager: "seatrial", ForceConflicts: true}
	},
}

type apply struct {
	Files []string `yaml:"files" short:"true" as:"path" doc:"Local files, folders or globs, in YAML or JSON. They are not templates."`
	// Inline stays out of a checkpoint's key, which has its content already and would gain the whole file's layout.
	Inline         []decode.Value    `yaml:"inline" json:"-" doc:"Objects, written in the step."`
	Vars           map[string]string `yaml:"vars" as:"value" doc:"Further values for ${NAME} in inline, beside the captured ones: text, {env: NAME} or {file: PATH}."`
	State          string            `yaml:"state" enum:"present,absent" doc:"Whether the objects are to be there (present)."`
	Namespace      string            `yaml:"namespace" doc:"The namespace of objects that name none (default)."`
	Recursive      bool              `yaml:"recursive" doc:"Also read the folders in a folder."`
	FieldManager   string            `yaml:"field_manager" doc:"Who owns the applied fields (seatrial). Steps that apply parts of one object each need their own."`
	ForceConflicts bool              `yaml:"force_conflicts" doc:"Take over fields that another manager owns (true). With false they fail the step."`
}

func (*apply) Scope() steps.Scope { return steps.Cluster }

func (a *apply) Review(r steps.Review) {
	r.NeedCluster()
	if len(a.Files)+len(a.Inline) == 0 {
		r.Errorf("apply", "apply: expected files or inline, found neither")
	}
	reviewNamespaceName(r, "apply.namespace", a.Namespace)
	if a.FieldManager == "" {
		r.Errorf("apply.field_manager", "apply.field_manager: expected a name, found nothing")
	}
	for _, path := range a.Files {
		if path == "" || strings.Contains(path, "://") {
			r.Errorf("apply.files", "apply.files: expected a local path, found %q", path)
		} else {
			r.NeedFile("apply.files", filepath.Dir(filepath.Clean(path)), filepath.Base(path))
			a.reviewFile(r, path)
		}
	}
	if len(a.Vars) > 0 && len(a.Inline) == 0 {
		r.Errorf("apply.vars", "apply.vars are for inline objects, and files are sent as they are")
	}
	var problems diag.List
	vars, _ := a.vars(func(name string) (string, error) { r.Uses("apply.inline", name); return "later", nil })
	manifest.Inline(a.Inline, vars, &problems)
	for _, problem := range problems.All() {
		r.Errorf("apply.inline", "apply.inline, at line %d: %s", problem.Line, problem.Message)
	}
}

// reviewFile only warns, since an earlier step may yet replace the file.
func (a *apply) reviewFile(r steps.Review, path string) {
	if found, _ := filepath.Glob(path); len(found) > 0 && r.MayRead() {
		var problems diag.List
		manifest.Read(path, a.Recursive, &problems)
		for _, problem := range problems.All() {
			r.Warnf("apply.files", "apply.files: %s: %s", problem.Position, problem.Message)
		}
	}
}

// vars returns the step's own, and the captured values for the other names in inline.
func (a *apply) vars(value func(name string) (string, error)) (vars map[string]string, err error) {
	vars = map[string]string{}
	maps.Copy(vars, a.Vars)
	for _, object := range a.Inline {
		for _, name := range object.References() {
			if _, own := vars[name]; !own {
				if vars[name], err = value(name); err != nil {
					return nil, err
				}
			}
		}
	}
	return vars, nil
}

func (a *apply) Summary() string {
	var parts []string
	for _, path := range a.Files {
		parts = append(parts, filepath.Base(path))
	}
	for _, object := range a.Inline {
		parts = append(parts, strings.TrimSpace(strings.ToLower(object.Get("kind").Text())+" "+object.Get("metadata").Get("name").Text()))
	}
	return map[bool]string{false: "Apply ", true: "Delete "}[a.State == "absent"] + plain.Some(parts, 3)
}

func (a *apply) Run(ctx context.Context, env *steps.Env) error {
	var problems diag.List
	var objects []kube.Object
	for _, path := range a.Files {
		objects = append(objects, manifest.Read(path, a.Recursive, &problems)...)
	}
	vars, err := a.vars(env.Value)
	if err != nil {
		return err
	}
	objects = slices.Concat(objects, manifest.Inline(a.Inline, vars, &problems))
	if err := problems.Err(); err != nil {
		return errors.New(err.Error())
	} else if len(objects) == 0 {
		return errors.New("expected Kubernetes objects, found an empty list")
	}
	for _, problem := range problems.All() {
		env.Warn(fmt.Sprintf("%s: %s", problem.Position, problem.Message))
	}
	manifests := kube.Manifests{Objects: objects, Namespace: a.Namespace, FieldManager: a.FieldManager, ForceConflicts: a.ForceConflicts}
	return kubestep.WithCluster(env, func(cluster *kube.Cluster) error {
		if a.State == "absent" {
			return cluster.Remove(ctx, manifests, env.Log)
		}
		return cluster.Apply(ctx, manifests, env.Log)
	})
}
