package anonymize

import (
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/seatrial/seatrial/cmd/internal/shape"
	"github.com/seatrial/seatrial/cmd/internal/topology"
	"github.com/seatrial/seatrial/cmd/internal/topology/topologytest"
	"github.com/seatrial/seatrial/fixtures/seeded"
	"github.com/seatrial/seatrial/scenarios"
)

// customer draws a site, and remembers each text in it that must not get out.
type customer struct {
	*rapid.T
	topology.Site
	secrets []string
}

func (c *customer) secret(text string) string {
	c.secrets = append(c.secrets, text)
	return text
}

// word starts with letters that no word of the format has.
func (c *customer) word() string {
	return c.secret(rapid.StringMatching(`(zq|Zq|ZQ|жя)[a-z]{2,6}`).Draw(c.T, "word"))
}

func (c *customer) address(subnet netip.Prefix, offset int) netip.Addr {
	address := netip.AddrFrom4([4]byte(binary.BigEndian.AppendUint32(nil, binary.BigEndian.Uint32(subnet.Addr().AsSlice())+uint32(offset))))
	c.secret(address.String())
	return address
}

// subnet also falls among those that replacements are taken from.
func (c *customer) subnet(number int) netip.Prefix {
	first := rapid.SampledFrom([]byte{10, 100, 172, 192, 203}).Draw(c.T, "range")
	subnet := netip.PrefixFrom(netip.AddrFrom4([4]byte{first, byte(128 + number)}), rapid.IntRange(16, 27).Draw(c.T, "bits"))
	c.address(subnet, 0)
	return subnet
}

func (c *customer) mac(number int) string {
	vendor := rapid.SampledFrom([]net.HardwareAddr{{0x3c, 0xfd, 0xfe}, {0x52, 0x54, 0xa0}}).Draw(c.T, "vendor")
	return c.secret(append(vendor[:3:3], 0, 0, byte(number)).String())
}

func newCustomer(t *rapid.T) *customer {
	c := &customer{T: t}
	company := c.word()
	domain := c.secret(rapid.SampledFrom([]string{company + ".com", "dc1." + company + ".co.uk", "cloud.lab.local"}).Draw(t, "domain"))
	for i := range rapid.IntRange(1, 4).Draw(t, "networks") {
		network := scenarios.Network{Name: fmt.Sprintf("%s-net%d", c.word(), i), CIDR: c.subnet(i), MTU: 1400 + 100*rapid.IntRange(0, 2).Draw(t, "mtu")}
		network.Gateway = c.address(network.CIDR, 1)
		network.Router = company + "-core"
		c.Networks = append(c.Networks, network)
	}
	for i := range rapid.IntRange(1, 8).Draw(t, "hosts") {
		host := scenarios.Host{Roles: []string{rapid.SampledFrom([]string{"control", "compute", company + "_db"}).Draw(t, "role")}}
		for n, network := range c.Networks {
			link := scenarios.Interface{Name: fmt.Sprintf("eth%d", n), Network: network.Name, Address: c.address(network.CIDR, 10+i), MAC: c.mac(1 + 4*i + n)}
			if rapid.Bool().Draw(t, "named for its MAC") {
				link.Name = "enx" + c.secret(strings.ReplaceAll(link.MAC, ":", ""))
			} else if n > 0 && rapid.Bool().Draw(t, "tagged") {
				link.Name, link.VLAN = fmt.Sprintf("%s%d", c.secret("zqlink"), n), &scenarios.VLAN{ID: 100 + n, Link: host.Interfaces[0].Name}
				link.Routes = []scenarios.Route{topology.NewRoute(c.subnet(10+n), c.address(network.CIDR, 2))}
			}
			host.Interfaces = append(host.Interfaces, link)
		}
		first := host.Interfaces[0]
		host.Name = rapid.SampledFrom([]string{
			fmt.Sprintf("ctl%02d.%s", i, domain), fmt.Sprintf("cmp%03d-%s", i, company), fmt.Sprintf("%s%d", c.word(), i),
			"ip-" + c.secret(strings.ReplaceAll(first.Address.String(), ".", "-")) + "." + domain, first.Address.String(),
		}).Draw(t, "name")
		c.secret(host.Name)
		host.Versions = map[string]string{"kernel": "5.4.0-" + company, "contrail": "3.2.3.0"}
		host.Taints = []string{domain + "/owner=" + c.word() + ":NoSchedule"}
		host.Labels = map[string]string{
			"kubernetes.io/hostname": host.Name, domain + "/rack": c.word() + "_7", "bmc": c.address(c.subnet(20), 9).String(),
			"boot": c.secret(strings.ToUpper(strings.ReplaceAll(first.MAC, ":", "-"))), "v6": c.secret(fmt.Sprintf("fd12:3456::%d", i+1)),
		}
		c.Hosts = append(c.Hosts, host)
		c.Unread = append(c.Unread,
			topology.Note{Host: host.Name, Text: "left out", Items: []string{c.address(c.Networks[0].CIDR, 5).String() + "/32", c.mac(100 + i)}},
			topology.Note{Host: c.word() + "." + domain, Text: "gave no answer"})
		c.Disputed = append(c.Disputed, topology.Note{Host: host.Name, Text: "MTU", Items: []string{"9000 (" + c.word() + ".txt)"}})
		c.Shrunk = append(c.Shrunk, topology.Note{Text: "left out", Items: []string{c.word() + "9"}})
	}
	return c
}

func TestNothingSurvivesAndTheShapeStays(t *testing.T) {
	prefixAndDigits := regexp.MustCompile(`^(ctl|cmp)\d+`)
	seeded.Check(t, 150, func(t *rapid.T) {
		c := newCustomer(t)
		original := c.YAML(nil)
		_, err := New().Apply(&c.Site, NewKeep(nil))
		require.NoError(t, err)
		shared := c.YAML(nil)
		lower := strings.ToLower(string(shared))
		for _, secret := range c.secrets {
			require.NotContains(t, lower, strings.ToLower(secret))
		}

		before, after := topologytest.Load(t, original), topologytest.Load(t, shared)
		require.Empty(t, shape.Compare(before, after, nil).Lines())
		offset := func(u *scenarios.Underlay, host, link int) string {
			subnet, address := u.Networks[link].CIDR, u.Hosts[host].Interfaces[link].Address
			require.True(t, subnet.Contains(address))
			return fmt.Sprint(subnet.Bits(), binary.BigEndian.Uint32(address.AsSlice())-binary.BigEndian.Uint32(subnet.Addr().AsSlice()))
		}
		for i, host := range after.Hosts {
			require.Equal(t, prefixAndDigits.FindString(before.Hosts[i].Name), prefixAndDigits.FindString(host.Name))
			require.Equal(t, host.Name, host.Labels["kubernetes.io/hostname"])
			require.Equal(t, "3.2.3.0", host.Versions["contrail"])
			if !strings.HasSuffix(host.Roles[0], "_db") {
				require.Equal(t, before.Hosts[i].Roles, host.Roles)
			}
			for link := range host.Interfaces {
				require.Equal(t, offset(before, i, link), offset(after, i, link))
			}
		}
	})
}

func siteOf(names ...string) *topology.Site {
	site := &topology.Site{}
	for _, name := range names {
		site.Hosts = append(site.Hosts, scenarios.Host{Name: name, Roles: []string{"billing", "ACME_web"}})
	}
	return site
}

func TestAMappingIsKeptForTheNextCapture(t *testing.T) {
	path, first := filepath.Join(t.TempDir(), "mapping.json"), siteOf("ctl01.acme.com", "xyz7")
	mapping, err := Open(path)
	require.NoError(t, err)
	kept, err := mapping.Apply(first, NewKeep([]string{"xyz"}))
	require.NoError(t, err)
	assert.Equal(t, []string{"billing"}, kept)
	assert.Equal(t, map[string]string{"ctl01.acme.com": "ctl01.anona.anonb", "xyz7": "xyz7"}, mapping.Hosts)
	assert.Equal(t, []string{"billing", "anonc_web"}, first.Hosts[0].Roles)
	require.NoError(t, mapping.Save(path))

	second := siteOf("other1", "ctl01.acme.com")
	mapping, err = Open(path)
	require.NoError(t, err)
	_, err = mapping.Apply(second, NewKeep(nil))
	require.NoError(t, err)
	assert.Equal(t, []string{"anond1", "ctl01.anona.anonb"}, []string{second.Hosts[0].Name, second.Hosts[1].Name})

	require.NoError(t, os.WriteFile(path, []byte(`{"name": "another file"}`), 0o600))
	_, err = Open(path)
	assert.ErrorContains(t, err, "expected a mapping")
}

func anonymizedHost(t *testing.T, host scenarios.Host, keep *Keep) scenarios.Host {
	t.Helper()

	site := &topology.Site{Hosts: []scenarios.Host{host}}

	_, err := New().Apply(site, keep)
	require.NoError(t, err)

	return site.Hosts[0]
}

func TestPublicLabelKeysStayAndASitesOwnDoNot(t *testing.T) {
	host := scenarios.Host{Name: "gpu01"}
	host.Taints = []string{"nvidia.com/gpu=zqteam:NoSchedule"}
	host.Labels = map[string]string{
		"nvidia.com/gpu.present": "true", "nvidia.com/gpu.product": "Tesla-T4", "feature.node.kubernetes.io/pci-10de.present": "true",
		"nvidia.com/zqteam": "true", "feature.node.kubernetes.io/custom-zqteam": "true", "eks.amazonaws.com/nodegroup": "zqteam",
	}

	shared := anonymizedHost(t, host, NewKeep(nil))

	assert.NotContains(t, fmt.Sprint(shared.Labels, shared.Taints), "zqteam")
	assert.Subset(t, shared.Labels, map[string]string{
		"nvidia.com/gpu.present": "true", "nvidia.com/gpu.product": "Tesla-T4", "feature.node.kubernetes.io/pci-10de.present": "true",
	})
	assert.Contains(t, shared.Labels, "eks.amazonaws.com/nodegroup")
	assert.Regexp(t, `^nvidia.com/gpu=anon.:NoSchedule$`, shared.Taints[0])
}

func TestAKeptDomainStaysAndNoOtherWithIt(t *testing.T) {
	host := scenarios.Host{Name: "ctl01.zqsite.Acme.com"}
	host.Labels = map[string]string{"acme.com/fabric": "notacme.com", "a": "acme.company", "b": "acme.com.zqsite.org"}
	keep := NewKeep([]string{"acme.com", "absent.org"})

	shared := anonymizedHost(t, host, keep)

	assert.Regexp(t, `^ctl01\.anon.\.Acme\.com$`, shared.Name)
	assert.Regexp(t, `^anon.\.anon.$`, shared.Labels["acme.com/fabric"])
	assert.Regexp(t, `^anon.\.anon.$`, shared.Labels["a"])
	assert.Regexp(t, `^acme\.com\.anon.\.anon.$`, shared.Labels["b"])
	assert.Equal(t, []string{"absent.org"}, keep.Unused())
}

func TestAUUIDIsReplacedWhole(t *testing.T) {
	host := scenarios.Host{Name: "cmp001"}
	host.Labels = map[string]string{
		"a": "1b4e28ba-2fa1-11d2-883f-b9a761bde3fb", "b": "1B4E28BA2FA111D2883FB9A761BDE3FB", "c": "9c5b94b1-35ad-49bb-b118-b9a761bde3fb",
	}

	assert.Equal(t, map[string]string{
		"a": "a0000000-0000-4000-8000-000000000001", "b": "a0000000000040008000000000000001", "c": "a0000000-0000-4000-8000-000000000002",
	}, anonymizedHost(t, host, NewKeep(nil)).Labels)
}

func TestNoPartOfAnIPv6AddressSurvives(t *testing.T) {
	for _, text := range []string{"2001:db8:77:1234::/64", "2001:db8:77:10:10:20:30:40", "at 2001:db8:77::5: down", "2001:db8:77::192.0.2.1"} {
		host := scenarios.Host{Name: "cmp001"}
		host.Labels = map[string]string{"a": text}

		assert.NotContains(t, anonymizedHost(t, host, NewKeep(nil)).Labels["a"], ":77", text)
	}
}
