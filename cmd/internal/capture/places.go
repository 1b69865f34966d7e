package capture

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// place is what a file's path says of it.
type place struct {
	// root is the folder that holds all the files of its host.
	root string
	// known is set where a report keeps a file that is needed. Its kind is nil if its name or content tells it.
	known bool
	kind  *kind
}

// knownFiles holds the files that are read of a sosreport, or of any copy of a host's files.
var knownFiles = map[string]*kind{
	"etc/hostname": nil, "etc/os-release": nil, "etc/lsb-release": nil, "usr/lib/os-release": nil,
	"proc/cpuinfo": nil, "proc/meminfo": nil, "proc/net/vlan/config": vlansKind,
	"sos_commands/host/hostname": nil, "sos_commands/host/hostname_-f": nil,
	"sos_commands/general/hostname": nil, "sos_commands/general/hostname_-f": nil,
	"sos_commands/kernel/uname_-a": nil, "sos_commands/processor/lscpu": nil, "sos_commands/memory/free": freeKind,
	"sos_commands/block/lsblk": nil, "cluster-resources/nodes.json": nodesKind,
}

// knownFolders holds those of which each file is read.
var knownFolders = map[string]*kind{
	"etc/netplan": netplanKind, "lib/netplan": netplanKind, "run/netplan": netplanKind, "proc/net/bonding": bondingKind,
	"cluster-scoped-resources/core/nodes": nodesKind, "sos_commands/networking": ipKind,
}

var (
	// sosCommand holds the names that sos gives the output of ip for the host's own links and IPv4 routes.
	sosCommand     = regexp.MustCompile(`^ip_(-[dso4]_)*(addr|address|link|route)(_show)?(_table_all)?$`)
	collectedFiles = []string{"hostos_info.json", "cpu.json", "memory.json", "block_devices.json", "ipv4Interfaces.json"}
)

const collectors = "/host-collectors/"

func placeOf(file string) place {
	base := path.Base(file)

	// A known path has two to four parts.
	start := len(file) - len(base)
	for range 3 {
		start = strings.LastIndexByte(file[:max(start-1, 0)], '/') + 1

		tail := file[start:]
		root := file[:max(start-1, 0)]

		if k, known := knownFiles[tail]; known {
			return place{root, true, k}
		}

		if k := knownFolders[tail[:max(len(tail)-len(base)-1, 0)]]; k != nil && belongs(k, base) {
			return place{root, true, k}
		}
	}

	if bundle, rest, found := strings.Cut(file, collectors); found {
		return collectorsPlace(bundle, rest)
	}

	return place{root: file[:max(strings.LastIndexByte(file, '/'), 1)]}
}

func belongs(k *kind, base string) bool {
	switch k {
	case ipKind:
		return sosCommand.MatchString(base)
	case netplanKind:
		return strings.HasSuffix(base, ".yaml")
	default:
		return true
	}
}

// collectorsPlace allows for a node's name before or after the collector's folder, where troubleshoot ran on several.
func collectorsPlace(bundle, rest string) place {
	folders := strings.Split(path.Dir(rest), "/")

	at := slices.IndexFunc(folders, func(folder string) bool { return folder == "system" || folder == "run-host" })
	if at < 0 {
		return place{root: path.Join(bundle, collectors, path.Dir(rest))}
	}

	found := place{root: path.Join(bundle, collectors, path.Join(slices.Concat(folders[:at], folders[at+1:])...))}
	if folders[at] == "system" && slices.Contains(collectedFiles, path.Base(rest)) {
		found.kind = collected
	}

	// A command's output is known by its content.
	found.known = found.kind != nil || folders[at] == "run-host" && strings.HasSuffix(rest, ".txt")

	return found
}

// bundleOf names the tool whose report a folder is a part of, or returns "".
func bundleOf(folder string) string {
	switch folder {
	case "sos_commands":
		return "sosreport"
	case "cluster-scoped-resources":
		return "must-gather"
	case "cluster-resources", "host-collectors":
		return "troubleshoot bundle"
	default:
		return ""
	}
}

// firstTree finds the first folder on a path that holds a system's or a report's own files, of which only known ones are read.
// It returns the path before it.
func firstTree(inside string) (before, tree string, found bool) {
	for at := 0; ; {
		folder, rest, isFolder := strings.Cut(inside[at:], "/")
		if !isFolder {
			return "", "", false
		}

		switch folder {
		case "etc", "proc", "sys", "usr", "sos_logs", "sos_reports", "sos_strings", "namespaces", "host_service_logs":
			found = true
		case "var":
			found = strings.HasPrefix(rest, "log/") || strings.HasPrefix(rest, "lib/")
		default:
			found = bundleOf(folder) != ""
		}

		if found {
			return inside[:max(at-1, 0)], folder, true
		}

		at += len(folder) + 1
	}
}

var (
	extensions = regexp.MustCompile(`(?i)(\.(txt|log|out|json|ya?ml|zip|tar|t?gz|t?xz|zst|bz2))+$`)
	// sosName is sosreport-HOST[-CASE]-DATE-ID, or sosreport-HOST.CASE-DATE in old releases.
	sosName = regexp.MustCompile(`^sosreport-(.+?)(?:[-.]\d{6,})?-(?:\d{4}-\d\d-\d\d-[a-z]+|\d{14})$`)
	// commandWords is what people put around a host's name in a file's, as in cmp001-ip-a and ip_addr_cmp001.
	commandWords = regexp.MustCompile(`(?i)[-_. ]+(ip([-_. ].*)?|addr|address|links?|routes?|netplan)$|^(ip[-_. ]+(([adjlors]|addr|address|link|route|show)([-_. ]+|$))+|netplan[-_. ]+)`)
	// topics are folders that stand between a host's and its files.
	topics = []string{"net", "network", "networking", "netplan", "ip", "commands", "output", "logs", "host-collectors"}
)

func hostOfFile(file string) string {
	return commandWords.ReplaceAllString(extensions.ReplaceAllString(path.Base(file), ""), "")
}

// hostOfFolder passes over a topic's folder that lies within a host's. start is what the user gave.
func hostOfFolder(root, start string) string {
	for slices.Contains(topics, path.Base(root)) && strings.HasPrefix(path.Dir(root), start+"/") {
		root = path.Dir(root)
	}

	name := extensions.ReplaceAllString(path.Base(root), "")
	if match := sosName.FindStringSubmatch(name); match != nil {
		return match[1]
	}

	return name
}
