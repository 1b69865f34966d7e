package underlay

import (
	"context"
	"net"
	"slices"

	"github.com/seatrial/seatrial/underlay/internal/localproc"
)

// localName stands for the runner's machine in messages and ledgers. No host's name has a space.
const localName = "this machine"

// Local returns the runner's machine. It is none of the lab's Hosts, but its commands are
// tracked, attached to and ended as theirs are. They start in /, with this process's environment.
func (l *Lab) Local() *Host { return l.local }

func (l *Lab) withLocal() []*Host { return append(slices.Clip(l.Hosts), l.local) }

// localTransport has no fence, since a command here must still be ended after a lease is lost.
type localTransport struct{}

func (localTransport) Start(_ context.Context, request Request) (Process, error) {
	process, err := localproc.Start(localproc.Request{
		Command: request.Command, Dir: "/", Stderr: request.Stderr, Terminal: (*localproc.Terminal)(request.Terminal),
	})
	if err != nil {
		return nil, err
	}

	return process, nil
}

func (localTransport) Dial(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

func (localTransport) Reset()       {}
func (localTransport) Close() error { return nil }
