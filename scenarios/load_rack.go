package scenarios

import (
	"cmp"
	"slices"
)

// rack is an underlay file that hosts take their machines from.
type rack struct {
	layers  []underlayLayer
	entries []*hostEntry
	// machines are the entries as the rack alone describes them.
	machines []Host
	networks []Network
	leases   Leases
}

func (r *rack) match(selector Selector) ([]int, error) {
	if !selector.IsZero() {
		return selector.Match(r.machines, nil)
	}

	all := make([]int, len(r.machines))
	for i := range all {
		all[i] = i
	}

	return all, nil
}

// rack reads a host's rack once, and gives the underlay its networks and its place for leases.
func (c *chooser) rack(u *Underlay, host Host) *rack {
	path := host.AnyOf.File

	found, read := c.racks[path]
	if read {
		return found
	}

	found = c.readRack(path, host.Source)
	c.racks[path] = found

	if found == nil {
		return nil
	}

	c.adoptLeases(u, host, found)

	for _, network := range found.networks {
		if !slices.ContainsFunc(u.Networks, func(own Network) bool { return own.Name == network.Name }) {
			u.Networks = append(u.Networks, network)
		}
	}

	return found
}

// adoptLeases sees that the lab looks for leases where the rack's other users do.
func (c *chooser) adoptLeases(u *Underlay, host Host, found *rack) {
	own := u.Leases
	u.Leases = cmp.Or(found.leases, own)

	isFirstRack := len(c.racks) == 1
	byDefault := Leases{}

	switch {
	case own.isSamePlace(found.leases), isFirstRack && own.isSamePlace(byDefault):
	case isFirstRack && found.leases.isSamePlace(byDefault):
		u.Leases = own
		c.Problems.Warnf(host.Source, "any_of: only this underlay says where leases are kept; say it in %s, or its other users will not see them", host.AnyOf.File)
	default:
		c.Problems.Errorf(host.Source, "any_of: %s keeps its leases in another place than the rest of this underlay, and a lab has one", host.AnyOf.File)
	}
}

func (l Leases) isSamePlace(other Leases) bool {
	other.Expiry = l.Expiry

	return l == other
}

func (l *loader) readRack(path string, from Position) *rack {
	leave, ok := l.enter(path, from)
	if !ok {
		return nil
	}
	defer leave()

	root, ok := l.document(path, from, nil)
	if !ok {
		return nil
	}

	if !isUnderlay(root) {
		l.Problems.Errorf(from, "any_of: expected an underlay with hosts in %s, found none", path)
		return nil
	}

	found := &rack{layers: l.layers(root, &Underlay{})}
	found.entries = l.hostEntries(found.layers)

	whole := &Underlay{}

	for _, layer := range found.layers {
		l.decoder().Decode("leases", layer.Leases, &found.leases)
		l.addNetworks(whole, layer.Networks)
	}

	found.networks = whole.Networks

	for _, entry := range found.entries {
		machine := l.host(entry, found.layers).withAddress(found.networks)
		if machine.AnyOf != nil {
			l.Problems.Errorf(machine.Source, "any_of: a rack lists machines, so its %s cannot have an any_of too", machine.Name)
			return nil
		}

		if login := machine.loginLink(); machine.Address == "" && login >= 0 && machine.Interfaces[login].Fixed != (Place{}) {
			l.Problems.Errorf(machine.Source, "any_of: expected the network %q of %s in its rack's file, with a cidr, found none", machine.Interfaces[login].Network, machine.Name)
			return nil
		}

		found.machines = append(found.machines, machine)
	}

	return found
}
