package kube_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// warn records a Warning about an object, which is given as the members of a JSON reference.
func (a api) warn(namespace, about, reason, message string) {
	a.do(http.MethodPost, "/api/v1/namespaces/"+namespace+"/events", fmt.Sprintf(
		`{"metadata": {"generateName": "e"}, "involvedObject": {%s}, "type": "Warning", "reason": %q, "message": %q}`, about, reason, message))
}

func (a api) addDaemonSet(name string) {
	a.do(http.MethodPost, "/apis/apps/v1/namespaces/"+a.namespace+"/daemonsets", fmt.Sprintf(
		`{"metadata": {"name": %q}, "spec": {"selector": {"matchLabels": {"app": %[1]q}},
		"template": {"metadata": {"labels": {"app": %[1]q}}, "spec": {"containers": [{"name": "main", "image": "web"}]}}}}`, name))
}

func saysWhyAPodDoesNotStart(t *testing.T, a api) {
	const cause = "last warning of node refuser: KubeletSetupFailed (no cpu cgroup)"

	a.do(http.MethodPost, "/api/v1/nodes", `{"metadata": {"name": "refuser"}}`)
	a.warn("default", `"kind": "Node", "name": "refuser"`, "KubeletSetupFailed", "no cpu cgroup")
	require.NoError(t, a.AddPod(t.Context(), a.namespace, "a", "refuser"))

	pods := start(t, a.pods("min: 2"), a.at(a.Address)).waitsFor("pod refused/a: Pending").waitsFor(cause)
	assert.ErrorContains(t, pods.timesOut(), cause)

	a.addDaemonSet("web")
	workloads := start(t, "workloads: {namespace: refused}", a.at(a.Address)).waitsFor("daemonset refused/web").waitsFor(cause)
	assert.ErrorContains(t, workloads.timesOut(), cause)
}

func saysWhyThereIsNoPod(t *testing.T, a api) {
	const cause = "no pod matches app=web in namespace absent; last warning of daemonset absent/web: FailedCreate (no quota for web)"

	for _, name := range []string{"web", "other"} {
		a.addDaemonSet(name)
		a.warn(a.namespace, fmt.Sprintf(`"kind": "DaemonSet", "namespace": "absent", "name": %q`, name), "FailedCreate", "no quota for "+name)
	}

	check := start(t, a.pods("selector: app=web"), a.at(a.Address)).waitsFor(cause)
	assert.EqualError(t, check.timesOut(), cause)
}

func aRestartEndsTheWait(t *testing.T, a api) {
	a.add("a", "n1", false)
	check := start(t, a.pods("max_restarts: 0"), a.at(a.Address)).waitsFor("0 of 1")

	a.do(http.MethodPatch, "/api/v1/namespaces/restarts/pods/a/status", `{"status": {"containerStatuses": [{"name": "main", "image": "web",
		"restartCount": 1, "state": {"running": {}}, "lastState": {"terminated": {"exitCode": 137, "reason": "OOMKilled"}}}]}}`)

	assert.Contains(t, check.fails(), "1 restart; expected at most 0; container main last exited with 137: OOMKilled")
}

func aCompleteJobMayBeDeletedAtOnce(t *testing.T, a api) {
	const jobs = "/apis/batch/v1/namespaces/ttl/jobs"

	a.do(http.MethodPost, jobs, jobManifest)
	check := start(t, "workloads: {namespace: ttl, names: job/migrate, stable_for: 1s}", a.at(a.Address)).waitsFor("not complete")

	a.do(http.MethodPatch, jobs+"/migrate/status", `{"status": {"startTime": "2026-01-01T00:00:00Z", "completionTime": "2026-01-01T00:00:01Z",
		"conditions": [{"type": "SuccessCriteriaMet", "status": "True"}, {"type": "Complete", "status": "True"}]}}`)
	a.do(http.MethodDelete, jobs+"/migrate", `{"propagationPolicy": "Background"}`)

	check.passes()
}

func appliesWhatAChartRenders(t *testing.T, a api) {
	const rendered = `{apiVersion: v1, kind: Pod, metadata: {name: p, labels: {app: a, app: b}},
  spec: {priorityClassName: chart, serviceAccountName: s, containers: [{name: main, image: web}]}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: s}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: chart}, value: 7}
`

	path := filepath.Join(t.TempDir(), "chart.yaml")
	require.NoError(t, os.WriteFile(path, []byte(rendered), 0o600))

	step := start(t, fmt.Sprintf("apply: {files: %s, namespace: chart}", path), a.at(a.Address)).passes()

	assert.Regexp(t, `^priorityclass .*\nserviceaccount .*\npod `, step.log.String())
	assert.Contains(t, step.warnings, `chart.yaml:1: duplicate key "app"`)
	start(t, a.pods("selector: app=b"), a.at(a.Address)).waitsFor("pod chart/p")
}
