// Package localproc starts commands on this machine as sshd would on a host.
package localproc

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/seatrial/seatrial/internal/wait"
)

// drainLimit is how long reads of a terminal may wait in all, once its command has exited.
const drainLimit = time.Second

// Request is a command line for the user's shell.
type Request struct {
	Command, Dir string
	Stderr       io.Writer
	// Terminal, if set, runs the command on a pseudo-terminal.
	Terminal *Terminal
}

// Terminal describes a pseudo-terminal.
type Terminal struct {
	Type          string
	Columns, Rows int
}

// Process is a started command. Its methods are those of underlay.Process.
type Process struct {
	input, output *os.File
	exited        chan struct{}
	code          int
	drained       time.Duration
	open          context.Context
	release       context.CancelFunc
}

// Start gives the command a session of its own, as sshd does, so that Ctrl-C
// reaches the runner alone.
func Start(request Request) (*Process, error) {
	shell := cmp.Or(os.Getenv("SHELL"), "/bin/sh")
	if info, err := os.Stat(shell); err != nil || info.IsDir() || filepath.Base(shell) == "nologin" || filepath.Base(shell) == "false" {
		shell = "/bin/sh" // a service account still runs its own steps
	}
	command := exec.Command(shell, "-c", request.Command)
	command.Dir = request.Dir
	command.Env = append(command.Environ(), "SHELL="+shell)
	command.WaitDelay = time.Second
	p := &Process{exited: make(chan struct{})}
	start := p.startOnPipes
	if request.Terminal != nil {
		start = p.startOnTerminal
	}
	if err := start(command, request); err != nil {
		return nil, wait.Final(err)
	}
	p.open, p.release = context.WithCancel(context.Background())
	go func() {
		defer close(p.exited)
		_ = command.Wait() // the state tells all
		p.limitDrain(drainLimit)
		p.code = command.ProcessState.ExitCode()
		if status, ok := command.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
			p.code = 128 + int(status.Signal())
		}
	}()
	return p, nil
}

func (p *Process) startOnPipes(command *exec.Cmd, request Request) error {
	stdin, input, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stdin.Close()
	output, stdout, err := os.Pipe()
	if err != nil {
		return errors.Join(err, input.Close())
	}
	defer stdout.Close()
	command.Stdin, command.Stdout, command.Stderr = stdin, stdout, request.Stderr
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := command.Start(); err != nil {
		return errors.Join(err, input.Close(), output.Close())
	}
	p.input, p.output = input, output
	return nil
}

func (p *Process) startOnTerminal(command *exec.Cmd, request Request) error {
	command.Env = append(command.Env, "TERM="+request.Terminal.Type)
	master, err := pty.StartWithSize(command, &pty.Winsize{Rows: uint16(request.Terminal.Rows), Cols: uint16(request.Terminal.Columns)})
	if err != nil {
		return err
	}
	defer master.Close()
	// Only a file that is opened as non-blocking lets Close end a Read.
	fd, err := unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	err = unix.SetNonblock(fd, true)
	p.output = os.NewFile(uintptr(fd), master.Name())
	p.input = p.output
	return err
}

func (p *Process) Read(b []byte) (int, error) {
	select {
	case <-p.exited:
		p.limitDrain(drainLimit - p.drained)
		defer func(began time.Time) { p.drained += time.Since(began) }(time.Now())
	default:
	}
	n, err := p.output.Read(b)
	if errors.Is(err, syscall.EIO) || errors.Is(err, os.ErrDeadlineExceeded) {
		err = io.EOF // how a terminal ends
	}
	return n, err
}

// limitDrain ends a terminal that a daemon keeps open.
func (p *Process) limitDrain(left time.Duration) {
	if p.input == p.output {
		_ = p.output.SetReadDeadline(time.Now().Add(left)) // it may be closed already
	}
}

func (p *Process) Write(b []byte) (int, error) { return p.input.Write(b) }

// CloseWrite ends the input.
func (p *Process) CloseWrite() error {
	if p.input == p.output {
		_, err := p.input.Write([]byte{4})
		return err
	}
	return p.input.Close()
}

// Wait returns the exit code.
func (p *Process) Wait() (int, error) {
	select {
	case <-p.exited:
		return p.code, nil
	case <-p.open.Done():
		return 0, os.ErrClosed
	}
}

// Close lets go of the command, and kills nothing.
func (p *Process) Close() error {
	p.release()
	_, _ = p.input.Close(), p.output.Close() // either may be closed already
	return nil
}
