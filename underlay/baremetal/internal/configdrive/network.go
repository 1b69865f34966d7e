package configdrive

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/seatrial/seatrial/scenarios"
)

// usualMTU stands where the host gives none, since Ironic replaces the network data if a link has no MTU.
const usualMTU = 1500

// link is an entry of cloud-init's network-config, version 1.
type link struct {
	Type, Name string
	MAC        string `yaml:"mac_address"`
	MTU        int
	Subnets    []subnet

	BondMembers []string `yaml:"bond_interfaces"`
	Params      struct {
		Mode   string `yaml:"bond-mode"`
		Miimon int    `yaml:"bond-miimon"`
	}

	VLANLink string `yaml:"vlan_link"`
	VLANID   int    `yaml:"vlan_id"`
}

type subnet struct {
	Type    string
	Address netip.Prefix
	Gateway string
	DNS     []string `yaml:"dns_nameservers"`
	Routes  []route
}

type route struct {
	Network string `json:"network"`
	Netmask string `json:"netmask"`
	Gateway string `json:"gateway"`
}

// KeepsNames reports whether the bonds and VLANs have the names that cloud-init makes up for those of a config drive.
func KeepsNames(links []scenarios.Interface) bool {
	bonds := 0

	for _, link := range links {
		name := link.Name
		switch {
		case link.Bond != nil:
			name = fmt.Sprint("bond", bonds)
			bonds++
		case link.VLAN != nil:
			name = fmt.Sprint(link.VLAN.Link, ".", link.VLAN.ID)
		}

		if name != link.Name {
			return false
		}
	}

	return true
}

func networkData(text string) (object, error) {
	var parsed struct{ Config []link }
	if err := yaml.Unmarshal([]byte(text), &parsed); err != nil {
		return nil, err
	}

	links := []object{}
	networks := []object{}
	var servers []string

	for _, link := range parsed.Config {
		links = append(links, link.converted())

		for _, subnet := range link.Subnets {
			network := subnet.converted()
			network["id"] = fmt.Sprint("network", len(networks))
			network["network_id"] = network["id"]
			network["link"] = link.Name

			networks = append(networks, network)
			servers = append(servers, subnet.DNS...)
		}
	}

	services := []object{}
	for _, server := range slices.Compact(servers) {
		services = append(services, object{"type": "dns", "address": server})
	}

	return object{"links": links, "networks": networks, "services": services}, nil
}

func (l link) converted() object {
	var mac any
	if l.MAC != "" {
		mac = l.MAC
	}

	converted := object{"id": l.Name, "name": l.Name, "type": l.Type, "mtu": cmp.Or(l.MTU, usualMTU)}

	switch l.Type {
	case "bond":
		converted["ethernet_mac_address"] = mac
		converted["bond_links"] = l.BondMembers
		converted["bond_mode"] = l.Params.Mode
		converted["bond_miimon"] = l.Params.Miimon
	case "vlan":
		converted["vlan_mac_address"] = mac
		converted["vlan_link"] = l.VLANLink
		converted["vlan_id"] = l.VLANID
	default:
		converted["type"] = "phy"
		converted["ethernet_mac_address"] = mac
	}

	return converted
}

func (s subnet) converted() object {
	routes := append([]route{}, s.Routes...)
	if s.Type == "dhcp" {
		return object{"type": "ipv4_dhcp", "routes": routes}
	}

	if s.Gateway != "" {
		routes = append(routes, route{Network: "0.0.0.0", Netmask: "0.0.0.0", Gateway: s.Gateway})
	}

	return object{
		"type":       "ipv4",
		"ip_address": s.Address.Addr(),
		"netmask":    net.IP(net.CIDRMask(s.Address.Bits(), 32)).String(),
		"routes":     routes,
	}
}
