package remote

import (
	"strings"

	"github.com/seatrial/seatrial/internal/sh"
)

// sudoCommand returns what runs a program and its quoted arguments as root, and never waits for a password.
func sudoCommand(password, words string) string {
	if password == "" {
		return "sudo -n -- " + words + " </dev/null"
	}

	return "printf '%s\\n' " + sh.Quote(password) + " | sudo -S -p '' -- " + words
}

// sudoHint names the cure for what sudo said. It is empty if that is none of its refusals.
func sudoHint(said string) string {
	has := func(words string) bool { return strings.Contains(said, words) }

	switch {
	case has("must have a tty"):
		return "it demands a terminal; set pty: true, or drop requiretty from sudoers"
	case has("incorrect password") || has("Sorry, try again"):
		return "it refused ssh.password"
	case has("password is required"):
		return "it demands a password; set ssh.password, or NOPASSWD in sudoers"
	case has("not in the sudoers") || has("not allowed to"):
		return "sudoers does not let this user run a shell as root"
	case has("sudo: not found") || has("sudo: command not found") || has("command not found: sudo"):
		return "it is not installed"
	default:
		return ""
	}
}
