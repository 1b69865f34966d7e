package inventory

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/decode"
	"github.com/seatrial/seatrial/scenarios"
)

const (
	// flagsWithValue are those of ssh's options that take a value.
	flagsWithValue = "BbcDEeFIiJLlmOoPpQRSWw"
	longestChain   = 8
)

var (
	errOwnProxy = errors.New("its ProxyCommand is not run from an inventory; put it in ~/.ssh/config, or use ProxyJump")

	keywordOfFlag = map[byte]string{'i': "identityfile", 'J': "proxyjump", 'l': "user", 'p': "port", 'F': "-F", 'W': "-W"}
)

// sshCommand is what ssh's command line says.
type sshCommand struct {
	// options holds each keyword's first value, as ssh does. -F and -W, which have no keyword, stand for themselves.
	options map[string]string
	// operands are the destination and the remote command.
	operands []string
}

func parseSSH(words []string) sshCommand {
	c := sshCommand{options: map[string]string{}}

	for len(words) > 0 {
		word := words[0]
		words = words[1:]

		// Options may follow the destination, but not the start of the command.
		if len(c.operands) > 1 || !strings.HasPrefix(word, "-") {
			c.operands = append(c.operands, word)
			continue
		}

		at := strings.IndexAny(word, flagsWithValue)
		if at < 0 {
			continue
		}

		value := word[at+1:]
		if value == "" && len(words) > 0 {
			value = words[0]
			words = words[1:]
		}
		c.set(word[at], value)
	}

	return c
}

func (c sshCommand) set(flag byte, value string) {
	keyword := keywordOfFlag[flag]
	if flag == 'o' {
		value = strings.TrimSpace(value)
		end := strings.IndexAny(value+" ", " \t=")
		keyword = strings.ToLower(value[:end])
		value = strings.TrimLeft(value[end:], " \t=")
	}

	isProxy := keyword == "proxyjump" || keyword == "proxycommand"
	hasProxy := c.options["proxyjump"] != "" || c.options["proxycommand"] != ""
	if keyword != "" && c.options[keyword] == "" && (!isProxy || !hasProxy) {
		c.options[keyword] = value
	}
}

// file returns the path that an option names, or "". ssh runs in the folder that Ansible was started in.
func (c sshCommand) file(keyword string) string {
	name := strings.Trim(c.options[keyword], `"`)
	if name == "" {
		return ""
	}

	return localPath(name)
}

func localPath(name string) string { return (&decode.Source{Dir: "."}).Resolve(name) }

func (c sshCommand) port() (int, error) {
	port, err := strconv.ParseUint(cmp.Or(c.options["port"], "0"), 10, 16)
	if err != nil {
		return 0, fmt.Errorf("expected a number as ssh's port, found %.20q", c.options["port"])
	}

	return int(port), nil
}

// applySSHArguments fills in what the host's variables leave open, since Ansible puts those first.
func applySSHArguments(login *scenarios.SSH, arguments string) error {
	words, err := fields(arguments)
	if err != nil {
		return err
	}

	command := parseSSH(words)
	port, err := command.port()
	if err != nil {
		return err
	}

	login.Port = cmp.Or(login.Port, port)
	login.User = cmp.Or(login.User, strings.Trim(command.options["user"], `"`))
	login.Key = cmp.Or(login.Key, command.file("identityfile"))

	return addJumps(login, command, 0)
}

// addJumps adds the jump hosts that a command goes through, nearest first, and takes its ssh_config.
func addJumps(login *scenarios.SSH, command sshCommand, depth int) error {
	config := command.file("-F")
	if command.options["-F"] == "none" {
		config = os.DevNull
	}
	if config != "" && login.Config != "" && config != login.Config {
		return errors.New("expected one ssh_config for it and its jump hosts, found two")
	}
	login.Config = cmp.Or(login.Config, config)

	hops := command.options["proxyjump"]
	proxy := command.options["proxycommand"]

	switch {
	case strings.EqualFold(hops+proxy, "none") && depth == 0:
		login.Jump = []scenarios.Jump{{Host: "none"}}
		return nil
	case strings.EqualFold(hops+proxy, "none"), hops+proxy == "":
		return nil
	case proxy != "":
		return addProxy(login, proxy, depth+1)
	}

	for hop := range strings.SplitSeq(hops, ",") {
		if err := addJump(login, scenarios.Jump{Host: hop}); err != nil {
			return err
		}
	}

	return nil
}

// addProxy reads a ProxyCommand that only has ssh forward the connection. It is never run.
func addProxy(login *scenarios.SSH, proxy string, depth int) error {
	words, err := fields(strings.TrimPrefix(proxy, "exec "))
	if err != nil || len(words) == 0 || path.Base(words[0]) != "ssh" || depth > longestChain {
		return errOwnProxy
	}

	command := parseSSH(words[1:])
	if !command.onlyForwards() {
		return errOwnProxy
	}

	if err := addJumps(login, command, depth); err != nil {
		return err
	}

	jump, err := command.jump(login.User)
	if err != nil {
		return err
	}

	return addJump(login, jump)
}

// onlyForwards knows `ssh -W %h:%p HOST`, and the older `ssh HOST nc %h %p`.
func (c sshCommand) onlyForwards() bool {
	if len(c.operands) == 1 {
		// A command within another has its tokens doubled.
		target := strings.ReplaceAll(c.options["-W"], "%%", "%")

		return target == "%h:%p" || target == "[%h]:%p"
	}

	return len(c.operands) == 4 &&
		slices.Contains([]string{"nc", "ncat", "netcat"}, path.Base(c.operands[1])) &&
		slices.Equal(c.operands[2:], []string{"%h", "%p"})
}

// jump returns the host that the command logs in to. %r stands for the user on the host behind it.
func (c sshCommand) jump(userBehind string) (scenarios.Jump, error) {
	port, err := c.port()
	tokens := strings.NewReplacer("%r", cmp.Or(userBehind, "%r"))

	destination := tokens.Replace(c.operands[0])
	if name := c.options["hostname"]; name != "" {
		user := destination[:strings.LastIndexByte(destination, '@')+1]
		destination = user + name
	}

	return scenarios.Jump{Host: destination, User: tokens.Replace(c.options["user"]), Port: port, Key: c.file("identityfile")}, err
}

func addJump(login *scenarios.SSH, jump scenarios.Jump) error {
	jump.Host = strings.TrimPrefix(jump.Host, "ssh://")
	if !plainJump.MatchString(jump.Host) {
		return fmt.Errorf("expected a jump host as [user@]host[:port], found %.60q", jump.Host)
	}
	if !plainUser.MatchString(jump.User) {
		return fmt.Errorf("expected a login name for its jump host, found %.40q", jump.User)
	}

	login.Jump = append(login.Jump, jump)

	return nil
}
