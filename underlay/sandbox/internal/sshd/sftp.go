//go:build linux

package sshd

import (
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/pkg/sftp"
)

// SFTPMarker is the argv[0] under which this program serves SFTP. Its one argument is the user.
const SFTPMarker = "seatrial-sandbox-sftp"

// SFTPMain serves SFTP on the standard input and output, and does not return.
func SFTPMain() {
	if err := serveSFTP(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "sftp:", err)
		os.Exit(1)
	}

	os.Exit(0)
}

func serveSFTP(args []string) error {
	if len(args) != 1 {
		return errors.New("expected the name of a user")
	}

	user, err := Lookup(args[0])
	if err != nil {
		return err
	}

	if err := user.become(); err != nil {
		return fmt.Errorf("becoming %s: %w", user.Name, err)
	}

	stdio := struct {
		io.Reader
		io.WriteCloser
	}{os.Stdin, os.Stdout}

	server, err := sftp.NewServer(stdio)
	if err != nil {
		return err
	}

	return server.Serve()
}

// become gives up root. The server starts as root, since the user may have no right to run this program's file.
func (a Account) become() error {
	groups := make([]int, len(a.Groups))
	for i, group := range a.Groups {
		groups[i] = int(group)
	}

	if err := syscall.Setgroups(groups); err != nil {
		return err
	}

	if err := syscall.Setgid(int(a.GID)); err != nil {
		return err
	}

	return syscall.Setuid(int(a.UID))
}
