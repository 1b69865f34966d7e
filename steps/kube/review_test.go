package kube_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/steps"
)

type review struct {
	steps.Review
	errors       string
	needsCluster bool
}

func (r *review) Errorf(key, format string, args ...any) {
	r.errors += key + ": " + fmt.Sprintf(format, args...)
}
func (r *review) NeedCluster()                    { r.needsCluster = true }
func (*review) Select(string, scenarios.Selector) {}

func (*review) Uses(string, string)             {}
func (*review) MayRead() bool                   { return false }
func (*review) NeedFile(string, string, string) {}

func TestReview(t *testing.T) {
	for step, says := range map[string]string{
		`pods: {namespace: "${NS}", selector: "app=${APP}"}`: "",
		`workloads: {names: ["${WORKLOAD}", ds/a]}`:          "",
		`nodes: {labels: {a/b: ""}, selector: "!c"}`:         "",
		`pods: {namespace: "*"}`:                             "pods.namespace",
		`pods: {selector: "app: web"}`:                       "pods.selector: expected a label selector",
		`pods: {name: "["}`:                                  "pods.name",
		`pods: {min: 3, count: 2}`:                           "pods.min",
		`workloads: {names: [dns]}`:                          "workloads.names: expected KIND/NAME",
		`nodes: {labels: {"a b": c}}`:                        "nodes.labels",
		`objects: {kind: Pod, expect: "${RULE}"}`:            "",
		`objects: {kind: Pod, expect: "self.a = 1"}`:         "objects.expect: at character 8",
		`objects: {kind: Pod, expect: "status.a == 1"}`:      "the object is self",
		`objects: {kind: Pod, expect: "size(self.a)"}`:       "true or false",
		`objects: {kind: Pod, expect: "'self.a' != ''"}`:     "the same for every object",
		`objects: {kind: Pod, condition: "Ready=yes"}`:       "objects.condition",
		`objects: {kind: Pod, absent: true, min: 1}`:         "objects.absent",
		`objects: pod/web`:                                   "objects.kind",
		`objects: {kind: Route.a.example, api_version: v1}`:  "expected a.example/v1",
		`node: drain`:     "",
		`node: {drain: }`: "",
		`node: {}`:        "expected cordon, drain, uncordon or delete",
		`node: {action: delete, drain: {force: true}}`: "expected one action",
		`node: {drain: {pod_selector: "a: b"}}`:        "node.drain.pod_selector",
		`apply: {}`:                                    "expected files or inline",
		`apply: https://example.com/a.yaml`:            "expected a local path",
		`apply: {files: a.yaml, vars: {A: b}}`:         "files are sent as they are",
		`apply: {files: a.yaml, namespace: ""}`:        "apply.namespace",
		`apply: {inline: {kind: Pod}}`:                 "at line 1: apiVersion is missing",
		`namespaces: [a, "${B}"]`:                      "",
		`namespaces: Shop`:                             "namespaces.present",
		`namespaces: {present: a, absent: a}`:          "both present and absent",
		`namespaces: {absent: kube-system}`:            "does not let",
		`labels: {present: {a/b: "${C}", d: }}`:        "",
		`labels: {}`:                                   "found none",
		`labels: {present: {a: "b c"}}`:                "labels.present.a",
		`labels: {absent: a=b}`:                        "labels.absent",
		`labels: {present: {a: b}, absent: a}`:         "both present and absent",
	} {
		var r review
		action(t, step).Review(&r)
		assert.True(t, r.needsCluster, step)
		assert.Equal(t, says == "", r.errors == "", "%s: %s", step, r.errors)
		assert.Contains(t, r.errors, says)
	}
}
