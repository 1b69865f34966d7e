// Package manifest reads Kubernetes objects, and keeps the line of each field for messages.
package manifest

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/decode"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/smallfile"
)

const largestFile = 64 << 20

// Read returns the objects in a file, a folder or the matches of a glob. Finding none is a problem.
func Read(pattern string, recursive bool, problems *diag.List) []kube.Object {
	before := problems.Count(diag.Error)
	paths := []string{pattern}
	if _, err := os.Stat(pattern); err != nil {
		matches, _ := filepath.Glob(pattern)
		if matches = slices.DeleteFunc(matches, hidden); len(matches) > 0 {
			paths = matches
		}
	}
	var objects []kube.Object
	for _, path := range paths {
		for _, file := range filesIn(path, recursive, problems) {
			objects = append(objects, readFile(file, problems)...)
		}
	}
	if len(objects) == 0 && problems.Count(diag.Error) == before {
		hint := ""
		if info, err := os.Stat(pattern); err == nil && info.IsDir() {
			hint = "; of a folder the *.yaml, *.yml and *.json are read, and subfolders with recursive: true"
		}
		problems.Errorf(diag.Position{File: pattern}, "expected Kubernetes objects, found none%s", hint)
	}
	return objects
}

// hidden entries are left out, since among them are editors' locks and macOS's ._ files.
func hidden(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") }

func filesIn(path string, recursive bool, problems *diag.List) []string {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		unreadable(path, err, problems)
	}
	var files []string
	for _, entry := range entries {
		inner := filepath.Join(path, entry.Name())
		switch {
		case hidden(inner):
		case entry.IsDir() && recursive:
			files = append(files, filesIn(inner, true, problems)...)
		case !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(inner))):
			files = append(files, inner)
		}
	}
	return files
}

func unreadable(path string, err error, problems *diag.List) {
	at := diag.Position{File: path}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	} else if encoding, ok := errors.AsType[*smallfile.EncodingError](err); ok {
		at.Line = encoding.Line
	}
	problems.Errorf(at, "%v", err)
}

var (
	separator = regexp.MustCompile(`^(---|\.\.\.)(\s|$)`)
	// The parser quotes what follows a * or a !, and that may be a password.
	quotesValue = regexp.MustCompile(`(unknown anchor|unknown YAML tag|the alias) [^\s;]+`)
)

var runTogether = regexp.MustCompile(`^duplicate key "(apiVersion|kind|metadata)"`)

// startsLine reports whether the line of this number is not indented.
func startsLine(lines []string, number int) bool {
	return number >= 1 && number <= len(lines) && !strings.HasPrefix(lines[number-1], " ")
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// asYAML rewrites the escapes of JSON that YAML lacks, such as the surrogate pairs that Python writes.
func asYAML(text string) string {
	if !json.Valid([]byte(text)) {
		return text
	}
	return jsonString.ReplaceAllStringFunc(text, func(literal string) string {
		var value string
		_ = json.Unmarshal([]byte(literal), &value) // the whole is valid
		return strconv.Quote(value)
	})
}

func readFile(path string, problems *diag.List) []kube.Object {
	text, err := smallfile.Text(path, largestFile)
	if err != nil {
		unreadable(path, err, problems)
		return nil
	}
	var objects []kube.Object
	var document strings.Builder
	lines := slices.Collect(strings.Lines(asYAML(text)))
	// Charts often repeat a key. As for kubectl, the last one wins.
	newSource := func() *decode.Source { return &decode.Source{File: path, Lenient: true} }
	source := newSource()
	flush := func() {
		var syntax diag.List
		value, ok := decode.Parse(document.String(), source, &decode.Budget{}, &syntax)
		for _, problem := range syntax.All() {
			// Two objects with no --- between them repeat these keys, and the first would be lost.
			if runTogether.MatchString(problem.Message) && startsLine(lines, problem.Line) {
				problem.Severity = diag.Error
				ok = false
			}
			problems.Add(problem.Severity, problem.Position, "%s", quotesValue.ReplaceAllString(problem.Message, "$1"))
		}
		if ok && !value.IsNull() && syntax.Err() == nil {
			objects = append(objects, reader{problems: problems}.objects(value)...)
		}
		document.Reset()
		source = newSource()
	}
	number, begun := 0, false
	for _, line := range lines {
		number++
		if separator.MatchString(line) {
			flush()
			line, begun = strings.TrimLeft(line[len("---"):], " \t"), false
		}
		if !begun && strings.HasPrefix(line, "%YAML") {
			line = "\n"
		}
		trimmed := strings.TrimSpace(line)
		begun = begun || trimmed != "" && trimmed[0] != '#'
		document.WriteString(line)
		source.Lines = append(source.Lines, diag.Position{File: path, Line: number})
	}
	flush()
	return objects
}
