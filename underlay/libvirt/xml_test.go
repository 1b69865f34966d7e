package libvirt

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"libvirt.org/go/libvirtxml"

	"github.com/seatrial/seatrial/scenarios"
)

const everyMode = `
libvirt: {uri: "qemu+ssh://admin@kvm.invalid:2222/system", virt: kvm}
networks:
  out: {cidr: 192.0.2.0/24, range: [+100, -10], mtu: 9000}
  routed: {cidr: 198.18.0.0/15, mode: routed}
  inner: {cidr: 198.51.100.0/25, mode: isolated, dhcp: false}
  site: {cidr: 198.51.100.128/25, bridge: br-site}
  wire: {cidr: 203.0.113.0/24, device: eno2}
defaults: {image: base.qcow2}
`

func labFrom(t *testing.T, text string, options scenarios.Options) *lab {
	t.Helper()
	return New().(*driver).labOf(siteOf(t, text, options), record{ID: "0123456789ab"})
}

func marshal(t *testing.T, document libvirtxml.Document) string {
	t.Helper()
	text, err := document.Marshal()
	require.NoError(t, err)
	return text
}

func TestNetworkXML(t *testing.T) {
	l := labFrom(t, everyMode+`hosts: [web, {name: 9lives, interfaces: [{network: out, mac: "52:54:00:AB:00:01"}]}]`, scenarios.Options{})
	networks := l.ownNetworksOn(l.uris()[0])
	require.Len(t, networks, 3)
	out, routed, inner := l.networkXML(networks[0]), l.networkXML(networks[1]), l.networkXML(networks[2])

	assert.Equal(t, "nat", out.Forward.Mode)
	assert.EqualValues(t, 9000, out.MTU.Size)
	assert.Equal(t, libvirtxml.NetworkIP{Address: "192.0.2.1", Prefix: 24, DHCP: &libvirtxml.NetworkDHCP{
		Ranges: []libvirtxml.NetworkDHCPRange{{Start: "192.0.2.100", End: "192.0.2.246"}},
		Hosts: []libvirtxml.NetworkDHCPHost{
			{MAC: l.vms[0].Interfaces[0].MAC, Name: "web", IP: "192.0.2.100"},
			{MAC: "52:54:00:ab:00:01", IP: "192.0.2.101"}, // libvirt refuses a name that starts with a digit
		},
	}}, out.IPs[0])
	assert.Equal(t, "route", routed.Forward.Mode)
	assert.Equal(t, []libvirtxml.NetworkDHCPRange{{Start: "198.18.0.2", End: "198.18.255.255"}}, routed.IPs[0].DHCP.Ranges)
	assert.Nil(t, inner.Forward)
	assert.Nil(t, inner.IPs[0].DHCP)
}

// A DHCP lease outlives its domain, so no later lab may meet it.
func TestLabsOfOneNameShareNoIdentity(t *testing.T) {
	site := siteOf(t, everyMode+"hosts: web", scenarios.Options{})
	var identities [2][]string
	for i := range identities {
		l := New().(*driver).newLab(site)
		network, domain := l.networkXML(site.Networks[0]), l.vms[0].domainXML(files{disks: []string{"/disk"}})
		assert.LessOrEqual(t, len(network.Bridge.Name), 15)
		identities[i] = []string{network.Name, network.UUID, network.Bridge.Name, domain.Name, domain.UUID, l.vms[0].Interfaces[0].MAC, l.vms[0].diskVolume(0)}
	}
	for _, identity := range identities[0] {
		assert.NotContains(t, identities[1], identity)
	}
}

func TestDomainXML(t *testing.T) {
	l := labFrom(t, everyMode+`
hosts:
  - name: big
    cpus: 8
    memory: 16GiB
    hugepages: true
    firmware: uefi
    kernel: vmlinuz
    cmdline: 'a="</cmdline>&"'
    boot: [network, hd]
    disks: [{name: "osd 1", size: 1GiB, bus: scsi}, {image: tools.iso, device: cdrom}, 2GiB]
    interfaces: [{network: out, model: e1000}, site, wire, {name: spare}]
`, scenarios.Options{})
	text := marshal(t, l.vms[0].domainXML(files{kernel: "/k", seed: "/seed", console: "/log", disks: []string{"/0", "/1", "/2", "/3"}}))
	for _, part := range []string{
		`<domain type="kvm">`, `<memory unit="KiB">16777216<`, `<vcpu>8<`, `<hugepages>`, `<os firmware="efi">`, `<kernel>/k<`,
		`<cpu mode="host-passthrough">`, `<log file="/log" append="on">`, `<model type="e1000">`, `<source network="trial-out-012345">`,
		`<source bridge="br-site">`, `<source dev="eno2" mode="bridge">`, `<link state="down">`, `model="virtio-scsi"`, l.mark(),
	} {
		assert.Contains(t, text, part)
	}
	var domain libvirtxml.Domain
	require.NoError(t, domain.Unmarshal(text))
	assert.Equal(t, `a="</cmdline>&"`, domain.OS.Cmdline)
	assert.Equal(t, []libvirtxml.DomainBootDevice{{Dev: "network"}, {Dev: "hd"}}, domain.OS.BootDevices)
	var disks [][4]string
	for _, disk := range domain.Devices.Disks {
		disks = append(disks, [4]string{disk.Source.File.File, disk.Target.Dev, disk.Driver.Type, disk.Serial})
	}
	assert.Equal(t, [][4]string{
		{"/0", "vda", "qcow2"}, {"/1", "sda", "qcow2", "osd_1"}, {"/2", "sdb", "raw"}, {"/3", "vdb", "qcow2"}, {"/seed", "vdc", "raw", "cidata"},
	}, disks)
	assert.Equal(t, []string{"z", "aa", "ba"}, []string{letters(25), letters(26), letters(52)})
}

func TestMachineTypeAndCPU(t *testing.T) {
	const emulated = `<cpu mode="custom" check="none">\s*<model>Nehalem<`

	for keys, patterns := range map[string][]string{
		"disks: [{image: a.iso, device: cdrom}]":                 {`machine="pc"`, `dev="hda" bus="ide"`},
		"firmware: uefi, disks: [{image: a.iso, device: cdrom}]": {`machine="q35"`, `dev="sda" bus="sata"`},
		"firmware: uefi, disks: [{size: 8, bus: ide}]":           {`machine="pc"`, `dev="hda" bus="ide"`},
		"libvirt: {virt: qemu}":                                  {emulated},
		"libvirt: {virt: qemu, cpu: host-passthrough}":           {emulated},
		"libvirt: {virt: qemu, cpu: qemu64}":                     {`<model>qemu64<`},
	} {
		v := labFrom(t, everyMode+"hosts: [{name: web, "+keys+"}]", scenarios.Options{}).vms[0]
		text := marshal(t, v.domainXML(files{disks: []string{"/0", "/1"}}))

		for _, pattern := range patterns {
			assert.Regexp(t, pattern, text, keys)
		}
	}
}

func TestRehearsalTouchesNoWire(t *testing.T) {
	t.Setenv("LIBVIRT_DEFAULT_URI", "")
	l := labFrom(t, everyMode+"hosts: [{name: web, ssh: {jump: bastion.invalid}}]", scenarios.Options{Driver: "libvirt"})
	assert.Equal(t, []string{"qemu:///system"}, l.uris())
	for i, network := range l.site.Networks {
		assert.Nil(t, l.networkXML(network).Forward, network.Name)
		assert.NotNil(t, l.vms[0].interfaceXML(i).Source.Network, network.Name)
	}
	hop, err := l.vms[0].lastHop()
	require.NoError(t, err)
	assert.Nil(t, hop)
}

func TestWayToAGuest(t *testing.T) {
	l := labFrom(t, everyMode+`
hosts:
  - {name: own, interfaces: out, ssh: {jump: bastion.invalid}}
  - {name: bridged, interfaces: site}
  - {name: wired, interfaces: wire}
  - {name: behind, interfaces: site, ssh: {key: id, jump: [outer.invalid, "me@inner.invalid:23"]}}
`, scenarios.Options{})
	hypervisor := &scenarios.Host{Name: "kvm.invalid", SSH: scenarios.SSH{User: "admin", Port: 2222}}
	jump := &scenarios.Host{Name: "inner.invalid", SSH: scenarios.SSH{
		User: "me", Port: 23, Key: filepath.Join(l.site.Dir, "id"), Jump: []scenarios.Jump{{Host: "outer.invalid"}},
	}}
	for i, expected := range []*scenarios.Host{hypervisor, hypervisor, nil, jump} {
		hop, err := l.vms[i].lastHop()
		require.NoError(t, err)
		assert.Equal(t, expected, hop, l.vms[i].Name)
	}
}

func TestSilentKVMSuggestsQEMU(t *testing.T) {
	v, late := labFrom(t, everyMode+"hosts: web", scenarios.Options{}).vms[0], errors.New("not up")
	assert.ErrorContains(t, v.explainBoot(late, ""), "virt: qemu")
	assert.NotContains(t, v.explainBoot(late, "Kernel panic").Error(), "virt: qemu")
}

func TestSnapshotNeedsADisk(t *testing.T) {
	site := siteOf(t, "hosts: [{name: ram, kernel: vmlinuz}]", scenarios.Options{})
	assert.ErrorContains(t, New().(*driver).CanSnapshot(t.Context(), site), "ram: a snapshot is kept in a VM's disk")
}
