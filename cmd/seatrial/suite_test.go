package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/cli"
)

func TestASuiteEndsAlthoughNobodyReadsItsOutput(t *testing.T) {
	t.Parallel()

	r := cli.New(t)
	r.Write("suite/a.yaml", localLab+"verify: [{cmd: 'seq 200000; false', hosts: a}]\n")
	r.Write("suite/b.yaml", localLab+"verify: [{cmd: 'true', hosts: a}]\n")

	unread, full, err := os.Pipe()
	require.NoError(t, err)
	defer unread.Close()
	defer full.Close()

	command := r.Command("run", "suite", "-v", "--out", "out")
	command.Stdout = full
	command.Stderr = full

	require.EqualError(t, command.Run(), "exit status 1")
	assert.EqualValues(t, "passed", r.Result("out/b").Status)
}

func TestCheckTakesAFolderAndNamesWhatItLeavesOut(t *testing.T) {
	t.Parallel()

	r := cli.New(t)
	r.Write("suite/a.yaml", localLab+"verify: [{cmd: 'true', hosts: a}]\n")
	r.Write("suite/values.yaml", "replicas: 3\n")

	out := r.Expect(0, "check", "--strict", "suite")
	assert.Contains(t, out.Stdout, "suite/a.yaml: ok")
	assert.Equal(t, "not run, with no steps or verify at the top: suite/values.yaml\n", out.Stderr)

	r.Write("suite/b.yaml", localLab+"verfy: [{cmd: 'true', hosts: a}]\n")
	assert.Contains(t, r.Expect(2, "check", "suite").Stderr, `unknown key "verfy"`)
}
