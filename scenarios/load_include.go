package scenarios

import (
	"maps"
	"slices"

	"github.com/seatrial/seatrial/internal/decode"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/scenarios/internal/jinja"
)

// includedFile is the top of a file that a step includes.
type includedFile struct {
	Version     int          `yaml:"version" min:"1" max:"1"`
	Name        string       `yaml:"name"`
	Description string       `yaml:"description"`
	Params      decode.Value `yaml:"params"`
	Sentence    []string     `yaml:"sentence"`
	Steps       decode.Value `yaml:"steps"`
}

// inclusion is a step that includes a file.
type inclusion struct {
	path string
	at   Position
	// vars has the values of the step and of the includes around it. own says where the step's were written.
	vars map[string]any
	own  map[string]origin
}

func (l *loader) newInclusion(name string, at, vars decode.Value, outer map[string]any) inclusion {
	step := inclusion{path: beside(at, name), at: at.Position(), vars: map[string]any{}, own: map[string]origin{}}

	maps.Copy(step.vars, outer)
	l.addVars(step.vars, "vars", vars)
	noteOrigins(step.own, "vars", vars)

	return step
}

func (l *loader) include(step inclusion) []Step {
	l.included = append(l.included, step.path)

	leave, ok := l.enter(step.path, step.at)
	if !ok {
		return nil
	}
	defer leave()

	text, ok := l.read(step.path, step.at)
	if !ok || l.broken[step.path] {
		return nil
	}

	defer l.Problems.IncludedAt(step.at)()

	declared, ok := l.readParams(step.path, text)
	if !ok {
		l.broken[step.path] = true

		return nil
	}

	outer := l.wanted
	l.wanted = map[string]bool{}

	steps := l.includedSteps(step, declared)

	l.passWantedOn(step, outer)
	l.wanted = outer

	return steps
}

func (l *loader) includedSteps(step inclusion, declared params) []Step {
	vars, ok := l.valuesFor(step, declared)
	if !ok {
		return nil
	}

	root, ok := l.document(step.path, step.at, vars)
	if !ok {
		return nil
	}

	decode.CheckTopKey(paramsKey, declared.written, root, l.Problems)

	steps := l.stepsOfIncluded(step, root, vars)

	if !declared.exist() && l.Problems.Err() == nil {
		l.warnOfUnreadVars(step)
	}

	return steps
}

// valuesFor returns the values that the file, and each that it includes, gets besides those of the scenario.
func (l *loader) valuesFor(step inclusion, declared params) (map[string]any, bool) {
	if !declared.exist() {
		return step.vars, true
	}

	before := l.Problems.Count(diag.Error)

	for _, name := range slices.Sorted(maps.Keys(step.own)) {
		if !declared.has(name) && !slices.Contains(ownNames, name) {
			l.refuse(declared, name, step.own[name])
		}
	}

	given := map[string]any{}
	origins := map[string]origin{}

	for name := range declared.byName {
		l.wanted[name] = true
		given[name] = l.vars[name]
		origins[name] = l.origins[name]

		if value, nearer := step.vars[name]; nearer {
			given[name] = overlay(l.vars[name], value)
			origins[name] = step.own[name]
		}
	}

	vars := maps.Clone(step.vars)
	maps.Copy(vars, l.fillParams(declared, given, origins, step.at, byVars))

	return vars, l.Problems.Count(diag.Error) == before
}

func (l *loader) warnOfUnreadVars(step inclusion) {
	for _, name := range slices.Sorted(maps.Keys(step.own)) {
		if from := step.own[name]; !l.wanted[name] {
			l.warnOfUnread(name, from, from.at)
		}
	}
}

// passWantedOn tells the including file what was read of its values. One that the step replaces was not.
func (l *loader) passWantedOn(step inclusion, outer map[string]bool) {
	for name := range l.wanted {
		_, replaced := step.own[name]
		_, merges := step.vars[name].(*jinja.Dict)

		if !replaced || merges {
			outer[name] = true
		}
	}
}

func (l *loader) stepsOfIncluded(step inclusion, root decode.Value, vars map[string]any) []Step {
	switch {
	case root.IsNull():
		l.Problems.Warnf(step.at, "%s has no steps", step.path)

		return nil
	case !root.IsMapping():
		return l.stepList("", root, vars)
	}

	var included includedFile

	misplaced, rest := root.Split(func(key string) bool {
		return slices.Contains(decode.Names(file{}), key) && !slices.Contains(decode.Names(included), key)
	})

	for _, entry := range misplaced.Entries() {
		l.Problems.Errorf(entry.Key.Position(), "an included file holds only steps, so %s would be lost; move it to the scenario", entry.Name)
	}

	l.decoder().Decode("", rest, &included)

	if included.Steps.IsAbsent() {
		l.Problems.Errorf(root.Position(), "expected a mapping with steps, or a list of steps")
	}

	return l.stepList("steps", included.Steps, vars)
}
