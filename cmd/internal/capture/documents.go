package capture

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/seatrial/seatrial/cmd/internal/yamlerror"
	"github.com/seatrial/seatrial/internal/smallfile"
)

const largestFile = 256 << 20

// document is one JSON object of a file.
type document struct {
	at string
	// before is the text between the last object and this one.
	before string
	data   json.RawMessage
}

var (
	firstObject = regexp.MustCompile(`\A\s*\{|(?m)^\{`)
	nextObject  = regexp.MustCompile(`(?m)^[ \t]*\{`)
)

// readWith reads a file whose kind is known.
func readWith(parse func(path, text string) (Source, error), path string) (Source, error) {
	text, err := smallfile.Text(path, largestFile)
	if bad, ok := errors.AsType[*smallfile.EncodingError](err); ok {
		return Source{}, fmt.Errorf("%s:%d: %w", path, bad.Line, err)
	} else if _, named := errors.AsType[*fs.PathError](err); named {
		return Source{}, err
	} else if err != nil {
		return Source{}, fmt.Errorf("%s: %w", path, err)
	}

	return parse(path, text)
}

// documents reads a file of JSON or YAML objects. Around JSON there may be other lines, as a terminal or Salt leaves them.
func documents(path, text string) ([]document, error) {
	if !firstObject.MatchString(text) {
		return yamlDocuments(path, text)
	}

	return jsonDocuments(path, text, firstObject, nextObject)
}

// jsonDocuments reads a value at each match of first and then of further, which end with its opening bracket.
func jsonDocuments(path, text string, first, further *regexp.Regexp) ([]document, error) {
	var found []document
	start := first.FindStringIndex(text)
	for done, line := 0, 1; start != nil; start = further.FindStringIndex(text[done:]) {
		before := text[done : done+start[1]-1]
		line += strings.Count(before, "\n")
		done += len(before)
		next := document{at: fmt.Sprintf("%s:%d", path, line), before: before}
		decoder := json.NewDecoder(strings.NewReader(text[done:]))
		if err := decoder.Decode(&next.data); err != nil {
			broken := len(text)
			if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
				broken = done + int(syntax.Offset) - 1
			}
			return nil, fmt.Errorf("%s:%d: expected JSON: %w", path, line+strings.Count(text[done:broken], "\n"), err)
		}
		found, done, line = append(found, next), done+len(next.data), line+strings.Count(string(next.data), "\n")
	}
	return found, nil
}

func yamlDocuments(path, text string) ([]document, error) {
	var found []document
	for reader, line := yaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text))), 1; ; {
		part, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return found, nil
		}
		next := document{at: fmt.Sprintf("%s:%d", path, line)}
		if err == nil {
			// With the lines before it, an error counts from the top of the file.
			next.data, err = yaml.ToJSON(append([]byte(strings.Repeat("\n", line-1)), part...))
		}
		if err != nil {
			return nil, fmt.Errorf("%s: expected JSON or YAML: %s", path, yamlerror.Text(err))
		}
		if line += strings.Count(string(part), "\n") + 1; string(next.data) != "null" {
			found = append(found, next)
		}
	}
}

// misread words an error of encoding/json without Go's types.
func misread(err error) string {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return strings.TrimSuffix("found a JSON "+wrong.Value+" at "+wrong.Field, " at ")
	}
	return err.Error()
}

// textOf returns a JSON text or number as text, and "" for anything else.
func textOf(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	default:
		return ""
	}
}
