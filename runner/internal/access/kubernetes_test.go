package access

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/seatrial/seatrial/fixtures/labs"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay/local"
)

func TestTheKubeconfigFollowsAClusterThatComesLateAndMoves(t *testing.T) {
	lab := labs.Up(t, local.New(), scenarios.Host{Name: "a"})
	onHost := filepath.Join(t.TempDir(), "admin.conf")

	deploy := func(name string) *httptest.Server {
		server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, name, " ", r.Method, " ", r.URL, " ", r.Header.Get("Authorization"))
		}))
		t.Cleanup(server.Close)

		require.NoError(t, os.WriteFile(onHost, fmt.Appendf(nil, `
clusters: [{name: c, cluster: {server: %q, insecure-skip-tls-verify: true}}]
users: [{name: u, user: {token: the-clusters-token}}]
contexts: [{name: x, context: {cluster: c, user: u}}]
`, server.URL+"/base"), 0o600))

		return server
	}

	way, err := Open(t.Context(), lab, Spec{Dir: t.TempDir(), Outline: json.RawMessage("[]"), Cluster: &Cluster{Selector: "all", Kubeconfig: onHost}})
	require.NoError(t, err)

	config, err := clientcmd.BuildConfigFromFlags("", way.Variables()["KUBECONFIG"])
	require.NoError(t, err)

	client, err := rest.HTTPClientFor(config)
	require.NoError(t, err)

	ask := func(method string) string {
		request, err := http.NewRequestWithContext(t.Context(), method, config.Host+"/api?x=1", http.NoBody)
		require.NoError(t, err)

		response, err := client.Do(request)
		require.NoError(t, err)

		defer response.Body.Close()

		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)

		return string(body)
	}

	assert.Contains(t, ask(http.MethodGet), "through a: reading the kubeconfig")

	first := deploy("first")
	assert.Equal(t, "first GET /base/api?x=1 Bearer the-clusters-token", ask(http.MethodGet))

	first.Close()

	second := deploy("second")
	assert.Contains(t, ask(http.MethodGet), "second GET")

	second.Close()
	deploy("third")
	assert.Contains(t, ask(http.MethodPost), `"code":502`, "a change is never sent twice")
	assert.Contains(t, ask(http.MethodPost), "third POST")

	require.NoError(t, way.Close())
	assert.NoFileExists(t, way.Variables()["KUBECONFIG"])
}
