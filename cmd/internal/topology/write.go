package topology

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/scenarios"
)

// DefaultImage is the key of the image for hosts whose OS has none.
const DefaultImage = "default"

const sandboxMark = "# Its hosts were those of a sandbox lab.\n"

// IsOfSandbox reports whether a file is the capture of a sandbox lab.
func IsOfSandbox(file string) bool { return strings.Contains(file, "\n"+sandboxMark) }

// Systems returns the keys that the site's images need.
func (s *Site) Systems() []string {
	systems := map[string]bool{}
	for _, host := range s.Hosts {
		systems[cmp.Or(host.OS, DefaultImage)] = true
	}
	return slices.Sorted(maps.Keys(systems))
}

// YAML returns the underlay file. Whatever the site holds, its hosts are VMs on isolated
// networks, with no login and no hypervisor. An OS that images lacks gets a path to fill.
func (s *Site) YAML(images map[string]string) []byte {
	var out bytes.Buffer
	out.WriteString("# Written by seatrial capture. Put the images in place, then: seatrial lab up FILE\n")
	if s.OfSandbox {
		out.WriteString(sandboxMark)
	}
	comment := func(title string, notes []Note) {
		if len(notes) > 0 {
			fmt.Fprintf(&out, "#\n# %s\n#   %s\n", title, strings.Join(Lines(notes), "\n#   "))
		}
	}
	comment("Not captured:", s.Unread)
	comment("The sources disagree, and the first is taken:", s.Disputed)
	comment("Shrunk to fit:", s.Shrunk)
	out.WriteString("version: 1\ndriver: libvirt\nimages:\n")
	for _, system := range s.Systems() {
		fmt.Fprintf(&out, "  %s: %s\n", scalar(system), scalar(cmp.Or(images[system], images[DefaultImage], "images/"+system+".qcow2")))
	}
	if len(s.Networks) > 0 {
		out.WriteString("networks:\n")
	}
	for _, network := range s.Networks {
		fmt.Fprintf(&out, "  %s: %s\n", scalar(network.Name), networkFields(network))
	}
	out.WriteString("hosts:\n")
	for _, host := range s.Hosts {
		fmt.Fprintf(&out, "  - %s\n", strings.Join(hostFields(host), "\n    "))
	}
	return out.Bytes()
}

func networkFields(network scenarios.Network) (f fields) {
	f.add(network.CIDR.IsValid(), "cidr", network.CIDR)
	f.add(len(network.Pool) > 0, "pool", network.Pool)
	f.add(network.Prefix > 0, "prefix", network.Prefix)
	f.add(true, "mode", scenarios.ModeIsolated)
	f.add(network.MTU > 0, "mtu", network.MTU)
	f.add(network.Gateway.IsValid(), "gateway", network.Gateway)
	f.add(network.Router != "", "router", scalar(network.Router))
	return f
}

func hostFields(host scenarios.Host) (f fields) {
	block := func(key string, lines []string) {
		if len(lines) > 0 {
			f = append(f, key+":\n      "+strings.Join(lines, "\n      "))
		}
	}
	f.add(true, "name", scalar(host.Name))
	f.add(len(host.Roles) > 0, "roles", list(host.Roles, scalar))
	f.add(host.OS != "", "os", scalar(host.OS))
	f.add(len(host.Versions) > 0, "versions", pairs(host.Versions))
	f.add(host.CPUs > 0, "cpus", host.CPUs)
	f.add(host.Memory > 0, "memory", Size(host.Memory))
	f.add(host.Disk > 0, "disk", Size(host.Disk))
	f.add(len(host.Disks) > 0, "disks", list(host.Disks, func(disk scenarios.Disk) string { return Size(disk.Size) }))
	block("labels", pairs(host.Labels))
	f.add(len(host.Taints) > 0, "taints", list(host.Taints, scalar))
	var links []string
	for _, link := range host.Interfaces {
		links = append(links, "- "+linkFields(link).String())
	}
	block("interfaces", links)
	return f
}

func pairs(values map[string]string) (f fields) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		f.add(true, scalar(key), scalar(values[key]))
	}
	return f
}

func linkFields(link scenarios.Interface) (f fields) {
	f.add(link.Name != "", "name", scalar(link.Name))
	f.add(link.Network != "", "network", scalar(link.Network))
	f.add(link.Address.IsValid(), "address", link.Address)
	f.add(link.MAC != "", "mac", `"`+escape(link.MAC)+`"`)
	f.add(link.MTU > 0, "mtu", link.MTU)
	if bond := link.Bond; bond != nil {
		f.add(true, "bond", fields{"members: " + list(bond.Members, scalar), "mode: " + strings.Replace(scalar(bond.Mode), `"802.3ad"`, "802.3ad", 1)})
	}
	if vlan := link.VLAN; vlan != nil {
		f.add(true, "vlan", fmt.Sprintf("{id: %d, link: %s}", vlan.ID, scalar(vlan.Link)))
	}
	f.add(len(link.Routes) > 0, "routes", list(link.Routes, func(route scenarios.Route) string {
		return fmt.Sprintf("{to: %s, via: %s}", route.To, Router(route))
	}))
	return f
}
