package local

import (
	"errors"
	"io"

	"github.com/pkg/sftp"

	"github.com/seatrial/seatrial/underlay"
)

// sftpSession is the client's end of an SFTP server in this process.
type sftpSession struct {
	*io.PipeReader
	*io.PipeWriter

	ended chan struct{}
	err   error
}

func startSFTP(dir string) (underlay.Process, error) {
	requests, input := io.Pipe()
	output, replies := io.Pipe()

	serverEnd := struct {
		io.Reader
		io.WriteCloser
	}{requests, replies}

	server, err := sftp.NewServer(serverEnd, sftp.WithServerWorkingDirectory(dir))
	if err != nil {
		return nil, err
	}

	session := &sftpSession{PipeReader: output, PipeWriter: input, ended: make(chan struct{})}

	go func() {
		defer close(session.ended)

		session.err = errors.Join(server.Serve(), requests.Close(), replies.Close())
	}()

	return session, nil
}

func (s *sftpSession) CloseWrite() error { return s.PipeWriter.Close() }

func (s *sftpSession) Close() error { return errors.Join(s.PipeWriter.Close(), s.PipeReader.Close()) }

func (s *sftpSession) Wait() (int, error) {
	<-s.ended

	return 0, s.err
}
