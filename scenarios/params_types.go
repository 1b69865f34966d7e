package scenarios

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/decode"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/scenarios/internal/jinja"
)

// The types of a param.
const (
	textType    = "text"
	integerType = "integer"
	numberType  = "number"
	booleanType = "boolean"
	listType    = "list"
	mappingType = "mapping"
)

var expectedOfType = map[string]string{
	textType: "text", integerType: "a whole number", numberType: "a number", booleanType: "true or false", listType: "a list", mappingType: "a mapping",
}

// typeOf returns "" for nothing, which lets any value be.
func typeOf(value any) string {
	switch value.(type) {
	case string:
		return textType
	case int:
		return integerType
	case float64:
		return numberType
	case bool:
		return booleanType
	case []any:
		return listType
	case *jinja.Dict:
		return mappingType
	default:
		return ""
	}
}

// convert makes a value one of a type. written is its text, if known, and model is the param's default.
func (l *loader) convert(value any, written, wanted string, model any) (any, error) {
	converted := value
	isScalar := typeOf(value) != listType && typeOf(value) != mappingType

	if isScalar && wanted != "" && typeOf(value) != wanted {
		// It may have been 2.0 or 2.10.
		if written == "" && wanted == textType && typeOf(value) == numberType {
			return nil, fmt.Errorf("expected text, found the number %v; put it in quotes", value)
		}

		if written == "" {
			written = fmt.Sprint(value)
		}

		converted = l.parseAs(wanted, written)
	}

	if wanted != "" && typeOf(converted) != wanted {
		return nil, fmt.Errorf("expected %s, found %s", expectedOfType[wanted], l.describe(value))
	}

	mapping, isMapping := converted.(*jinja.Dict)
	defaults, hasDefaults := model.(*jinja.Dict)

	if isMapping && hasDefaults {
		return l.convertKeys(mapping, defaults)
	}

	return converted, nil
}

// convertKeys lays a mapping over its default, whose values give their types too.
func (l *loader) convertKeys(mapping, defaults *jinja.Dict) (any, error) {
	typed := jinja.NewDict()

	for _, key := range mapping.Keys() {
		value, _ := mapping.Get(key)
		model, _ := defaults.Get(key)

		if value != nil {
			var err error

			value, err = l.convert(value, "", typeOf(model), model)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", key, err)
			}
		}

		typed.Set(key, value)
	}

	return overlay(defaults, typed), nil
}

// parseAs returns a value of another type, or nil, for text that is not of that one.
func (l *loader) parseAs(wanted, text string) any {
	trimmed := strings.TrimSpace(text)

	switch wanted {
	case textType:
		return text
	case integerType:
		if number, err := strconv.Atoi(trimmed); err == nil {
			return number
		}
	case numberType:
		if number, err := strconv.ParseFloat(trimmed, 64); err == nil && !math.IsInf(number, 0) && !math.IsNaN(number) {
			return number
		}
	case listType:
		if !strings.HasPrefix(trimmed, "[") {
			return splitAtCommas(trimmed)
		}

		return l.parseYAML(trimmed)
	default:
		return l.parseYAML(trimmed)
	}

	return nil
}

func splitAtCommas(text string) []any {
	items := []any{}

	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		items = append(items, strings.TrimSpace(item))
	}

	return items
}

func (l *loader) parseYAML(text string) any {
	value, ok := decode.Parse(text, &decode.Source{File: "--var"}, &decode.Budget{}, &diag.List{})
	if !ok {
		return nil
	}

	return l.templateValue(value)
}

func (l *loader) describe(value any) string {
	if kind := typeOf(value); kind == listType || kind == mappingType {
		return expectedOfType[kind]
	}

	return fmt.Sprintf("%.60q", l.Secrets.String(fmt.Sprint(value)))
}
