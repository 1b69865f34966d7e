// Package output is the step that judges what the step before it printed.
package output

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/seatrial/seatrial/internal/pattern"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/steps"
)

// Kinds returns output.
func Kinds() []steps.Kind {
	return []steps.Kind{{
		Key: "output", Sentences: outputSentences,
		New: func() steps.Action {
			return &check{Contains: pattern.NotGiven, Lacks: pattern.NotGiven, Matches: pattern.NotGiven}
		},
		Doc: "Judges what the step before it printed, on each of that step's hosts. " +
			"It reads the log, which holds standard and error output with secrets masked, and it does not run that step again. " +
			"Colour codes are dropped first, unless the text or the pattern names one. " +
			"To retry until the output is right, use `expect` on the command.",
		Example: `- {cmd: kubelet --version, hosts: "role:compute"}
- output: {contains: v1.34, lacks: alpha}`,
	}}
}

type check struct {
	Contains pattern.Optional `yaml:"contains" short:"true" doc:"Text that must be there."`
	Lacks    pattern.Optional `yaml:"lacks" doc:"Text that must not be there."`
	Matches  pattern.Optional `yaml:"matches" doc:"A regular expression that must match. ^ and $ match at each line."`
}

// expectation is one key of a check.
type expectation struct {
	key, verb, text string
}

func (c *check) expectations() []expectation {
	var given []expectation

	add := func(key, verb string, text pattern.Optional) {
		if text != pattern.NotGiven {
			given = append(given, expectation{key, verb, text.String()})
		}
	}
	add("contains", "contain", c.Contains)
	add("lacks", "lack", c.Lacks)
	add("matches", "match", c.Matches)

	return given
}

func (e expectation) emptyWarning() string {
	return "output: " + e.key + " is empty, so it is not checked"
}

func (c *check) Scope() steps.Scope { return steps.Cluster }
func (c *check) Summary() string    { return "Check the output" }

func (c *check) Review(r steps.Review) {
	r.NeedPrevious()

	all := c.expectations()
	if !slices.ContainsFunc(all, func(e expectation) bool { return e.text != "" }) {
		r.Errorf("", "output: expected contains, lacks or matches")
		return
	}

	for _, e := range all {
		if e.text == "" {
			r.Advisef(e.key, "%s", e.emptyWarning())
		} else if e.key == "matches" {
			reviewPattern(r, e.text)
		}
	}
}

func reviewPattern(r steps.Review, text string) {
	if _, err := regexp.Compile(text); err != nil {
		r.Errorf("matches", "matches: expected a regular expression: %v", err)
		return
	}

	compiled, err := regexp.Compile("(?m)" + text)
	if err == nil && pattern.MatchesAnything(compiled) {
		r.Advisef("matches", "matches: %q matches any output, even none", text)
	}
}

func (c *check) Run(ctx context.Context, env *steps.Env) error {
	logs := env.PreviousLogs()
	if len(logs) == 0 {
		return errors.New("the step before did not run, so there is no output")
	}

	var errs []error
	for _, host := range slices.Sorted(maps.Keys(logs)) {
		for _, e := range c.expectations() {
			errs = append(errs, e.judge(ctx, env, cmp.Or(host, "the step before"), logs[host]))
		}
	}

	return errors.Join(errs...)
}

func (e expectation) judge(ctx context.Context, env *steps.Env, whose, log string) error {
	if e.text == "" {
		env.Warn(e.emptyWarning())
		return nil
	}

	// The log is masked, so the text must be too.
	source := regexp.QuoteMeta(env.Masked(e.text))
	if e.key == "matches" {
		source = "(?m)" + e.text
	}

	wanted, err := regexp.Compile(source)
	if err != nil {
		return err
	}

	found, start, err := search(ctx, log, wanted)
	if err != nil {
		return err
	}

	mustBeThere := e.key != "lacks"
	if found != mustBeThere {
		return fmt.Errorf("%s: expected the output to %s %q, found %q", whose, e.verb, e.text, plain.Line(start, 300))
	}

	return nil
}
