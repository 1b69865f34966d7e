package kube_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/cluster"
)

// The tests of contrail on the real cluster are here too, so that it comes up once.
func TestMain(m *testing.M) { os.Exit(cluster.Main(m)) }

// outcome is a check, and the patterns that its failure must match. With none it must pass.
type outcome struct {
	check string
	says  []string
}

func passes(check string) outcome                { return outcome{check: check} }
func fails(check string, says ...string) outcome { return outcome{check, says} }

// verify runs the checks through the binary. The cluster must already be in the state that fails one.
func verify(t *testing.T, c *cluster.Cluster, outcomes ...outcome) {
	t.Helper()
	scenario, code := "verify:\n", 0
	for _, o := range outcomes {
		timeout := "2m"
		if o.says != nil {
			timeout, code = "5s", 1
		}
		scenario += fmt.Sprintf("  - {%s, timeout: %s}\n", o.check, timeout)
	}
	out := c.Run(t, scenario)
	require.Equal(t, code, out.Code, "%s", out)
	text, err := os.ReadFile(filepath.Join(out.Dir, "result.json"))
	require.NoError(t, err)
	var result struct {
		Steps []struct{ Status, Message string }
	}
	require.NoError(t, json.Unmarshal(text, &result))
	require.Len(t, result.Steps, len(outcomes))
	for i, o := range outcomes {
		assert.Equal(t, map[bool]string{true: "passed", false: "failed"}[o.says == nil], result.Steps[i].Status, o.check)
		for _, pattern := range o.says {
			assert.Regexp(t, pattern, result.Steps[i].Message, o.check)
		}
	}
}

func workload(kind, name, spec, container string) string {
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: %s
metadata: {name: %s}
spec:
  %s
  selector: {matchLabels: {app: %[2]s}}
  template:
    metadata: {labels: {app: %[2]s}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{name: main, image: %[4]q, imagePullPolicy: Never, %[5]s}]
`, kind, name, spec, cluster.Image, container)
}

func TestClusterWithNoMatchingPod(t *testing.T) {
	verify(t, cluster.Get(t),
		passes("pods: {namespace: contrail, count: 3, one_on: all}"),
		fails("pods: {namespace: contrail, selector: app=absent}", "no pod matches app=absent in namespace contrail"),
		fails("contrail: {pods: {selector: app=absent}}", "no pod matches app=absent in any namespace"))
}

func TestClusterWithACrashLoopAndAStuckRollout(t *testing.T) {
	c := cluster.Get(t)
	ns := c.Apply(t, workload("Deployment", "crash", "", `command: [sh, -c, "exit 7"]`)+
		workload("Deployment", "stuck", "replicas: 2\n  progressDeadlineSeconds: 2", "")+
		workload("StatefulSet", "sound", "replicas: 1", ""))
	c.Until(t, cluster.Control, "kubectl -n "+ns+" rollout status deployment/stuck")
	c.Kubectl(t, "-n", ns, "set", "image", "deployment/stuck", "main=localhost/absent:1")
	c.Until(t, cluster.Control, "kubectl -n "+ns+" get events | grep ErrImageNeverPull && kubectl -n "+ns+" get events | grep BackOff && "+
		"kubectl -n "+ns+" get deployment/stuck -o json | grep ProgressDeadlineExceeded && kubectl -n "+ns+" get pods | grep ErrImageNeverPull")
	verify(t, c,
		fails("pods: {namespace: "+ns+", selector: app=crash}", "pod "+ns+"/crash-", "exited with 7", `\d+ restart`, `last (event|warning): BackOff`),
		fails("workloads: {namespace: "+ns+", names: [deployment/stuck]}",
			"deployment "+ns+"/stuck: wants 2 pods; 1 updated, 2 ready, 2 available, 3 in all; ProgressDeadlineExceeded",
			"pod "+ns+"/stuck-.*container main is waiting: ErrImageNeverPull"),
		passes("workloads: {namespace: "+ns+", names: [statefulset/sound]}"))
}

func TestClusterWithAKilledContrailService(t *testing.T) {
	c := cluster.Get(t)
	const inPods = "contrail: {pods: {namespace: contrail}%s}"
	verify(t, c, passes(fmt.Sprintf(inPods, "")))
	c.KillContrailService(t, cluster.Control, "contrail-api")
	verify(t, c,
		passes("pods: {namespace: contrail}"),
		fails(fmt.Sprintf(inPods, ""), `1 problem\s+contrail/contrail-controller-\w+ \[controller\]: controller/contrail-api: inactive`),
		passes(fmt.Sprintf(inPods, ", ignore: [contrail-api], containers: [controller, vrouter]")),
		fails("contrail: {introspect: [api]}, hosts: "+cluster.Control, `ctl01: config/api: inactive \(port 8084 refuses`))
}

func TestClusterPodsWithSidecars(t *testing.T) {
	c := cluster.Get(t)
	ns := c.Apply(t, strings.Replace(workload("Deployment", "mixed", "", ""), "containers: [",
		`containers: [{name: dns, image: "localhost/contrail-stand-in:1", imagePullPolicy: Never, command: [contrail-service, run],
        env: [{name: SECTION, value: Control}, {name: SERVICES, value: "contrail-dns:8092"}]}, `, 1))
	verify(t, c,
		passes("contrail: {pods: {namespace: "+ns+"}, require: [dns]}"),
		fails("contrail: {pods: {namespace: "+ns+", containers: [dns, main]}}", `\[main\]: unreadable`),
		fails("contrail: {pods: {namespace: "+ns+"}, containers: dns, command: 'contrail-status; exit 3'}", "exited with 3"))
}

func TestClusterCheckOutlastsAnAPIServerRestart(t *testing.T) {
	c := cluster.Get(t)
	ns := c.Namespace(t)
	run := c.Start(t, "verify: [{pods: {namespace: "+ns+"}}]")
	run.Await("no pod matches")
	start := c.StopAPIServer(t)
	run.Await("could not connect")
	start()
	require.False(t, run.Ended())
	c.ApplyIn(t, ns, workload("Deployment", "late", "", ""))
	out := run.Wait()
	assert.Zero(t, out.Code, "%s", out)
}

func TestClusterWhenAHostDies(t *testing.T) {
	c := cluster.Get(t)
	ns := c.Apply(t, workload("DaemonSet", "everywhere", "", ""))
	c.Until(t, cluster.Control, "kubectl -n "+ns+" rollout status daemonset/everywhere")
	run := c.Start(t, "kubernetes: {hosts: [cmp002, cmp001]}\nverify: [{pods: {namespace: "+ns+", name: late}}]")
	run.Await("no pod matches")
	c.Crash(t, cluster.Compute2)

	t.Run("the next host is taken", func(t *testing.T) {
		c.Kubectl(t, "-n", ns, "run", "late", "--image", cluster.Image, "--overrides", `{"spec": {"nodeName": "cmp001"}}`)
		out := run.Wait()
		assert.Zero(t, out.Code, "%s", out)
	})
	t.Run("its pods are not ready", func(t *testing.T) {
		c.Until(t, cluster.Control, "kubectl -n "+ns+" wait --timeout 0 --for condition=Ready=false pods --field-selector spec.nodeName=cmp002")
		require.Equal(t, "true", c.Kubectl(t, "-n", ns, "get", "pods", "--field-selector", "spec.nodeName=cmp002", "-o", "jsonpath={..containerStatuses[0].ready}"))
		verify(t, c,
			fails("pods: {namespace: "+ns+"}", "pod "+ns+`/everywhere-\w+: Running, and not Ready; on cmp002; node cmp002 is NotReady`),
			fails("nodes: {}", "2 of 3 nodes Ready", "node cmp002: NotReady: NodeStatusUnknown"))
	})
	t.Run("its DaemonSet is not complete without it", func(t *testing.T) {
		c.Until(t, cluster.Control, "kubectl -n "+ns+" wait --timeout 0 --for jsonpath={.status.numberMisscheduled}=1 daemonset/everywhere")
		verify(t, c, fails("workloads: {namespace: "+ns+"}", "its pod on cmp002 is not ready, though its status no longer counts that node"))
	})
	t.Run("the lab is at fault if no other host has the kubeconfig", func(t *testing.T) {
		out := c.Run(t, "kubernetes: {hosts: cmp002}\nverify: [{nodes: {}, timeout: 2s}]")
		assert.Equal(t, 3, out.Code, "%s", out)
	})
}

// Kubernetes calls the node and its pods ready for its grace period.
func TestClusterWhoseKubeletDoesNotReturn(t *testing.T) {
	c := cluster.Get(t)
	c.Sh(t, cluster.Compute1, "mv /etc/daemons/kubelet /root")
	t.Cleanup(func() {
		c.Sh(t, cluster.Compute1, "mv /root/kubelet /etc/daemons; sync")
		c.PowerOff(t, cluster.Compute1)()
	})
	out := c.Run(t, `steps: [{power: cycle, hosts: cmp001}]
verify: [{parallel: true, steps: [{nodes: {}, timeout: 8s}, {pods: {namespace: contrail}, timeout: 8s}, {workloads: {namespace: contrail}, timeout: 8s}]}]`)
	require.Len(t, out.Result.Steps, 4, out.Stdout)
	for _, step := range out.Result.Steps[1:] {
		assert.Equal(t, "failed", string(step.Status), step.Kind)
	}
}

func TestClusterWithAHostPoweredOff(t *testing.T) {
	c := cluster.Get(t)
	ns := c.Apply(t, workload("Deployment", "pinned", "", "")+"      nodeName: cmp001\n")
	c.Until(t, cluster.Control, "kubectl -n "+ns+" rollout status deployment/pinned")
	c.PowerOff(t, cluster.Compute1)
	verify(t, c,
		fails("workloads: {namespace: "+ns+"}", "0 ready", "its node cmp001 is powered off"),
		passes("nodes: {count: 2}"),
		passes("pods: {namespace: contrail, count: 2, one_on: all}"),
		passes("workloads: {namespace: contrail}"),
		passes("contrail: {pods: {namespace: contrail}}"))
}
