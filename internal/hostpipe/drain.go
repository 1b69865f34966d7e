package hostpipe

import (
	"context"
	"io"
)

// drainScript keeps the pipe open until we say how the command has ended.
const drainScript = `exec 4<"$dir/data"
cat <&4 3<&- &
exec 4<&-
read -r word
exec 3<&-
wait $! && [ "$word" = whole ]`

// Drain calls run, whose script must start with the given shell text, which
// redirects its standard output. Meanwhile read gets that output from a process
// that fails unless run succeeded, so a cut never passes for the end.
func Drain[P Process](ctx context.Context, open Opener[P], run func(ctx context.Context, redirect string) error, read func(Process) error) (runErr, readErr error) {
	r, err := startRelay(ctx, open, drainScript)
	if err != nil {
		return nil, err
	}
	defer r.Close()

	running, stopRunning := context.WithCancelCause(ctx)
	defer stopRunning(nil)

	ran := make(chan error, 1)

	go func() {
		err := run(running, r.locate+`exec >"$st_pipes/data" || exit; unset st_pipes; `)
		if err == nil {
			_, _ = io.WriteString(r, "whole\n") // without it the relay fails
		}

		_ = r.CloseWrite()
		ran <- err
	}()

	readErr = read(r)
	stopRunning(readErr)

	return <-ran, readErr
}
