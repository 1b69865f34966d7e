package scenarios

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/decode"
	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/internal/smallfile"
	"github.com/seatrial/seatrial/scenarios/internal/jinja"
)

const maxFileBytes = 8 << 20

// read reports a file that cannot be read at the line that asked for it.
func (l *loader) read(path string, askedAt Position) (string, bool) {
	if text, known := l.texts[path]; known {
		return text, true // a pipe can be read only once
	}
	text, err := smallfile.Text(path, maxFileBytes)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	switch bad, badEncoding := errors.AsType[*smallfile.EncodingError](err); {
	case badEncoding:
		l.Problems.Errorf(Position{File: path, Line: bad.Line}, "%v", err)
	case err != nil && askedAt.File != "":
		l.Problems.Errorf(askedAt, "cannot read %s: %v", path, err)
	case err != nil && len(text) == 0 && isRegular(path):
		l.Problems.Errorf(Position{File: path, Line: 1}, "%v", err)
	case err != nil:
		l.Problems.Errorf(Position{File: path}, "%v", err)
	default:
		l.texts[path] = text
	}
	return text, err == nil
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func (l *loader) render(path, text string, vars map[string]any) (*jinja.Output, bool) {
	globals := map[string]any{"os_env": jinja.Func(l.osEnv), "config": l.config(path)}
	for _, layer := range []map[string]any{l.vars, vars} {
		for name, value := range layer {
			globals[name] = overlay(globals[name], value)
		}
	}
	usesKey := strings.Contains(text, "ssh_keys")
	output, err := jinja.Render(path, text, jinja.Options{
		Globals: globals,
		Load: func(name, from string) (string, string, error) {
			id, text, err := l.findTemplate(name, path, from)
			usesKey = usesKey || strings.Contains(text, "ssh_keys")
			return id, text, err
		},
	})
	if l.maskGivenKeys(globals["config"]); usesKey && !l.key.found && l.loadKey(Position{File: path, Line: 1}) {
		return l.render(path, text, vars) // that was with the placeholder
	}
	if failure, ok := errors.AsType[*jinja.Error](err); ok {
		l.Problems.Errorf(Position(failure.Pos), "%s", failure.Msg)
	} else if err != nil {
		l.Problems.Errorf(Position{File: path, Line: 1}, "%v", err)
	}
	if err == nil {
		maps.Copy(l.wanted, output.Wanted)
	}
	return output, err == nil
}

// document renders and parses a file.
func (l *loader) document(path string, askedAt Position, vars map[string]any) (decode.Value, bool) {
	text, ok := l.read(path, askedAt)
	if !ok || l.broken[path] {
		return decode.Value{}, false
	}
	root, ok := l.parse(path, text, vars)
	l.broken[path] = !ok
	return root, ok
}

func (l *loader) parse(path, text string, vars map[string]any) (decode.Value, bool) {
	return l.parseInto(&decode.Source{File: path}, text, vars)
}

func (l *loader) parseInto(source *decode.Source, text string, vars map[string]any) (decode.Value, bool) {
	output, ok := l.render(source.File, text, vars)
	if !ok {
		return decode.Value{}, false
	}
	source.Dir, source.Tags, source.Lines = absolute(filepath.Dir(source.File)), l.fuelTags(source.File), make([]Position, len(output.Lines))
	for i, line := range output.Lines {
		source.Lines[i] = Position(line)
	}
	root, ok := decode.Parse(output.Text, source, l.budget, l.Problems)
	for _, undefined := range output.Undefined {
		l.Problems.Add(source.Strictness(), Position(undefined.Pos), "%s", undefined.Msg)
	}
	return root, ok
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

// findTemplate looks in the rendered file's folder and its parent, as tcp-qa does, then beside the asking template.
func (l *loader) findTemplate(name, rendered, from string) (id, text string, err error) {
	dirs := slices.Compact([]string{filepath.Dir(rendered), filepath.Join(filepath.Dir(rendered), ".."), filepath.Dir(from)})
	for _, dir := range dirs {
		if id = filepath.Join(dir, name); filepath.IsAbs(name) {
			id = name
		}
		if text, known := l.texts[id]; known {
			return id, text, nil
		}
		if text, err = smallfile.Text(id, maxFileBytes); err == nil {
			l.texts[id] = text
			return id, text, nil
		} else if !errors.Is(err, fs.ErrNotExist) {
			return "", "", fmt.Errorf("%s: %w", id, err)
		}
	}
	return "", "", fmt.Errorf("%w in %s or %s", fs.ErrNotExist, dirs[0], filepath.Join(dirs[0], ".."))
}

func (l *loader) osEnv(args []any, named map[string]any) (any, error) {
	values := make([]any, 2)
	if copy(values, args) < len(args) {
		return nil, fmt.Errorf("os_env takes a name and a default, found %d arguments", len(args))
	}
	for _, key := range slices.Sorted(maps.Keys(named)) {
		at, known := map[string]int{"name": 0, "var_name": 0, "default": 1}[key]
		if !known {
			return nil, fmt.Errorf("os_env has no argument %q", key)
		}
		values[at] = named[key]
	}
	name, ok := values[0].(string)
	if !ok {
		return nil, errors.New("os_env needs the name of a variable, in quotes")
	}
	if value, set := l.LookupEnv(name); set {
		if mask.IsSecret(name, value) {
			l.Secrets.Add(value)
		}
		return value, nil
	}
	if values[1] == nil {
		return nil, fmt.Errorf("the environment variable %s is not set, and os_env has no default for it", name)
	}
	return values[1], nil
}

func dict(pairs ...any) *jinja.Dict {
	d := jinja.NewDict()
	for pair := range slices.Chunk(pairs, 2) {
		d.Set(pair[0].(string), pair[1])
	}
	return d
}

func list(texts []string) []any {
	items := make([]any, len(texts))
	for i, text := range texts {
		items[i] = text
	}
	return items
}
