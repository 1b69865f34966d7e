package capture

import (
	"context"
	"errors"
	"net/netip"
	"slices"

	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
)

type describer interface {
	Describe(ctx context.Context, uri, knownHosts string) (scenarios.Underlay, error)
}

// Hypervisor reads the domains and networks at a libvirt URI.
func Hypervisor(ctx context.Context, driver underlay.Driver, uri, knownHosts string) (Source, error) {
	libvirt, ok := driver.(describer)
	if !ok {
		return Source{}, errors.New("this build has no libvirt driver")
	}
	found, err := libvirt.Describe(ctx, uri, knownHosts)
	if err != nil {
		return Source{}, err
	}
	source := Source{networks: found.Networks}
	subnets := map[string]netip.Prefix{}
	for _, network := range found.Networks {
		subnets[network.Name] = network.CIDR
	}
	for _, host := range found.Hosts {
		m := &machine{Host: scenarios.Host{Name: host.Name, CPUs: host.CPUs, Memory: host.Memory}}
		m.origin = "libvirt"
		m.OS = systemName(host.OS)
		m.disksKnown = !slices.ContainsFunc(host.Disks, func(disk scenarios.Disk) bool { return disk.Size == 0 })
		if m.disksKnown && len(host.Disks) > 0 {
			m.Disk, m.Disks = host.Disks[0].Size, host.Disks[1:]
		}
		for _, card := range host.Interfaces {
			subnet := subnets[card.Network]
			if card.Network = ""; !card.Address.IsValid() {
				m.remark("libvirt does not know the address of a card", card.MAC)
			} else if !subnet.Contains(card.Address) {
				subnet = netip.Prefix{}
			}
			m.links = append(m.links, link{card, subnet})
		}
		m.remark("libvirt does not see a guest's bonds, VLANs and routes")
		source.machines = append(source.machines, m)
	}
	return source, nil
}
