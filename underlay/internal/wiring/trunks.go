package wiring

import (
	"cmp"
	"slices"

	"github.com/seatrial/seatrial/scenarios"
)

// trunk is a set of cards and bonds that must share a wire, since they carry the same VLANs.
type trunk struct {
	joined *trunk
	// wire is the network that they have untagged. Without one they borrow the wire of spare, one of their VLANs.
	wire, spare string
}

func (t *trunk) root() *trunk {
	for t.joined != nil {
		t = t.joined
	}
	return t
}

// tap is one link to a network.
type tap struct {
	host int
	*scenarios.Interface
}

// carry puts a network's VLANs on one wire, or else makes cards of them.
func (p *planner) carry(network scenarios.Network) {
	var tagged []tap
	why := ""
	for host := range p.Hosts {
		for i := range p.Hosts[host].Interfaces {
			switch link := &p.Hosts[host].Interfaces[i]; {
			case link.Network != network.Name:
			case link.VLAN == nil:
				why = "other links have " + network.Name + " untagged"
			case network.Exists() || p.network(p.trunkOf(tap{host, link}).wire).Exists():
				// The site's switches see to it.
				under := p.trunkOf(tap{host, link})
				under.spare = cmp.Or(under.spare, network.Name)
			default:
				tagged = append(tagged, tap{host, link})
			}
		}
	}
	if len(tagged) == 0 {
		return
	}
	if why = cmp.Or(why, p.obstacle(network, tagged)); why != "" {
		for _, t := range tagged {
			p.untag(t.host, t.Interface, why)
		}
		return
	}
	shared := p.trunkOf(tagged[0])
	for _, t := range tagged {
		if other := p.trunkOf(t); other != shared {
			shared.wire, other.joined = cmp.Or(shared.wire, other.wire), shared
		}
	}
	shared.spare = cmp.Or(shared.spare, network.Name)
}

func (p *planner) trunkOf(t tap) *trunk { return p.trunks[t.host][t.VLAN.Link].root() }

// obstacle says why a network's VLANs cannot share a wire.
func (p *planner) obstacle(network scenarios.Network, tagged []tap) string {
	if network.Router != "" {
		return "the router of " + network.Name + " takes no tags"
	}

	var wires []string
	for _, t := range tagged {
		switch wire := p.trunkOf(t).wire; {
		case t.Address.String() == p.site[t.host].Address:
			return "the lab logs in over " + network.Name
		case t.VLAN.ID != tagged[0].VLAN.ID:
			return network.Name + " has several tags"
		case wire != "" && !slices.Contains(wires, wire):
			wires = append(wires, wire)
		}
	}
	if len(wires) > 1 {
		return "its hosts carry it beside different networks, " + wires[0] + " and " + wires[1]
	}
	return ""
}
