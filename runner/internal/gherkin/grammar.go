// Package gherkin turns the sentences of feature files into steps. godog parses
// the files, expands outlines and applies tags; the runner runs the steps.
package gherkin

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"

	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/steps"
)

const (
	quoted   = `"((?:[^"\\]|\\.)*)"`
	duration = `(\d+(?:\.\d+)? (?:second|minute|hour)s?|\d[\dhms.]*)`
	endings  = `(?:,? within ` + duration + `)?(?:,? trying (\d+) times(?: every ` + duration + `)?)?(,? tolerating failure)?:?$`

	// Deployed names the scenario that brings the lab up.
	Deployed = `the lab deployed by "{file}"`
	// anyStep takes a whole step as YAML.
	anyStep = "the step"
)

// Endings describes what may follow any sentence.
const Endings = `… [within 5 minutes][, trying 3 times [every 30 seconds]][, tolerating failure]`

var (
	placeholder = regexp.MustCompile(`"\{([\w.]+)\}"|\{([\w.]+)\}`)
	unit        = regexp.MustCompile(` ([smh])[a-z]+$`)
	// DeployedPattern matches [Deployed].
	DeployedPattern = regexp.MustCompile(`^the lab deployed by ` + quoted + `$`)
)

// Rule is a sentence, compiled.
type Rule struct {
	steps.Sentence
	Kind    string
	Pattern *regexp.Regexp
	// Defined is set for a sentence that a file defines.
	Defined *scenarios.Sentence
	flat    bool
	keys    []string
}

// Grammar is every sentence of a catalog.
type Grammar []Rule

// NewGrammar compiles the kinds' sentences.
func NewGrammar(kinds []steps.Kind) Grammar {
	var grammar Grammar
	for _, kind := range append(slices.Clip(kinds), steps.Kind{Flat: true, Sentences: []steps.Sentence{{Text: anyStep}}}) {
		for _, sentence := range kind.Sentences {
			grammar = append(grammar, Rule{Sentence: sentence, Kind: kind.Key, flat: kind.Flat}.compile(""))
		}
	}
	return grammar
}

// Defined returns the rule of a sentence that a file defines. Its step includes that file, with the values as vars.
func Defined(sentence scenarios.Sentence) Rule {
	includes := steps.Sentence{Text: sentence.Text, With: map[string]string{"include": sentence.File}}

	return Rule{Sentence: includes, Kind: "vars", Defined: &sentence}.compile("vars.")
}

// compile gives the rule its pattern. Each placeholder stands for the key of its name, after a prefix.
func (r Rule) compile(prefix string) Rule {
	pattern := "^"
	done := 0

	for _, at := range placeholder.FindAllStringSubmatchIndex(r.Text, -1) {
		value := quoted
		name := at[2:4]

		if name[0] < 0 {
			value = r.bareValue()
			name = at[4:6]
		}

		pattern += regexp.QuoteMeta(r.Text[done:at[0]]) + value
		done = at[1]
		r.keys = append(r.keys, prefix+r.Text[name[0]:name[1]])
	}

	r.Pattern = regexp.MustCompile(pattern + regexp.QuoteMeta(r.Text[done:]) + endings)

	return r
}

// bareValue matches a value without quotes: a number, or in a defined sentence one word, which its param then judges.
func (r Rule) bareValue() string {
	if r.Defined != nil {
		return `([^\s",]*[^\s",:])`
	}

	return `(\d+)`
}

func (r Rule) takesStep() bool { return r.Text == anyStep && r.Defined == nil }

// shown is how a message names the rule.
func (r Rule) shown() string {
	if r.Defined != nil {
		return r.Text + " (" + r.Defined.Source.String() + ")"
	}

	return r.Text
}

// Said is a sentence of a feature, with what stands under it.
type Said struct {
	Keyword, Text string
	Line          int
	DocString     *string
	Table         [][]string
	// Then is set for a Then, and for an And or a But that follows one.
	Then bool
}

// Step returns the sentence as a step in YAML. isStepKey tells the keys of a
// table that belong to the step from those that belong to its action.
func (g Grammar) Step(said Said, isStepKey func(string) bool) (string, error) {
	rule, values, err := g.Match(said.Text)
	if err != nil {
		return "", err
	}
	step := tree{}
	switch wanted := rule.DocString != "" || rule.takesStep(); {
	case wanted && said.DocString == nil:
		return "", errors.New(`this sentence needs a doc string under it, between two lines of """`)
	case !wanted && said.DocString != nil:
		return "", errors.New("this sentence takes no doc string")
	case rule.takesStep():
		var nodes map[string]yaml.Node
		if err := yaml.Unmarshal([]byte(*said.DocString), &nodes); err != nil {
			return "", fmt.Errorf("expected the doc string to be one step in YAML: %w", err)
		}
		for key, node := range nodes {
			step[key] = &node
		}
	case wanted && rule.YAML:
		var documents []*yaml.Node
		if documents, err = yamlDocuments(*said.DocString); err == nil {
			err = step.set(rule.DocString, documents)
		}
	case wanted:
		err = step.set(rule.DocString, *said.DocString)
	}
	errs := []error{err}
	for i, key := range rule.keys {
		errs = append(errs, step.set(key, strings.ReplaceAll(values[i], `\"`, `"`)))
	}
	for _, key := range slices.Sorted(maps.Keys(rule.With)) {
		errs = append(errs, step.set(key, rule.With[key]))
	}
	ending := values[len(rule.keys):]
	for i, key := range []string{"timeout", "retry.count", "retry.delay", "skip_fail"} {
		if value := unit.ReplaceAllString(ending[i], "$1"); value != "" && key == "skip_fail" {
			errs = append(errs, step.set(key, "true"))
		} else if value != "" {
			errs = append(errs, step.set(key, value))
		}
	}
	for _, row := range said.Table {
		errs = append(errs, rule.addRow(step, row, isStepKey))
	}
	if _, given := step[rule.Kind]; !given && !rule.flat {
		step[rule.Kind] = tree{}
	}
	if _, given := step["description"]; !given {
		step["description"] = said.Text
	}
	text, err := yaml.Marshal(step)
	return string(text), errors.Join(append(errs, err)...)
}

func yamlDocuments(text string) (documents []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, fmt.Errorf("expected the doc string to be YAML: %w", err)
		}
		documents = append(documents, document.Content[0])
	}
}

func (r Rule) addRow(step tree, row []string, isStepKey func(string) bool) error {
	if len(row) != 2 {
		return fmt.Errorf("expected a table of keys and values, found a row of %d cells", len(row))
	}
	key, value := row[0], any(row[1])
	first, _, _ := strings.Cut(key, ".")
	isParam := r.Defined != nil && slices.Contains(r.Defined.Params, first)

	if isParam || !r.flat && !isStepKey(first) {
		key = r.Kind + "." + key
	}
	if strings.HasPrefix(row[1], "[") || strings.HasPrefix(row[1], "{") {
		var document yaml.Node
		if err := yaml.Unmarshal([]byte(row[1]), &document); err != nil {
			return fmt.Errorf("%s: a cell that starts with [ or { is read as YAML: %w", row[0], err)
		}
		value = document.Content[0]
	}
	return step.set(key, value)
}

// Match returns the one rule that fits a sentence, and the sentence's values.
func (g Grammar) Match(text string) (Rule, []string, error) {
	var rules []Rule
	var texts, values []string
	for _, rule := range g {
		if found := rule.Pattern.FindStringSubmatch(text); found != nil {
			rules, texts, values = append(rules, rule), append(texts, rule.shown()), found[1:]
		}
	}
	switch len(rules) {
	case 0:
		return Rule{}, nil, fmt.Errorf("undefined sentence: %.200s; the nearest is: %s", text, g.nearest(text))
	case 1:
		return rules[0], values, nil
	default:
		return Rule{}, nil, fmt.Errorf("ambiguous sentence: %.200s; it fits both: %s", text, strings.Join(texts, "; and: "))
	}
}

var anyValue = regexp.MustCompile(quoted + `|\{[\w.]+\}|\d+|,? (within|trying|tolerating) .*`)

// nearest compares the words around the values.
func (g Grammar) nearest(text string) string {
	bare := func(text string) string { return anyValue.ReplaceAllString(text[:min(len(text), 1000)], "") }
	candidates := []string{Deployed}
	for _, rule := range g {
		candidates = append(candidates, rule.Text)
	}
	return slices.MinFunc(candidates, func(a, b string) int {
		return levenshtein.ComputeDistance(bare(text), bare(a)) - levenshtein.ComputeDistance(bare(text), bare(b))
	})
}

type tree map[string]any

func (t tree) set(path string, value any) error {
	key, rest, nested := strings.Cut(path, ".")
	if t[key] == nil && nested {
		t[key] = tree{}
	}
	if inner, isTree := t[key].(tree); isTree && nested {
		return inner.set(rest, value)
	}
	if t[key] != nil {
		return fmt.Errorf("%s is given twice", key)
	}
	t[key] = value
	return nil
}
