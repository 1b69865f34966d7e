package reduce

import (
	"encoding"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/cmd/internal/topology"
)

// mapping is a YAML mapping that keeps its order, and is never changed in place. Its values are
// mappings, lists of any, bools, ints and the kinds of text below, or plain strings.
type mapping []entry

type entry struct {
	key   string
	value any
}

type (
	// localPath is absolute, or a URL.
	localPath string
	// secret is a password, with the variable that stands for it in a file that others may read.
	secret struct{ text, variable string }
)

func (m mapping) index(key string) int {
	return slices.IndexFunc(m, func(e entry) bool { return e.key == key })
}

// get follows a path of keys, and returns nil where there is no value.
func (m mapping) get(path ...string) any {
	at := m.index(path[0])

	switch {
	case at < 0:
		return nil
	case len(path) == 1:
		return m[at].value
	}

	inner, _ := m[at].value.(mapping)

	return inner.get(path[1:]...)
}

func (m mapping) text(path ...string) string {
	text, _ := m.get(path...).(string)

	return text
}

func (m mapping) list(path ...string) []any {
	list, _ := m.get(path...).([]any)

	return list
}

// with returns the mapping with a value at a path of keys, or for nil without one.
func (m mapping) with(value any, path ...string) mapping {
	if len(path) > 1 {
		inner, _ := m.get(path[0]).(mapping)
		inner = inner.with(value, path[1:]...)

		value = nil
		if len(inner) > 0 {
			value = inner
		}
	}

	changed := slices.Clone(m)
	at := m.index(path[0])

	switch {
	case at < 0 && value != nil:
		changed = append(changed, entry{path[0], value})
	case at >= 0 && value == nil:
		changed = slices.Delete(changed, at, at+1)
	case at >= 0:
		changed[at].value = value
	}

	return changed
}

func (m mapping) without(keys ...string) mapping {
	return slices.DeleteFunc(slices.Clone(m), func(e entry) bool { return slices.Contains(keys, e.key) })
}

// mappingOf returns the keys of a struct of the model, by the tags that the loader reads it with. Those that are not set are left out.
func mappingOf(model any) mapping { return keysOf(reflect.ValueOf(model)) }

func keysOf(model reflect.Value) mapping {
	var keys mapping

	for field, value := range model.Fields() {
		name, option, _ := strings.Cut(field.Tag.Get("yaml"), ",")

		switch {
		case option == "inline":
			keys = append(keys, keysOf(value)...)
		case name != "" && name != "-" && !isEmpty(value):
			keys = append(keys, entry{name, valueOf(value, name, field.Tag.Get("as"))})
		}
	}

	return keys
}

func isEmpty(value reflect.Value) bool {
	hasLength := value.Kind() == reflect.Slice || value.Kind() == reflect.Map

	return value.IsZero() || hasLength && value.Len() == 0
}

func valueOf(value reflect.Value, name, as string) any {
	value = reflect.Indirect(value)

	switch known := value.Interface().(type) {
	case time.Duration:
		return known.String()
	case encoding.TextMarshaler:
		text, _ := known.MarshalText() // addresses, subnets and places have no error

		return string(text)
	}

	switch kind := value.Kind(); {
	case kind == reflect.Struct:
		return keysOf(value)
	case kind == reflect.Slice:
		var list []any
		for _, item := range value.Seq2() {
			list = append(list, valueOf(item, name, as))
		}

		return list
	case kind == reflect.Map:
		return sortedEntries(value)
	case as == "size":
		return topology.Size(value.Int())
	case as == "path":
		return localPath(value.String())
	case as == "secret":
		return secret{text: value.String(), variable: "SEATRIAL_SSH_" + strings.ToUpper(name)}
	default:
		return value.Interface()
	}
}

func sortedEntries(value reflect.Value) mapping {
	texts := map[string]string{}
	for key, item := range value.Seq2() {
		texts[key.String()] = fmt.Sprint(item.Interface())
	}

	var sorted mapping
	for _, key := range slices.Sorted(maps.Keys(texts)) {
		sorted = append(sorted, entry{key, texts[key]})
	}

	return sorted
}
