package capture

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/scenarios"
)

// facts is an object of Ansible's facts. Its types vary with the release and the system, so they are asked for, and not declared.
type facts map[string]any

// unwrapped takes a value out of the mark that Ansible puts on what a host has said.
func unwrapped(value any) any {
	if object, _ := value.(map[string]any); len(object) == 1 && object["__ansible_unsafe"] != nil {
		return object["__ansible_unsafe"]
	}

	return value
}

func factsOf(value any) facts {
	object, _ := value.(map[string]any)

	return object
}

func (f facts) text(key string) string  { return textOf(unwrapped(f[key])) }
func (f facts) object(key string) facts { return factsOf(f[key]) }

// list also takes a lone value.
func (f facts) list(key string) []any {
	if items, isList := f[key].([]any); isList || f[key] == nil {
		return items
	}

	return []any{f[key]}
}

func (f facts) texts(key string) []string {
	var texts []string
	for _, item := range f.list(key) {
		texts = append(texts, textOf(unwrapped(item)))
	}

	return texts
}

var (
	resultStart = regexp.MustCompile(`(?m)(?:^[ \t]*|=> )\{`)
	// resultHeading is what ansible and ansible-playbook print before a host's result.
	resultHeading = regexp.MustCompile(`(?:(\S+) \| [A-Z]+!?|\w+: \[([^\]\s]+)[^\]]*\](?:: [A-Z]+!)?) => $`)
	// silentLine is all that `ansible -o` prints of a host that it cannot reach.
	silentLine = regexp.MustCompile(`(?m)^(\S+) \| UNREACHABLE!:`)
	errNoFacts = errors.New("Ansible has no facts of it") //nolint:staticcheck // Ansible is a name
)

// parseFacts reads what Ansible's setup module printed, or left in a folder with --tree or as a cache.
func parseFacts(file, text string) (Source, error) {
	read := yamlDocuments
	if resultStart.MatchString(text) || silentLine.MatchString(text) {
		read = func(file, text string) ([]document, error) {
			return jsonDocuments(file, text, resultStart, resultStart)
		}
	}

	found, err := read(file, text)
	if err != nil {
		return Source{}, err
	}

	var source Source

	for _, doc := range found {
		var value any
		if err := json.Unmarshal(doc.data, &value); err != nil {
			return Source{}, fmt.Errorf("%s: expected Ansible's facts: %s", doc.at, misread(err))
		}

		name := hostOfTreeFile(file)

		heading := resultHeading.FindStringSubmatch(doc.before)
		if heading != nil {
			name = heading[1] + heading[2]
		}

		source.addResults(value, name, heading != nil)
	}

	for _, line := range silentLine.FindAllStringSubmatch(text, -1) {
		source.Silent = append(source.Silent, Silence{line[1], errNoFacts})
	}

	source.dropSilenceOfHeard()

	for i := range source.Silent {
		source.Silent[i].Host = cmp.Or(source.Silent[i].Host, hostOfFile(file))
	}

	if len(source.machines)+len(source.Silent) == 0 {
		return Source{}, fmt.Errorf("%s: expected Ansible's facts, found those of no host", file)
	}

	return source, nil
}

// dropSilenceOfHeard allows for a host that fails one task after it has answered another.
func (s *Source) dropSilenceOfHeard() {
	s.Silent = slices.DeleteFunc(s.Silent, func(silent Silence) bool {
		return slices.ContainsFunc(s.machines, func(m *machine) bool { return m.Name == silent.Host })
	})
}

var savedByHand = regexp.MustCompile(`(?i)\.(json|txt|log|out|ya?ml|gz|xz|zst|bz2)$|^(ansible|facts|setup|output|stdin|\d+$)`)

// hostOfTreeFile returns the name of a file that Ansible has named after its host, and "" for any other.
func hostOfTreeFile(file string) string {
	if savedByHand.MatchString(path.Base(file)) {
		return ""
	}

	return path.Base(file)
}

// addResults finds the facts in a result, or in a report that holds results by their hosts' names.
func (s *Source) addResults(value any, name string, isNamed bool) {
	if items, isList := value.([]any); isList {
		for _, item := range items {
			s.addResults(item, name, isNamed)
		}

		return
	}

	result := factsOf(value)

	switch {
	case result["ansible_facts"] != nil:
		s.addFacts(result.object("ansible_facts"), name)
	case result["ansible_interfaces"] != nil || result["ansible_distribution"] != nil:
		s.addFacts(result, name)
	case result["unreachable"] == true || result["failed"] == true:
		s.Silent = append(s.Silent, Silence{name, errNoFacts})
	case isNamed && result["msg"] != nil && result["rc"] != nil:
		s.Silent = append(s.Silent, Silence{name, errNoFacts})
	default:
		for _, key := range slices.Sorted(maps.Keys(result)) {
			if !isNamed {
				name = key
			}

			s.addResults(result[key], name, isNamed)
		}
	}
}

func (s *Source) addFacts(given facts, name string) {
	// Within a playbook the names have no prefix.
	f := facts{}
	for key, value := range given {
		f[strings.TrimPrefix(key, "ansible_")] = value
	}

	if isLocalhost(name) {
		name = ""
	}

	m := &machine{aliases: slices.DeleteFunc([]string{f.text("nodename"), f.text("fqdn"), f.text("hostname")}, func(alias string) bool {
		return alias == "" || isLocalhost(alias)
	})}

	m.Name = cmp.Or(append([]string{name}, m.aliases...)...)
	m.CPUs = cmp.Or(number(f.text("processor_vcpus")), number(f.text("processor_count")))
	m.Memory = installed(int64(number(f.text("memtotal_mb"))) << 20)
	m.OS = systemName(f.text("distribution") + " " + f.text("distribution_version"))
	m.setVersion("kernel", f.text("kernel"))
	m.setDisks(f.disks())

	if f.text("os_family") == "Windows" {
		m.links = f.windowsLinks()
		m.listed = true
	} else {
		m.readFactsLinks(f)
	}

	// The facts of other modules, as set_fact, tell of no host.
	if m.OS != "" || m.Memory > 0 || len(m.links) > 0 {
		s.machines = append(s.machines, m)
	}
}

func (f facts) disks() []disk {
	root := ""

	for _, item := range f.list("mounts") {
		if mount := factsOf(item); mount.text("mount") == "/" {
			root = path.Base(mount.text("device"))
		}
	}

	carries := func(name string, device facts) bool {
		return name == root || slices.Contains(device.texts("holders"), root)
	}

	var disks []disk

	for name := range f.object("devices") {
		device := f.object("devices").object(name)

		d := disk{name: name, size: int64(number(device.text("sectors"))) * sectorSize, removable: device.text("removable") == "1", system: carries(name, device)}
		for part := range device.object("partitions") {
			d.system = d.system || carries(part, device.object("partitions").object(part))
		}

		if !notADisk.MatchString(name) {
			disks = append(disks, d)
		}
	}

	// Old facts do not say what a logical volume lies on.
	if len(disks) == 1 && root != "" {
		disks[0].system = true
	}

	return disks
}

func (f facts) windowsLinks() []link {
	var links []link

	known := map[string]bool{}

	for _, item := range f.list("interfaces") {
		given := factsOf(item)
		card := link{Interface: scenarios.Interface{Name: given.text("connection_name"), MAC: given.text("macaddress")}}

		if mtu := number(given.text("mtu")); mtu >= 68 {
			card.MTU = min(mtu, 65535)
		}

		if addresses := given.list("ipv4"); len(addresses) > 0 {
			first := factsOf(addresses[0])

			if subnet, err := netip.ParsePrefix(first.text("address") + "/" + first.text("prefix")); err == nil && subnet.Addr().IsGlobalUnicast() {
				card.Address = subnet.Addr()
				card.subnet = subnet.Masked()
				known[first.text("address")] = true
			}
		}

		links = append(links, card)
	}

	// Older facts do not say which card has an address.
	for _, text := range slices.Concat(f.texts("ip_addresses"), f.texts("all_ipv4_addresses")) {
		if card, ok := linkAt(text); ok && !known[text] {
			known[text] = true
			links = append(links, card)
		}
	}

	return links
}
