package scenarios

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/seatrial/seatrial/internal/anyof"
	"github.com/seatrial/seatrial/internal/decode"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/plain"
)

// mostChoices bounds the hosts with any_of, and the machines that one of them may be.
const mostChoices = 1000

// AnyOf lets a host be whichever machine of a rack is free.
type AnyOf struct {
	File  string   `yaml:"file" short:"true" required:"true" as:"path" doc:"An underlay file that lists the rack's machines."`
	Hosts Selector `yaml:"hosts" doc:"The machines that will do (all)."`
}

// keysOfMachine say which machine a host is, so only the rack gives them.
var keysOfMachine = []string{"address", "driver", "bmc", "lease"}

// choice is what a host with any_of may be.
type choice struct {
	rack *rack
	// hosts are as the host would be on each machine, and machines holds the index of that in the rack.
	hosts    []Host
	machines []int
}

// chooser resolves the any_of of one underlay.
type chooser struct {
	*loader
	layers []underlayLayer
	racks  map[string]*rack
}

// chooseMachines makes each host with any_of one of its machines: the one in Options.Machines, or else a stand-in
// that shows that there are enough. It returns, by the host's index, the mappings that then describe it.
func (l *loader) chooseMachines(u *Underlay, entries []*hostEntry, layers []underlayLayer) map[int][]decode.Value {
	c := chooser{loader: l, layers: layers, racks: map[string]*rack{}}
	choices := map[string]*choice{}

	var last *choice

	for i, host := range u.Hosts {
		if host.AnyOf == nil {
			continue
		}

		if len(u.Wishes) == mostChoices {
			l.Problems.Errorf(host.Source, "an underlay may have %d hosts with any_of, and this makes more", mostChoices)
			return nil
		}

		// The hosts of a range differ only in their names.
		if i == 0 || last == nil || !slices.Equal(entries[i-1].values, entries[i].values) {
			last = c.choice(u, host, entries[i])
		}

		if last != nil {
			choices[host.Name] = last
			u.Wishes = append(u.Wishes, last.wish(host.Name))
		}
	}

	if len(u.Wishes) == 0 {
		return nil
	}

	given := c.assign(u)
	mappings := map[int][]decode.Value{}

	for i, host := range u.Hosts {
		machine, found := given[host.Name]
		if !found {
			continue
		}

		choice := choices[host.Name]
		at := slices.IndexFunc(choice.hosts, func(other Host) bool { return other.Machine == machine })
		entry, layers := c.onMachine(entries[i], choice.rack, choice.machines[at])

		u.Hosts[i] = c.hostOn(host, entry, layers, choice.rack.machines[choice.machines[at]])
		mappings[i] = entry.mappings(layers)
	}

	return mappings
}

// choice returns nil where it has reported why the host can be no machine.
func (c *chooser) choice(u *Underlay, host Host, entry *hostEntry) *choice {
	for _, value := range entry.values {
		for _, key := range keysOfMachine {
			if own := value.Get(key); !own.IsAbsent() {
				c.Problems.Errorf(own.Position(), "a host with any_of takes its %s from its machine, so it cannot have one of its own", key)
				return nil
			}
		}
	}

	rack := c.rack(u, host)
	if rack == nil {
		return nil
	}

	matched, err := rack.match(host.AnyOf.Hosts)
	if err != nil {
		c.Problems.Errorf(host.Source, "any_of: in %s, %v", host.AnyOf.File, err)
		return nil
	}

	if len(matched) > mostChoices {
		c.Problems.Errorf(host.Source, "any_of: expected at most %d machines, found %d", mostChoices, len(matched))
		return nil
	}

	found := &choice{rack: rack}

	for _, index := range matched {
		machine := rack.machines[index]
		if len(machine.Leased().LeaseNames()) == 0 {
			c.Problems.Errorf(machine.Source, "any_of: expected machines that runs can lease, found the %s host %s, which takes no lease", machine.Driver, machine.Name)
			return nil
		}

		// The rack's owner has the last word on what is never wiped.
		if host.Reimages() && !machine.mayBeWiped() {
			continue
		}

		combined, layers := c.onMachine(entry, rack, index)

		on := c.hostOn(host, combined, layers, machine)
		if !on.Ironic.isNodeOf(machine.Ironic) {
			c.Problems.Errorf(host.Source, "a host with any_of takes its Ironic and its node from its machine, so it cannot have others than %s has", machine.Name)
			return nil
		}

		if !on.sharesLeaseWith(machine.Leased()) {
			c.Problems.Errorf(host.Source, "any_of: %s is leased by its address and port, so the host cannot have another ssh.port; give it in the rack's file", machine.Name)
			return nil
		}

		found.hosts = append(found.hosts, on)
		found.machines = append(found.machines, index)
	}

	// A rehearsal uses no machine.
	if c.Driver == "" {
		c.review(found, host, entry)
	}

	return found
}

// review has the drivers try the host on each machine, since a run may get any. They also declare their own leases then.
// If no machine will do, all stay, and the review of the stand-in says why.
func (c *chooser) review(found *choice, host Host, entry *hostEntry) {
	fit := choice{rack: found.rack}

	var reasons []string

	for i, on := range found.hosts {
		combined, layers := c.onMachine(entry, found.rack, found.machines[i])

		if reason := c.tryDriver(&on, combined.mappings(layers)); reason != "" {
			reasons = append(reasons, fmt.Sprintf("on %s, %s", on.Machine, reason))
			continue
		}

		fit.hosts = append(fit.hosts, on)
		fit.machines = append(fit.machines, found.machines[i])
	}

	if len(fit.hosts) == 0 {
		return
	}

	*found = fit

	if len(reasons) > 0 {
		c.Problems.Warnf(host.Source, "any_of: %s of %s will not be used: %s", plain.Count(len(reasons), "machine"), host.AnyOf.File, reasons[0])
	}
}

// tryDriver is setUpDriver that reports nothing, and returns the first error.
func (l *loader) tryDriver(host *Host, mappings []decode.Value) string {
	reported := l.Problems
	l.Problems = &diag.List{}

	defer func() { l.Problems = reported }()

	l.setUpDriver(host, mappings)

	for _, problem := range l.Problems.All() {
		if problem.Severity >= diag.BlocksRun {
			return problem.Message
		}
	}

	return ""
}

func (h Host) sharesLeaseWith(other Host) bool {
	theirs := other.LeaseNames()

	return slices.ContainsFunc(h.LeaseNames(), func(name string) bool { return slices.Contains(theirs, name) })
}

func (h Host) mayBeWiped() bool { return h.isMetal() && h.Provision != ProvisionNone }

// isNodeOf reports whether both mean one node, so that the machine that is wiped is the one that was leased.
func (i Ironic) isNodeOf(machine Ironic) bool {
	return i.Node == machine.Node && (machine.URL == "" || i.URL == machine.URL)
}

// withAddress returns the host with the address that it has once its interfaces are settled. Its lease is named by that.
func (h Host) withAddress(networks []Network) Host {
	login := h.loginLink()
	if h.Address != "" || login < 0 {
		return h
	}

	link := h.Interfaces[login]

	for _, network := range networks {
		address := cmp.Or(link.Fixed.In(network.CIDR), link.Address)
		if network.Name == link.Network && address.IsValid() {
			h.Address = address.String()
		}
	}

	return h
}

// Leased returns the host as a machine of a rack, on which runs take turns unless it says otherwise.
func (h Host) Leased() Host {
	if h.Lease.Enabled == nil {
		h.Lease.Enabled = new(true)
	}

	return h
}

// onMachine describes a host by its underlay's defaults, then by the rack and the machine, and last by its own keys.
func (c *chooser) onMachine(own *hostEntry, rack *rack, index int) (*hostEntry, []underlayLayer) {
	machine := rack.entries[index]
	combined := &hostEntry{name: own.name, address: rack.machines[index].Address, values: slices.Concat(machine.values, own.values)}

	return combined, slices.Concat(c.layers, rack.layers)
}

func (c *chooser) hostOn(own Host, entry *hostEntry, layers []underlayLayer, machine Host) Host {
	host := c.host(entry, layers)
	host.Machine = machine.Name
	host.Protected = !machine.mayBeWiped()
	host.Roles = own.Roles
	host.Source = own.Source
	host.DriverAt = machine.DriverAt
	host.Lease = machine.Leased().Lease

	// A machine with no address is reached by its name, which the host does not take.
	host.Address = machine.Reachable()

	c.assignDriver(&host, machine.Driver)

	return host
}

func (c *choice) wish(host string) anyof.Wish {
	wish := anyof.Wish{Host: host}

	for _, on := range c.hosts {
		wish.Machines = append(wish.Machines, anyof.Machine{
			Name: on.Machine, Leases: on.LeaseNames(), Wiped: on.Reimages() && on.isMetal(), Protected: on.Protected,
		})
	}

	return wish
}

// assign returns each host's machine by name.
func (c *chooser) assign(u *Underlay) map[string]string {
	u.dropNamedMachines()

	wishes := slices.Clone(u.Wishes)

	for i, wish := range wishes {
		chosen, isChosen := c.Machines[wish.Host]
		if isChosen {
			wishes[i].Machines = slices.DeleteFunc(slices.Clone(wish.Machines), func(machine anyof.Machine) bool { return machine.Name != chosen })
		}
	}

	// Stand-ins that are not wiped keep a run that may wipe nothing from being refused.
	match := anyof.Assign(wishes, func(machine anyof.Machine) bool { return !machine.Wiped })
	if len(match.Unmet) > 0 {
		match = anyof.Assign(wishes, func(anyof.Machine) bool { return true })
	}

	if len(match.Unmet) > 0 {
		c.reportUnmet(u, match)
	}

	return match.Names()
}

// dropNamedMachines keeps any_of from the machines that the underlay's other hosts are.
func (u *Underlay) dropNamedMachines() {
	named := map[string]bool{}

	for _, host := range u.Hosts {
		if host.AnyOf == nil {
			for _, name := range host.withAddress(u.Networks).Leased().LeaseNames() {
				named[name] = true
			}
		}
	}

	for i, wish := range u.Wishes {
		u.Wishes[i].Machines = slices.DeleteFunc(wish.Machines, func(machine anyof.Machine) bool {
			return slices.ContainsFunc(machine.Leases, func(name string) bool { return named[name] })
		})
	}
}

func (c *chooser) reportUnmet(u *Underlay, match anyof.Match) {
	name := match.Unmet[0]
	host := u.Hosts[slices.IndexFunc(u.Hosts, func(host Host) bool { return host.Name == name })]

	if machine, isChosen := c.Machines[name]; isChosen {
		c.Problems.Errorf(host.Source, "any_of: %s is the machine %s, which %s no longer offers it", name, machine, host.AnyOf.File)
		return
	}

	advice := ""
	if host.Reimages() {
		advice = "; a machine with provision: none, or of the ssh driver, is never given to a host that wipes it"
	}

	c.Problems.Errorf(host.Source, "any_of: expected a machine of %s for each of %s, found %d%s",
		host.AnyOf.File, plain.Count(len(match.Contested), "host"), len(match.Contested)-len(match.Unmet), advice)
}
