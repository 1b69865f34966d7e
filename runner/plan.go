// Package runner plans a scenario against the step kinds and drivers that it is
// handed, runs it, and keeps the journal that lets it be resumed.
//
// [Catalog.Prepare] makes a [Plan], [Plan.Run] runs it, and [Catalog.Resume] goes on with a run that did not pass.
package runner

import (
	"fmt"
	"net/netip"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/runner/internal/gherkin"
	"github.com/seatrial/seatrial/runner/internal/lifecycle"
	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

// Catalog is what a build of seatrial can do.
type Catalog struct {
	Kinds   []steps.Kind
	Drivers map[string]underlay.Driver
}

// Input is all that decides a plan. It is stored privately, for resume.
type Input struct {
	// Files is one scenario, or step files that run one after another.
	Files    []string `json:"files"`
	Underlay string   `json:"underlay,omitempty"`
	Driver   string   `json:"driver,omitempty"`
	Vars     []string `json:"vars,omitempty"`
	VarFiles []string `json:"var_files,omitempty"`
	// Lab is a lab that is up. Its hosts replace any others, and nothing is created or removed.
	Lab *underlay.LabState `json:"lab,omitempty"`
	// Home is the private folder of labs. With it, a run takes subnets that no other lab has, and the user's lab key.
	Home string `json:"home,omitempty"`
	// Taken is the subnets that pools must leave alone. Where it is nil, the drivers are asked when the lab is brought up.
	Taken []netip.Prefix `json:"taken"`
	// Machines names the machine that each host with any_of has got. Bring-up sets it, for a resume.
	Machines map[string]string `json:"machines,omitempty"`
	// Reserved is further subnets that pools must then leave alone.
	Reserved []netip.Prefix `json:"-"`
	// AllowReimage lets the run wipe the machines that its files ask it to.
	AllowReimage bool `json:"allow_reimage,omitempty"`
	// AllowLocal lets a rehearsal run its local steps.
	AllowLocal bool `json:"allow_local,omitempty"`
	// Env stands in for environment variables that are not set.
	Env   map[string]string `json:"env,omitempty"`
	From  string            `json:"from,omitempty"`
	Until string            `json:"until,omitempty"`
	Tags  []string          `json:"tags,omitempty"`
	// Only picks cells of a matrix, each as KEY=VALUE. For [Catalog.Prepare] it must pick one.
	Only []string `json:"only,omitempty"`
	// Trial names a search, such as bisect, that the run is a part of. A lab that it creates stands beside that of a plain run.
	Trial string `json:"trial,omitempty"`
}

// Purpose is what a plan is made for, which decides what is wrong with it.
type Purpose int

const (
	// ToShow opens no local path that a step names.
	ToShow = Purpose(plan.ToShow)
	// ToCheck also gives advice.
	ToCheck = Purpose(plan.ToCheck)
	// ToRun refuses what is sound but cannot run here.
	ToRun = Purpose(plan.ToRun)
	// ToBringUp is ToRun for the underlay alone.
	ToBringUp = Purpose(plan.ToBringUp)
)

// Plan is a scenario whose steps are known to the catalog and whose hosts exist. Running it does not change it.
type Plan struct {
	// Scenario is nil where not even the first file could be read. A network that takes
	// its subnet from a pool shows the first here, and gets a free one when its lab is made.
	Scenario *scenarios.Scenario
	Problems *diag.List
	Secrets  *mask.Set
	// Unselected means that the tags match no Scenario of the features.
	Unselected bool

	planned *plan.Plan
	// leg is set while a suite runs the plan.
	leg *lifecycle.Leg
}

// Variant returns the values of the plan's cell, or nil if its file has no matrix.
func (p *Plan) Variant() map[string]string { return p.planned.Variant() }

// Digest is the same for two sound plans with hosts whose files, hosts and rendered steps are the same. It confirms no secret.
func (p *Plan) Digest() string { return p.planned.Digest() }

// Prepare loads and plans. It reads files, and contacts nothing. The plan's Problems say whether it is sound.
func (c Catalog) Prepare(input Input, purpose Purpose) *Plan {
	planned := plan.Prepare(plan.Catalog(c), plan.Input(input), plan.Purpose(purpose))

	return &Plan{Scenario: planned.Scenario, Problems: planned.Problems, Secrets: planned.Secrets, Unselected: planned.Unselected, planned: planned}
}

// Render returns a file's text after Jinja, with secrets masked. The plan's Problems are only those of rendering.
func (c Catalog) Render(input Input) (string, *Plan) {
	prepared := c.Prepare(input, ToShow) // for the secrets that steps hold
	if len(input.Files) == 0 {
		return "", prepared
	}

	prepared.Problems = &diag.List{}

	return prepared.planned.Render(prepared.Problems), prepared
}

// IsFeature reports whether a file is Gherkin.
func IsFeature(path string) bool { return gherkin.IsFeature(path) }

// Sentences returns what a feature can say, each with the key of its kind of step.
func (c Catalog) Sentences() [][2]string {
	all := [][2]string{{gherkin.Deployed, ""}}

	for _, rule := range gherkin.NewGrammar(c.Kinds) {
		if rule.DocString != "" || rule.Kind == "" {
			rule.Text += `: """…"""`
		}

		all = append(all, [2]string{rule.Text, rule.Kind})
	}

	return append(all, [2]string{plan.MonitorSentence, ""}, [2]string{gherkin.Endings, ""})
}

// Store returns the labs under a private folder.
func (c Catalog) Store(home string) underlay.Store { return plan.Catalog(c).Store(home) }

// Borrow makes an input run on a lab that is up, in its Home.
func (c Catalog) Borrow(name string, input *Input) error {
	lab, err := c.Store(input.Home).Open(name, underlay.Visit)
	if err != nil {
		return err
	}

	input.Lab = new(lab.State())

	// A rehearsal must never be pointed at real machines by a lab's name.
	for _, host := range input.Lab.Hosts {
		if input.Driver != "" && host.Driver != input.Driver && host.Through == "" {
			return fmt.Errorf("--driver %s: lab %s has hosts of the %s driver", input.Driver, name, host.Driver)
		}
	}

	return lab.Close()
}
