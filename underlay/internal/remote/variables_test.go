package remote

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestVariablesOfAnySize(t *testing.T) {
	m := newMachine(t)
	spool := m.process()

	env := map[string]string{"CERT": strings.Repeat("it's\n", 40_000), "SMALL": "small"}
	for i := range 40 {
		env[fmt.Sprint("PART", i)] = strings.Repeat("x", 60_000)
	}

	for _, test := range []struct{ shell, script, output, refusal string }{
		{script: "printenv SMALL", output: "small\n"},
		{script: "printenv PART9 | wc -c", output: "60001\n"},
		{script: `echo CERT; printf %s "$CERT" | wc -c # CERT`, output: "CERT\n200000\n"},
		{script: `printf %s "${CERT}" | wc -c`, shell: "/usr/bin/env sh -eu", output: "200000\n"},
		{script: `BEGIN { print ENVIRON["SMALL"] }`, shell: "awk -f", output: "small\n"},
		{script: `BEGIN { print ENVIRON["CERT"] }`, shell: "awk -f", refusal: "names CERT, whose 195 KiB do not fit"},
		{script: "printenv CERT", refusal: "names CERT"},
		{script: `echo "$(sh -c 'echo $CERT')"`, refusal: "names CERT"},
		{script: `echo 'echo $CERT' | sh`, refusal: "names CERT"},
	} {
		text, err := m.run(spool, "", Command{Script: test.script, Shell: test.shell, Env: env})

		if test.refusal != "" {
			assert.ErrorContains(t, err, test.refusal, test.script)
			continue
		}

		require.NoError(t, err, test.script)
		assert.Equal(t, test.output, strings.ReplaceAll(text, " ", ""), test.script)
	}
}

func TestALargeVariableIsNamedOnce(t *testing.T) {
	m := newMachine(t)
	spool := m.process()

	var notices []string

	for range 2 {
		notify := func(message string) { notices = append(notices, message) }

		_, err := m.run(spool, "", Command{Script: "true", Env: map[string]string{"CERT": strings.Repeat("x", largestExport)}, Notify: notify})
		require.NoError(t, err)
	}

	require.Len(t, notices, 1)
	assert.Contains(t, notices[0], "$CERT, of 128 KiB, does not fit")
}
