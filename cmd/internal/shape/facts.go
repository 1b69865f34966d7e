// Package shape compares underlays with their names, addresses and drivers aside.
package shape

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/cmd/internal/topology"
	"github.com/seatrial/seatrial/cmd/internal/words"
	"github.com/seatrial/seatrial/scenarios"
)

const ethernetMTU = 1500

// Aspects are the parts of a shape that a comparison can leave aside.
var Aspects = []string{"roles", "os", "versions", "cpus", "memory", "disks", "labels", "taints", "interfaces", "mtu", "routes"}

// facts holds, for each aspect, sorted texts.
type facts map[string][]string

func (f facts) String() string { return fmt.Sprintf("%q", map[string][]string(f)) }

// lens says what of an underlay counts.
type lens struct {
	ignored []string
	// blind hides uncommon words, which an anonymized file has replaced.
	blind bool
	// flat sees only links that are on a network, and each as a plain one.
	flat bool
}

func (l lens) counts(aspect string) bool { return !slices.Contains(l.ignored, aspect) }

func (l lens) hider() words.Rewriter {
	return words.Rewriter{
		Address: func(netip.Addr) netip.Addr { return netip.IPv4Unspecified() },
		MAC:     func(mac net.HardwareAddr) net.HardwareAddr { return make(net.HardwareAddr, len(mac)) },
		UUID:    func(uuid string) string { return strings.Repeat("0", len(uuid)) },
		Word: func(word string) string {
			if l.blind {
				return "*"
			}
			return word
		},
	}
}

// traits returns all of a host but its links.
func (l lens) traits(host scenarios.Host) facts {
	f, hide := facts{"cpus": {strconv.Itoa(host.CPUs)}, "memory": {topology.Size(host.Memory)}}, l.hider()
	add := func(aspect, text string) { f[aspect] = append(f[aspect], text) }
	for _, role := range host.Roles {
		add("roles", hide.Role(role))
	}
	if host.OS != "" {
		add("os", hide.Words(host.OS))
	}
	for name, version := range host.Versions {
		add("versions", name+" "+hide.Words(version))
	}
	if host.Disk > 0 {
		add("disks", "system "+topology.Size(host.Disk))
	}
	for _, disk := range host.Disks {
		if disk.Device != "cdrom" {
			add("disks", topology.Size(disk.Size))
		}
	}
	for key, value := range host.Labels {
		if key == "kubernetes.io/hostname" || value == host.Name {
			value = ""
		}
		add("labels", hide.Text(key)+"="+hide.Text(value))
	}
	for _, taint := range host.Taints {
		add("taints", hide.Text(taint))
	}
	maps.DeleteFunc(f, func(aspect string, texts []string) bool {
		slices.Sort(texts)
		return !l.counts(aspect)
	})
	return f
}

// links describes a host's interfaces. name gives what to call each network.
func (l lens) links(host scenarios.Host, networks map[string]scenarios.Network, name func(network string) string) facts {
	byName, members := map[string]scenarios.Interface{}, map[string]bool{}
	for _, link := range host.Interfaces {
		byName[link.Name] = link
		for i := 0; link.Bond != nil && i < len(link.Bond.Members); i++ {
			members[link.Bond.Members[i]] = true
		}
	}
	var describe func(scenarios.Interface) string
	describe = func(link scenarios.Interface) string {
		text := "card"
		switch {
		case l.flat:
			text = "link"
		case link.Bond != nil:
			text = fmt.Sprintf("%s bond of %d", link.Bond.Mode, len(link.Bond.Members))
		case link.VLAN != nil:
			text = fmt.Sprintf("VLAN %d over (%s)", link.VLAN.ID, describe(byName[link.VLAN.Link]))
		}
		if link.Network != "" {
			text += " on " + name(link.Network)
		}
		// The usual MTU is compared once, on the network.
		if usual := cmp.Or(networks[link.Network].MTU, ethernetMTU); l.counts("mtu") && link.MTU != 0 && link.MTU != usual {
			text += fmt.Sprintf(" with MTU %d", link.MTU)
		}
		return text
	}
	f := facts{}
	for _, link := range host.Interfaces {
		isHidden := members[link.Name] || l.flat && link.Network == ""
		if l.counts("interfaces") && !isHidden {
			f["interfaces"] = append(f["interfaces"], describe(link))
		}
		for _, route := range link.Routes {
			// Whether a host has a default route is up to its driver.
			if l.counts("routes") && route.To.Bits() > 0 {
				f["routes"] = append(f["routes"], fmt.Sprintf("to a /%d over %s", route.To.Bits(), name(link.Network)))
			}
		}
	}
	slices.Sort(f["interfaces"])
	slices.Sort(f["routes"])
	return f
}

// Kind is equal for hosts of one site that differ only in names, addresses and the values of labels.
func Kind(host scenarios.Host) string {
	l := lens{ignored: []string{"labels"}}

	// Without the networks, links cannot tell an MTU of 1500 from that of a network of 9000.
	mtus := map[string]int{}
	for _, link := range host.Interfaces {
		if link.Network != "" && link.MTU != 0 {
			mtus[link.Network] = link.MTU
		}
	}

	return fmt.Sprint(l.traits(host), l.links(host, nil, strconv.Quote), mtus, slices.Sorted(maps.Keys(host.Labels)))
}

func isAnonymized(u *scenarios.Underlay) bool {
	var texts []string
	for _, host := range u.Hosts {
		texts = append(texts, host.Name, host.OS, fmt.Sprint(host.Roles, host.Labels, host.Taints, host.Versions))
	}
	return slices.ContainsFunc(words.All(strings.Join(texts, " ")), func(word string) bool {
		letters, starts := strings.CutPrefix(word, words.Pseudonym)
		return starts && len(letters) >= 1 && len(letters) <= 3
	})
}
