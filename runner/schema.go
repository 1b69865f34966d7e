package runner

import (
	"maps"
	"reflect"

	"github.com/seatrial/seatrial/internal/decode"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
)

// Schema returns the JSON Schema of a scenario after Jinja, ready to be marshalled.
func (c Catalog) Schema() map[string]any {
	grammar := scenarios.Grammar()
	properties := func(value any) decode.Schema {
		return decode.Properties(reflect.Indirect(reflect.ValueOf(value)).Type())
	}
	object := func(properties decode.Schema) decode.Schema {
		return decode.Schema{"type": "object", "properties": properties, "additionalProperties": false}
	}
	step := properties(grammar["step"])
	actions := []decode.Schema{{"required": []string{"include"}}, {"required": []string{"steps"}}}
	for _, kind := range c.Kinds {
		actions = append(actions, decode.Schema{"required": []string{kind.Key}})
		if kind.Alias != "" {
			actions = append(actions, decode.Schema{"required": []string{kind.Alias}})
		}
		if kind.Flat || kind.Alias != "" {
			maps.Copy(step, properties(kind.New()))
		}
		if !kind.Flat {
			schema := decode.SchemaOf(reflect.TypeOf(kind.New()).Elem())
			schema["description"], step[kind.Key] = kind.Doc, schema
		}
	}
	maps.Copy(step, properties(grammar["group"]))
	defaults := decode.Schema{}
	for _, key := range grammar["defaults"].([]string) {
		if schema, known := step[key]; known {
			defaults[key] = schema
		}
	}
	oneStep := object(step)
	oneStep["oneOf"] = actions

	driverKeys := c.driverKeys()
	underlayKeys := properties(grammar["underlay"])
	maps.Copy(underlayKeys, driverKeys)

	schema := object(properties(grammar["scenario"]))
	schema["$schema"], schema["title"] = "https://json-schema.org/draft/2020-12/schema", "seatrial scenario"
	schema["$defs"] = decode.Schema{
		"steps":    decode.Schema{"type": []string{"array", "null"}, "items": oneStep},
		"defaults": object(defaults),
		"underlay": decode.AnyOf(object(underlayKeys), decode.Schema{"type": "string"}),
		"ssh":      decode.SchemaOf(reflect.TypeFor[scenarios.SSH]()),
		"ironic":   decode.SchemaOf(reflect.TypeFor[scenarios.Ironic]()),
		"leases":   decode.SchemaOf(reflect.TypeFor[scenarios.Leases]()),
		"networks": decode.Schema{"type": "object", "additionalProperties": decode.SchemaOf(reflect.TypeFor[scenarios.Network]())},
		"host":     decode.SchemaBeside(reflect.TypeFor[scenarios.Host](), driverKeys),
		"hosts":    decode.ListOf(decode.Ref("host")),
	}
	return schema
}

// driverKeys returns the schema of each driver's own keys, by its name.
func (c Catalog) driverKeys() decode.Schema {
	keys := decode.Schema{}

	for name, spec := range underlay.Specs(c.Drivers) {
		if spec.NewConfig == nil {
			continue
		}

		schema := decode.LayerSchema(reflect.TypeOf(spec.NewConfig()).Elem())
		if spec.Doc != "" {
			schema["description"] = spec.Doc
		}

		keys[name] = schema
	}

	return keys
}
