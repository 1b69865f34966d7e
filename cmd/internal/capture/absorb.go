package capture

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/cmd/internal/topology"
)

// absorb adds what another source says of the same host. Where both know a fact, the machine's own stays.
func (m *machine) absorb(other *machine) {
	m.aliases = slices.Concat(m.aliases, other.aliases, []string{m.Name, other.Name})
	if m.namedByPlace && !other.namedByPlace {
		m.Name = other.Name
		m.namedByPlace = false
	}

	m.Roles = slices.Concat(m.Roles, other.Roles)
	m.pods = slices.Concat(m.pods, other.pods)
	m.notes = slices.Concat(m.notes, other.notes)
	m.disputes = slices.Concat(m.disputes, other.disputes)
	m.listed = m.listed || other.listed

	if other.node && !m.node { // the cluster knows better than a file
		m.node = true
		m.Labels = other.Labels
		m.Taints = other.Taints
	}

	if !m.disksKnown {
		m.disksKnown = other.disksKnown
		m.Disk = other.Disk
		m.Disks = other.Disks
	}

	h := hearing{m, other}
	h.system()

	if m.stack != nil && other.stack != nil {
		h.stacks()
		m.setStack(m.stack)
	} else {
		h.links()
	}
}

// hearing is one more source's account of a host.
type hearing struct{ own, told *machine }

// fact is a topic, such as MTU, and the link that it is about, if any.
type fact struct{ topic, link string }

// allLinks stands for the facts of links that no later source has added.
var allLinks = fact{topic: "links"}

func (m *machine) originOf(f fact) string {
	isOfSystem := slices.Contains([]string{"CPUs", "OS", "memory", "version"}, f.topic)
	if isOfSystem {
		return cmp.Or(m.origins[f], m.origin)
	}

	return cmp.Or(m.origins[f], m.origins[allLinks], m.origin)
}

// learn records that a fact came from the other source.
func (h hearing) learn(f fact) {
	if h.own.origins == nil {
		h.own.origins = map[fact]string{}
	}

	h.own.origins[f] = h.told.originOf(f)
}

func (h hearing) dispute(f fact, own, told any) {
	values := fmt.Sprintf("%v (%s) / %v (%s)", own, h.own.originOf(f), told, h.told.originOf(f))

	h.own.disputes = append(h.own.disputes, note(f.topic, strings.TrimSpace(f.link+" "+values)))
}

// settle takes a fact that was not known, and notes one that differs.
func settle[T comparable](h hearing, f fact, own *T, told T) {
	var unknown T

	switch {
	case told == unknown || told == *own:
	case *own == unknown:
		*own = told
		h.learn(f)
	default:
		h.dispute(f, *own, told)
	}
}

func (h hearing) system() {
	own := h.own
	told := h.told

	settle(h, fact{topic: "CPUs"}, &own.CPUs, told.CPUs)

	// One source may know the system and not its release.
	if !strings.HasPrefix(own.OS, told.OS+"-") {
		settle(h, fact{topic: "OS"}, &own.OS, told.OS)
	}

	// Tools differ in how much of the kernel's own memory they count.
	switch memory := (fact{topic: "memory"}); {
	case own.Memory == 0:
		settle(h, memory, &own.Memory, told.Memory)
	case told.Memory > 0 && 4*min(own.Memory, told.Memory) < 3*max(own.Memory, told.Memory):
		h.dispute(memory, topology.Size(own.Memory), topology.Size(told.Memory))
	}

	for _, name := range slices.Sorted(maps.Keys(told.Versions)) {
		version := own.Versions[name]

		// Contrail's module, packages and images each number it in their own way.
		if name != "contrail" || version == "" {
			settle(h, fact{"version", name}, &version, told.Versions[name])
		}

		own.setVersion(name, version)
	}
}

// links hears a source that knows addresses, and little of what they are on.
func (h hearing) links() {
	own := h.own
	knewAddresses := len(own.addresses()) > 0

	replaces := len(own.links) == 0 || own.stack == nil && !knewAddresses && len(h.told.addresses()) > 0
	if replaces && len(h.told.links) > 0 || own.stack == nil && len(own.links) == 0 {
		own.links = h.told.links
		own.linkNotes = h.told.linkNotes
		own.stack = h.told.stack

		h.learn(allLinks)

		return
	}

	// A configuration can leave some addresses to DHCP, and `ip link` has none.
	knewAll := knewAddresses && (own.stack == nil || own.stack.allAddresses)

	for _, told := range h.told.links {
		if told.Address.IsValid() {
			h.address(told, knewAll)
		}
	}
}

func (h hearing) address(told link, knewAll bool) {
	own := h.own
	same := slices.IndexFunc(own.links, func(l link) bool { return l.Address == told.Address })
	named := slices.IndexFunc(own.links, func(l link) bool { return l.Name != "" && l.Name == cmp.Or(told.Name, own.leasedLink()) })

	switch f := (fact{"address", told.Name}); {
	case same >= 0:
		l := &own.links[same]
		settle(h, fact{"subnet", l.Name}, &l.subnet, told.subnet)

		if h.told.stack != nil {
			settle(h, fact{"MTU", l.Name}, &l.MTU, told.MTU)
		}
	case own.stack != nil && own.stack.hasAddress(told.Address): // a further one, which is left out
	case named >= 0 && own.links[named].Address.IsValid():
		h.dispute(f, own.links[named].Address, told.Address)
	case knewAll:
		h.dispute(f, strings.Join(own.addresses(), " "), told.Address)
	case named >= 0:
		l := &own.links[named]
		l.Address = told.Address
		l.subnet = told.subnet
		l.Routes = told.Routes

		own.linkNotes = slices.DeleteFunc(own.linkNotes, func(n topology.Note) bool { return n.Text == unknownLease && n.Items[0] == l.Name })
	default:
		own.links = append(own.links, told)
	}
}

// leasedLink returns the name of the link that gets its address by DHCP, if there is just one.
func (m *machine) leasedLink() string {
	var leased []string

	for _, l := range m.links {
		if m.stack != nil && m.stack.devices[l.Name] != nil && m.stack.devices[l.Name].leased && !l.Address.IsValid() {
			leased = append(leased, l.Name)
		}
	}

	if len(leased) != 1 {
		return ""
	}

	return leased[0]
}
