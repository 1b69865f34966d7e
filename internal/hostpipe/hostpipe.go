// Package hostpipe streams data to or from a detached command, which has no
// input of its own and whose output is stored. An attached script on the same
// host relays the data through a named pipe, so it takes no room on a disk.
package hostpipe

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/seatrial/seatrial/internal/sh"
)

// Process is an attached script. Wait fails if its exit code is not 0, or its link dropped.
type Process interface {
	io.ReadWriteCloser
	CloseWrite() error
	Wait() (int, error)
}

// Opener starts an attached script on one host.
type Opener[P Process] func(ctx context.Context, script string) (P, error)

// makePipes starts each relay. The folder goes when the relay ends, as it also does with its link.
const makePipes = `for place in /var/tmp /tmp "$PWD" /dev/shm; do
	dir=$(mktemp -d "$place/seatrial-transfer.XXXXXXXX" 2>/dev/null) && break
done
[ -d "$dir" ] || { echo "cannot make a temporary folder in /var/tmp, /tmp, the home folder or /dev/shm" >&2; exit 1; }
child=
trap '[ -z "$child" ] || kill $child 2>/dev/null; rm -rf "$dir"' EXIT
trap 'exit 1' HUP INT PIPE TERM
mkfifo "$dir/data" "$dir/opened" || exit
# Opened both ways, the pipe lets either end be opened without waiting.
exec 3<>"$dir/data"
echo "$$ $dir"
`

// relay is the attached script.
type relay struct {
	Process
	output *bufio.Reader
	// locate is shell text that sets $st_pipes to the pipes' folder.
	locate string
}

func startRelay[P Process](ctx context.Context, open Opener[P], script string) (*relay, error) {
	process, err := open(ctx, makePipes+script)
	if err != nil {
		return nil, err
	}

	r := &relay{Process: process, output: bufio.NewReader(process)}

	line, readErr := r.output.ReadString('\n')
	if readErr != nil {
		defer process.Close()

		if _, err := process.Wait(); err != nil {
			return nil, &Error{err}
		}

		return nil, &Error{readErr}
	}

	// Under pam_namespace root has a /var/tmp of its own, and finds the login's through /proc.
	pid, dir, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
	r.locate = fmt.Sprintf(`st_pipes=%s; [ -p "$st_pipes/data" ] || st_pipes=/proc/%s/root$st_pipes; `, sh.Quote(dir), sh.Quote(pid))

	return r, nil
}

func (r *relay) Read(p []byte) (int, error) { return r.output.Read(p) }

// Error means that the relay failed or lost its link, so the data may have been cut short.
type Error struct{ Err error }

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Failed reports whether err wraps an [Error].
func Failed(err error) bool {
	_, failed := errors.AsType[*Error](err)
	return failed
}
