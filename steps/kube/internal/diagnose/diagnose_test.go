package diagnose

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/labs"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/steps/stepstest"
	"github.com/seatrial/seatrial/underlay/local"
)

const restartedPod = `{"metadata": {"namespace": "ns", "name": "%[1]s"},
	"spec": {"nodeName": "%[1]s-node.example.org", "containers": [{"env": [{"name": "DB_PASSWORD", "value": "%[1]s-password"}]}]},
	"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}], "containerStatuses": [
		{"name": "c", "ready": true, "state": {"running": {}}, "lastState": {"terminated": {"exitCode": 1, "finishedAt": "%[2]s"}}}]}}`

// standIn answers as an API server. A real cluster cannot be held in the moment
// that a crash loop looks ready, nor say what it was asked.
type standIn struct {
	mu sync.Mutex
	// asked says of each request whether it had the kubeconfig's token.
	asked map[string]bool
}

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()

	s.asked[r.Method+" "+r.URL.Path] = r.Header.Get("Authorization") == "Bearer from-a-file"
	query := r.URL.Query()

	w.Header().Set("Content-Type", "application/json")

	switch {
	case r.URL.Path == "/api/v1/pods" && !query.Has("continue"):
		fmt.Fprintf(w, `{"metadata": {"continue": "next"}, "items": [%s]}`, fmt.Sprintf(restartedPod, "mended", "2020-01-01T00:00:00Z"))
	case r.URL.Path == "/api/v1/pods":
		fmt.Fprintf(w, `{"items": [%s]}`, fmt.Sprintf(restartedPod, "looping", "2999-01-01T00:00:00Z"))
	case query.Has("previous"):
		fmt.Fprintf(w, "previous=%s from-a-file looping-password\n", query.Get("previous"))
	default:
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprint(w, `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": "Forbidden", "code": 403, "message": "forbidden here"}`)
	}
}

func tryOn(t *testing.T, api *standIn) *stepstest.Try {
	t.Helper()

	server := httptest.NewTLSServer(api)
	t.Cleanup(server.Close)

	dir := t.TempDir()
	kubeconfig := fmt.Appendf(nil, `{clusters: [{name: c, cluster: {server: %q, insecure-skip-tls-verify: true}}],
  users: [{name: u, user: {tokenFile: token}}], contexts: [{name: x, context: {cluster: c, user: u}}]}`, server.URL)

	require.NoError(t, os.WriteFile(filepath.Join(dir, "token"), []byte("from-a-file\n"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "config"), kubeconfig, 0o600))

	try := stepstest.New()
	try.Env.Lab = labs.Up(t, local.New(), scenarios.Host{Name: "mended-node"}, scenarios.Host{Name: "looping-node"}).Hosts
	try.Env.Kubernetes = &scenarios.Kubernetes{Kubeconfig: filepath.Join(dir, "config")}

	return try
}

func TestOnlyPodsNodesEventsAndLogsAreAskedFor(t *testing.T) {
	api := &standIn{asked: map[string]bool{}}
	try := tryOn(t, api)

	AtFailure(t.Context(), try.Diagnosis("exit code 1"))

	assert.Equal(t, map[string]bool{
		"GET /version": true, "GET /api/v1/pods": true, "GET /api/v1/nodes": true, "GET /api/v1/events": true,
		"GET /api/v1/namespaces/ns/events": true, "GET /api/v1/namespaces/ns/pods/looping/log": true,
	}, api.asked)

	var leads, problems []string

	for _, evidence := range try.Record().Evidence {
		if evidence.Lead {
			leads = append(leads, try.Env.Masked(string(evidence.Content)))
		}

		if evidence.Err != nil {
			problems = append(problems, evidence.Title+": "+evidence.Err.Error())
		}
	}

	assert.Equal(t, []string{"previous=true *** ***\n"}, leads)
	assert.Contains(t, problems, "nodes: forbidden here")
	assert.Equal(t, []string{"looping-node"}, try.Record().Involved)
}

func TestAPassRecordsTheFirstPageAndNoFile(t *testing.T) {
	try := tryOn(t, &standIn{asked: map[string]bool{}})

	AfterPass(t.Context(), try.Diagnosis(""))

	record := try.Record()
	require.Len(t, record.Tables, 1, "the nodes cannot be read")
	require.Len(t, record.Tables[0].Rows, 1)
	assert.Equal(t, []string{"ns", "mended", "1/1", "Running", "0", "mended-node.example.org", ""}, record.Tables[0].Rows[0].Cells)
	assert.Empty(t, record.Evidence)
}
