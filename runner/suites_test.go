package runner_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/reports"
	"github.com/seatrial/seatrial/runner"
)

// withReports starts a scenario whose commands have reports to print, in $GOOD, $BAD and $SKIPPED.
const withReports = `
underlay: {hosts: [{name: a, driver: local}, {name: b, driver: local}]}
defaults:
  hosts: a
  env:
    GOOD: <testsuite><testcase classname="c" name="good" time="1.5"/></testsuite>
    BAD: <testsuite><testcase classname="c" name="good"/><testcase classname="c" name="bad"><failure message="1 is not 2">trace</failure></testcase></testsuite>
    SKIPPED: <testsuite><testcase name="[BeforeSuite]"/><testcase name="later"><skipped/></testcase></testsuite>
steps:
`

func runSuite(t *testing.T, steps string) (*world, reports.Step) {
	w := newWorld(t, t.TempDir(), withReports+steps)
	result := w.run(runner.Input{}, runner.Options{})

	return w, result.Steps[len(result.Steps)-1]
}

func (w *world) text(name string) string {
	text, err := os.ReadFile(w.path(name))
	require.NoError(w.t, err)

	return string(text)
}

func TestASuiteThatNeverRanCannotPass(t *testing.T) {
	for name, test := range map[string]struct{ before, cmd, junit, want string }{
		"no file":               {cmd: `true`, want: "expected a report at r.xml, found no such file"},
		"no match":              {cmd: `mkdir out`, junit: `"out/**/*.xml"`, want: "found no such file"},
		"an empty file":         {cmd: `touch r.xml`, want: "r.xml: it is empty"},
		"an old file":           {before: `echo "$GOOD" >r.xml; touch -t 202001010000 r.xml`, cmd: `true`, want: "r.xml is older than this try"},
		"a file of just before": {before: `echo "$GOOD" >r.xml`, cmd: `true`, want: "r.xml is older than this try"},
		"a file of the future":  {before: `echo "$GOOD" >r.xml; touch -t 203701010000 r.xml`, cmd: `true`, want: "has not been written since"},
		"an old file, renamed":  {before: `echo "$GOOD" >r.xml; touch -t 202001010000 r.xml`, cmd: `cp -p r.xml new.xml`, junit: "new.xml", want: "older than this try"},
		"old among new":         {before: `echo "$GOOD" >1.xml`, cmd: `echo "$GOOD" >2.xml`, junit: `"*.xml"`, want: "1.xml is older than this try"},
		"cut short":             {cmd: `echo "$GOOD" | head -c 62 >r.xml`, want: "r.xml: it is cut short"},
		"no case":               {cmd: `echo '<testsuites/>' >r.xml`, want: "expected at least 1 case to run, found 0"},
		"only skipped":          {cmd: `echo "$SKIPPED" >r.xml`, want: "found 0, besides 1 skipped"},
		"too few":               {cmd: `echo "$GOOD" >r.xml; ln -s r.xml link.xml`, junit: `{path: "*.xml", min: 2}`, want: "expected at least 2 cases to run, found 1"},
		"an unset variable":     {cmd: `echo "$GOOD" >r.xml`, junit: `$NOWHERE/r.xml`, want: "NOWHERE"},
		"too large":             {cmd: `dd if=/dev/zero of=r.xml bs=1048576 seek=256 count=1`, want: "expected at most 256 MiB of reports, found 257"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()

			if test.junit == "" {
				test.junit = "r.xml"
			}

			_, step := runSuite(t, "- cmd: |\n    :; "+test.before+"\n- cmd: |\n    "+test.cmd+"\n  junit: "+test.junit)

			assert.Equal(t, events.Failed, step.Status)
			assert.Contains(t, step.Message, test.want)
			assert.False(t, step.OnlyCasesFailed)
		})
	}
}

func TestCasesReachTheResultAndJUnit(t *testing.T) {
	w, step := runSuite(t, `
- cmd: mkdir -p 'my out/x/y'; if [ $SEATRIAL_HOST = a ]; then echo "$GOOD"; else echo "$BAD"; fi >'my out/x/y/TEST-1.xml'
  junit: my out/**/TEST-*.xml
  hosts: all`)

	assert.Equal(t, "b: junit: 1 of 2 cases failed: c.bad: 1 is not 2", step.Message, "although the exit code is 0")
	assert.True(t, step.OnlyCasesFailed)
	assert.Equal(t, []reports.TestCase{
		{Classname: "c", Name: "good", Status: events.Passed, Duration: 1.5, Host: "a"},
		{Classname: "c", Name: "good", Status: events.Passed, Host: "b"},
		{Classname: "c", Name: "bad", Status: events.Failed, Message: "1 is not 2\ntrace", Host: "b"},
	}, step.Cases)

	assert.Contains(t, w.text("out/junit.xml"), `<testcase name="bad [b]" classname="c" time="0.000">`)
	assert.Contains(t, w.text("out/junit.xml"), `<failure message="1 is not 2">trace</failure>`)
	assert.Contains(t, w.text("out/artifacts/1-b/my out/x/y/TEST-1.xml"), "1 is not 2")

	again, err := reports.Read(w.path("out"))
	require.NoError(t, err)
	assert.Equal(t, step.Cases, again.Steps[0].Cases)
}

func TestGoodCasesDoNotExcuseTheExitCode(t *testing.T) {
	_, step := runSuite(t, `- {cmd: 'echo "$GOOD" >r.xml; exit 3', junit: r.xml}`)
	assert.Equal(t, "a: exit code 3, expected 0", step.Message)
	assert.Len(t, step.Cases, 1)

	_, step = runSuite(t, `- {cmd: 'echo "$BAD" >r.xml; exit 1', junit: r.xml}`)
	assert.True(t, step.OnlyCasesFailed)

	_, step = runSuite(t, `- {cmd: 'echo "$BAD" >r.xml; exit 2', junit: r.xml}`)
	assert.False(t, step.OnlyCasesFailed, "a suite that was aborted has more faults than its cases")

	_, step = runSuite(t, `- {cmd: 'echo "$BAD" >r.xml; touch down', junit: r.xml, during: [{cmd: test ! -e down, hosts: a}]}`)
	assert.Len(t, step.Cases, 2)
	assert.False(t, step.OnlyCasesFailed, "and so has one with an outage")
}

func TestAToleratedSuiteIsNotRedInJUnit(t *testing.T) {
	w, _ := runSuite(t, `- {cmd: 'echo "$BAD" >r.xml', junit: r.xml, skip_fail: true}`)

	assert.Contains(t, w.text("out/junit.xml"), `<skipped message="tolerated: 1 is not 2">`)
	assert.NotContains(t, w.text("out/junit.xml"), "<failure")
}

func TestEachTryNeedsAReportOfItsOwn(t *testing.T) {
	t.Parallel()

	w, step := runSuite(t, `- {cmd: 'test -e r.xml || { echo "$GOOD" >r.xml; false; }', junit: r.xml, retry: {count: 2, delay: 0s}}`)
	assert.Contains(t, step.Message, "older than this try")
	assert.Empty(t, step.Cases)

	result, err := w.resume(false)
	require.NoError(t, err)
	assert.Contains(t, result.Message, "older than this try")

	_, step = runSuite(t, `- {cmd: 'echo "$GOOD" >r.xml; ! mkdir once', junit: r.xml, retry: {count: 2, delay: 0s}}`)
	assert.Equal(t, events.Passed, step.Status, "the same text, written again at once, is new")
	assert.Len(t, step.Cases, 1)
}

func TestTheHostsClockIsTheOneThatCounts(t *testing.T) {
	// On this host it is January 2020.
	const skewed = `
- cmd: mkdir bin; printf '#!/bin/sh\necho 1578000000\n' >bin/date; chmod +x bin/date
- cmd: echo "$GOOD" >r.xml; touch -t WRITTEN r.xml
  env: {PATH: "bin:/usr/bin:/bin"}
  junit: r.xml`

	_, step := runSuite(t, strings.Replace(skewed, "WRITTEN", "202001200000", 1))
	assert.Equal(t, events.Passed, step.Status, step.Message)

	_, step = runSuite(t, strings.Replace(skewed, "WRITTEN", "201912200000", 1))
	assert.Contains(t, step.Message, "older than this try")
}

func TestAResumeThatAttachesKnowsWhenTheTryBegan(t *testing.T) {
	t.Parallel()

	w := newWorld(t, t.TempDir(), withReports+`- {cmd: 'echo "$GOOD" >r.xml; echo ran >>count', junit: r.xml, artifacts: count}`)

	var crashed *world
	var result *reports.Result
	var err error

	// The copy goes on while the first run stands still, and so has not yet tidied the host.
	w.run(runner.Input{}, runner.AfterEachEvent(runner.Options{}, func(event events.Event) {
		if event.Type == events.Tested {
			crashed = w.crashInto(t.TempDir())
			result, err = crashed.resume(false)
		}
	}))

	require.NoError(t, err)

	assert.Equal(t, events.Passed, result.Status, result.Message)
	assert.Len(t, result.Steps[0].Cases, 1)
	assert.Equal(t, "ran\n", crashed.text("out/artifacts/1-a/count"))
}

func TestFilesAreFetchedAfterATimeout(t *testing.T) {
	t.Parallel()

	w, step := runSuite(t, `- {cmd: 'echo "$BAD" >r.xml; echo seen >shot; sleep 600', junit: r.xml, artifacts: shot, timeout: 8s}`)

	assert.Contains(t, step.Message, "timed out after 8s")
	assert.Len(t, step.Cases, 2)
	assert.False(t, step.OnlyCasesFailed)
	assert.Equal(t, "seen\n", w.text("out/artifacts/1-a/shot"))
}

func TestArtifactsAreKeptMaskedAndInsideTheRun(t *testing.T) {
	w, step := runSuite(t, `
- cmd: |
    mkdir -p shots/deep; printf 'a\0b\r\n--\r\n' >'shots/deep/it'\''s $(x).png'; : >shots/empty; mkfifo shots/pipe
    echo "is $MY_TOKEN" >"shots/$MY_TOKEN.txt"; echo up >../above.log; echo dash >./-n
    echo "<testsuite><testcase name='$MY_TOKEN'><failure>$MY_TOKEN</failure></testcase></testsuite>" >r.xml
    exit 1
  env: {MY_TOKEN: s3cret-value}
  junit: r.xml
  artifacts: [shots, "../*.log", -n, shots/empty, typo]`)

	require.Len(t, step.Artifacts, 1)
	assert.Len(t, step.Artifacts[0].Files, 6)
	assert.Equal(t, []string{"a: artifacts: typo: no file matches"}, step.Warnings)
	assert.Equal(t, "a\x00b\r\n--\r\n", w.text("out/artifacts/1-a/shots/deep/it's $(x).png"))
	assert.Equal(t, "up\n", w.text("out/artifacts/1-a/above.log"))
	assert.Equal(t, "dash\n", w.text("out/artifacts/1-a/-n"))

	require.NoError(t, filepath.WalkDir(w.path("out"), func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			assert.NotContains(t, path+w.text(strings.TrimPrefix(path, w.dir)), "s3cret")
		}

		return err
	}))
}
