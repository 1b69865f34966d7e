package main

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/cmd/internal/reduce"
	"github.com/seatrial/seatrial/fixtures/cli"
	"github.com/seatrial/seatrial/fixtures/manual"
	"github.com/seatrial/seatrial/fixtures/need"
)

// No test contacts these machines: each is refused, or is a rehearsal.
const realSite = `ssh: {user: root, password: open-sesame}
hosts: [{name: "n[1-3]", address: "127.0.0.[1-3]", ssh: {port: 1}}]
`

func TestSearchesKeepTheGuardsOfAPlainRun(t *testing.T) {
	t.Parallel()

	r := cli.New(t)
	r.Write("site.yaml", realSite)
	r.Write("rack.yaml", "driver: baremetal\nhosts: [{name: n1, address: 127.0.0.1, provision: pxe, bmc: {url: 'ipmi://127.0.0.1:1', user: a, password: b}}]\n")
	r.Write("s.yaml", "steps: [{cmd: 'false {{ build | default(0) }}', hosts: all}]\n")
	r.Write("local.yaml", "steps: [{local: 'touch ran; false {{ build | default(0) }}'}]\n")

	for args, want := range map[string]string{
		"reduce s.yaml --underlay site.yaml -o small.yaml":                        "only sandbox and libvirt labs",
		"reduce s.yaml --underlay site.yaml --driver local -o small.yaml":         "only sandbox and libvirt labs",
		"reduce s.yaml --underlay site.yaml --driver sandbox -o ./site.yaml":      "none of the inputs",
		"reduce s.yaml --underlay site.yaml --driver sandbox -o no/small.yaml":    "cannot be written",
		"reduce local.yaml --underlay site.yaml --driver sandbox -o small.yaml":   "--allow-local",
		"bisect local.yaml --underlay site.yaml --driver local --over build=1..2": "--allow-local",
		"bisect s.yaml --underlay rack.yaml --over build=1..2":                    "--allow-reimage",
	} {
		assert.Contains(t, r.Expect(2, strings.Fields(args)...).Stderr, want, args)
	}

	assert.NoFileExists(t, filepath.Join(r.Dir, "ran"))
	assert.NoDirExists(t, filepath.Join(r.Dir, ".seatrial"))
	assert.Equal(t, realSite, r.Read("site.yaml"))
}

func TestATrialThatIsInvalidOrFailsOtherwiseKeepsThePart(t *testing.T) {
	need.Root(t)
	t.Parallel()

	r := cli.New(t)
	r.Write("site.yaml", realSite)
	r.Write("s.yaml", `{% set hosts = config.underlay.ssh | map(attribute="node_name") | list %}
steps:
{% if "n3" not in hosts %}
  - local: touch ran
{% endif %}
  - cmd: "echo 'error: {{ 'the route leaks' if 'n2' in hosts else 'no peer' }}'; false"
    hosts: all
    pick: first
`)

	var report reduce.Report

	out := r.Expect(0, "reduce", "s.yaml", "--underlay", "site.yaml", "--driver", "sandbox", "-o", "small.yaml", "--json")
	require.NoError(t, json.Unmarshal([]byte(out.Stdout), &report), out)

	assert.Equal(t, []string{"n2", "n3"}, report.Hosts)
	assert.Equal(t, reduce.FailsOtherwise, report.Kept[0].Without)
	assert.Equal(t, reduce.Invalid, report.Kept[1].Without)
	assert.Contains(t, report.Kept[1].Why, "--allow-local")
	assert.NoFileExists(t, filepath.Join(r.Dir, "ran"))

	assert.NotRegexp(t, `sesame|127\.0`, r.Read("small.yaml"))
	assert.Contains(t, r.Expect(1, "run", "s.yaml", "--underlay", "small.yaml").Stdout, "the route leaks")

	r.Write("s.yaml", "steps: [{cmd: 'true', hosts: all}]\n")
	assert.Contains(t, r.Expect(1, "reduce", "s.yaml", "--underlay", "small.yaml", "-o", "none.yaml").Stderr, "the whole site has passed")
	assert.NoFileExists(t, filepath.Join(r.Dir, "none.yaml"))
}

func TestThePageOnReduceIsTrue(t *testing.T) {
	need.Root(t)
	t.Parallel()

	manual.Follow(t, cli.New(t), "../../docs/reduce.md")
}
