package hostpipe

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"
)

// relayPatience outlasts the keepalives that find a dead link. A relay that takes
// longer is held up by a daemon that has the command's input and does not read it.
const relayPatience = 30 * time.Second

// feedScript waits for our word in place of the command, since only a read of
// its input ends with the link. We give that word once the command has the pipe.
const feedScript = `{ : <"$dir/opened" && echo opened; } 3<&- &
child=$!
read -r word || exit 0
child=
exec 4>"$dir/data" 3<&-
cat >&4
exit 0`

// Feed calls run, whose script must start with the given shell text, which
// makes input its standard input. The script need not read it all, and Feed
// does not wait for a Read of input that blocks.
//
// If the input may have been cut short, the error is an [Error], whatever run returned.
func Feed[P Process](ctx context.Context, open Opener[P], input io.Reader, run func(ctx context.Context, redirect string) error) error {
	r, err := startRelay(ctx, open, feedScript)
	if err != nil {
		return err
	}
	defer r.Close()

	running, stopRunning := context.WithCancelCause(ctx)
	defer stopRunning(nil)

	f := &feeder{relay: r, ended: make(chan struct{})}
	go f.feed(input, stopRunning)

	err = run(running, r.locate+`exec <"$st_pipes/data" && : >"$st_pipes/opened" || exit; unset st_pipes; `)
	_ = r.CloseWrite() // Wait tells of a dead link

	select {
	case <-f.ended:
	case <-time.After(relayPatience):
		return err
	}

	if failure := f.inputErr.Load(); failure != nil {
		return failure
	}

	if f.err != nil && ctx.Err() == nil {
		return f.err
	}

	return err
}

type feeder struct {
	*relay
	// ended is closed once the relay has ended, with err.
	ended chan struct{}
	err   error
	// inputErr is set before the command sees the early end that it causes.
	inputErr atomic.Pointer[Error]
}

// source tells a failed read of the input from a failed write to the relay.
type source struct {
	io.Reader
	feeder *feeder
}

func (s source) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		s.feeder.inputErr.Store(&Error{err})
	}

	return n, err
}

// feed stops the command if the relay fails, since it could wait for its input for ever.
func (f *feeder) feed(input io.Reader, stopCommand func(error)) {
	_, err := f.output.ReadString('\n')
	go f.awaitEnd()

	if err == nil {
		_, err = io.WriteString(f, "go\n")
	}

	if err == nil {
		_, _ = io.Copy(f.Process, source{input, f}) // the command may not want it all
	}

	_ = f.CloseWrite()
	<-f.ended

	if f.err != nil {
		stopCommand(f.err)
	}
}

func (f *feeder) awaitEnd() {
	defer close(f.ended)

	_, _ = io.Copy(io.Discard, f.output)

	if _, err := f.Wait(); err != nil {
		f.err = &Error{err}
	}
}
