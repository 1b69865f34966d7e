package decode

import (
	"reflect"
	"slices"
)

// DecodeBeside is Decode for a mapping that may also hold other keys, which the caller reads.
func (d *Decoder) DecodeBeside(path string, value Value, into any, others []string) {
	shared := *d
	shared.sharedMapping = value
	shared.otherKeys = others
	shared.Decode(path, value, into)
}

// keysBeside returns the keys that the caller of DecodeBeside reads from this mapping.
func (d *Decoder) keysBeside(mapping Value) []string {
	if mapping != d.sharedMapping {
		return nil
	}

	return d.otherKeys
}

// Missing returns the paths of the required keys that no layer gave. The decoder must be
// the Partial one, with Positions, that read the layers into what config points to.
func (d *Decoder) Missing(path string, config any) []string {
	return slices.Compact(d.missing(path, reflect.ValueOf(config)))
}

func (d *Decoder) missing(path string, value reflect.Value) []string {
	value = reflect.Indirect(value)
	if !value.IsValid() || isLeaf(value.Type()) {
		return nil
	}

	var paths []string

	switch value.Kind() {
	case reflect.Slice:
		for i := range value.Len() {
			paths = append(paths, d.missing(path, value.Index(i))...)
		}
	case reflect.Map:
		for key, item := range value.Seq2() {
			paths = append(paths, d.missing(path+"."+key.String(), item)...)
		}
	default:
		for _, field := range Fields(value.Type()) {
			paths = append(paths, d.missingInField(path+"."+field.Name, field, value.FieldByIndex(field.index))...)
		}
	}

	return paths
}

func (d *Decoder) missingInField(path string, field Field, value reflect.Value) []string {
	_, given := d.Positions[path]

	mayBeZero := given && value.Kind() != reflect.String || d.unfetched[path]
	if field.Required && value.IsZero() && !mayBeZero {
		return []string{path}
	}

	if !given {
		return nil
	}

	return d.missing(path, value)
}
