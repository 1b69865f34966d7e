package shell

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/pattern"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/saltout"
	"github.com/seatrial/seatrial/internal/tail"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/steps/internal/harvest"
	"github.com/seatrial/seatrial/underlay"
)

const (
	// A value goes into the environment of every later command.
	largestCapture  = 64 << 10
	largestExpected = 16 << 20
	// A longer line is left to the log, since cutting it could leave half a secret.
	longestEvidence = 500
)

// head keeps the start of a stream.
type head struct {
	kept     bytes.Buffer
	limit    int
	overflow bool
}

func (h *head) Write(p []byte) (int, error) {
	room := h.limit - h.kept.Len()
	h.overflow = h.overflow || len(p) > room
	h.kept.Write(p[:min(len(p), room)])
	return len(p), nil
}

// scanning holds a command's streams against its fail_on.
type scanning struct {
	command  *command
	scanners []*scanner
	feeds    []*aside
}

// tap returns a writer that also scans what it passes on.
func (s *scanning) tap(to io.Writer) io.Writer {
	scanner := s.command.newScanner()
	if len(scanner.rules) == 0 {
		return to
	}

	feed := &aside{to: scanner}
	s.scanners = append(s.scanners, scanner)
	s.feeds = append(s.feeds, feed)

	return io.MultiWriter(to, feed)
}

// finish returns the scanners, once they have seen all of the output.
func (s *scanning) finish() []*scanner {
	for _, feed := range s.feeds {
		feed.drain()
	}

	return s.scanners
}

func (c *command) Run(ctx context.Context, env *steps.Env) error { return c.runIn(ctx, env, "") }

// runIn makes a try. What a folder of the host then holds, if one is given, is kept as artifacts.
func (c *command) runIn(ctx context.Context, env *steps.Env, folder string) error {
	place := harvest.Place{Env: env, Variables: c.Env, Sudo: c.Sudo, PTY: c.PTY, Folder: folder}

	return c.Around(ctx, place, func() error { return c.runScript(ctx, env) })
}

func (c *command) runScript(ctx context.Context, env *steps.Env) error {
	stdout := &head{limit: largestCapture + 2}
	if c.stdout != nil {
		stdout.limit = largestExpected
	}

	// A secret can be masked only once it is known, so until then nothing is logged.
	secret := c.Capture != "" && env.IsSecret(c.Capture)
	withheld := tail.New(1 << 20)

	scans := &scanning{command: c}
	run := underlay.Command{Script: c.Cmd, Env: c.Env, Shell: c.Shell, Sudo: c.Sudo, PTY: c.PTY}
	switch {
	case secret:
		run.Stdout = scans.tap(stdout)
		run.Stderr = scans.tap(withheld)
	case c.Capture != "" || c.stdout != nil:
		run.Stdout = scans.tap(io.MultiWriter(env.Log, stdout))
		run.Stderr = scans.tap(env.Stream())
	default:
		run.Stdout = scans.tap(env.Log)
	}

	code, err := env.Run(ctx, env.Hosts[0], run)
	scanners := scans.finish()

	text := stdout.kept.String()
	if c.PTY {
		text = strings.ReplaceAll(text, "\r\n", "\n")
	}
	text = strings.TrimRight(text, "\n")

	if secret {
		env.Mask(text)
		_, _ = io.WriteString(env.Log, withheld.String()) // the runner reports a log that fails
	}

	switch {
	case err != nil:
		return err
	case !slices.Contains(c.Expect.Exit, code):
		return harvest.ExitError{Code: code, Expected: c.Expect.Exit}
	case code == 0:
		if err := c.judgeOutput(scanners, env); err != nil {
			return err
		}
	}

	return c.takeOutput(text, stdout.overflow, env)
}

func (c *command) newScanner() *scanner {
	callsSalt := runsSalt.MatchString(c.Cmd)
	callsFunctions := callsSalt && !saltout.RunsStates(c.Cmd)

	s := &scanner{}
	for _, name := range c.FailOn {
		s.rules = append(s.rules, newRule(name, c.patterns[name], c.saltJudge(callsFunctions)))
	}
	if c.advisory {
		s.rules = append(s.rules, newRule(presetSalt, nil, c.saltJudge(callsFunctions || !callsSalt)))
	}

	return s
}

func (c *command) saltJudge(functions bool) *saltout.Judge {
	judge := saltout.For(c.Cmd)
	judge.Functions = functions

	return judge
}

func (c *command) judgeOutput(scanners []*scanner, env *steps.Env) error {
	for _, s := range scanners {
		s.end()

		for _, r := range s.rules {
			if err := c.judgeRule(r, env); err != nil {
				return err
			}
		}
	}

	return nil
}

func (c *command) judgeRule(r *rule, env *steps.Env) error {
	if r.found == "" {
		c.passOnWarnings(r, env)
		return nil
	}

	// Masked first, since the first line alone could be a part of a secret.
	evidence, _, _ := strings.Cut(strings.TrimSpace(plain.Text(env.Masked(r.found))), "\n")
	if len(evidence) > longestEvidence {
		evidence = "a long line; see the log"
	}

	if c.advisory && r.name == presetSalt {
		env.Warn("fail_on: salt would have failed this step: " + evidence)
		return nil
	}

	return fmt.Errorf("exit code 0, but fail_on: %s matches the output: %s", r.name, evidence)
}

func (c *command) passOnWarnings(r *rule, env *steps.Env) {
	if r.salt == nil || c.advisory && !runsSalt.MatchString(c.Cmd) {
		return
	}

	for _, warning := range r.salt.Warnings() {
		env.Warn(plain.Text(warning))
	}
}

func (c *command) takeOutput(text string, overflow bool, env *steps.Env) error {
	if c.expectsNothing() {
		env.Warn(emptyExpectation)
	}

	switch {
	case c.stdout != nil && overflow:
		return fmt.Errorf("expect.stdout can judge %d MiB of output, and there is more; filter it in the script", largestExpected>>20)
	case c.stdout != nil && !c.matches(text):
		// Masked first, since quoting would spell out a control character inside a secret.
		found := fmt.Sprintf("%q", plain.Text(env.Masked(text)))
		if len(text) > longestEvidence {
			found = fmt.Sprintf("%d bytes that do not", len(text))
		}
		return fmt.Errorf("expected the output to match %s, found %s", c.Expect.Stdout, found)
	case c.Capture == "":
		return nil
	case overflow || len(text) > largestCapture:
		return fmt.Errorf("capture can keep %d KiB of output, and there is more; write it to a file", largestCapture>>10)
	case strings.ContainsRune(text, 0):
		return fmt.Errorf("the output holds a NUL byte, which $%s cannot", c.Capture)
	}
	env.Capture(c.Capture, text)
	return nil
}

// matches judges the text that a reader sees, or the 31 of a colour code could pass for a number.
func (c *command) matches(text string) bool {
	seen := strings.TrimRight(plain.Text(text), "\n")

	return c.stdout.MatchString(seen) || pattern.NamesUnseen(c.stdout) && c.stdout.MatchString(text)
}
