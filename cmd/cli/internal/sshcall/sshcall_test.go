package sshcall

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCallsOfSSH(t *testing.T) {
	for line, want := range map[string]Call{
		"lab -l me a rsync --server -vlo . x":           {Host: "a", User: "me", Command: "rsync --server -vlo . x"},
		"lab -- a sudo /usr/bin/rsync --server -n . x":  {Host: "a", Command: "sudo /usr/bin/rsync --server -n . x"},
		"lab -o SendEnv=X -p 22 me@a git-upload-pack r": {Host: "a", User: "me", Command: "git-upload-pack r"},
		"lab a -- scp -r -t x":                          {Host: "a", Command: "scp -r -t x"},
		"--ssh lab -x -oForwardAgent=no -s -- a sftp":   {Host: "a", Command: "sftp", SFTP: true},
		`lab --ssh -Cttn -o User="me" a ls -l`:          {Host: "a", User: "me", Command: "ls -l", Terminal: true, NoInput: true},
		"--ssh lab a":                                   {Host: "a"},
	} {
		call, isSSH, err := Parse(strings.Fields(line))

		want.Lab = "lab"

		require.NoError(t, err, line)
		assert.True(t, isSSH, line)
		assert.Equal(t, want, call, line)
	}
}

func TestOtherCallsAreLeftToLabExec(t *testing.T) {
	for _, line := range []string{"", "--help", "lab a -- uptime", "-n lab a -- uptime", "lab a -- rsync -a x y", "lab all -- git upload-pack r", "lab a -- grep --ssh x", "lab -G a"} {
		_, isSSH, err := Parse(strings.Fields(line))

		require.NoError(t, err, line)
		assert.False(t, isSSH, line)
	}
}

func TestWhatCannotBeDoneIsRefused(t *testing.T) {
	for line, want := range map[string]string{
		"--ssh":                  "expected the lab's name",
		"--ssh lab":              "expected a host",
		"--ssh lab -l":           "-l: expected a value",
		"--ssh lab -L 1:b:2 a":   "-L is not supported",
		"--ssh lab -s a netconf": "expected the subsystem sftp",
	} {
		_, isSSH, err := Parse(strings.Fields(line))

		assert.True(t, isSSH, line)
		assert.ErrorContains(t, err, want, line)
	}
}
