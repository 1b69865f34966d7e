package capture

import (
	"fmt"
	"net/netip"
	"slices"
)

func (m *machine) readFactsLinks(f facts) {
	s := newStack()
	parts := map[string][]string{}

	// A link's key is not its name, where that has a dash. A filter can also have left the list of names out.
	for key := range f {
		given := f.object(key)
		if given.text("device") == "" || given["mtu"] == nil && given["type"] == nil {
			continue
		}

		d := s.device(given.text("device"))
		d.takeFacts(given)
		parts[d.Name] = slices.Concat(given.texts("slaves"), given.texts("interfaces"))
	}

	if len(s.devices) == 0 {
		return
	}

	for master, names := range parts {
		setMaster(s.devices, master, names)
	}

	for _, d := range s.devices {
		s.concludeVLAN(d)
	}

	s.allLinks = s.devices["lo"] != nil && f["interfaces"] != nil

	usual := f.object("default_ipv4")
	if found, ok := newRoute("default", usual.text("gateway"), usual.text("interface"), ""); ok {
		s.routes = append(s.routes, found)
	}

	m.setStack(s)
	m.remark("Ansible's facts tell no static routes")

	address, err := netip.ParseAddr(usual.text("address"))
	if d := s.devices[usual.text("interface")]; err == nil && d != nil && len(d.addresses) > 0 && !s.hasAddress(address) {
		values := fmt.Sprintf("%s %s (ansible_%[1]s) / %[3]s (ansible_default_ipv4)", d.Name, d.addresses[0].Addr(), address)
		m.disputes = append(m.disputes, note("address", values))
	}
}

func (d *device) takeFacts(given facts) {
	d.setMTU(number(given.text("mtu")))
	d.setMAC(given.text("macaddress"), given.text("perm_macaddress"))

	// Some releases give no type to a link without a driver's module.
	d.ethernet = slices.Contains([]string{"", "ether", "bonding", "bridge"}, given.text("type"))
	d.hardware = (given["pciid"] != nil || given["module"] != nil) && !notACard.MatchString(d.Name)

	switch given.text("type") {
	case "bonding":
		d.makeBond(given.text("mode"))
	case "bridge":
		d.kind = "bridge"
	}

	for _, item := range slices.Concat(given.list("ipv4"), given.list("ipv4_secondaries")) {
		address, _ := netip.ParseAddr(factsOf(item).text("address"))
		d.addAddress(withNetmask(address, factsOf(item).text("netmask")).String())
	}

	for _, item := range given.list("ipv6") {
		d.addAddress(factsOf(item).text("address") + "/" + factsOf(item).text("prefix"))
	}
}

// concludeVLAN goes by a link's name, since facts do not tell VLANs. One named vlan100 lies on the link whose MAC it has.
func (s *stack) concludeVLAN(d *device) {
	match := vlanName.FindStringSubmatch(d.Name)
	if match == nil || d.kind != "" || d.hardware {
		return
	}

	if parent := match[1]; s.devices[parent] != nil {
		d.makeVLAN(number(match[2]), parent)

		return
	}

	for _, name := range inOrder(s.devices) {
		other := s.devices[name]
		isMember := other.master != "" && s.devices[other.master].Bond != nil

		if match[1] == "" && other.current == d.current && (other.Bond != nil || other.hardware && !isMember) {
			d.makeVLAN(number(match[2]), name)

			return
		}
	}
}
