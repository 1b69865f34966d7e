package gate_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/reports/gate"
)

func TestABadPolicyIsRefusedAtItsLine(t *testing.T) {
	dir := store(t, good())
	t.Chdir(t.TempDir())
	const start = "version: 1\n" + plainPolicy
	for policy, want := range map[string]string{
		"":                                     `p.yaml:1: .*expected a policy`,
		"- scenario: deploy":                   `p.yaml:1: expected a policy`,
		plainPolicy:                            `p.yaml:1: .*version`,
		"version: 2\n" + plainPolicy:           `p.yaml:1: version`,
		"version: 1\n":                         `p.yaml:1: .*require`,
		"version: 1\nrequire: []":              `p.yaml:2: require: expected at least one`,
		"version: 1\nrequire: [{underlay: x}]": `p.yaml:2: .*scenario`,
		start + "max_aeg: 1h":                  `p.yaml:3: .*max_age`,
		start + "max_age: soon":                `p.yaml:3: max_age`,
		start + "max_age: 0":                   `p.yaml:3: max_age`,
		start + "max_age:":                     `p.yaml:3: max_age`,
		start + "max_age: 1h\nmax_age: 9h":     `p.yaml:4: .*max_age`,
		start + "max_slowdown: 0.5":            `p.yaml:3: max_slowdown`,
		start + "max_slowdown: NaN":            `p.yaml:3: max_slowdown`,
		start + "---\nmax_age: 1h":             `p.yaml:[34]: `,
		start + "# caf\xe9":                    `p.yaml:3: expected UTF-8`,

		"version: 1\nrequire:\n- {scenario: a, passes: 0}":             `p.yaml:3: .*passes`,
		"version: 1\nrequire:\n- {scenario: a, underlay: ''}":          `p.yaml:3: underlay: expected a value`,
		"version: 1\nrequire:\n- {scenario: a, labels: }":              `p.yaml:3: labels: expected a value`,
		"version: 1\nrequire:\n- {scenario: a, allow: [reuse]}":        `p.yaml:3: .*reused`,
		start + "waivers: [{step: x, reason: y}]":                      `p.yaml:3: .*expires`,
		start + "waivers: [{step: x, expires: 2027-01-01}]":            `p.yaml:3: .*reason`,
		start + "waivers: [{step: x, reason: y, expires: 01/02/2027}]": `p.yaml:3: .*YEAR-MM-DD`,

		"version: 1\nrequire:\n- {scenario: a, passes: 3, of: 2}": `p.yaml:3: of: expected at least passes`,
		"version: 1\nrequire:\n- {scenario: a, of: 0}":            `p.yaml:3: .*of`,
		"version: 1\nrequire:\n- {scenario: a, checks: []}":       `p.yaml:3: checks: expected a value`,
		start + "same: []":                   `p.yaml:3: same: expected a value`,
		start + waiverWith("output: '('"):    `p.yaml:3: .*expected a regular expression: missing closing`,
		start + waiverWith("output: 'ntp|'"): `p.yaml:3: .*would cover any failure`,
		start + waiverWith("output: ''"):     `p.yaml:3: .*output`,
		start + waiverWith("case: []"):       `p.yaml:3: case: expected a value`,
	} {
		require.NoError(t, os.WriteFile("p.yaml", []byte(policy), 0o644))
		verdict, err := gate.Judge("p.yaml", dir, nil, now)
		if assert.Error(t, err, policy) {
			assert.Regexp(t, want, err.Error(), policy)
			assert.Nil(t, verdict)
		}
	}
}

func TestAPolicyFromWindowsReadsTheSame(t *testing.T) {
	dir := store(t, run(events.Passed, events.Failed))
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("p.yaml", []byte("\uFEFF"+strings.ReplaceAll("version: '1'\n"+waiving, "\n", "\r\n")), 0o644))
	verdict, err := gate.Judge("p.yaml", dir, nil, now)
	require.NoError(t, err)
	assert.True(t, verdict.Passed, verdict.Reasons)
}
