package seatrial_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/seatrial/seatrial"
	"github.com/seatrial/seatrial/runner"
)

func TestImportsPointOneWay(t *testing.T) {
	const module = "github.com/seatrial/seatrial"
	below := []string{"internal", "scenarios", "underlay", "steps", "reports", "runner"}
	allowed := map[string][]string{
		"internal": below[:1], "scenarios": below[:2], "underlay": below[:3], "steps": below[:4],
		"reports": {"internal", "reports"}, "runner": below, "": below, "cmd": append(slices.Clone(below), "", "cmd"),
	}
	files := 0
	require.NoError(t, filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		root, _, nested := strings.Cut(path, "/")
		if err != nil || entry.IsDir() && (strings.HasPrefix(path, ".") && path != "." || path == "fixtures") {
			return cmp.Or(err, filepath.SkipDir)
		}
		if !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return nil
		}
		if files++; !nested {
			root = ""
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		require.NoError(t, err)
		for _, imported := range file.Imports {
			if inner, own := strings.CutPrefix(strings.Trim(imported.Path.Value, `"`), module); own {
				target, _, _ := strings.Cut(strings.TrimPrefix(inner, "/"), "/")
				assert.Contains(t, allowed[root], target, "%s imports %s", path, imported.Path.Value)
			}
		}
		return nil
	}))
	assert.Greater(t, files, 50)
}

func compileSchema(t *testing.T) func(text string) error {
	t.Helper()
	viaJSON := func(value any) any {
		data, err := json.Marshal(value)
		require.NoError(t, err)
		value, err = jsonschema.UnmarshalJSON(bytes.NewReader(data))
		require.NoError(t, err)
		return value
	}
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("scenario.json", viaJSON(seatrial.Builtin().Schema())))
	schema, err := compiler.Compile("scenario.json")
	require.NoError(t, err)
	return func(text string) error {
		var value any
		require.NoError(t, yaml.Unmarshal([]byte(text), &value))
		return schema.Validate(viaJSON(value))
	}
}

// sound checks a file against the planner and the schema alike.
func sound(t *testing.T, validate func(string) error, path string) {
	t.Helper()
	input := runner.Input{Files: []string{path}}
	require.NoError(t, seatrial.Builtin().Prepare(input, runner.ToShow).Problems.Err())
	text, plan := seatrial.Builtin().Render(input)
	require.NoError(t, plan.Problems.Err())
	assert.NoError(t, validate(strings.ReplaceAll(text, "***", "hidden")))
}

// withSharedFiles copies an example, with the files that it takes from others, and returns the copy of its scenario.
func withSharedFiles(t *testing.T, scenario string) string {
	t.Helper()

	dir := t.TempDir()
	example := filepath.Dir(scenario)
	require.NoError(t, os.CopyFS(dir, os.DirFS(example)))

	shared, _ := os.ReadFile(filepath.Join(example, "shared.txt"))

	for source := range strings.FieldsSeq(string(shared)) {
		content, err := os.ReadFile(filepath.Join(example, "..", source))
		require.NoError(t, err)

		_, path, _ := strings.Cut(source, "/")
		path = filepath.Join(dir, path)

		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, content, 0o644))
	}

	return filepath.Join(dir, filepath.Base(scenario))
}

func write(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "scenario.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func TestEveryExampleIsSound(t *testing.T) {
	validate := compileSchema(t)
	for _, kind := range seatrial.Builtin().Kinds {
		assert.NotEmpty(t, kind.Sentences, "%s has no sentence", kind.Key)
		t.Run(kind.Key, func(t *testing.T) {
			sound(t, validate, write(t, "kubernetes: {hosts: ctl01}\nsteps:\n"+kind.Example))
		})
	}
	shipped, _ := filepath.Glob("scenarios/examples/*/scenario.yaml")
	require.NotEmpty(t, shipped)
	for _, path := range shipped {
		t.Run(path, func(t *testing.T) { sound(t, validate, withSharedFiles(t, path)) })
	}
	for _, page := range []string{"README.md", "docs/format.md"} {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		blocks := regexp.MustCompile("(?s)```yaml\n(version: 1\n.*?)```").FindAllSubmatch(text, -1)
		require.NotEmpty(t, blocks, page)
		for _, block := range blocks {
			t.Run(page, func(t *testing.T) { sound(t, validate, write(t, string(block[1]))) })
		}
	}
}

func TestSchemaRefusesMistakes(t *testing.T) {
	validate := compileSchema(t)
	for _, text := range []string{
		"step: []", "steps: [{cmd: a, retyr: 2}]", "steps: [{hosts: all}]", "steps: [{cmd: a, retry: {count: 0}}]",
		"steps: [{cmd: a, timeout: soon}]", "steps: [{cmd: a, reboot: true}]", "underlay: {hosts: [{name: a, ssh: {host_key: loose}}]}",
	} {
		assert.Error(t, validate(text), text)
	}
}

func TestDocsLinkToPagesThatExist(t *testing.T) {
	pages, _ := filepath.Glob("docs/*.md")
	readme, err := os.ReadFile("README.md")
	require.NoError(t, err)
	for _, page := range append(pages, "README.md") {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, link := range regexp.MustCompile(`\]\(([\w./-]+\.(?:md|png))`).FindAllSubmatch(text, -1) {
			assert.FileExists(t, filepath.Join(filepath.Dir(page), string(link[1])), "a link in %s", page)
		}
		assert.True(t, page == "README.md" || bytes.Contains(readme, []byte(page)), "the README does not list %s", page)
	}
}
