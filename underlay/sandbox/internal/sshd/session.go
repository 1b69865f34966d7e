//go:build linux

package sshd

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sys/unix"

	"github.com/seatrial/seatrial/underlay/sandbox/internal/pid1"
)

// session is one channel that runs a command or a shell (RFC 4254, section 6).
type session struct {
	reaper *pid1.Reaper
	user   Account
	env    []string

	channel  ssh.Channel
	terminal *terminal
	child    *pid1.Child
	// files are closed with the channel. That kills nothing, but hangs up a terminal.
	files []*os.File
}

func (s *session) serve(opening ssh.NewChannel) {
	channel, requests, err := opening.Accept()
	if err != nil {
		return
	}
	s.channel = channel
	for request := range requests {
		ok, then := s.handle(request)
		_ = request.Reply(ok, nil)
		if then != nil {
			go then()
		}
	}
	closeAll(s.files...)
}

// handle serves a request. What it returns must wait for the reply, which a
// quick command would overtake by closing the channel.
func (s *session) handle(request *ssh.Request) (ok bool, then func()) {
	var text struct{ Value string }
	switch request.Type {
	case "pty-req":
		return s.child == nil && s.terminal == nil && s.openTerminal(request.Payload) == nil, nil
	case "window-change":
		var size windowSize
		return s.terminal != nil && ssh.Unmarshal(request.Payload, &size) == nil && s.terminal.resize(size) == nil, nil
	case "signal":
		if s.child != nil && ssh.Unmarshal(request.Payload, &text) == nil {
			s.child.Signal(unix.SignalNum("SIG" + text.Value))
			return true, nil
		}
	case "shell":
		if s.child == nil {
			return true, s.startShell("-" + filepath.Base(s.user.Shell))
		}
	case "exec":
		if s.child == nil && ssh.Unmarshal(request.Payload, &text) == nil {
			return true, s.startShell(filepath.Base(s.user.Shell), "-c", text.Value)
		}
	case "subsystem":
		if s.child == nil && ssh.Unmarshal(request.Payload, &text) == nil && text.Value == "sftp" {
			return true, s.start(pid1.Self, []string{SFTPMarker, s.user.Name}, nil)
		}
	}
	return false, nil
}

func (s *session) startShell(args ...string) (relay func()) {
	return s.start(s.user.Shell, args, &syscall.Credential{Uid: s.user.UID, Gid: s.user.GID, Groups: s.user.Groups})
}

// start runs a program, as root where user is nil, and returns what relays its input and output.
func (s *session) start(program string, args []string, user *syscall.Credential) (relay func()) {
	attr := &os.ProcAttr{Dir: s.user.Home, Env: s.env, Sys: &syscall.SysProcAttr{
		Setsid: true, Setctty: s.terminal != nil, Credential: user,
	}}
	if _, err := os.Stat(attr.Dir); err != nil {
		attr.Dir = "/"
	}
	var err error
	if s.terminal != nil {
		attr.Files, relay = []*os.File{s.terminal.tty, s.terminal.tty, s.terminal.tty}, s.relayTerminal
	} else {
		attr.Files, relay, err = s.openPipes()
	}
	if err == nil {
		s.child, err = s.reaper.Start(program, args, attr)
	}
	closeAll(attr.Files...)
	if err != nil {
		return func() {
			fmt.Fprintf(s.channel.Stderr(), "%s: %v\n", program, rootCause(err))
			s.report(1 << 8)
			_ = s.channel.Close()
		}
	}
	return relay
}

func (s *session) openPipes() (childEnds []*os.File, relay func(), err error) {
	var ours [3]*os.File
	for i := range ours {
		r, w, err := os.Pipe()
		if err != nil {
			return childEnds, nil, err
		}
		// The user must own a pipe to open it again as /dev/stderr.
		_ = r.Chown(int(s.user.UID), int(s.user.GID))
		if i == 0 {
			r, w = w, r
		}
		ours[i], childEnds, s.files = r, append(childEnds, w), append(s.files, r)
	}
	return childEnds, func() { s.relayPipes(ours[0], ours[1], ours[2]) }, nil
}

// relayPipes keeps the channel open until the output ends, even after the command has.
func (s *session) relayPipes(stdin, stdout, stderr *os.File) {
	go func() {
		_, _ = io.Copy(stdin, s.channel)
		_ = stdin.Close()
		_, _ = io.Copy(io.Discard, s.channel)
	}()
	var output sync.WaitGroup
	output.Go(func() { _, _ = io.Copy(s.channel, stdout) })
	output.Go(func() { _, _ = io.Copy(s.channel.Stderr(), stderr) })
	<-s.child.Done
	_ = stdin.Close()
	s.report(s.child.Status)
	output.Wait()
	_ = s.channel.CloseWrite()
	_ = s.channel.Close()
}

func (s *session) report(status syscall.WaitStatus) {
	if !status.Signaled() {
		_, _ = s.channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Code uint32 }{uint32(status.ExitStatus())}))
		return
	}
	_, _ = s.channel.SendRequest("exit-signal", false, ssh.Marshal(struct {
		Signal            string
		CoreDumped        bool
		Message, Language string
	}{Signal: strings.TrimPrefix(unix.SignalName(status.Signal()), "SIG"), CoreDumped: status.CoreDump()}))
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
