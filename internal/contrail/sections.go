package contrail

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// supervisorctl answers "unix:///….sock no such file", and contrail-status prints that as a name and a state.
	deadSocket = regexp.MustCompile(`^unix://(?:\S*/)?(?:supervisord_)?(\S*?)\.sock`)
	// 4.x pads the state of a service that is installed, and of no other. 3.x pads none.
	paddedState   = regexp.MustCompile(`^\s*\S+:\s+\w+ {5,}(\(disabled on boot\))?$`)
	unpaddedState = regexp.MustCompile(`^\S+: +inactive \(disabled on boot\)$`)
)

// From 5.x each pod of the table gets a section, which is empty if the script knows none of its services.
// It knows those of these pods.
var knownPods = []string{
	"control", "config", "config-database", "analytics", "analytics-alarm", "analytics-snmp",
	"database", "vrouter", "kubernetes", "webui", "toragent",
}

// optionalServices are add-ons, or run on other nodes in some layouts, so a node may be whole without them.
var optionalServices = []string{
	"alarm-gen", "snmp-collector", "topology", "device-manager", "tor-agent", "vrouter-dpdk", "storage-stats",
	"kafka", "zookeeper", "rabbitmq-server", "redis-server", "redis",
}

func isSupervisor(name string) bool { return strings.HasPrefix(name, "supervisor") }

// endSection finds the services that are missing because their supervisord could not be asked.
func (p *parser) endSection() {
	switch {
	case p.sectionEmpty && !p.mayBeEmpty():
		p.current.fault(Problem{Section: p.section, State: Unreadable, Reason: "the section lists no service"})
	case p.section != "" && isSupervisor(p.last.Name) && p.last.State == Active:
		p.current.fault(Problem{Section: p.section, Service: p.last.Name, State: Missing, Reason: "it is called active, but lists no service"})
	}
}

func (p *parser) mayBeEmpty() bool {
	isPod := slices.ContainsFunc(p.current.Containers, func(c Container) bool { return c.Pod == p.section })

	// A fragment may lack the table, and device-manager is always empty.
	return p.section == "device-manager" || isPod && !slices.Contains(knownPods, p.section)
}

// readDeadSocket takes the line that stands in place of the services of a supervisord that is dead.
func (p *parser) readDeadSocket(line string) bool {
	if !strings.HasPrefix(line, "unix://") {
		return false
	}

	name := "supervisor"
	if match := deadSocket.FindStringSubmatch(line); match != nil {
		name += "-" + strings.ReplaceAll(match[1], "_", "-")
	}

	alreadyTold := isSupervisor(p.last.Name) && p.last.State != Active
	if !alreadyTold {
		p.current.fault(Problem{Section: p.section, Service: Excerpt(name), State: Inactive, Reason: "its socket is gone, so its services are not listed"})
	}

	p.sectionEmpty = false
	p.last = Service{}

	return true
}

// withoutUninstalled takes out the optional services of which a 4.x output shows that they are not installed.
func (r *Report) withoutUninstalled() {
	if !slices.ContainsFunc(r.Services, func(s Service) bool { return s.padded }) {
		return
	}

	var kept []Service

	for _, service := range r.Services {
		switch {
		case !service.unpadded:
		case slices.Contains(optionalServices, identity(service.Section, service.Name)):
			r.warn(service.Name + " is not installed")
			continue
		default:
			service.Reason = "it is not installed"
		}

		kept = append(kept, service)
	}

	r.Services = kept
}
