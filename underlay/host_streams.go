package underlay

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/seatrial/seatrial/internal/sh"
	"github.com/seatrial/seatrial/internal/tail"
)

const largestFile = 16 << 20

// Dial opens a TCP connection from the host. The error wraps [ErrDialRefused],
// or is an [UnreachableError] once the host's connect_timeout has passed.
func (h *Host) Dial(ctx context.Context, address string) (conn net.Conn, err error) {
	var refusal error

	err = h.remote.KeepTrying(ctx, func(ctx context.Context) (err error) {
		conn, err = h.transport.Dial(ctx, address)
		if errors.Is(err, ErrDialRefused) {
			refusal = err
			return nil
		}

		return err
	})
	if err != nil {
		return nil, err
	}

	return conn, refusal
}

// ReadFile returns a file of the host of at most 16 MiB.
func (h *Host) ReadFile(ctx context.Context, path string, sudo bool) ([]byte, error) {
	word := sh.Quote(path)
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		word = "~/" + sh.Quote(rest)
	}

	var content bytes.Buffer
	complaint := tail.New(512)
	script := fmt.Sprintf("exec head -c %d <%s", largestFile+1, word)

	code, err := h.Run(ctx, "", Command{Script: script, Sudo: sudo, Stdout: &content, Stderr: complaint})

	switch {
	case err != nil:
		return nil, err
	case code != 0:
		said := strings.TrimSpace(complaint.String())
		reason := strings.TrimSpace(said[strings.LastIndex(said, ":")+1:])

		return nil, fmt.Errorf("cannot read %s on %s: %s", path, h.Name, reason)
	case content.Len() > largestFile:
		return nil, fmt.Errorf("%s on %s is larger than %d MiB", path, h.Name, largestFile>>20)
	default:
		return content.Bytes(), nil
	}
}

// Open runs a POSIX script under sh in the home folder, attached: it ends with
// its link, and the process is closed when ctx ends. Its input and output carry
// nothing but the caller's and the script's bytes. Wait's error holds the end of
// the error output if the exit code is not 0, and is an [UnreachableError] if the
// link dropped.
func (h *Host) Open(ctx context.Context, script string) (Process, error) {
	if err := h.endOrphansFirst(ctx); err != nil {
		return nil, err
	}

	return h.remote.Open(ctx, script)
}

// Shell starts the user's login shell, on a terminal if one is given.
func (h *Host) Shell(ctx context.Context, terminal *Terminal, stderr io.Writer) (process Process, err error) {
	err = h.remote.KeepTrying(ctx, func(ctx context.Context) (err error) {
		process, err = h.transport.Start(ctx, Request{Command: loginShell, Terminal: terminal, Stderr: stderr})
		return err
	})

	return process, err
}
