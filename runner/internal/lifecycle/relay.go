package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
)

// Relay lets the cells of a matrix share checkpoints. A snapshot holds its VMs' addresses, so no copy of it can
// run beside the original. A cell that is done with its lab therefore hands it to one that has not started.
type Relay struct {
	// Legs has one for each plan that the relay was made for.
	Legs []*Leg

	mu sync.Mutex
}

// Leg is one run of a relay.
type Leg struct {
	relay *Relay
	// file and cell are empty for a run that is no cell.
	file, cell string
	// checkpoints has the names of those that can be shared, in order, and keys what leads to each.
	checkpoints []string
	keys        map[string]string
	subnets     []string

	// The relay's lock guards these.
	started         bool
	given, received *handover
}

// handover is a lab on its way from one cell to another.
type handover struct {
	store underlay.Store
	lab   events.Lab
	// checkpoints names those that both cells have alike.
	checkpoints []string
	origin      string
	reused      bool
	// free is closed once the giver has let go of the lab.
	free chan struct{}
}

// NewRelay returns the relay of some sound plans.
func NewRelay(plans []*plan.Plan) *Relay {
	relay := &Relay{}

	for _, planned := range plans {
		leg := &Leg{relay: relay}
		relay.Legs = append(relay.Legs, leg)

		if len(planned.Cell) > 0 && planned.Input.Lab == nil && len(plans) > 1 {
			leg.describe(planned)
		}
	}

	return relay
}

func (l *Leg) describe(planned *plan.Plan) {
	l.file = planned.File()
	l.cell = events.VariantName(planned.Variant())
	l.subnets = FixedSubnets(planned.Underlay.Networks, planned.Underlay.Hosts)

	_, canSave := planned.Catalog.Drivers[planned.Underlay.Hosts[0].Driver].(underlay.Snapshotter)
	if !canSave || len(planned.Checkpoints) == 0 {
		return
	}

	l.keys = planned.SharingKeys()

	for _, node := range planned.Checkpoints {
		if l.keys[node.Checkpoint] != "" {
			l.checkpoints = append(l.checkpoints, node.Checkpoint)
		}
	}
}

// FixedSubnets names the subnets and addresses of VMs that no second lab can have meanwhile, since no pool chose them.
func FixedSubnets(networks []scenarios.Network, hosts []scenarios.Host) []string {
	byName := map[string]scenarios.Network{}
	for _, network := range networks {
		byName[network.Name] = network
	}

	var names []string

	for _, host := range hosts {
		if !host.DriverTraits().Virtual {
			continue
		}

		hypervisor := cmp.Or(host.Libvirt.URI, "the default hypervisor")

		for _, link := range host.Interfaces {
			network, joins := byName[link.Network]

			switch {
			case !joins:
			case network.Exists():
				names = append(names, fmt.Sprintf("the address %s on %s", link.Address, network.Bridge+network.Device))
			case len(network.Pool) == 0:
				names = append(names, fmt.Sprintf("the subnet %s on %s", network.CIDR, hypervisor))
			}
		}
	}

	slices.Sort(names)

	return slices.Compact(names)
}

// firstShared returns the first name that both lists have, or "".
func firstShared(a, b []string) string {
	for _, name := range a {
		if slices.Contains(b, name) {
			return name
		}
	}

	return ""
}

// Order returns the indexes of the legs as they should run: as given, but with those that share a checkpoint together.
func (r *Relay) Order() []int {
	firstWith := map[string]int{}
	paths := make([][]int, len(r.Legs))
	order := make([]int, len(r.Legs))

	for i, leg := range r.Legs {
		for _, name := range leg.checkpoints {
			key := leg.keys[name]
			if _, known := firstWith[key]; !known {
				firstWith[key] = i
			}

			paths[i] = append(paths[i], firstWith[key])
		}

		paths[i] = append(paths[i], i)
		order[i] = i
	}

	slices.SortFunc(order, func(a, b int) int { return slices.Compare(paths[a], paths[b]) })

	return order
}

// start returns what was handed to the run, once that is free. Nothing is handed to it afterwards.
func (l *Leg) start() *handover {
	if l == nil {
		return nil
	}

	l.relay.mu.Lock()
	l.started = true
	received := l.received
	l.relay.mu.Unlock()

	if received != nil {
		<-received.free // the giver has only its reports left to write
	}

	return received
}

// give hands the lab to the waiting cell that can start latest in it, and returns that cell or nil.
// The handover comes with the checkpoints that the lab has.
func (l *Leg) give(lab handover) *Leg {
	l.relay.mu.Lock()
	defer l.relay.mu.Unlock()

	var heir *Leg
	var most []string

	for _, other := range l.relay.Legs {
		if other.started || other.received != nil {
			continue
		}

		shared := slices.DeleteFunc(slices.Clone(lab.checkpoints), func(name string) bool { return other.keys[name] != l.keys[name] })
		if len(shared) > len(most) {
			heir = other
			most = shared
		}
	}

	if heir != nil {
		lab.checkpoints = most
		lab.free = make(chan struct{})
		heir.received = &lab
		l.given = &lab
	}

	return heir
}

// wanted returns a subnet of the run that a waiting cell of its file needs, or "".
func (l *Leg) wanted() string {
	l.relay.mu.Lock()
	defer l.relay.mu.Unlock()

	for _, other := range l.relay.Legs {
		subnet := firstShared(l.subnets, other.subnets)
		if subnet != "" && !other.started && other.file == l.file {
			return subnet
		}
	}

	return ""
}

// end says that the run has let go of its lab.
func (l *Leg) end() {
	if l == nil {
		return
	}

	l.relay.mu.Lock()
	defer l.relay.mu.Unlock()

	if l.given != nil {
		close(l.given.free)
		l.given = nil
	}
}
