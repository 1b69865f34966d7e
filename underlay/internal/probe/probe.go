// Package probe asks short questions of a host that no lab has taken up yet.
package probe

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/seatrial/seatrial/internal/tail"
	"github.com/seatrial/seatrial/underlay"
	"github.com/seatrial/seatrial/underlay/internal/remote"
)

// ErrExit means that the host took the login, and the script or the login shell then failed.
var ErrExit = errors.New("exit code")

// Login returns nil if the host takes a login. Its shell may be an appliance's, which knows no command of ours.
func Login(ctx context.Context, transport underlay.Transport) error {
	return remote.LogIn(ctx, starter{transport})
}

// Start runs a POSIX script under /bin/sh, whatever the login shell. Its input,
// output and stderr carry nothing of the start-up files. ctx bounds only the start.
func Start(ctx context.Context, transport underlay.Transport, script string, stderr io.Writer) (underlay.Process, error) {
	process, err := remote.StartScript(ctx, starter{transport}, script, stderr)
	if errors.Is(err, remote.ErrShellRefused) {
		return nil, refusedError{err.Error()}
	}

	return process, err
}

// refusedError is an [ErrExit], and is not final: a host that is being set up may mend its account.
type refusedError struct{ text string }

func (e refusedError) Error() string { return e.text }
func (e refusedError) Unwrap() error { return ErrExit }

// Output runs a short script to its end, as [Start] does. input may be empty.
func Output(ctx context.Context, transport underlay.Transport, script, input string) (string, error) {
	complaint := tail.New(512)

	process, err := Start(ctx, transport, script, complaint)
	if err != nil {
		return "", err
	}
	defer process.Close()
	defer context.AfterFunc(ctx, func() { _ = process.Close() })()

	if input != "" {
		_, _ = io.WriteString(process, input) // the script may not want it
	}

	_ = process.CloseWrite()

	output, err := io.ReadAll(process)
	if err != nil {
		return "", err
	}

	code, err := process.Wait()
	if err == nil && code != 0 {
		err = fmt.Errorf("%w %d: %s", ErrExit, code, strings.TrimSpace(complaint.String()))
	}

	return string(output), err
}

// starter is a transport as a [remote.Starter].
type starter struct{ transport underlay.Transport }

func (s starter) Start(ctx context.Context, line string, stderr io.Writer) (remote.Process, error) {
	return s.transport.Start(ctx, underlay.Request{Command: line, Stderr: stderr})
}
