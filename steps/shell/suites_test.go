package shell_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/cli"
	"github.com/seatrial/seatrial/fixtures/sshd"
)

// suiteOverSSH writes files that only their owner can read. Its second step leaves the report as it is.
const suiteOverSSH = `version: 1
underlay: {hosts: [{name: a, address: 127.0.0.1, ssh: {user: %s, port: %d, key: %q}}]}
defaults: {hosts: a, sudo: true, pty: %t}
verify:
  - cmd: |
      umask 077; mkdir -p out/deep
      echo '<testsuite><testcase classname="c" name="good"/></testsuite>' >out/deep/r.xml
      printf 'a\r\nb\n\0\377' >out/shot
    junit: "**/r.xml"
    artifacts: out
  - {cmd: "true", junit: out}
`

func TestReportsAndArtifactsComeOverSSH(t *testing.T) {
	t.Parallel()

	for name, host := range map[string]struct {
		options sshd.Options
		user    string
		pty     bool
	}{
		"busybox":              {options: sshd.Options{Busybox: true}, user: "root"},
		"sudo with a terminal": {options: sshd.Options{Users: []sshd.User{{Name: "tester", Sudo: sshd.SudoWithTTY}}}, user: "tester", pty: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()

			server := sshd.New(t, host.options)

			r := cli.New(t)
			r.Write("s.yaml", fmt.Sprintf(suiteOverSSH, host.user, server.Port, server.KeyFile, host.pty))
			r.Expect(1, "run", "s.yaml", "--out", "run")

			steps := r.Result("run").Steps
			require.EqualValues(t, "passed", steps[0].Status, steps[0].Message)

			assert.Len(t, steps[0].Cases, 1)
			assert.Empty(t, steps[0].Warnings)
			assert.Equal(t, "a\r\nb\n\x00\xff", r.Read("run/artifacts/verify.1-a/out/shot"))
			assert.Contains(t, steps[1].Message, "out/deep/r.xml is older than this try")
		})
	}
}
