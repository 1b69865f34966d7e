package decode

import (
	"encoding"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/internal/suggest"
)

// Decoder fills structs. What a value does not give stays as it was, so layers
// can be decoded over each other: structs and maps merge, and lists replace.
type Decoder struct {
	Problems  *diag.List
	Secrets   *mask.Set
	LookupEnv func(name string) (string, bool)
	// Expand, if set, fills captured values into text that is not shell. It
	// reports false where they are not known yet; such text is then not judged.
	Expand func(text string, at Value) (string, bool)
	// Positions, if set, gets the line of each key, by a path such as "pods.selector".
	Positions map[string]diag.Position
	// Unneeded, if set, holds for the path of a secret that may be missing.
	Unneeded func(path string) bool
	// Partial is set for a layer that need not give the required keys.
	Partial bool
	// AlsoKnown are further keys to suggest for an unknown one at the top.
	AlsoKnown []string
	// OnSecret, if set, hears of each secret that is read.
	OnSecret func(secret string)

	// sharedMapping also holds otherKeys, which are not the decoder's to read.
	sharedMapping Value
	otherKeys     []string
	// unfetched holds the paths of secrets that are empty only because they could not be had.
	unfetched map[string]bool
}

// listUnmarshaler is for a type that takes a list of texts as well as one.
type listUnmarshaler interface {
	UnmarshalList(items []string) error
}

var (
	valueType    = reflect.TypeFor[Value]()
	durationType = reflect.TypeFor[time.Duration]()
	textType     = reflect.TypeFor[encoding.TextUnmarshaler]()
)

// Decode reads value into what the pointer into points to. path names it in messages.
func (d *Decoder) Decode(path string, value Value, into any) {
	if !value.IsAbsent() {
		d.decode(path, value, reflect.ValueOf(into).Elem(), Field{})
	}
}

func (d *Decoder) errorf(path string, at Value, format string, args ...any) {
	if path != "" {
		format, args = "%s: "+format, append([]any{path}, args...)
	}
	d.Problems.Errorf(at.Position(), format, args...)
}

// Mismatch reports a value that is not what was expected.
func (d *Decoder) Mismatch(path string, found Value, expected string) {
	description := shape(found.node)
	if found.IsScalar() {
		text := []rune(d.Secrets.String(found.Text()))
		if len(text) > 60 {
			text = append(text[:60], '…')
		}
		description = strconv.Quote(string(text))
	}
	d.errorf(path, found, "expected %s, found %s", expected, description)
}

func isLeaf(t reflect.Type) bool {
	if reflect.PointerTo(t).Implements(textType) {
		return true
	}
	return !slices.Contains([]reflect.Kind{reflect.Struct, reflect.Slice, reflect.Map, reflect.Pointer}, t.Kind())
}

func (d *Decoder) decode(path string, value Value, into reflect.Value, field Field) {
	switch t := into.Type(); {
	case t == valueType:
		into.Set(reflect.ValueOf(value))
	case value.IsNull() && value.Source.Lenient && t.Kind() != reflect.Struct:
	case t.Kind() == reflect.Pointer:
		if into.IsNil() {
			into.Set(reflect.New(t.Elem()))
		}
		d.decode(path, value, into.Elem(), field)
	case isLeaf(t):
		d.leaf(path, value, into, field)
	case t.Kind() == reflect.Struct:
		d.structure(path, value, into)
	case t.Kind() == reflect.Slice:
		items := value.Items()
		into.Set(reflect.MakeSlice(t, len(items), len(items)))
		for i, item := range items {
			d.decode(path, item, into.Index(i), field)
		}
	default:
		d.mapping(path, value, into, field)
	}
}

func (d *Decoder) mapping(path string, value Value, into reflect.Value, field Field) {
	if !value.IsMapping() && !value.IsNull() {
		d.Mismatch(path, value, "a mapping")
	}
	if into.IsNil() {
		into.Set(reflect.MakeMap(into.Type()))
	}
	for _, entry := range value.Entries() {
		item := reflect.New(into.Type().Elem()).Elem()
		inner, itemField := d.enter(path, entry), field
		if field.As == "value" && mask.IsSecret(entry.Name, entry.Value.Text()) {
			itemField.As = "secret"
		}
		if !entry.Value.IsNull() || item.Kind() != reflect.String {
			d.decode(inner, entry.Value, item, itemField)
		}
		into.SetMapIndex(reflect.ValueOf(entry.Name).Convert(into.Type().Key()), item)
	}
}

func (d *Decoder) enter(path string, entry Entry) string {
	inner := strings.TrimPrefix(path+"."+entry.Name, ".")
	if d.Positions != nil {
		d.Positions[inner] = entry.Key.Position()
	}
	return inner
}

func (d *Decoder) structure(path string, value Value, into reflect.Value) {
	fields := Fields(into.Type())
	if source := into.FieldByName("Source"); source.IsValid() && source.Type() == reflect.TypeFor[diag.Position]() {
		source.Set(reflect.ValueOf(value.Position()))
	}
	short, hasShort := shortField(fields)
	before := d.Problems.Count(diag.Error)
	truth, isBoolean := booleans[value.Text()]
	given := map[string]bool{}
	switch {
	case value.IsMapping():
		for _, entry := range value.Entries() {
			at := slices.IndexFunc(fields, func(field Field) bool { return field.Name == entry.Name })
			if at < 0 {
				d.unknown(path, entry, into, d.keysBeside(value))
				continue
			}
			given[entry.Name] = !entry.Value.IsNull() && fields[at].Type.Kind() != reflect.String
			d.decode(d.enter(path, entry), entry.Value, into.FieldByIndex(fields[at].index), fields[at])
		}
	case value.IsNull(), isBoolean && truth && !slices.ContainsFunc(fields, func(f Field) bool { return f.Required }) && short.takesText():
	case hasShort:
		given[short.Name] = short.Type.Kind() != reflect.String
		d.decode(path, value, into.FieldByIndex(short.index), short)
	default:
		d.Mismatch(path, value, "a mapping")
	}
	if d.Partial || d.Problems.Count(diag.Error) > before {
		return // most likely the missing key is the misspelt one
	}
	for _, field := range fields {
		if field.Required && !given[field.Name] && into.FieldByIndex(field.index).IsZero() {
			d.errorf(path, value, "%q is missing or empty", field.Name)
		}
	}
}

// takesText is false for a short field to which "true" is a wrong value, not a bare request for the defaults.
func (f Field) takesText() bool {
	return f.Type == nil || f.Type.Kind() == reflect.String || f.Type.Kind() == reflect.Slice
}

func (d *Decoder) unknown(path string, entry Entry, into reflect.Value, beside []string) {
	if slices.Contains(beside, entry.Name) {
		return
	}

	known := append(Names(into.Interface()), beside...)
	where := ""
	if path == "" {
		known = append(known, d.AlsoKnown...)
	} else {
		where = " in " + path
	}
	hint := suggest.Hint(entry.Name, known)
	if path != "" && slices.Contains(d.AlsoKnown, entry.Name) {
		hint = "; it belongs on the step, beside " + strings.Split(path, ".")[0]
	} else if hint == "" && path != "" {
		hint = "; expected one of " + strings.Join(known, ", ")
	}
	d.Problems.Add(entry.Key.Source.Strictness(), entry.Key.Position(), "unknown key %.100q%s%s", entry.Name, where, hint)
}
