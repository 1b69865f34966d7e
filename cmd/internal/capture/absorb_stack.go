package capture

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
)

// absent stands in a dispute for what one source does not have.
const absent = "-"

// stacks hears another account of the kernel's links and routes.
func (h hearing) stacks() {
	own := h.own.stack
	told := h.told.stack

	if own.configured && told.configured {
		own.pairByID(told)
	}

	// A configuration may know a card only by its MAC, under a label of its own.
	named := map[string]string{"": ""}
	for name, d := range told.devices {
		named[name] = own.nameOf(d)
	}

	for _, name := range inOrder(told.devices) {
		d := told.devices[name].clone()
		d.Name = named[name]
		d.master = named[d.master]

		if d.VLAN != nil {
			d.VLAN.Link = cmp.Or(named[d.VLAN.Link], d.VLAN.Link)
		}

		switch known := own.devices[d.Name]; {
		case known != nil:
			h.device(known, d)
		case !own.allLinks:
			own.devices[d.Name] = d
			h.learnDevice(d.Name)
		case !d.isContainers():
			h.dispute(fact{topic: "link"}, absent, d.Name)
		}
	}

	for _, r := range told.routes {
		r.device = cmp.Or(named[r.device], r.device)
		h.route(r)
	}

	own.allLinks = own.allLinks || told.allLinks
	own.allAddresses = own.allAddresses || told.allAddresses
	own.allRoutes = own.allRoutes || told.allRoutes
	own.configured = own.configured && told.configured
}

// pairByID gives a link one name in two netplan files, of which one may know it only by its id.
func (s *stack) pairByID(earlier *stack) {
	for _, id := range inOrder(earlier.names) {
		if _, isNamed := s.names[id]; !isNamed {
			s.names[id] = earlier.names[id]
			s.rename(id, earlier.names[id])
		}
	}

	for _, id := range inOrder(s.names) {
		earlier.rename(cmp.Or(earlier.names[id], id), s.names[id])
	}

	for name, d := range earlier.devices {
		if later := s.devices[name]; later != nil && later.MAC == "" {
			later.byMAC = d.byMAC
		}
	}
}

func (s *stack) nameOf(told *device) string {
	if !told.byMAC {
		return told.Name
	}

	for _, name := range inOrder(s.devices) {
		if d := s.devices[name]; d.kind == "" && d.MAC == told.MAC {
			return name
		}
	}

	return told.Name
}

func (h hearing) learnDevice(name string) {
	for _, topic := range []string{"MTU", "MAC", "master", "bond mode", "VLAN", "address"} {
		h.learn(fact{topic, name})
	}
}

func (h hearing) device(own, told *device) {
	if own.isContainers() {
		return
	}

	name := own.Name

	settle(h, fact{"MTU", name}, &own.MTU, told.MTU)
	h.mac(own, told)
	h.makeUp(own, told)

	// A link that has no master in a whole listing has none, whatever another source says.
	if master := (fact{"master", name}); h.own.stack.allLinks && own.master == "" && told.master != "" {
		h.dispute(master, absent, told.master)
	} else {
		settle(h, master, &own.master, told.master)
	}

	h.addresses(own, told)
}

// mac allows for a bond's member, which one source knows by the card's own MAC and another by the bond's.
func (h hearing) mac(own, told *device) {
	isMember := own.master != "" || told.master != ""

	switch {
	case own.MAC == "":
		own.current = told.current
		settle(h, fact{"MAC", own.Name}, &own.MAC, told.MAC)
	case isMember && own.MAC == own.current && told.MAC != told.current:
		own.MAC = told.MAC
	case !isMember && own.current != told.current:
		settle(h, fact{"MAC", own.Name}, &own.MAC, told.MAC)
	}
}

// makeUp hears what kind of link it is. What a source has only concluded from names gives way.
func (h hearing) makeUp(own, told *device) {
	// Even a plain listing names a VLAN's parent, and settings may not have been applied.
	isOnOtherLink := own.VLAN != nil && told.VLAN != nil && own.VLAN.Link != told.VLAN.Link && h.told.stack.configured

	if !own.detailed && !isOnOtherLink && (told.detailed || own.kind == "") {
		mode := own.Bond

		own.kind = told.kind
		own.VLAN = told.VLAN
		own.Bond = told.Bond
		own.detailed = told.detailed
		own.ethernet = own.ethernet && told.ethernet
		own.hardware = told.hardware || own.hardware && !told.detailed && told.kind == ""

		if own.Bond == nil || mode == nil {
			return
		}

		own.Bond = mode
	}

	if own.Bond != nil && told.Bond != nil {
		settle(h, fact{"bond mode", own.Name}, &own.Bond.Mode, told.Bond.Mode)
	}

	if own.VLAN != nil && told.VLAN != nil && told.detailed && *own.VLAN != *told.VLAN {
		h.dispute(fact{"VLAN", own.Name}, fmt.Sprint(own.VLAN.ID, " on ", own.VLAN.Link), fmt.Sprint(told.VLAN.ID, " on ", told.VLAN.Link))
	}
}

func (h hearing) addresses(own, told *device) {
	f := fact{"address", own.Name}
	first := slices.IndexFunc(own.addresses, isOnNetwork)
	addUp := h.own.stack.configured && h.told.stack.configured

	for _, address := range told.addresses {
		switch {
		case slices.Contains(own.addresses, address):
		case addUp || first < 0 && !h.own.stack.allAddresses:
			own.addresses = append(own.addresses, address)
			h.learn(f)
		case !isOnNetwork(address):
		case first < 0:
			h.dispute(f, absent, address)
		case !slices.Contains(told.addresses, own.addresses[first]) || h.own.stack.allAddresses:
			h.dispute(f, own.addresses[first], address)
		default:
			own.addresses = append(own.addresses, address)
		}
	}
}

func (h hearing) route(told route) {
	own := h.own.stack
	f := fact{"route", told.to.String()}

	isSame := func(r route) bool { return r.to == told.to && r.policy == told.policy && r.via == told.via }
	rival := slices.IndexFunc(own.routes, func(r route) bool { return r.to == told.to && !r.policy })

	switch {
	case slices.ContainsFunc(own.routes, isSame):
	case told.policy || told.to == (netip.Prefix{}):
		own.routes = append(own.routes, told)
	case rival >= 0 && h.own.originOf(f) != h.told.originOf(f):
		h.dispute(f, own.routes[rival].via, told.via)
	case own.allRoutes:
		h.dispute(f, absent, told.via)
	default:
		own.routes = append(own.routes, told)
		h.learn(f)
	}
}
