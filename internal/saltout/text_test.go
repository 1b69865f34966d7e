package saltout

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func judged(script, output string) (failure string, warnings []string) {
	judge := For(script)
	judge.Functions = !RunsStates(script)

	for line := range strings.SplitSeq(output, "\n") {
		if why := judge.Line([]byte(line), true); why != "" {
			return why, nil
		}
	}

	return judge.End(), judge.Warnings()
}

func indented(by, text string) string {
	return by + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+by) + "\n"
}

func summary(failed int) string {
	return fmt.Sprintf("\nSummary for db1\n------------\nSucceeded: 1\nFailed:    %d\n------------\nTotal states run:     2\n", failed)
}

func state(result, comment, changes string) string {
	return "----------\n          ID: probe\n    Function: cmd.run\n      Result: " + result + "\n     Comment: " + comment +
		"\n     Changes:\n" + indented(strings.Repeat(" ", detailIndent), changes)
}

func TestAnswersAndStates(t *testing.T) {
	const (
		states   = "salt '*' state.apply"
		commands = "salt '*' cmd.run x"
		function = "salt '*' pkg.install x"
		onBoth   = "Executing run on ['db1', 'web1']\n\n"
		good     = "retcode:\n    0\n"
		alarming = "Failed: 3\nResult: False\n      Result: False\nMinion did not return\nretcode:\n    1\n"
	)

	for name, test := range map[string]struct{ script, output, failure, warning string }{
		"words in changes":      {script: states, output: "db1:\n" + state("True", "No matching sls found", alarming) + summary(0)},
		"a state after changes": {script: states, output: "db1:\n" + state("True", "", alarming) + state("False", "", ""), failure: "Result: False"},
		"a minion after them":   {script: states, output: "db1:\n" + state("True", "", alarming) + "web1:\n    Minion did not return.", failure: "web1: Minion did not"},
		"a summary after them":  {script: states, output: "db1:\n" + state("True", "", alarming) + summary(1), failure: "Failed:    1"},
		"allow_fail":            {script: states, output: "m:\n" + state("True", "", summary(1)) + summary(0), warning: "allow_fail"},
		"words of a command":    {script: commands, output: "db1:\n    Failed: 3\n    Result: False\n    retcode:\n        1\n"},
		"a count in a sentence": {script: states, output: "Tried: 3, Failed: 1\n" + summary(0)},
		"salt-call in cmd.run":  {script: commands, output: "db1:\n" + indented("    ", summary(1)), failure: "db1: a summary"},
		"behind a time stamp":   {script: states, output: indented("12:00:01 ", summary(2)), failure: "a summary"},

		"died in a batch":      {script: states, output: onBoth + good + "db1:\n" + summary(0) + "web1:\n    ----------\n", failure: "web1: did not answer"},
		"died first":           {script: function, output: onBoth + "db1:\n    ----------\n" + good + "web1:\n    True\n", failure: "db1: did not answer"},
		"nothing to install":   {script: function, output: onBoth + "db1:\n    ----------\n" + good + good + "web1:\n    ----------\n"},
		"empty, with no batch": {script: function, output: onBoth + "db1:\n    1\n" + good + good + "web1:\n    1\ndb1:\n    ----------\n"},
		"retcode after":        {script: commands, output: onBoth + "db1:\n    x\njid:\n    7\nretcode:\n    3\n" + good + "web1:\n", failure: "db1: retcode 3"},
		"retcode before":       {script: commands, output: onBoth + "db1:\n" + good + "retcode:\n    -9\nweb1:\n", failure: "web1: retcode -9"},
		"run_all":              {script: commands, output: "db1:\n    ----------\n    pid:\n        7\n    retcode:\n        2\n", failure: "db1: retcode 2"},
		"ignore_retcode":       {script: commands + " ignore_retcode=True", output: "db1:\n    ----------\n    retcode:\n        2\n"},

		"no function":       {script: function, output: "db1:\n    'pkg.instal' is not available.", failure: "db1: 'pkg.instal'"},
		"no runner":         {script: function, output: "'job.list' is not available.", failure: "job.list"},
		"no module, as txt": {script: function, output: "db1: 'lvm' __virtual__ returned False: no lvm", failure: "lvm"},
		"other software":    {script: function, output: "E: Package 'x' is not available\nPackage 'x' is not available, but"},
		"exception":         {script: function, output: "db1:\n    The minion function caused an exception: x", failure: "db1: The minion"},
		"module's error":    {script: function, output: "db1:\n    ERROR: no such package", failure: "db1: ERROR"},
		"never started":     {script: commands, output: "db1:\n    ERROR: User 'x' is not available", failure: "db1: ERROR"},
		"printed ERROR":     {script: commands, output: "db1:\n    ERROR: from a log", warning: "db1 answered: ERROR"},
		"killed":            {script: commands, output: "db1:\n    a\n    b : Timed out after 5 seconds", failure: "db1: b : Timed out"},
		"broken pillar":     {script: function, output: "db1:\n    ----------\n    _errors:\n        - x", failure: "_errors"},
		"false":             {script: function, output: "db1:\n[WARNING ] x\n    False", warning: "db1 answered False"},
		"salt-call's log":   {script: commands, output: "[ERROR   ] Command 'x' failed with return code: 3\nlocal:", warning: "return code: 3"},
		"an unless":         {script: states, output: "[ERROR   ] Command 'x' failed with return code: 3\nlocal:\n" + summary(0)},

		"YAML":               {script: states, output: "db1:\n  a_|-b_|-c_|-d:\n    result: true\n  e_|-f_|-g_|-h:\n    name: x\n    result: false", failure: "db1: a state"},
		"YAML with long key": {script: states, output: "db1:\n  ? a_|-b_|-c\n    c_|-d\n  : __id__: b\n    result: false", failure: "db1: a state"},
		"YAML's changes":     {script: states, output: "db1:\n  a_|-b_|-c_|-d:\n    changes:\n      result: false\n    comment: Data failed to compile\n    result: true"},
		"YAML's dead minion": {script: states, output: "db1:\n  a_|-b_|-c_|-d:\n    result: true\nweb1: Minion did not return.", failure: "web1: Minion"},
		"nested":             {script: states, output: "db1:\n    a_|-b_|-c_|-d:\n        ----------\n        result:\n            False", failure: "db1: a state"},

		"JSON's changes":      {script: states, output: `{"a": {"x_|-y": {"result": true, "comment": "is running as PID 7", "changes": {"p": {"result": false, "comment": ""}}}}}`},
		"JSON's dead minion":  {script: function, output: `{"a": "Minion did not return. [No response]"}`, failure: "a: Minion did not"},
		"JSON of salt-api":    {script: states, output: `{"return": [{"a": {"x_|-y": {"result": false}}}]}`, failure: "state x_|-y failed"},
		"JSON of a batch":     {script: commands, output: onBoth + `{"db1": "", "retcode": 2}`, failure: "db1: retcode 2"},
		"JSON, died in batch": {script: function, output: onBoth + `{"db1": {}, "retcode": 0}` + "\n" + `{"web1": {}}`, failure: "web1: did not answer"},
		"JSON, killed":        {script: commands, output: `{"a": "x : Timed out after 1 seconds"}`, failure: "a: x : Timed out"},
		"JSON, allow_fail":    {script: states, output: `{"data": {"m": {"salt_|-x": {"result": true, "changes": {"ret": {"a": "Error: pkg.installed"}}}}}}`, warning: "allow_fail"},
		"not serialized":      {script: states, output: `{"message": "x", "error": "Unable to serialize output to json"}`, failure: "Unable to serialize"},
		"an open brace":       {script: states, output: "{ never closed\n" + summary(1), failure: "Failed:    1"},
		"a list of states":    {script: "salt --out=json a state.show_states", output: `{"a": ["web", "db"]}`},
	} {
		t.Run(name, func(t *testing.T) {
			failure, warnings := judged(test.script, test.output)

			assert.Contains(t, failure, test.failure)
			assert.Equal(t, test.failure == "", failure == "", failure)
			assert.Contains(t, strings.Join(warnings, "\n"), test.warning)
			assert.Equal(t, test.warning == "", len(warnings) == 0, warnings)
		})
	}
}

func TestAPhraseIsFoundAtAnyOffset(t *testing.T) {
	for _, phrase := range failurePhrases {
		for offset := range 40 {
			assert.True(t, hasFailurePhrase([]byte(strings.Repeat("x", offset)+phrase)), "%s at %d", phrase, offset)
		}
	}
}

func TestAdviceAgainstStatic(t *testing.T) {
	for _, script := range []string{"salt --out=json --static '*' test.ping", "cd /; salt '*' test.ping --static", "salt -v -s '*' test.ping"} {
		assert.NotEmpty(t, Advice(script), script)
	}

	for _, script := range []string{"salt '*' cmd.run 'hostname -s '", "salt a test.ping; ld --static x", "basalt --static"} {
		assert.Empty(t, Advice(script), script)
	}
}

var ordinaryOutput = map[string]string{
	"log":    "2024-05-01 12:00:01 INFO Unpacking libexample1:amd64 (1.2.3-4) over (1.2.3-1), step 17\n",
	"short":  "all is well in line 12345\n",
	"states": "db1:\n" + state("True", "File /etc/example/example.conf is in the correct state", "diff:\n    New file with a few lines\n") + summary(0),
}

func TestOrdinaryLinesAllocateNothing(t *testing.T) {
	for name, output := range ordinaryOutput {
		judge := For("salt '*' state.apply")
		lines := bytes.Split([]byte(output), []byte("\n"))

		allocations := testing.AllocsPerRun(10, func() {
			for _, line := range lines {
				judge.Line(line, true)
			}
		})
		assert.Zero(t, allocations, name)
	}
}

func BenchmarkLine(b *testing.B) {
	for name, output := range ordinaryOutput {
		b.Run(name, func(b *testing.B) {
			judge := For("salt '*' state.apply")
			lines := slices.Repeat(bytes.Split([]byte(strings.TrimSuffix(output, "\n")), []byte("\n")), 100)
			b.SetBytes(int64(100 * len(output)))

			for b.Loop() {
				for _, line := range lines {
					judge.Line(line, true)
				}
			}
		})
	}
}
