package reduce

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const (
	ethernetMTU = 1500
	// fewestPeers is how many hosts must have the same roles to say what is usual for them.
	fewestPeers = 3
)

var (
	// ownKeys make a host what it is, or say how it is reached, so they are no differences. A checksum goes with its image.
	ownKeys = []string{"name", "roles", "ssh", "libvirt", "image_checksum"}
	// linkKeys are those in which links may differ.
	linkKeys = [][]string{{"mtu"}, {"bond", "mode"}, {"vlan", "id"}, {"model"}, {"routes"}}
)

// aspect is something that a host may have otherwise than the rest.
type aspect struct {
	// link is the role of a link, or "" for the host itself.
	link string
	// key and inner are the path to the value. With a link and no key, the value is whether the host has that link.
	key, inner string
}

func (a aspect) path() []string {
	if a.inner == "" {
		return []string{a.key}
	}

	return []string{a.key, a.inner}
}

// roleOf knows a link from host to host: by its network, or else by its name.
func roleOf(link mapping) string {
	if network := link.text("network"); network != "" {
		return "on " + network
	}

	return "named " + link.text("name")
}

// link returns the index of the host's first link of a role, or -1.
func (h host) link(role string) int {
	return slices.IndexFunc(h.links, func(link mapping) bool { return roleOf(link) == role })
}

// aspectsOf lists all that some hosts have.
func aspectsOf(hosts []host) []aspect {
	var all []aspect

	seen := map[aspect]bool{}
	add := func(a aspect) {
		if !seen[a] {
			seen[a] = true
			all = append(all, a)
		}
	}

	for _, h := range hosts {
		for _, key := range h.keys.without(ownKeys...) {
			inner, isMapping := key.value.(mapping)
			if !isMapping {
				add(aspect{key: key.key})
			}

			for _, part := range inner {
				add(aspect{key: key.key, inner: part.key})
			}
		}

		for _, link := range h.links {
			if link.text("network") != "" {
				add(aspect{link: roleOf(link)})
			}

			for _, path := range linkKeys {
				add(aspect{link: roleOf(link), key: path[0], inner: strings.Join(path[1:], "")})
			}
		}
	}

	return all
}

// valueAt returns what a host has, which is nil where it sets nothing. It reports false where the aspect does not apply to the host.
func (s site) valueAt(h host, a aspect) (value any, applies bool) {
	if a.link == "" {
		return h.keys.get(a.path()...), true
	}

	at := h.link(a.link)

	switch {
	case a.key == "":
		return at >= 0, true
	case at < 0:
		return nil, false
	}

	link := h.links[at]
	value = link.get(a.path()...)

	if a.key == "mtu" {
		return cmp.Or(value, s.networkMTU(link)), true
	}

	return value, a.inner == "" || value != nil
}

func (s site) networkMTU(link mapping) any {
	return cmp.Or(s.networks.get(link.text("network"), "mtu"), any(ethernetMTU))
}

// spelling is the same for equal values.
func spelling(value any) string { return writer{}.value(value, "") }

// norm is what is usual, with a host that has it.
type norm struct {
	value any
	model host
}

// norms says what is usual in the whole site, however little of it is left.
type norms struct {
	whole   site
	aspects []aspect
	byRoles map[string][]host
	known   map[string]*norm
}

func normsOf(whole site) *norms {
	n := &norms{whole: whole, aspects: aspectsOf(whole.hosts), byRoles: map[string][]host{}, known: map[string]*norm{}}
	for _, h := range whole.hosts {
		n.byRoles[h.roles()] = append(n.byRoles[h.roles()], h)
	}

	return n
}

func (h host) roles() string { return spelling(h.keys.list("roles")) }

// of returns what is usual among a host's peers, or nil. Those are the hosts with its roles if there are enough, and else all.
// The keys of a link must suit all that share its network, so there the roles do not count.
func (n *norms) of(h host, a aspect) *norm {
	group := h.roles()
	peers := n.byRoles[group]

	if len(peers) < fewestPeers || a.link != "" && a.key != "" {
		group = ""
		peers = n.whole.hosts
	}

	name := fmt.Sprintf("%s %q", group, a)

	found, known := n.known[name]
	if !known {
		found = n.commonest(peers, a)
		n.known[name] = found
	}

	return found
}

// commonest returns nil where each of several hosts has a value of its own. Of two MTUs that are as common, the network's wins.
func (n *norms) commonest(peers []host, a aspect) *norm {
	var candidates []norm

	votes := map[string]int{}

	for _, peer := range peers {
		value, applies := n.whole.valueAt(peer, a)
		if !applies {
			continue
		}

		text := spelling(value)
		if votes[text] == 0 {
			candidates = append(candidates, norm{value: value, model: peer})
		}

		votes[text]++
	}

	weight := func(candidate norm) int {
		weight := 2 * votes[spelling(candidate.value)]
		if a.key == "mtu" && candidate.value == n.whole.networkMTU(candidate.model.links[candidate.model.link(a.link)]) {
			weight++
		}

		return weight
	}

	if len(candidates) == 0 {
		return nil
	}

	best := slices.MaxFunc(candidates, func(x, y norm) int { return cmp.Compare(weight(x), weight(y)) })
	if votes[spelling(best.value)] == 1 && len(candidates) >= fewestPeers {
		return nil
	}

	return &best
}

// difference is an aspect in which a host is not as usual.
type difference struct {
	host string
	aspect
	own   any
	usual norm
	// linkName is "" for the host itself, and for a link that it lacks.
	linkName string
}

func (n *norms) differencesOf(s site, h host) []difference {
	var found []difference

	for _, a := range n.aspects {
		network, onNetwork := strings.CutPrefix(a.link, "on ")
		if onNetwork && s.networks.index(network) < 0 {
			continue
		}

		own, applies := s.valueAt(h, a)
		if !applies {
			continue
		}

		usual := n.of(h, a)
		if usual == nil || spelling(usual.value) == spelling(own) {
			continue
		}

		d := difference{host: h.name(), aspect: a, own: own, usual: *usual}
		if at := h.link(a.link); at >= 0 {
			d.linkName = h.links[at].text("name")
		}

		found = append(found, d)
	}

	return found
}

// evenOut gives hosts what is usual in place of these differences.
func (s site) evenOut(differences []difference) site {
	s.hosts = slices.Clone(s.hosts)

	for _, d := range differences {
		at := slices.IndexFunc(s.hosts, func(h host) bool { return h.name() == d.host })
		s.hosts[at] = s.hosts[at].evenOut(d)
	}

	return s
}

func (h host) evenOut(d difference) host {
	model := d.usual.model
	at := h.link(d.link)

	h.links = slices.Clone(h.links)

	switch {
	case d.link == "":
		h.keys = h.keys.with(d.usual.value, d.path()...)

		if d.key == "image" {
			h.keys = h.keys.with(model.keys.get("image_checksum"), "image_checksum")
		}
	case d.key == "" && at < 0:
		h.links = append(h.links, model.links[model.link(d.link)].without("address", "mac", "ssh"))
	case d.key == "":
		h = h.leave(h.links[at].text("network"))
	case at >= 0:
		h.links[at] = h.links[at].with(d.usual.value, d.path()...)
	}

	return h
}

// describe returns a difference in words, such as "MTU 1500 on cmp017's bond0.100", and what the usual value is.
func (d difference) describe(w writer) (what, usual string) {
	if d.link != "" && d.key == "" {
		if d.linkName == "" {
			return d.host + " with no link " + d.link, "one"
		}

		return fmt.Sprintf("%s's link %s %s", d.host, d.linkName, d.link), "none"
	}

	place := d.host
	if d.link != "" {
		place += "'s " + d.linkName
	}

	path := d.path()

	name := strings.Join(path, " ")
	if d.link != "" && d.key == "mtu" {
		name = "MTU"
	}

	show := func(value any) string {
		if value == nil {
			return "none"
		}

		return strings.Trim(w.value(value, path[len(path)-1]), `"`)
	}

	if d.own == nil {
		return fmt.Sprintf("no %s on %s", name, place), show(d.usual.value)
	}

	return fmt.Sprintf("%s %s on %s", name, show(d.own), place), show(d.usual.value)
}
