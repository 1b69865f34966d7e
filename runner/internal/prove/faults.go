package prove

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/stepid"
	"github.com/seatrial/seatrial/runner/internal/gherkin"
	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
)

const (
	usualMTU = 1500
	// smallMTU is the least that IPv6 allows, and so is below every overlay's.
	smallMTU = 1280
)

// Fault is one way to break the lab.
type Fault struct {
	Description string
	Step        scenarios.Step
	// Suggestion is a check that would notice it, as a step in YAML where that can be known.
	Suggestion string
}

// faulty is the action of a fault step.
type faulty interface{ Fault() underlay.Fault }

// Faults returns the scenario's own faults, or else those that follow from its underlay. It refuses what cannot be proved.
func Faults(planned *plan.Plan) ([]Fault, error) {
	if err := check(planned); err != nil {
		return nil, err
	}

	steps := planned.Scenario.Faults

	if len(steps) == 0 {
		for _, text := range derive(planned.Underlay) {
			step, err := planned.ReadStep(text)
			if err != nil {
				return nil, err
			}

			steps = append(steps, step)
		}
	}

	if len(steps) == 0 {
		return nil, errors.New("no fault follows from an underlay with no hosts; list some under faults")
	}

	faults := make([]Fault, len(steps))

	for i, step := range steps {
		_, group, err := planned.WithFault(step, "")
		if err != nil {
			return nil, err
		}

		if len(group.Steps) == 0 {
			return nil, fmt.Errorf("%s: expected a fault, found a group with no steps", step.Source)
		}

		first := group.Steps[0]
		faults[i] = Fault{Step: step, Description: cmp.Or(step.Description, describe(first)), Suggestion: suggest(first)}
	}

	return faults, nil
}

func check(planned *plan.Plan) error {
	if gherkin.IsFeature(planned.Input.Files[0]) {
		return errors.New("expected a scenario with verify, found a feature; name the file that deploys its lab")
	}

	if !slices.ContainsFunc(planned.Nodes, func(node *plan.Node) bool { return node.Phase == stepid.Verify && node.Verifies }) {
		return errors.New("the scenario has no verify, so there is nothing to prove")
	}

	if planned.Input.Lab != nil {
		return errors.New("prove breaks its lab, so it makes one of its own and borrows none")
	}

	for _, host := range planned.Underlay.Hosts {
		if _, creates := planned.Catalog.Drivers[host.Driver].(underlay.Creator); !creates || host.DriverTraits().Local {
			return fmt.Errorf("prove breaks its lab, so it works only on hosts that seatrial creates, and %s is a host of the %s driver; try --driver sandbox or --driver libvirt",
				host.Name, host.Driver)
		}
	}

	return nil
}

// derive returns steps in YAML. Deaths come last, since a lab is the least likely to come back from them.
func derive(site *scenarios.Underlay) []string {
	hosts := site.Hosts

	var steps []string

	add := func(host scenarios.Host, description string, fault any) {
		text, _ := json.Marshal(map[string]any{"node_name": host.Name, "description": description, "fault": fault}) // it holds only text and numbers
		steps = append(steps, string(text))
	}

	for _, network := range site.Networks {
		members := slices.DeleteFunc(slices.Clone(hosts), func(host scenarios.Host) bool { return !isOn(host, network.Name) })
		if len(members) < 2 {
			continue
		}

		victims := oneOfEachRole(members)

		for _, host := range victims {
			description := fmt.Sprintf("%s is cut off from the other hosts on %s", host.Name, network.Name)
			add(host, description, map[string]any{"partition": namesOf(members), "network": network.Name})
		}

		last := victims[len(victims)-1]
		mtu := smallerThan(cmp.Or(network.MTU, usualMTU))
		add(last, fmt.Sprintf("%s loses packets above %d bytes on %s", last.Name, mtu, network.Name), map[string]any{"mtu": mtu, "network": network.Name})
	}

	for _, host := range oneOfEachRole(hosts) {
		add(host, host.Name+" dies unannounced", "die")
	}

	return steps
}

func isOn(host scenarios.Host, network string) bool {
	return slices.ContainsFunc(host.Interfaces, func(link scenarios.Interface) bool { return link.Network == network })
}

func namesOf(hosts []scenarios.Host) []string {
	names := make([]string, len(hosts))
	for i, host := range hosts {
		names[i] = host.Name
	}

	return names
}

// oneOfEachRole returns the first host of each role. Having none counts as a role.
func oneOfEachRole(hosts []scenarios.Host) []scenarios.Host {
	var chosen []scenarios.Host

	seen := map[string]bool{}

	for _, host := range hosts {
		roles := host.Roles
		if len(roles) == 0 {
			roles = []string{""}
		}

		if slices.ContainsFunc(roles, func(role string) bool { return !seen[role] }) {
			chosen = append(chosen, host)
		}

		for _, role := range roles {
			seen[role] = true
		}
	}

	return chosen
}

// smallerThan returns the MTU that a network would have by mistake.
func smallerThan(mtu int) int {
	switch {
	case mtu > usualMTU:
		return usualMTU
	case mtu > smallMTU:
		return smallMTU
	default:
		return max(mtu/2, 68)
	}
}

func describe(node *plan.Node) string {
	what := strings.TrimPrefix(node.Description, "Fault: ")
	if node.Hosts.IsZero() {
		return what
	}

	return node.Hosts.String() + ": " + what
}

// suggest can say little of a step that is no fault step, since only its author knows what it does.
func suggest(node *plan.Node) string {
	hosts := node.Hosts.String()

	action, isFault := node.Action.(faulty)
	if !isFault {
		return strings.TrimSuffix("a check that uses what this step changes on "+hosts, " on ")
	}

	fault := action.Fault()

	network := ""
	if fault.Network != "" {
		network = fmt.Sprintf(", network: %q", fault.Network)
	}

	switch {
	case fault.Die:
		return fmt.Sprintf(`{cmd: "true", hosts: %q}`, hosts)
	case fault.Kill != "":
		return fmt.Sprintf(`{crashes: {}, hosts: %q}, or {cmd: %q, hosts: %[1]q} if nothing restarts it`, hosts, "pidof "+fault.Kill)
	case fault.Pause != "":
		return fmt.Sprintf("an http or traffic check that needs %s on %s to work", fault.Pause, hosts)
	case fault.Loss > 0:
		return fmt.Sprintf(`{cmd: "ping -c 50 -i 0.2 PEER", hosts: %q, expect: {stdout: " 0%% packet loss"}}`, hosts)
	case fault.Delay > 0:
		return fmt.Sprintf(`{cmd: "timeout %g ping -c 1 PEER", hosts: %q}`, fault.Delay.Seconds(), hosts)
	default:
		return fmt.Sprintf(`{traffic: {between: hosts%s}, hosts: all}`, network)
	}
}
