package main

import (
	"encoding/xml"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/cli"
	"github.com/seatrial/seatrial/internal/wait"
)

const nightlyLab = "version: 1\nname: nightly\nunderlay: {driver: local, hosts: [{name: 'n[1-2]'}]}\ndefaults: {hosts: n1}\n"

func TestHostileOutputStaysTextInEveryReport(t *testing.T) {
	t.Parallel()
	r := cli.New(t)
	r.Write("s.yaml", nightlyLab+`steps: [{description: Print, cmd: 'printf "<script>alert(1)</script> ]]> \033[31mred\033[0m \000\377 end\n"; false'}]`)
	r.Expect(1, "run", "s.yaml", "--out", "run")
	for name, want := range map[string]string{
		"report.html": "&lt;script>alert(1)&lt;/script> ]]> red \uFFFD end",
		"summary.md":  "```\n<script>alert(1)</script> ]]> red \uFFFD end\n```",
		"junit.xml":   "&lt;script&gt;alert(1)&lt;/script&gt; ]]&gt; red \uFFFD end",
	} {
		text := r.Read("run/" + name)
		assert.Contains(t, text, want, name)
		assert.True(t, utf8.ValidString(text) && !strings.ContainsAny(text, "\x00\x1b"), name)

		require.NoError(t, os.Remove(filepath.Join(r.Dir, "run", name)))
		r.Expect(0, "report", "run")
		assert.Equal(t, text, r.Read("run/"+name), "%s is rebuilt as it was", name)
	}
	assert.NoError(t, xml.Unmarshal([]byte(r.Read("run/junit.xml")), new(struct{})))
}

func TestReportOnARunThatGoesOnAndThenCrashes(t *testing.T) {
	t.Parallel()
	r := cli.New(t)
	flag := filepath.Join(r.Dir, "wait")
	r.Write("s.yaml", nightlyLab+"steps: [{description: Deploy, cmd: 'test -e "+flag+" || exit 1; echo half-way; while test -e "+flag+"; do sleep 0.1; done'}]\nverify: [{cmd: 'true'}]")
	r.Write("policy.yaml", "version: 1\nrequire: [{scenario: nightly}]")
	r.Expect(1, "run", "s.yaml", "--out", "run")

	r.Write("wait", "")
	defer os.Remove(flag)
	resumed := r.Start(r.Command("resume", "run"))
	require.NoError(t, wait.Until(t.Context(), 100*time.Millisecond, func() error {
		if !strings.Contains(r.Read("run/logs/1-n1-try2.log"), "half-way") {
			return errors.New("the step has not started again")
		}
		return nil
	}))
	assert.Empty(t, r.Read("run/report.html"), "the earlier verdict is gone")
	assert.Contains(t, r.Expect(0, "report", "run").Stdout, "still running")
	assert.Empty(t, r.Read("run/result.json"))

	require.NoError(t, resumed.Process.Kill())
	resumed.End()
	assert.Contains(t, r.Expect(0, "report", "run").Stdout, "nightly: interrupted")
	assert.EqualValues(t, "interrupted", r.Result("run").Status)
	assert.Contains(t, r.Read("run/summary.md"), "The run stops at step 1 “Deploy”")
	assert.Contains(t, r.Read("run/summary.md"), "half-way")
	assert.Contains(t, r.Expect(1, "gate", "policy.yaml", "run").Stdout, "BLOCKS  run: interrupted")

	require.NoError(t, os.Remove(flag))
	r.Expect(0, "resume", "run")
	assert.Contains(t, r.Read("run/report.html"), "<b>Passed</b>")
	assert.Contains(t, r.Read("run/report.html"), "n1, before the resume")
	assert.Contains(t, r.Expect(1, "gate", "policy.yaml", "run").Stdout, "the caveat resumed is not under allow")
	r.Expect(0, "gate", r.Write("lenient.yaml", "version: 1\nrequire: [{scenario: nightly, allow: [resumed]}]"), "run")

	assert.Contains(t, r.Expect(2, "report", ".").Stderr, "expected the folder of a run")
}
