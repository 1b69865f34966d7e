package scenarios_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/scenarios"
)

// loadWith loads s.yaml among other files. It returns the commands of all steps, and the problems without their folder.
func loadWith(t *testing.T, files map[string]string, vars ...string) (commands, problems string) {
	dir := t.TempDir()
	options := scenarios.Options{Vars: vars, Problems: &diag.List{}}

	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}

	if files["vars.yaml"] != "" {
		options.VarFiles = []string{filepath.Join(dir, "vars.yaml")}
	}

	if scenario := scenarios.Load([]string{filepath.Join(dir, "s.yaml")}, options); scenario != nil {
		commands = strings.Join(commandsOf(scenario.Steps), "; ")
	}

	return commands, strings.ReplaceAll(options.Problems.Error(), dir+"/", "")
}

func commandsOf(steps []scenarios.Step) []string {
	var commands []string

	for _, step := range steps {
		if step.Group {
			commands = append(commands, commandsOf(step.Steps)...)
		} else {
			commands = append(commands, step.Action.Get("cmd").Text())
		}
	}

	return commands
}

func TestAParamGivesAValueItsType(t *testing.T) {
	for _, test := range []struct{ param, given, want, problem string }{
		{param: "{default: false}", want: "false"},
		{param: "{default: true}", given: "x=false", want: "false"},
		{param: "true", given: "x=no", want: "false"},
		{param: "false", given: "x=maybe", problem: `s.yaml:1: --var x: expected true or false, found "maybe"`},
		{param: "false", given: "x=", problem: `s.yaml:1: --var x: expected true or false, found ""`},
		{param: "3", given: "x=010", want: "10"},
		{param: "3", given: "x=1.5", problem: `s.yaml:1: --var x: expected a whole number, found "1.5"`},
		{param: "{default: {v: '1.0'}}", given: "x={v: 2.0}", problem: `s.yaml:1: --var x: v: expected text, found the number 2; put it in quotes`},
		{param: "0.5", given: "x=2", want: "2.0"},
		{param: "'1.0'", given: "x=2.10", want: `"2.10"`},
		{param: "{type: text, default: 2.10}", want: `"2.10"`},
		{param: "[a]", given: "x=b, c", want: `["b", "c"]`},
		{param: "[a]", given: "x=[1, 2]", want: "[1, 2]"},
		{param: "[a]", given: "x=", want: "[]"},
		{param: "{default: {on: true, size: 1}}", given: "x.on=false", want: `{"on": false, "size": 1}`},
		{param: "{default: null}", want: "null"},
		{param: "{required: true}", given: "x=7", want: `"7"`},
		{param: "{required: true, type: integer}", given: "x=7", want: "7"},
		{param: "{required: true, doc: The build.}", problem: "s.yaml:1: s.yaml needs a value for x (The build); give it with --var x=VALUE"},
		{param: "{required: true}", given: "x=", problem: "s.yaml:1: s.yaml needs a value for x; give it with --var x=VALUE"},
		{param: "{default: a, choices: [a, b]}", given: "x=c", problem: `s.yaml:1: --var x: expected one of a, b, found "c"`},
		{param: "{required: true, default: 1}", problem: "s.yaml:1: params.x: expected required or a default, found both"},
		{param: "{defaullt: 1}", problem: `s.yaml:1: unknown key "defaullt" in params.x; did you mean "default"?`},
		{param: "required", problem: `s.yaml:1: params.x: "required" would be its default; for a key, write as in {required: true}, with a plain space after the colon`},
		{param: "'{{ y }}'", problem: "s.yaml:1: params is read before the file is rendered, so expected plain YAML, found a template"},
	} {
		var vars []string
		if test.given != "" {
			vars = []string{test.given}
		}

		commands, problems := loadWith(t, map[string]string{"s.yaml": "params: {x: " + test.param + " }\nsteps: [{cmd: '{{ x | tojson }}'}]"}, vars...)

		assert.Equal(t, test.problem, problems, "%+v", test)
		assert.Equal(t, test.want, commands, "%+v", test)
	}
}

func TestValuesMeetTheFilesThatTakeThem(t *testing.T) {
	const (
		declaring = "params:\n  version: {default: '1.0'}\nsteps: [{cmd: 'v{{ version }}'}]"
		reading   = "steps: [{cmd: 'v{{ version | default(1) }}'}]"
	)

	type files = map[string]string

	for name, test := range map[string]struct {
		files                files
		given, want, problem string
	}{
		"an undeclared flag": {
			files: files{"s.yaml": declaring}, given: "versionn=2", want: "v1.0",
			problem: `s.yaml:2: --var versionn: s.yaml has no such param; did you mean "version"?`,
		},
		"an undeclared key of a file": {
			files: files{"s.yaml": declaring, "vars.yaml": "version: 2.5\nzone: x"}, want: "v2.5",
			problem: "vars.yaml:2: --vars zone: s.yaml has no such param; it has version",
		},
		"an undeclared key of an include": {
			files:   files{"s.yaml": "steps:\n- include: i.yaml\n  vars: {versionn: '2.0'}", "i.yaml": declaring},
			problem: `s.yaml:3: vars versionn: i.yaml has no such param; did you mean "version"?`,
		},
		"an include's missing value": {
			files:   files{"s.yaml": "steps:\n- include: i.yaml", "i.yaml": "params: {n: {required: true}}\nsteps: []"},
			problem: "s.yaml:2: i.yaml needs a value for n; give it with vars: {n: VALUE}",
		},
		"the nearest value wins": {
			files: files{"s.yaml": "steps: [{include: i.yaml, vars: {version: 3}}, {include: i.yaml}]", "i.yaml": declaring},
			given: "version=2", want: "v3; v2",
		},
		"a default stays in its include": {
			files: files{"s.yaml": "steps: [{include: i.yaml}, {include: j.yaml}]", "i.yaml": declaring, "j.yaml": reading}, want: "v1.0; v1",
		},
		"what the underlay reads needs no declaring": {
			files: files{"s.yaml": "underlay: u.yaml\n" + declaring, "u.yaml": "hosts: [{{ first }}]"}, given: "first=a", want: "v1.0",
		},
		"config needs no declaring": {files: files{"s.yaml": declaring}, given: "config.x=1", want: "v1.0"},
		"an unread flag": {
			files: files{"s.yaml": reading}, given: "versionn=2", want: "v1",
			problem: `s.yaml:1: warning: --var versionn has no effect, since no template that was rendered reads it; did you mean "version"?`,
		},
		"an unread key of an include": {
			files: files{"s.yaml": "steps:\n- {include: i.yaml, vars: {versionn: 2}}", "i.yaml": reading}, want: "v1",
			problem: `s.yaml:2: warning: vars versionn has no effect, since no template that was rendered reads it; did you mean "version"?`,
		},
		"a flag that set replaces": {
			files: files{"s.yaml": "{% set version = 5 %}\n" + reading}, given: "version=2", want: "v5",
			problem: "s.yaml:1: warning: --var version has no effect, since no template that was rendered reads it",
		},
		"a flag that vars replaces": {
			files: files{"s.yaml": "steps: [{include: i.yaml, vars: {version: 3}}]", "i.yaml": reading}, given: "version=2", want: "v3",
			problem: "s.yaml:1: warning: --var version has no effect, since no template that was rendered reads it",
		},
		"read further down": {
			files: files{"s.yaml": "steps: [{include: i.yaml, vars: {version: 3}}]", "i.yaml": "- include: j.yaml", "j.yaml": reading}, want: "v3",
		},
		"read in a branch not taken": {files: files{"s.yaml": "{% if false %}{{ x }}{% endif %}\n" + reading}, given: "x=1", want: "v1"},
		"read on its way to set":     {files: files{"s.yaml": "{% set version = version or 5 %}\n" + reading}, given: "version=2", want: "v2"},
		"read by a macro": {
			files: files{"s.yaml": "{% import 'm.j2' as m %}\n" + reading, "m.j2": "{% macro f() %}{{ x }}{% endmacro %}"}, given: "x=1", want: "v1",
		},
		"a shared file of values": {files: files{"s.yaml": reading, "vars.yaml": "zone: x"}, want: "v1"},
		"params in a comment or a macro": {
			files: files{"s.yaml": "{#\nparams: {a: 1}\n#}{% macro f() %}\nparams: {{ b }}\n{% endmacro %}\n" + reading}, given: "version=2", want: "v2",
		},
		"params under a condition": {
			files: files{"s.yaml": "params:\n  a: 1\n{% if true %}\n  b: 2\n{% endif %}\nsteps: []"},
			problem: "s.yaml:1: params is read before the file is rendered, so it must start its line, " +
				"and no template may add to it or leave it out",
		},
		"an error two includes down": {
			files:   files{"s.yaml": "steps:\n- include: i.yaml", "i.yaml": "steps:\n\n- include: j.yaml", "j.yaml": "{{ 1 + }}"},
			problem: "(included at i.yaml:3, from s.yaml:2)",
		},
	} {
		t.Run(name, func(t *testing.T) {
			commands, problems := loadWith(t, test.files, strings.Fields(test.given)...)

			assert.Equal(t, test.want, commands)
			assert.Equal(t, test.problem == "", problems == "", problems)
			assert.Contains(t, problems, test.problem)
		})
	}
}

func TestASecretParamIsNotQuoted(t *testing.T) {
	_, problems := loadWith(t, map[string]string{"s.yaml": "params: {pin: 1}\nsecrets: [pin]\nsteps: []"}, "pin=hunter2")

	assert.Equal(t, `s.yaml:1: --var pin: expected a whole number, found "***"`, problems)
}
