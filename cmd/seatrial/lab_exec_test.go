package main

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/cli"
)

func TestLabExecPassesItsInputOn(t *testing.T) {
	user := cli.New(t)
	user.Write("two.yaml", "version: 1\nunderlay: {driver: local, hosts: [h1, h2]}\nsteps: [{cmd: 'true', hosts: all}]\n")
	user.Expect(0, "lab", "up", "two.yaml")

	exec := func(input io.Reader, args ...string) cli.Output {
		command := user.Command(append([]string{"lab", "exec", "two"}, args...)...)
		command.Stdin = input

		return user.Start(command).End()
	}

	t.Run("to one host, byte for byte", func(t *testing.T) {
		out := exec(strings.NewReader("a\x00b\n"), "h1", "--", "cat")
		assert.Equal(t, cli.Output{Stdout: "a\x00b\n"}, out)
	})

	t.Run("to each host, though another does not read it", func(t *testing.T) {
		out := exec(strings.NewReader(strings.Repeat("x", 3<<20)), "all", "--", "[ $SEATRIAL_HOST = h1 ] || wc -c")

		assert.Zero(t, out.Code, out)
		assert.Regexp(t, `h2.*3145728`, out.Stdout)
	})

	t.Run("without waiting for its end", func(t *testing.T) {
		input, neverClosed, err := os.Pipe()
		require.NoError(t, err)

		defer input.Close()
		defer neverClosed.Close()

		assert.Equal(t, cli.Output{Stdout: "hi\n"}, exec(input, "h1", "--", "echo hi"))
	})

	t.Run("unless it is told not to", func(t *testing.T) {
		assert.Equal(t, cli.Output{}, exec(strings.NewReader("unread"), "-n", "h1", "--", "cat"))
	})
}
