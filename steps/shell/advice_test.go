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

func TestCheckWarnsOfACheckThatCannotFail(t *testing.T) {
	t.Parallel()

	checks := []expectation{
		{`cmd: "test -e /x\necho checked"`, "in line 2 of the script, echo"},
		{`cmd: "false | tee log"`, "exit code of tee"},
		{`cmd: "grep -q ok log", expect: {exit: [0, 1]}`, "both 0 and 1"},
		{`cmd: "false | tee log", shell: bash -o pipefail`, ""},
		{`cmd: "ls | wc -l", expect: {stdout: '^3$'}`, ""},
		{`cmd: "ls | tail", fail_on: [bad]`, ""},
		{`cmd: "ls | tail", capture: LAST`, ""},
	}

	r := cli.New(t)
	for _, check := range checks {
		r.Write("s.yaml", head+"  - {hosts: a, cmd: 'rm x || true'}\nverify:\n  - {hosts: a, "+check.step+"}\n")

		said := r.Expect(0, "check", "s.yaml").Stderr
		assert.Contains(t, said, check.message, check.step)
		assert.Equal(t, check.message != "", strings.HasPrefix(said, "s.yaml:6: warning: "), "%s: %s", check.step, said)
		assert.NotContains(t, said, "s.yaml:4", "only a check must be able to fail")
	}
}

func TestOnlyAThenThatRestsOnItsExitCodeMustBeAbleToFail(t *testing.T) {
	t.Parallel()

	r := cli.New(t)
	r.Write("lab.yaml", "{driver: local, hosts: [a]}")
	r.Write("f.feature", `Feature: F
  Scenario: S
    When I run "rm x || true" on "a"
    Then I run "ls | tail" on "a"
    And the output contains "x"
    And I run "ls | tail" on "a"
`)

	said := r.Expect(2, "check", "--strict", "f.feature", "--underlay", "lab.yaml").Stderr
	assert.Regexp(t, `\Af.feature:6: this check cannot fail.*\n\z`, said)
}
