package kube_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/cluster"
)

func TestClusterObjectsOfAnyKind(t *testing.T) {
	c := cluster.Get(t)

	for _, group := range []string{"a.example", "b.example"} {
		c.ApplyIn(t, "default", fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: routes.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: Route, plural: routes}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`, group))
		t.Cleanup(func() { c.Kubectl(t, "delete", "crd", "routes."+group, "--wait=false") })
		c.Until(t, cluster.Control, "kubectl get routes."+group)
	}

	c.ApplyIn(t, "default", "{apiVersion: a.example/v1, kind: Route, metadata: {name: north}, spec: {hops: 2}}")

	out := c.Run(t, `verify:
  - parallel: true
    steps:
      - objects: {kind: node, condition: Ready, min: 3}
      - objects: {kind: deploy, namespace: default, name: web, expect: "self.status.readyReplicas == 2"}
      - objects: {kind: Route, api_version: a.example/v1, name: "n*"}
      - objects: {kind: routes.b.example, absent: true}
      - {objects: {kind: Route.a.example, expect: "self.spec.hops < 2"}, timeout: 20s}
      - {objects: {kind: Deploymnt, absent: true}, timeout: 20s}
      - objects: {kind: Route}
      - objects: {kind: Node, namespace: default, absent: true}`)

	assertSteps(t, out, "", "", "", "",
		"route default/north: self.spec.hops is 2",
		`the cluster has no kind Deploymnt; did you mean "Deployment"`,
		"write Route.a.example or Route.b.example",
		"a Node is in no namespace")
}

// assertSteps takes for each step the pattern of its failure, or nothing for a pass.
func assertSteps(t *testing.T, out cluster.Outcome, says ...string) {
	t.Helper()
	require.NotNil(t, out.Result, "%s", out)
	require.Len(t, out.Result.Steps, len(says), "%s", out)

	for i, step := range out.Result.Steps {
		if says[i] == "" {
			assert.EqualValues(t, "passed", step.Status, "%s: %s", step.Source, step.Message)
		} else {
			assert.True(t, step.Status.Bad(), step.Source)
			assert.Regexp(t, says[i], step.Message)
		}
	}
}

// The checks that read status pass with both faults.
func TestClusterWithALostRouteAndALateCrash(t *testing.T) {
	c := cluster.Get(t)
	ns := c.Namespace(t)

	route := c.Sh(t, cluster.Compute1, "busybox ip route | grep 'via 192.0.2.4 '")
	c.Sh(t, cluster.Compute1, "busybox ip route del "+route)
	t.Cleanup(func() { c.Sh(t, cluster.Compute1, "busybox ip route add "+route) })

	run := c.Start(t, fmt.Sprintf(`steps:
  - apply:
      inline:
        apiVersion: v1
        kind: Pod
        metadata: {name: late, namespace: %[1]s}
        spec:
          nodeName: cmp002
          containers:
            - name: main
              image: %[2]q
              env: [{name: DB_PASSWORD, value: pass-the-word}]
              command: [sh, -c, "sleep 20; echo lost $DB_PASSWORD; exit 7"]
verify:
  - pods: {namespace: %[1]s}
  - pods: {namespace: contrail}
  - {traffic: hosts, hosts: all}
  - {traffic: {between: pods, image: %[2]q, namespace: %[1]s, to: cmp002, expect: blocked}, hosts: cmp001}
  - {crashes: {kinds: [containers], stable_for: 5m}, hosts: cmp002}
  - parallel: true
    steps:
      - {traffic: {between: pods, image: %[2]q, namespace: %[1]s, via: [pod]}, hosts: all}
      - {traffic: {between: pods, image: %[2]q, namespace: %[1]s, to: cmp002, expect: blocked}, hosts: ctl01}
      - {traffic: {between: pods, image: "localhost/absent:1", namespace: %[1]s, expect: blocked}, hosts: cmp001}`, ns, cluster.Image))

	const (
		lost = "by pod address, by ping between pods: cmp001 and cmp002 do not reach each other"
		open = "expected to be blocked, but cmp002 can be reached from ctl01"
	)

	for _, finding := range []string{lost, open, "ImagePull"} {
		run.Await(finding)
	}

	out := run.Interrupt()

	assertSteps(t, out, "", "", "", "", "",
		`^cmp002: container main of pod `+ns+`/late.* exited with 7 after \d+s$`,
		lost, open,
		"a probe pod is not running on cmp001, with the image localhost/absent:1: .*ImagePull")

	logs, _ := filepath.Glob(filepath.Join(out.Dir, "diagnostics", "*", "cmp002", "last-log-of-main-in-late.txt"))
	require.Len(t, logs, 1)

	log, err := os.ReadFile(logs[0])
	require.NoError(t, err)
	assert.Equal(t, "lost ***\n", string(log))

	assert.Empty(t, c.Kubectl(t, "get", "pods,services", "-n", ns, "-l", "seatrial/probe", "-o", "name"))
}
