package serve_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/cmd/benchreports/madeup"
	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/reports/serve"
)

const private = "not for visitors"

// site is a folder of runs, with its server.
type site struct {
	*testing.T
	dir     string
	handler http.Handler
}

func newSite(t *testing.T) site {
	t.Helper()

	dir := filepath.Join(t.TempDir(), "runs")
	require.NoError(t, os.Mkdir(dir, 0o755))

	handler, err := serve.Handler(dir, "")
	require.NoError(t, err)

	return site{t, dir, handler}
}

func (s site) addRun(name, scenario string, day int) {
	s.Helper()

	run := madeup.Run{
		Scenario: scenario, Started: time.Date(2026, 3, day, 2, 0, 0, 0, time.UTC), Labels: map[string]string{"build": fmt.Sprint(400 + day)},
		Steps: []madeup.Step{{Description: "Install", Output: "\x1b[32mdone\x1b[0m\n"}},
	}
	require.NoError(s, run.Write(filepath.Join(s.dir, name)))
}

func (s site) write(name, text string) {
	s.Helper()

	path := filepath.Join(s.dir, name)
	require.NoError(s, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(s, os.WriteFile(path, []byte(text), 0o644))
}

func (s site) link(name, target string) {
	s.Helper()

	path := filepath.Join(s.dir, name)
	require.NoError(s, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(s, os.RemoveAll(path))
	require.NoError(s, os.Symlink(target, path))
}

func (s site) ask(method, path string) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	s.handler.ServeHTTP(answer, httptest.NewRequestWithContext(s.Context(), method, path, nil))

	return answer
}

func (s site) get(path string) string {
	s.Helper()

	answer := s.ask(http.MethodGet, path)
	require.Equal(s, http.StatusOK, answer.Code, "%s: %s", path, answer.Body)

	return answer.Body.String()
}

func TestNothingOutsideTheRunsIsServed(t *testing.T) {
	s := newSite(t)
	s.addRun("night", "shop", 1)
	s.addRun("../elsewhere", private, 2)
	s.addRun("half", "shop", 3)

	for _, name := range []string{"../private.txt", "beside.txt", "folder/beside.txt", "night/.hidden", "night/.git/config"} {
		s.write(name, private)
	}

	s.link("night/logs/relative.log", "../../../private.txt")
	s.link("night/logs/absolute.log", filepath.Join(s.dir, "../private.txt"))
	s.link("night/logs/1-one-try1.log", "../../beside.txt")
	s.link("night/up", "..")
	s.link("linked", "../elsewhere")
	s.link("journal/events.jsonl", "../../elsewhere/events.jsonl")
	s.link("half/result.json", "../../elsewhere/result.json")
	require.NoError(t, syscall.Mkfifo(filepath.Join(s.dir, "night/logs/pipe.log"), 0o644))

	for _, path := range []string{
		"/private.txt", "/beside.txt", "/run/", "/run/beside.txt", "/run/folder/", "/run/folder/beside.txt",
		"/run/../private.txt", "/run/%2e%2e/private.txt", "/run/night/..%2f..%2fprivate.txt", "/run/night/%2e%2e/beside.txt",
		"/run/night/.hidden", "/run/night/.git/config", "/run/night/up/beside.txt", "/run/night/up/", "/run/night/logs/pipe.log",
		"/run/night/logs/relative.log", "/run/night/logs/absolute.log", "/run/night/logs/1-one-try1.log", "/run/night/logs/1-one-try1.log?raw",
		"/run/linked/report.html", "/run/linked/result.json", "/run/journal/report.html", "/run/journal/events.jsonl", "/run/half/result.json",
	} {
		answer := s.ask(http.MethodGet, path)
		assert.NotEqual(t, http.StatusOK, answer.Code, path)
		assert.NotContains(t, answer.Body.String(), private, path)
	}

	for _, path := range []string{"/", "/run/night/report.html", "/run/half/report.html", "/run/night/", "/run/night/logs/"} {
		assert.NotContains(t, s.get(path), private, path)
	}

	assert.Contains(t, s.get("/"), "journal is left out")
}

func TestItOnlyReads(t *testing.T) {
	s := newSite(t)
	s.addRun("night", "shop", 1)

	for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodDelete} {
		assert.Equal(t, http.StatusMethodNotAllowed, s.ask(method, "/run/night/result.json").Code, method)
	}

	s.get("/run/night/report.html")
	assert.NoFileExists(t, filepath.Join(s.dir, "night", "report.html"))
}

func TestAFileIsNeverAPage(t *testing.T) {
	const script = "<html><script>alert(1)</script>"

	s := newSite(t)
	s.addRun("night", "shop", 1)
	s.write("night/report.html", script)
	s.write("night/artifacts/report.html", script)
	s.write("night/artifacts/events.jsonl", "a suite's own")
	s.write("night/artifacts/a.svg", `<?xml version="1.0"?><svg onload="alert(1)"/>`)
	s.write("night/artifacts/named.png", script)
	s.write("night/artifacts/real.png", "\x89PNG\r\n\x1a\n")
	s.write("night/artifacts/core", "\x7fELF\x00\x01")
	s.write("night/logs/binary.log", "\x00\x01 text")

	for name, kind := range map[string]string{
		"artifacts/report.html": "text/plain", "artifacts/a.svg": "text/plain", "artifacts/named.png": "text/plain", "logs/binary.log": "text/plain",
		"result.json": "text/plain", "artifacts/real.png": "image/png", "artifacts/core": "octet-stream", "report.html?raw": "octet-stream",
	} {
		header := s.ask(http.MethodGet, "/run/night/"+name).Header()
		assert.Contains(t, header.Get("Content-Type"), kind, name)
		assert.Contains(t, header.Get("Content-Security-Policy"), "sandbox", name)
		assert.Equal(t, "nosniff", header.Get("X-Content-Type-Options"), name)
	}

	assert.NotContains(t, s.get("/run/night/report.html"), "alert(1)")
	assert.Equal(t, "done\n", s.get("/run/night/logs/1-one-try1.log"))
	assert.Equal(t, "\x1b[32mdone\x1b[0m\n", s.get("/run/night/logs/1-one-try1.log?raw"))
}

func TestNeighboursAreOfTheSameSeriesAndFollowTheFolder(t *testing.T) {
	s := newSite(t)
	assert.Contains(t, s.get("/"), "No run has ended yet")

	s.addRun("z", "shop", 1)
	s.addRun("other", "billing", 2)
	s.addRun("deep/m", "shop", 3)

	page := s.get("/run/deep/m/report.html")
	assert.Contains(t, page, `rel="prev" href="../../.././run/z/report.html"`)
	assert.NotContains(t, page, `rel="next" href`)

	s.addRun("a", "shop", 4)
	require.NoError(t, os.RemoveAll(filepath.Join(s.dir, "z")))

	page = s.get("/run/deep/m/report.html")
	assert.Contains(t, page, `rel="next" href="../../.././run/a/report.html"`)
	assert.NotContains(t, page, `rel="prev" href`)
}

func TestTheFolderMayBeOneRun(t *testing.T) {
	s := newSite(t)
	s.addRun(".", "shop", 1)

	assert.Contains(t, s.get("/"), `href="./run/report.html"`)
	assert.Contains(t, s.get("/run/report.html"), `<a href="../">History</a>`)
	assert.Contains(t, s.get("/run/"), "result.json")
	assert.Equal(t, "./logs/", s.ask(http.MethodGet, "/run/logs").Header().Get("Location"))
}

func TestOnlyARunWithARunnerIsRunning(t *testing.T) {
	s := newSite(t)
	s.write("night/"+events.FileName, `{"time":"2026-03-01T02:00:00Z","type":"run_started","run":{"version":1,"id":"a","scenario":"shop","steps":[]}}`+"\n")

	runner := flock.New(filepath.Join(s.dir, "night", events.FileName))
	require.NoError(t, runner.Lock())
	assert.Contains(t, s.get("/"), "Running now")
	assert.Contains(t, s.get("/run/night/report.html"), "The lab is coming up.")

	require.NoError(t, runner.Close())
	assert.NotContains(t, s.get("/"), "Running now")
	assert.Contains(t, s.get("/run/night/report.html"), "<b>Interrupted</b>")
}

func TestABrokenRunIsNamedAndStopsNoOther(t *testing.T) {
	s := newSite(t)
	s.addRun("sound", "shop", 1)
	s.write("broken/"+events.FileName, "<b>\n\n")

	assert.Regexp(t, `(?s)broken is left out.*1 of 1 run passed`, s.get("/"))

	answer := s.ask(http.MethodGet, "/run/broken/report.html")
	assert.Equal(t, http.StatusInternalServerError, answer.Code)
	assert.Contains(t, answer.Header().Get("Content-Type"), "text/plain")
	assert.Contains(t, answer.Body.String(), "events.jsonl:1")
}
