package capture

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/plain"
)

// kind is one sort of file in a ticket.
type kind struct {
	name  string
	tier  tier
	parse func(file, text string) (Source, error)
	// large allows the size of a file that can hold a whole site.
	large bool

	// A file is of the kind if it has one of names, or else if its start holds one of hints and matches pattern.
	names   []string
	hints   []string
	pattern *regexp.Regexp
}

// tier ranks the kinds by how exact they are. Each becomes one source.
type tier int

const (
	tierCommands tier = iota
	tierFacts
	tierNetplan
	tierGrains
	tierNodes
	tierInstances
	tierInventory
	tiers
)

var (
	freeKind    = &kind{name: "free", parse: hostFile(readFree)}
	bondingKind = &kind{name: "bonding", parse: hostFile(readBonding)}
	vlansKind   = &kind{name: "VLANs", parse: hostFile(readVLANs)}
	collected   = &kind{name: "host collector", parse: hostFile(readCollected)}

	// An inventory is parsed last, when its variables' files have gone by.
	inventoryKind = &kind{
		name: "Ansible inventory", tier: tierInventory, large: true,
		hints:   []string{"ansible_", ":children]", ":vars]", "hosts:", `"hostvars"`},
		pattern: regexp.MustCompile(`\bansible_(ssh_)?(host|user|port|connection)"?\s*[=:]|(?m)^\s*\[\S+:(children|vars)\]|^all:\s*$|"hostvars"`),
	}
	ipKind = &kind{
		name: "ip", parse: parseIP,
		hints: []string{": <", " inet", " dev ", " UP ", `"ifname"`, `"dst"`},
		pattern: regexp.MustCompile(`(?m)^[>\s]*(\d+:\s+\S+(:\s+<|\s+inet6?\s)|(unicast )?(default|[\d.]+(/\d+)?)\s+(via [\d.]+ )?dev\s|\S+\s+UP\s+([\d.]+/\d+|\w\w:\w\w:))` +
			`|"(ifname|dst)"\s*:`),
	}
	netplanKind = &kind{
		name: "netplan", tier: tierNetplan, parse: parseNetplan,
		hints:   []string{"ethernets", "bonds", "vlans", "bridges"},
		pattern: regexp.MustCompile(`(?m)^\s*\{?\s*"?network"?\s*:\s*($|[#{])|^ethernets:`),
	}
	nodesKind = &kind{
		name: "Kubernetes nodes", tier: tierNodes, parse: parseNodes, large: true,
		hints: []string{"Node"}, pattern: regexp.MustCompile(`\bkind["']?\s*:\s*["']?Node(List)?\b`),
	}
)

// kinds is in the order in which a file is tried, and, within a tier, in which they are believed.
var kinds = []*kind{
	{name: "hostname", parse: hostFile(readHostname), names: []string{"hostname"}},
	{name: "uname", parse: hostFile(readUname), names: []string{"uname", "uname_-a", "uname-a"}},
	{name: "hostname", parse: hostFile(readHostname), names: []string{"hostname_-f"}},
	{name: "os-release", parse: hostFile(readRelease), names: []string{"os-release"}},
	{name: "lsb-release", parse: hostFile(readRelease), names: []string{"lsb-release"}},
	{name: "cpuinfo", parse: hostFile(readCPUInfo), names: []string{"cpuinfo"}},
	{name: "lscpu", parse: hostFile(readLscpu), names: []string{"lscpu"}},
	{name: "meminfo", parse: hostFile(readMeminfo), names: []string{"meminfo"}},
	{name: "lsblk", parse: hostFile(readLsblk), names: []string{"lsblk"}},
	freeKind,
	{
		name: "Ansible facts", tier: tierFacts, parse: parseFacts, large: true,
		hints:   []string{"ansible_"},
		pattern: regexp.MustCompile(`\bansible_(facts|interfaces|all_ipv4_addresses|architecture|distribution)"?:`),
	},
	nodesKind,
	{
		name: "Salt grains", tier: tierGrains, parse: parseGrains, large: true,
		hints:   []string{"kernelrelease", "_interfaces", "cpu_flags", "num_cpus", "saltversion"},
		pattern: regexp.MustCompile(`\b(kernelrelease|ip4?_interfaces|cpu_flags|num_cpus|saltversion)"?:`),
	},
	netplanKind,
	{
		name: "Contrail instances", tier: tierInstances, parse: parseInstances,
		hints: []string{"instances", "provider_config"}, pattern: regexp.MustCompile(`(?m)^\s*"(instances|provider_config)":\s*\{|^(instances|provider_config):`),
	},
	ipKind,
	// Ansible tells of a host that it cannot reach in the same words, whatever the others were asked.
	{
		name: "Ansible facts", tier: tierFacts, parse: parseFacts, large: true,
		hints: []string{"nreachable", "UNREACHABLE!"}, pattern: regexp.MustCompile(`"unreachable":\s*true|\| UNREACHABLE!`),
	},
	inventoryKind,
	bondingKind,
	vlansKind,
	collected,
}

var (
	inventoryName = regexp.MustCompile(`(?i)(^|/)(hosts|inventory)[^/]*$|\.ini$|/inventor(y|ies)/[^/]+$`)
	groupHeading  = regexp.MustCompile(`(?m)^\s*\[[\w.:-]+\]\s*$|^\s+hosts:`)
	// noHostLine matches what a page of notes has and an inventory does not, such as root:password.
	noHostLine = regexp.MustCompile(`(?m)^[\w.-]+(?:[!@$%^&*/+]|:[^\s\d])`)
)

// kindOf returns nil for a file that is of none.
func kindOf(file string, head []byte) *kind {
	base := strings.TrimSuffix(path.Base(file), ".txt")

	// Without its zeros, UTF-16 can be searched as if it were ASCII.
	if bytes.HasPrefix(head, []byte{0xff, 0xfe}) || bytes.HasPrefix(head, []byte{0xfe, 0xff}) {
		head = bytes.ReplaceAll(head[2:], []byte{0}, nil)
	} else if bytes.IndexByte(head, 0) >= 0 {
		return nil
	}

	text := strings.ReplaceAll(cleaned(strings.TrimPrefix(string(head), "\uFEFF")), "\r", "\n")

	for _, k := range kinds {
		isHinted := slices.ContainsFunc(k.hints, func(hint string) bool { return strings.Contains(text, hint) })

		// An inventory's list can hold facts, too.
		isList := k.tier == tierFacts && isHinted && strings.Contains(text, `"_meta"`)

		if slices.Contains(k.names, base) || isHinted && !isList && k.pattern.MatchString(text) {
			return k
		}
	}

	if inventoryName.MatchString(file) && groupHeading.MatchString(text) && !noHostLine.MatchString(text) {
		return inventoryKind
	}

	return nil
}

var fence = regexp.MustCompile("(?m)^```\\w*[ \t]*$")

// cleaned drops what a terminal or a ticket's page adds: colours, Markdown's fences, spaces that do not break.
func cleaned(text string) string {
	if strings.Contains(text, "\x1b") {
		text = string(plain.AppendWithoutEscapes(nil, []byte(text)))
	}

	if strings.Contains(text, "```") {
		text = fence.ReplaceAllString(text, "")
	}

	return strings.ReplaceAll(text, "\u00a0", " ")
}
