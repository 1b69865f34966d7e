package remote_test

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/labs"
	"github.com/seatrial/seatrial/underlay"
)

func run(t *testing.T, host *underlay.Host, command underlay.Command) (string, int) {
	t.Helper()
	var output strings.Builder
	command.Stdout = &output
	code, err := host.Run(t.Context(), "", command)
	require.NoError(t, err, output.String())
	return output.String(), code
}

func output(t *testing.T, host *underlay.Host, script string) string {
	t.Helper()
	text, code := run(t, host, underlay.Command{Script: script})
	require.Zero(t, code, text)
	return text
}

// onWord calls a function once, when a word has been written to it.
type onWord struct {
	word string
	then func()
	once sync.Once
	text strings.Builder
}

func (w *onWord) String() string { return w.text.String() }

func (w *onWord) Write(p []byte) (int, error) {
	n, err := w.text.Write(p)
	if strings.Contains(w.String(), w.word) {
		w.once.Do(w.then)
	}
	return n, err
}

// meanwhile runs a command, and calls then once that has printed "ready".
func meanwhile(ctx context.Context, host *underlay.Host, command underlay.Command, then func()) (string, int, error) {
	text := &onWord{word: "ready", then: then}
	command.Stdout = text
	code, err := host.Run(ctx, "", command)
	return text.String(), code, err
}

func cancelled(t *testing.T, host *underlay.Host, command underlay.Command) (string, error) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	text, _, err := meanwhile(ctx, host, command, cancel)
	return text, err
}

// assertDead looks for the processes in the file "pids".
func assertDead(t *testing.T, host *underlay.Host) {
	t.Helper()
	assert.Empty(t, output(t, host, `test -s pids || exit; for p in $(cat pids); do grep -s 'State:.[^Z]' /proc/$p/status; done; rm -f pids`))
}

// checkCommands is what every kind of host must do alike.
func checkCommands(t *testing.T, host *underlay.Host) {
	var octal, everyByte string
	for b := byte(1); b != 0; b++ {
		octal, everyByte = octal+fmt.Sprintf(`\%03o`, b), everyByte+string([]byte{b})
	}
	for name, test := range map[string]struct {
		command underlay.Command
		output  string
		code    int
	}{
		"exit code":       {underlay.Command{Script: "echo hi; exit 7"}, "hi\n", 7},
		"true order":      {underlay.Command{Script: "echo 1; echo 2 >&2; echo 3"}, "1\n2\n3\n", 0},
		"reopened stderr": {underlay.Command{Script: "echo 1; echo 2 >/dev/stderr; echo 3"}, "1\n2\n3\n", 0},
		"empty input":     {underlay.Command{Script: "cat; echo done"}, "done\n", 0},
		"any bytes":       {underlay.Command{Script: `printf 'a\000\377\001'`}, "a\x00\xff\x01", 0},
		"every byte":      {underlay.Command{Script: "printf '" + octal + "'"}, everyByte, 0},
		"NUL in a line":   {underlay.Command{Script: `printf 'a\000b\n \\c \n'`}, "a\x00b\n \\c \n", 0},
		"text stays text": {underlay.Command{Script: `printf %s "$V"`, Env: map[string]string{"V": "'\"$(id)`id`\\\n"}}, "'\"$(id)`id`\\\n", 0},
		"no script left":  {underlay.Command{Script: `env | grep -c SEATRIAL_[S]TEP`}, "0\n", 1},
		"SIGINT works":    {underlay.Command{Script: `kill -INT $$; echo ignored`}, "", 130},
		"its own group":   {underlay.Command{Script: `kill 0; sleep 5`}, "", 143},
		"another shell":   {underlay.Command{Script: "BEGIN { print 6*7 }", Shell: "awk -f"}, "42\n", 0},
		"a long script":   {underlay.Command{Script: strings.Repeat(": 0123456789\n", 20_000) + "echo end"}, "end\n", 0},
		"much output":     {underlay.Command{Script: "yes | head -n 300000"}, strings.Repeat("y\n", 300_000), 0},
		"slow output":     {underlay.Command{Script: "echo 1; sleep 1; echo 2"}, "1\n2\n", 0},
		"a terminal":      {underlay.Command{Script: "test -t 1 && cat && echo tty; exit 3", PTY: true}, "tty\r\n", 3},
	} {
		t.Run(name, func(t *testing.T) {
			text, code := run(t, host, test.command)
			assert.Equal(t, test.output, text)
			assert.Equal(t, test.code, code)
		})
	}
	t.Run("split streams", func(t *testing.T) {
		var stderr strings.Builder
		stdout, code := run(t, host, underlay.Command{Script: "echo out; echo err >&2; exit 2", Stderr: &stderr})
		assert.Equal(t, []any{"out\n", "err\n", 2}, []any{stdout, stderr.String(), code})
	})
	t.Run("a daemon neither blocks the step nor dies with it", func(t *testing.T) {
		output(t, host, "(until [ -e go ]; do echo noise; sleep 0.1; done; touch lived) &")
		output(t, host, "touch go; until [ -e lived ]; do sleep 0.1; done")
	})
	t.Run("a daemon does not block a step on a terminal", func(t *testing.T) {
		script := "trap '' HUP; (until [ -e go2 ]; do echo noise; sleep 0.1; done) & exit 3"
		_, code := run(t, host, underlay.Command{Script: script, PTY: true})
		assert.Equal(t, 3, code)
		output(t, host, "touch go2")
	})
	t.Run("a cancelled command can clean up, and its last words are kept", func(t *testing.T) {
		text, err := cancelled(t, host, underlay.Command{Script: "trap 'echo last words; exit 1' TERM; sleep 600 & echo ready; wait"})
		require.ErrorIs(t, err, context.Canceled)
		assert.Contains(t, text, "last words\n")
	})
	t.Run("a cancelled command on a terminal is dead", func(t *testing.T) {
		_, err := cancelled(t, host, underlay.Command{Script: "trap '' HUP; sleep 600 & echo $! $$ >pids; echo ready; wait", PTY: true})
		require.ErrorIs(t, err, context.Canceled)
		require.NotErrorIs(t, err, underlay.ErrStillRunning)
		assertDead(t, host)
	})
	t.Run("a cancelled command is dead, stubborn children too", func(t *testing.T) {
		script := `(trap '' TERM; exec sleep 600) & echo $! >pids; setsid sleep 600 & echo $! >>pids; echo ready; wait`
		_, err := cancelled(t, host, underlay.Command{Script: script})
		require.ErrorIs(t, err, context.Canceled)
		require.NotErrorIs(t, err, underlay.ErrStillRunning)
		assertDead(t, host)
	})
	t.Run("a killed wrapper does not hang the step", func(t *testing.T) {
		_, err := host.Run(t.Context(), "", underlay.Command{Script: "kill -9 $PPID; sleep 600"})
		require.ErrorContains(t, err, "KillUserProcesses")
		assert.NotErrorIs(t, err, underlay.ErrStillRunning)
	})
	t.Run("no script or secret in any argument", func(t *testing.T) {
		text, _ := run(t, host, underlay.Command{Script: "cat /proc/[0-9]*/cmdline; : in-script", Env: map[string]string{"V": "in-env"}})
		assert.Contains(t, text, "SEATRIAL_STEP")
		assert.NotContains(t, text, ": in-"+"script")
		assert.NotContains(t, text, "V=in-"+"env")
	})
	t.Run("one id runs once", func(t *testing.T) {
		for range 2 {
			var text strings.Builder
			code, err := host.Run(t.Context(), "same", underlay.Command{Script: "echo x >>count; cat count; exit 4", Stdout: &text})
			require.NoError(t, err)
			assert.Equal(t, []any{"x\n", 4}, []any{text.String(), code})
		}
	})
	t.Run("files and streams", func(t *testing.T) {
		process, err := host.Open(t.Context(), "cat >'a b'; echo stored; echo why >&2; exit 5")
		require.NoError(t, err)
		defer process.Close()
		_, err = io.WriteString(process, "exit 0\n\x00")
		require.NoError(t, err)
		require.NoError(t, process.CloseWrite())
		said, _ := io.ReadAll(process)
		_, err = process.Wait()
		assert.Equal(t, "stored\n", string(said))
		require.ErrorContains(t, err, "exit code 5 on "+host.Name+": why")

		content, err := host.ReadFile(t.Context(), "a b", false)
		require.NoError(t, err)
		assert.Equal(t, "exit 0\n\x00", string(content))
		_, err = host.ReadFile(t.Context(), "missing", false)
		assert.ErrorContains(t, err, "cannot read missing on "+host.Name)
	})
}

func TestCommandsOnALocalHost(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the checks read /proc")
	}
	for _, shell := range []string{"/bin/sh", "/bin/bash"} {
		t.Run(filepath.Base(shell), func(t *testing.T) {
			t.Setenv("SHELL", shell)
			checkCommands(t, labs.Local(t))
		})
	}
}
