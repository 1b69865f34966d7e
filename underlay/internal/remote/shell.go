package remote

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/tail"
	"github.com/seatrial/seatrial/internal/wait"
)

const (
	readBuffer = 64 << 10
	// floodBuffer is for a shell that has filled its buffer. Each piece costs a hand-over and a write to the log.
	floodBuffer = 512 << 10
	// longestComplaint is how much of what a shell or sudo said is kept for an error.
	longestComplaint = 1 << 10
	// emptyAnswers is how many lines start-up files may read.
	emptyAnswers = 32
	// A login shell that is silent for this long may be waiting for input.
	suspiciousSilence = 1500 * time.Millisecond
	// From this exit code on, a shell was killed or could not start, as while its host boots or shuts down.
	firstTransientCode = 126
)

// ErrShellRefused means that the host took the login, but its login shell did not run our command line.
var ErrShellRefused = errors.New("logged in, but the login shell runs no command")

var errWaitsForInput = fmt.Errorf("%w: a start-up file, such as ~/.bashrc, waits for input or redirects the output", ErrShellRefused)

// shell is a /bin/sh on a host that reads its commands from us. The login
// shell's start-up files have ended, so none of them can take a part of what we
// send and leave the rest to be run.
type shell struct {
	Process
	output *bufio.Reader
	// said is what start-up files printed.
	said *tail.Buffer
}

// startShell has the login shell run line, which starts /bin/sh and means the
// same in sh, csh and fish. stderr must copy the start-up files' words to said.
func startShell(ctx context.Context, transport Starter, line string, stderr io.Writer, said *tail.Buffer) (*shell, error) {
	started, err := tryShell(ctx, transport, line, stderr, said)

	// Once could be a start-up file that was slow just then.
	if errors.Is(err, errWaitsForInput) {
		started, err = tryShell(ctx, transport, line, stderr, said)
	}

	if err != nil {
		return nil, withWords(err, said)
	}

	return started, nil
}

func tryShell(ctx context.Context, transport Starter, line string, stderr io.Writer, said *tail.Buffer) (*shell, error) {
	mark := rand.Text()

	process, err := transport.Start(ctx, "echo "+mark+"; "+line, stderr)
	if err != nil {
		return nil, err
	}
	defer closeWith(ctx, process)()

	s := &shell{Process: process, output: bufio.NewReaderSize(process, readBuffer), said: said}
	stopWatching := watchForInputWait(ctx, transport, process)

	err = s.awaitMark(mark)
	inputWasEnded := stopWatching()

	switch {
	case ctx.Err() != nil:
		err = fmt.Errorf("logged in, but the login shell did not answer, as when a start-up file hangs: %w", context.Cause(ctx))
	case inputWasEnded:
		err = wait.Final(errWaitsForInput)
	case err != nil:
		err = s.explain(err)
	default:
		return s, nil
	}

	_ = process.Close()

	return nil, err
}

// awaitMark reads up to the line that ends in mark. Meanwhile the input holds
// only empty lines, for start-up files that ask, and then one echo. An answer
// to that which comes ahead of the mark is from a shell that we did not start.
func (s *shell) awaitMark(mark string) error {
	echo := rand.Text()
	_, _ = io.WriteString(s, strings.Repeat("\n", emptyAnswers)+"echo "+echo+"\n") // the read tells what went wrong

	for {
		line, err := s.output.ReadSlice('\n')
		trimmed := bytes.TrimSpace(line)

		if bytes.HasSuffix(trimmed, []byte(mark)) {
			return nil
		}

		// A start-up file that repeats its input shows the word "echo" too.
		if bytes.HasSuffix(trimmed, []byte(echo)) && !bytes.HasSuffix(trimmed, []byte("echo "+echo)) {
			return wait.Final(fmt.Errorf("%w: a start-up file, such as ~/.bashrc, replaces it with another shell; "+
				"have it do so only in an interactive shell", ErrShellRefused))
		}

		_, _ = s.said.Write(line)

		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}

// explain gives the exit code of a shell whose output has ended too early. Other errors stay as they are.
func (s *shell) explain(err error) error {
	if !errors.Is(err, io.EOF) && !errors.Is(err, errShellEnded) {
		return err
	}

	_ = s.CloseWrite() // it may live on, with its output redirected

	code, err := s.Wait()
	if err != nil {
		return err
	}

	err = fmt.Errorf("%w: it exited with %d, as when the account has no shell, or a start-up file exits or replaces it", ErrShellRefused, code)
	if code < firstTransientCode {
		return wait.Final(err)
	}

	return err
}

// watchForInputWait ends the input of a login shell that stays silent while
// another, which got no input, runs to its end. stop reports whether it did.
func watchForInputWait(ctx context.Context, transport Starter, silent Process) (stop func() bool) {
	ctx, cancel := context.WithCancel(ctx)
	ended := make(chan bool, 1)

	timer := time.AfterFunc(suspiciousSilence, func() {
		waitsForInput := LogIn(ctx, transport) == nil && wait.Sleep(ctx, suspiciousSilence/3) == nil
		if waitsForInput {
			_ = silent.CloseWrite()
		}

		ended <- waitsForInput
	})

	return func() bool {
		cancel()
		return !timer.Stop() && <-ended
	}
}

// LogIn returns nil if the host takes a login. Its shell need not be one that we know.
func LogIn(ctx context.Context, transport Starter) error {
	process, err := transport.Start(ctx, "exit", nil)
	if err != nil {
		return err
	}
	defer process.Close()
	defer closeWith(ctx, process)()

	_ = process.CloseWrite() // Wait tells of a dead link
	_, _ = io.Copy(io.Discard, process)
	_, err = process.Wait()

	return err
}

// withWords adds to an error what the host printed, if anything.
func withWords(err error, said fmt.Stringer) error {
	words := oneLine(said.String())
	if words == "" {
		return err
	}

	return fmt.Errorf("%w; the host said: %s", err, words)
}

func oneLine(text string) string {
	return strings.Join(strings.Fields(plain.Text(text)), " ")
}
