package shell_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/fixtures/cli"
)

func TestExpectJudgesWhatAReaderSees(t *testing.T) {
	t.Parallel()

	const coloured = `cmd: "printf '\\033[31mnone\\033[0m\\r\\n'", `
	checkSteps(t, cli.New(t), []expectation{
		{coloured + `expect: {stdout: '\d+'}`, `found "none`},
		{coloured + `expect: {stdout: '\Anone\z'}`, ""},
		{coloured + `expect: {stdout: '\x1b\[31m'}`, ""},
	})
}

func TestAnExpectationThatSaysNothingIsNamed(t *testing.T) {
	t.Parallel()

	r := cli.New(t)
	r.Write("s.yaml", head+`  - {hosts: a, cmd: uname, expect: {stdout: '{{ os_env("WANTED", "") }}'}}
  - {hosts: a, cmd: uname, expect: {stdout: '.*'}}
  - {hosts: a, cmd: "true", capture: NOTHING}
  - {hosts: a, cmd: uname, expect: {stdout: '${NOTHING}'}}
`)

	said := r.Expect(0, "check", "s.yaml").Stderr
	assert.Contains(t, said, "s.yaml:4: warning: expect.stdout is empty")
	assert.Contains(t, said, `s.yaml:5: warning: expect.stdout: ".*" matches any output`)
	assert.NotContains(t, said, "s.yaml:7")

	assert.Equal(t, 2, strings.Count(r.Expect(0, "run", "s.yaml").Stdout, "expect.stdout is empty"))
}
