package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/cli"
	"github.com/seatrial/seatrial/fixtures/manual"
	"github.com/seatrial/seatrial/fixtures/need"
)

func TestThePageOnHistoryIsTrue(t *testing.T) {
	t.Parallel()

	manual.Follow(t, cli.New(t), "../../docs/history.md")
}

func TestACauseComesFromTheWholeLogAndHoldsNoSecret(t *testing.T) {
	t.Parallel()

	const password = "hunter2-hunter2"

	r := cli.New(t)
	r.Write("s.yaml", nightlyLab+`
verify:
  - description: Log in
    env: {NOTE: undeclared-and-private}
    cmd: "echo 'error: {{ DB_PASSWORD }} is wrong'; seq 900; exit 1"
`)
	r.Expect(1, "run", "s.yaml", "--var", "DB_PASSWORD="+password, "--out", "run")

	assert.Equal(t, "error: *** is wrong", r.Result("run").Cause().Line)
	assert.Contains(t, r.Read("run/summary.md"), "**Cause:** error: &#42;&#42;&#42; is wrong")
	assert.NotContains(t, r.Read("run/events.jsonl"), password)
	assert.NotContains(t, r.Read("run/events.jsonl"), "undeclared-and-private")

	r.Write("policy.yaml", "version: 1\nrequire: [{scenario: nightly}]\n")
	assert.Contains(t, r.Expect(1, "gate", "policy.yaml", "run").Stdout, "failed: error: *** is wrong (n1: exit code 1, expected 0)")
	assert.Contains(t, r.Expect(1, "gate", "policy.yaml", "run", "--markdown").Stdout, "## ✕ Gate: blocked for 1 reason")
	r.Expect(2, "gate", "policy.yaml", "run", "--markdown", "--json")
}

func TestCasesAreWaivedAndFollowedOneByOne(t *testing.T) {
	t.Parallel()

	r := cli.New(t)
	night := func(out string, least int, failing ...string) {
		report := `<testsuite><testcase classname="net" name="fine"/>`
		for _, name := range failing {
			report += fmt.Sprintf(`<testcase classname="net" name="%s"><failure message="no route for %[1]s"/></testcase>`, name)
		}

		step := fmt.Sprintf("verify:\n- description: Suite\n  junit: {path: r.xml, min: %d}\n  cmd: |\n    echo '%s</testsuite>' >r.xml\n", least, report)
		r.Expect(min(1, len(failing)), "run", r.Write("s.yaml", nightlyLab+step), "--out", out)
	}

	night("runs/1", 1, "ping")
	night("runs/2", 1)
	night("runs/3", 1, "ping", "mtu")
	night("short", 9, "ping")

	gate := func(code int, dir string, waivers ...string) string {
		policy := "version: 1\nrequire: [{scenario: nightly}]\nwaivers:\n"
		for _, keys := range waivers {
			policy += "- {step: Suite, reason: BUG, expires: 2999-01-01, " + keys + "}\n"
		}

		return r.Expect(code, "gate", r.Write("policy.yaml", policy), dir).Stdout
	}

	gate(0, "runs/1", "case: ping")
	gate(0, "runs/3", "case: [net.p*]", "output: route for mtu")
	gate(1, "runs/1", "case: ping, output: timeout")
	gate(1, "runs/3", "output: route for ping")
	gate(1, "short", "case: ping")
	assert.Contains(t, gate(1, "runs/3", "case: ping"), "does not cover n1: net.mtu: no route for mtu")

	assert.Contains(t, r.Expect(0, "history", "runs").Stdout, `Failing cases:
  net.ping: since 3; failed in 2 of 3 runs
      no route for ping
  net.mtu: NEW in 3
`)
	assert.Contains(t, r.Expect(0, "compare", "runs/1", "runs/3").Stdout, "newly failing cases: net.mtu\n")
	assert.Contains(t, r.Read("runs/3/summary.md"), "1 passed, 2 failed, 0 skipped\n\n**Failed cases**\n\n- n1: net.ping: no route for ping\n")
}

func TestAWaiverForACommandDoesNotCoverItsMonitor(t *testing.T) {
	t.Parallel()

	r := cli.New(t)
	r.Write("s.yaml", nightlyLab+`
verify:
  - description: Restart
    cmd: "touch down; echo 'error: known'; exit 1"
    during: [{description: Web, cmd: test ! -e down, hosts: n1}]
`)
	r.Expect(1, "run", "s.yaml", "--out", "run")

	const policy = "version: 1\nrequire: [{scenario: nightly}]\nwaivers:\n- {step: Restart, output: 'error: known', reason: A, expires: 2999-01-01}\n"

	assert.Contains(t, r.Expect(1, "gate", r.Write("policy.yaml", policy), "run").Stdout, `does not cover monitor "Web"`)
	r.Expect(0, "gate", r.Write("policy.yaml", policy+"- {step: Restart, output: ^monitor .Web, reason: B, expires: 2999-01-01}"), "run")
	assert.Contains(t, r.Read("run/summary.md"), "**Outages**\n\n- Web, in step verify.1 “Restart”: 1, the longest ")
}

func TestAStepThatFailedLeadsTheSummaryAheadOfItsGroupsMonitor(t *testing.T) {
	t.Parallel()

	r := cli.New(t)
	r.Write("s.yaml", nightlyLab+`
steps:
  - steps: [{description: Restart, cmd: "touch down; echo 'error: no config'; exit 1"}]
    during: [{cmd: test ! -e down, hosts: n1}]
`)
	r.Expect(1, "run", "s.yaml", "--out", "run")

	assert.Regexp(t, `(?s)Cause:\*\* error: no config.*Also failed.*monitor`, r.Read("run/summary.md"))
}

func TestPruneRefusesToGuess(t *testing.T) {
	t.Parallel()

	r := cli.New(t)

	for flags, says := range map[string]string{
		"--dry-run":         "expected --keep or --logs-after",
		"--keep 0":          "expected at least 1",
		"--keep-failed 90d": "needs --keep",
		"--logs-after 7":    "with its unit",
		"--logs-after -1d":  "above 0",
		"--keep 1":          "found none",
	} {
		assert.Contains(t, r.Expect(2, append([]string{"prune", "."}, strings.Fields(flags)...)...).Stderr, says)
	}
}

func TestTheRecipePostsTheVerdictToAChat(t *testing.T) {
	t.Parallel()

	need.Tool(t, "python3")

	posts := make(chan string, 10)
	chat := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var post struct{ Text string }

		if request.URL.Path != "/hooks/private-path" || json.NewDecoder(request.Body).Decode(&post) != nil {
			http.NotFound(w, request)

			return
		}

		posts <- post.Text
	}))
	t.Cleanup(chat.Close)

	page, err := os.ReadFile("../../docs/ci.md")
	require.NoError(t, err)

	_, recipe, _ := strings.Cut(string(page), "```yaml file=tell.yaml\n")
	recipe, _, _ = strings.Cut(recipe, "```")

	r := cli.New(t)
	r.Env = append(r.Env, "CHAT_WEBHOOK_SECRET="+chat.URL+"/hooks/private-path", "no_proxy=*")
	r.Write("tell.yaml", recipe)
	r.Write("s.yaml", nightlyLab+`
steps: [{description: Install, cmd: "echo 'E: no a_b for <!channel>'; exit {{ code }}"}]
finally: [{include: tell.yaml}]
`)

	r.Expect(1, "run", "s.yaml", "--var", "code=100", "--out", "failed")
	r.Expect(0, "run", "s.yaml", "--var", "code=0", "--out", "passed")

	require.Len(t, posts, 2)
	assert.Equal(t, "```\n✕ Failed: nightly\nStep 1 “Install” failed on n1.\nCause: E: no a_b for &lt;!channel&gt;\n```", <-posts)
	assert.Contains(t, <-posts, "✓ Passed: nightly\n")
	assert.NotContains(t, r.Read("failed/events.jsonl"), "private-path")
}
