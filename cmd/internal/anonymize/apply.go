package anonymize

import (
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/cmd/internal/topology"
	"github.com/seatrial/seatrial/cmd/internal/words"
	"github.com/seatrial/seatrial/scenarios"
)

const longestLinkName = 15

// Apply replaces the site's names, domains, addresses, MACs and UUIDs, but for public label keys and what is in keep.
// A role keeps an uncommon word that no name or label has, so that
// selectors still match. Those words are returned, for the user to look over.
func (m *Mapping) Apply(site *topology.Site, keep *Keep) (kept []string, err error) {
	m.survey(site)
	replace := words.Rewriter{Address: m.address, MAC: m.mac, UUID: m.uuid, Word: func(word string) string {
		if keep.has(word) {
			return word
		}
		return m.word(word)
	}}
	rewrite := keep.sparing(replace.Text)

	m.moveNetworks(site)
	for _, host := range site.Hosts {
		m.Hosts[host.Name] = rewrite(host.Name)
	}
	rewriteNames(site, rewrite, keep)
	for i := range site.Hosts {
		shortenLinks(&site.Hosts[i])
		rewriteVersions(&site.Hosts[i], keep.sparing(replace.Words))
	}

	private := map[string]bool{}
	for word := range m.Words {
		private[strings.ToLower(word)] = true
	}
	sparing := replace
	sparing.Word = func(word string) string {
		if private[strings.ToLower(word)] {
			return replace.Word(word)
		}
		kept = append(kept, word)
		return word
	}
	for i, host := range site.Hosts {
		site.Hosts[i].Roles = each(host.Roles, keep.sparing(sparing.Role))
	}
	slices.Sort(kept)
	return slices.Compact(kept), m.full
}

// survey marks all that the site has, so that no original comes back as the replacement of another.
func (m *Mapping) survey(site *topology.Site) {
	blocks := map[netip.Prefix]bool{}
	occupy := func(address netip.Addr) netip.Addr {
		if m.taken[address.String()] = true; address.Is4() {
			blocks[netip.PrefixFrom(address, 24).Masked()] = true
		}
		return address
	}
	mark := words.Rewriter{
		Address: occupy,
		MAC:     func(mac net.HardwareAddr) net.HardwareAddr { m.taken[mac.String()] = true; return mac },
		UUID:    func(uuid string) string { m.taken[uuid] = true; return uuid },
		Word:    func(word string) string { m.taken[strings.ToLower(word)] = true; return word },
	}
	rewriteNames(site, func(text string) string { mark.Text(text); return text }, NewKeep(nil))
	for _, network := range site.Networks {
		if occupy(network.CIDR.Addr()).IsValid() {
			blocks[network.CIDR] = true
		}
	}
	for _, host := range site.Hosts {
		mark.Role(strings.Join(host.Roles, " "))
		for _, link := range host.Interfaces {
			for _, route := range link.Routes {
				occupy(route.To.Addr())
			}
		}
	}
	m.occupied = slices.AppendSeq(m.occupied, maps.Keys(blocks))
}

func (m *Mapping) moveNetworks(site *topology.Site) {
	moved := map[string]netip.Prefix{}
	for i := range site.Networks {
		if network := &site.Networks[i]; network.CIDR.IsValid() {
			network.CIDR = m.subnet(network.CIDR)
			if moved[network.Name] = network.CIDR; network.Gateway.IsValid() {
				network.Gateway = move(network.Gateway, network.CIDR)
			}
		}
	}
	for _, host := range site.Hosts {
		for i := range host.Interfaces {
			link := &host.Interfaces[i]
			if link.Address.IsValid() {
				link.Address = move(link.Address, moved[link.Network])
			}
			for i, route := range link.Routes {
				link.Routes[i] = topology.NewRoute(m.subnet(route.To), move(topology.Router(route), moved[link.Network]))
			}
		}
	}
}

// rewriteNames visits all free text of a site, in a fixed order.
func rewriteNames(site *topology.Site, rewrite func(string) string, keep *Keep) {
	for i := range site.Networks {
		site.Networks[i].Name = rewrite(site.Networks[i].Name)
		site.Networks[i].Router = rewrite(site.Networks[i].Router)
	}
	for i := range site.Hosts {
		host := &site.Hosts[i]
		host.Labels = rewriteLabels(host.Labels, rewrite, keep)
		host.Name = rewrite(host.Name)
		host.Taints = each(host.Taints, func(taint string) string { return rewriteTaint(taint, rewrite, keep) })
		renameLinks(host, rewrite)
		for i := range host.Interfaces {
			link := &host.Interfaces[i]
			link.Network, link.MAC = rewrite(link.Network), rewrite(link.MAC)
		}
	}
	for _, notes := range [][]topology.Note{site.Unread, site.Disputed, site.Shrunk} {
		for i, note := range notes {
			notes[i].Host, notes[i].Items = rewrite(note.Host), each(note.Items, rewrite)
		}
	}
}

func rewriteLabels(given map[string]string, rewrite func(string) string, keep *Keep) map[string]string {
	labels := map[string]string{}

	for _, key := range slices.Sorted(maps.Keys(given)) {
		value := given[key]

		if !keep.hasLabel(key) {
			key = rewrite(key)
		}

		if !words.HasPublicValue(key) {
			value = rewrite(value)
		}

		labels[key] = value
	}

	return labels
}

// rewriteTaint takes KEY=VALUE:EFFECT, or KEY:EFFECT.
func rewriteTaint(taint string, rewrite func(string) string, keep *Keep) string {
	end := strings.IndexAny(taint, "=:")
	if end < 0 || !keep.hasLabel(taint[:end]) {
		return rewrite(taint)
	}

	return taint[:end] + rewrite(taint[end:])
}

func rewriteVersions(host *scenarios.Host, rewrite func(string) string) {
	versions := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(host.Versions)) {
		versions[name] = rewrite(host.Versions[name])
	}
	host.OS, host.Versions = rewrite(host.OS), versions
}

func renameLinks(host *scenarios.Host, rename func(string) string) {
	for i := range host.Interfaces {
		link := &host.Interfaces[i]
		if link.Name = rename(link.Name); link.Bond != nil {
			link.Bond.Members = each(link.Bond.Members, rename)
		}
		if link.VLAN != nil {
			link.VLAN.Link = rename(link.VLAN.Link)
		}
	}
}

// shortenLinks numbers the links whose new names the kernel would refuse.
func shortenLinks(host *scenarios.Host) {
	names := make([]string, len(host.Interfaces))
	for i, link := range host.Interfaces {
		names[i] = link.Name
	}
	renameLinks(host, func(name string) string {
		if len(name) <= longestLinkName {
			return name
		}
		return fmt.Sprintf("%s%d", words.Pseudonym, slices.Index(names, name))
	})
}

func each(texts []string, rewrite func(string) string) (rewritten []string) {
	for _, text := range texts {
		rewritten = append(rewritten, rewrite(text))
	}
	return rewritten
}
