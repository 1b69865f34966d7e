package remote

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"strings"

	"github.com/seatrial/seatrial/internal/tail"
)

// StartScript runs a POSIX script under /bin/sh, attached to its link, whatever
// the login shell. It returns once the script has started. From then on input,
// output and stderr carry only the script's bytes. ctx bounds only the start.
func StartScript(ctx context.Context, transport Starter, script string, stderr io.Writer) (Process, error) {
	outputMark := rand.Text()
	errorMark := rand.Text()
	said := tail.New(longestComplaint)

	started, err := startShell(ctx, transport, "exec /bin/sh", newGate(errorMark, stderr, said), said)
	if err != nil {
		return nil, err
	}
	defer closeWith(ctx, started)()

	// Without the braces, sh would run a script that a drop cut short.
	request := fmt.Sprintf("{ printf %s >&2; printf %s\n%s\nexit\n}\n", errorMark, outputMark, script)
	_, _ = io.WriteString(started, request) // the read tells what went wrong

	// sh reads ahead, so the caller's input must wait until the script runs.
	if err := started.copyUntil(io.Discard, []byte(outputMark)); err != nil {
		err = started.explain(err)
		_ = started.Close()

		return nil, withWords(fmt.Errorf("starting /bin/sh: %w", cmp.Or(context.Cause(ctx), err)), said)
	}

	return started, nil
}

func (s *shell) Read(p []byte) (int, error) { return s.output.Read(p) }

// Open is [StartScript] with the host's patience. The process is closed when
// ctx ends. Its Wait fails with the end of the error output if the exit code is
// not 0, and as unreachable if the link dropped.
func (h *Host) Open(ctx context.Context, script string) (Process, error) {
	opened := &openScript{host: h, stderr: tail.New(longestComplaint)}

	err := h.KeepTrying(ctx, func(ctx context.Context) (err error) {
		opened.Process, err = StartScript(ctx, h.Transport, script, opened.stderr)
		return err
	})
	if err != nil {
		return nil, err
	}

	opened.stopWatching = closeWith(ctx, opened.Process)

	return opened, nil
}

type openScript struct {
	Process
	host         *Host
	stderr       *tail.Buffer
	stopWatching func() bool
}

func (o *openScript) Wait() (int, error) {
	code, err := o.Process.Wait()
	if err != nil {
		return 0, o.host.Unreachable(err)
	}

	if code != 0 {
		return code, fmt.Errorf("exit code %d on %s: %s", code, o.host.Name, strings.TrimSpace(o.stderr.String()))
	}

	return 0, nil
}

func (o *openScript) Close() error {
	o.stopWatching()
	return o.Process.Close()
}
