// Package crashes holds the check that nothing has crashed since the run began.
package crashes

import (
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/captured"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/steps"
)

// The kinds of crash.
const (
	oops       = "oops"
	oom        = "oom"
	cores      = "cores"
	units      = "units"
	containers = "containers"
)

// betweenLooks paces stable_for.
const betweenLooks = 2 * time.Second

// Kinds returns crashes.
func Kinds() []steps.Kind { return []steps.Kind{kind} }

var kind = steps.Kind{
	Key:   "crashes",
	Check: true,
	Sentences: []steps.Sentence{
		{Text: `nothing has crashed`},
		{Text: `nothing has crashed on "{hosts}"`},
		{Text: `nothing but "{crashes.ignore}" has crashed on "{hosts}"`},
		{Text: `nothing crashes on "{hosts}" for "{crashes.stable_for}"`},
	},
	Doc: `Fails on what has crashed on the step's hosts since the run began.

It finds kernel oopses, OOM kills, core files, systemd units that failed or restarted,
and containers that restarted, also in earlier boots. The evidence goes to the
diagnostics. A source that cannot be read is a warning, unless ` + "`kinds`" + ` asks for
it. A host with none that can be read fails. Without ` + "`hosts`" + ` it looks at all.

[Crashes](crashes.md) has the rules in full.`,
	Example: `- crashes: {ignore: [apport], sudo: true}
  hosts: all
- crashes: {kinds: [containers], stable_for: 1m}
  hosts: "role:compute"`,
	New: func() steps.Action { return &crashes{} },
}

type crashes struct {
	Kinds     []string      `yaml:"kinds" enum:"oops,oom,cores,units,containers" doc:"Look only for these, and fail if one cannot be read. Default: all that can be read."`
	Ignore    []string      `yaml:"ignore" doc:"Globs for the units, programs, pods, containers and files whose crashes do not count."`
	Paths     []string      `yaml:"paths" doc:"Further folders on the hosts in which every new file is a core file."`
	StableFor time.Duration `yaml:"stable_for" doc:"How long to keep looking, for what crashes some time after its start."`
	Sudo      bool          `yaml:"sudo" doc:"Read as root, which the kernel's log and the journal mostly need."`
}

func (*crashes) Scope() steps.Scope { return steps.AllHosts }

// LooksBack tells the runner that the check judges earlier steps too.
func (*crashes) LooksBack() {}

func (c *crashes) wants(kind string) bool { return len(c.Kinds) == 0 || slices.Contains(c.Kinds, kind) }

func (c *crashes) Review(r steps.Review) {
	all, _ := scenarios.ParseSelector("all")
	r.DefaultHosts(all)

	if slices.Contains(c.Kinds, containers) {
		r.NeedCluster()
	}

	for _, glob := range c.Ignore {
		if _, err := path.Match(glob, ""); err != nil || glob == "" {
			r.Errorf("crashes.ignore", "expected a name or a glob, found %q", glob)
		}

		if glob == "*" {
			r.Errorf("crashes.ignore", `with "*" ignored, this check could not fail`)
		}
	}

	for _, folder := range c.Paths {
		if !path.IsAbs(folder) && !captured.In(folder) {
			r.Errorf("crashes.paths", "expected an absolute path on the host, found %q", folder)
		}
	}

	if len(c.Paths) > 0 && !c.wants(cores) {
		r.Errorf("crashes.paths", "paths are searched for core files; add cores to kinds")
	}
}

func (c *crashes) Summary() string {
	if c.StableFor > 0 {
		return "Watch for crashes for " + plain.Duration(c.StableFor)
	}

	return "Look for crashes"
}

func (c *crashes) Run(ctx context.Context, env *steps.Env) error {
	end := time.Now().Add(c.StableFor)

	for {
		// Only a look that starts after the end has seen all of the time.
		isLast := env.Once || !time.Now().Before(end)

		found, err := c.look(ctx, env)
		if err != nil {
			return err
		}

		if isLast || len(found.counted) > 0 || found.blindness() != nil {
			return found.conclude(ctx, env)
		}

		env.Waiting("nothing has crashed, and that must stay so for " + plain.Duration(c.StableFor))

		if wait.Sleep(ctx, min(betweenLooks, time.Until(end))) != nil {
			return fmt.Errorf("nothing has crashed, but %s of stable_for were left", plain.Duration(max(time.Until(end), 0)))
		}
	}
}
