// Package sshcall is `lab exec` where a tool calls it in place of ssh.
package sshcall

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/underlay"
)

const (
	askedFor = "--ssh"

	// Of ssh's options, these have a value. They say how to connect, which the lab knows, but for -l.
	withValue = "FilopcmeE"
	// These have none. Those that would forward something are not among them, and so are refused.
	switches = "46aCkqvxTtns"
)

// The far ends of rsync, git and scp speak in bytes, which masking or a spool would spoil.
var toolsServer = regexp.MustCompile(`^(sudo )?(\S*/)?(rsync --server |git[- ](upload-pack|receive-pack|upload-archive) |scp( -[a-z])* -[tf] )`)

// Call is what follows `lab exec`.
type Call struct {
	Lab, Host, User string
	Command         string
	Terminal, SFTP  bool
	NoInput         bool
}

// Parse reads LAB [OPTIONS] [USER@]HOST [COMMAND...]. It is a call of ssh with --ssh
// beside LAB, or where the command is the far end of a tool that only ssh would start.
func Parse(words []string) (call Call, isSSH bool, err error) {
	if at := slices.Index(words, askedFor); at == 0 || at == 1 {
		call, err = parse(slices.Delete(slices.Clone(words), at, at+1))

		return call, true, err
	}

	if call, err := parse(words); err == nil && toolsServer.MatchString(call.Command) && isOneName(call.Host) {
		return call, true, nil
	}

	return Call{}, false, nil
}

func isOneName(host string) bool { return host != "all" && !strings.ContainsAny(host, "*?[:, ") }

func parse(words []string) (Call, error) {
	if len(words) == 0 || strings.HasPrefix(words[0], "-") {
		return Call{}, errors.New("expected the lab's name ahead of ssh's options")
	}

	call := Call{Lab: words[0]}

	rest, err := call.takeOptions(words[1:])
	if err != nil {
		return call, err
	}

	if len(rest) == 0 {
		return call, errors.New("expected a host after the lab's name, found none")
	}

	call.Host = rest[0]
	if at := strings.LastIndex(call.Host, "@"); at >= 0 {
		call.User = call.Host[:at]
		call.Host = call.Host[at+1:]
	}

	rest, err = call.takeOptions(rest[1:])
	call.Command = strings.Join(rest, " ")

	if err == nil && call.SFTP && call.Command != "sftp" {
		err = fmt.Errorf("-s: expected the subsystem sftp, found %q", call.Command)
	}

	return call, err
}

// takeOptions returns the words after the options.
func (c *Call) takeOptions(words []string) ([]string, error) {
	for len(words) > 0 && strings.HasPrefix(words[0], "-") {
		letters := words[0][1:]
		words = words[1:]

		if letters == "-" {
			break
		}

		option, value, err := c.takeSwitches(letters)
		if err != nil {
			return nil, err
		}

		if option != 0 && value == "" {
			if len(words) == 0 {
				return nil, fmt.Errorf("-%c: expected a value, found none", option)
			}

			value = words[0]
			words = words[1:]
		}

		c.takeValue(option, value)
	}

	return words, nil
}

// takeSwitches reads a word such as -qtt or -p22 up to an option that has a value, and returns that with the rest.
func (c *Call) takeSwitches(letters string) (option rune, rest string, err error) {
	for i, letter := range letters {
		switch {
		case strings.ContainsRune(withValue, letter):
			return letter, letters[i+1:], nil
		case !strings.ContainsRune(switches, letter):
			return 0, "", fmt.Errorf("ssh's option -%c is not supported here; use ssh itself, in `seatrial lab shell`", letter)
		case letter == 't' || letter == 'T':
			c.Terminal = letter == 't'
		case letter == 'n':
			c.NoInput = true
		case letter == 's':
			c.SFTP = true
		}
	}

	return 0, "", nil
}

var userSetting = regexp.MustCompile(`(?i)^user[= ]+"?([^"]*)"?$`)

func (c *Call) takeValue(option rune, value string) {
	setting := userSetting.FindStringSubmatch(value)

	switch {
	case option == 'l':
		c.User = value
	case option == 'o' && setting != nil:
		c.User = setting[1]
	}
}

// Run makes the call on the hosts that its Host matches, and returns the command's exit code.
func (c Call) Run(ctx context.Context, lab *underlay.Lab, hosts []*underlay.Host, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	if len(hosts) != 1 {
		return 0, fmt.Errorf("expected one host, found that %s matches %d", c.Host, len(hosts))
	}

	if err := lab.Rival(ctx); err != nil {
		return 0, err
	}

	request := underlay.Request{Command: c.Command, SFTP: c.SFTP, Stderr: stderr}
	if c.Terminal {
		request.Terminal = &underlay.Terminal{Type: "dumb", Columns: 200, Rows: 50}
	}

	if c.NoInput {
		stdin = strings.NewReader("")
	}

	return hosts[0].Relay(ctx, c.User, request, stdin, stdout)
}
