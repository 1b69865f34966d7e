package main

import (
	"encoding/xml"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/cli"
	"github.com/seatrial/seatrial/reports"
)

// Commands reach the test's folder through $WORK.
const localLab = "underlay: {driver: local, hosts: [{name: a, roles: control}, b, c]}\n"

// Port 1 of loopback refuses at once.
const deadHost = "{name: dead, driver: ssh, address: 127.0.0.1, ssh: {port: 1, connect_timeout: 0.2, password: unused-password}}"

func user(t *testing.T, scenario string) *cli.Runner {
	t.Helper()
	r := cli.New(t)
	r.Env = append(r.Env, "WORK="+r.Dir)
	r.Write("s.yaml", scenario)
	return r
}

// verdicts gives each action as "id=status", with its hosts' statuses where they differ.
func verdicts(result *reports.Result) string {
	var all []string
	for _, step := range result.Steps {
		verdict := step.ID + "=" + string(step.Status)
		for _, host := range step.Hosts {
			if host.Status != step.Status {
				verdict += "," + host.Name + ":" + string(host.Status)
			}
		}
		all = append(all, verdict)
	}
	return strings.Join(all, " ")
}

func awaitFile(t *testing.T, r *cli.Runner, name string) {
	t.Helper()
	require.Eventually(t, func() bool { return r.Read(name) != "" }, 2*time.Minute, 20*time.Millisecond, "no %s", name)
}

func TestInitWritesAScenarioThatPasses(t *testing.T) {
	r := cli.New(t)
	r.Expect(0, "init")
	r.Expect(0, "check", "--strict", "scenario.yaml")
	assert.Contains(t, r.Expect(2, "init").Stderr, "already exists")
	r.Expect(0, "run", "scenario.yaml", "--label", "build=412")
	runs, _ := filepath.Glob(filepath.Join(r.Dir, ".seatrial", "runs", "*"))
	require.Len(t, runs, 1)
	result := r.Result(runs[0])
	assert.Equal(t, map[string]string{"build": "412"}, result.Labels)
	assert.Equal(t, []any{"hello", []string{"local"}, []string{}, 2}, []any{result.Scenario, result.Drivers, result.Caveats, result.Steps[2].Hosts[0].Attempts})
	assert.NotContains(t, r.Expect(0, "lab", "list").Stdout, "hello")
	assert.Contains(t, r.Expect(2, "run", "scenario.yaml", "--out", runs[0]).Stderr, "already holds a run")
}

func TestUsageErrorsExitWith2(t *testing.T) {
	r := user(t, localLab+"steps: [{cmd: touch $WORK/ran, hosts: a}]\n")
	r.Write("bad.yaml", localLab+"steps:\n- {cmd: touch $WORK/ran, hosts: a}\n- {cmd: b, hosts: nobody}\n")
	for want, args := range map[string][]string{
		"bad.yaml:4: no host": {"run", "s.yaml", "bad.yaml"}, "gone.yaml: no such file": {"run", "gone.yaml"}, "found 0 arguments": {"run"},
		"--keep": {"run", "s.yaml", "--keep", "maybe"}, "--label": {"run", "s.yaml", "--label", "x"}, "--var": {"run", "s.yaml", "--var", "x"},
		"unknown flag": {"plan", "s.yaml", "--jsn"}, `unknown command "rn"`: {"rn"}, `unknown command "dwn"`: {"lab", "dwn"},
		"no events.jsonl": {"resume", "."}, "no verify": {"check", "--strict", "s.yaml"}, "--shard": {"run", "s.yaml", "--shard", "3/2"},
		"--example": {"init", "--example", "x"}, "no such lab": {"lab", "down", "x"}, `unknown command "tcsh"`: {"completion", "tcsh"},
	} {
		assert.Contains(t, r.Expect(2, args...).Stderr, want)
	}
	assert.NoFileExists(t, filepath.Join(r.Dir, "ran"))
	assert.NoDirExists(t, filepath.Join(r.Dir, ".seatrial"))
	for want, args := range map[string][]string{"seatrial ": {"version"}, "$defs": {"schema"}, "bash completion": {"completion", "bash"}, "driver local": {"doctor"}, "touch $WORK/ran": {"plan", "s.yaml"}} {
		assert.Contains(t, r.Expect(0, args...).Stdout, want)
	}
}

func TestAFailureIsExplainedAndItsLabKept(t *testing.T) {
	r := user(t, localLab+`steps:
  - {cmd: exit 9, hosts: a, skip_fail: true, description: May fail}
  - description: Break <b>
    cmd: touch mark; test $SEATRIAL_HOST != b || { printf '\033[31mred\033[0m \000\377 ]]> end\n'; exit 3; }
    hosts: all
    retry: {count: 2, delay: 0}
  - {cmd: "true", hosts: a}
verify: [{cmd: "true", hosts: a}]
on_failure: [{cmd: "false", hosts: a}, {cmd: "true", hosts: a}]
finally: [{cmd: "true", hosts: a}]
`)
	out := r.Expect(1, "run", "s.yaml", "--out", "out")
	for _, want := range []string{"s.yaml:4: b: exit code 3, expected 0", "| red", "seatrial resume out", "seatrial lab ssh s b", "seatrial lab down s"} {
		assert.Contains(t, out.Stdout, want)
	}
	assert.NotContains(t, out.Stdout, "\x1b")
	result := r.Result("out")
	assert.Equal(t, "1=tolerated 2=failed,a:passed,c:passed 3=not_run verify.1=not_run on_failure.1=failed on_failure.2=passed finally.1=passed", verdicts(result))
	broken := result.Steps[1].Hosts[1]
	assert.Equal(t, []int{1, 2, 3}, []int{result.Steps[1].Hosts[0].Attempts, broken.Attempts, *broken.ExitCode})
	assert.Equal(t, "\x1b[31mred\x1b[0m \x00\xff ]]> end\n", r.Read("out/"+broken.Log))

	var junit struct {
		Cases []struct {
			Failure string `xml:"failure"`
			Skipped struct {
				Message string `xml:"message,attr"`
			} `xml:"skipped"`
		} `xml:"testsuite>testcase"`
	}
	require.NoError(t, xml.Unmarshal([]byte(r.Read("out/junit.xml")), &junit))
	assert.Equal(t, "tolerated: a: exit code 9, expected 0", junit.Cases[0].Skipped.Message)
	assert.Contains(t, junit.Cases[1].Failure, "red \uFFFD ]]> end")

	assert.Equal(t, "mark\n", r.Expect(0, "lab", "exec", "s.yaml", "b", "--", "ls").Stdout)
	r.Expect(1, "run", "s.yaml", "--out", "again", "--keep", "never")
	assert.NotContains(t, r.Expect(0, "lab", "list").Stdout, "s.yaml")
	r.Expect(3, "resume", "out")
}

func TestConditionsCapturesAndBatches(t *testing.T) {
	r := user(t, localLab+`steps:
  - {cmd: 'echo "$SEATRIAL_HOST; \$(id)"; echo noise >&2', hosts: [b, a], capture: SAID}
  - {cmd: 'printf %s "$SAID" >$WORK/said-$SEATRIAL_HOST', hosts: [a, c]}
  - {cmd: echo c, hosts: a, capture: WHO}
  - {upload: {content: "${SAID} $${SAID}", remote_path: "to-${WHO}"}, hosts: a}
  - {cmd: 'cp ../a/to-c $WORK', hosts: "${WHO}"}
  - {cmd: touch flag, hosts: all, when: test $SEATRIAL_HOST = b}
  - {cmd: "false", hosts: all, when: "false"}
  - {when: test -e flag, hosts: all, steps: [{cmd: rm flag}, {cmd: "true"}]}
  - {cmd: 'mkdir $WORK/turn && sleep 0.05 && rmdir $WORK/turn', hosts: all, batch: 1}
  - parallel: true
    timeout: 2m
    steps:
      - {cmd: 'touch $WORK/1; until test -e $WORK/2; do sleep 0.05; done', hosts: a}
      - {cmd: 'touch $WORK/2; until test -e $WORK/1; do sleep 0.05; done', hosts: a}
`)
	out := r.Expect(0, "run", "s.yaml", "--out", "out", "-v")
	assert.Contains(t, out.Stdout, "b | noise")
	assert.Equal(t, []string{"a; $(id)", "a; $(id)\nb; $(id)", "a; $(id) ${SAID}"}, []string{r.Read("said-a"), r.Read("said-c"), r.Read("to-c")})
	assert.Contains(t, verdicts(r.Result("out")), "6=passed,a:skipped,c:skipped 7=skipped 8.1=passed,a:skipped,c:skipped 8.2=passed,a:skipped,c:skipped")
	assert.Equal(t, []string{"unverified"}, r.Result("out").Caveats)
}

func TestUnreachableHosts(t *testing.T) {
	lab := "underlay: {driver: local, hosts: [" + deadHost + ", a]}\nsteps:\n"
	for steps, want := range map[string]struct {
		code     int
		verdicts string
	}{
		`- {cmd: "true", hosts: all}`:                                      {3, "1=error,a:passed"},
		`- {cmd: "false", hosts: all}`:                                     {1, "1=failed,dead:error"},
		`- {cmd: "true", hosts: all, skip_fail: true}`:                     {0, "1=tolerated,a:passed"},
		`- {cmd: "true", hosts: all, unreachable: skip}`:                   {0, "1=passed,dead:skipped"},
		`- {cmd: "true", hosts: dead, unreachable: skip}`:                  {3, "1=error,dead:skipped"},
		`- {cmd: "true", hosts: dead, when: test -e x}`:                    {3, "1=error"},
		`- {cmd: "true", hosts: dead, when: false}`:                        {0, "1=skipped"},
		`- {cmd: test $SEATRIAL_HOST = a, hosts: all, pick: first}`:        {0, "1=passed"},
		"- {cmd: 'true', hosts: a}\nfinally: [{cmd: 'true', hosts: dead}]": {0, "1=passed finally.1=skipped"},
	} {
		r := user(t, lab+steps)
		r.Expect(want.code, "run", "s.yaml", "--out", "out")
		assert.Equal(t, want.verdicts, verdicts(r.Result("out")), steps)
	}
	assert.Regexp(t, `login to dead +failed`, user(t, lab).Expect(3, "doctor", "s.yaml").Stdout)
}

func TestTimeLimits(t *testing.T) {
	const after = "\non_failure: [{cmd: 'true', hosts: a}]\nfinally: [{cmd: 'true', hosts: a}]\n"
	for steps, want := range map[string]string{
		"steps: [{cmd: sleep 600, hosts: a, timeout: 2, retry: {count: 2, delay: 0}}]": "timed out after 2s",
		"deadline: 3\nsteps: [{cmd: sleep 600, hosts: a, skip_fail: true, retry: 9}]":  "deadline of 3s passed",
		"steps: [{timeout: 2, steps: [{cmd: sleep 600, hosts: a, skip_fail: true}]}]":  "the group at s.yaml:2 timed out after 2s",
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			r := user(t, localLab+steps+after)
			r.Expect(1, "run", "s.yaml", "--out", "out")
			assert.Contains(t, r.Result("out").Message, want)
			assert.Contains(t, verdicts(r.Result("out")), "1=failed on_failure.1=passed finally.1=passed")
		})
	}
}

func TestSignalsStopTheStepsAndRunFinally(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		r := user(t, localLab+`steps:
  - steps: [{cmd: 'test -e $WORK/pid || { echo $$ >$WORK/pid; exec sleep 600; }', hosts: a, skip_fail: true, retry: 3}]
    finally: [{cmd: "true", hosts: a}]
  - {cmd: "true", hosts: a}
on_failure: [{cmd: "true", hosts: a}]
finally: [{cmd: 'sleep 0.2; ! kill -0 $(cat $WORK/pid)', hosts: a}]
`)
		process := r.Start(r.Command("run", "s.yaml", "--out", "out"))
		awaitFile(t, r, "pid")
		assert.Contains(t, r.Expect(2, "resume", "out").Stderr, "another seatrial is running")
		require.NoError(t, process.Process.Signal(signal))
		out := process.End()
		require.Equal(t, 130, out.Code, out)
		assert.Equal(t, "1.1=interrupted 1.finally.1=passed 2=not_run on_failure.1=not_run finally.1=passed", verdicts(r.Result("out")))
		assert.Contains(t, r.Read("out/junit.xml"), "<error")
		r.Expect(0, "resume", "out")
	}
}

func TestResumeAttachesAfterAKill(t *testing.T) {
	r := user(t, localLab+`steps:
  - {cmd: 'echo one >>$WORK/ran; echo {{ word }}-{{ os_env("ONCE") }}', hosts: a, capture: KEPT}
  - {cmd: 'echo two >>$WORK/ran; echo before; echo x >$WORK/going; until test -e $WORK/go; do sleep 0.05; done; echo after', hosts: a}
  - {cmd: 'echo $KEPT >>$WORK/ran', hosts: b}
`)
	command := r.Command("run", "s.yaml", "--out", "out", "--var", "word=kept")
	command.Env = append(command.Env, "ONCE=value")
	process := r.Start(command)
	awaitFile(t, r, "going")
	require.NoError(t, process.Process.Kill())
	process.End()
	r.Write("out/events.jsonl", r.Read("out/events.jsonl")+`{"time":"20`)
	r.Write("go", "")
	elsewhere := r.Command("resume", filepath.Join(r.Dir, "out"))
	elsewhere.Dir = t.TempDir()
	out := r.Start(elsewhere).End()
	require.Zero(t, out.Code, out)
	assert.Equal(t, "one\ntwo\nkept-value\n", r.Read("ran"))
	assert.Equal(t, "before\nafter\n", r.Read("out/logs/2-a.log"))
	assert.Equal(t, 1, r.Result("out").Steps[1].Hosts[0].Attempts)
}

func TestPauseOffersAShell(t *testing.T) {
	r := user(t, localLab+"steps: [{cmd: test -e mended, hosts: b}, {cmd: 'false', hosts: a}, {cmd: 'false', hosts: a}]\n")
	command := r.Command("run", "s.yaml", "--out", "out", "--pause-on-failure")
	r.Write(".profile", "PS1='prompt>'\n")
	command.Env = append(command.Env, "SHELL=/bin/sh", "HOME="+r.Dir)
	term := startOnTerminal(t, command)
	term.answer("s[h]ell on b, or [a]bort? ", "h\n")
	term.answer("prompt>", "touch mended; exit\n")
	term.answer("[a]bort? ", "r\n")
	term.answer("step 2", "s\n")
	term.answer("step 3", "a\n")
	assert.Equal(t, 1, term.end())
	assert.Equal(t, "1=passed 2=tolerated 3=failed", verdicts(r.Result("out")))
}

func TestATerminalShowsLiveProgress(t *testing.T) {
	r := user(t, localLab+"steps: [{description: Install, cmd: 'until test -e $WORK/go; do sleep 0.05; done', hosts: b, retry: 3}, {port: '127.0.0.1:1', hosts: a}]\n")
	term := startOnTerminal(t, r.Command("run", "s.yaml"))
	term.answer("[1/2] running   Install (", "")
	term.answer("b: try 1/3", "")
	r.Write("go", "")
	term.answer("a: try 1/1, waiting: ", "\x03")
	assert.Equal(t, 130, term.end())
}

func TestOnlyDownloadsIntoTheRunsFolderAreMasked(t *testing.T) {
	r := user(t, `secrets: [PLAIN]
underlay: {hosts: [{name: a, address: 127.0.0.1, ssh: {port: 1}}]}
steps:
  - {hosts: a, cmd: 'printf "word: $WORD\nplain" >conf', env: {WORD: {env: PLAIN}}}
  - {hosts: a, download: {remote_path: conf, local_path: own}}
`)
	r.Env = append(r.Env, "PLAIN=plain-hunter")
	r.Expect(0, "run", "s.yaml", "--driver", "local", "--out", "rehearsal")
	assert.Equal(t, "word: ***\nplain", r.Read("rehearsal/downloads/conf"))

	r.Write("here.yaml", "hosts: [{name: a, driver: local}]\n")
	r.Expect(0, "run", "s.yaml", "--underlay", "here.yaml")
	assert.Equal(t, "word: plain-hunter\nplain", r.Read("own/conf"))
}

func TestSecretsReachNoOutputAndNoRunFolder(t *testing.T) {
	r := user(t, `secrets: [PLAIN]
underlay: {driver: local, ssh: {password: written-hunter}, hosts: [a]}
defaults: {hosts: a}
steps:
  - description: Use {{ os_env('DB_PASSWORD') }}
    cmd: echo {{ os_env('DB_PASSWORD') }} $PLAIN $FILED written-hunter {{ API_TOKEN }}; printf %s "$PLAIN" | base64
    env: {FILED: {file: secret.txt}}
  - {cmd: 'set -x; echo made-$WORD', capture: JOIN_TOKEN}
  - cmd: printf %.8s "$PLAIN"; sleep 0.7; printf '%s\n' "$(echo "$PLAIN" | cut -c 9-)" "$JOIN_TOKEN"; exit 1
`)
	r.Write("secret.txt", "filed-hunter\n")
	r.Env = append(r.Env, "DB_PASSWORD=db-hunter", "PLAIN=plain-hunter", "WORD=hunter")
	flags := []string{"s.yaml", "--var", "API_TOKEN=var-hunter"}
	said := r.Expect(1, append([]string{"run", "-v", "--out", "out", "--label", "x=db-hunter"}, flags...)...).String()
	said += r.Expect(1, "resume", "out", "-v").String()
	for _, command := range [][]string{{"plan"}, {"plan", "--json"}, {"render"}, {"check"}} {
		said += r.Expect(0, append(command, flags...)...).String()
	}
	require.NoError(t, filepath.WalkDir(filepath.Join(r.Dir, "out"), func(path string, _ fs.DirEntry, err error) error {
		said += r.Read(path)
		return err
	}))
	assert.NotRegexp(t, `hunter|cGxhaW4taHVudGVy`, said)
	assert.Equal(t, "***\n***\n", r.Read("out/logs/3-a-try2.log"))
	require.NoError(t, filepath.WalkDir(r.Home, func(path string, entry fs.DirEntry, err error) error {
		if info, _ := os.Stat(path); strings.Contains(r.Read(path), "hunter") {
			assert.Equal(t, fs.FileMode(0o600), info.Mode(), entry.Name())
		}
		return err
	}))
}

func TestSuites(t *testing.T) {
	r := user(t, "")
	meet := func(own, other string) string {
		return localLab + "steps: [{include: ../common.yaml}, {cmd: 'touch $WORK/" + own + "; until test -e $WORK/" + other + "; do sleep 0.05; done', hosts: a, timeout: 2m}]\n"
	}
	r.Write("suite/common.yaml", "steps: [{cmd: 'true', hosts: a}]\n")
	r.Write("suite/manifest.yaml", "kind: Pod\n")
	r.Write("suite/x/one.yaml", meet("one", "two"))
	r.Write("suite/x/two.yaml", meet("two", "one")+"verify: [{cmd: 'false', hosts: a}]\n")
	assert.Contains(t, r.Expect(1, "run", "suite", "--jobs", "2", "--out", "both").Stdout, "two: [3/3] failed")
	assert.Equal(t, []reports.Status{"passed", "failed"}, []reports.Status{r.Result("both/one").Status, r.Result("both/two").Status})
	r.Expect(0, "run", "suite", "--shard", "1/2", "--out", "half")
	assert.NoDirExists(t, filepath.Join(r.Dir, "half", "two"))
	r.Expect(1, "run", "suite", "--shard", "2/2", "--out", "half")

	r.Write("lab.yaml", "driver: local\nhosts: [a]\n")
	r.Write("first.yaml", "- {cmd: touch left, node_name: a}\n")
	r.Write("second.yaml", "- {cmd: rm left, node_name: a}\n")
	r.Expect(0, "run", "first.yaml", "second.yaml", "--underlay", "lab.yaml", "--out", "chain")
	assert.Equal(t, "1.1=passed 2.1=passed", verdicts(r.Result("chain")))

	r.Expect(0, "lab", "up", "lab.yaml")
	r.Expect(0, "run", "first.yaml", "--lab", "lab", "--out", "borrowed")
	assert.Contains(t, r.Result("borrowed").Caveats, "reused")
	r.Expect(0, "run", "second.yaml", "--lab", "lab")
	assert.Regexp(t, `a +local .* up`, r.Expect(0, "lab", "status", "lab").Stdout)
	assert.Contains(t, r.Expect(2, "lab", "snapshot", "lab", "x").Stderr, "cannot be snapshotted")
}
