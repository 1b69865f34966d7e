package main

import (
	"bufio"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/browser"
	"github.com/seatrial/seatrial/fixtures/cli"
)

// served has markup in its output, and its second step waits for files in $SIGNS.
const served = `version: 1
name: shop
underlay: {driver: local, hosts: [web01]}
steps:
  - {description: Prepare, cmd: echo prepared, hosts: web01}
  - description: Install <b id=injected>
    hosts: web01
    timeout: 5m
    cmd: |
      printf '\033[1m<script>window.ran=1</script>\033[0m\n'
      until test -e "$SIGNS/more"; do sleep 0.1; done
      echo half way
      until test -e "$SIGNS/end"; do sleep 0.1; done
      test {{ build }} != 402 || { echo "error: port 443 is taken"; exit 1; }
verify:
  - {description: It answers, cmd: "true", hosts: web01}
`

// startServing returns the address of a server that ends with the test.
func startServing(t *testing.T, r *cli.Runner, flags ...string) string {
	t.Helper()

	server := r.Command(append([]string{"serve", "runs", "--listen", "127.0.0.1:0"}, flags...)...)

	output, err := server.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())

	t.Cleanup(func() {
		assert.NoError(t, server.Process.Signal(os.Interrupt))
		assert.NoError(t, server.Wait())
	})

	line, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)

	return regexp.MustCompile(`http://\S+`).FindString(line)
}

func TestServeInABrowser(t *testing.T) {
	t.Parallel()

	browser.New(t).AtEachWidth(t, func(t *testing.T, page *browser.Page) {
		r := cli.New(t)
		r.Env = append(r.Env, "SIGNS="+r.Dir)
		r.Write("s.yaml", served)
		r.Write("more", "")
		r.Write("end", "")

		night := func(build string) []string {
			return []string{"run", "s.yaml", "--var", "build=" + build, "--label", "build=" + build, "--out", "runs/#" + build + " ?", "--keep", "never"}
		}

		r.Expect(0, night("401")...)
		r.Expect(1, night("402")...)

		address := startServing(t, r)
		readTheNights(t, page, address)

		require.NoError(t, os.Remove(filepath.Join(r.Dir, "more")))
		require.NoError(t, os.Remove(filepath.Join(r.Dir, "end")))

		run := r.Start(r.Command(night("403")...))
		watchARun(t, page, r, address)
		assert.Zero(t, run.End().Code)
	})
}

func readTheNights(t *testing.T, page *browser.Page, address string) {
	const isInert = `window.ran + " " + document.querySelectorAll("#injected").length`

	page.Visit(address)
	assert.Equal(t, "undefined 0", page.Eval(isInert))
	page.Keep("served-history")

	page.Click(".findings a")
	page.Await(`document.querySelector(".step[open]").id === "step-2"`)
	assert.Contains(t, page.Eval("document.title"), "Failed: shop (build=402)")
	assert.Equal(t, "undefined 0", page.Eval(isInert))
	assert.Empty(t, page.Unreadable(".nights a"))
	page.Keep("served-report")

	page.Click("a[rel=prev]")
	page.Await(`document.title.includes("build=401") && !document.getElementById("finder").hidden`)
	page.Press("]")
	page.Await(`document.title.includes("build=402") && document.readyState === "complete"`)

	page.Click("#broke figcaption a")
	page.Await(`document.contentType === "text/plain" && document.body.innerText.startsWith("<script>window.ran=1</script>\nhalf way")`)
	assert.Equal(t, "undefined 0", page.Eval(isInert))

	page.Visit(address + "run/%23402%20%3F/report.html")
	page.Click(`.nights a[href="./"]`)
	page.Await(`document.title.endsWith("Files") && document.readyState === "complete"`)
	assert.Empty(t, page.Unreadable("td"))
	page.Keep("served-files")
}

func watchARun(t *testing.T, page *browser.Page, r *cli.Runner, address string) {
	require.Eventually(t, func() bool { return r.Read("runs/#403 ?/logs/2-web01.log") != "" }, 2*time.Minute, 50*time.Millisecond)

	page.Visit(address)
	page.Click("#running a")
	page.Await(`document.querySelector("#now pre").textContent.includes("window.ran")`)
	assert.Contains(t, page.Text("h1"), "Running")
	assert.Equal(t, "1 of 3 steps done. Now at step 2 “Install <b id=injected>”.", page.Text(".headline"))
	assert.Zero(t, page.Count("#broke"))
	assert.Contains(t, page.Text("a[rel=prev]"), "build=402")

	page.Press("j" + kb.Enter)
	page.Eval("window.sameVisit = true")

	r.Write("more", "")
	page.Await(`document.querySelector("#now pre").textContent.includes("half way")`)
	page.Keep("served-running")

	r.Write("end", "")
	page.Await(`document.title.includes("Passed") && !document.body.hasAttribute("data-live")`)
	assert.Zero(t, page.Count("#now"))
	assert.Equal(t, 3, page.Count(".step.passed"))
	assert.Equal(t, "true true undefined", page.Eval(`sameVisit + " " + document.activeElement.matches("#step-1[open] > *") + " " + window.ran`),
		"the reader's place is kept")
}

func TestServeAnswersOnlyUnderItsOwnNames(t *testing.T) {
	t.Parallel()

	r := cli.New(t)
	assert.Contains(t, r.Expect(2, "serve", "runs").Stderr, "expected a folder of runs")
	assert.Contains(t, r.Expect(0, "serve", "--help").Stdout, `(default "127.0.0.1:8450")`)

	r.Write("runs/empty", "")
	assert.Contains(t, r.Expect(2, "serve", "runs", "--listen", "8450").Stderr, "--listen")

	address := startServing(t, r, "--allow-host", "runs.example.org")

	for host, status := range map[string]int{
		"localhost:9000": http.StatusOK, "[::1]:9000": http.StatusOK, "RUNS.example.org": http.StatusOK,
		"example.org": http.StatusMisdirectedRequest, "127.0.0.1.example.org": http.StatusMisdirectedRequest,
	} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
		require.NoError(t, err)

		request.Host = host

		answer, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		require.NoError(t, answer.Body.Close())
		assert.Equal(t, status, answer.StatusCode, host)
	}
}
