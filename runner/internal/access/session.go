package access

import (
	"context"
	"fmt"
	"io"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/seatrial/seatrial/underlay"
)

// exitLinkFailed is how ssh says that the fault was not the command's. Ansible then calls the host unreachable.
const exitLinkFailed = 255

// session is a tool's command, shell or SFTP transfer (RFC 4254, section 6).
type session struct {
	gateway    *gateway
	host, user string

	channel ssh.Channel
	request underlay.Request
	started bool
}

func (s *session) serve(ctx context.Context, opening ssh.NewChannel) {
	channel, requests, err := opening.Accept()
	if err != nil {
		return
	}
	defer channel.Close()

	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()

	s.channel = channel

	for request := range requests {
		wasStarted := s.started
		understood := !wasStarted && s.take(request)

		// The reply must be out before a quick command closes the channel.
		_ = request.Reply(understood, nil)

		if s.started && !wasStarted {
			s.gateway.serving.Go(func() { s.run(ctx) })
		}
	}
}

// take adds a request to what is to be started.
func (s *session) take(request *ssh.Request) (understood bool) {
	var text struct{ Value string }

	switch request.Type {
	case "pty-req":
		return s.takeTerminal(request.Payload)
	case "shell":
		s.started = true
	case "exec":
		s.started = ssh.Unmarshal(request.Payload, &text) == nil
		s.request.Command = text.Value
	case "subsystem":
		s.started = ssh.Unmarshal(request.Payload, &text) == nil && text.Value == "sftp"
		s.request.SFTP = s.started
	}

	return s.started
}

func (s *session) takeTerminal(payload []byte) bool {
	var terminal struct {
		Type          string
		Columns, Rows uint32
		Rest          []byte `ssh:"rest"`
	}

	if ssh.Unmarshal(payload, &terminal) != nil {
		return false
	}

	s.request.Terminal = &underlay.Terminal{Type: terminal.Type, Columns: int(terminal.Columns), Rows: int(terminal.Rows)}

	return true
}

func (s *session) run(ctx context.Context) {
	defer s.channel.Close()

	stderr := &closableWriter{to: s.channel.Stderr()}
	s.request.Stderr = stderr

	code, err := s.relay(ctx)

	stderr.close()

	if err != nil {
		fmt.Fprintln(s.channel.Stderr(), s.gateway.explain(err))

		code = exitLinkFailed
	}

	// A tool that misses these takes the link to have dropped, which it has.
	_, _ = s.channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Code uint32 }{uint32(code)}))
	_ = s.channel.CloseWrite()
}

func (s *session) relay(ctx context.Context) (int, error) {
	host, err := s.gateway.host(ctx, s.host)
	if err != nil {
		return 0, err
	}

	return host.Relay(ctx, s.user, s.request, s.channel, s.channel)
}

// closableWriter keeps a command that was let go of from writing beside the session's last words.
type closableWriter struct {
	mu sync.Mutex
	to io.Writer
}

func (w *closableWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()

	return w.to.Write(p)
}

func (w *closableWriter) close() {
	w.mu.Lock()
	defer w.mu.Unlock()

	w.to = io.Discard
}
