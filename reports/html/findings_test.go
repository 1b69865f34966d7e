package html_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/fixtures/browser"
	"github.com/seatrial/seatrial/fixtures/cli"
	"github.com/seatrial/seatrial/fixtures/cmd/benchreports/madeup"
	"github.com/seatrial/seatrial/internal/events"
)

// watched takes the service down in the second batch: from after a good try in that step, until the monitor has seen it.
const watched = `version: 1
name: shop
underlay: {driver: local, hosts: [client, {name: "web[01-03]", roles: web}]}
steps:
  - description: Upgrade the shop
    rolling: {hosts: "role:web", batch: 1}
    during:
      - description: The shop answers
        cmd: 'test ! -e "$SIGNS/down" || { echo connection refused; touch "$SIGNS/seen"; exit 7; }; echo >>"$SIGNS/good"'
        hosts: client
        every: 100ms
        max_outage: 5m
    steps:
      - {description: Fetch the release, cmd: "true"}
      - description: Restart the server
        cmd: |
          test $SEATRIAL_HOST = web02 || exit 0
          : >"$SIGNS/good"
          until test $(wc -l <"$SIGNS/good") -ge 2; do sleep 0.1; done
          touch "$SIGNS/down"
          until test -e "$SIGNS/seen"; do sleep 0.1; done
          sleep 0.3
          rm "$SIGNS/down"
verify:
  - description: Run the suite
    cmd: 'cp "$SIGNS/cases.xml" . && mkdir shots && echo picture >"shots/cart #1.txt"'
    hosts: client
    junit: cases.xml
    artifacts: [shots]
  - description: Every server is sound
    cmd: 'case $SEATRIAL_HOST in web01) echo "error: disk is full";; *) echo "error: certificate has expired";; esac; false'
    hosts: "role:web"
`

func casesFile(passed, failed int) string {
	var text strings.Builder

	for i := range passed {
		fmt.Fprintf(&text, `<testcase classname="shop" name="fine_%d"/>`, i)
	}

	for i := range failed {
		fmt.Fprintf(&text, `<testcase classname="cart" name="total_%d"><failure message="expected &lt;b&gt;3">at line %d of cart.py</failure></testcase>`, i, i)
	}

	return `<testsuite name="all">` + text.String() + "</testsuite>"
}

func TestCasesOutagesAndCausesAreDrawn(t *testing.T) {
	page := browser.New(t)

	user := cli.New(t)
	user.Env = append(user.Env, "SIGNS="+user.Dir)
	user.Write("cases.xml", casesFile(5000, 5000))
	user.Expect(1, "run", user.Write("shop.yaml", watched), "--out", "runs/1", "--keep", "never")
	user.Expect(0, "history", "runs", "--html", "history.html")

	assert.Less(t, len(user.Read("runs/1/report.html")), 300<<10, "cases do not swell the page")

	page.AtEachWidth(t, func(t *testing.T, page *browser.Page) {
		page.Open(filepath.Join(user.Dir, "runs", "1", "report.html"))

		assert.Regexp(t, `10000 cases:\s+5000 failed\s+5000 passed`, page.Text("#broke .suite"))
		assert.Contains(t, page.Text("#broke .case"), "cart.total_0 expected <b>3")
		assert.Contains(t, page.Text("#broke .suite"), "and 4990 more failed cases")
		assert.Contains(t, page.Eval(`document.getElementById("step-verify.2").textContent`), "error: disk is full")
		assert.Equal(t, 1, page.Count(`[id="step-1.2"] > summary i.outage`), "the outage is marked on the step that it began in")

		page.Click(".monitor > summary")
		assert.Regexp(t, `Down for .* from client.* 1\.2 Restart the server, in the batch of web02\. .*connection refused`, page.Text(".monitor div.outage"))
		assert.Equal(t, "true", page.Eval("document.documentElement.scrollWidth <= innerWidth"))

		page.Press("/line 49 of" + kb.Enter)
		assert.Contains(t, page.Text(".step .case[open]"), "cart.total_49")
		page.Press(kb.Escape)
		page.Click(`[id="step-verify.1"] > summary`)
		page.Click(`[id="step-verify.2"] > summary`)
		page.Keep("findings")

		page.Click("#broke .kept a[href*=cart]")
		page.Await(`document.body.innerText.trim() === "picture"`)

		page.Open(filepath.Join(user.Dir, "history.html"))
		page.Keep("findings-history")
		page.Click(".outages a")
		page.Await(`document.querySelector(".step[open]").id === "step-1"`)
	})
}

func TestTrafficIsAGridOfPairs(t *testing.T) {
	names := hosts("cmp", 24)
	grid := &events.Table{Title: "Traffic on network data", Grid: true, Columns: append([]string{"From"}, names...)}

	for _, from := range names {
		row := events.Row{Cells: []string{from}}

		for _, to := range names {
			switch to {
			case from:
				row.Cells = append(row.Cells, "")
			case "cmp020":
				row.Cells = append(row.Cells, `no "answer"`)
			default:
				row.Cells = append(row.Cells, "ok")
			}
		}

		grid.Rows = append(grid.Rows, row)
	}

	run := madeup.Run{Steps: []madeup.Step{{Description: "Hosts reach each other", Status: events.Failed, Message: "nothing reaches cmp020"}}}

	browser.New(t).AtEachWidth(t, func(t *testing.T, page *browser.Page) {
		open(t, page, run, events.Event{Type: events.Observed, Step: "1", Table: grid})

		assert.Equal(t, 23, page.Count("#traffic td.failed"))
		assert.Equal(t, 23*23, page.Count("#traffic td.passed"))
		assert.Equal(t, `20 no "answer"`, page.Eval(`(({cellIndex, title}) => cellIndex + " " + title)(document.querySelector("#broke td.failed"))`))
		assert.Contains(t, page.Text("#broke .trouble"), "cmp001 → cmp020")
		assert.Equal(t, "true", page.Eval("document.documentElement.scrollWidth <= innerWidth"))
		assert.Empty(t, page.Unreadable(".pairs td.failed"))
		page.Keep("traffic")
	})
}

func TestArtifactsOfManyHostsDoNotSwellThePage(t *testing.T) {
	names := hosts("cmp", 300)
	run := madeup.Run{Steps: []madeup.Step{{Description: "Test", Hosts: names, Troubled: names[299:], Status: events.Failed}}}

	var kept []events.Event

	for _, name := range names {
		files := &events.Artifacts{Host: name, Folder: "artifacts/1-" + name, Files: hosts("shot", 100)}
		kept = append(kept, events.Event{Type: events.Kept, Step: "1", Host: name, Artifacts: files})
	}

	page, _ := render(t, folder(t, run, kept...))
	assert.Less(t, len(page), 500<<10)
	assert.Contains(t, page, `href="./artifacts/1-cmp300/shot100"`, "the host that failed is listed")
	assert.Contains(t, page, "The artifacts of 290 more hosts")
}

func TestACellOfAMatrixIsNamedAtTheTop(t *testing.T) {
	page, _ := render(t, folder(t, madeup.Run{
		Variant: map[string]string{"os": "noble"}, Labels: map[string]string{"os": "noble", "build": "412"}, Steps: []madeup.Step{{Description: "Test"}},
	}))

	assert.Regexp(t, `<title>.*deploy \(build=412, os=noble\)</title>`, page)
	assert.Regexp(t, `<h1>.*deploy.*os=noble.*</h1>`, page)
	assert.Contains(t, page, `<dt>Labels</dt><dd><span class="pill skipped">build=412</span> </dd>`)
}
