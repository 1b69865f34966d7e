package capture

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// netplan holds all that is read of a netplan file. Other keys can hold passwords.
type netplan struct {
	Version   string                 `yaml:"version"`
	Ethernets map[string]netplanLink `yaml:"ethernets"`
	Bonds     map[string]netplanLink `yaml:"bonds"`
	Bridges   map[string]netplanLink `yaml:"bridges"`
	VLANs     map[string]netplanLink `yaml:"vlans"`
	Wireless  yaml.Node              `yaml:"wifis"`
	Tunnels   yaml.Node              `yaml:"tunnels"`
}

type netplanLink struct {
	Match struct {
		Name string `yaml:"name"`
		MAC  string `yaml:"macaddress"`
	} `yaml:"match"`
	Name    string `yaml:"set-name"`
	MAC     string `yaml:"macaddress"`
	MTU     string `yaml:"mtu"`
	DHCP    string `yaml:"dhcp4"`
	Gateway string `yaml:"gateway4"`
	// Addresses holds each as a text, or as the key of its options.
	Addresses []yaml.Node `yaml:"addresses"`
	Routes    []struct {
		To     string `yaml:"to"`
		Via    string `yaml:"via"`
		Table  string `yaml:"table"`
		Metric string `yaml:"metric"`
	} `yaml:"routes"`
	Parts      []string `yaml:"interfaces"`
	Parameters struct {
		Mode string `yaml:"mode"`
	} `yaml:"parameters"`
	Tag    string `yaml:"id"`
	Parent string `yaml:"link"`
}

// parseNetplan reads a netplan file, or several that were joined with cat.
func parseNetplan(path, text string) (Source, error) {
	tops, err := yamlNodes(path, text)
	if err != nil {
		return Source{}, err
	}

	var source Source

	for _, node := range netplanNodes(tops) {
		m, err := readNetplan(node)
		if err != nil {
			return Source{}, fmt.Errorf("%s: expected netplan: %w", path, err)
		}

		if len(m.stack.devices) > 0 {
			// What comes later overrides.
			source.machines = slices.Insert(source.machines, 0, m)
		}
	}

	if len(source.machines) == 0 {
		return Source{}, fmt.Errorf("%s: expected netplan, found no ethernets, bonds, bridges or vlans", path)
	}

	return source, nil
}

func netplanNodes(tops []*yaml.Node) []*yaml.Node {
	var nodes []*yaml.Node

	for _, top := range tops {
		if top.Kind != yaml.MappingNode {
			continue
		}

		if !slices.Contains(keysOf(top), "network") { // as cloud-init takes it
			nodes = append(nodes, top)
		}

		for pair := range slices.Chunk(top.Content, 2) {
			if pair[0].Value == "network" {
				nodes = append(nodes, pair[1])
			}
		}
	}

	return nodes
}

func readNetplan(node *yaml.Node) (*machine, error) {
	var plan netplan
	if err := decodeNode(node, &plan); err != nil {
		return nil, err
	}

	if plan.Version == "1" {
		return nil, errors.New("found version 1, which is cloud-init's own")
	}

	s := newStack()
	s.configured = true

	for id := range plan.Ethernets {
		if name := plan.nameOf(id); name != id {
			s.names[id] = name
		}
	}

	for _, section := range []struct {
		links map[string]netplanLink
		build func(*device, netplanLink)
	}{
		{plan.Ethernets, buildCard},
		{plan.Bonds, buildBond},
		{plan.Bridges, func(d *device, _ netplanLink) { d.kind = "bridge" }},
		{plan.VLANs, func(d *device, given netplanLink) { d.makeVLAN(number(given.Tag), plan.nameOf(given.Parent)) }},
	} {
		for _, id := range inOrder(section.links) {
			d := s.device(plan.nameOf(id))
			section.build(d, section.links[id])

			if err := plan.configure(s, d, section.links[id]); err != nil {
				return nil, fmt.Errorf("%.40s: %w", id, err)
			}
		}
	}

	m := &machine{}
	m.setStack(s)

	if others := slices.Concat(keysOf(&plan.Wireless), keysOf(&plan.Tunnels)); len(others) > 0 {
		m.notes = append(m.notes, note("a link that is no Ethernet link to other hosts is left out", others...))
	}

	return m, nil
}

// nameOf returns what the kernel calls the link of an id.
func (p netplan) nameOf(id string) string {
	card := p.Ethernets[id]
	if strings.ContainsAny(card.Match.Name, "*?[") {
		return cmp.Or(card.Name, id)
	}

	return cmp.Or(card.Name, card.Match.Name, id)
}

func buildCard(d *device, given netplanLink) {
	d.hardware = true
	d.byMAC = given.Match.MAC != "" && given.Name == ""
	d.setMAC(cmp.Or(given.MAC, given.Match.MAC), given.Match.MAC)
}

func buildBond(d *device, given netplanLink) {
	mode := given.Parameters.Mode
	if len(given.Parts) > 0 {
		mode = cmp.Or(mode, "balance-rr") // the kernel's default
	}

	d.makeBond(mode)
}

func (p netplan) configure(s *stack, d *device, given netplanLink) error {
	if given.MTU != "" && number(given.MTU) == 0 {
		return errors.New("expected a number as its mtu")
	}

	d.detailed = d.hardware || d.kind != "" // a file that overrides a VLAN's MTU does not say what the link is
	d.leased = slices.Contains([]string{"true", "yes", "on", "y"}, strings.ToLower(given.DHCP))
	d.setMTU(number(given.MTU))

	for _, part := range given.Parts {
		s.device(p.nameOf(part)).master = d.Name
	}

	if d.VLAN != nil {
		s.device(d.VLAN.Link)
	}

	for _, item := range given.Addresses {
		for _, text := range keysOf(&item) {
			if _, err := netip.ParsePrefix(text); err != nil {
				return fmt.Errorf("line %d: expected an address with its length, such as 192.0.2.5/24", item.Line)
			}

			d.addAddress(text)
		}
	}

	if found, ok := newRoute("default", given.Gateway, d.Name, ""); ok {
		s.routes = append(s.routes, found)
	}

	for _, r := range given.Routes {
		if found, ok := newRoute(r.To, r.Via, d.Name, r.Table); ok {
			found.metric = number(r.Metric)
			s.routes = append(s.routes, found)
		}
	}

	return nil
}
