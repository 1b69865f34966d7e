package seatrial_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/kubernetes"

	"github.com/seatrial/seatrial"
	"github.com/seatrial/seatrial/fixtures/cli"
	"github.com/seatrial/seatrial/fixtures/need"
	"github.com/seatrial/seatrial/fixtures/tools"
)

// systemPod deploys a pod whose name the Go API can ask for.
const systemPod = `kubernetes: {hosts: "role:control"}
steps:
  - apply:
      inline:
        apiVersion: v1
        kind: Pod
        metadata: {name: system, namespace: kube-system}
        spec: {nodeName: ctl01, containers: [{name: idle, image: "localhost/busybox:1", imagePullPolicy: Never}]}
verify:
  - contrail: {pods: {namespace: contrail, selector: app=contrail-vrouter, one_on: "role:compute"}}
`

func TestFeaturesAndTheGoAPIOnARealCluster(t *testing.T) {
	need.Root(t)
	tools.Path(t, "kubelet")
	r := cli.New(t)
	r.Env = append(r.Env, "SEATRIAL_TOOLS="+tools.Dir())
	r.Expect(0, "init", "--example", "k8s-contrail")
	r.Expect(0, "run", "compute-failure.feature", "--keep", "always", "--out", "shipped")
	var repeated int
	for _, step := range r.Result("shipped").Steps {
		if strings.HasPrefix(step.Description, "contrail is healthy") && step.Status == "passed" {
			repeated++
		}
	}
	assert.Equal(t, 4, repeated, "two sentences, each with the deployment's two checks")

	manual, err := os.ReadFile("docs/gherkin.md")
	require.NoError(t, err)
	r.Write("manual.feature", string(regexp.MustCompile("(?s)```gherkin\n(.*?)```").FindSubmatch(manual)[1]))
	deployment := r.Write("deploy.yaml", systemPod)
	r.Expect(0, "run", "manual.feature", "--lab", "compute-failure")

	t.Setenv("SEATRIAL_HOME", r.Home)
	lab, err := seatrial.Deploy(t.Context(), deployment, seatrial.Options{Lab: "compute-failure", Out: t.TempDir()})
	require.NoError(t, err)
	defer func() {
		_, err := lab.Close(t.Failed())
		assert.NoError(t, err)
	}()
	config, err := lab.Kubernetes(t.Context())
	require.NoError(t, err)
	pod, err := kubernetes.NewForConfigOrDie(config).CoreV1().RESTClient().Get().Namespace("kube-system").Resource("pods").Name("system").DoRaw(t.Context())
	require.NoError(t, err)
	assert.Contains(t, string(pod), "ctl01")
}
