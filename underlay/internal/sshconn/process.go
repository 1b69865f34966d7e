package sshconn

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/seatrial/seatrial/internal/halfclose"
	"github.com/seatrial/seatrial/underlay"
)

// process puts pipes between the caller and a session. sshd does not answer a
// close while the command lives, so only our own pipes can unblock the caller.
type process struct {
	session io.Closer
	input   *io.PipeWriter
	output  *io.PipeReader

	finish sync.Once
	done   chan struct{}
	code   int
	err    error
}

func startProcess(l *link, request underlay.Request, release func()) (*process, error) {
	if request.SFTP {
		return startSFTP(l, cmp.Or(request.Stderr, io.Discard), release)
	}

	session, err := l.client.NewSession()
	if err != nil {
		release()
		return nil, err
	}
	inputEnd, input := io.Pipe()
	output, outputEnd := io.Pipe()
	session.Stdout = growingCopy{outputEnd}
	session.Stderr = request.Stderr
	stdin, err := session.StdinPipe()
	if terminal := request.Terminal; err == nil && terminal != nil {
		err = session.RequestPty(terminal.Type, terminal.Rows, terminal.Columns, nil)
	}
	if err == nil {
		err = session.Start(request.Command)
	}
	if err != nil {
		_ = session.Close()
		release()
		return nil, fmt.Errorf("starting a command: %w", err)
	}
	p := &process{session: session, input: input, output: output, done: make(chan struct{})}
	go func() {
		_, err := io.Copy(stdin, inputEnd)
		inputEnd.CloseWithError(err)
		_ = stdin.Close()
	}()
	go func() {
		code, err := exitCode(session.Wait())
		// sshd can send the exit code ahead of the last output, so on a dead link the code proves nothing.
		err = l.explain(err)
		p.end(code, err)
		outputEnd.CloseWithError(err)
		_ = input.Close()
		_ = session.Close()
		release()
	}()
	return p, nil
}

func exitCode(err error) (int, error) {
	if exit, ok := errors.AsType[*ssh.ExitError](err); ok {
		return exit.ExitStatus(), nil
	}
	if _, ok := errors.AsType[*ssh.ExitMissingError](err); ok {
		return 0, errDropped
	}
	return 0, err
}

func (p *process) end(code int, err error) {
	p.finish.Do(func() {
		p.code, p.err = code, err
		close(p.done)
	})
}

func (p *process) Read(b []byte) (int, error)  { return p.output.Read(b) }
func (p *process) Write(b []byte) (int, error) { return p.input.Write(b) }
func (p *process) CloseWrite() error           { return p.input.Close() }

func (p *process) Wait() (int, error) {
	<-p.done
	return p.code, p.err
}

func (p *process) Close() error {
	p.end(0, errClosed)
	_ = p.input.Close()
	_ = p.output.Close()
	go p.session.Close() // a write on a stalled link blocks until the keepalive gives up
	return nil
}

// withDeadlines wraps a forwarded channel, which has no deadlines and whose
// Close does not unblock a read, in a connection that has both.
func withDeadlines(channel net.Conn, release func()) net.Conn {
	near, far := net.Pipe()
	go func() {
		_, _ = io.Copy(far, channel)
		_ = far.Close()
	}()
	go func() {
		_, _ = io.Copy(channel, far)
		_ = channel.Close()
		release()
	}()
	return forwarded{Conn: near, channel: channel}
}

type forwarded struct {
	net.Conn
	channel net.Conn
}

// CloseWrite ends the input, as on a TCP connection.
func (f forwarded) CloseWrite() error {
	// The pipe takes an empty write only once all before it has been passed on.
	if _, err := f.Write(nil); err != nil {
		return err
	}

	return halfclose.Write(f.channel)
}
