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
	stepKeys := c.schemaOfStepKeys(grammar)

	step := closedObject(stepKeys)
	step["oneOf"] = c.schemaOfActions()

	defaultKeys := decode.Schema{}
	for _, key := range grammar["defaults"].([]string) {
		if schema, known := stepKeys[key]; known {
			defaultKeys[key] = schema
		}
	}

	driverKeys := c.driverKeys()
	underlayKeys := propertiesOf(grammar["underlay"])
	maps.Copy(underlayKeys, driverKeys)

	schema := closedObject(propertiesOf(grammar["scenario"]))
	schema["$schema"] = "https://json-schema.org/draft/2020-12/schema"
	schema["title"] = "seatrial scenario"
	schema["$defs"] = decode.Schema{
		"steps":    decode.Schema{"type": []string{"array", "null"}, "items": step},
		"monitors": schemaOfMonitors(stepKeys),
		"defaults": closedObject(defaultKeys),
		"underlay": decode.AnyOf(closedObject(underlayKeys), decode.Schema{"type": "string"}),
		"ssh":      decode.SchemaOf(reflect.TypeFor[scenarios.SSH]()),
		"ironic":   decode.SchemaOf(reflect.TypeFor[scenarios.Ironic]()),
		"leases":   decode.SchemaOf(reflect.TypeFor[scenarios.Leases]()),
		"networks": decode.Schema{"type": "object", "additionalProperties": decode.SchemaOf(reflect.TypeFor[scenarios.Network]())},
		"host":     decode.SchemaBeside(reflect.TypeFor[scenarios.Host](), driverKeys),
		"hosts":    decode.ListOf(decode.Ref("host")),
		"matrix":   schemaOfMatrix(),
	}

	return schema
}

func schemaOfMatrix() decode.Schema {
	values := decode.ListOf(decode.Schema{"type": []string{"string", "number", "boolean"}})
	rule := decode.Schema{"type": "object", "additionalProperties": values}

	return decode.Schema{"type": "object", "properties": decode.Schema{"exclude": decode.ListOf(rule)}, "additionalProperties": values}
}

func propertiesOf(config any) decode.Schema {
	return decode.Properties(reflect.Indirect(reflect.ValueOf(config)).Type())
}

func closedObject(properties decode.Schema) decode.Schema {
	return decode.Schema{"type": "object", "properties": properties, "additionalProperties": false}
}

// schemaOfActions returns the forms of a step, of which it must have exactly one.
func (c Catalog) schemaOfActions() []decode.Schema {
	actions := []decode.Schema{{"required": []string{"include"}}, {"required": []string{"steps"}}}

	for _, kind := range c.Kinds {
		actions = append(actions, decode.Schema{"required": []string{kind.Key}})

		if kind.Alias != "" {
			actions = append(actions, decode.Schema{"required": []string{kind.Alias}})
		}
	}

	return actions
}

// schemaOfStepKeys returns every key that can stand on a step. One that several kinds have takes the forms of all.
func (c Catalog) schemaOfStepKeys(grammar map[string]any) decode.Schema {
	keys := propertiesOf(grammar["step"])
	maps.Copy(keys, propertiesOf(grammar["group"]))

	add := func(key string, schema decode.Schema) {
		if earlier, shared := keys[key].(decode.Schema); shared {
			schema = decode.AnyOf(earlier, schema)
			if description, has := earlier["description"]; has {
				schema["description"] = description
			}
		}

		keys[key] = schema
	}

	for _, kind := range c.Kinds {
		if kind.Flat || kind.Alias != "" {
			for key, schema := range propertiesOf(kind.New()) {
				add(key, schema.(decode.Schema))
			}
		}

		if !kind.Flat {
			schema := decode.SchemaOf(reflect.TypeOf(kind.New()).Elem())
			schema["description"] = kind.Doc
			add(kind.Key, schema)
		}
	}

	return keys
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
