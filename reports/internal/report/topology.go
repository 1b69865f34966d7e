package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/reports"
	"github.com/seatrial/seatrial/reports/internal/page"
	"github.com/seatrial/seatrial/reports/internal/story"
)

// The picture's measures, in pixels.
const (
	pageWidth   = 1130
	railSpacing = 120
	railsHeight = 44
	letterWidth = 7
	padding     = 12
	gap         = 6
	// Up to so many hosts are drawn with their addresses.
	fewHosts    = 30
	mostInGroup = 1000
)

// picture has a box for each set of like hosts, wired to a rail for each of their networks.
type picture struct {
	Width, Height int
	Caption       string
	Rails         []rail
	Groups        []*group
}

type rail struct {
	Name, CIDR string
	X, Bottom  int
}

type group struct {
	Title, About             string
	Y, Width, Height, Middle int
	ChipWidth, ChipHeight    int
	Chips                    []chip
	// Taps is where its wire joins a rail, and Reach the farthest of them.
	Taps  []int
	Reach int

	hosts []events.Machine
}

type chip struct {
	Name, Address, Tip, Anchor string
	Status                     events.Status
	X, Y                       int
}

func (r *report) topology() { r.Picture = draw(r.Story) }

func draw(run *story.Story) *picture {
	hosts, networks := run.Topology.Hosts, run.Topology.Networks
	if len(hosts) == 0 {
		return nil
	}
	p := &picture{Caption: plain.Count(len(hosts), "host") + " on " + plain.Count(len(networks), "network"), Groups: likeHosts(hosts)}
	room, boxes, outcomes := max(480, pageWidth-len(networks)*railSpacing), 360, hostOutcomes(run)
	if p.Height = 1; len(networks) > 0 {
		p.Height = railsHeight
	}
	for _, g := range p.Groups {
		boxes = max(boxes, g.place(p.Height, room, len(hosts) <= fewHosts, outcomes))
		p.Height += g.Height + padding
	}
	for i, network := range networks {
		x := boxes + railSpacing/2 + i*railSpacing
		p.Rails = append(p.Rails, rail{plain.Line(network.Name, 15), plain.Line(network.CIDR, 18), x, p.Height - padding})
		for _, g := range p.Groups {
			if slices.Contains(g.hosts[0].Networks, network.Name) {
				g.Taps, g.Reach = append(g.Taps, x), x
			}
		}
	}
	for _, g := range p.Groups {
		g.Width = boxes
	}
	p.Width = boxes + len(networks)*railSpacing + 2
	return p
}

func likeHosts(hosts []events.Machine) (groups []*group) {
	byKind := map[string]*group{}
	for _, host := range hosts {
		kind := fmt.Sprintf("%q %q %q", host.Driver, host.Roles, host.Networks)
		if byKind[kind] == nil {
			byKind[kind] = &group{Title: plain.Line(cmp.Or(strings.Join(host.Roles, ", "), "no role"), 60)}
			groups = append(groups, byKind[kind])
		}
		byKind[kind].hosts = append(byKind[kind].hosts, host)
	}
	return groups
}

// place lays the group's hosts out in rows, and returns the width that it needs.
func (g *group) place(top, room int, addresses bool, outcomes map[string]outcome) (width int) {
	g.About = plain.Count(len(g.hosts), "host") + " · " + plain.Line(g.hosts[0].Driver, 20)
	letters := 0
	g.ChipHeight = 23
	for _, host := range g.hosts[:min(len(g.hosts), mostInGroup)] {
		c := chip{Name: plain.Line(host.Name, 28), Status: cmp.Or(outcomes[host.Name].status, events.NotRun), Anchor: outcomes[host.Name].anchor}
		c.Tip = plain.Line(host.Name+" "+host.Address, 200) + ": " + plain.Line(page.Word(c.Status), 20)
		if addresses && host.Address != "" {
			c.Address, g.ChipHeight = plain.Line(host.Address, 28), 40
		}
		letters = max(letters, utf8.RuneCountInString(c.Name)+3, utf8.RuneCountInString(c.Address))
		g.Chips = append(g.Chips, c)
	}
	g.ChipWidth = letters*letterWidth + padding + gap
	columns := min(len(g.Chips), max(1, (room-2*padding+gap)/(g.ChipWidth+gap)))
	for i := range g.Chips {
		g.Chips[i].X, g.Chips[i].Y = padding+i%columns*(g.ChipWidth+gap), top+30+i/columns*(g.ChipHeight+gap)
	}
	g.Y, g.Height = top, g.Chips[len(g.Chips)-1].Y+g.ChipHeight+padding-top
	g.Middle = top + g.Height/2
	return max(columns*(g.ChipWidth+gap)-gap, utf8.RuneCountInString(g.Title+g.About)*(letterWidth+1)) + 2*padding
}

// outcome is the worst that happened on a host, and where the page tells of it.
type outcome struct {
	status events.Status
	anchor string
}

func hostOutcomes(run *story.Story) map[string]outcome {
	worst := map[string]outcome{}
	order := page.Statuses()

	for _, action := range run.Actions {
		for _, host := range action.Hosts {
			before, seen := worst[host.Name]
			if !seen || slices.Index(order, host.Status) < slices.Index(order, before.status) {
				worst[host.Name] = outcome{host.Status, troubleAnchor(action, host)}
			}
		}
	}

	return worst
}

func troubleAnchor(action *story.Action, host reports.Host) string {
	switch {
	case !host.Status.Bad() && host.Status != events.Tolerated:
		return ""
	case slices.ContainsFunc(action.Lanes, func(lane *story.Lane) bool { return lane.Host == host.Name }):
		return page.HostAnchor(action.ID, host.Name)
	default:
		return page.Anchor(action.ID)
	}
}

// Listed returns the hosts for a narrow screen, which has no room for the picture. Those with trouble come first.
func (g *group) Listed() []chip {
	order := page.Statuses()

	return slices.SortedStableFunc(slices.Values(g.Chips), func(a, b chip) int {
		return cmp.Compare(slices.Index(order, a.Status), slices.Index(order, b.Status))
	})
}

// Networks names those that the group's hosts are on.
func (g *group) Networks() string { return plain.Line(strings.Join(g.hosts[0].Networks, ", "), 200) }
