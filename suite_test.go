package seatrial_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial"
	"github.com/seatrial/seatrial/runner"
)

func suiteScenario(check string) string {
	return "version: 1\nunderlay: {driver: local, hosts: [a]}\nverify: [{cmd: '" + check + "', hosts: a}]\n"
}

// writeSuite puts files in the folder "suite" of a new working folder.
func writeSuite(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	t.Setenv("SEATRIAL_HOME", t.TempDir())

	for name, text := range files {
		path := filepath.Join("suite", name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
}

func TestEveryFileOfAFolderIsRunOrNamed(t *testing.T) {
	good := suiteScenario("true")
	run := map[string]string{
		"plain.yml":     good + "steps: [{include: part.yaml}]\n",
		"capital.YAML":  good,
		"indented.yaml": "  " + strings.ReplaceAll(good, "\n", "\n  "),
		"tabs.yaml":     "\t" + strings.ReplaceAll(good, "\n", "\n\t"),
		"flow.yaml":     `{"version": 1, "underlay": {"driver": "local", "hosts": ["a"]}, "verify": [{"cmd": "true", "hosts": "a"}]}`,
		"template.yaml": `{% include "base.j2" %}`,
		"misspelt.yaml": strings.Replace(good, "verify", "verfy", 1),
		"binary.yaml":   "\xff",
		"one.FEATURE":   "Feature: F\nScenario: S\nGiven the lab deployed by \"deploy.yaml\"\nWhen I run \"true\" on \"a\"\n",
	}
	named := map[string]string{
		"part.yaml":      "as a part of another",
		"deploy.yaml":    "as a part of another",
		"base.j2":        "does not end in",
		"old.yaml.bak":   "does not end in",
		".off/odd.yaml":  "hidden folders",
		"manifest.yaml":  "no steps or verify",
		"policy.yaml":    "no steps or verify",
		"list.yaml":      "no steps or verify",
		"files/tool.sh":  "neither YAML",
		"linked":         "links to folders",
		"earlier-result": "results of a run",
	}

	files := map[string]string{
		"part.yaml": "steps: [{cmd: 'true', hosts: a}]\n", "deploy.yaml": good, "base.j2": good, "old.yaml.bak": good, ".off/odd.yaml": good,
		"manifest.yaml": "kind: Task\nspec:\n  steps: [{name: '{{ .Values.name }}'}]\n", "policy.yaml": "version: 1\nrequire: [{scenario: s}]\n",
		"list.yaml": "- {cmd: uptime, node_name: a}\n", "files/tool.sh": "true\n", "earlier-result/events.jsonl": "", "earlier-result/result.json": `{"steps": []}`,
	}
	var want []string
	for name, text := range run {
		files[name] = text
		want = append(want, filepath.Join("suite", name))
	}
	writeSuite(t, files)
	require.NoError(t, os.Symlink(".", "suite/linked"))

	suite, err := seatrial.Builtin().PrepareSuite(runner.Input{Files: []string{"suite"}}, runner.ToCheck)
	require.NoError(t, err)

	var found []string
	for _, entry := range suite.Entries {
		found = append(found, entry.Files...)
	}
	assert.ElementsMatch(t, want, found)

	assert.NotContains(t, strings.Join(suite.LeftOut, "\n"), "result.json")
	for name, why := range named {
		assert.Regexp(t, why+".* suite/"+name, strings.Join(suite.LeftOut, "\n"))
	}
}

func TestRunSuiteFailsIfAnyRunDoes(t *testing.T) {
	writeSuite(t, map[string]string{"a.yaml": suiteScenario("true"), "b.yaml": suiteScenario("false"), "notes.txt": ""})
	options := seatrial.SuiteOptions{Options: seatrial.Options{Out: "out", Keep: "never"}, Jobs: 2}

	result, err := seatrial.RunSuite(t.Context(), []string{"suite"}, options)
	require.ErrorContains(t, err, "b: failed")
	require.Len(t, result.Runs, 2)
	assert.NoError(t, result.Runs[0].Err)
	assert.EqualValues(t, "failed", result.Runs[1].Result.Status)
	assert.FileExists(t, filepath.Join(result.Runs[1].Dir, "result.json"))
	assert.Contains(t, result.LeftOut[0], "notes.txt")

	options.Shard = 1
	options.Shards = 2
	result, err = seatrial.RunSuite(t.Context(), []string{"suite"}, options)
	require.NoError(t, err)
	assert.Len(t, result.Runs, 1)
}

func TestASuiteThatRanNothingIsNoPass(t *testing.T) {
	writeSuite(t, map[string]string{"good/a.yaml": suiteScenario("true"), "bad.yaml": "steps: [{comd: x}]\n", "empty/notes.txt": ""})
	options := seatrial.SuiteOptions{Options: seatrial.Options{Out: "out"}}

	for _, paths := range [][]string{nil, {"suite"}, {"suite/empty"}, {"missing.yaml"}} {
		_, err := seatrial.RunSuite(t.Context(), paths, options)
		assert.Error(t, err, paths)
	}

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := seatrial.RunSuite(ended, []string{"suite/good"}, options)
	assert.ErrorIs(t, err, context.Canceled)

	options.Shard = 2
	_, err = seatrial.RunSuite(t.Context(), []string{"suite/good"}, options)
	assert.ErrorContains(t, err, "shard")

	assert.NoDirExists(t, "out")
}
