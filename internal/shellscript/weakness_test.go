package shellscript_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/seatrial/seatrial/fixtures/seeded"
	"github.com/seatrial/seatrial/internal/shellscript"
)

const cannotFail = "this check cannot fail"

func TestScriptsThatCannotFail(t *testing.T) {
	for script, why := range map[string]string{
		"test -e /x\necho checked":                         "line 2 of the script, echo gives the exit code",
		`echo "$(cat /x)"`:                                 "echo gives",
		"probe; exit 0":                                    "exit gives 0",
		"probe; echo done; exit $?":                        "exit gives 0",
		"probe || { echo bad; exit; }":                     "what follows ||",
		"probe || true":                                    "what follows ||",
		"probe && echo ok || echo bad >&2":                 "what follows ||",
		"false | tee log":                                  "exit code of tee",
		"set -e; probe | sudo tee /log >/dev/null":         "exit code of tee",
		"probe | grep ok | wc -l":                          "exit code of wc",
		"probe | awk '{print $1}'":                         "exit code of awk",
		"probe | tee log || exit 1":                        "exit code of tee",
		"if probe; then echo ok; else echo bad; fi":        "every branch of the if",
		"case $(probe) in ok) ;; *) echo bad;; esac":       "every branch of the case",
		"for i in 1 2 3; do probe && break; sleep 1; done": "the loop exits 0",
		"probe &":                                             "background",
		"probe & probe & wait":                                "wait exits 0",
		"export X=$(probe)":                                   "export exits 0",
		"probe; rc=$?":                                        "an assignment",
		"set -e; set +e; probe; echo":                         "echo gives",
		"(set -e); probe; echo":                               "echo gives",
		"#!/bin/bash -e\nprobe\necho":                         "echo gives",
		"set -e; ! probe; echo":                               "echo gives",
		"set -e; probe && echo ok; echo":                      "echo gives",
		"(probe || exit 1); echo":                             "echo gives",
		"probe | while read l; do exit 1; done; echo":         "echo gives",
		"trap 'rm -f x' EXIT; probe; echo 'set -e; exit 1' #": "echo gives",
		"bash -c 'probe | tee log'":                           "bash -c",
		"check() { probe; }":                                  "not called",
		"# probe":                                             "no command",
	} {
		weakness := shellscript.Weakness(script, "")
		assert.Contains(t, weakness, cannotFail, script)
		assert.Contains(t, weakness, why, script)
	}
}

func TestScriptsThatThrowAnAnswerAway(t *testing.T) {
	for script, why := range map[string]string{
		"test -e /a\ntest -e /b":                       "line 1 of the script, the answer of the test is thrown away",
		"systemctl is-active a; systemctl is-active b": "thrown away",
		"ping -c1 a >/dev/null 2>&1; probe":            "thrown away",
		"curl -fso /dev/null http://a; probe":          "thrown away",
		"probe | grep -q ok; probe":                    "thrown away",
		"grep ok log >/dev/null; rm log":               "thrown away",
		"for f in a b; do [ -e $f ]; done; probe":      "thrown away",
		"set -e; ! grep -q bad log; probe":             "after !",
		"set -e; [[ -e a ]] && [[ -e b ]]; probe":      "before &&",
		"set -e; cmp a b | tee log; probe":             "in a pipeline",
		"for h in a b; do probe $h; done":              "only the last round",
		"ls | while read f; do probe; done; echo; :":   cannotFail,
		"while read h; do probe $h; done </etc/hosts":  "only the last round",
	} {
		assert.Contains(t, shellscript.Weakness(script, ""), why, script)
	}
}

func TestSoundScriptsDrawNoWarning(t *testing.T) {
	for _, script := range []string{
		"true", "sleep 5", "probe", "cat /x", "probe | grep ok", "! probe | grep bad", "probe && echo ok", "X=$(probe)",
		"cd /srv; probe", "ls 2>/dev/null; curl -fO http://a; probe", "echo x >/mnt/probe", "echo >/dev/tcp/a/80", `: "${X:?}"; echo`, "probe; exit", "exec probe; echo",
		"set -e\ntest -e /x\necho checked", "set -o errexit; probe; echo", "set -euo pipefail; probe | tee log",
		"set -e; [ -e x ] && rm x; probe", "set -e; test -e a || test -e b; probe", "set -e; for h in a b; do test -e $h; done; echo",
		"probe || exit 1; echo", "probe || { echo bad; exit 1; }", "probe || exit; echo", "probe; rc=$?; echo; exit $rc",
		"test -e x; rc=$?; rm y; exit $rc", "test -e x\nif [ $? != 0 ]; then exit 1; fi", "probe | tee log; exit ${PIPESTATUS[0]}",
		"if probe; then echo ok; else exit 1; fi", "if probe; then :; else exit; fi", "case $x in a) ;; *) false;; esac",
		"until probe; do sleep 1; done", "for i in 1 2; do probe && exit 0; sleep 1; done; exit 1", "for i in 1 2; do probe && break; done",
		"rc=0; for h in a b; do probe || rc=1; done; exit $rc", "for h in a b; do probe || exit 1; done",
		"die() { echo $1; exit 1; }; probe || die bad; echo", "ok() { test -e a; }; ok", ". ./lib.sh; probe; echo", "trap 'exit 1' ERR; probe; echo",
		"probe | awk '$1 > 3 {exit 1}'", "probe | sed '/bad/q1'", "probe | sort -c", "probe | tee log; grep -q ok log", "probe & wait $!",
		"bash -ec 'probe; echo'", "bash -o pipefail -c 'probe | tee log'", "bash check.sh", "not ( a script", "(( 1 > 2 ))",
	} {
		assert.Empty(t, shellscript.Weakness(script, ""), script)
	}
}

func TestOnlyAScriptThatIsTooDeepIsNotJudged(t *testing.T) {
	nested := func(depth int) string {
		return strings.Repeat("( ", depth) + "probe; echo" + strings.Repeat(" )", depth)
	}

	assert.Contains(t, shellscript.Weakness(strings.Repeat(nested(20)+"\n", 100), ""), cannotFail)
	assert.Empty(t, shellscript.Weakness(nested(1000), ""))
	assert.NoError(t, shellscript.Parses(nested(1000)))
}

func TestTheStepsShellCounts(t *testing.T) {
	const script = "probe | tee log\necho checked"

	for shell, weak := range map[string]bool{"bash": true, "bash -eu": true, "sudo /bin/bash -eo pipefail": false, "python3": false} {
		assert.Equal(t, weak, shellscript.Weakness(script, shell) != "", shell)
	}
}

func drawScript(t *rapid.T, depth int) string {
	if depth == 0 {
		leaves := []string{"false", "ls /nonexistent", "true", "echo", "exit", "exit 0", "exit 1", "set -e", "set +e", "set -o pipefail"}
		return rapid.SampledFrom(leaves).Draw(t, "command")
	}

	shapes := []string{
		"@", "@; @", "@; @; @", "{ @; } && { @; }", "{ @; } || { @; }", "{ @; } | cat", "{ @; } | { @; }", "( @ )", "! { @; }", "x=$( @ )",
		"if @; then @; fi", "if @; then @; else @; fi", "for i in 1 2; do @; done", "f() { @; }; f",
	}
	parts := strings.Split(rapid.SampledFrom(shapes).Draw(t, "shape"), "@")

	script := parts[0]
	for _, part := range parts[1:] {
		script += drawScript(t, rapid.IntRange(0, depth-1).Draw(t, "depth")) + part
	}

	return script
}

func TestBashNeverFailsAScriptThatCannotFail(t *testing.T) {
	_, err := exec.LookPath("bash")
	if err != nil {
		t.Skip(err)
	}

	judged := 0
	seeded.Check(t, 1000, func(t *rapid.T) {
		script := drawScript(t, 3)
		if !strings.Contains(shellscript.Weakness(script, "bash"), cannotFail) {
			return
		}

		judged++
		// An echo into a pipe that is closed already would fail by chance.
		require.NoError(t, exec.CommandContext(t.Context(), "bash", "-c", strings.ReplaceAll(script, "echo", ":")).Run(), script)
	})
	assert.Greater(t, judged, 100)
}
