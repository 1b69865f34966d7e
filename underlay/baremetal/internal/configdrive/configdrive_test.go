package configdrive_test

import (
	"bytes"
	"net/netip"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/tools"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay/baremetal/internal/configdrive"
	"github.com/seatrial/seatrial/underlay/internal/seed"
)

// readScript prints what cloud-init makes of a config drive's folder, down to the netplan that it would write.
const readScript = `
import json, sys, yaml
from cloudinit import sources
from cloudinit.net import netplan, network_state
from cloudinit.sources.helpers import openstack

drive = openstack.ConfigDriveReader(sys.argv[1]).read_v2()
meta = drive["metadata"]
state = network_state.parse_net_config_data(openstack.convert_net_json(drive["networkdata"], known_macs={}))
json.dump({
    "identity": [meta["instance-id"], meta["local-hostname"], meta["rack"]],
    "keys": sources.normalize_pubkey_data(meta["public_keys"]),
    "user": drive["userdata"].decode(),
    "vendor": yaml.safe_load(sources.convert_vendordata(drive["vendordata"]))["user"]["name"],
    "network": yaml.safe_load(netplan.Renderer({"features": []})._render_content(state))["network"],
}, sys.stdout)
`

var links = []scenarios.Interface{
	{Name: "eno1", MAC: "52:54:00:00:00:01", MTU: 9000},
	{Name: "eno2", MTU: 9000},
	{
		Name: "bond0", MTU: 9000, Network: "admin", Address: netip.MustParseAddr("192.0.2.21"),
		Bond: &scenarios.Bond{Members: []string{"eno1", "eno2"}, Mode: "802.3ad"},
	},
	{Name: "bond0.100", Network: "data", Address: netip.MustParseAddr("198.51.100.21"), VLAN: &scenarios.VLAN{ID: 100, Link: "bond0"}},
}

func TestCloudInitReadsTheDrive(t *testing.T) {
	host := scenarios.Host{Name: "cmp001", Interfaces: links}
	host.SSH.User = "ops"
	host.CloudInit = scenarios.CloudInit{UserData: "#!/bin/sh\necho é\n", MetaData: "rack: seven\npublic-keys: [their-key]"}

	files, err := seed.New(seed.Guest{
		Host: host, Instance: "lab-cmp001", AuthorizedKeys: []string{"our-key"},
		Networks: []scenarios.Network{
			{Name: "admin", CIDR: netip.MustParsePrefix("192.0.2.0/24"), Gateway: netip.MustParseAddr("192.0.2.1")},
			{Name: "data", CIDR: netip.MustParsePrefix("198.51.100.0/25")},
		},
	})
	require.NoError(t, err)

	converted, err := configdrive.FromNoCloud(files)
	require.NoError(t, err)

	dir := t.TempDir()
	for path, content := range converted {
		require.NoError(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(path)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, path), []byte(content), 0o600))
	}

	var complaints bytes.Buffer
	python := tools.Python(t.Context(), t, "-c", readScript, dir)
	python.Stderr = &complaints
	output, err := python.Output()
	require.NoError(t, err, "%s", &complaints)

	assert.JSONEq(t, `{
		"identity": ["lab-cmp001", "cmp001", "seven"],
		"keys": ["their-key", "our-key"],
		"user": "#!/bin/sh\necho é\n",
		"vendor": "ops",
		"network": {
			"version": 2,
			"ethernets": {
				"eno1": {"match": {"macaddress": "52:54:00:00:00:01"}, "set-name": "eno1", "mtu": 9000},
				"eno2": {"mtu": 9000}
			},
			"bonds": {"bond0": {
				"interfaces": ["eno1", "eno2"], "mtu": 9000, "parameters": {"mode": "802.3ad", "mii-monitor-interval": 100},
				"addresses": ["192.0.2.21/24"], "routes": [{"to": "0.0.0.0/0", "via": "192.0.2.1"}],
				"nameservers": {"addresses": ["192.0.2.1"], "search": []}
			}},
			"vlans": {"bond0.100": {
				"id": 100, "link": "bond0", "mtu": 1500, "addresses": ["198.51.100.21/25"],
				"nameservers": {"addresses": ["192.0.2.1"], "search": []}
			}}
		}
	}`, string(output))
}

func TestNamesThatCloudInitWouldReplace(t *testing.T) {
	assert.True(t, configdrive.KeepsNames(links))
	assert.False(t, configdrive.KeepsNames([]scenarios.Interface{{Name: "bond1", Bond: &scenarios.Bond{}}}))
	assert.False(t, configdrive.KeepsNames([]scenarios.Interface{{Name: "storage", VLAN: &scenarios.VLAN{ID: 7, Link: "eno1"}}}))
}
