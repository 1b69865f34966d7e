package shape

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/seatrial/seatrial/cmd/internal/topology/topologytest"
	"github.com/seatrial/seatrial/fixtures/seeded"
	"github.com/seatrial/seatrial/scenarios"
)

const site = `driver: sandbox
networks: {admin: 192.0.2.0/24, data: {cidr: 198.51.100.0/24, mtu: 9000}}
hosts:
  - {name: ctl01, roles: [control], os: debian-12, labels: {kubernetes.io/hostname: ctl01, rack: a}, taints: ["a:NoSchedule"], interfaces: [admin]}
  - name: "cmp[1-2]"
    roles: [compute]
    versions: {kernel: "6.1"}
    disks: [10GiB]
    interfaces:
      - {network: admin, bond: {members: [eno1, eno2]}}
      - {network: data, vlan: {id: 100, link: bond0}, routes: [10.0.0.0/8]}
`

func compare(t require.TestingT, a, b string, ignored ...string) []string {
	return Compare(topologytest.Load(t, a), topologytest.Load(t, b), ignored).Lines()
}

func TestEachChangeIsNamed(t *testing.T) {
	for change, line := range map[[2]string]string{
		{"mtu: 9000", "mtu: 8000"}:         "networks admin, data: mtu: 9000 in A, 8000 in B",
		{"100.0/24", "100.0/25"}:           "network data: size: /24 in A, /25 in B",
		{"}}\nh", "}, x: 10.1.0.0/16}\nh"}: "network x: only in B, size /16, mtu 1500",
		{"[1-2]", "[1-3]"}:                 "host cmp3: only in B, roles compute",
		{"[control]", "[etcd]"}:            "host ctl01: roles: control in A, etcd in B",
		{"os: debian-12", "os: x"}:         "host ctl01: os: debian-12 in A, x in B",
		{"os: d", "cpus: 4, os: d"}:        "host ctl01: cpus: 2 in A, 4 in B",
		{"os: d", "memory: 512, os: d"}:    "host ctl01: memory: 2GiB in A, 512MiB in B",
		{"rack: a", "rack: b"}:             "host ctl01: labels: rack=a in A, rack=b in B",
		{`"a:NoSchedule"`, ""}:             "host ctl01: taints: a:NoSchedule in A, nothing in B",
		{`"6.1"`, `"6.2"`}:                 "hosts cmp1, cmp2: versions: kernel 6.1 in A, kernel 6.2 in B",
		{"[10GiB]", "[10GiB, 10GiB]"}:      "hosts cmp1, cmp2: disks: nothing in A, 10GiB in B",
		{"0.0/8", "0.0/9"}:                 "hosts cmp1, cmp2: routes: to a /8 over data in A, to a /9 over data in B",
		{"id: 100", "id: 101"}:             "hosts cmp1, cmp2: interfaces: VLAN 100 over (",
		{"eno2]", "eno2, eno3]"}:           "active-backup bond of 3 on admin",
		{"eno2]", "eno2], mode: 802.3ad"}:  "802.3ad bond of 2 on admin",
	} {
		assert.Contains(t, strings.Join(compare(t, site, strings.Replace(site, change[0], change[1], 1)), "\n"), line)
	}
	assert.Empty(t, compare(t, site, strings.Replace(site, "9000", "8000", 1), "mtu"))
	renamed := strings.NewReplacer("sandbox", "ssh", "admin", "x", "data", "admin", "192.0.2", "10.9.8", "ctl01", "boss", "cmp", "w", "eno", "p").Replace(site)
	assert.Empty(t, compare(t, site, renamed))
}

// wired writes hosts that are alike but for their networks, which are all alike.
func wired(hosts [][]int, names []int) string {
	text := "networks:\n"
	for i := range names {
		text += fmt.Sprintf("  n%d: 10.0.%[1]d.0/24\n", i)
	}
	text += "hosts:\n"
	for i, networks := range hosts {
		text += fmt.Sprintf("  - name: h%d\n    interfaces:\n", i)
		for _, network := range networks {
			text += fmt.Sprintf("      - n%d\n", names[network])
		}
	}
	return text
}

func TestNamesAndOrderNeverCount(t *testing.T) {
	names := []int{0, 1, 2, 3, 4, 5}
	seeded.Check(t, 100, func(t *rapid.T) {
		hosts := rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(0, 5), 1, 3), 1, 8).Draw(t, "hosts")
		shuffled := wired(rapid.Permutation(hosts).Draw(t, "order"), rapid.Permutation(names).Draw(t, "names"))
		require.Empty(t, compare(t, wired(hosts, names), shuffled))
	})
}

func TestOneRingIsNotTwo(t *testing.T) {
	names, ring := []int{0, 1, 2, 3, 4, 5}, [][]int{{0, 1}, {1, 2}, {2, 3}, {3, 4}, {4, 5}, {5, 0}}
	assert.Empty(t, compare(t, wired(ring, names), wired(ring, []int{3, 0, 5, 1, 2, 4})))
	assert.NotEmpty(t, compare(t, wired(ring, names), wired([][]int{{0, 1}, {1, 2}, {2, 0}, {3, 4}, {4, 5}, {5, 3}}, names)))
}

func TestAnMTUOf1500OnAWiderNetworkMakesAnotherKind(t *testing.T) {
	withMTU := func(mtu int) string {
		return Kind(scenarios.Host{Interfaces: []scenarios.Interface{{Name: "eth0", Network: "data", MTU: mtu}}})
	}

	assert.NotEqual(t, withMTU(0), withMTU(1500))
}
