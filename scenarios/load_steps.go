package scenarios

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/decode"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/suggest"
)

const (
	maxSteps        = 50_000
	maxIncludes     = 5_000
	maxIncludeDepth = 30
)

// group holds the keys of a step that is made of other steps.
type group struct {
	Include  string       `yaml:"include" doc:"A file whose steps run here: a mapping with steps, or a bare list."`
	Vars     decode.Value `yaml:"vars" doc:"Further values for the included file's templates."`
	Steps    decode.Value `yaml:"steps" as:"steps" doc:"The steps of a group."`
	Parallel bool         `yaml:"parallel" doc:"Start the steps together, and let all finish."`
	Rolling  *Rolling     `yaml:"rolling" doc:"Run the steps, and then finally, once for each batch of hosts. The first batch that fails ends the group."`
	Finally  decode.Value `yaml:"finally" as:"steps" doc:"Steps that run after the group, however it ended."`
}

var (
	optionKeys = decode.Names(StepOptions{})
	// commandKeys are the options of cmd that a group or the defaults can hand down.
	commandKeys = []string{"env", "sudo", "pty", "shell", "fail_on"}
	defaultKeys = slices.Concat([]string{"timeout", "retry", "hosts", "node_name", "pick", "batch", "unreachable", "reconnect", "tags"}, commandKeys)
)

func among(names []string) func(string) bool {
	return func(name string) bool { return slices.Contains(names, name) }
}

func (l *loader) stepList(path string, value decode.Value, vars map[string]any) []Step {
	if !value.IsList() && !value.IsNull() {
		l.decoder().Mismatch(path, value, `a list of steps, each starting with "- "`)
		return nil
	}
	var steps []Step
	items := value.Items()
	if l.steps += len(items); l.steps > maxSteps && !l.budget.Spent {
		l.Problems.Errorf(items[len(items)-(l.steps-maxSteps)].Position(), "a scenario may have %d steps, and this makes more", maxSteps)
		l.budget.Spent = true
	}
	for _, item := range items {
		if l.budget.Spent {
			return nil
		}
		if item.IsMapping() {
			steps = append(steps, l.step(item, vars))
		} else {
			l.decoder().Mismatch("", item, "a step, such as {cmd: uptime, hosts: all}")
		}
	}
	return steps
}

// options reads the keys that any step may have, and leaves the rest in Action.
func (l *loader) options(value decode.Value) Step {
	step := Step{Source: value.Position(), Positions: map[string]Position{}}
	var common decode.Value
	common, step.Action = value.Split(among(optionKeys))
	d := l.decoder()
	d.Positions = step.Positions
	d.Decode("", common, &step.StepOptions)
	if at, given := step.Positions["node_name"]; given && !value.Get("hosts").IsAbsent() {
		l.Problems.Errorf(at, "expected node_name or hosts, found both")
	} else if step.NodeName != "" {
		step.Hosts, step.Positions["hosts"] = Names(step.NodeName), at
	} else if given && value.Get("node_name").IsScalar() {
		l.Problems.Errorf(at, "node_name: expected a host's name, found nothing")
	}
	return step
}

func (l *loader) defaults(value decode.Value) Step {
	if !value.IsMapping() {
		if !value.IsNull() {
			l.decoder().Mismatch("defaults", value, "a mapping")
		}
		return Step{}
	}
	known, unknown := value.Split(among(defaultKeys))
	for _, entry := range unknown.Entries() {
		hint := suggest.Hint(entry.Name, defaultKeys)
		if hint == "" {
			hint = "; expected one of " + strings.Join(defaultKeys, ", ")
		}
		l.Problems.Errorf(entry.Key.Position(), "unknown key %.100q in defaults%s", entry.Name, hint)
	}
	return l.options(known)
}

func (l *loader) step(value decode.Value, vars map[string]any) Step {
	step := l.options(value)
	step.Monitors = l.monitors(step.During, vars)
	include, steps := value.Find("include"), value.Find("steps")
	if include.Value.IsAbsent() && steps.Value.IsAbsent() {
		return step
	}
	var own decode.Value
	var keys group
	step.Action, own = step.Action.Split(among(commandKeys))
	d := l.decoder()
	d.AlsoKnown = slices.Concat(optionKeys, commandKeys)
	d.Decode("", own, &keys)
	step.Group, step.Included, step.Parallel = true, keys.Include != "", keys.Parallel
	switch step.Rolling = keys.Rolling; {
	case !include.Value.IsAbsent() && !steps.Value.IsAbsent():
		l.Problems.Errorf(steps.Key.Position(), "expected include or steps, found both")
	case keys.Include != "":
		inclusion := l.newInclusion(keys.Include, include.Value, keys.Vars, vars)
		step.Steps, step.Reload = l.reloadable(func(l *loader) []Step { return l.include(inclusion) })
	case !include.Value.IsAbsent():
		l.decoder().Mismatch("include", include.Value, "the path of a file")
	case !keys.Vars.IsAbsent():
		l.Problems.Errorf(value.Find("vars").Key.Position(), "vars needs an include; within a file, use {%% set %%}")
	default:
		step.Steps = l.stepList("steps", keys.Steps, vars)
	}
	step.Finally = l.stepList("finally", keys.Finally, vars)
	return step
}

// reloadable loads steps now, and returns the way to load them again for another underlay.
func (l *loader) reloadable(load func(*loader) []Step) ([]Step, func(*Underlay, *diag.List) []Step) {
	including := slices.Clone(l.including)
	return load(l), func(underlay *Underlay, problems *diag.List) []Step {
		again := l.afresh(problems, including)
		again.setUnderlay(underlay)
		return load(again)
	}
}

// afresh returns a loader with the same values and files, for steps that are read later.
func (l *loader) afresh(problems *diag.List, including []string) *loader {
	again := *l
	again.Problems = problems
	again.budget = &decode.Budget{}
	again.including = slices.Clip(including)
	again.included = nil
	again.steps = 0
	again.includes = 0
	again.broken = map[string]bool{}
	again.wanted = map[string]bool{}

	return &again
}

// beside returns the path of a file that another names, in the form that the user would type.
func beside(at decode.Value, path string) string {
	if filepath.IsAbs(path) || strings.HasPrefix(path, "~") {
		return at.Source.Resolve(path)
	}
	return filepath.Join(filepath.Dir(at.Source.File), path)
}

// enter notes that a file is being read, unless that closes a cycle or passes a limit.
func (l *loader) enter(path string, at Position) (leave func(), ok bool) {
	onDisk := func(path string) string {
		if l.resolved[path] == "" {
			resolved, _ := filepath.EvalSymlinks(path)
			l.resolved[path] = absolute(cmp.Or(resolved, path))
		}
		return l.resolved[path]
	}
	l.includes++
	switch target := onDisk(path); {
	case slices.ContainsFunc(l.including, func(outer string) bool { return onDisk(outer) == target }):
		l.Problems.Errorf(at, "include cycle: %s -> %s", strings.Join(l.including, " -> "), path)
	case len(l.including) > maxIncludeDepth || l.includes > maxIncludes:
		l.Problems.Errorf(at, "a scenario may include %d files, %d levels deep, and this makes more", maxIncludes, maxIncludeDepth)
		l.budget.Spent = true
	default:
		l.including = append(l.including, path)
		return func() { l.including = l.including[:len(l.including)-1] }, true
	}
	return nil, false
}
