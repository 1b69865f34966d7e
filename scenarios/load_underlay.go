package scenarios

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/seatrial/seatrial/internal/decode"
)

// underlayLayer is one underlay mapping. Each adds to the file that its from names.
type underlayLayer struct {
	From     string                 `yaml:"from" doc:"An underlay file that this one adds to. A host or network of the same name is changed key by key."`
	Name     string                 `yaml:"name" doc:"Names the underlay in results. Default: its file's name."`
	Driver   string                 `yaml:"driver" doc:"The hosts' default driver: ssh (the default), local, sandbox, libvirt or baremetal."`
	SSH      decode.Value           `yaml:"ssh" as:"ssh" doc:"How to log in, for all hosts."`
	Libvirt  Libvirt                `yaml:"libvirt" doc:"The hypervisor, for all VMs."`
	Ironic   decode.Value           `yaml:"ironic" as:"ironic" doc:"The Ironic, for all machines with provision: ironic."`
	Leases   decode.Value           `yaml:"leases" as:"leases" doc:"Where the leases of physical machines are kept."`
	Images   map[string]systemImage `yaml:"images" doc:"The image of each os, for VMs that name none: a path, or {image: URL, checksum: …}. The entry default serves any other."`
	Networks decode.Value           `yaml:"networks" as:"networks" doc:"The networks, by name."`
	Defaults decode.Value           `yaml:"defaults" as:"host" doc:"Keys that every host starts with."`
	Hosts    decode.Value           `yaml:"hosts" as:"hosts" doc:"The hosts, in the order that selectors keep."`

	driverAt Position
	// mapping is the layer as it was written, which also holds the drivers' own keys.
	mapping decode.Value
	// settled, if set, gets the underlay once it has its addresses.
	settled func(*Underlay)
}

var hostName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.@:+-]*$`)

// isUnderlay tells a lone underlay from a scenario.
func isUnderlay(root decode.Value) bool {
	has := func(keys ...string) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return !root.Get(key).IsAbsent() })
	}
	return has("hosts", "from", "networks", "template", "underlay") && !has("steps", "verify", "on_failure", "finally", "kubernetes", "secrets", "sentences")
}

// layers returns the mapping and those that it adds to, the innermost first.
func (l *loader) layers(value decode.Value, underlay *Underlay) []underlayLayer {
	var layer underlayLayer
	var from decode.Value
	switch wrapped := value.Get("underlay"); {
	case !wrapped.IsAbsent():
		l.decoder().Decode("", value, &file{})
		return l.layers(wrapped, underlay)
	case !value.Get("template").IsAbsent():
		return []underlayLayer{l.fuelLayer(value)}
	case value.IsScalar():
		from, layer.From = value, value.Text()
	default:
		keys := value
		if value.IsMapping() {
			var version decode.Value
			version, keys = value.Split(among([]string{"version"}))
			l.decoder().Decode("", version, &file{})
		}
		l.decoder().DecodeBeside("underlay", keys, &layer, l.keyed)
		layer.mapping = keys
		from, layer.driverAt = value.Get("from"), cmp.Or(layer.Defaults.Get("driver").Position(), value.Get("driver").Position())
	}
	var under []underlayLayer
	if layer.From != "" {
		path := beside(from, layer.From)
		if leave, ok := l.enter(path, from.Position()); ok {
			defer leave()
			underlay.Name, underlay.Path = baseName(path), absolute(path)
			if root, ok := l.underlayDocument(path, from.Position()); ok {
				under = l.layers(root, underlay)
			}
		}
	}
	return append(under, layer)
}

func (l *loader) loadUnderlay(value decode.Value, path string) *Underlay {
	underlay := &Underlay{Name: baseName(path), Path: absolute(path)}
	layers := l.layers(value, underlay)
	for _, layer := range layers {
		underlay.Name = cmp.Or(layer.Name, underlay.Name)
		l.addNetworks(underlay, layer.Networks)
		l.decoder().Decode("leases", layer.Leases, &underlay.Leases)
	}
	entries := l.hostEntries(layers)
	underlay.Hosts = slices.Grow(underlay.Hosts, len(entries))
	for _, entry := range entries {
		underlay.Hosts = append(underlay.Hosts, l.host(entry, layers))
	}
	if len(underlay.Hosts) == 0 && l.Problems.Err() == nil {
		l.Problems.Errorf(value.Position(), "the underlay has no hosts")
	}
	ofMachines := l.chooseMachines(underlay, entries, layers)
	for i := range underlay.Networks {
		l.settleMode(&underlay.Networks[i])
	}
	if l.Driver != "" {
		l.rehearse(underlay)
	}
	giveImages(underlay.Hosts, layers)
	for i, entry := range entries {
		mappings, isChosen := ofMachines[i]
		if !isChosen {
			mappings = entry.mappings(layers)
		}

		l.setUpDriver(&underlay.Hosts[i], mappings)
	}
	l.settle(underlay)
	l.settleRouters(underlay)
	l.checkSharing(underlay, cmp.Or(value.Get("leases").Position(), value.Position()))
	for _, layer := range layers {
		if layer.settled != nil {
			layer.settled(underlay)
		}
	}
	return underlay
}

func (l *loader) addNetworks(underlay *Underlay, value decode.Value) {
	if !value.IsMapping() && !value.IsNull() {
		l.decoder().Mismatch("networks", value, "a mapping of names to networks")
	}
	for _, entry := range value.Entries() {
		at := slices.IndexFunc(underlay.Networks, func(network Network) bool { return network.Name == entry.Name })
		if at < 0 && len(underlay.Networks) == maxNetworks {
			l.Problems.Errorf(entry.Key.Position(), "an underlay may have %d networks, and this makes more", maxNetworks)
			return
		} else if at < 0 {
			at, underlay.Networks = len(underlay.Networks), append(underlay.Networks, Network{Name: entry.Name})
		}
		l.decoder().Decode("networks."+entry.Name, entry.Value, &underlay.Networks[at])
	}
}

// hostEntry is one host and the mappings that describe it.
type hostEntry struct {
	name, address string
	values        []decode.Value
	layer         int
}

// mappings returns all that can give the host a key, each over the one before.
func (e *hostEntry) mappings(layers []underlayLayer) []decode.Value {
	var mappings []decode.Value
	for _, layer := range layers {
		mappings = append(mappings, layer.mapping, layer.Defaults)
	}

	return append(mappings, e.values...)
}

func (l *loader) hostEntries(layers []underlayLayer) []*hostEntry {
	var entries []*hostEntry
	byName := map[string]*hostEntry{}
	expanded := 0
	for depth, layer := range layers {
		if layer.Hosts.IsMapping() && layer.Hosts.Get("name").IsAbsent() {
			l.decoder().Mismatch("hosts", layer.Hosts, `a list of hosts, each as "- {name: …}"`)
			continue
		}
		for _, value := range layer.Hosts.Items() {
			names, addresses := l.hostNames(value)
			if expanded += len(names); len(entries)+len(names) > maxHosts && depth == 0 || expanded > 2*maxHosts {
				l.Problems.Errorf(value.Position(), "an underlay may have %d hosts, and this makes more", maxHosts)
				return nil
			}
			for i, name := range names {
				entry := byName[name]
				if entry == nil {
					entry = &hostEntry{name: name}
					byName[name], entries = entry, append(entries, entry)
				} else if entry.layer == depth {
					l.Problems.Errorf(value.Position(), "the host %s is already listed at %s", name, entry.values[0].Position())
					break
				}
				entry.values, entry.layer = append(entry.values, value), depth
				if addresses != nil {
					entry.address = addresses[i]
				}
			}
		}
	}
	return entries
}

// hostNames expands the ranges in an entry's name and address.
func (l *loader) hostNames(value decode.Value) (names, addresses []string) {
	var host Host
	before := l.Problems.Err()
	l.decoder().DecodeBeside("hosts", value, &host, l.keyed)
	if host.Name == "" {
		if before != nil || l.Problems.Err() == nil {
			l.Problems.Errorf(value.Position(), "a host needs a name")
		}
		return nil, nil
	}
	names, err := expandRange(host.Name)
	if err == nil && host.Address != "" {
		addresses, err = expandRange(host.Address)
	}
	switch {
	case err != nil:
		l.Problems.Errorf(value.Position(), "%v", err)
	case !hostName.MatchString(names[0]) || len(names[0]) > maxHostName || slices.Contains([]string{"all", "and", "or", "not"}, names[0]):
		l.Problems.Errorf(value.Position(), "expected a host's name of letters, digits, dots and dashes that is no word of selectors, found %.100q", host.Name)
	case len(addresses) == 1 && len(names) > 1 && !value.Get("address").IsAbsent():
		return names, slices.Repeat(addresses, len(names))
	case addresses != nil && len(addresses) != len(names):
		l.Problems.Errorf(value.Position(), "%s makes %d hosts, but %s makes %d addresses", host.Name, len(names), host.Address, len(addresses))
	default:
		return names, addresses
	}
	return nil, nil
}

func (l *loader) host(entry *hostEntry, layers []underlayLayer) Host {
	host, d := Host{Driver: "ssh"}, l.decoder()
	for _, layer := range layers {
		host.Driver, host.DriverAt = cmp.Or(layer.Driver, host.Driver), cmp.Or(layer.driverAt, host.DriverAt)
		d.Decode("ssh", layer.SSH, &host.SSH)
		d.Decode("ironic", layer.Ironic, &host.Ironic)
		host.Libvirt = layer.Libvirt.over(host.Libvirt)
		d.DecodeBeside("defaults", layer.Defaults, &host, l.keyed)
	}
	for _, value := range entry.values {
		d.DecodeBeside("hosts", value, &host, l.keyed)
		host.DriverAt = cmp.Or(value.Get("driver").Position(), host.DriverAt)
	}
	host.Name, host.Address = entry.name, cmp.Or(entry.address, host.Address)
	l.assignDriver(&host, host.Driver)
	return host
}
