// Package scenarios is the model of a scenario file, and its loader.
package scenarios

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/decode"
	"github.com/seatrial/seatrial/internal/diag"
)

// Position is a line of a source template.
type Position = diag.Position

// Scenario is a loaded file with all that it includes.
type Scenario struct {
	Name string
	// Path is the file as the user named it.
	Path string
	Form Form
	// Vars holds the values that its templates were given, as text and not yet masked. A nested one is named as in a.b.
	Vars map[string]string
	// Includes lists the step files that it includes, at any depth.
	Includes []string
	// Sentences are those of the files that it lists, for the features that it deploys.
	Sentences []Sentence
	// Underlay is nil where neither the file nor the caller gave one.
	Underlay   *Underlay
	Kubernetes *Kubernetes
	// Secrets names the variables that are masked whatever their name.
	Secrets  []string
	Collect  []Collect
	Deadline time.Duration
	// Defaults holds no action, only what every action inherits.
	Defaults                          Step
	Steps, Verify, OnFailure, Finally []Step
	// Faults are the ways in which `seatrial prove` breaks the lab. A run leaves them alone.
	Faults []Step
}

// Form is the kind of file that was loaded.
type Form int

const (
	// Whole is a scenario.
	Whole Form = iota
	// StepFile is a bare list of steps, as tcp-qa writes them.
	StepFile
	// UnderlayFile has hosts and no steps.
	UnderlayFile
)

// Step is an action, or a group of steps, which an include is too.
type Step struct {
	Source Position
	StepOptions
	// Action holds the keys that only a step kind can judge. On a group it holds
	// those that its commands inherit.
	Action decode.Value
	// Positions holds the line of each option.
	Positions map[string]Position
	// Monitors holds the entries of During. Each has every and max_outage in its Action.
	Monitors []Step

	Group, Included, Parallel bool
	Rolling                   *Rolling
	// Reload renders an include again, for an underlay that has changed.
	Reload         func(underlay *Underlay, problems *diag.List) []Step
	Steps, Finally []Step
}

// StepOptions are the keys that any step may have.
type StepOptions struct {
	Description string        `yaml:"description" doc:"What the console and the reports call the step."`
	Tags        []string      `yaml:"tags" doc:"Names that --tags selects."`
	NodeName    string        `yaml:"node_name" doc:"The exact name of the one host to work on."`
	Hosts       Selector      `yaml:"hosts" doc:"A list of names, or an expression of globs, role:NAME, all, and, or, not and parentheses."`
	When        string        `yaml:"when" as:"shell" doc:"A shell condition, tried on each host. Where it fails the host is skipped."`
	Retry       *Retry        `yaml:"retry" doc:"Try again on the hosts that failed. A lone number is the count."`
	SkipFail    bool          `yaml:"skip_fail" doc:"Go on after a failure, and report the step as tolerated. Not allowed in verify."`
	Timeout     time.Duration `yaml:"timeout" min:"1" doc:"The limit for each try: 10m for checks, 2h for other actions, none for groups."`
	Pick        string        `yaml:"pick" enum:"first" doc:"Run on the first reachable host of the selection."`
	Batch       Batch         `yaml:"batch" doc:"How many hosts at a time, as a number or a percentage (all)."`
	Unreachable string        `yaml:"unreachable" enum:"fail,skip" doc:"What a host that cannot be reached does to the step. The default is fail, and skip in on_failure and finally."`
	Reconnect   bool          `yaml:"reconnect" doc:"Log in afresh first, to pick up new groups and limits."`
	During      decode.Value  `yaml:"during" as:"monitors" doc:"Checks or commands that are tried again and again while the step runs, each with every (1s) and max_outage (0). A longer outage fails the step."`
}

// Retry says how often a step is tried.
type Retry struct {
	Count    int            `yaml:"count" short:"true" min:"1" doc:"Tries in all: 1, or no limit where for is given."`
	Delay    *time.Duration `yaml:"delay" doc:"The pause between tries (1s)."`
	Backoff  float64        `yaml:"backoff" min:"1" doc:"Multiplies the pause after each try (1)."`
	MaxDelay time.Duration  `yaml:"max_delay" min:"1" doc:"The longest pause that backoff leads to."`
	For      time.Duration  `yaml:"for" min:"1" doc:"Keep trying this long. No try starts later; one that has started runs to its timeout."`
}

// Rolling makes a group run once for each batch of hosts.
type Rolling struct {
	Source Position `yaml:"-"`
	Hosts  Selector `yaml:"hosts" short:"true" doc:"The hosts to go through, in order. Default: the group's hosts."`
	Batch  Batch    `yaml:"batch" doc:"How many hosts make a batch, as a number or a percentage (1)."`
}

// Batch is a number or a share of hosts. The zero value is all of them.
type Batch struct {
	amount  int
	percent bool
}

// UnmarshalText reads "2", "25%" or "all".
func (b *Batch) UnmarshalText(text []byte) error {
	if string(text) == "all" {
		*b = Batch{100, true}
		return nil
	}
	number, percent := strings.CutSuffix(string(text), "%")
	amount, err := strconv.Atoi(number)
	if err != nil || amount < 1 || percent && amount > 100 {
		return errors.New("expected a number of at least 1, or a percentage such as 25%, found " + fmt.Sprintf("%.40q", text))
	}
	*b = Batch{amount, percent}
	return nil
}

// Of returns how many of so many hosts make a batch. A share is rounded down, but never to 0.
func (b Batch) Of(hosts int) int {
	switch {
	case b.amount == 0:
		return max(hosts, 1)
	case b.percent:
		return max(hosts*b.amount/100, 1)
	default:
		return b.amount
	}
}

// Collect is a path that the diagnostics of a failure take from hosts.
type Collect struct {
	Source Position `yaml:"-"`
	Path   string   `yaml:"path" short:"true" required:"true" doc:"A file, a folder or a glob on the host. The last 1 MiB of each file is kept."`
	Hosts  Selector `yaml:"hosts" doc:"Where to take it from. Default: the hosts involved in the failure."`
	Sudo   bool     `yaml:"sudo" doc:"Read it with sudo."`
}
