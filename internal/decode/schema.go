package decode

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
)

// Schema is a JSON Schema. Those made here accept every form that the decoder does.
type Schema = map[string]any

// AnyOf returns a schema that any of the given satisfies.
func AnyOf(schemas ...Schema) Schema { return Schema{"anyOf": schemas} }

// Ref points to a definition.
func Ref(name string) Schema { return Schema{"$ref": "#/$defs/" + name} }

// ListOf also allows a lone item, and nothing.
func ListOf(item Schema) Schema {
	return AnyOf(Schema{"type": []string{"array", "null"}, "items": item}, item)
}

func text() Schema { return Schema{"type": []string{"string", "number", "boolean"}} }

// Properties returns the schema of each key of a struct.
func Properties(t reflect.Type) Schema {
	properties := Schema{}
	for _, field := range Fields(t) {
		schema := field.schema(field.Type)
		if schema["description"] = field.Doc; field.Doc == "" {
			delete(schema, "description")
		}
		properties[field.Name] = schema
	}
	return properties
}

// SchemaOf returns the schema of a struct, with its short forms.
func SchemaOf(t reflect.Type) Schema { return SchemaBeside(t, nil) }

// LayerSchema is SchemaOf for one of several layers, none of which need give a required key.
func LayerSchema(t reflect.Type) Schema {
	schema := SchemaOf(t)
	dropRequired(schema)

	return schema
}

func dropRequired(schema any) {
	switch schema := schema.(type) {
	case []Schema:
		for _, form := range schema {
			dropRequired(form)
		}
	case Schema:
		if _, isList := schema["required"].([]string); isList {
			delete(schema, "required")
		}

		for _, inner := range schema {
			dropRequired(inner)
		}
	}
}

// SchemaBeside is SchemaOf for a mapping that may also hold other keys.
func SchemaBeside(t reflect.Type, others Schema) Schema {
	properties := Properties(t)
	maps.Copy(properties, others)

	object := Schema{"type": "object", "properties": properties, "additionalProperties": false}
	var required []string
	for _, field := range Fields(t) {
		if field.Required {
			required = append(required, field.Name)
		}
	}
	forms := []Schema{object}
	short, hasShort := shortField(Fields(t))
	if hasShort {
		forms = append(forms, short.schema(short.Type))
	}
	if required != nil {
		object["required"] = required
	} else if forms = append(forms, Schema{"type": "null"}); short.takesText() {
		forms = append(forms, Schema{"enum": []any{true, "yes"}})
	}
	return AnyOf(forms...)
}

func (f Field) schema(t reflect.Type) Schema {
	switch {
	case t == valueType && f.As == "":
		return Schema{"type": "object"}
	case t == valueType && f.As == "any":
		return Schema{}
	case t == valueType:
		return Ref(f.As)
	case t.Kind() == reflect.Pointer:
		return f.schema(t.Elem())
	case isLeaf(t):
		return f.leafSchema(t)
	case t.Kind() == reflect.Struct:
		return SchemaOf(t)
	case t.Kind() == reflect.Slice:
		return ListOf(f.schema(t.Elem()))
	default:
		return Schema{"type": []string{"object", "null"}, "additionalProperties": AnyOf(f.schema(t.Elem()), Schema{"type": "null"})}
	}
}

func (f Field) leafSchema(t reflect.Type) Schema {
	captured := Schema{"type": "string", "pattern": `\$\{`}
	written := func(pattern string) Schema { return Schema{"type": "string", "pattern": "^" + pattern + "$"} }
	switch {
	case reflect.PointerTo(t).Implements(reflect.TypeFor[listUnmarshaler]()):
		return ListOf(text())
	case f.As == "secret" || f.As == "value":
		return AnyOf(text(), Schema{
			"type": "object", "properties": Schema{"env": text(), "file": text()}, "additionalProperties": false, "minProperties": 1, "maxProperties": 1,
		})
	case len(f.Enum) > 0:
		var words []any
		for _, word := range f.Enum {
			if words = append(words, word); word == "on" || word == "off" {
				words = append(words, word == "on") // as editors that read YAML 1.1 see it
			}
		}
		return AnyOf(Schema{"enum": words}, captured)
	case t == durationType:
		return AnyOf(Schema{"type": "number", "minimum": 0}, written(`([0-9.]+|([0-9.]+(ns|us|ms|s|m|h))+)`), captured)
	case f.As == "size":
		return AnyOf(Schema{"type": "number"}, Schema{"type": "string", "pattern": sizePattern.String()})
	case t.Kind() == reflect.String || reflect.PointerTo(t).Implements(textType):
		return text()
	case t.Kind() == reflect.Bool:
		var words []string
		for word := range booleans {
			words = append(words, word)
		}
		slices.Sort(words)
		return AnyOf(Schema{"type": "boolean"}, Schema{"enum": words})
	}
	number := Schema{"type": "integer"}
	if t.Kind() == reflect.Float64 {
		number["type"] = "number"
	}
	for key, bound := range map[string]string{"minimum": f.Min, "maximum": f.Max} {
		if value, err := strconv.ParseFloat(bound, 64); err == nil {
			number[key] = value
		}
	}
	return AnyOf(number, written(`[0-9.]+`), captured)
}
