package capture

import (
	"cmp"

	"github.com/seatrial/seatrial/scenarios"
)

// Earlier takes the facts of a capture that was loaded without a driver's defaults.
func Earlier(u *scenarios.Underlay) (source Source) {
	networks := map[string]scenarios.Network{}
	for _, n := range u.Networks {
		networks[n.Name] = n
		source.allRouters = source.allRouters || n.Router != ""
		source.networks = append(source.networks, scenarios.Network{Name: n.Name, CIDR: n.CIDR, Gateway: n.FixedGateway.In(n.CIDR), Router: n.Router})
	}
	for _, host := range u.Hosts {
		m := &machine{Host: scenarios.Host{Name: host.Name, Roles: host.Roles, CPUs: host.CPUs, Memory: host.Memory, Traits: host.Traits}}
		m.Disk, m.Disks, m.disksKnown = host.Disk, host.Disks, host.Disk > 0 || len(host.Disks) > 0
		m.origin = "an earlier capture"
		m.node = len(host.Labels) > 0
		for _, given := range host.Interfaces {
			network := networks[given.Network]
			given.Network, given.MTU = "", cmp.Or(given.MTU, network.MTU, ethernetMTU)
			if m.links = append(m.links, link{given, network.CIDR}); !m.login.IsValid() {
				m.login = given.Address
			}
		}
		source.machines = append(source.machines, m)
	}
	return source
}
