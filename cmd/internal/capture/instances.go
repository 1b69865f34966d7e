package capture

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/seatrial/seatrial/cmd/internal/topology"
	"github.com/seatrial/seatrial/scenarios"
)

// deployment holds all that is read of the instances.yaml of Contrail's Ansible deployer. Other keys hold passwords.
type deployment struct {
	Providers map[string]provided `yaml:"provider_config"`
	Instances map[string]instance `yaml:"instances"`
	Contrail  struct {
		Version  string `yaml:"CONTRAIL_VERSION"`
		Tag      string `yaml:"CONTRAIL_CONTAINER_TAG"`
		Networks string `yaml:"CONTROL_DATA_NET_LIST"`
		Card     string `yaml:"PHYSICAL_INTERFACE"`
	} `yaml:"contrail_configuration"`
}

// provided is what a provider gives its instances, and each of them can override.
type provided struct {
	CPUs      string `yaml:"vcpu"`
	MemoryMiB string `yaml:"vram"`
	Disk      string `yaml:"vdisk"`
	Netmask   string `yaml:"subnet_netmask"`
	Gateway   string `yaml:"gateway"`
	Domain    string `yaml:"domainsuffix"`
}

type instance struct {
	Own      provided  `yaml:",inline"`
	Provider string    `yaml:"provider"`
	Address  string    `yaml:"ip"`
	Roles    yaml.Node `yaml:"roles"`
}

func parseInstances(path, text string) (Source, error) {
	const expected = "expected Contrail's instances.yaml"

	tops, err := yamlNodes(path, text)
	if err != nil {
		return Source{}, err
	}

	var source Source

	for _, top := range tops {
		var d deployment
		if err := decodeNode(top, &d); err != nil {
			return Source{}, fmt.Errorf("%s: %s: %w", path, expected, err)
		}

		for _, name := range inOrder(d.Instances) {
			if given := d.Instances[name]; given.Provider != "" || given.Address != "" || !given.Roles.IsZero() {
				source.machines = append(source.machines, d.machine(name, given))
			}
		}

		for text := range strings.SplitSeq(d.Contrail.Networks, ",") {
			if cidr, err := netip.ParsePrefix(strings.TrimSpace(text)); err == nil {
				source.networks = append(source.networks, scenarios.Network{CIDR: cidr.Masked()})
			}
		}
	}

	if len(source.machines) == 0 {
		return Source{}, fmt.Errorf("%s: %s, found no instance", path, expected)
	}

	return source, nil
}

func (d deployment) machine(name string, given instance) *machine {
	usual := d.Providers[given.Provider]

	m := &machine{Host: scenarios.Host{Name: name, Roles: keysOf(&given.Roles)}, listed: true}
	m.CPUs = number(cmp.Or(given.Own.CPUs, usual.CPUs))
	m.Memory = installed(int64(number(cmp.Or(given.Own.MemoryMiB, usual.MemoryMiB))) << 20)
	m.setVersion("contrail", cmp.Or(d.Contrail.Tag, d.Contrail.Version))

	if domain := cmp.Or(given.Own.Domain, usual.Domain); domain != "" {
		m.aliases = []string{name + "." + domain}
	}

	if size := sizeOf(cmp.Or(given.Own.Disk, usual.Disk)); size > 0 {
		m.setDisks([]disk{{size: size, system: true}})
	}

	if login, ok := linkAt(given.Address); ok {
		login.subnet = withNetmask(login.Address, cmp.Or(given.Own.Netmask, usual.Netmask)).Masked()

		if router, err := netip.ParseAddr(cmp.Or(given.Own.Gateway, usual.Gateway)); err == nil {
			login.Routes = []scenarios.Route{topology.NewRoute(everywhere, router)}
		}

		m.links = append(m.links, login)
	}

	if card := d.vrouterCard(given); card != "" {
		m.links = append(m.links, link{Interface: scenarios.Interface{Name: card}})
	}

	m.remark("instances.yaml tells one address of a host, and no bonds, VLANs or MTUs")

	return m
}

// vrouterCard returns the link that an instance's vRouter takes, where that is named.
func (d deployment) vrouterCard(given instance) string {
	var roles struct {
		VRouter struct {
			Card string `yaml:"PHYSICAL_INTERFACE"`
		} `yaml:"vrouter"`
	}

	_ = given.Roles.Decode(&roles) // a list of roles names no link

	if !slices.Contains(keysOf(&given.Roles), "vrouter") {
		return ""
	}

	return cmp.Or(roles.VRouter.Card, d.Contrail.Card)
}

// linkAt returns a link of which only the address is known. It reports false for a name, and for what reaches no other host.
func linkAt(text string) (link, bool) {
	address, _ := netip.ParseAddr(text)

	return link{Interface: scenarios.Interface{Address: address}}, address.Is4() && address.IsGlobalUnicast()
}

// withNetmask returns the zero prefix unless mask is one such as 255.255.255.0.
func withNetmask(address netip.Addr, mask string) netip.Prefix {
	bits, size := net.IPMask(net.ParseIP(mask).To4()).Size()
	if size == 0 {
		return netip.Prefix{}
	}

	return netip.PrefixFrom(address, bits)
}
