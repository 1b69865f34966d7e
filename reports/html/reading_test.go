package html_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/browser"
	"github.com/seatrial/seatrial/fixtures/cli"
	"github.com/seatrial/seatrial/fixtures/cmd/benchreports/madeup"
	"github.com/seatrial/seatrial/internal/events"
)

// upgrade stops in its second batch. Its first step says something else on each of its tries.
const upgrade = `version: 1
name: upgrade
underlay: {driver: local, hosts: [ctl01, {name: "cmp[01-06]", roles: compute}]}
steps:
  - description: Wait until the package mirror of the second data centre has the release
    cmd: 'echo >>tries; n=$(wc -l <tries); echo mirror said word$((n)); test $n = 4'
    hosts: ctl01
    retry: {count: 4, delay: 0.01}
  - description: Maintenance window
    steps:
      - description: Roll the computes
        rolling: {hosts: "role:compute", batch: 1}
        steps:
          - description: Install the new kernel module of the virtual router
            cmd: 'test $SEATRIAL_HOST != cmp02 || { echo "E: Unable to locate package vrouter-dkms"; exit 100; }'
          - {description: Put the node back into service, cmd: echo back}
verify:
  - {description: All is well, cmd: "true", hosts: ctl01}
`

const focusedStep = `document.activeElement.closest(".step")?.id`

func TestReadingAReport(t *testing.T) {
	page := browser.New(t)

	user := cli.New(t)
	user.Expect(1, "run", user.Write("upgrade.yaml", upgrade), "--out", "run", "--label", "build=412")

	page.AtEachWidth(t, func(t *testing.T, page *browser.Page) {
		for name, read := range map[string]func(*testing.T, *browser.Page){
			"the cause leads":                readTheCause,
			"every try can be found":         readEveryTry,
			"links name steps and hosts":     followLinks,
			"a rollout tells where it stood": readARollout,
			"j goes on from where one is":    moveOn,
			"Back applies the filters":       comeBack,
			"ids and groups can be found":    findGroups,
		} {
			t.Run(name, func(t *testing.T) {
				page := page.In(t)
				page.Visit("about:blank")
				page.Open(filepath.Join(user.Dir, "run", "report.html"))

				read(t, page)
			})
		}
	})
}

func readTheCause(t *testing.T, page *browser.Page) {
	assert.Equal(t, "✕ Failed: upgrade (build=412)", page.Eval("document.title"))
	assert.Equal(t, "E: Unable to locate package vrouter-dkms", page.Text("#broke .cause"))
	assert.Equal(t, "whole log, 41 B", page.Text("#broke figcaption a"))
	assert.Empty(t, page.Unreadable(".step.failed > summary .cause"))

	if page.Eval("innerWidth") == "390" {
		assert.Empty(t, page.Unreadable(".step > summary > :nth-child(2), .slowest a"))
	}

	page.Eval(`document.querySelectorAll(".step").forEach((step) => step.open = true)`)
	assert.Equal(t, "true", page.Eval("document.documentElement.scrollWidth <= innerWidth"))
	page.Keep("rollout")
}

func readEveryTry(t *testing.T, page *browser.Page) {
	page.Press("/word3" + kb.Enter)
	assert.Equal(t, "1 of 1", page.Text("#tally"))
	assert.Contains(t, page.Text("#step-1 details[open]"), "Try 3: failed")
	assert.Contains(t, page.Text("#step-1 details[open]"), "mirror said word3")
	assert.Equal(t, 3, page.Count("#step-1 figcaption a"), "the first, the last, and the one that was found")

	page.Click("#step-1 details[open] figcaption a")
	page.Await(`location.pathname.endsWith("try3.log") && document.body.innerText.includes("word3")`)
}

func followLinks(t *testing.T, page *browser.Page) {
	const failed = `document.getElementById("step-2.1.1")`

	page.Click("#step-1 > summary")
	assert.Equal(t, "#step-1", page.Eval("location.hash"))
	page.Click("#step-1 > summary")
	assert.Empty(t, page.Eval("location.hash"))

	for range 2 {
		page.Click("#broke h3 a")
		page.Await(failed + ".open")
		page.Eval(failed + ".open = false")
	}

	for _, link := range []string{"#broke .hosts a", "#topology a"} {
		page.Click(link)
		page.Await(failed + `.open && location.hash === "#step-2.1.1-on-cmp02"`)
		assert.Contains(t, page.Text(".lane.linked"), "Unable to locate")
		page.Eval(failed + ".open = false")
	}

	sent := page.Eval("location.href")
	page.Visit("about:blank")
	page.Visit(sent)
	page.Await(`(({top}) => top >= 0 && top < innerHeight)(document.querySelector(".step[open] .linked").getBoundingClientRect())`)
}

func readARollout(t *testing.T, page *browser.Page) {
	page.Eval(`document.querySelectorAll(".step").forEach((step) => step.open = true)`)

	failed := page.Eval(`document.getElementById("step-2.1.1").textContent`)
	assert.Contains(t, failed, "Not run on cmp03, cmp04, cmp05, cmp06")
	assert.NotContains(t, failed, "more hosts")

	after := page.Eval(`document.querySelector(".step.partly").textContent`)
	assert.Contains(t, after, "Put the node back into service")
	assert.Contains(t, after, "1 of 6 hosts")
	assert.Contains(t, page.Text(".facts"), "1 ran in part")
	assert.Equal(t, 1, page.Count(".step.not_run"), "only the check")
}

func moveOn(t *testing.T, page *browser.Page) {
	page.Click("#broke h3 a")
	page.Await(`document.querySelector(".step[open]")`)
	page.Press("j")
	assert.Equal(t, "step-2.1.2", page.Eval(focusedStep))

	page.Press("/word2" + kb.Enter + kb.Escape + "j")
	assert.Equal(t, "step-2.1.1", page.Eval(focusedStep))

	page.Press("/back into" + kb.Enter + kb.Escape + "j")
	assert.Equal(t, "step-verify.1", page.Eval(focusedStep))
}

func comeBack(t *testing.T, page *browser.Page) {
	page.Click("#trouble")
	require.Equal(t, 2, page.Count(".step"))

	// A page that listens for this is loaded again on Back, as is one that has left the browser's cache.
	page.Eval(`addEventListener("unload", () => {})`)
	page.Click("#broke figcaption a")
	page.Await(`location.pathname.endsWith(".log")`)
	page.Eval("setTimeout(() => history.back())")
	page.Await(`document.getElementById("trouble").checked && document.getElementById("step-verify.1").hidden`)
	assert.Equal(t, 2, page.Count(".step"))
}

func findGroups(t *testing.T, page *browser.Page) {
	for words, steps := range map[string]int{"maintenance window": 2, "2.1 Roll": 2, "step 2.1.2": 1, "2.1.2 Put the": 1, "verify.1": 1} {
		page.Press("/" + words + kb.Enter)
		assert.True(t, strings.HasPrefix(page.Text("#tally"), "1 of "), words)
		assert.Equal(t, steps, page.Count(".step"), words)
		assert.Equal(t, 1, page.Count(".phase > h3"), words)
		page.Press(kb.Escape)
	}
}

func TestTablesAndHostsFitTheScreen(t *testing.T) {
	services := &events.Table{Title: "Contrail services", Columns: []string{"Node", "Container", "Section", "Service", "State", "Reason"}, Rows: []events.Row{
		{Bad: true, Cells: []string{"contrail/contrail-controller-8797w", "controller", "Contrail Config", "contrail-schema-transformer", "initializing", "Cassandra is down"}},
		{Cells: []string{"contrail/contrail-controller-8797w", "controller", "Contrail Config", "contrail-api", "active", ""}},
	}}

	run := broken(deployment(20))
	run.Steps[3].Troubled = []string{"cmp009"}

	browser.New(t).AtEachWidth(t, func(t *testing.T, page *browser.Page) {
		open(t, page, run, events.Event{Type: events.Observed, Step: "4", Table: services})

		assert.Empty(t, page.Unreadable("#tables td[data-column]"))
		assert.Empty(t, page.Unreadable("#topology :is(g, a).failed"))
		assert.Empty(t, page.Unreadable("#step-4 > summary > :nth-child(3)"))
		assert.Contains(t, page.Text("#step-4 > summary"), "cmp009")
		page.Keep("tables")
	})
}

func TestTriesThatAreLeftOutAreNamed(t *testing.T) {
	dir := folder(t, madeup.Run{Steps: []madeup.Step{{Description: "Poll", Retries: 129, Output: "not yet\n"}}})

	for _, try := range []int{1, 60, 130} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "logs", fmt.Sprintf("1-one-try%d.log", try)), fmt.Appendf(nil, "said on try %d.", try), 0o644))
	}

	page, _ := render(t, dir)
	assert.Regexp(t, `(?s)said on try 1\..*30 of 130 tries are left out.*href="./logs/".*said on try 60\..*said on try 130\.`, page)
}
