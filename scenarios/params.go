package scenarios

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/decode"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/sh"
	"github.com/seatrial/seatrial/internal/suggest"
)

const (
	paramsKey  = "params"
	mostParams = 1000

	// These say how to give a value that is missing.
	byFlag = "--var NAME=VALUE"
	byVars = "vars: {NAME: VALUE}"
)

// ownNames are what every template gets. A value may add to them, and no file declares them.
var ownNames = []string{"config", "os_env"}

// param is a value that a file takes.
type param struct {
	Source   Position     `yaml:"-"`
	Default  decode.Value `yaml:"default" short:"true" as:"any" doc:"The value where none is given. It also gives the type."`
	Required bool         `yaml:"required" doc:"A value must be given, and not be empty."`
	Type     string       `yaml:"type" enum:"text,integer,number,boolean,list,mapping" doc:"What a given value is made into, where no default shows that."`
	Choices  []string     `yaml:"choices" doc:"The only values that are allowed."`
	Doc      string       `yaml:"doc" doc:"What the value is for. It is shown when the value is missing."`
}

// params is what a file declares.
type params struct {
	file string
	// written is absent for a file that has no params.
	written decode.Value
	byName  map[string]param
}

func (p params) exist() bool     { return !p.written.IsAbsent() }
func (p params) names() []string { return slices.Sorted(maps.Keys(p.byName)) }

func (p params) has(name string) bool {
	_, declared := p.byName[name]

	return declared
}

// origin is where a template's value was given.
type origin struct {
	// how is --var, --vars or vars.
	how string
	at  Position
	// text is a scalar as it was written, since 2.10 is not 2.1 to a param that is text.
	text string
}

// readParams reports false for params that cannot be used.
func (l *loader) readParams(path, text string) (params, bool) {
	if known, found := l.declared[path]; found {
		return known, true
	}

	before := l.Problems.Count(diag.Error)
	declared := params{file: path, written: decode.TopKey(path, text, paramsKey, l.Problems)}

	if len(declared.written.Entries()) > mostParams {
		l.Problems.Errorf(declared.written.Position(), "a file may have %d params, and this has more", mostParams)

		return params{}, false
	}

	l.decoder().Decode(paramsKey, declared.written, &declared.byName)

	for _, entry := range declared.written.Entries() {
		l.checkParam(entry, declared.byName[entry.Name])
	}

	if l.Problems.Count(diag.Error) > before {
		return params{}, false
	}

	l.declared[path] = declared

	return declared, true
}

// nearKey matches a lone value that was most likely meant as a key.
var nearKey = regexp.MustCompile(`^(required$|(default|required|type|choices|doc):)`)

func (l *loader) checkParam(entry decode.Entry, one param) {
	at := entry.Key.Position()

	switch {
	case !sh.IsName(entry.Name):
		l.Problems.Errorf(at, "params: expected a name of letters, digits and _, found %q", entry.Name)
	case slices.Contains(ownNames, entry.Name):
		l.Problems.Errorf(at, "params: every template has %s already; choose another name", entry.Name)
	case nearKey.MatchString(entry.Value.Text()):
		l.Problems.Errorf(at, "params.%s: %q would be its default; for a key, write as in {required: true}, with a plain space after the colon",
			entry.Name, l.Secrets.String(entry.Value.Text()))
	case one.Required && !one.Default.IsAbsent():
		l.Problems.Errorf(at, "params.%s: expected required or a default, found both", entry.Name)
	}
}

// fillParams returns the value of each param that has one, from what is given or from its default.
// supply says how the user gives a value, and missingAt, if set, is where to report one that is not given.
func (l *loader) fillParams(declared params, given map[string]any, origins map[string]origin, missingAt Position, supply string) map[string]any {
	filled := map[string]any{}

	for _, name := range declared.names() {
		one := declared.byName[name]
		from := origins[name]
		value := given[name]

		if one.Required && (value == nil || value == "") {
			l.Problems.Errorf(cmp.Or(missingAt, one.Source), "%s needs a value for %s%s; give it with %s",
				declared.file, name, inBrackets(one.Doc), strings.ReplaceAll(supply, "NAME", name))

			continue
		}

		if value == nil && one.Default.IsAbsent() {
			continue
		}

		typed, err := l.valueOf(one, value, from.text)
		if err != nil {
			l.Problems.Errorf(cmp.Or(from.at, one.Source), "%s", l.Secrets.String(fmt.Sprintf("%s: %v", strings.TrimSpace(from.how+" "+name), err)))

			continue
		}

		if text, isText := typed.(string); isText && mask.IsSecret(name, text) {
			l.Secrets.Add(text)
		}

		filled[name] = typed
	}

	return filled
}

func inBrackets(doc string) string {
	if doc == "" {
		return ""
	}

	return " (" + strings.TrimSuffix(plain.Line(doc, 200), ".") + ")"
}

// valueOf gives a param its value. given is nil where the default counts.
func (l *loader) valueOf(one param, given any, written string) (any, error) {
	var fallback any = one.Default.Text()

	if one.Type != textType || !one.Default.IsScalar() {
		fallback = l.templateValue(one.Default)
	}

	if given == nil && fallback == nil {
		return nil, nil
	}

	if given == nil {
		given = fallback
	}

	value, err := l.convert(given, written, cmp.Or(one.Type, typeOf(fallback)), fallback)
	if err != nil {
		return nil, err
	}

	chosen := slices.Contains(one.Choices, fmt.Sprint(value)) || written != "" && slices.Contains(one.Choices, written)
	if len(one.Choices) > 0 && !chosen {
		return nil, fmt.Errorf("expected one of %s, found %s", strings.Join(one.Choices, ", "), l.describe(value))
	}

	return value, nil
}

// refuse reports a value that a file with params does not declare.
func (l *loader) refuse(declared params, name string, from origin) {
	hint := suggest.Hint(name, declared.names())
	if hint == "" {
		hint = "; it has " + cmp.Or(plain.Some(declared.names(), 20), "none")
	}

	l.Problems.Errorf(cmp.Or(from.at, declared.written.Position()), "%s %s: %s has no such param%s", from.how, name, declared.file, hint)
}

// warnOfUnread reports a value that is most likely misspelt, so that a default takes its place.
func (l *loader) warnOfUnread(name string, from origin, at Position) {
	l.Problems.Warnf(at, "%s %s has no effect, since no template that was rendered reads it%s",
		from.how, name, suggest.Hint(name, slices.Sorted(maps.Keys(l.wanted))))
}

// takeParams gives the top file's params their values, for it and for all that it includes.
func (l *loader) takeParams(path, text string) bool {
	before := l.Problems.Count(diag.Error)

	declared, ok := l.readParams(path, text)
	if !ok || !declared.exist() {
		return ok
	}

	l.params = declared

	var secrets []string
	quiet := &decode.Decoder{Problems: &diag.List{}, Secrets: l.Secrets}

	quiet.Decode("", decode.TopKey(path, text, "secrets", quiet.Problems), &secrets)
	l.maskNamed(secrets) // before any message can quote one

	maps.Copy(l.vars, l.fillParams(declared, l.vars, l.origins, Position{}, byFlag))

	return l.Problems.Count(diag.Error) == before
}

// checkGivenValues holds --var and --vars against the files, once all are read.
func (l *loader) checkGivenValues(path string, secrets []string) {
	exempt := slices.Clone(ownNames)

	for _, entry := range decode.TopKey(path, l.texts[path], "matrix", &diag.List{}).Entries() {
		exempt = append(exempt, entry.Name)
	}

	allRead := l.Problems.Err() == nil

	for _, name := range slices.Sorted(maps.Keys(l.origins)) {
		from := l.origins[name]

		switch {
		case slices.Contains(exempt, name), l.params.has(name), l.wantedByUnderlay[name]:
		case l.params.exist():
			l.refuse(l.params, name, from)
		case allRead && from.how == "--var" && !l.wanted[name] && !slices.Contains(secrets, name):
			l.warnOfUnread(name, from, Position{File: path, Line: 1})
		}
	}
}

// underlayDocument is document for a file of hosts, which may be another scenario. What it reads need not be among the top file's params.
func (l *loader) underlayDocument(path string, askedAt Position) (decode.Value, bool) {
	outer := l.wanted
	l.wanted = l.wantedByUnderlay

	defer func() { l.wanted = outer }()

	text, ok := l.read(path, askedAt)
	if !ok {
		return decode.Value{}, false
	}

	declared, ok := l.readParams(path, text)
	if !ok {
		return decode.Value{}, false
	}

	for name := range declared.byName {
		l.wanted[name] = true
	}

	return l.document(path, askedAt, l.fillParams(declared, l.vars, l.origins, Position{}, byFlag))
}
