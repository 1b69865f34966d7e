package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/fixtures/cli"
	"github.com/seatrial/seatrial/fixtures/guests"
	"github.com/seatrial/seatrial/fixtures/libvirtd"
	"github.com/seatrial/seatrial/fixtures/need"
)

// In routedSite, only a router's own choice keeps hosts apart: all but a and b send everything to their gateways.
const routedSite = `driver: sandbox
networks:
  rack1: {cidr: 198.18.1.0/24, router: core}
  rack2: {cidr: 198.18.2.0/24, router: core, mtu: 9000, gateway: -2}
  rack3: {cidr: 198.18.3.0/24, router: core}
  dmz1: {cidr: 198.18.4.0/24, router: edge}
  dmz2: {cidr: 198.18.5.0/24, router: edge}
  alone: 198.18.6.0/24
hosts:
  - {name: a, interfaces: [rack1]}
  - {name: b, interfaces: [{name: eno1}, {network: rack2, vlan: {id: 7, link: eno1}}]}
  - {name: c, interfaces: [{network: rack3, routes: [0.0.0.0/0]}]}
  - {name: d, interfaces: [{network: dmz1, routes: [0.0.0.0/0]}]}
  - {name: e, interfaces: [{network: dmz2, routes: [0.0.0.0/0]}]}
  - {name: f, interfaces: [{network: alone, routes: [0.0.0.0/0]}]}
`

func TestASandboxRouterJoinsItsNetworksAndNoOthers(t *testing.T) {
	t.Parallel()

	need.Root(t)
	need.Tool(t, "ip")
	need.Tool(t, "bash")

	r := cli.New(t)
	r.Write("site.yaml", routedSite)

	reached := func(lab, host string) string {
		const script = `for name in a b c d e f; do (timeout 5 bash -c "</dev/tcp/$name/22" 2>/dev/null && echo $name) & done | sort`

		return strings.Join(strings.Fields(r.Expect(0, "lab", "exec", lab, host, "--", script).Stdout), "")
	}

	assert.Contains(t, r.Expect(0, "lab", "up", "site.yaml").String(), "d, e on dmz1 cannot reach a, b, c on rack1")

	for host, others := range map[string]string{"a": "abc", "b": "abc", "c": "abc", "d": "de", "f": "f"} {
		assert.Equal(t, others, reached("site", host), "from %s", host)
	}

	assert.Contains(t, r.Expect(0, "diff", "site.yaml").Stdout, "The same shape: 6 hosts on 6 networks.")

	r.Write("flat.yaml", strings.ReplaceAll(routedSite, ", router: edge", ""))
	assert.Contains(t, r.Expect(1, "diff", "flat.yaml", "--lab", "site").Stdout, "network dmz1: routes: nothing in A, a router to dmz2 in B")

	r.Expect(0, "lab", "exec", "site", "b", "--", "ip link set eno1.7 mtu 1400")
	assert.Contains(t, r.Expect(1, "diff", "site.yaml").Stdout, "network rack2: mtu: 9000 in A, 1400 in B")

	r.Expect(0, "lab", "power", "site", "f", "off")
	assert.Contains(t, r.Expect(3, "diff", "site.yaml").Stderr, "cannot read f")
}

func TestCheckWarnsOfHostsThatCannotReachEachOther(t *testing.T) {
	const site = `driver: %s
images: {default: site.yaml}
networks:
  one: {cidr: 192.0.2.0/24%s}
  two: {cidr: 198.51.100.0/24%[2]s}
  admin: 203.0.113.0/24
hosts: [{name: a, interfaces: [%s]}, {name: b, interfaces: [%s]}]
`

	const static = "admin, {network: one, routes: [198.51.100.0/24]}"

	r := cli.New(t)

	for _, c := range []struct{ driver, keys, a, b, said string }{
		{"sandbox", "", "one", "two", "site.yaml:5: warning: b on two cannot reach a on one"},
		{"libvirt", "", "one", "two", "b on two cannot reach a on one"},
		{"sandbox", "", static, "admin, two", "hosts on one have a route to two through their gateway"},
		{"sandbox", ", router: r", static, "admin, two", ""},
		{"sandbox", ", router: r", "one", "two", ""},
		{"libvirt", ", router: r", "one", "two", ""},
		{"libvirt", ", mode: routed", "one", "two", ""},
		{"sandbox", "", "one, two", "two", ""},
		{"ssh", "", "one", "two", ""},
	} {
		r.Write("site.yaml", fmt.Sprintf(site, c.driver, c.keys, c.a, c.b))

		if out := r.Expect(0, "check", "site.yaml").String(); c.said == "" {
			assert.NotContains(t, out, "cannot reach", c)
		} else {
			assert.Contains(t, out, c.said)
		}
	}

	r.Write("site.yaml", fmt.Sprintf(site, "libvirt", ", router: r, mode: nat", "one", "two"))
	assert.Contains(t, r.Expect(2, "check", "site.yaml").String(), "a router has no route out")
}

func TestALibvirtRouterJoinsItsNetworksAndHasNoRouteOut(t *testing.T) {
	tiny := guests.Tiny(t)
	daemon := libvirtd.New(t)

	// A namespace of its own stands for all that the hypervisor can reach.
	_, err := daemon.Run(t.Context(), "sh", "-ec", `ip netns add outside
		ip link add out type veth peer name in netns outside
		ip address add 203.0.113.1/24 dev out; ip link set out up
		ip -n outside address add 203.0.113.2/24 dev in; ip -n outside link set in up; ip -n outside route add default via 203.0.113.1`)
	if !assert.NoError(t, err) {
		return
	}

	r := daemon.CLI(t)
	r.Write("site.yaml", fmt.Sprintf(`driver: libvirt
libvirt: {virt: qemu}
defaults: {image: %q, kernel: %q, initrd: %q, cmdline: %q, cpus: 1, memory: %d}
networks:
  rack1: {cidr: 198.19.1.0/24, router: core}
  rack2: {cidr: 198.19.2.0/24, router: core}
  dmz: {cidr: 198.19.3.0/24, router: edge}
  open: {cidr: 198.19.4.0/24, mode: routed}
hosts:
  - {name: a, interfaces: [rack1]}
  - {name: b, interfaces: [rack2]}
  - {name: c, interfaces: [dmz, open]}
`, tiny.Image, tiny.Kernel, tiny.Initrd, tiny.Cmdline, tiny.MemoryMiB))
	r.Expect(0, "lab", "up", "site.yaml")

	r.Expect(0, "lab", "exec", "site", "a", "--", "ping -c 1 -w 30 198.19.2.2")
	r.Expect(0, "lab", "exec", "site", "c", "--", "ping -c 1 -w 30 203.0.113.2 && ip route replace default via 198.19.3.1")

	for _, address := range []string{"203.0.113.2", "198.19.3.2"} {
		assert.Contains(t, r.Expect(1, "lab", "exec", "site", "a", "--", "ping -c 1 -w 2 "+address).Stdout, "100% packet loss")
	}
}
