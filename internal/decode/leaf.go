package decode

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/smallfile"
	"github.com/seatrial/seatrial/internal/suggest"
)

const largestSecretFile = 1 << 20

var booleans = func() map[string]bool {
	words := map[string]bool{}
	for word, truth := range map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false} {
		for _, spelling := range []string{word, strings.ToUpper(word), strings.ToUpper(word[:1]) + word[1:]} {
			words[spelling] = truth
		}
	}
	return words
}()

func (d *Decoder) leaf(path string, value Value, into reflect.Value, field Field) {
	list, takesList := into.Addr().Interface().(listUnmarshaler)
	switch {
	case takesList && value.IsList():
		var items []string
		d.decode(path, value, reflect.ValueOf(&items).Elem(), Field{As: "shell"})
		if err := list.UnmarshalList(items); err != nil {
			d.errorf(path, value, "%v", err)
		}
		return
	case value.IsMapping() && (field.As == "secret" || field.As == "value"):
		into.SetString(d.fetchSecret(path, value))
		return
	case !value.IsScalar():
		d.Mismatch(path, value, expectation(into.Type(), field))
		return
	}
	text, known := value.Text(), true
	if strings.ContainsRune(text, 0) {
		d.errorf(path, value, "found a NUL character")
		return
	}
	// Selectors fill captured values themselves, as names and never as operators.
	if d.Expand != nil && field.As != "shell" && !takesList {
		text, known = d.Expand(text, value)
	}
	if !known {
		if into.Kind() == reflect.String {
			into.SetString(text)
		}
		return
	}
	if unmarshaler, ok := into.Addr().Interface().(encoding.TextUnmarshaler); ok {
		if err := unmarshaler.UnmarshalText([]byte(text)); err != nil && strings.HasPrefix(err.Error(), "netip.") {
			d.Mismatch(path, value, expectation(into.Type(), field))
		} else if err != nil {
			d.errorf(path, value, "%v", err)
		}
	} else if into.Kind() == reflect.String {
		into.SetString(d.text(path, value, text, field))
	} else if !setScalar(into, strings.TrimSpace(text), field) {
		d.Mismatch(path, value, expectation(into.Type(), field))
	}
}

func (d *Decoder) text(path string, value Value, text string, field Field) string {
	switch {
	case len(field.Enum) > 0 && !slices.Contains(field.Enum, text):
		for _, word := range field.Enum {
			// A template may have turned on into True.
			if a, isBoolean := booleans[word]; isBoolean {
				if b, also := booleans[text]; also && a == b {
					return word
				}
			}
		}
		d.errorf(path, value, "expected %s, found %.60q%s", strings.Join(field.Enum, " or "), d.Secrets.String(text), suggest.Hint(text, field.Enum))
	case field.As == "secret":
		d.addSecret(text)
	case field.As == "path" && text != "":
		return value.Source.Resolve(text)
	}
	return text
}

// Resolve makes a local path absolute, and keeps its final slash.
func (s *Source) Resolve(path string) string {
	resolved := path
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		resolved = home + path[1:]
	}
	if strings.Contains(path, "://") {
		return path
	}
	if !filepath.IsAbs(resolved) {
		resolved = filepath.Join(s.Dir, resolved)
	}
	if resolved = filepath.Clean(resolved); strings.HasSuffix(path, "/") && resolved != "/" {
		resolved += "/"
	}
	return resolved
}

// fetchSecret reads {env: NAME} or {file: PATH}. Where it cannot, the file is
// still sound, so `check` and `plan` work on a machine without the secrets.
func (d *Decoder) fetchSecret(path string, value Value) string {
	entries := value.Entries()
	if len(entries) != 1 || entries[0].Name != "env" && entries[0].Name != "file" || !entries[0].Value.IsScalar() {
		d.errorf(path, value, "expected text, {env: NAME} or {file: PATH}")
		return ""
	}
	name := entries[0].Value.Text()
	var secret string
	var err error
	if entries[0].Name == "file" {
		var content []byte
		content, err = smallfile.Read(value.Source.Resolve(name), largestSecretFile)
		secret = strings.TrimRight(strings.TrimPrefix(string(content), "\uFEFF"), "\r\n")
	} else if found, set := d.LookupEnv(name); set {
		secret = found
	} else {
		err = errors.New("the environment variable " + name + " is not set")
	}
	if err != nil && (d.Unneeded == nil || !d.Unneeded(path)) {
		d.Problems.Add(diag.BlocksRun, value.Position(), "%s: %v", path, err)
	}
	if err != nil {
		d.noteUnfetched(path)
	}
	d.addSecret(secret)
	return secret
}

func (d *Decoder) noteUnfetched(path string) {
	if d.unfetched == nil {
		d.unfetched = map[string]bool{}
	}

	d.unfetched[path] = true
}

func (d *Decoder) addSecret(secret string) {
	d.Secrets.Add(secret)

	if d.OnSecret != nil && secret != "" {
		d.OnSecret(secret)
	}
}

func setScalar(into reflect.Value, text string, field Field) bool {
	if into.Kind() == reflect.Bool {
		truth, ok := booleans[text]
		into.SetBool(truth)
		return ok
	}
	var number float64
	var err error
	switch {
	case into.Type() == durationType:
		var duration time.Duration
		if duration, err = ParseDuration(text); err != nil || field.Min != "" && duration == 0 {
			return false
		}
		into.SetInt(int64(duration))
		return true
	case field.As == "size":
		number, err = parseSize(text)
	default:
		number, err = strconv.ParseFloat(text, 64)
	}
	low, lowErr := strconv.ParseFloat(field.Min, 64)
	high, highErr := strconv.ParseFloat(field.Max, 64)
	switch {
	case err != nil || !(math.Abs(number) < 1<<53) || lowErr == nil && number < low || highErr == nil && number > high:
		return false
	case into.CanFloat():
		into.SetFloat(number)
	case number != math.Trunc(number):
		return false
	case into.CanInt() && !into.OverflowInt(int64(number)):
		into.SetInt(int64(number))
	case into.CanUint() && number >= 0 && !into.OverflowUint(uint64(number)):
		into.SetUint(uint64(number))
	default:
		return false
	}
	return true
}

// ParseDuration reads seconds, or units as in 1h30m.
func ParseDuration(text string) (time.Duration, error) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	duration, err := time.ParseDuration(text)
	if err == nil && duration < 0 {
		err = errors.New("a duration cannot be negative")
	}
	return duration, err
}

var sizePattern = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(?:([KMGT])(i?)(B?))?$`)

func parseSize(text string) (float64, error) {
	match := sizePattern.FindStringSubmatch(text)
	if match == nil {
		return 0, errors.New("not a size")
	}
	number, err := strconv.ParseFloat(match[1], 64)
	base := 1024.0
	if match[3] == "" && match[4] != "" {
		base = 1000
	}
	return math.Round(number * math.Pow(base, float64(strings.Index(" KMGT", cmp.Or(match[2], "M"))))), err
}

func expectation(t reflect.Type, field Field) string {
	number := "a whole number"
	switch {
	case t == durationType && field.Min != "":
		return "a duration above 0, in seconds or as 90s, 10m, 1h30m"
	case t == durationType:
		return "a duration, in seconds or as 90s, 10m, 1h30m"
	case field.As == "size":
		return "a size such as 512MiB or 4GiB"
	case t.String() == "netip.Prefix":
		return "a subnet such as 192.0.2.0/24"
	case t.String() == "netip.Addr":
		return "an address such as 192.0.2.10"
	case len(field.Enum) > 0:
		return strings.Join(field.Enum, " or ")
	case t.Kind() == reflect.String || reflect.PointerTo(t).Implements(textType):
		return "text"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.Float64:
		number = "a number"
	}
	switch {
	case field.Min != "" && field.Min == field.Max:
		return field.Min
	case field.Min != "" && field.Max != "":
		return fmt.Sprintf("%s from %s to %s", number, field.Min, field.Max)
	case field.Min != "":
		return number + " of at least " + field.Min
	default:
		return number
	}
}
