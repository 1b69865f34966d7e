package main

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/cli"
	"github.com/seatrial/seatrial/fixtures/need"
	"github.com/seatrial/seatrial/fixtures/sshd"
	"github.com/seatrial/seatrial/runner"
)

func planOf(t *testing.T, r *cli.Runner, file string) (outline runner.Outline) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(r.Expect(0, "plan", file, "--json").Stdout), &outline))
	return outline
}

const twentyHosts = `driver: sandbox
networks:
  admin: {cidr: 192.0.2.0/24}
  data: {cidr: 198.51.100.0/25, mtu: 9000}
  tunnel: {cidr: 203.0.113.64/26, mtu: 1400}
hosts:
  - {name: "ctl[01-03]", roles: [control, etcd]}
  - {name: "cmp[001-015]", roles: [compute], interfaces: [admin, data]}
  - name: "gtw[1-2].acme.example"
    roles: [gateway]
    interfaces: [admin, {network: data, mtu: 4000}, {name: up0, network: tunnel, routes: [{to: 198.18.0.0/15, via: -2}]}]
`

func TestTwentySandboxHostsSurviveARoundTrip(t *testing.T) {
	need.Root(t)
	need.Tool(t, "ip")
	r := cli.New(t)
	r.Write("site.yaml", twentyHosts)
	assert.Contains(t, r.Expect(3, "capture", "--underlay", "site.yaml").Stderr, "no lab of it is up")
	r.Expect(0, "lab", "up", "site.yaml")
	// What a container runtime leaves on a host, and a bridge that has taken a card's address.
	r.Expect(0, "lab", "exec", "site", "cmp001", "--", `set -e
		ip link add name docker0 type bridge; ip address add 172.17.0.1/16 dev docker0
		ip link add name cali12ab type veth peer name veth34cd; ip address add 10.244.0.1/24 dev cali12ab
		ip link add name br-data type bridge; ip link set ens4 master br-data; ip link set br-data up
		ip address flush ens4; ip address add 198.51.100.5/25 dev br-data; ip address add 198.51.100.100/32 dev br-data`)

	out := r.Expect(0, "capture", "--underlay", "site.yaml", "-o", "first.yaml")
	assert.Contains(t, out.Stderr, "Captured 20 hosts on 3 networks.")
	assert.Equal(t, []runner.OutlineNetwork{
		{Name: "admin", CIDR: "192.0.2.0/24"}, {Name: "data", CIDR: "198.51.100.0/25", MTU: 9000}, {Name: "tunnel", CIDR: "203.0.113.64/26", MTU: 1400},
	}, planOf(t, r, "first.yaml").Networks)
	assert.Regexp(t, `(?m)^#.*cmp001: further.*198.51.100.100/32`, r.Read("first.yaml"))
	assert.NotRegexp(t, `docker0|cali|172\.17|10\.244`, r.Read("first.yaml"))
	r.Expect(0, "diff", "site.yaml", "first.yaml")

	r.Expect(0, "capture", "--lab", "site", "--anonymize", "-o", "shared.yaml")
	assert.NotRegexp(t, `acme|192\.0\.2\.|198\.51\.100\.|203\.0\.113\.|02:53:`, r.Read("shared.yaml"))
	r.Expect(0, "lab", "down", "site")

	for _, file := range []string{"first.yaml", "shared.yaml"} {
		r.Expect(0, "lab", "up", file, "--driver", "sandbox")
		r.Expect(0, "capture", "--underlay", file, "-o", "second.yaml")
		assert.Contains(t, r.Expect(0, "diff", "first.yaml", "second.yaml").Stdout, "The same shape: 20 hosts on 3 networks.")
	}

	r.Expect(0, "lab", "exec", "first", "cmp007", "--", "ip link set ens4 mtu 1500")
	r.Expect(0, "lab", "power", "first", "ctl03", "off")
	assert.Contains(t, r.Expect(3, "capture", "--lab", "first", "-o", "third.yaml").Stderr, "cannot read ctl03: it is powered off")
	assert.Contains(t, r.Read("third.yaml"), "#   ctl03: gave no answer, and is left out\n")
	assert.Equal(t, `A is first.yaml
B is third.yaml
host cmp007: interfaces: card on data in A, card on data with MTU 1500 in B
host ctl03: only in A, roles control, etcd
`, r.Expect(1, "diff", "first.yaml", "third.yaml").Stdout)
}

func TestASandboxMakesBondsAndVLANsOrNamesWhatItCannot(t *testing.T) {
	need.Root(t)
	r := user(t, `underlay:
  driver: sandbox
  networks: {admin: 192.0.2.0/24, storage: {cidr: 198.51.100.0/24, mtu: 9000}}
  defaults:
    interfaces: [{network: admin, bond: {members: [eno1, eno2]}}, {network: storage, vlan: {id: 100, link: bond0}}]
  hosts: [a, b]
defaults: {timeout: 2m}
steps:
  - {port: "198.51.100.3:22", hosts: a}
  - {cmd: "cd /sys/class/net; grep -qx 9000 bond0.100/mtu && grep -h DEVTYPE bond0*/uevent || test ! -e eno1", hosts: a}
`)
	out := r.Expect(0, "run", "s.yaml", "-v").Stdout
	for made, excuse := range map[string]string{
		"DEVTYPE=bond": "a, b: bond0 is a plain link and not a bond, since this kernel has no bonding",
		"DEVTYPE=vlan": "a, b: bond0.100 is a plain link and not VLAN 100, since this kernel has no 802.1Q",
	} {
		assert.NotEqual(t, strings.Contains(out, made), strings.Contains(out, excuse), "either %q or %q:\n%s", made, excuse, out)
	}
}

func TestAnInventoryIsCapturedOverOpenSSH(t *testing.T) {
	need.Root(t)
	server := sshd.New(t, sshd.Options{Addresses: 2, Users: []sshd.User{{Name: "support", Password: true}}})
	small := sshd.New(t, sshd.Options{Busybox: true})
	closed, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, closed.Close())
	r := cli.New(t)
	r.Write("hosts", fmt.Sprintf(`[control]
ctl01 ansible_host=127.0.0.1
ctl02 ansible_host=127.0.0.2 ansible_ssh_common_args='-o ProxyJump=root@%[4]s' ansible_ssh_private_key_file=%[5]s
[edge]
tiny ansible_host=127.0.0.1 ansible_port=%[6]d ansible_user=root ansible_ssh_private_key_file=%[7]s
gone ansible_host=127.0.0.1 ansible_port=%[3]d ansible_timeout=1
"$(touch${IFS}pwned)"
[all:vars]
ansible_port=%[1]d
ansible_user=support
ansible_password="%[2]s"
`, server.Port, server.Password, closed.Addr().(*net.TCPAddr).Port, server.Address, server.KeyFile, small.Port, small.KeyFile))
	before, _ := filepath.Glob(server.HomeOf("support") + "/*")

	out := r.Expect(3, "capture", "--inventory", "hosts", "-o", "site.yaml")
	assert.Contains(t, out.Stderr, "cannot read gone: ")
	assert.Contains(t, out.Stderr, "expected an address or a host name to connect to")
	assert.NotContains(t, out.String(), server.Password)
	assert.NotRegexp(t, `support|ssh:|password|`+server.KeyFile, r.Read("site.yaml"))
	after, _ := filepath.Glob(server.HomeOf("support") + "/*")
	assert.Equal(t, before, after, "a capture leaves nothing on a host")

	hosts := planOf(t, r, "site.yaml").Hosts
	require.Len(t, hosts, 3)
	kernel, err := os.ReadFile("/proc/sys/kernel/osrelease")
	require.NoError(t, err)
	for i, name := range []string{"ctl01 [control]", "ctl02 [control]", "tiny [edge]"} {
		assert.Equal(t, name+" libvirt", fmt.Sprint(hosts[i].Name, " ", hosts[i].Roles, " ", hosts[i].Driver))
		assert.Equal(t, strings.TrimSpace(string(kernel)), hosts[i].Versions["kernel"])
	}
	assert.Regexp(t, `(?m)^#   tiny: no source tells its .*OS`, r.Read("site.yaml"))
}

func TestCapturedTextStaysText(t *testing.T) {
	need.Root(t)
	r := cli.New(t)
	r.Env = append(r.Env, "CANARY=sang")
	labels := map[string]string{
		"a": "{{ os_env('CANARY') }}", "b": "$(touch /pwned)", "c": "x\ndriver: local\n", "{% raw %}": "{# #}", "<<": "*x", "d\n  e": "${X}",
	}
	var nodes []any
	for _, name := range []string{"{{ os_env('CANARY') }}", "a$(touch /pwned)", "b\ndriver: local", "c[1-3]", "all"} {
		nodes = append(nodes, map[string]any{"kind": "Node", "metadata": map[string]any{"name": name, "labels": labels}})
	}
	data, err := json.Marshal(map[string]any{"kind": "List", "items": nodes})
	require.NoError(t, err)
	r.Write("nodes.json", string(data))
	r.Expect(0, "capture", "--nodes", "nodes.json", "-o", "site.yaml")

	assert.Equal(t, strings.TrimSpace(r.Read("site.yaml")), strings.TrimSpace(r.Expect(0, "render", "site.yaml").Stdout))
	var names []string
	for _, host := range planOf(t, r, "site.yaml").Hosts {
		assert.Equal(t, labels, host.Labels)
		assert.Equal(t, "libvirt", host.Driver)
		names = append(names, host.Name)
	}
	assert.Equal(t, []string{"os_env-CANARY-", "a-touch-pwned-", "b-driver-local", "c-1-3-", "all-2"}, names)
	r.Expect(0, "lab", "up", "site.yaml", "--driver", "sandbox")
	r.Expect(0, "lab", "exec", "site", "all", "--", `test ! -e /pwned && test "$(uname -n)" = "$SEATRIAL_HOST"`)
}
