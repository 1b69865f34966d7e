package capture

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/cmd/internal/topology"
	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/scenarios"
)

const (
	longestHostName = 200
	longestLinkName = 15
	// Kubernetes takes no longer name for a label, and YAML limits keys too.
	longestLabel = 320
)

// Assemble merges sources into a site. Where two know a fact, the earlier wins.
// subnets are the user's word on addresses whose subnet no source gives.
func Assemble(sources []Source, subnets []scenarios.Network) *topology.Site {
	site, machines := &topology.Site{}, merge(sources)
	told := slices.Clone(subnets)
	allRouters := true
	for _, source := range sources {
		allRouters = allRouters && (source.allRouters || len(source.machines) == 0)
		site.OfSandbox = site.OfSandbox || source.OfSandbox
		told = append(told, source.networks...)
		if len(source.broken) > 0 {
			site.Unread = append(site.Unread, note("files that could not be read", source.broken...))
		}
		for _, name := range source.Local {
			site.Unread = append(site.Unread, topology.Note{Host: name, Text: "has a local connection, so it was not asked"})
		}
		for _, silent := range source.Silent {
			text := "gave no answer, and is left out"
			if len(pair([]*machine{{Host: scenarios.Host{Name: silent.Host}}}, machines, clues[len(clues)-1])) > 0 {
				text = "gave no answer, and is known only from another source"
			}
			site.Unread = append(site.Unread, topology.Note{Host: silent.Host, Text: text})
		}
	}
	site.Networks = placeLinks(machines, told)
	findRouters(site.Networks, machines, allRouters)
	hostNames, macs := names{"all": true, "and": true, "or": true, "not": true}, map[string]bool{}
	for _, m := range machines {
		if name := hostNames.claim(m.Name, longestHostName); name != m.Name {
			m.notes, m.Name = append(m.notes, note("renamed, since no lab can have the name", m.Name)), name
		}
		if m.namedByPlace {
			m.notes = append(m.notes, note("no file tells its name, so it has that of its folder or file; --host gives another"))
		}
		m.settleTraits()
		m.settleLinks(macs)
		site.Hosts = append(site.Hosts, m.Host)
		for _, remark := range slices.Concat(m.notes, m.linkNotes) {
			remark.Host = m.Name
			site.Unread = append(site.Unread, remark)
		}
		for _, dispute := range m.disputes {
			dispute.Host = m.Name
			site.Disputed = append(site.Disputed, dispute)
		}
	}
	addLoginNetwork(site)
	return site
}

// names hands out names that are safe wherever a lab puts them, each once.
type names map[string]bool

var unsafeInName = regexp.MustCompile(`^[^A-Za-z0-9_]+|[^A-Za-z0-9_.-]+`)

func (n names) claim(wanted string, longest int) string {
	base := cmp.Or(strings.TrimLeft(unsafeInName.ReplaceAllString(wanted, "-"), "-"), "unnamed")
	name := base[:min(len(base), longest)]
	for number := 2; n[name]; number++ {
		suffix := fmt.Sprintf("-%d", number)
		name = base[:min(len(base), longest-len(suffix))] + suffix
	}
	n[name] = true
	return name
}

func (m *machine) settleTraits() {
	seen := map[string]bool{}
	m.Roles = slices.DeleteFunc(slices.Clone(m.Roles), func(role string) bool {
		defer func() { seen[role] = true }()
		return seen[role] || role == ""
	})
	m.Labels = maps.Clone(m.Labels)
	for _, key := range slices.Sorted(maps.Keys(m.Labels)) {
		if mask.IsSecretName(key) || len(strconv.Quote(key))+3*strings.Count(key, "{") > longestLabel {
			delete(m.Labels, key)
			m.notes = append(m.notes, note("a label whose name is too long or suggests a secret is left out", key))
		}
	}
	m.Taints = slices.DeleteFunc(slices.Clone(m.Taints), func(taint string) bool {
		key, _, valued := strings.Cut(taint, "=")
		if valued = valued && mask.IsSecretName(key); valued {
			m.notes = append(m.notes, note("a taint whose name suggests a secret is left out", key))
		}
		return valued
	})
	if m.CPUs < 0 || m.CPUs > 1<<16 {
		m.CPUs = 0
	}
	var unknown []string
	for _, fact := range []struct {
		name  string
		known bool
	}{
		{"CPUs", m.CPUs > 0}, {"memory", m.Memory > 0}, {"disks", m.disksKnown}, {"OS", m.OS != ""},
		{"kernel", m.Versions["kernel"] != ""}, {"interfaces", len(m.links) > 0},
	} {
		if !fact.known {
			unknown = append(unknown, fact.name)
		}
	}
	if unknown != nil {
		m.notes = append(m.notes, note("no source tells its "+strings.Join(unknown, ", ")))
	}
}

// settleLinks fills Interfaces. The link for SSH comes first, and cards without a use last.
func (m *machine) settleLinks(macs map[string]bool) {
	rank := func(l link) int {
		switch {
		case l.Network == "":
			return 3
		case l.VLAN != nil:
			return 2
		case l.Address != m.login:
			return 1
		}
		return 0
	}
	slices.SortStableFunc(m.links, func(a, b link) int { return rank(a) - rank(b) })
	taken, renamed := names{}, map[string]string{"": ""}
	for _, l := range m.links {
		if l.Name != "" {
			renamed[l.Name] = taken.claim(l.Name, longestLinkName)
		}
	}
	beneath := map[string]bool{}
	for _, l := range m.links {
		if l.VLAN != nil {
			beneath[l.VLAN.Link], l.VLAN.Link = true, renamed[l.VLAN.Link]
		}
		for i := 0; l.Bond != nil && i < len(l.Bond.Members); i++ {
			l.Bond.Members[i] = renamed[l.Bond.Members[i]]
		}
	}
	for _, l := range m.links {
		if l.Network == "" && l.Bond == nil && l.VLAN == nil && !beneath[l.Name] {
			l.MTU = 0 // a member has its bond's
		}
		// libvirt takes no multicast address, and keeps fe: for its own side of a link.
		mac, err := net.ParseMAC(l.MAC)
		if l.MAC = mac.String(); err != nil || len(mac) != 6 || mac[0]&1 == 1 || mac[0] == 0xfe || l.MAC == "00:00:00:00:00:00" || macs[l.MAC] {
			l.MAC = ""
		}
		l.Name, macs[l.MAC] = renamed[l.Name], true
		if l.Name != "" || l.Network != "" || l.MAC != "" {
			m.Interfaces = append(m.Interfaces, l.Interface)
		}
	}
}

// addLoginNetwork gives the hosts that are on no known network one to be reached over.
// Without it they would join every network, which would be a guess.
func addLoginNetwork(site *topology.Site) {
	taken := names{}
	for _, network := range site.Networks {
		taken[network.Name] = true
	}
	// The range is set aside for test labs (RFC 2544).
	network := scenarios.Network{Name: taken.claim("lab", longestHostName), Pool: []netip.Prefix{netip.MustParsePrefix("198.18.0.0/15")}}
	stranded := 0
	for i := range site.Hosts {
		if host := &site.Hosts[i]; !slices.ContainsFunc(host.Interfaces, func(l scenarios.Interface) bool { return l.Network != "" }) {
			own := names{}
			for _, l := range host.Interfaces {
				own[l.Name] = true
			}
			host.Interfaces = slices.Insert(host.Interfaces, 0, scenarios.Interface{Name: own.claim("lab0", longestLinkName), Network: network.Name})
			site.Unread = append(site.Unread, topology.Note{Host: host.Name, Text: "on no known network, so the lab adds one for SSH"})
			stranded++
		}
	}
	if stranded > 250 {
		network.Prefix = 18
	}
	if stranded > 0 {
		site.Networks = append(site.Networks, network)
	}
}
