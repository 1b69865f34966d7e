package remote_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/sshd"
	"github.com/seatrial/seatrial/fixtures/tools"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
	"github.com/seatrial/seatrial/underlay/internal/probe"
	"github.com/seatrial/seatrial/underlay/ssh"
)

const ownScript = `printf '%s\n' "own $V"` + "\nexit 7"

// everyWay holds the ways in which a command can run.
var everyWay = map[string]underlay.Command{
	"plain":              {},
	"split":              {Stderr: io.Discard},
	"shell":              {Shell: "/bin/sh"},
	"sudo":               {Sudo: true},
	"sudo, split, shell": {Sudo: true, Stderr: io.Discard, Shell: "/bin/sh"},
	"terminal":           {PTY: true},
	"sudo on a terminal": {Sudo: true, PTY: true},
}

// checkOnlyOwnOutput runs ownScript in every way, as a stream and as a probe.
func checkOnlyOwnOutput(t *testing.T, server *sshd.Server, user string) {
	t.Helper()
	host := logIn(t, server, user)

	for way, command := range everyWay {
		command.Script = ownScript
		command.Env = map[string]string{"V": "it's!"}
		text, code := run(t, host, command)

		assert.Equal(t, "own it's!\n", strings.ReplaceAll(text, "\r", ""), way)
		assert.Equal(t, 7, code, way)
	}

	process, err := host.Open(t.Context(), "echo own\necho why >&2; exit 7")
	require.NoError(t, err)
	defer process.Close()

	text, _ := io.ReadAll(process)
	_, err = process.Wait()

	assert.Equal(t, "own\n", string(text))
	assert.EqualError(t, err, "exit code 7 on node: why")

	transport, err := ssh.New().Connect(underlay.Site{KnownHosts: filepath.Join(t.TempDir(), "known")}, host.Host)
	require.NoError(t, err)
	defer transport.Close()

	answer, err := probe.Output(t.Context(), transport, "echo 'two!'\ncat", "lines")
	require.NoError(t, err)
	assert.Equal(t, "two!\nlines", answer)
}

func TestStartUpFilesAddNothingToACommand(t *testing.T) {
	t.Parallel()

	files := map[string]string{
		"prints":  "echo welcome; printf 'no newline'; echo warning >&2",
		"reads":   "[ -t 0 ] || { read -p 'Which site? ' site; read rack; }",
		"gulps":   "[ -t 0 ] || head -n 1 >/dev/null",
		"traps":   "trap 'echo bye; exit 0' EXIT; trap 'exit 0' ERR; trap 'echo audit' DEBUG",
		"traces":  "set -x",
		"changes": "export SHELL=/bin/false IFS=x V=theirs; set -Cu",
	}

	var users []sshd.User
	for name := range files {
		users = append(users, sshd.User{Name: name, Sudo: sshd.SudoFree})
	}

	server := sshd.New(t, sshd.Options{Users: users})

	for user, bashrc := range files {
		t.Run(user, func(t *testing.T) {
			writeHome(t, server, user, ".bashrc", bashrc+"\n")

			checkOnlyOwnOutput(t, server, user)
			assert.Equal(t, "bash\n", output(t, logIn(t, server, user), "echo $0"))
		})
	}
}

func TestOtherLoginShells(t *testing.T) {
	t.Parallel()

	for shell, file := range map[string]string{"tcsh": ".cshrc", "zsh": ".zshenv"} {
		t.Run(shell, func(t *testing.T) {
			// The tools' folder may be closed to other users.
			server := sshd.New(t, sshd.Options{Users: []sshd.User{{Name: "other", Shell: "/run/" + shell, Sudo: sshd.SudoFree}}})
			byOpenSSH(t, server, "root", "cp "+tools.Path(t, shell)+" /run")
			writeHome(t, server, "other", file, "echo welcome\n")

			checkOnlyOwnOutput(t, server, "other")
		})
	}
}

func TestALoginShellThatRunsNoCommandSaysWhy(t *testing.T) {
	t.Parallel()

	tests := map[string]struct{ bashrc, cause string }{
		"replaced":   {"exec bash", "replaces it with another shell"},
		"exits":      {"echo Closed today; exit 0", "it exited with 0, as when the account has no shell, or a start-up file exits or replaces it; the host said: Closed today"},
		"waits":      {"cat >/dev/null", "waits for input"},
		"redirected": {"exec >/dev/null", "redirects the output"},
	}

	var users []sshd.User
	for name := range tests {
		users = append(users, sshd.User{Name: name})
	}

	server := sshd.New(t, sshd.Options{Users: users})

	for user, test := range tests {
		t.Run(user, func(t *testing.T) {
			t.Parallel()
			writeHome(t, server, user, ".bashrc", test.bashrc+"\n")

			// Only an error that is known to be final comes sooner than this.
			host := logIn(t, server, user, func(login *scenarios.SSH) { login.ConnectTimeout = time.Hour })

			_, err := host.Run(t.Context(), "", underlay.Command{Script: "touch ran"})
			require.ErrorContains(t, err, test.cause)

			_, err = host.Open(t.Context(), "touch ran")
			require.ErrorContains(t, err, test.cause)
			assert.NoFileExists(t, filepath.Join(server.HomeOf(user), "ran"))
		})
	}
}

func TestAScriptThatNeverStartedHasNoExitCode(t *testing.T) {
	t.Parallel()

	server := sshd.New(t, sshd.Options{Users: []sshd.User{{Name: "free", Sudo: sshd.SudoFree}}})
	bashrc := filepath.Join(server.HomeOf("free"), ".bashrc")

	// The file changes only once the host's agent runs.
	runUnder := func(text string, command underlay.Command) error {
		require.NoError(t, os.RemoveAll(bashrc))
		host := logIn(t, server, "free")
		output(t, host, "true")
		require.NoError(t, os.WriteFile(bashrc, []byte(text+"\n"), 0o644))
		defer os.Remove(bashrc)

		command.Script = "true"
		_, err := host.Run(t.Context(), "", command)
		assert.NotErrorIs(t, err, underlay.ErrStillRunning)

		return err
	}

	for way, command := range everyWay {
		assert.ErrorContains(t, runUnder("echo leaving; exec true", command), "the host said: leaving", way)
	}

	assert.ErrorContains(t, runUnder("exec bash", underlay.Command{}), "the script never started on node: the login shell exited with 0")
	assert.ErrorContains(t, runUnder("readonly V=theirs", underlay.Command{Env: map[string]string{"V": "ours"}}), "V: readonly variable")
	assert.ErrorContains(t, runUnder("sudo() { echo logged; }", underlay.Command{Sudo: true}), "sudo, or a shell's start-up file, exited with 0")
}

func TestWhatSudoAndLateStartUpFilesPrintIsNotCaptured(t *testing.T) {
	t.Parallel()

	server := sshd.New(t, sshd.Options{Users: []sshd.User{{Name: "free", Sudo: sshd.SudoFree}}})
	host := logIn(t, server, "free")
	output(t, host, "true")

	writeHome(t, server, "free", ".bashrc", `sudo() { echo lecture; command sudo "$@"; }
		[ -z "$SEATRIAL_STEP" ] || { (until [ -e started ]; do sleep 0.05; done; echo late; touch printed) & exec >log; }`+"\n")

	script := "touch started; until [ -e printed ]; do sleep 0.05; done; echo own"
	text, _ := run(t, host, underlay.Command{Script: script, Sudo: true, Stderr: io.Discard})

	assert.Equal(t, "own\n", text)
}
