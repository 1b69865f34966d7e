package endpoint

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/labs"
	"github.com/seatrial/seatrial/fixtures/sshd"
)

func get(url string, change func(*httpCheck)) *httpCheck {
	check := httpKind.New().(*httpCheck)
	check.URL, check.RequestTimeout = url, time.Minute
	if change != nil {
		change(check)
	}
	return check
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestHTTPWaitsForStatusAndBody(t *testing.T) {
	fromEachKindOfHost(t, func(t *testing.T, v *viewer) {
		var stage atomic.Int32
		url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader([]int{503, 200, 200}[stage.Load()])
			fmt.Fprintln(w, []string{"warming up", "not ok", "db\nok"}[stage.Load()])
		})
		check := get(url, func(c *httpCheck) { c.Body = "^ok$" })
		assert.EqualError(t, v.once(check), url+", seen from "+v.host.Name+": expected status 2xx, found 503: warming up")
		assert.NoError(t, v.once(get(url, func(c *httpCheck) { c.Status = []int{401, 503} })))

		assert.NoError(t, v.watch(check, func(string, func()) { stage.Add(1) }))
		assert.Contains(t, v.log.String(), "expected a body that matches `^ok$`, found: not ok")
		assert.ErrorContains(t, v.once(get(url, func(c *httpCheck) { c.Status = []int{401, 503} })), "expected status 401 or 503, found 200")
	})
}

func TestHTTPSendsTheRequestAndKeepsItsSecrets(t *testing.T) {
	v := &viewer{t: t, host: labs.Local(t)}
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		data, _ := io.ReadAll(r.Body)
		_, password, _ := r.BasicAuth()
		fmt.Fprintln(w, r.Method, r.Host, r.Header.Get("X-Auth-Token"), password, string(data))
	})
	check := get(strings.Replace(url, "//", "//admin:hunter2@", 1), func(c *httpCheck) {
		c.Method, c.Data, c.Body = "post", "{}", `^POST api.test t0ken hunter2 \{\}$`
		c.Headers = map[string]string{"Host": "api.test", "X-Auth-Token": "t0ken\n"}
	})
	assert.NoError(t, v.once(check))
	assert.ElementsMatch(t, []string{"hunter2", "t0ken"}, v.masked)
	assert.Equal(t, "Wait for "+url, check.Summary())
}

func TestRedirects(t *testing.T) {
	v := &viewer{t: t, host: labs.Local(t)}
	login := serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, "[%s]", r.Header.Get("X-Auth-Token")) })
	url := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, login, http.StatusFound) })
	assert.ErrorContains(t, v.once(get(url, nil)), "found 302, a redirect to "+login)
	assert.NoError(t, v.once(get(url, func(c *httpCheck) {
		c.Follow, c.Headers, c.Body = true, map[string]string{"X-Auth-Token": "t0ken"}, `^\[\]$`
	})))
}

func TestAnswersThatNeverEnd(t *testing.T) {
	v := overSSH(t, sshd.New(t, sshd.Options{}).Host("node"))
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/flood":
			for err := error(nil); err == nil; {
				_, err = w.Write(make([]byte, 1<<16))
			}
		case "/torn":
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, "ok")
		case "/long":
			http.Error(w, strings.Repeat("trace ", 100), http.StatusInternalServerError)
		default:
			<-r.Context().Done()
		}
	})
	assert.ErrorContains(t, v.once(get(url, func(c *httpCheck) { c.RequestTimeout = time.Second })), "answer in 1s")
	assert.ErrorContains(t, v.once(get(url+"/flood", func(c *httpCheck) { c.Body = "ok" })), "8388608 bytes")
	assert.ErrorContains(t, v.once(get(url+"/torn", nil)), "the body broke off")
	assert.ErrorContains(t, v.once(get(url+"/long", nil)), "found 500: 601 bytes")
	assert.Contains(t, v.log.String(), "the last answer:\ntrace trace")
}

func TestTLS(t *testing.T) {
	v := overSSH(t, sshd.New(t, sshd.Options{}).Host("node"))
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "certificates: ", len(r.TLS.PeerCertificates))
	}))
	server.TLS, server.Config.ErrorLog = &tls.Config{ClientAuth: tls.RequestClientCert}, log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "both.pem")
	require.NoError(t, os.WriteFile(file, append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))

	assert.ErrorContains(t, v.once(get(server.URL, nil)), "x509")
	assert.NoError(t, v.once(get(server.URL, func(c *httpCheck) { c.Insecure = true })))
	assert.NoError(t, v.once(get(server.URL, func(c *httpCheck) { c.CA, c.Cert, c.Body = file, file, "certificates: 1" })))
	assert.ErrorContains(t, v.once(get(server.URL, func(c *httpCheck) { c.CA, c.ServerName = file, "other.test" })), "not other.test")
	assert.ErrorContains(t, v.once(get(server.URL, func(c *httpCheck) { c.CA = os.DevNull })), "holds no PEM certificate")
}

// Go never uses a proxy for loopback, so the name is one that only the host knows.
func TestTheHostResolvesTheNameAndNoProxyIsUsed(t *testing.T) {
	s := sshd.New(t, sshd.Options{Busybox: true})
	require.NoError(t, os.WriteFile(s.Root+"/etc/hosts", []byte("127.0.0.1 api.test\n"), 0o644))
	require.NoError(t, os.WriteFile(s.Root+"/etc/nsswitch.conf", []byte("passwd: files\nhosts: files\n"), 0o644))
	t.Setenv("HTTP_PROXY", serve(t, http.NotFound))
	t.Setenv("NO_PROXY", "other.test")
	v, url := overSSH(t, s.Host("node")), serve(t, func(http.ResponseWriter, *http.Request) {})
	assert.NoError(t, v.once(get(strings.Replace(url, "127.0.0.1", "api.test", 1), nil)))
	assert.Error(t, v.once(portIs("closed", "mistyped.test:80")))
}

func TestHTTPReview(t *testing.T) {
	for expected, change := range map[string]func(*httpCheck){
		"http.url":          func(c *httpCheck) { c.URL = "localhost:80/x" },
		"http.body":         func(c *httpCheck) { c.Body = "(" },
		`"" matches any`:    func(c *httpCheck) { c.Body = "" },
		`"ok|" matches any`: func(c *httpCheck) { c.Body = "ok|" },
		"to HEAD":           func(c *httpCheck) { c.Body, c.Method = "ok", "HEAD" },
		"http.method":       func(c *httpCheck) { c.Method = "GET IT" },
		"http.status":       func(c *httpCheck) { c.Status = []int{20} },
		"http.headers":      func(c *httpCheck) { c.Headers = map[string]string{"A: b": ""} },
		"http.insecure":     func(c *httpCheck) { c.Insecure, c.CA = true, "ca.pem" },
		"http.key":          func(c *httpCheck) { c.Key = "key.pem" },
	} {
		assert.Contains(t, reviewed(get("http://localhost", change)), expected)
	}
	assert.Empty(t, reviewed(get("http://${VIP}:80", nil)))
}
