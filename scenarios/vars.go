package scenarios

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/decode"
	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/internal/sh"
	"github.com/seatrial/seatrial/scenarios/internal/jinja"
)

// loadVars reads --vars files, which are not templates, and then --var values.
func (l *loader) loadVars() {
	for _, path := range l.VarFiles {
		text, ok := l.read(path, Position{})
		if !ok {
			continue
		}
		if strings.HasPrefix(strings.TrimSpace(text), "{") {
			text = jsonAsYAML(text)
		}
		source := &decode.Source{File: path, Dir: absolute(filepath.Dir(path))}
		if root, ok := decode.Parse(text, source, l.budget, l.Problems); ok {
			l.addVars(l.vars, "", root)
			noteOrigins(l.origins, "--vars", root)
		}
	}
	for _, assignment := range l.Vars {
		key, text, found := strings.Cut(assignment, "=")
		names := strings.Split(key, ".")
		if !found || !sh.IsName(names[0]) {
			l.Problems.Errorf(Position{}, "--var: expected NAME=VALUE, found %q", key)
			continue
		}
		if mask.IsSecret(key, text) {
			l.Secrets.Add(text)
		}
		value := any(text)
		for _, name := range slices.Backward(names[1:]) {
			value = dict(name, value)
		}
		l.vars[names[0]] = overlay(l.vars[names[0]], value)
		l.origins[names[0]] = origin{how: "--var"}
	}
}

func noteOrigins(into map[string]origin, how string, mapping decode.Value) {
	for _, entry := range mapping.Entries() {
		into[entry.Name] = origin{how: how, at: entry.Key.Position(), text: entry.Value.Text()}
	}
}

func (l *loader) addVars(into map[string]any, path string, mapping decode.Value) {
	if !mapping.IsMapping() && !mapping.IsNull() {
		l.decoder().Mismatch(path, mapping, "a mapping of names to values")
	}
	for _, entry := range mapping.Entries() {
		if mask.IsSecret(entry.Name, entry.Value.Text()) {
			if _, isSwitch := entry.Value.Scalar().(bool); !isSwitch {
				l.Secrets.Add(entry.Value.Text())
			}
		}
		into[entry.Name] = overlay(into[entry.Name], l.templateValue(entry.Value))
	}
}

// lossyNumber matches what reads as a number but is most likely a version or a mode.
var lossyNumber = regexp.MustCompile(`^(0\d+|\d+\.\d+0)$`)

func (l *loader) templateValue(value decode.Value) any {
	switch {
	case value.IsList():
		items := []any{}
		for _, item := range value.Items() {
			items = append(items, l.templateValue(item))
		}
		return items
	case value.IsMapping():
		mapping := jinja.NewDict()
		for _, entry := range value.Entries() {
			mapping.Set(entry.Name, l.templateValue(entry.Value))
		}
		return mapping
	default:
		scalar := value.Scalar()
		if _, isText := scalar.(string); !isText && lossyNumber.MatchString(value.Text()) {
			l.Problems.Warnf(value.Position(), "%s is read as the number %v; put it in quotes to keep it as it is", value.Text(), scalar)
		}
		return scalar
	}
}

// overlay merges mappings key by key, and changes neither. Otherwise over wins.
func overlay(under, over any) any {
	base, baseIsDict := under.(*jinja.Dict)
	top, topIsDict := over.(*jinja.Dict)
	if !baseIsDict || !topIsDict {
		return over
	}
	merged := jinja.NewDict()
	for _, layer := range []*jinja.Dict{base, top} {
		for _, key := range layer.Keys() {
			old, _ := merged.Get(key)
			value, _ := layer.Get(key)
			merged.Set(key, overlay(old, value))
		}
	}
	return merged
}

// maskNamed hides the variables that `secrets` lists, from the environment and from --var.
func (l *loader) maskNamed(names []string) {
	for _, name := range names {
		if value, set := l.LookupEnv(name); set {
			l.Secrets.Add(value)
		}
		l.maskLeaves(l.vars[name])
	}
}

// maskLeaves hides a value, or each that a list or a mapping holds, since templates print them one by one.
func (l *loader) maskLeaves(value any) {
	switch value := value.(type) {
	case nil:
	case []any:
		for _, item := range value {
			l.maskLeaves(item)
		}
	case *jinja.Dict:
		for _, key := range value.Keys() {
			inner, _ := value.Get(key)
			l.maskLeaves(inner)
		}
	default:
		l.Secrets.Add(fmt.Sprint(value))
	}
}

var jsonEscape = regexp.MustCompile(`\\u[dD][89abAB]..\\u....|\\.`)

// jsonAsYAML rewrites the two escapes that JSON has and the YAML parser lacks: \/ and surrogate pairs.
func jsonAsYAML(text string) string {
	if !json.Valid([]byte(text)) {
		return text
	}
	return jsonEscape.ReplaceAllStringFunc(text, func(escape string) string {
		var plain string
		if escape != `\/` && len(escape) == 2 || json.Unmarshal([]byte(`"`+escape+`"`), &plain) != nil {
			return escape
		}
		return plain
	})
}
