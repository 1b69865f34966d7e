package output_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/cli"
)

const head = "version: 1\nunderlay: {driver: local, hosts: [a]}\nverify:\n"

func TestOutputIsJudgedAsAReaderSeesIt(t *testing.T) {
	t.Parallel()

	checks := []struct {
		keys   string
		passes bool
	}{
		{`lacks: "Failed: 3"`, false},
		{`contains: "Failed: 3"`, true},
		{`contains: "31"`, false},
		{`lacks: "31"`, true},
		{`matches: '^Failed: 3$'`, true},
		{`matches: '\x1b\[31m3'`, true},
		{`lacks: "\e["`, false},
	}

	text := head
	for _, check := range checks {
		text += `  - {cmd: 'printf "Failed: \033[31m3\033[0m\r\n"', hosts: a}` + "\n  - output: {" + check.keys + "}\n"
	}

	r := cli.New(t)
	r.Write("s.yaml", text)
	r.Expect(1, "run", "s.yaml", "--out", "run")

	steps := r.Result("run").Steps
	require.Len(t, steps, 2*len(checks))
	for i, check := range checks {
		assert.Equal(t, check.passes, steps[2*i+1].Status == "passed", check.keys)
	}
}

func TestAnExpectationThatSaysNothingIsNamed(t *testing.T) {
	t.Parallel()

	r := cli.New(t)
	r.Write("s.yaml", head+"  - {cmd: uname, hosts: a}\n  - output: {contains: '', lacks: bad, matches: 'ok|'}\n")

	said := r.Expect(2, "check", "--strict", "s.yaml").Stderr
	assert.Contains(t, said, "s.yaml:5: output: contains is empty")
	assert.Contains(t, said, `s.yaml:5: matches: "ok|" matches any output`)

	assert.Contains(t, r.Expect(0, "run", "s.yaml").Stdout, "contains is empty")
}
