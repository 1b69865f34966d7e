package scenarios

import (
	"cmp"
	"net/netip"
	"regexp"
	"slices"

	"github.com/seatrial/seatrial/internal/decode"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/scenarios/internal/fuel"
)

// fuelLayer makes a fuel-devops file the innermost layer of an underlay.
func (l *loader) fuelLayer(root decode.Value) underlayLayer {
	rehearsed := l.rehearsedAs()
	lab := fuel.Read(root, l.decoder(), fuel.Rehearsal{Diskless: rehearsed.bootsNothing(), Virtual: rehearsed.Virtual})
	for name := range lab.Nodes {
		l.pooled[name] = true
	}
	user, _ := l.LookupEnv("SSH_LOGIN")
	password, _ := l.LookupEnv("SSH_PASSWORD")
	login := decode.Pairs{"user", cmp.Or(user, "root"), "password", password}
	if !rehearsed.bootsNothing() && l.loadKey(root.Position()) {
		login = append(login, "key", l.KeyFile)
	}
	return underlayLayer{
		Name: lab.Name, SSH: root.Restate(login), Networks: lab.Networks, Hosts: lab.Hosts,
		Libvirt: Libvirt{URI: lab.Hypervisor.URI, Pool: lab.Hypervisor.Pool, CPU: lab.Hypervisor.CPU},
		settled: func(u *Underlay) { l.settleFuel(u, lab) },
	}
}

// notInLinkName is what Linux refuses in the name of a link, such as the slashes of an appliance's ge-0/0/0.
var notInLinkName = regexp.MustCompile(`[/:%\s]`)

func (l *loader) settleFuel(u *Underlay, lab *fuel.Lab) {
	routers := l.settlePools(u, lab.Pools)
	var standIns []string
	var first *Host
	for i := range u.Hosts {
		host := &u.Hosts[i]
		node, ours := lab.Nodes[host.Name]
		if !ours {
			continue
		}
		// What a scenario gives in their place is taken as it is.
		fields, seed := seedFields(u, *host, node.SeedInterface, routers), &host.CloudInit
		if seed.MetaData = cmp.Or(seed.MetaData, fields.Fill(node.MetaData)); seed.UserDataFile == "" {
			seed.UserData = cmp.Or(seed.UserData, fields.Fill(node.UserData))
		}
		if node.StandIn != "" && node.StandIn == host.Image {
			standIns, first = append(standIns, host.Name), cmp.Or(first, host)
		}
		for i := 0; host.DriverTraits().sharesKernel() && i < len(host.Interfaces); i++ {
			host.Interfaces[i].Name = notInLinkName.ReplaceAllString(host.Interfaces[i].Name, "-")
		}
	}
	if first != nil {
		l.Problems.Warnf(first.Source, "a rehearsal fetches no source_image from the site, so %s boot the first group volume, %s; a scenario can give each an image",
			plain.Some(standIns, 3), first.Image)
	}
}

// settlePools records each pool's subnet. It returns the networks' routers that are not their gateways.
func (l *loader) settlePools(u *Underlay, pools []*fuel.Pool) map[string]netip.Addr {
	routers := map[string]netip.Addr{}
	var taken []netip.Prefix
	for _, network := range u.Networks {
		taken = append(taken, network.CIDR)
	}
	for _, pool := range pools {
		at := slices.IndexFunc(u.Networks, func(n Network) bool { return n.Name == pool.Network })
		switch {
		case at >= 0:
			var router Place
			l.decoder().Decode("gateway", pool.Router, &router)
			u.Networks[at].PoolName, routers[pool.Network] = pool.Name, router.In(u.Networks[at].CIDR)
		case len(u.Networks) > 0:
			// It is the site's subnet, or the deployment's. As a network it would draw their traffic to the hypervisor.
			subnet := firstFree(pool.Ranges, pool.Prefix, taken)
			if !subnet.IsValid() {
				subnet = firstFree(pool.Ranges, pool.Prefix, nil)
				l.Problems.Warnf(pool.Source, "address pool %s: its subnet %s overlaps another pool's", pool.Name, subnet)
			}
			taken, u.Networks[0].OtherPools = append(taken, subnet), append(u.Networks[0].OtherPools, NamedSubnet{pool.Name, subnet})
		}
	}
	return routers
}

// seedFields describes the interface of that name, or else the one that SSH uses.
func seedFields(u *Underlay, host Host, name string, routers map[string]netip.Addr) fuel.Fields {
	fields := fuel.Fields{Hostname: host.Name}
	at := slices.IndexFunc(host.Interfaces, func(link Interface) bool { return link.Name == name && link.Address.IsValid() })
	if at < 0 {
		at = host.loginInterface()
	}
	for _, network := range u.Networks {
		if at >= 0 && network.Name == host.Interfaces[at].Network {
			fields.Interface, fields.Address = host.Interfaces[at].Name, host.Interfaces[at].Address
			fields.Network, fields.Gateway = network.CIDR, cmp.Or(routers[network.Name], network.Gateway)
		}
	}
	return fields
}

// loginInterface returns the index of the interface that SSH uses, else of the first with a cable, else -1.
func (h Host) loginInterface() int {
	if at := slices.IndexFunc(h.Interfaces, func(link Interface) bool { return link.Address.String() == h.Address }); at >= 0 {
		return at
	}
	return slices.IndexFunc(h.Interfaces, func(link Interface) bool { return link.Network != "" })
}
