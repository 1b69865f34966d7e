package reduce

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/seatrial/seatrial/fixtures/seeded"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/scenarios"
)

func load(t *testing.T, text []byte) (*scenarios.Underlay, error) {
	t.Helper()

	path := filepath.Join(t.TempDir(), "site.yaml")
	require.NoError(t, os.WriteFile(path, text, 0o600))

	problems := &diag.List{}

	loaded := scenarios.Load([]string{path}, scenarios.Options{Problems: problems})
	if err := problems.Err(); err != nil {
		return nil, err
	}

	return loaded.Underlay, nil
}

func mustLoad(t *testing.T, text string) *scenarios.Underlay {
	t.Helper()

	underlay, err := load(t, []byte(text))
	require.NoError(t, err, text)

	return underlay
}

const richSite = `driver: libvirt
ssh: {user: deploy, password: open-sesame, connect_timeout: 90s}
images: {default: {image: /images/a.qcow2, checksum: "sha256:0000000000000000000000000000000000000000000000000000000000000000"}}
networks:
  admin: {pool: 198.18.0.0/16, prefix: 25, dhcp: false, range: [+10, -2]}
  "on": {cidr: 192.0.2.0/24, mode: isolated, mtu: 9000, gateway: -2}
hosts:
  - name: "1e3"
    address: 192.0.2.77
    roles: [control, "true"]
    labels: {"a/b": "\x7b\x7b 1 + 1 }}: #x", empty: ""}
    memory: 1536MiB
    disks: [{size: 2GiB, bus: scsi}]
    cloud_init: {user_data: "#!/bin/sh\necho open-sesame\n"}
    interfaces: [{network: admin, routes: [{to: 203.0.113.0/24, via: +3}]}, {network: "on", mac: "52:54:00:00:00:01"}]
  - name: b
    interfaces: [admin, {bond: {members: [eno1, eno2], mode: 802.3ad}}, {network: "on", vlan: {id: 100, link: bond0}}]
`

func TestASiteIsWrittenAsItWasLoaded(t *testing.T) {
	first := mustLoad(t, richSite)
	second := mustLoad(t, string(writer{}.file(siteOf(first), "{{ a\ncomment")))

	// The address that was given has become the mark on its link.
	first.Hosts[0].Interfaces[1].SSH = true

	want, err := json.Marshal([]any{first.Networks, first.Hosts})
	require.NoError(t, err)

	got, err := json.Marshal([]any{second.Networks, second.Hosts})
	require.NoError(t, err)

	assert.JSONEq(t, string(want), string(got))
}

func TestRoutesThroughARouterGoWithTheirNetwork(t *testing.T) {
	first := mustLoad(t, `driver: sandbox
networks: {a: {cidr: 192.0.2.0/24, router: r}, b: {cidr: 198.51.100.0/24, router: r}, c: {cidr: 203.0.113.0/24, router: r}}
hosts:
  - {name: one, interfaces: [a]}
  - {name: two, interfaces: [{network: b, routes: [192.0.2.0/24, {to: 0.0.0.0/0, via: +9}]}]}
`)
	whole := siteOf(first)

	second := mustLoad(t, string(writer{}.file(whole)))
	for i, machine := range first.Hosts {
		assert.Equal(t, machine.Interfaces[0].Routes, second.Hosts[i].Interfaces[0].Routes)
	}

	assert.Len(t, mustLoad(t, string(writer{}.file(whole.withNetworks([]string{"a", "b"})))).Hosts[0].Interfaces[0].Routes, 1)
}

func TestAFileForOthersHoldsNoSecret(t *testing.T) {
	secrets := &mask.Set{}
	secrets.Add("open-sesame")

	text := string(writer{secrets: secrets, dir: "/images"}.file(siteOf(mustLoad(t, richSite))))
	assert.NotContains(t, text, "sesame")
	assert.Contains(t, text, "password: {env: SEATRIAL_SSH_PASSWORD}")
	assert.Contains(t, text, "image: a.qcow2")
}

// threeHundred has room for the links of cmp017.
const threeHundred = `driver: sandbox
networks: {admin: 198.18.0.0/16, data: {cidr: 198.19.0.0/17, mtu: 9000}, storage: 198.19.128.0/17}
defaults:
  roles: [compute]
  versions: {kernel: "6.1"}
  interfaces: [admin, {bond: {members: [a, b]}}, {network: data, vlan: {id: 100, link: bond0}}, {network: storage, vlan: {id: 200, link: bond0}}]
hosts:
  - {name: "ctl[01-03]", roles: [control], cpus: 8}
  - name: "cmp[001-016]"
  - {name: cmp017, versions: {kernel: "5.4"}, interfaces: [admin, {bond: {members: [a, b]}}, %s]}
  - {name: "cmp[018-020]", labels: {gpu: "yes"}}
  - name: "cmp[021-297]"
`

// shrunk reduces a site whose scenario fails where the function says. It returns the summary, the site, and the hosts of all trials.
func shrunk(t *testing.T, text string, fails func(*scenarios.Underlay) bool) (summary string, best site, effort int) {
	t.Helper()

	s := &shrinker{found: func(site) error { return nil }}
	s.try = func(candidate site, _ string) (answer, error) {
		underlay, _ := load(t, writer{}.file(candidate))
		if underlay == nil {
			return answer{reason: Invalid}, nil
		}

		effort += len(underlay.Hosts)

		if fails(underlay) {
			return answer{reason: stillFails}, nil
		}

		return answer{reason: Passes}, nil
	}

	whole := siteOf(mustLoad(t, text))
	require.NoError(t, s.shrink(whole))

	before := effort

	parts, err := s.parts(writer{})
	require.NoError(t, err)
	assert.Equal(t, before, effort, "every part has been tried already")

	return summarize(s.best, whole, parts), s.best, effort
}

// mtusOnData has 0 for a host that is not on that network.
func mtusOnData(underlay *scenarios.Underlay) []int {
	mtus := make([]int, len(underlay.Hosts))

	for i, machine := range underlay.Hosts {
		for _, link := range machine.Interfaces {
			if link.Network == "data" {
				mtus[i] = link.MTU
			}
		}
	}

	return mtus
}

func TestAWrongMTUIsFoundAmongOtherDifferences(t *testing.T) {
	text := fmt.Sprintf(threeHundred, "{network: data, vlan: {id: 100, link: bond0}, mtu: 1500}, {network: storage, vlan: {id: 200, link: bond0}}")

	summary, best, effort := shrunk(t, text, func(underlay *scenarios.Underlay) bool {
		mtus := mtusOnData(underlay)

		return slices.Contains(mtus, 1500) && slices.Contains(mtus, 9000)
	})

	assert.Equal(t, "2 of 300 hosts; needs MTU 1500 on cmp017's bond0.100", summary)
	assert.Equal(t, []string{"data"}, best.networkNames())
	assert.Equal(t, "198.19.0.21", best.withHosts([]string{"cmp017"}).hosts[0].links[1].text("address"), "it keeps its address")
	assert.Less(t, effort, 50)
}

func TestAMissingLinkIsADifference(t *testing.T) {
	summary, _, _ := shrunk(t, fmt.Sprintf(threeHundred, "{network: storage, vlan: {id: 200, link: bond0}}"), func(underlay *scenarios.Underlay) bool {
		mtus := mtusOnData(underlay)

		return slices.Contains(mtus, 0) && slices.Contains(mtus, 9000)
	})

	assert.Equal(t, "2 of 300 hosts; needs cmp017 with no link on data", summary)
}

func TestAFaultOfScaleKeepsThatManyHosts(t *testing.T) {
	summary, _, _ := shrunk(t, `{driver: sandbox, hosts: ["n[01-30]"]}`, func(underlay *scenarios.Underlay) bool { return len(underlay.Hosts) > 6 })

	assert.Equal(t, "7 of 30 hosts; needs no difference between hosts", summary)
}

func TestOnlyAPassShowsThatADifferenceIsNeeded(t *testing.T) {
	parts := []Part{{Kind: differencePart, Name: "a", Without: Passes}, {Kind: differencePart, Name: "b", Without: LabError}}

	assert.Equal(t, "0 of 0 hosts; needs a; may need b", summarize(site{}, site{}, parts))
}

func TestMinimizeLeavesJustThePartsThatAreNeeded(t *testing.T) {
	seeded.Check(t, 300, func(t *rapid.T) {
		parts := rapid.SliceOfNDistinct(rapid.IntRange(0, 60), 0, 40, rapid.ID).Draw(t, "parts")
		modulus := rapid.IntRange(1, 20).Draw(t, "modulus")
		isNeeded := func(part int) bool { return part%modulus == 0 }

		left := parts

		require.NoError(t, minimize(parts, func(kept, dropped []int) (bool, error) {
			assert.ElementsMatch(t, left, slices.Concat(kept, dropped))

			if slices.ContainsFunc(dropped, isNeeded) {
				return false, nil
			}

			left = kept

			return true, nil
		}))

		assert.ElementsMatch(t, slices.DeleteFunc(slices.Clone(parts), func(part int) bool { return !isNeeded(part) }), left)
	})
}
