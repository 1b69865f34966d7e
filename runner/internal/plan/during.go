package plan

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/decode"
	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/scenarios"
)

const (
	shortestEvery  = 10 * time.Millisecond
	monitorTimeout = time.Minute
)

// Pace holds the keys that only an entry of during has.
type Pace struct {
	Every     time.Duration `yaml:"every" min:"1" doc:"How often to try (1s). At least 10ms."`
	MaxOutage time.Duration `yaml:"max_outage" doc:"The longest outage that does not fail the step (0). Where it is given, a try that takes longer begins an outage too."`
}

// Monitor is an entry of a step's during. Its node is in no list of steps, and has the id of the step that it watches.
type Monitor struct {
	*Node
	Pace
}

var (
	paceKeys = decode.Names(Pace{})
	// These make no sense for a try that is repeated, and that only looks.
	unfitOptions = []string{"when", "retry", "skip_fail", "tags", "batch", "reconnect", "during"}
	unfitKeys    = []string{"stable_for", "capture", "add", "remove", "junit", "artifacts"}
)

// planMonitors comes before the step's own planning, so that no monitor can use a value that the step captures.
func (p *planner) planMonitors(node *Node, step scenarios.Step, from inherited) {
	from.Hosts = node.Hosts
	from.Unreachable = ""
	from.Pick = ""
	from.Timeout = 0
	from.conditions = nil

	if step.Group && step.Action.IsMapping() {
		from.commandKeys = append(slices.Clip(from.commandKeys), step.Action)
	}

	for _, entry := range step.Monitors {
		if monitor, ok := p.planMonitor(node, entry, from); ok {
			node.Monitors = append(node.Monitors, monitor)
			node.identity = append(node.identity, Fingerprint("", []any{monitor.identity, monitor.MaxOutage}))
			node.uses = append(node.uses, monitor.mentions()...)
		}
	}
}

func (p *planner) planMonitor(watched *Node, entry scenarios.Step, from inherited) (Monitor, bool) {
	if entry.Group {
		p.problems.Errorf(entry.Source, "during: expected a check or a cmd, found a group")

		return Monitor{}, false
	}

	var paced decode.Value

	paced, entry.Action = entry.Action.Split(func(key string) bool { return slices.Contains(paceKeys, key) })

	monitor := Monitor{Node: p.newNode(entry, watched.ID, from), Pace: Pace{Every: time.Second}}

	(&decode.Decoder{Problems: p.problems, Secrets: p.plan.Secrets}).Decode("", paced, &monitor.Pace)

	if monitor.Every < shortestEvery {
		p.problems.Errorf(paced.Get("every").Position(), "every: expected at least %s, found %s", shortestEvery, monitor.Every)
	}

	if !p.checkFitsDuring(entry) {
		return Monitor{}, false
	}

	from.hostsAt = cmp.Or(entry.Positions["hosts"], from.hostsAt)
	p.action(monitor.Node, entry, from)

	if entry.Description == "" {
		monitor.Description = strings.TrimPrefix(monitor.Description, "Wait for ")
	}

	monitor.Timeout = cmp.Or(entry.Timeout, max(monitorTimeout, monitor.MaxOutage))
	monitor.identity = append(monitor.identity, monitor.Kind.Key, monitor.Hosts.String(), monitor.Pick, monitor.Unreachable)

	return monitor, monitor.Action != nil
}

func (p *planner) checkFitsDuring(entry scenarios.Step) bool {
	fits := true

	refuse := func(key string, at scenarios.Position) {
		p.problems.Errorf(at, "an entry of during takes no %s", key)

		fits = false
	}

	for _, key := range unfitOptions {
		if at, given := entry.Positions[key]; given {
			refuse(key, at)
		}
	}

	for _, named := range entry.Action.Entries() {
		kind, isKind := p.plan.Catalog.kind(named.Name)
		if !isKind {
			continue
		}

		if !kind.Check && kind.Key != "cmd" {
			p.problems.Errorf(named.Key.Position(), "during: expected a check or a cmd, found %s", named.Name)

			return false
		}

		config := named.Value
		if kind.Flat {
			config = entry.Action
		}

		for _, key := range unfitKeys {
			if found := config.Find(key); !found.Value.IsAbsent() {
				refuse(key, found.Key.Position())
			}
		}
	}

	return fits
}

// checkWatched refuses to change the lab's hosts under a monitor, which uses them all the while.
func (p *planner) checkWatched(node *Node) {
	if node.Monitors == nil {
		return
	}

	walk([]*Node{node}, func(inner *Node) {
		if inner.ChangesInventory {
			p.problems.Errorf(inner.position, "%s changes the lab's hosts, so it cannot run under the during at %s", inner.Kind.Key, node.Source)
		}
	})
}

func recordMonitors(node *Node, key string) []events.Monitor {
	var monitors []events.Monitor

	for _, monitor := range node.Monitors {
		monitors = append(monitors, events.Monitor{
			Description: monitor.Description, Source: monitor.Source,
			Fingerprint: Fingerprint(key, monitor.identity), MaxOutage: monitor.MaxOutage.Seconds(),
		})
	}

	return monitors
}
