package capture

import (
	"cmp"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/scenarios"
)

var (
	bondModes = []string{"balance-rr", "active-backup", "balance-xor", "broadcast", "802.3ad", "balance-tlb", "balance-alb"}
	// These two read /proc/net/vlan/config, which only root may, and ip's details.
	vlanRow    = regexp.MustCompile(`^(\S+?)\s*\| (\d+)\s*\| (\S+)$`)
	vlanDetail = regexp.MustCompile(`^\d+: ([^@\s]+)@(\S+): .*\bvlan (?:protocol \S+ )?id (\d+)`)
)

// device is a link as the kernel has it.
type device struct {
	link
	// kind is the kernel's DEVTYPE, which a plain card does not have.
	kind               string
	ethernet, hardware bool
	// current is the MAC in use, which in a bond is not the card's own.
	current string
	// master is the bond or bridge that it is a part of.
	master string
	// detailed is set where the source would have told its kind, and byMAC where its name is only a label.
	detailed, byMAC bool
	// leased is set where a configuration leaves its address to DHCP.
	leased    bool
	ports     []string
	addresses []netip.Prefix
	kept      bool
}

// inOrder puts eth2 before eth10.
func inOrder[T any](byName map[string]T) []string {
	return slices.SortedFunc(maps.Keys(byName), func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
}

func (a answer) devices() map[string]*device {
	devices := map[string]*device{}
	links := a.files("links")
	for name, files := range links {
		d := &device{kind: files["DEVTYPE"], ethernet: files["type"] == "1", current: files["address"], detailed: true}
		d.Name, d.MAC = name, cmp.Or(files["bonding_slave/perm_hwaddr"], d.current)
		d.setMTU(number(files["mtu"]))
		if mode, _, _ := strings.Cut(files["bonding/mode"], " "); slices.Contains(bondModes, mode) {
			d.makeBond(mode)
		}
		devices[name] = d
	}
	for name, files := range links {
		setMaster(devices, name, strings.Fields(files["bonding/slaves"]))
	}
	for _, path := range a["relations"] {
		name, file, _ := strings.Cut(path, "/")
		if d := devices[name]; d != nil && strings.HasPrefix(file, "device") {
			d.hardware = file == "device" // a virtual function, listed later, is a part of another card
		} else if port, ok := strings.CutPrefix(file, "brif/"); d != nil && ok {
			d.kind = "bridge"
			setMaster(devices, name, []string{port})
		}
	}
	for _, line := range a["vlans"] {
		var name, parent, tag string
		if row := vlanRow.FindStringSubmatch(line); row != nil {
			name, tag, parent = row[1], row[2], row[3]
		} else if row := vlanDetail.FindStringSubmatch(line); row != nil {
			name, parent, tag = row[1], row[2], row[3]
		}
		if d := devices[name]; d != nil {
			d.makeVLAN(number(tag), parent)
		}
	}
	for _, line := range a["addresses"] {
		if words := strings.Fields(line); len(words) > 3 && devices[words[1]] != nil {
			devices[words[1]].addAddress(words[3])
		}
	}
	return devices
}

func (m *machine) remark(text string, items ...string) {
	m.linkNotes = append(m.linkNotes, note(text, items...))
}

// setStack makes the machine's links from a stack, which it leaves as it is.
func (m *machine) setStack(s *stack) {
	if s == nil {
		return
	}

	m.stack = s
	m.links = nil
	m.linkNotes = nil

	devices := m.workingDevices()
	m.keepStacks(devices)
	// carriers says where the routes of each link go.
	carriers := map[string]*device{}
	for _, name := range inOrder(devices) {
		if d := devices[name]; d.kept || len(d.addresses) > 0 {
			carriers[name] = m.carrier(d, devices)
		}
	}
	for _, name := range inOrder(devices) {
		if d := devices[name]; d.kept {
			m.takeAddress(d)
		}

		if d := devices[name]; d.kept && d.Address.IsValid() && d.MTU == 0 {
			m.remark("no source tells the MTU of a link, so it has that of its network; `ip link` would", name)
		}
	}
	m.readRoutes(s.routes, carriers)
	for _, name := range inOrder(devices) {
		if d := devices[name]; d.kept {
			if d.Bond != nil || d.VLAN != nil {
				d.MAC = "" // it is that of a card
			}
			m.links = append(m.links, d.link)
		}
	}
}

// keepStacks keeps the cards, and the bonds and VLANs that the format can say.
func (m *machine) keepStacks(devices map[string]*device) {
	inBond := map[string]bool{}
	for _, name := range inOrder(devices) {
		d := devices[name]
		d.kept = d.kept || d.hardware && d.ethernet
		if d.Bond == nil {
			continue
		}
		d.Bond.Members = slices.DeleteFunc(d.Bond.Members, func(member string) bool { return devices[member] == nil || devices[member].kind != "" })
		for _, member := range d.Bond.Members {
			devices[member].kept, devices[member].addresses, inBond[member] = true, nil, true
		}
		if d.kept = len(d.Bond.Members) > 0; !d.kept {
			d.Bond = nil
		}
	}
	tags := map[scenarios.VLAN]bool{}
	for _, name := range inOrder(devices) {
		if d := devices[name]; d.VLAN != nil {
			parent := devices[d.VLAN.Link]
			if d.kept = parent != nil && !inBond[parent.Name] && (parent.kind == "" || parent.Bond != nil) && !tags[*d.VLAN]; d.kept {
				parent.kept, tags[*d.VLAN] = true, true
			} else {
				d.VLAN = nil
			}
		}
	}
}

// carrier returns the link that stands for d in a lab, or nil. A bridge hands its
// addresses to its port, and Contrail's vhost0 to the card whose MAC it has.
func (m *machine) carrier(d *device, devices map[string]*device) *device {
	if d.kept {
		return d
	}
	var beneath []*device
	for _, name := range inOrder(devices) {
		other := devices[name]
		twin := d.kind != "bridge" && d.kind != "vlan" && d.current != "" && other.current == d.current
		port := slices.Contains(d.ports, name) && (other.kept || other.kind == "") // in a container a card is a veth
		if len(other.addresses) == 0 && (twin && other.kept || port) && !isMember(devices, name) {
			beneath = append(beneath, other)
		}
	}
	if slices.ContainsFunc(beneath, func(port *device) bool { return port.kept }) {
		beneath = slices.DeleteFunc(beneath, func(port *device) bool { return !port.kept })
	}
	switch usable := slices.ContainsFunc(d.addresses, isOnNetwork); {
	case usable && len(beneath) == 1:
		m.remark("the address of a bridge or virtual link is put on the link beneath it", d.Name)
		beneath[0].kept, beneath[0].addresses = true, d.addresses
		beneath[0].MTU = cmp.Or(beneath[0].MTU, d.MTU)

		// The host sends no more than the link with the address takes.
		if d.MTU != 0 && d.MTU < beneath[0].MTU {
			m.remark("a bridge or virtual link has a smaller MTU than the link beneath it, which is given that", d.Name)
			beneath[0].MTU = d.MTU
		}

		return beneath[0]
	case usable && d.ethernet && (d.kind != "bridge" || len(beneath) > 0):
		if d.kept = true; d.kind != "" || len(beneath) > 0 {
			m.remark("a link whose make-up is not known is captured as a plain one", d.Name)
			d.MAC = ""
		}
		return d
	}
	m.remark("a link that is no Ethernet link to other hosts is left out", d.Name)
	return nil
}

// isMember reports whether a link is a member of a bond.
func isMember(devices map[string]*device, name string) bool {
	for _, d := range devices {
		if d.Bond != nil && slices.Contains(d.Bond.Members, name) {
			return true
		}
	}
	return false
}

func isOnNetwork(address netip.Prefix) bool { return address.Addr().Is4() && address.Bits() <= 30 }

// takeAddress picks the first, since the kernel lists a virtual address after a link's own.
func (m *machine) takeAddress(d *device) {
	for _, address := range d.addresses {
		if !d.Address.IsValid() && isOnNetwork(address) {
			d.Address, d.subnet = address.Addr(), address.Masked()
		} else {
			m.remark(furtherAddresses, address.String())
		}
	}
}

const furtherAddresses = "further, IPv6, /31 and /32 addresses are left out"

func isHostOf(subnet netip.Prefix, address netip.Addr) bool {
	return address != subnet.Addr() && subnet.Contains(address) && subnet.Contains(address.Next())
}
