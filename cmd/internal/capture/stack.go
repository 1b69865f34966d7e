package capture

import (
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/scenarios"
)

// stack is a host's links and routes as the kernel has them, so far as a source tells.
type stack struct {
	devices map[string]*device
	routes  []route
	// allLinks, allAddresses and allRoutes are set where what the source does not list is not there.
	allLinks, allAddresses, allRoutes bool
	// configured is set for what a host is meant to have, as against what it has.
	configured bool
	// names holds the kernel's name for each id of netplan that differs from it.
	names map[string]string
}

func newStack() *stack { return &stack{devices: map[string]*device{}, names: map[string]string{}} }

// rename changes a link's name wherever it stands, unless the new one is taken.
func (s *stack) rename(old, name string) {
	renamed := s.devices[old]
	if renamed == nil || s.devices[name] != nil {
		return
	}

	renamed.Name = name
	s.devices[name] = renamed
	delete(s.devices, old)

	for _, d := range s.devices {
		if d.master == old {
			d.master = name
		}

		if d.VLAN != nil && d.VLAN.Link == old {
			d.VLAN.Link = name
		}
	}

	for i := range s.routes {
		if s.routes[i].device == old {
			s.routes[i].device = name
		}
	}
}

// device returns the link of a name, and adds a plain one if there is none.
func (s *stack) device(name string) *device {
	if s.devices[name] == nil {
		s.devices[name] = &device{ethernet: true}
		s.devices[name].Name = name
	}

	return s.devices[name]
}

// number returns 0 for what is none.
func number(text string) int {
	n, _ := strconv.Atoi(text)

	return n
}

func (d *device) setMTU(mtu int) {
	if mtu >= 68 {
		d.MTU = min(mtu, 65535)
	}
}

// setMAC takes the address in use, and the card's own where that is another.
func (d *device) setMAC(current, permanent string) {
	d.current = strings.ToLower(current)
	d.MAC = d.current

	if permanent != "" {
		d.MAC = strings.ToLower(permanent)
	}
}

// makeBond takes a mode's name or number. Any other leaves the mode unknown.
func (d *device) makeBond(mode string) {
	if index, err := strconv.Atoi(mode); err == nil && index >= 0 && index < len(bondModes) {
		mode = bondModes[index]
	}

	if !slices.Contains(bondModes, mode) {
		mode = ""
	}

	d.kind = "bond"
	d.hardware = false
	d.Bond = &scenarios.Bond{Mode: mode}
}

func (d *device) makeVLAN(id int, parent string) {
	if id >= 1 && id <= 4094 {
		d.kind = "vlan"
		d.hardware = false
		d.VLAN = &scenarios.VLAN{ID: id, Link: parent}
	}
}

// addAddress takes an address with its prefix length. It drops those that reach no other host, as a link-local one.
func (d *device) addAddress(text string) {
	address, err := netip.ParsePrefix(text)
	if err == nil && address.Addr().IsGlobalUnicast() && !slices.Contains(d.addresses, address) {
		d.addresses = append(d.addresses, address)
	}
}

func setMaster(devices map[string]*device, master string, parts []string) {
	for _, name := range parts {
		if part := devices[name]; part != nil {
			part.master = master
		}
	}
}

// vlanName is how nearly all VLANs are named: bond0.100 or vlan100.
var vlanName = regexp.MustCompile(`^(?:(.+)\.|vlan-?)(\d+)$`)

func (d *device) isContainers() bool { return containerLink.MatchString(d.Name) && !d.hardware }

const unknownLease = "no source tells the address that a link gets by DHCP"

// workingDevices returns copies of the host's own links, each bond with its members and each bridge with its ports.
func (m *machine) workingDevices() map[string]*device {
	devices := map[string]*device{}

	for name, d := range m.stack.devices {
		if name == "" || d.isContainers() {
			continue
		}

		// A damaged file can give a link two kinds. The last counts.
		own := d.clone()
		if own.kind != "bond" {
			own.Bond = nil
		}

		if own.kind != "vlan" {
			own.VLAN = nil
		}

		devices[name] = own
	}

	for _, name := range inOrder(devices) {
		d := devices[name]

		switch master := devices[d.master]; {
		case master == nil:
		case master.Bond != nil:
			master.Bond.Members = append(master.Bond.Members, name)
			slices.Sort(master.Bond.Members)
		case master.kind == "bridge":
			master.ports = append(master.ports, name)
		}

		if d.Bond != nil && d.Bond.Mode == "" {
			m.remark("no source tells the mode of a bond, so it is active-backup; `ip -d link` would", name)
			d.Bond.Mode = "active-backup"
		}

		if d.VLAN != nil && !d.detailed {
			m.remark("the tag of a VLAN is taken from its name; `ip -d link` would tell it", name)
		}

		if d.leased && len(d.addresses) == 0 {
			m.remark(unknownLease, name)
		}
	}

	if m.stack.configured {
		spreadMTUs(devices)
	}

	return devices
}

// spreadMTUs gives a configured link without an MTU the one that the kernel would give it.
func spreadMTUs(devices map[string]*device) {
	for _, d := range devices {
		if d.VLAN == nil && d.kind != "bridge" && d.MTU == 0 && !d.leased {
			d.MTU = ethernetMTU
		}
	}

	for _, d := range devices {
		if d.VLAN != nil && d.MTU == 0 && devices[d.VLAN.Link] != nil && devices[d.VLAN.Link].VLAN == nil {
			d.MTU = devices[d.VLAN.Link].MTU
		}
	}
}

func (d *device) clone() *device {
	twin := *d
	twin.addresses = slices.Clone(d.addresses)

	if d.Bond != nil {
		twin.Bond = &scenarios.Bond{Mode: d.Bond.Mode}
	}

	if d.VLAN != nil {
		twin.VLAN = new(*d.VLAN)
	}

	return &twin
}

func (s *stack) hasAddress(address netip.Addr) bool {
	for _, d := range s.devices {
		if slices.ContainsFunc(d.addresses, func(own netip.Prefix) bool { return own.Addr() == address }) {
			return true
		}
	}

	return false
}
