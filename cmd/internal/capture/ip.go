package capture

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/scenarios"
)

// listedLink is one link as ip prints it, in text or JSON. What it leaves out is zero.
type listedLink struct {
	Name      string          `json:"ifname"`
	Parent    string          `json:"link"`
	Flags     []string        `json:"flags"`
	MTU       int             `json:"mtu"`
	Queue     string          `json:"qdisc"`
	Master    string          `json:"master"`
	Type      string          `json:"link_type"`
	MAC       string          `json:"address"`
	OwnMAC    string          `json:"permaddr"`
	Bus       string          `json:"parentbus"`
	Addresses []listedAddress `json:"addr_info"`
	// Promiscuity is printed only with -d, as Details is.
	Promiscuity *int `json:"promiscuity"`
	Details     struct {
		Kind string `json:"info_kind"`
		Own  struct {
			ID   int `json:"id"`
			Mode any `json:"mode"`
		} `json:"info_data"`
		AsMember struct {
			OwnMAC string `json:"perm_hwaddr"`
		} `json:"info_slave_data"`
	} `json:"linkinfo"`
}

type listedAddress struct {
	Address string `json:"local"`
	Bits    int    `json:"prefixlen"`
}

// listedRoute is one route of `ip -j route`.
type listedRoute struct {
	To       string `json:"dst"`
	Via      string `json:"gateway"`
	Device   string `json:"dev"`
	Protocol string `json:"protocol"`
	Source   string `json:"prefsrc"`
	Table    any    `json:"table"`
	Hops     []any  `json:"nexthops"`
}

// listing gathers what ip has printed on one host.
type listing struct {
	*stack
	// parents and queues are what tells a link's kind where -d was not given.
	parents, queues map[string]string
	// connected holds the routes that the kernel makes of each address.
	connected []listedRoute
	// table is that of the passage being read.
	table string
}

func newListing() *listing {
	return &listing{stack: newStack(), parents: map[string]string{}, queues: map[string]string{}}
}

// parseIP reads what `ip address`, `ip link` and `ip route` printed, on one host or several.
func parseIP(path, text string) (Source, error) {
	var source Source
	var hosts []string

	listings := map[string]*listing{}

	for _, part := range splitSession(text) {
		if part.failed {
			source.Silent = append(source.Silent, Silence{part.host, errNoOutput})
			continue
		}

		if listings[part.host] == nil {
			listings[part.host] = newListing()
			hosts = append(hosts, part.host)
		}

		listings[part.host].table = part.table

		read := listings[part.host].readText
		if jsonList.MatchString(part.text) {
			read = listings[part.host].readJSON
		}

		if err := read(path, part); err != nil {
			return Source{}, err
		}
	}

	for _, host := range hosts {
		if found := listings[host].finish(); len(found.devices)+len(found.routes) > 0 {
			m := &machine{Host: scenarios.Host{Name: host}}
			m.setStack(found)
			source.machines = append(source.machines, m)
		}
	}

	if len(source.machines) == 0 {
		return Source{}, fmt.Errorf("%s: expected the output of ip, found no link or IPv4 route of a host", path)
	}

	source.dropSilenceOfHeard()

	return source, nil
}

var (
	jsonList  = regexp.MustCompile(`(?m)^[ \t]*\[\s*\{`)
	listStart = regexp.MustCompile(`(?m)^[ \t]*\[`)

	errNoOutput = errors.New("ip could not be run on it")
)

func (l *listing) readJSON(path string, part passage) error {
	start := jsonList.FindStringIndex(part.text)[0]
	lines := part.line - 1 + strings.Count(part.text[:start], "\n")

	found, err := jsonDocuments(path, strings.Repeat("\n", lines)+part.text[start:], listStart, listStart)
	if err != nil {
		return err
	}

	for _, doc := range found {
		var links []listedLink
		var routes []listedRoute

		if err := cmp.Or(json.Unmarshal(doc.data, &links), json.Unmarshal(doc.data, &routes)); err != nil {
			return fmt.Errorf("%s: expected the output of `ip -j`: %s", doc.at, misread(err))
		}

		for i, link := range links {
			l.addListedRoute(routes[i])

			if err := l.add(link); err != nil {
				return fmt.Errorf("%s: %w", doc.at, err)
			}
		}
	}

	return nil
}

func (l *listing) addListedRoute(listed listedRoute) {
	table := cmp.Or(textOf(listed.Table), l.table)

	switch found, ok := newRoute(listed.To, listed.Via, listed.Device, table); {
	case slices.Contains(learnedProtocols, listed.Protocol):
	case len(listed.Hops) > 0:
		l.routes = append(l.routes, route{})
	case ok:
		l.routes = append(l.routes, found)
	case listed.Protocol == "kernel" && !found.policy && found.to.Addr().Is4():
		l.connected = append(l.connected, listed)
	}
}

// namedKinds are those that sysfs names too. It calls a veth, say, a plain link.
var namedKinds = []string{"bridge", "vxlan", "geneve", "wireguard"}

var errTwoHosts = errors.New("a link is listed twice with different values, as if by two hosts; give each host a file of its own")

func (l *listing) add(listed listedLink) error {
	if listed.Name == "" { // a route, or what `ip -j -4 address` leaves of a link
		return nil
	}

	d := l.device(listed.Name)

	otherMAC := d.current != "" && listed.MAC != "" && !strings.EqualFold(d.current, listed.MAC)
	otherMTU := d.MTU != 0 && listed.MTU != 0 && d.MTU != min(listed.MTU, 65535)

	if (otherMAC || otherMTU) && !d.isContainers() {
		return errTwoHosts
	}

	d.setMTU(listed.MTU)
	d.master = cmp.Or(listed.Master, d.master)
	l.parents[d.Name] = cmp.Or(listed.Parent, l.parents[d.Name])
	l.queues[d.Name] = cmp.Or(listed.Queue, l.queues[d.Name])

	if ownMAC := cmp.Or(listed.OwnMAC, listed.Details.AsMember.OwnMAC); d.current == "" || ownMAC != "" {
		d.setMAC(listed.MAC, ownMAC)
	}

	if listed.Type != "" {
		d.ethernet = listed.Type == "ether"
	} else if slices.Contains(listed.Flags, "POINTOPOINT") {
		d.ethernet = false
	}

	for _, address := range listed.Addresses {
		d.addAddress(fmt.Sprintf("%s/%d", address.Address, address.Bits))
	}

	if d.Name == "lo" {
		l.allLinks = l.allLinks || listed.Type != ""
		l.allAddresses = l.allAddresses || slices.ContainsFunc(listed.Addresses, func(a listedAddress) bool { return a.Address == "127.0.0.1" })
	}

	switch {
	case listed.Promiscuity != nil || listed.Details.Kind != "":
		d.takeDetails(listed)
	case slices.Contains(listed.Flags, "NOARP"): // a VRF is a MASTER too
	case slices.Contains(listed.Flags, "MASTER") && d.Bond == nil && d.ethernet:
		d.makeBond("")
	}

	return nil
}

// notACard holds the links that have no kind and are no card: Contrail's, and SR-IOV functions.
var notACard = regexp.MustCompile(`^(vhost\d+|en\w+\dv\d+)$`)

func (d *device) takeDetails(listed listedLink) {
	d.detailed = true

	switch kind := listed.Details.Kind; {
	case kind == "bond":
		d.makeBond(textOf(listed.Details.Own.Mode))
	case kind == "vlan":
		d.makeVLAN(listed.Details.Own.ID, listed.Parent)
	case slices.Contains(namedKinds, kind):
		d.kind = kind
	case kind == "":
		d.hardware = !notACard.MatchString(d.Name) && (listed.Bus != "" || !containerLink.MatchString(d.Name))
	}
}

// finish concludes what ip did not print.
func (l *listing) finish() *stack {
	if len(l.connected) > 0 {
		l.allRoutes = true
	}

	for _, r := range l.connected {
		subnet, _ := netip.ParsePrefix(r.To)
		own, _ := netip.ParseAddr(r.Source)

		if !l.allAddresses && r.Device != "" && subnet.Contains(own) {
			l.device(r.Device).addAddress(netip.PrefixFrom(own, subnet.Bits()).String())
		}
	}

	for _, d := range l.devices {
		if master := l.devices[d.master]; master != nil && !master.detailed && master.Bond == nil {
			master.kind = "bridge"
		}
	}

	for _, name := range inOrder(l.devices) {
		if d := l.devices[name]; !d.detailed && d.kind == "" {
			l.concludeKind(d, l.parents[name], l.queues[name])
		}
	}

	return l.stack
}

func (l *listing) concludeKind(d *device, parent, queue string) {
	// `ip -4 address` leaves out a parent that has no address.
	hasParent := l.devices[parent] != nil || parent != "" && !foreignLink.MatchString(parent)

	if match := vlanName.FindStringSubmatch(d.Name); match != nil && hasParent {
		l.device(parent)
		d.makeVLAN(number(match[2]), parent)

		return
	}

	// Virtual links have no queue.
	hasQueue := queue != "" && queue != "noqueue"
	d.hardware = hasQueue && parent == "" && !notACard.MatchString(d.Name) && !containerLink.MatchString(d.Name) && !virtualName.MatchString(d.Name)
}

// foreignLink is what ip prints for a parent in another namespace, or for none.
var foreignLink = regexp.MustCompile(`^(if\d+|NONE)$`)

// virtualName holds the usual names of virtual links. While one is down, its queue looks like that of a card.
var virtualName = regexp.MustCompile(`^(br|bond|team|ifb|ovs|wg)`)
