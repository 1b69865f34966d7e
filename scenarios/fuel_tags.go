package scenarios

import (
	"path/filepath"
	"strings"

	"github.com/seatrial/seatrial/internal/decode"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/mask"
)

// fuelTags are the YAML tags that a fuel-devops file at path may use.
func (l *loader) fuelTags(path string) map[string]func(string, Position) decode.Value {
	return map[string]func(string, Position) decode.Value{
		"!os_env":  l.envTag,
		"!include": func(name string, at Position) decode.Value { return l.includeTag(path, name, at) },
	}
}

// envTag reads `NAME` or `NAME, default`, and the value as YAML.
func (l *loader) envTag(text string, at Position) decode.Value {
	name, fallback, hasDefault := strings.Cut(text, ",")
	name = strings.TrimSpace(name)
	value, set := l.LookupEnv(name)
	switch {
	case name == "":
		l.Problems.Errorf(at, "expected the name of an environment variable after !os_env")
		return decode.Value{}
	case !set && !hasDefault:
		l.Problems.Errorf(at, "the environment variable %s is not set, and !os_env has no default for it", name)
		return decode.Value{}
	case !set:
		value = strings.TrimSpace(fallback)
	}
	source, problems := &decode.Source{File: at.File, Lines: []Position{at}}, &diag.List{}
	parsed, _ := decode.Parse(value, source, l.budget, problems)
	if mask.IsSecret(name, value) {
		l.Secrets.Add(value)
		// A password such as "#1" or "a: b" means itself, whatever YAML makes of it. Only its quotes are read.
		if quoted := strings.IndexAny(value, `"'`) == 0 && parsed.IsScalar(); value != "" && !quoted {
			blank, _ := decode.Parse("", source, l.budget, problems)
			return blank.Restate(value)
		}
		l.Secrets.Add(parsed.Text())
	}
	if problems.Err() != nil {
		l.Problems.Errorf(at, "!os_env %s: its value is read as YAML: %s", name, problems.All()[0].Message)
		return decode.Value{}
	}
	return parsed
}

// includeTag renders and parses a file beside the one at from.
func (l *loader) includeTag(from, name string, at Position) decode.Value {
	path := strings.TrimSpace(name)
	if path == "" {
		l.Problems.Errorf(at, "expected the path of a file after !include")
		return decode.Value{}
	} else if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(from), path)
	}
	leave, ok := l.enter(path, at)
	if !ok {
		return decode.Value{}
	}
	defer leave()
	text, ok := l.read(path, at)
	if !ok {
		return decode.Value{}
	}
	root, _ := l.parseInto(&decode.Source{File: path, Devops: true}, text, nil)
	return root
}
