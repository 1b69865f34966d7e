package sshconn

import (
	"cmp"
	"errors"
	"io"
	"sync"

	"golang.org/x/crypto/ssh"
)

// startSFTP works on a bare channel, since a session cannot wait for a subsystem.
func startSFTP(l *link, stderr io.Writer, release func()) (*process, error) {
	channel, requests, err := l.client.OpenChannel("session", nil)
	if err != nil {
		release()

		return nil, err
	}

	exited := make(chan *int, 1)
	go func() { exited <- awaitExitStatus(requests) }()

	accepted, err := channel.SendRequest("subsystem", true, ssh.Marshal(struct{ Name string }{"sftp"}))
	if !accepted {
		_ = channel.Close()

		release()

		return nil, cmp.Or(err, errors.New("its SSH server has no SFTP; use scp -O, or rsync"))
	}

	inputEnd, input := io.Pipe()
	output, outputEnd := io.Pipe()
	p := &process{session: channel, input: input, output: output, done: make(chan struct{})}

	go func() {
		_, err := io.Copy(channel, inputEnd)
		inputEnd.CloseWithError(err)

		_ = channel.CloseWrite()
	}()

	go func() {
		defer release()
		defer channel.Close()
		defer input.Close()

		var copying sync.WaitGroup

		copying.Go(func() { _, _ = io.Copy(stderr, channel.Stderr()) })
		copying.Go(func() { _, _ = io.Copy(outputEnd, channel) }) // the exit status tells
		copying.Wait()

		code, err := exitOf(<-exited)
		err = l.explain(err)

		p.end(code, err)
		outputEnd.CloseWithError(err)
	}()

	return p, nil
}

func exitOf(status *int) (int, error) {
	if status == nil {
		return 0, errDropped
	}

	return *status, nil
}

// awaitExitStatus returns when the channel is closed, with nil if it gave no exit status.
func awaitExitStatus(requests <-chan *ssh.Request) (status *int) {
	for request := range requests {
		var exit struct{ Code uint32 }

		if request.Type == "exit-status" && ssh.Unmarshal(request.Payload, &exit) == nil {
			status = new(int(exit.Code))
		}

		_ = request.Reply(false, nil)
	}

	return status
}
