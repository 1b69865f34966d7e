package capture

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/seatrial/seatrial/cmd/internal/topology"
	"github.com/seatrial/seatrial/cmd/internal/topology/topologytest"
	"github.com/seatrial/seatrial/fixtures/seeded"
)

// sent holds the text of a ticket's files, by their paths.
type sent map[string]string

// ticketSite is a capture, with what was said of its files.
type ticketSite struct {
	*topology.Site
	file, account string
}

// capture also sees that the result loads, and holds no password.
func (files sent) capture(t require.TestingT, ticket Ticket) ticketSite {
	dir, err := os.MkdirTemp("", "sent")
	require.NoError(t, err)

	defer os.RemoveAll(dir)

	for name, text := range files {
		path := filepath.Join(dir, "ticket", name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}

	ticket.Paths = []string{filepath.Join(dir, "ticket")}

	found, err := ticket.Read(context.Background())
	require.NoError(t, err)

	site := Assemble(slices.Concat(found.Exact, found.Rough), nil)
	result := ticketSite{site, string(site.YAML(nil)), strings.ReplaceAll(strings.Join(found.Account, "\n"), dir+"/", "")}

	require.NotContains(t, result.file+result.account, "hunter2")

	if len(site.Hosts) > 0 {
		topologytest.Load(t, result.file)
	}

	return result
}

func (s ticketSite) names() []string {
	var names []string
	for _, host := range s.Hosts {
		names = append(names, host.Name)
	}

	return names
}

const (
	sentRoutes = `default via 192.0.2.1 dev br-admin proto static
192.0.2.0/24 dev br-admin proto kernel scope link src 192.0.2.21
10.9.0.0/26 via 192.0.2.22 dev br-admin proto bird
10.8.0.0/16 via 192.0.2.2 dev br-admin table 7
local 192.0.2.21 dev br-admin table local proto kernel scope host src 192.0.2.21
`
	sentBonding = "Bonding Mode: IEEE 802.3ad Dynamic link aggregation\n\nSlave Interface: ens1f0\nPermanent HW addr: 3c:fd:fe:00:00:02\n"

	sentCompute = `
version: 1
driver: libvirt
images: {default: images/default.qcow2}
networks:
  net1: {cidr: 192.0.2.0/24, mode: isolated, gateway: 192.0.2.1}
  vlan100: {cidr: 198.51.100.0/25, mode: isolated, mtu: 8000}
hosts:
  - name: cmp001
    interfaces:
      - {name: eno1, network: net1, address: 192.0.2.21, mac: "3c:fd:fe:00:00:01", routes: [{to: 0.0.0.0/0, via: 192.0.2.1}]}
      - {name: bond0.100, network: vlan100, address: 198.51.100.21, vlan: {id: 100, link: bond0}}
      - {name: bond0, mtu: 9000, bond: {members: [ens1f0, ens1f1], mode: 802.3ad}}
      - {name: ens1f0, mac: "3c:fd:fe:00:00:02"}
      - {name: ens1f1, mac: "3c:fd:fe:00:00:03"}
`
)

func without(pattern, text string) string {
	return regexp.MustCompile(pattern).ReplaceAllString(text, "")
}

// accountsOfACompute holds the ways in which one host can be sent.
func accountsOfACompute(t *testing.T) map[string]sent {
	t.Helper()

	addresses := sample(t, "ip-d-address.txt")
	facts := sample(t, "facts.json")
	links := without(`(?m)^ +(inet|valid).*\n`, addresses)
	undetailed := without(`(?m)^ +(bond|bridge|vlan).*\n| promiscuity.*`, addresses)
	oneLine := "6: bond0.100    inet 198.51.100.21/25 scope global bond0.100\\ valid_lft forever\n7: br-admin    inet 192.0.2.21/24 scope global br-admin\n"
	jsonRoutes := `[{"dst":"default","gateway":"192.0.2.1","dev":"br-admin"},{"dst":"10.8.0.0/16","gateway":"192.0.2.2","dev":"br-admin","table":"7"}]`
	session := "root@cmp001:~# ip -d a\n" + addresses + "[root@cmp001 ~]# ip r\n" + sentRoutes +
		"root@cmp001:~# ip netns exec qrouter ip a\n" + strings.ReplaceAll(addresses, "3c:fd", "fa:16")

	return map[string]sent{
		"text":       {"cmp001/a": addresses, "cmp001/net/r": sentRoutes},
		"JSON":       {"cmp001/a.json": sample(t, "ip-j-d-address.json"), "cmp001/r.json": jsonRoutes},
		"-o":         {"cmp001/l": strings.ReplaceAll(links, "\n ", `\ `), "cmp001/o": oneLine + sentRoutes},
		"-br":        {"cmp001/l2": links, "cmp001/br": "br-admin  UP  192.0.2.21/24 fe80::1/64\nbond0.100@bond0  UP  198.51.100.21/25\n" + sentRoutes},
		"no details": {"cmp001/u": undetailed + sentRoutes, "cmp001/proc/net/bonding/bond0": sentBonding},
		"a session":  {"session.log": strings.ReplaceAll(session, "eno1", "\x1b[36meno1\x1b[0m")},
		"a mail":     {"mail.eml": "Hello,\r\n\r\n> " + strings.NewReplacer("\n", "\r\n> ", " mtu ", "\r\n> mtu\u00a0").Replace(session)},
		"Ansible":    {"out.txt": "cmp001 | CHANGED | rc=0 >>\n" + addresses + sentRoutes},
		"netplan":    {"cmp001/etc/netplan/01.yaml": sample(t, "netplan.yaml")},
		"a comment":  {"cmp001/netplan.md": "```yaml\n" + sample(t, "netplan.yaml") + "```\n"},
		"--tree":     {"tree/cmp001": facts},
		"setup":      {"setup.txt": "[WARNING]: no python\ncmp001 | SUCCESS => " + facts},
		"a playbook": {"play.log": "TASK [debug] ***\nok: [cmp001] => " + strings.ReplaceAll(strings.ReplaceAll(facts, `"ansible_`, `"`), `{"facts"`, `{"ansible_facts"`)},
		"a callback": {"play.json": `{"plays": [{"tasks": [{"hosts": {"cmp001": ` + facts + `}}]}]}`},
		"a sosreport": {
			"sos/sos_commands/host/hostname":                               "cmp001\n",
			"sos/sos_commands/networking/ip_-d_address":                    addresses,
			"sos/sos_commands/networking/ip_route_show_table_all":          sentRoutes,
			"sos/sos_commands/networking/ip_netns_exec_q_ip_address_show":  strings.ReplaceAll(addresses, "3c:fd", "fa:16"),
			"sos/sos_commands/networking/namespaces/q/ip_-d_address":       strings.ReplaceAll(addresses, "3c:fd", "fa:16"),
			"sos/var/lib/lxd/containers/other/rootfs/etc/netplan/lxd.yaml": "network: {ethernets: {eth0: {addresses: [10.1.1.1/24]}}}",
			"sos/etc/ansible/hosts":                                        "other ansible_host=10.1.1.1\n",
		},
	}
}

func TestEveryAccountOfAHostGivesTheSameLinks(t *testing.T) {
	for name, files := range accountsOfACompute(t) {
		site := files.capture(t, Ticket{})

		assert.YAMLEq(t, sentCompute, site.file, "%s\n%s", name, site.account)
		assert.Empty(t, site.Disputed, name)
	}
}

func TestAccountsThatAgreeMergeWithoutDispute(t *testing.T) {
	accounts := accountsOfACompute(t)

	seeded.Check(t, 60, func(t *rapid.T) {
		files := sent{}
		for _, name := range rapid.SliceOfN(rapid.SampledFrom(slices.Sorted(maps.Keys(accounts))), 2, 4).Draw(t, "accounts") {
			maps.Copy(files, accounts[name])
		}

		site := files.capture(t, Ticket{})

		require.YAMLEq(t, sentCompute, site.file)
		require.Empty(t, site.Disputed)
	})
}

func TestWhatAHostHasWinsOverItsSettingsAndTheDifferenceIsNamed(t *testing.T) {
	settings := strings.NewReplacer("8000", "9000", "802.3ad", "balance-xor", "id: 100", "id: 200", "2.21/", "2.99/", "2.1}", "2.2}", "  vlans:\n", "  vlans:\n    old: {id: 5, link: bond0}\n")

	site := sent{
		"cmp001/hostname":            "cmp001\n",
		"cmp001/ip.txt":              sample(t, "ip-d-address.txt") + sentRoutes,
		"cmp001/etc/netplan/01.yaml": settings.Replace(sample(t, "netplan.yaml")),
		"hosts":                      "cmp001 ansible_host=203.0.113.9 ansible_password=hunter2\n",
	}.capture(t, Ticket{})

	assert.YAMLEq(t, sentCompute, site.file)
	assert.ElementsMatch(t, []string{
		"cmp001: link: - (cmp001/ip.txt) / old (cmp001/01.yaml)",
		"cmp001: bond mode: bond0 802.3ad (cmp001/ip.txt) / balance-xor (cmp001/01.yaml)",
		"cmp001: address: br-admin 192.0.2.21/24 (cmp001/ip.txt) / 192.0.2.99/24 (cmp001/01.yaml)",
		"cmp001: MTU: bond0.100 8000 (cmp001/ip.txt) / 9000 (cmp001/01.yaml)",
		"cmp001: VLAN: bond0.100 100 on bond0 (cmp001/ip.txt) / 200 on bond0 (cmp001/01.yaml)",
		"cmp001: route: 0.0.0.0/0 192.0.2.1 (cmp001/ip.txt) / 192.0.2.2 (cmp001/01.yaml)",
		"cmp001: address: 192.0.2.21 198.51.100.21 (cmp001/ip.txt) / 203.0.113.9 (ticket/hosts)",
	}, topology.Lines(site.Disputed))
}

// card is what `ip address` and `ip route` print of a host with one link.
func card(number int, address string, routes ...string) string {
	text := fmt.Sprintf("2: eth0: <UP> mtu 1500 qdisc mq\n    link/ether 52:54:00:00:00:%02x\n    inet %s/24\n", number, address)
	for _, route := range routes {
		text += route + " dev eth0\n"
	}

	return text
}

func TestAFileThatNamesNoHostTakesItFromItsPlaceOrTheFlag(t *testing.T) {
	one := card(1, "192.0.2.11")
	two := card(2, "192.0.2.12")

	for names, files := range map[string]sent{
		"ticket":        {"out.txt": one},
		"db1 db2":       {"db1/network/out.txt": one, "db2/network/out.txt": two},
		"node-a node-d": {"node-a-ip-a.txt": one, "ip_addr_node-d.txt": two},
		"db3 db4":       {"db3/tmp/out.txt": one, "db4/tmp/out.txt": two},
		"db5.example":   {"x/hostname": "db5.example\n", "x/out.txt": one, "y/out.txt": "db5:\n    " + one},
		"named":         {"x/out.txt": one, "x/hostname": "named\n"},
		"web1":          {"sosreport-web1-0123456-2026-01-02-abcdefg/sos_commands/networking/ip_-d_address": one, "README": "see sos"},
		"web1 web2":     {"salt.txt": "web1:\n    " + one + "web2:\n    " + two},
		"listed":        {"out.txt": one, "hosts.ini": "[web]\nlisted ansible_host=192.0.2.11\n"},
	} {
		assert.ElementsMatch(t, strings.Fields(names), files.capture(t, Ticket{}).names())
	}

	assert.Equal(t, []string{"given"}, sent{"out.txt": one}.capture(t, Ticket{Host: "given"}).names())
}

func TestRoutersAreWrittenWhereBothSidesHaveAWay(t *testing.T) {
	const (
		toTwo = "198.51.100.0/24 via 192.0.2.254"
		toOne = "default via 198.51.100.1"
	)

	routed := sent{"a/ip": card(1, "192.0.2.11", "default via 192.0.2.1", toTwo), "b/ip": card(2, "198.51.100.11", toOne), "c/ip": card(3, "203.0.113.11")}

	site := routed.capture(t, Ticket{})
	file := site.file

	assert.Contains(t, file, "net1: {cidr: 192.0.2.0/24, mode: isolated, gateway: 192.0.2.254, router: router}")
	assert.Contains(t, file, "net2: {cidr: 198.51.100.0/24, mode: isolated, gateway: 198.51.100.1, router: router}")
	assert.Contains(t, file, "net3: {cidr: 203.0.113.0/24, mode: isolated}")
	assert.Equal(t, site.Networks, Assemble([]Source{Earlier(topologytest.Load(t, file))}, nil).Networks)

	for why, files := range map[string]sent{
		"no way back":      {"a/ip": card(1, "192.0.2.11", toTwo), "b/ip": card(2, "198.51.100.11")},
		"a host routes it": {"a/ip": card(1, "192.0.2.11", toTwo), "b/ip": card(2, "198.51.100.11", toOne), "gw/ip": card(3, "192.0.2.254")},
	} {
		assert.NotContains(t, files.capture(t, Ticket{}).file, "router:", why)
	}
}

func TestInventoriesAndInstancesGiveNamesRolesAndAddresses(t *testing.T) {
	site := sent{
		"inventory/hosts":               "localhost ansible_connection=local\n[control]\nctl01 ansible_password=hunter2\n[compute]\n198.51.100.7\n",
		"inventory/host_vars/ctl01.yml": "ansible_host: 192.0.2.11\n",
		"instances.yaml": `provider_config:
  kvm: {ssh_pwd: hunter2, vcpu: 8, vram: 16384, vdisk: 100G, subnet_netmask: 255.255.255.128, gateway: 192.0.2.1}
instances:
  kvm1: {provider: kvm, ip: 192.0.2.12, vcpu: 4, roles: {vrouter: {PHYSICAL_INTERFACE: eth1}, k8s_node: }}
contrail_configuration: {CONTRAIL_VERSION: 1, CONTRAIL_VERSION: 21.40}
`,
		"grains.json": `{"old": {"os": "Ubuntu", "osrelease": "12.04", "ip_interfaces": {"lo": ["127.0.0.1"], "eth0": ["fe80::1", "192.0.2.13"]}}}`,
	}.capture(t, Ticket{})

	assert.YAMLEq(t, `
version: 1
driver: libvirt
images: {default: images/default.qcow2, ubuntu-12.04: images/ubuntu-12.04.qcow2}
networks:
  net1: {cidr: 192.0.2.0/25, mode: isolated, gateway: 192.0.2.1, router: router}
  net2: {cidr: 198.51.100.0/24, mode: isolated, router: router}
hosts:
  - {name: old, os: ubuntu-12.04, interfaces: [{name: eth0, network: net1, address: 192.0.2.13}]}
  - name: kvm1
    roles: [vrouter, k8s_node]
    versions: {contrail: "21.40"}
    cpus: 4
    memory: 16GiB
    disk: 100GiB
    interfaces: [{network: net1, address: 192.0.2.12, routes: [{to: 0.0.0.0/0, via: 192.0.2.1}]}, {name: eth1}]
  - {name: ctl01, roles: [control], interfaces: [{network: net1, address: 192.0.2.11}]}
  - {name: 198.51.100.7, roles: [compute], interfaces: [{network: net2, address: 198.51.100.7}]}
`, site.file)
	assert.Contains(t, site.file, "so one is assumed; give the right one with --network: 198.51.100.0/24")
}

func TestBundlesGiveTheirNodesAndNotTheirPods(t *testing.T) {
	const node = `{"kind": "Node", "metadata": {"name": "%s", "labels": {"node-role.kubernetes.io/worker": ""}}}`

	site := sent{
		"gather/image/cluster-scoped-resources/core/nodes/w1.yaml":    fmt.Sprintf(node, "w1"),
		"gather/image/namespaces/a/pods/b/ip_link":                    card(7, "10.128.0.7"),
		"gather/image/etcd_info/etcd-0/interface_stats.txt":           card(8, "10.128.0.8"),
		"bundle/cluster-resources/nodes.json":                         `{"kind": "NodeList", "items": [` + fmt.Sprintf(node, "w2") + `]}`,
		"bundle/cluster-resources/secrets.json":                       "hunter2",
		"bundle/host-collectors/w2/system/hostos_info.json":           `{"name": "w2", "kernelVersion": "6.1.0", "platform": "debian", "platformVersion": "12.4"}`,
		"bundle/host-collectors/system/w2/cpu.json":                   `{"logicalCount": 8, "physicalCount": 4}`,
		"bundle/host-collectors/w2/system/memory.json":                `{"total": 17179869184}`,
		"bundle/host-collectors/w2/system/block_devices.json":         `[{"kernel_name": "sda", "type": "disk", "size": 10737418240}, {"type": "part", "mountpoint": "/"}]`,
		"bundle/host-collectors/w2/system/ipv4Interfaces.json":        `[{"MTU": 1500, "Name": "eth0", "HardwareAddr": "UlQAAAAC"}]`,
		"bundle/host-collectors/w2/run-host/ip-address-stats.txt":     card(2, "192.0.2.12"),
		"bundle/host-collectors/w2/run-host/ip-route-table-info.json": `{}`,
	}.capture(t, Ticket{})

	assert.Equal(t, []string{"w2", "w1"}, site.names())
	assert.Empty(t, site.Disputed)
	assert.Contains(t, site.file, `    roles: [worker]
    os: debian-12
    versions: {kernel: "6.1.0"}
    cpus: 8
    memory: 16GiB
    disk: 10GiB
`)
	assert.Contains(t, site.file, `{name: eth0, network: net1, address: 192.0.2.12, mac: "52:54:00:00:00:02"}`)
	assert.Contains(t, site.account, "used: ticket/gather/image (must-gather): cluster-scoped-resources/core/nodes/w1.yaml; 1 other file not needed")
	assert.Contains(t, site.account, "not used: ticket/gather/image/etcd_info/etcd-0/interface_stats.txt: it lies within a report")
}

func TestAFileThatIsNotUnderstoodIsNamedAndGivesNoHost(t *testing.T) {
	for text, message := range map[string]string{
		"Dear support,\n":                                             ": it is of no kind that capture reads",
		"\x89PNG\x00 1: eth0: <UP>":                                   ": it is of no kind",
		"[mysqld]\nskip-networking\n":                                 ": it is of no kind",
		"# Written by seatrial capture.\nhosts: []":                   ": it is a capture; give it with --from",
		card(1, "192.0.2.1") + card(2, "192.0.2.2"):                   ":4: a link is listed twice",
		card(1, "192.0.2.1") + "caf\xe9":                              ":4: expected UTF-8",
		"\n" + `[{"ifname": "eth0",` + "\n":                           ":3: expected JSON",
		`[{"ifname": "eth0", "mtu": "hunter2"}]`:                      ":1: expected the output of `ip -j`: found a JSON string at mtu",
		"network:\n  ethernets: hunter2\n":                            ": expected netplan: line 2 holds a value of the wrong kind",
		"network:\n  ethernets: {a: {mtu: 9k}}\n":                     ": expected netplan: a: expected a number as its mtu",
		"network:\n  ethernets: {a: {addresses: [192.0.2.1]}}\n":      ": expected netplan: a: line 2: expected an address with its length",
		"instances:\n  a: {ssh_pwd: *hunter2}\n":                      ": expected YAML: ",
		"instances:\n  - password: hunter2\n":                         ": expected Contrail's instances.yaml: line 2",
		`{"ansible_facts": {"discovered_interpreter_python": "/py"}}`: ": expected Ansible's facts, found those of no host",
		"a ansible_host=192.0.2.1 hunter2\n":                          ":1: expected KEY=VALUE",
	} {
		site := sent{"x.txt": text}.capture(t, Ticket{})

		assert.Contains(t, site.account, "not understood: ticket/x.txt"+message)
		assert.Empty(t, site.Hosts, text)
		assert.Equal(t, !strings.HasPrefix(message, ": it is"), strings.Contains(site.file, "files that could not be read: ticket/x.txt"), text)
	}
}

func TestAVLANWiderThanItsLinkWidensIt(t *testing.T) {
	site := sent{"a/n.yaml": strings.Replace(sample(t, "netplan.yaml"), "mtu: 9000", "mtu: 1400", 1)}.capture(t, Ticket{})

	assert.Contains(t, site.file, "{name: bond0, mtu: 8000, ")
	assert.Contains(t, site.file, "a link has a smaller MTU than its VLAN, and is given that of the VLAN: bond0")
}

func TestDamagedFilesNeverGiveACaptureThatDoesNotLoad(t *testing.T) {
	accounts := accountsOfACompute(t)
	odd := rapid.SampledFrom([]string{"", "0", "70", "9000", "-1", "bond0", "eno1", "bond0.100", "lo", "{{ x }}", "null", "a b", "\n", "192.0.2.1", "[]"})
	word := regexp.MustCompile(`[\w.-]+`)

	seeded.Check(t, 200, func(t *rapid.T) {
		files := sent{}
		for _, name := range rapid.SliceOfN(rapid.SampledFrom(slices.Sorted(maps.Keys(accounts))), 1, 2).Draw(t, "accounts") {
			maps.Copy(files, accounts[name])
		}

		for range rapid.IntRange(1, 6).Draw(t, "damages") {
			name := rapid.SampledFrom(slices.Sorted(maps.Keys(files))).Draw(t, "file")

			if words := word.FindAllStringIndex(files[name], -1); len(words) > 0 {
				at := rapid.SampledFrom(words).Draw(t, "word")
				files[name] = files[name][:at[0]] + odd.Draw(t, "odd") + files[name][at[1]:]
			}
		}

		files.capture(t, Ticket{})
	})
}

func TestWhatOnlyOneFileTellsIsNotLost(t *testing.T) {
	const (
		vlan     = "6: bond0.100@bond0: <BROADCAST,UP> mtu 1500 qdisc noqueue\n    inet 192.0.2.5/24 scope global bond0.100\n"
		settings = "network:\n  ethernets: {eno1: {}}\n  vlans: {bond0.100: {id: 100, link: eno1, addresses: [192.0.2.5/24]}}\n"
		bridged  = "network:\n  ethernets: {eno1: {mtu: 9000}}\n  bridges: {br0: {mtu: 1400, interfaces: [eno1], addresses: [192.0.2.5/24]}}\n"
		twoWays  = `network:
  ethernets:
    eno1: {addresses: [192.0.2.5/24], routes: [{to: default, via: 192.0.2.1, metric: 200}]}
    eno2: {addresses: [198.51.100.5/24], routes: [{to: default, via: 198.51.100.1, metric: 100}]}
`
	)

	for _, c := range []struct {
		files sent
		holds string
	}{
		{sent{"a/ip.txt": vlan}, "vlan: {id: 100, link: bond0}"},
		{sent{"a/ip.txt": vlan, "a/etc/netplan/50.yaml": settings}, "vlan: {id: 100, link: bond0}"},
		{sent{"a/ip.txt": vlan, "a/etc/netplan/50.yaml": settings}, "100 on eno1"},
		{sent{"a/etc/netplan/50.yaml": settings, "a/etc/netplan/99.yaml": "network:\n  vlans: {bond0.100: {mtu: 1400}}\n"}, "vlan: {id: 100, link: eno1}"},
		{sent{"a/etc/netplan/50.yaml": bridged}, "mtu: 1400"},
		{sent{"a/etc/netplan/50.yaml": twoWays}, "{to: 0.0.0.0/0, via: 198.51.100.1}"},
	} {
		assert.Contains(t, c.files.capture(t, Ticket{}).file, c.holds)
	}
}

const plainCard = "2: eth0: <BROADCAST,UP> mtu 9000 qdisc mq\n    inet 192.0.2.5/24 scope global eth0\n"

func TestAHostThatAnsibleCannotReachHidesNoOtherHostsLinks(t *testing.T) {
	const heard = "cmp001 | CHANGED | rc=0 >>\n" + plainCard

	for _, failure := range []string{
		"cmp002 | UNREACHABLE! => {\n    \"unreachable\": true\n}\n",
		"cmp002 | FAILED | rc=127 >>\nip: not found\n",
	} {
		for _, text := range []string{heard + failure, failure + heard} {
			site := sent{"out.txt": text}.capture(t, Ticket{})

			assert.Equal(t, []string{"cmp001"}, site.names())
			assert.Contains(t, site.file, "mtu: 9000")
			assert.Contains(t, site.file, "cmp002")
		}
	}
}

func TestALaterNetplanFileOverridesALinkByItsID(t *testing.T) {
	const (
		named  = "network:\n  ethernets: {admin: {match: {macaddress: '3c:fd:fe:00:00:01'}, set-name: eno1, addresses: [192.0.2.5/24]}}\n"
		tagged = "network:\n  ethernets: {admin: {mtu: 9000}}\n  vlans: {v7: {id: 7, link: admin, addresses: [198.51.100.5/24]}}\n"
	)

	for _, pair := range [][2]string{{named, tagged}, {tagged, named}} {
		file := sent{"a/etc/netplan/50.yaml": pair[0], "a/etc/netplan/99.yaml": pair[1]}.capture(t, Ticket{}).file

		assert.Contains(t, file, "192.0.2.0/24, mode: isolated, mtu: 9000")
		assert.Contains(t, file, "vlan: {id: 7, link: eno1}")
		assert.NotContains(t, file, "name: admin")
	}
}

func TestWhatIPLeavesUnsaidIsNotMisread(t *testing.T) {
	const (
		ofTable = "$ ip route show table 100\ndefault via 192.0.2.9 dev eth0\n$ ip route\ndefault via 192.0.2.1 dev eth0\n"
		inVRF   = "2: eth0: <BROADCAST,UP> mtu 1500 qdisc mq master mgmt\n    inet 192.0.2.5/24 scope global eth0\n" +
			"3: mgmt: <NOARP,MASTER,UP> mtu 65575 qdisc noqueue\n    link/ether 3c:fd:fe:00:00:09\n"
		connected = "192.0.2.0/24 dev eth0 proto kernel scope link src 192.0.2.12"
	)

	cutOff := sent{
		"a/ip": card(1, "192.0.2.11", "198.51.100.0/24 via 192.0.2.1"),
		"b/ip": card(2, "198.51.100.11", "default via 198.51.100.1"),
		"c/ip": card(3, "192.0.2.12", connected),
	}

	for holds, files := range map[string]sent{
		"{to: 0.0.0.0/0, via: 192.0.2.1}":               {"a/ip.txt": plainCard + ofTable},
		"name: eth0, network: net1, address: 192.0.2.5": {"a/ip.txt": inVRF},
		"no source tells the MTU":                       {"a/ip.txt": "eth0 UP 192.0.2.5/24\n"},
		"has no route to a network of its router":       cutOff,
	} {
		assert.Contains(t, files.capture(t, Ticket{}).file, holds)
	}
}

func TestAPageOfNotesIsNoInventory(t *testing.T) {
	assert.Empty(t, sent{"hosts-access.txt": "[cmp001]\nroot:hunter2\n"}.capture(t, Ticket{}).Hosts)
}
