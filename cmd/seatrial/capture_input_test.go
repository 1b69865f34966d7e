package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/cli"
)

const sentGrains = `{"ctl01.acme.com": {"os": "Debian", "osrelease": "12", "num_cpus": 8, "mem_total": 32000, "ip4_interfaces": {"eth0": ["10.7.0.11"]}},
"cmp001.acme.com": {"os": "Debian", "osrelease": "12", "num_cpus": 48, "mem_total": 256000, "ip4_interfaces": {"eth0": ["10.7.0.21"]}},
"cmp002.acme.com": {"os": "Debian", "osrelease": "12", "num_cpus": 48, "mem_total": 256000, "ip4_interfaces": {"eth0": ["10.7.0.22"]}}}`

func TestFromSentFilesToAFileToShare(t *testing.T) {
	r := cli.New(t)
	r.Write("grains.json", sentGrains)
	sent := []string{"capture", "--grains", "grains.json", "--network", "admin=10.7.0.0/24"}
	r.Write("whole.yaml", r.Expect(0, sent...).Stdout)
	out := r.Expect(0, append(sent, "--anonymize", "--max-per-role", "1", "--fit", "cpus=8", "--image", "debian-12=os.qcow2", "-o", "small.yaml")...)
	assert.Contains(t, out.Stderr, "shrunk: 2 of 3 hosts are kept; left out: cmp002.acme.com\n")
	assert.Contains(t, r.Read("small.yaml"), "debian-12: os.qcow2\n")
	assert.NotRegexp(t, `acme|10\.7\.`, r.Read("small.yaml"))
	assert.Contains(t, r.Read("small.mapping.json"), `"ctl01.acme.com": "ctl01.anona.anonb"`)
	mapping, err := os.Stat(filepath.Join(r.Dir, "small.mapping.json"))
	require.NoError(t, err)
	assert.EqualValues(t, 0o600, mapping.Mode())
	r.Expect(0, "check", "small.yaml")
	r.Expect(0, "capture", "--from", "whole.yaml", "--max-per-role", "1", "--fit", "cpus=8", "-o", "later.yaml")
	r.Expect(0, "diff", "small.yaml", "later.yaml")

	assert.JSONEq(t, `{"version": 1, "same": false, "anonymized": true, "differences": [
		{"of": "host", "change": "removed", "a": "cmp002.acme.com"}]}`, r.Expect(1, "diff", "whole.yaml", "small.yaml", "--json", "--ignore", "cpus").Stdout)
}

func TestAnInventorysLocalHostIsNamedAndNotAsked(t *testing.T) {
	r := cli.New(t)
	r.Write("grains.json", sentGrains)
	r.Write("inventory", "deployer ansible_connection=local\n")

	out := r.Expect(0, "capture", "--grains", "grains.json", "--inventory", "inventory")

	assert.Regexp(t, "deployer.* has a local connection", out.Stdout)
}

func TestBadInputToCaptureAndDiffLosesNothing(t *testing.T) {
	r := cli.New(t)
	r.Write("grains.json", sentGrains)
	r.Write("old.yaml", "hosts: [a]\n")
	r.Write("steps.yaml", "- {cmd: x, node_name: a}\n")
	r.Write("typo.yaml", "hosts:\n  - {hostnam: a}\n")
	from := func(flags ...string) []string {
		return append([]string{"capture", "--grains", "grains.json", "-o", "old.yaml"}, flags...)
	}
	for message, args := range map[string][]string{
		"expected a source":                   {"capture"},
		"to have a place for the mapping":     {"capture", "--grains", "grains.json", "--anonymize"},
		"the capture needs that file itself":  from("-o", "grains.json"),
		"there is no folder":                  from("-o", "none/site.yaml"),
		"expected a mapping that --anonymize": from("--anonymize", "--mapping", "typo.yaml"),
		"found no node":                       from("--nodes", "grains.json"),
		"come to at least 2; the limit is 1":  from("--fit", "cpus=1"),
		"--max-per-role: expected":            from("--max-per-role", "0"),
		"--network: expected":                 from("--network", "10.7.0.0"),
		"--image: expected":                   from("--image", "os.qcow2"),
		"expected qemu:///system":             from("--libvirt", "xen:///"),
		"reading the kubeconfig":              from("--kubeconfig", "none"),
		"typo.yaml:2: unknown key":            {"diff", "old.yaml", "typo.yaml"},
		"steps.yaml: expected an underlay":    {"diff", "old.yaml", "steps.yaml"},
		`did you mean "memory"`:               {"diff", "old.yaml", "old.yaml", "--ignore", "memroy"},
	} {
		assert.Contains(t, r.Expect(2, args...).Stderr, message)
	}
	assert.Equal(t, "hosts: [a]\n", r.Read("old.yaml"))
	assert.Equal(t, sentGrains, r.Read("grains.json"))
}
