package decode

import (
	"reflect"
	"slices"
	"strings"
	"sync"
)

// Field is a key of a struct, as its tags describe it.
type Field struct {
	Name, Doc, As, Min, Max string
	Enum                    []string
	Required, Short         bool
	Type                    reflect.Type
	index                   []int
}

var fieldCache sync.Map

// Fields returns the keys of a struct type in order.
func Fields(t reflect.Type) []Field {
	if known, ok := fieldCache.Load(t); ok {
		return known.([]Field)
	}
	var fields []Field
	for member := range t.Fields() {
		tag := member.Tag
		name, option, _ := strings.Cut(tag.Get("yaml"), ",")
		if option == "inline" {
			for _, inner := range Fields(member.Type) {
				inner.index = slices.Concat(member.Index, inner.index)
				fields = append(fields, inner)
			}
		}
		if name == "" || name == "-" {
			continue
		}
		fields = append(fields, Field{
			Name: name, Doc: tag.Get("doc"), As: tag.Get("as"), Min: tag.Get("min"), Max: tag.Get("max"),
			Enum:     strings.FieldsFunc(tag.Get("enum"), func(r rune) bool { return r == ',' }),
			Required: tag.Get("required") == "true", Short: tag.Get("short") == "true", Type: member.Type, index: member.Index,
		})
	}
	fieldCache.Store(t, fields)
	return fields
}

// Names returns the keys of the struct that value is or points to.
func Names(value any) []string {
	var names []string
	for _, field := range Fields(reflect.Indirect(reflect.ValueOf(value)).Type()) {
		names = append(names, field.Name)
	}
	return names
}

func shortField(fields []Field) (Field, bool) {
	at := slices.IndexFunc(fields, func(field Field) bool { return field.Short })
	if at < 0 {
		return Field{}, false
	}
	return fields[at], true
}

// Paths returns the local paths in a decoded value: its fields that are tagged as:"path",
// and the lists tagged as:"paths" that were drawn from other values.
func Paths(value reflect.Value) []string {
	var paths []string

	value = reflect.Indirect(value)

	switch value.Kind() {
	case reflect.Slice:
		for i := range value.Len() {
			paths = append(paths, Paths(value.Index(i))...)
		}
	case reflect.Struct:
		for field, inner := range value.Fields() {
			if field.IsExported() || field.Anonymous {
				paths = append(paths, pathsInField(field.Tag.Get("as"), inner)...)
			}
		}
	}

	return paths
}

func pathsInField(as string, value reflect.Value) []string {
	switch {
	case as == "paths":
		return value.Interface().([]string)
	case as != "path":
		return Paths(value)
	case value.Kind() == reflect.String && value.Len() > 0:
		return []string{value.String()}
	default:
		return nil
	}
}
