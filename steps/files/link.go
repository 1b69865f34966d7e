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

	"github.com/seatrial/seatrial/internal/sh"
	"github.com/seatrial/seatrial/internal/tail"
	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

const (
	defaultReconnectTimeout = 15 * time.Minute
	mostDrops               = 50
	bufferSize              = 256 << 10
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

// holdScratch keeps a private folder until its input ends, as it also does with the link.
const holdScratch = `for place in /var/tmp /tmp "$PWD"; do
	dir=$(mktemp -d "$place/seatrial-transfer.XXXXXXXX" 2>/dev/null) && break
done
[ -d "$dir" ] || { echo "cannot make a temporary folder in /var/tmp, /tmp or the home folder" >&2; exit 1; }
trap 'rm -rf "$dir"' EXIT
trap 'exit 1' HUP INT PIPE TERM
: >"$dir/archive" && echo "$dir" || exit
read -r line
exit 0`

// withScratch gives use a file of the login's, as a shell word. It carries the
// data to or from a command under sudo, whose input is not ours to use.
func withScratch(ctx context.Context, host *underlay.Host, use func(file string) error) error {
	holder, err := host.Open(ctx, holdScratch)
	if err != nil {
		return err
	}
	defer holder.Close()
	dir, readErr := bufio.NewReader(holder).ReadString('\n')
	if readErr == nil {
		err = use(sh.Quote(strings.TrimSuffix(dir, "\n") + "/archive"))
	}
	_ = holder.CloseWrite()
	_, _ = io.Copy(io.Discard, holder)
	_, holdErr := finish(holder)
	if readErr != nil || err != nil && !wait.IsFinal(err) && isDropped(holdErr) {
		return cmp.Or(holdErr, readErr) // the file went with the link
	}
	return err
}

// asRoot runs a script with sudo, and fails as [finish] does.
func asRoot(ctx context.Context, env *steps.Env, script string, pty bool) (code int, err error) {
	said := tail.New(1 << 10)
	code, err = env.Query(ctx, env.Hosts[0], underlay.Command{Script: script, Shell: "/bin/sh", Sudo: true, PTY: pty, Stdout: said})
	if err == nil && code != 0 {
		err = errors.New(cmp.Or(strings.TrimSpace(said.String()), fmt.Sprintf("exit code %d", code)))
	}
	return code, err
}

// needsSudo spares root the copy that sudo costs.
func needsSudo(asked bool, host *underlay.Host) bool {
	return asked && (host.SSH.User != "root" || host.DriverTraits().Local)
}

// send streams a parcel into a script.
func send(ctx context.Context, host *underlay.Host, script string, p *parcel) error {
	process, err := host.Open(ctx, script)
	if err != nil {
		return err
	}
	defer process.Close()
	packed := make(chan error, 1)
	go func() {
		link := &linkWriter{to: process}
		buffered := bufio.NewWriterSize(link, bufferSize)
		err := p.writeTo(buffered)
		if err == nil {
			err = buffered.Flush()
		}
		if link.failed {
			err = nil // the script or the link has ended, and tells why
		}
		_ = process.CloseWrite()
		packed <- err
	}()
	_, _ = io.Copy(io.Discard, process)
	_, err = finish(process)
	_ = process.Close()
	return cmp.Or(<-packed, err)
}

// linkWriter tells a failed write from a failed read of a local file.
type linkWriter struct {
	to     io.Writer
	failed bool
}

func (w *linkWriter) Write(p []byte) (int, error) {
	n, err := w.to.Write(p)
	w.failed = w.failed || err != nil
	return n, err
}
