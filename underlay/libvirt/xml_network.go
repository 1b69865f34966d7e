package libvirt

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"

	"libvirt.org/go/libvirtxml"

	"github.com/seatrial/seatrial/scenarios"
)

var dnsName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9.-]*$`)

// networkXML describes a network that the lab creates.
func (l *lab) networkXML(network scenarios.Network) *libvirtxml.Network {
	ip := libvirtxml.NetworkIP{Address: network.Gateway.String(), Prefix: uint(network.CIDR.Bits())}
	described := &libvirtxml.Network{
		Name: l.name(network.Name), UUID: uuidText(l.uuid("network", network.Name)),
		Metadata: &libvirtxml.NetworkMetadata{XML: l.mark()},
		// Leases are filed under the bridge's name, so a new name inherits none. STP would hold each port back for seconds.
		Bridge: &libvirtxml.NetworkBridge{Name: fmt.Sprintf("st%s-%d", l.id[:8], l.networkIndex(network.Name)), STP: "off"},
		DNS:    &libvirtxml.NetworkDNS{},
	}
	switch network.Mode {
	case scenarios.ModeNAT:
		described.Forward = &libvirtxml.NetworkForward{Mode: "nat"}
	case scenarios.ModeRouted:
		described.Forward = &libvirtxml.NetworkForward{Mode: "route"}
	}
	if mtu := max(network.MTU, l.wiring.MTUs[network.Name]); mtu != 0 {
		described.MTU = &libvirtxml.NetworkMTU{Size: uint(mtu)}
	}
	dhcp := &libvirtxml.NetworkDHCP{Ranges: []libvirtxml.NetworkDHCPRange{dhcpRange(network)}}
	for _, v := range l.vms {
		for _, link := range v.Interfaces {
			if link.Network != network.Name {
				continue
			}
			reservation := libvirtxml.NetworkDHCPHost{MAC: link.MAC, IP: link.Address.String()}
			named := slices.ContainsFunc(dhcp.Hosts, func(other libvirtxml.NetworkDHCPHost) bool { return other.Name == v.Name })
			if dnsName.MatchString(v.Name) && !named {
				reservation.Name = v.Name
				described.DNS.Host = append(described.DNS.Host, libvirtxml.NetworkDNSHost{
					IP: reservation.IP, Hostnames: []libvirtxml.NetworkDNSHostHostname{{Hostname: v.Name}},
				})
			}
			if reservation.MAC != "" || reservation.Name != "" {
				dhcp.Hosts = append(dhcp.Hosts, reservation)
			}
		}
	}
	if network.HasDHCP() {
		ip.DHCP = dhcp
	}
	described.IPs = []libvirtxml.NetworkIP{ip}
	return described
}

func dhcpRange(network scenarios.Network) libvirtxml.NetworkDHCPRange {
	first, last := network.Bounds()
	if first == network.Gateway && first != last {
		first = first.Next()
	}
	if block := netip.PrefixFrom(first, 16).Masked(); !block.Contains(last) { // libvirt takes no more than 65535 addresses
		end := first.As4()
		end[2], end[3] = 255, 255
		last = netip.AddrFrom4(end)
	}
	return libvirtxml.NetworkDHCPRange{Start: first.String(), End: last.String()}
}

// interfaceXML describes a VM's network card.
func (v *vm) interfaceXML(number int) libvirtxml.DomainInterface {
	link := v.cards()[number]
	// On the machine type pc, Linux calls the card in slot 3 ens3.
	slot := uint(3 + number)
	described := libvirtxml.DomainInterface{
		MAC:     &libvirtxml.DomainInterfaceMAC{Address: link.MAC},
		Model:   &libvirtxml.DomainInterfaceModel{Type: "virtio"},
		Address: &libvirtxml.DomainAddress{PCI: &libvirtxml.DomainAddressPCI{Slot: &slot}},
		Source:  &libvirtxml.DomainInterfaceSource{},
	}
	if link.Model != "" {
		described.Model.Type = link.Model
	}
	at := v.lab.networkIndex(v.links.Wires[link.Name])
	if at < 0 {
		described.Source.Ethernet = &libvirtxml.DomainInterfaceSourceEthernet{}
		described.Link = &libvirtxml.DomainInterfaceLink{State: "down"}
		return described
	}
	switch network := v.lab.site.Networks[at]; network.Mode {
	case scenarios.ModeBridge:
		described.Source.Bridge = &libvirtxml.DomainInterfaceSourceBridge{Bridge: network.Bridge}
	case scenarios.ModePhysical:
		described.Source.Direct = &libvirtxml.DomainInterfaceSourceDirect{Dev: network.Device, Mode: "bridge"}
	default:
		described.Source.Network = &libvirtxml.DomainInterfaceSourceNetwork{Network: v.lab.name(network.Name)}
	}
	return described
}
