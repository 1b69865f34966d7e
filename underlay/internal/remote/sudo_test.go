package remote_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/sshd"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
)

var sudoers = []sshd.User{
	{Name: "free", Sudo: sshd.SudoFree}, {Name: "asked", Sudo: sshd.SudoWithPassword, Shell: "/bin/dash"},
	{Name: "tty", Sudo: sshd.SudoWithTTY}, {Name: "none", Password: true},
}

func password(text string) func(*scenarios.SSH) {
	return func(login *scenarios.SSH) { login.Password = text }
}

func TestSudo(t *testing.T) {
	t.Parallel()
	server := sshd.New(t, sshd.Options{Users: sudoers})
	for name, test := range map[string]struct {
		user, password string
		pty            bool
		refusal        string
	}{
		"root needs none":           {user: "root"},
		"no password":               {user: "free"},
		"a password left over":      {user: "free", password: server.Password},
		"a password":                {user: "asked", password: server.Password},
		"a password on a terminal":  {user: "asked", password: server.Password, pty: true},
		"requiretty on a terminal":  {user: "tty", pty: true},
		"a missing password":        {user: "asked", refusal: "it demands a password"},
		"none typed on a terminal":  {user: "asked", pty: true, refusal: "it demands a password"},
		"a wrong password":          {user: "asked", password: "wrong", refusal: "it refused ssh.password"},
		"a wrong one on a terminal": {user: "asked", password: "wrong", pty: true, refusal: "it refused ssh.password"},
		"requiretty":                {user: "tty", refusal: "set pty: true"},
		"not in sudoers":            {user: "none", password: server.Password, refusal: "sudoers does not let"},
	} {
		t.Run(name, func(t *testing.T) {
			host := logIn(t, server, test.user, password(test.password))
			command := underlay.Command{Script: `printf %s "$(id -u) $V [$(cat)]"; exit 1`, Env: map[string]string{"V": "it's"}, Sudo: true, PTY: test.pty}
			if test.refusal == "" {
				text, code := run(t, host, command)
				assert.Equal(t, []any{"0 it's []", 1}, []any{text, code})
				return
			}
			_, err := host.Run(t.Context(), "", command)
			require.ErrorContains(t, err, test.refusal)
			assert.NotErrorIs(t, err, underlay.ErrStillRunning)
		})
	}
	t.Run("no password or script in any argument", func(t *testing.T) {
		host := logIn(t, server, "asked", password(server.Password))
		text, _ := run(t, host, underlay.Command{Script: "cat /proc/[0-9]*/cmdline; env; : in-script", Sudo: true})
		assert.Contains(t, text, "sudo\x00-S")
		assert.NotContains(t, text, server.Password)
		assert.NotContains(t, text, "in-script")
	})
	t.Run("a small host has none", func(t *testing.T) {
		host := logIn(t, server, "none")
		output(t, host, "mkdir bin && ln -s /usr/bin/id bin && echo 'PATH=~/bin' >.bashrc")
		_, err := host.Run(t.Context(), "", underlay.Command{Script: "true", Sudo: true})
		assert.ErrorContains(t, err, "it is not installed")
	})
}

func TestCancellingKillsWhatRunsAsRoot(t *testing.T) {
	t.Parallel()
	const script = `trap 'echo cleaned >cleaned' TERM; (trap '' TERM HUP; exec sleep 600) & echo $! $$ >pids; echo ready; wait`
	for name, test := range map[string]struct {
		user    string
		command underlay.Command
		hidepid bool
	}{
		"no password":        {user: "free", command: underlay.Command{Script: script, Sudo: true}},
		"a password":         {user: "asked", command: underlay.Command{Script: script, Sudo: true}},
		"sudo in the script": {user: "free", command: underlay.Command{Script: `sudo sh -c "$S"`, Env: map[string]string{"S": script}}},
		"requiretty":         {user: "tty", command: underlay.Command{Script: script, Sudo: true, PTY: true}},
		"hidepid":            {user: "free", command: underlay.Command{Script: script, Sudo: true}, hidepid: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := sshd.New(t, sshd.Options{Users: sudoers})
			root := logIn(t, server, "root")
			if test.hidepid {
				output(t, root, "mount -o remount,hidepid=2 /proc")
			}
			_, err := cancelled(t, logIn(t, server, test.user, password(server.Password)), test.command)
			require.ErrorIs(t, err, context.Canceled)
			require.NotErrorIs(t, err, underlay.ErrStillRunning)
			output(t, root, "cp ~"+test.user+"/pids .")
			assertDead(t, root)
			if !test.command.PTY {
				assert.Equal(t, "cleaned\n", output(t, root, "cat ~"+test.user+"/cleaned"), "SIGTERM comes first")
			}
		})
	}
}
