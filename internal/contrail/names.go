package contrail

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Daemon is a service that has an introspect port.
type Daemon struct {
	Section string
	Name    string
	Port    int
}

// Daemons are named as 5.x names them.
var Daemons = []Daemon{
	{"control", "control", 8083},
	{"config", "api", 8084},
	{"vrouter", "agent", 8085},
	{"config", "schema", 8087},
	{"config", "svc-monitor", 8088},
	{"analytics", "collector", 8089},
	{"analytics", "analytics-api", 8090},
	{"analytics", "query-engine", 8091},
	{"control", "dns", 8092},
	{"config", "device-manager", 8096},
	{"kubernetes", "kube-manager", 8108},
}

// Elected reports whether the daemon runs on one node while its peers stand by.
func (d Daemon) Elected() bool { return elected(identity(d.Section, d.Name)) }

// Matches reports whether any of a user's patterns names the daemon.
func (d Daemon) Matches(patterns ...string) bool { return matches(patterns, d.Section, d.Name) }

func elected(id string) bool {
	return id == "schema" || id == "svc-monitor" || id == "device-manager" || mayAllBeActive(id)
}

// mayAllBeActive reports whether a service can also run without an election, as kube-manager does in nested mode.
func mayAllBeActive(id string) bool { return id == "kube-manager" || id == "vcenter-plugin" }

func hasIntrospect(id string) bool {
	return slices.ContainsFunc(Daemons, func(d Daemon) bool { return identity(d.Section, d.Name) == id })
}

var instance = regexp.MustCompile(`[:@-]\d+$`)

// From 5.x these mean nothing without their section.
var shortNames = []string{"api", "nodemgr", "agent", "agent-dpdk", "web", "job", "provisioner", "plugin"}

var formerNames = map[string]string{
	"config-api":         "api",
	"webui-web":          "webui",
	"webui-job":          "webui-middleware",
	"vrouter-agent-dpdk": "vrouter-dpdk",
}

// identity is the same for a service in every release: its 4.x name less "contrail-".
func identity(section, name string) string {
	name = instance.ReplaceAllString(strings.ToLower(name), "")
	if id, ok := strings.CutPrefix(name, "contrail-"); ok {
		return id
	}
	if section == "" || !slices.Contains(shortNames, name) {
		return name
	}
	id := section + "-" + name
	if former, ok := formerNames[id]; ok {
		return former
	}
	return id
}

// synonyms are the further names of a service, by its identity.
var synonyms = map[string][]string{
	"database":         {"cassandra"},
	"cassandra":        {"contrail-database"},
	"rabbitmq":         {"rabbitmq-server"},
	"rabbitmq-server":  {"rabbitmq"},
	"redis":            {"redis-server"},
	"redis-server":     {"redis"},
	"confluent-kafka":  {"kafka"},
	"kafka":            {"confluent-kafka"},
	"webui":            {"web"},
	"webui-middleware": {"job"},
	"vrouter-dpdk":     {"agent-dpdk"},
}

// laterSections gives the name in 5.x of a section of earlier releases.
var laterSections = map[string]string{
	"kube manager":        "kubernetes",
	"config database":     "config-database",
	"supervisor database": "database",
}

// homes are the sections in which a service has stood, for one that moved between releases.
var homes = map[string][]string{
	"alarm-gen":       {"analytics", "analytics-alarm"},
	"snmp-collector":  {"analytics", "analytics-snmp"},
	"topology":        {"analytics", "analytics-snmp"},
	"query-engine":    {"analytics", "database"},
	"kafka":           {"database", "analytics-alarm"},
	"confluent-kafka": {"database", "analytics-alarm"},
	"rabbitmq":        {"config", "config-database"},
	"rabbitmq-server": {"config", "config-database"},
}

// matches lets a scenario name a service as any release does, with or without its section.
// A glob is held only against the service's own spellings, so that it covers no more than it seems to.
func matches(patterns []string, section, name string) bool {
	if len(patterns) == 0 {
		return false
	}

	name = strings.ToLower(name)
	id := identity(section, name)

	names := ownNames(section, name, id)
	sections := []string{section, cmp.Or(laterSections[section], section)}
	own := append(spellings(sections, names), section+"/"+strings.TrimPrefix(id, section+"-"))

	if section == "support services" && id == "zookeeper" {
		sections = append(sections, "config-database")
	}
	further := spellings(slices.Concat(sections, homes[id]), slices.Concat(names, synonyms[id]))

	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return slices.Contains(further, strings.ToLower(pattern)) || globMatches(pattern, own...)
	})
}

func ownNames(section, name, id string) []string {
	names := []string{name, instance.ReplaceAllString(name, ""), id, "contrail-" + id}

	// A bare "api" is the config API, and not that of analytics.
	short, ok := strings.CutPrefix(id, section+"-")
	if ok && (short != "api" || name == "api") {
		names = append(names, short)
	}

	return names
}

// spellings returns each name alone, and under each section.
func spellings(sections, names []string) []string {
	all := slices.Clone(names)

	for _, section := range sections {
		for _, name := range names {
			all = append(all, section+"/"+name)
		}
	}

	return all
}

func globMatches(pattern string, texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool {
		matched, _ := path.Match(strings.ToLower(pattern), text) // a bad pattern matches nothing
		return matched
	})
}
