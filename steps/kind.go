// Package steps is the contract between the runner and the kinds of step.
//
// A kind is one value. Its config is a struct whose tags give the decoder, the
// JSON Schema and the reference page all that they need:
//
//	yaml:"name"       the key; "-" hides the field and ",inline" merges a struct
//	doc:"…"           one or two sentences for the reference
//	required:"true"   the key must be there
//	short:"true"      a lone value in place of the mapping goes to this field
//	enum:"a,b"        the allowed words
//	min:"1" max:"9"   the bounds of a number; min:"1" makes a duration positive
//	as:"path"         a local path, relative to the file that holds it
//	as:"secret"       a string, {env: NAME} or {file: PATH}; always masked
//	as:"value"        the same, but a plain string is not masked
//	as:"shell"        shell text, in which ${NAME} is left to the shell
//
// Fields may be strings, booleans, numbers, durations, selectors, types that
// unmarshal text, structs, and pointers, slices and maps of these. A lone value
// is a list of one.
package steps

import (
	"context"

	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
)

// Kind is one action that a step can hold.
type Kind struct {
	// Key names the action in a step and in results.
	Key string
	// Doc is the reference page's text in Markdown. Its first sentence is the summary.
	Doc string
	// Example is a list of steps in YAML, shown on the page and checked by a test.
	Example string
	// Check marks a kind that waits for a state. Its timeout defaults to 10m.
	Check bool
	// Flat marks a kind whose options stand on the step, beside its key.
	Flat bool
	// Alias is another key under which the step is written flat, as tcp-qa's "do".
	Alias string
	// Sentences are the ways to write the step in Gherkin.
	Sentences []Sentence
	// Diagnostics, if set, explains failures. The kinds of a family share one, which is then asked once.
	Diagnostics *Diagnostics
	// New returns a pointer to a config that holds its defaults.
	New func() Action
}

// Action is a step's config, decoded. Retry, timeout, skip_fail and fan-out are
// the runner's, so Run makes one try. Run may be called for many hosts at once.
type Action interface {
	// Scope says what Run works on.
	Scope() Scope
	// Review checks the config before any host is touched.
	Review(r Review)
	// Summary says in a few words what the step does, where it has no description.
	Summary() string
	// Run returns nil only if the step has passed. When ctx ends it returns
	// promptly, with what it was still waiting for rather than the context's error.
	Run(ctx context.Context, env *Env) error
}

// Scope is what an action works on.
type Scope int

const (
	// EachHost runs once for each of the step's hosts, and each retries alone.
	EachHost Scope = iota
	// AllHosts runs once with all the step's hosts, to judge them together.
	AllHosts
	// Cluster runs once and needs no hosts.
	Cluster
	// Power is AllHosts for hosts that need not be on or reachable.
	Power
)

// Review is how an action reports on its config. key is the path to the field
// at fault, such as "pods.selector", or "" for the whole action; it finds the line.
type Review interface {
	Errorf(key, format string, args ...any)
	Warnf(key, format string, args ...any)
	// CannotRun refuses the step in `run`, and is a warning elsewhere.
	CannotRun(key, format string, args ...any)
	// Advisef is a warning that only `check` gives.
	Advisef(key, format string, args ...any)
	// Hosts returns the step's hosts, where they are known before the run.
	Hosts() []scenarios.Host
	// NeedDriver reports a host of the step whose driver lacks an ability, such as "power control".
	NeedDriver(ability string, has func(underlay.Driver) bool)
	// Wipes declares that the step may reinstall physical machines, which a run must allow.
	Wipes(key string)
	// NeedPrevious declares that the step calls Env.PreviousLogs.
	NeedPrevious()
	// ChangesInventory declares that the step calls Env.Amend. Later selectors are then matched when they are reached.
	ChangesInventory()
	// Checkpoint declares that the step snapshots the lab under this name.
	Checkpoint(name string)
	// Select reports a selector that matches no host. A zero selector is fine.
	Select(key string, selector scenarios.Selector)
	// NeedCluster reports a scenario that does not say how to reach Kubernetes.
	NeedCluster()
	// NeedFile declares local files that the step reads. `check` warns if none matches
	// the glob, and --reuse notices when they change.
	NeedFile(key, dir, glob string)
	// Uses declares a captured value that the action asks Env.Value for. It is for fields
	// that the decoder hands over as they are written.
	Uses(key, name string)
	// MayRead reports whether the review may open local files, which `plan` does not.
	MayRead() bool
	// Captures declares a value that later steps may use.
	Captures(key, name string)
	// DefaultHosts gives the hosts of a step that names none.
	DefaultHosts(selector scenarios.Selector)
	// Lenient reports whether the step is from a tcp-qa step file.
	Lenient() bool
}
