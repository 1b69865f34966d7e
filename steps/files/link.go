package files

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/hostpipe"
	"github.com/seatrial/seatrial/internal/tail"
	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

const (
	defaultReconnectTimeout = 15 * time.Minute
	mostDrops               = 50
	bufferSize              = 256 << 10
	// longestReport is how much of a script's messages is kept.
	longestReport = 2 << 10
)

// droppedError is a link that was lost under a transfer, unlike one that never came up.
type droppedError struct{ error }

func (e droppedError) Unwrap() error { return e.error }

func isDropped(err error) bool { return errors.As(err, &droppedError{}) }

// isOutage reports whether the host could not be reached at all.
func isOutage(err error) bool { return underlay.IsUnreachable(err) && !isDropped(err) }

// persist starts a transfer over after a dropped link, and gives the host its
// reconnect_timeout to come back.
func persist(ctx context.Context, env *steps.Env, transfer func() error) error {
	patience := cmp.Or(env.Hosts[0].SSH.ReconnectTimeout, defaultReconnectTimeout)
	var giveUp time.Time
	for drops := 0; ; {
		err := transfer()
		switch {
		case ctx.Err() != nil || wait.IsFinal(err):
			return err
		case isDropped(err) && drops < mostDrops:
			drops, giveUp = drops+1, time.Now().Add(patience)
			fmt.Fprintf(env.Log, "%v; starting over\n", err)
		case !isOutage(err) || time.Now().After(giveUp):
			return err
		}
		if wait.Sleep(ctx, min(time.Duration(drops)*50*time.Millisecond, time.Second)) != nil {
			return err
		}
	}
}

// finish waits for a script. Its error says only what the script said.
func finish(process underlay.Process) (code int, err error) {
	code, err = process.Wait()
	if underlay.IsUnreachable(err) {
		return 0, droppedError{err}
	}
	if err != nil {
		if _, said, ok := strings.Cut(err.Error(), ": "); ok && said != "" {
			err = errors.New(said)
		}
	}
	return code, err
}

// asRoot runs a script with sudo, and fails as [finish] does. Its output goes to said.
func asRoot(ctx context.Context, env *steps.Env, script string, pty bool, said *tail.Buffer) (code int, err error) {
	code, err = env.Query(ctx, env.Hosts[0], underlay.Command{Script: script, Shell: "/bin/sh", Sudo: true, PTY: pty, Stdout: said})
	if err == nil && code != 0 {
		err = errors.New(cmp.Or(strings.TrimSpace(said.String()), fmt.Sprintf("exit code %d", code)))
	}

	return code, err
}

// markDropped makes a pipe that lost its link a reason to start over.
func markDropped(err error) error {
	if hostpipe.Failed(err) && underlay.IsUnreachable(err) {
		return droppedError{err}
	}

	return err
}

// needsSudo spares root the pipe that sudo costs.
func needsSudo(asked bool, host *underlay.Host) bool {
	return asked && (host.SSH.User != "root" || host.DriverTraits().Local)
}

// send streams an archive into a script, whose output goes to said.
func send(ctx context.Context, host *underlay.Host, script string, input io.Reader, said io.Writer) error {
	process, err := host.Open(ctx, script)
	if err != nil {
		return err
	}
	defer process.Close()

	go func() {
		_, _ = io.Copy(process, input) // the script or the link has ended, and tells why
		_ = process.CloseWrite()
	}()

	_, _ = io.Copy(said, process)
	_, err = finish(process)

	return err
}

// withArchive lets use read an archive while it is written. A local file that
// cannot be read ends it early, and is then the error.
func withArchive(files *archive, use func(io.Reader) error) error {
	reader, writer := io.Pipe()
	written := make(chan error, 1)

	go func() {
		buffered := bufio.NewWriterSize(writer, bufferSize)

		err := files.writeTo(buffered)
		if err == nil {
			err = buffered.Flush()
		}

		_ = writer.Close()
		written <- err
	}()

	err := use(reader)
	_ = reader.Close()

	if writeErr := <-written; writeErr != nil && !errors.Is(writeErr, io.ErrClosedPipe) {
		return writeErr
	}

	return err
}
