package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/cmd/internal/bisect"
	"github.com/seatrial/seatrial/fixtures/cli"
	"github.com/seatrial/seatrial/fixtures/manual"
)

// newBisect returns a user whose scenario notes each build in the file "ran", runs a script, and fails from build 423 on.
func newBisect(t *testing.T, script string) *cli.Runner {
	t.Helper()

	r := cli.New(t)
	r.Write("s.yaml", localLab+`defaults: {hosts: a}
steps:
  - cmd: |
      cd '`+r.Dir+`' && build={{ build }} && echo $build >>ran
      `+script+`
verify:
  - cmd: "test {{ build }} -lt 423 || { echo 'error: build {{ build }} has no vrouter'; exit 1; }"
`)

	return r
}

func bisected(t *testing.T, r *cli.Runner, code int, args ...string) bisect.Report {
	t.Helper()

	var report bisect.Report

	out := r.Expect(code, append([]string{"bisect", "s.yaml", "--json"}, args...)...)
	require.NoError(t, json.Unmarshal([]byte(out.Stdout), &report), out)

	return report
}

func TestBisectFindsTheFirstBadOfFortyBuilds(t *testing.T) {
	t.Parallel()

	r := newBisect(t, "")

	report := bisected(t, r, 0, "--over", "build=401..440")
	assert.Equal(t, "422 423", report.LastGood+" "+report.FirstBad)
	assert.LessOrEqual(t, len(strings.Fields(r.Read("ran"))), 8)
	assert.Equal(t, "440", r.Result(report.Runs[0].Dir).Labels["build"])
	assert.NoDirExists(t, filepath.Join(r.Dir, ".seatrial", "runs"))

	assert.Contains(t, r.Expect(1, "bisect", "s.yaml", "--over", "build=401,402").Stderr, "build=402 has passed")
	assert.Contains(t, r.Expect(1, "bisect", "s.yaml", "--over", "build=430,431").Stdout, "No value is good")
	assert.Contains(t, r.Expect(2, "bisect", "s.yaml", "--over", "build=1,2", "--var", "build=3").Stderr, "--var cannot")
}

func TestBisectSetsAnotherFailureAside(t *testing.T) {
	t.Parallel()

	r := newBisect(t, `test $build != 422 || { echo "error: no space left"; exit 1; }`)

	report := bisected(t, r, 1, "--over", "build=421..424")
	assert.Equal(t, "421 423", report.LastGood+" "+report.FirstBad)
	assert.Equal(t, []string{"422"}, report.Undecided)
}

func TestBisectIsRightWithAFlakyStep(t *testing.T) {
	t.Parallel()

	r := newBisect(t, `test $(grep -c $build ran) != 1 || { echo "error: the mirror timed out"; exit 1; }`)

	report := bisected(t, r, 0, "--over", "build=421..425", "--repeat", "2")
	assert.Equal(t, "422 423", report.LastGood+" "+report.FirstBad)
	assert.Contains(t, report.Cause.Line, "no vrouter")
}

func TestBisectGoesOnAfterAnInterrupt(t *testing.T) {
	t.Parallel()

	r := newBisect(t, `if test $build = 423 && mkdir waited; then sleep 300; fi`)

	process := r.Start(r.Command("bisect", "s.yaml", "--over", "build=421..424"))
	require.Eventually(t, func() bool {
		_, err := os.Stat(filepath.Join(r.Dir, "waited"))

		return err == nil
	}, 5*time.Minute, 20*time.Millisecond)

	assert.Contains(t, r.Expect(2, "bisect", "s.yaml", "--over", "build=421..424").Stderr, "another bisect is working")

	require.NoError(t, process.Process.Signal(os.Interrupt))
	assert.Equal(t, 130, process.End().Code)

	assert.Equal(t, "423", bisected(t, r, 0, "--over", "build=421..424").FirstBad)
	assert.Equal(t, []string{"424", "422", "423", "423"}, strings.Fields(r.Read("ran")))

	bisected(t, r, 0, "--over", "build=422..423")
	assert.Len(t, strings.Fields(r.Read("ran")), 6, "a search that has ended is not remembered")
}

func TestThePageOnBisectIsTrue(t *testing.T) {
	t.Parallel()

	manual.Follow(t, cli.New(t), "../../docs/bisect.md")
}
