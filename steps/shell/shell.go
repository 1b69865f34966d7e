// Package shell is the cmd step.
package shell

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/pattern"
	"github.com/seatrial/seatrial/internal/sh"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/steps/internal/harvest"
	"github.com/seatrial/seatrial/underlay"
)

// Kinds returns cmd and local.
func Kinds() []steps.Kind {
	return []steps.Kind{{
		Key: "cmd", Flat: true, Sentences: cmdSentences,
		New: func() steps.Action { return &command{Expect: expectation{Stdout: pattern.NotGiven}} },
		Doc: "Runs a script in the user's login shell, as `ssh host cmd` would, with empty input. " +
			"The script has `$SEATRIAL_HOST`, `$SEATRIAL_ADDRESS` and every captured value. " +
			"It ends when its main process ends; a daemon that it started lives on. " +
			"It outlives a dropped link and the runner, unless it has `pty`.\n\n" +
			"`fail_on` defaults to `tcp-qa` in a bare list, with a warning where `salt` would have failed the step. " +
			"Elsewhere it defaults to `salt` where the script runs `salt`, `salt-call` or `salt-run`; `fail_on: []` turns that off.\n\n" +
			"| Preset | Fails on |\n|---|---|\n" +
			"| `salt` | a failed state, a minion that did not answer, no matching minion or sls, a compile error, a timeout, a `retcode` other than 0, " +
			"and a function that is missing or broke; in text, YAML or JSON. [Salt](salt.md#salt-in-a-cmd-step) has the rules. |\n" +
			"| `tcp-qa` | a line that starts with `Failed:` and a count above 0, or with `[CRITICAL]`; `Fatal` anywhere; " +
			"`Minion did not return. [No response]` or `[Not connected]`; `Salt request timed out` |\n\n" +
			"A host gets the value that it captured itself. Any other host gets the values of all, one to a line, in the order of the hosts' names. " +
			"A value whose name holds PASSWORD, TOKEN or SECRET, or is listed in `secrets`, is masked.\n\n" +
			"[Test suites](suites.md) has the rules of `junit` and `artifacts`.",
		Example: `- cmd: hostname -f
  hosts: "role:control"
  capture: FQDN
- cmd: grep -c "$FQDN" /etc/hosts
  hosts: "role:control"
  sudo: true
  expect: {exit: [0, 1], stdout: '^[01]$'}`,
	}, localKind()}
}

type command struct {
	Cmd     string            `yaml:"cmd" required:"true" as:"shell" doc:"The script."`
	Env     map[string]string `yaml:"env" as:"value" doc:"Variables for the script. A value is text, {env: NAME} or {file: PATH}; the last two are masked."`
	Sudo    bool              `yaml:"sudo" doc:"Run as root, with ssh.password if sudo asks for one."`
	PTY     bool              `yaml:"pty" doc:"Run on a terminal. The command then ends with its connection."`
	Shell   string            `yaml:"shell" as:"shell" doc:"A command that runs the script as a file, such as bash -eu or python3."`
	Expect  expectation       `yaml:"expect" doc:"What counts as a pass."`
	FailOn  []string          `yaml:"fail_on" as:"shell" doc:"Regular expressions, or the presets salt and tcp-qa, that fail a command whose exit code is 0. Each is tried on each line."`
	Capture string            `yaml:"capture" doc:"Keep the standard output, less its final newlines, under this name. At most 64 KiB."`

	harvest.Keys `yaml:",inline"`

	patterns map[string]*regexp.Regexp
	stdout   *regexp.Regexp
	// advisory is set where the salt preset only warns.
	advisory bool
}

type expectation struct {
	Exit   []int            `yaml:"exit" short:"true" min:"0" max:"255" doc:"The exit code, or a list of them (0)."`
	Stdout pattern.Optional `yaml:"stdout" doc:"A regular expression that the standard output must hold. ^ and $ match at each line. Colour codes are dropped first, unless it names one."`
}

func (c *command) Scope() steps.Scope { return steps.EachHost }
func (c *command) Script() string     { return c.Cmd }

func (c *command) Summary() string {
	for line := range strings.Lines(c.Cmd) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "set -") {
			return line
		}
	}
	return c.Cmd
}

// Condition gives `when` the variables and the privileges of the command.
func (c *command) Condition(script string) underlay.Command {
	return underlay.Command{Script: script, Env: c.Env, Sudo: c.Sudo, PTY: c.PTY && c.Sudo}
}

func (c *command) Review(r steps.Review) {
	if strings.TrimSpace(c.Cmd) == "" {
		r.Errorf("cmd", "cmd: expected a script, found only spaces")
	}
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		if !sh.IsName(name) {
			r.Errorf("env."+name, "env: expected a name of letters, digits and _, found %q", name)
		}
	}
	if c.Capture != "" {
		r.Captures("capture", c.Capture)
	}
	if len(c.Expect.Exit) == 0 {
		c.Expect.Exit = []int{0}
	}
	if c.Expect.Stdout.String() != "" {
		c.stdout = compile(r, "expect.stdout", "(?m)", c.Expect.Stdout.String())
	}
	switch {
	case c.FailOn != nil:
	case r.Lenient():
		c.FailOn, c.advisory = []string{presetTCPQA}, true
	case runsSalt.MatchString(c.Cmd):
		c.FailOn = []string{presetSalt}
	}
	c.patterns = map[string]*regexp.Regexp{}
	for _, pattern := range c.FailOn {
		c.patterns[pattern] = compile(r, "fail_on", "", pattern)
		if pattern == "tcpqa" || pattern == "tcp_qa" {
			r.Warnf("fail_on", "fail_on: %q is taken as a pattern; the preset is %q", pattern, presetTCPQA)
		}
	}

	c.Keys.Review(r)
	c.advise(r)
}

func compile(r steps.Review, key, flags, pattern string) *regexp.Regexp {
	if _, err := regexp.Compile(pattern); err != nil {
		r.Errorf(key, "%s: expected a regular expression: %v", key, strings.TrimPrefix(err.Error(), "error parsing regexp: "))
		return nil
	}
	return regexp.MustCompile(flags + pattern)
}
