package inventory

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func readString(t *testing.T, text string) (Inventory, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "hosts")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return Read(path)
}

func logins(found Inventory) (lines []string) {
	for _, h := range found.Underlay.Hosts {
		line := fmt.Sprintf("%s %v %s@%s:%d", h.Name, h.Roles, h.SSH.User, h.Address, h.SSH.Port)
		for _, jump := range h.SSH.Jump {
			line += " via " + jump.Host
		}
		lines = append(lines, line)
	}
	return lines
}

// The expected values are what ansible-inventory --list gives for these files.
func TestINIAndYAMLReadAsInAnsible(t *testing.T) {
	for _, path := range []string{"testdata/hosts.ini", "testdata/hosts.yaml"} {
		found, err := Read(path)
		require.NoError(t, err)
		assert.Equal(t, []string{
			"cfg01 [] root@192.0.2.2:2222",
			"ctl01 [control k8s] ops@ctl01:2300", "ctl02 [control k8s] ops@192.0.2.12:2300", "ctl03 [control k8s] ops@ctl03:2300",
			"cmp-a1 [compute k8s] kube@cmp-a1:2201 via ops@jump.example:22", "cmp-a3 [compute k8s] kube@cmp-a3:2201 via ops@jump.example:22",
			"cmp-b1 [compute k8s] kube@cmp-b1:2201 via ops@jump.example:22", "cmp-b3 [compute k8s] kube@cmp-b3:2201 via ops@jump.example:22",
		}, logins(found), path)
	}
}

func TestAListedInventory(t *testing.T) {
	found, err := readString(t, `{"_meta": {"hostvars": {"a": {"ansible_host": "192.0.2.1", "ansible_port": 23, "ansible_password": {"__ansible_vault": "x"},
		"ansible_ssh_common_args": "-o ProxyCommand=\"ssh -W %h:%p -q ops@jump\""}}},
		"all": {"children": ["ungrouped", "web"]}, "web": {"hosts": ["a", "[2001:db8::1]:24"]}}`)
	require.NoError(t, err)
	assert.Equal(t, []string{"a [web] @192.0.2.1:23 via ops@jump", "2001:db8::1 [web] @2001:db8::1:24"}, logins(found))
	assert.Empty(t, found.Underlay.Hosts[0].SSH.Password)
}

func TestHostsThatNeedAnsibleOrAShellAreListed(t *testing.T) {
	for line, why := range map[string]string{
		`a ansible_host="{{ lookup('pipe', 'id') }}"`:            "ansible_host is a template",
		`a ansible_host="$(id)"`:                                 "expected an address",
		`-oProxyCommand`:                                         "expected an address",
		`a ansible_user="x;id"`:                                  "expected a login name",
		`a ansible_connection=winrm`:                             "expected ssh",
		`a ansible_port=many`:                                    "expected a number",
		`a ansible_ssh_common_args="-o 'ProxyCommand nc %h %p'"`: "ProxyCommand is not run",
		`a ansible_ssh_extra_args="-J $(id)"`:                    "expected a jump host",
	} {
		found, err := readString(t, line)
		require.NoError(t, err, line)
		require.Len(t, found.Unusable, 1, line)
		assert.ErrorContains(t, found.Unusable[0].Why, why)
		assert.Empty(t, found.Underlay.Hosts)
	}
}

func TestMistakesAreNamedAtTheirLine(t *testing.T) {
	for text, message := range map[string]string{
		"":                                   "found no hosts",
		"[a]\nb ansible_password=top secret": "hosts:2: expected KEY=VALUE after the host's name, found no = in word 3",
		"a x='open":                          "hosts:1: expected a closing quote",
		"\n[a:hots]":                         "hosts:2: expected [GROUP]",
		"[a:children]\nb\n[b:children]\na":   `hosts:4: the group "a" would hold itself`,
		"a[9:1]":                             "hosts:1: expected the smaller end",
		"a[1-9]":                             "hosts:1: expected a range",
		"a[0:9999][0:9999]":                  "hosts:1: an inventory may have 10000 hosts",
		"all:\n  host:\n    a:":              "hosts:2: expected hosts, children or vars",
		"all:\n  hosts: [":                   "hosts: line 2",
		"---\nplugin: aws_ec2":               "hosts:2: expected a static inventory",
		"#!/bin/sh\n":                        "hosts:1: expected a static inventory",
	} {
		_, err := readString(t, text)
		assert.ErrorContains(t, err, message, text)
	}
}
