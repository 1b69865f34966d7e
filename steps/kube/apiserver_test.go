package kube_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/apiserver"
	"github.com/seatrial/seatrial/fixtures/labs"
	"github.com/seatrial/seatrial/fixtures/proxy"
	"github.com/seatrial/seatrial/fixtures/tools"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
	"github.com/seatrial/seatrial/underlay/local"
)

// api is a real API server with a namespace for one test. The test plays the kubelet.
type api struct {
	*apiserver.Server
	t         *testing.T
	namespace string
}

func (a api) at(address string) scenarios.Kubernetes {
	path := filepath.Join(a.t.TempDir(), "kubeconfig")
	require.NoError(a.t, os.WriteFile(path, []byte(a.Kubeconfig(address)), 0o600))
	return scenarios.Kubernetes{Kubeconfig: path}
}

func (a api) pods(options string) string {
	return fmt.Sprintf("pods: {namespace: %s, %s}", a.namespace, options)
}

func (a api) add(name, node string, ready bool) {
	require.NoError(a.t, a.AddPod(a.t.Context(), a.namespace, name, node))
	a.set(name, ready)
}

func (a api) set(name string, ready bool) {
	require.NoError(a.t, a.SetReady(a.t.Context(), a.namespace, name, ready))
}

func (a api) do(method, path, body string) {
	require.NoError(a.t, a.Do(a.t.Context(), method, path, body))
}

func TestOnARealAPIServer(t *testing.T) {
	tools.Path(t, "etcd")
	tools.Path(t, "kube-apiserver")
	server, err := apiserver.Start(t.Context(), t.TempDir())
	require.NoError(t, err)
	t.Cleanup(server.Close)
	for _, c := range []struct {
		name string
		run  func(*testing.T, api)
	}{
		{"restart", outlastsARestart},
		{"stalled", neverPassesOnAStalledWatch},
		{"watch", passesOnAnEvent},
		{"many", passesOnAnEventAmongManyPods},
		{"events", failureHasTheLastEvent},
		{"late", neverPassesOnALateEvent},
		{"stable", stableForOutlastsACutWatch},
		{"job", aFailedJobEndsTheWait},
		{"ttl", aCompleteJobMayBeDeletedAtOnce},
		{"restarts", aRestartEndsTheWait},
		{"refused", saysWhyAPodDoesNotStart},
		{"absent", saysWhyThereIsNoPod},
		{"chart", appliesWhatAChartRenders},
		{"power", aPowerCutCountsAtOnce},
		{"gateways", takesTheNextGateway},
		{"forbidden", saysWhatIsForbidden},
		{"denied", aLastingDenialEndsTheStep},
		{"binary", runsThroughTheBinary},
		{"cordon", cordonsAndUncordons},
		{"budget", aBlockedDrainNamesBudgetAndPod},
		{"budgets", twoBudgetsEndTheDrain},
		{"options", drainsOnlyWhatItsOptionsAllow},
		{"dead", drainsADeadNode},
		{"returns", aPodThatComesBackEndsNoDrain},
		{"delete", deletesOnlyItsOwnNode},
		{"labels", labelsNodes},
		{"folder", appliesAndRemovesAFolder},
		{"lines", applyErrorsNameTheLine},
		{"secret", aSecretStaysOutOfMessages},
		{"owners", takesOverFields},
		{"leaving", waitsOutATerminatingObject},
		{"spaces", makesNamespaces},
		{"next", changesThroughTheNextGateway},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.name != "restart" { // which has the server to itself
				t.Parallel()
			}
			require.NoError(t, server.AddNamespace(t.Context(), c.name))
			c.run(t, api{server, t, c.name})
		})
	}
}

func passesOnAnEvent(t *testing.T, a api) {
	check := start(t, a.pods("selector: app=web"), a.at(a.Address)).waitsFor("no pod matches app=web in namespace watch")
	a.add("a", "n1", false)
	check.waitsFor("0 of 1 pod ready; pod watch/a: container main runs, but is not ready")
	a.set("a", true)
	check.passes()
	assert.Contains(t, check.masked, a.Token)
}

func passesOnAnEventAmongManyPods(t *testing.T, a api) {
	for i := range 210 {
		a.add(fmt.Sprint("p", i), "n1", i > 0)
	}
	link := proxy.New(t, a.Address)
	check := start(t, a.pods("count: 210"), a.at(link.Address)).waitsFor("209 of 210")
	link.Cut()
	a.set("p1", false)
	a.set("p0", true)
	check.waitsFor("pod many/p1")
	link.Stall()
	a.set("p1", true)
	a.set("p2", false)
	a.set("p1", false)
	link.Resume()
	check.waitsFor("208 of 210")
	a.set("p2", true)
	a.set("p1", true)
	check.passes()
}

func failureHasTheLastEvent(t *testing.T, a api) {
	a.do(http.MethodPost, "/api/v1/nodes", `{"metadata": {"name": "sick", "labels": {"test": "events"}}}`)
	for i, event := range []string{`"type": "Warning", "reason": "Rebooted"`, `"type": "Normal", "reason": "Starting", "message": "kubelet"`} {
		a.do(http.MethodPost, "/api/v1/namespaces/default/events", fmt.Sprintf(
			`{"metadata": {"name": "e%d"}, "involvedObject": {"kind": "Node", "name": "sick"}, "lastTimestamp": "2100-01-01T00:00:0%[1]dZ", %s}`, i, event))
	}
	err := start(t, "nodes: {labels: {test: events}}", a.at(a.Address)).waitsFor("0 of 1").timesOut()
	assert.EqualError(t, err, "0 of 1 node Ready\n  node sick: NotReady: its kubelet has never reported; last event: Starting (kubelet); last warning: Rebooted")
}

// The watch delivers a moment in which all was well, long after that moment has passed.
func neverPassesOnALateEvent(t *testing.T, a api) {
	a.add("a", "n1", false)
	a.add("b", "n1", true)
	link := proxy.New(t, a.Address)
	check := start(t, a.pods(""), a.at(link.Address)).waitsFor("pod late/a")
	link.Stall()
	a.set("a", true)
	a.set("b", false)
	link.Resume()
	check.waitsFor("pod late/b")
}

func neverPassesOnAStalledWatch(t *testing.T, a api) {
	a.add("a", "n1", true)
	link := proxy.New(t, a.Address)
	check := start(t, a.pods("stable_for: 3s"), a.at(link.Address)).waitsFor("must stay so")
	link.StallOpen()
	a.set("a", false)
	check.waitsFor("pod stalled/a") // through a new connection, once the old has failed its ping
}

func stableForOutlastsACutWatch(t *testing.T, a api) {
	a.add("a", "n1", true)
	link := proxy.New(t, a.Address)
	began := time.Now()
	check := start(t, a.pods("stable_for: 2s"), a.at(link.Address))
	for len(check.done) == 0 { // as a load balancer does with idle connections
		time.Sleep(time.Second)
		link.Cut()
	}
	check.passes()
	assert.GreaterOrEqual(t, time.Since(began), 2*time.Second)
}

const jobManifest = `{"metadata": {"name": "migrate"}, "spec": {"template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "main", "image": "web"}]}}}}`

func aFailedJobEndsTheWait(t *testing.T, a api) {
	const jobs = "/apis/batch/v1/namespaces/job/jobs"
	a.do(http.MethodPost, jobs, jobManifest)
	check := start(t, "workloads: {namespace: job}", a.at(a.Address)).waitsFor("job job/migrate: not complete")
	a.do(http.MethodPatch, jobs+"/migrate/status", `{"status": {"startTime": "2026-01-01T00:00:00Z", "conditions": [
		{"type": "FailureTarget", "status": "True"}, {"type": "Failed", "status": "True", "reason": "BackoffLimitExceeded"}]}}`)
	select {
	case err := <-check.done:
		assert.ErrorContains(t, err, "job job/migrate: failed: BackoffLimitExceeded")
	case <-time.After(patience / 2):
		t.Fatal("the check still waits")
	}
}

func twoHosts(t *testing.T) []*underlay.Host {
	driver := local.New()
	return labs.Up(t, switchable{driver, driver.(underlay.Creator)}, scenarios.Host{Name: "n1.lab"}, scenarios.Host{Name: "other", Address: "192.0.2.2"}).Hosts
}

func aPowerCutCountsAtOnce(t *testing.T, a api) {
	a.do(http.MethodPost, "/api/v1/nodes", `{"metadata": {"name": "n1"}}`)
	a.do(http.MethodPost, "/api/v1/nodes", `{"metadata": {"name": "n2"}, "status": {"addresses": [{"type": "InternalIP", "address": "192.0.2.2"}]}}`)
	a.add("a", "n1", false)
	a.add("b", "n2", true)
	hosts := twoHosts(t)
	check := start(t, a.pods(""), a.at(a.Address), hosts...).waitsFor("pod power/a")
	require.NoError(t, hosts[1].Power(t.Context(), false))
	a.set("a", true)
	check.waitsFor("pod power/b: its node n2 is powered off")
	require.NoError(t, hosts[1].Power(t.Context(), true))
	check.passes()
}

func takesTheNextGateway(t *testing.T, a api) {
	a.add("a", "n1", false)
	hosts := twoHosts(t)
	links := []*proxy.Proxy{proxy.New(t, a.Address), proxy.New(t, a.Address)}
	for i, host := range hosts {
		code, err := host.Run(t.Context(), "", underlay.Command{Script: `printf %s "$TEXT" >admin.conf`, Env: map[string]string{"TEXT": a.Kubeconfig(links[i].Address)}, Stdout: os.Stderr})
		require.NoError(t, err)
		require.Zero(t, code)
	}
	settings := scenarios.Kubernetes{Hosts: scenarios.Names("n1.lab", "other"), Kubeconfig: "admin.conf"}
	check := start(t, a.pods(""), settings, hosts...).waitsFor("pod gateways/a")
	require.NoError(t, links[0].Close())
	a.set("a", true)
	check.passes()
	assert.Positive(t, links[1].Accepted())

	settings.Kubeconfig = "absent.conf"
	err := start(t, a.pods(""), settings, hosts...).waitsFor("absent.conf").timesOut()
	assert.False(t, underlay.IsUnreachable(err), "the hosts answered: %v", err)

	for _, host := range hosts {
		require.NoError(t, host.Power(t.Context(), false))
	}
	err = start(t, a.pods(""), settings, hosts...).waitsFor("powered off").timesOut()
	assert.True(t, underlay.IsUnreachable(err), "%v", err)
}

func saysWhatIsForbidden(t *testing.T, a api) {
	settings := a.at(a.Address)
	text := a.Kubeconfig(a.Address)
	require.NoError(t, os.WriteFile(settings.Kubeconfig, []byte(text[:len(text)-len("}}]\n")]+", as: nobody}}]"), 0o600))
	err := start(t, a.pods(""), settings).waitsFor("listing pods").timesOut()
	assert.ErrorContains(t, err, `User "nobody" cannot list resource "pods"`)
}
