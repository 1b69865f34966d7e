// Package capture reads what hosts, clusters, hypervisors and files say of a
// site, and merges it into one topology. It changes nothing at the site.
package capture

import (
	"fmt"
	"math/bits"
	"net/netip"
	"regexp"
	"strings"

	"github.com/seatrial/seatrial/cmd/internal/topology"
	"github.com/seatrial/seatrial/scenarios"
)

// Source is what one source knows.
type Source struct {
	machines []*machine
	// networks names subnets, and gives their size where hosts do not.
	networks []scenarios.Network
	// allRouters is set where networks names every router, so that none need be concluded from routes.
	allRouters bool
	// Silent holds the hosts that are known of and gave no facts.
	Silent []Silence
	// Local names an inventory's hosts that stand for the machine that runs Ansible.
	Local []string
	// broken names the files that are of a known kind and could not be read, so that hosts may be missing.
	broken []string
	// OfSandbox is set where the hosts are a sandbox lab's.
	OfSandbox bool
}

// Silence is a host that gave no facts.
type Silence struct {
	Host string
	// Why may name users and paths, so it is no part of a capture.
	Why error
}

// machine is one host as a source sees it. Its Interfaces stay empty until the site is assembled.
type machine struct {
	scenarios.Host
	links []link
	// stack, where the source lists the kernel's links, is what links was made from.
	stack *stack
	// origin names its source, and origins the source of each fact that came from another.
	origin  string
	origins map[fact]string
	// namedByPlace is set where its name is only that of a folder or a file.
	namedByPlace bool
	// listed is set for a host of an inventory, which reaches the others, and whose subnet may be assumed.
	listed bool
	// aliases are its other names.
	aliases []string
	// login is the address that it was reached at.
	login netip.Addr
	// node is set where labels and taints come from the cluster.
	node bool
	// pods holds the subnets of its pods.
	pods []netip.Prefix
	// disksKnown tells a host without disks from one whose disks were not read.
	disksKnown bool
	// linkNotes are remarks on its links, which go where they go.
	linkNotes, notes []topology.Note
	// disputes are what its sources disagree on.
	disputes []topology.Note
}

// link is an interface whose network is not named yet.
type link struct {
	scenarios.Interface
	// subnet is zero where the source gives none.
	subnet netip.Prefix
}

func note(text string, items ...string) topology.Note { return topology.Note{Text: text, Items: items} }

func (m *machine) setVersion(name, version string) {
	if version = strings.TrimSpace(version); version == "" {
		return
	}
	if m.Versions == nil {
		m.Versions = map[string]string{}
	}
	m.Versions[name] = version
}

// installed rounds memory up to the six leading bits. Firmware keeps a little of
// it, so without this each round trip would shrink a host.
func installed(bytes int64) int64 {
	if bytes <= 0 || bytes >= 1<<50 {
		return 0
	}
	step := max(int64(1)<<max(bits.Len64(uint64(bytes))-6, 0), 1<<20)
	return (bytes + step - 1) / step * step
}

var (
	release     = regexp.MustCompile(`(\d+)(?:\.(\d+))?`)
	firstWord   = regexp.MustCompile(`[a-z]+`)
	systemNames = []struct{ said, id string }{
		{"red hat enterprise linux coreos", "rhcos"}, {"red hat", "rhel"}, {"redhat", "rhel"}, {"suse linux enterprise", "sles"},
		{"oracle", "ol"}, {"oel", "ol"}, {"amazon", "amzn"}, {"container-optimized", "cos"}, {"container linux", "coreos"},
		{"alpinelinux", "alpine"}, {"leap", "opensuse"}, {"microsoft windows", "windows"},
	}
)

// systemName makes one name of what os-release, a kubelet, Salt and libvirt say, such as ubuntu-22.04 or rhel-9.
func systemName(said string) string {
	said = strings.ToLower(strings.TrimSpace(said))
	id := firstWord.FindString(said)
	for _, known := range systemNames {
		if strings.HasPrefix(said, known.said) {
			id = known.id
			break
		}
	}
	switch version := release.FindStringSubmatch(said); {
	case id == "" || version == nil:
		return id
	case version[2] != "" && (id == "ubuntu" || id == "alpine"):
		return fmt.Sprintf("%s-%s.%s", id, version[1], version[2])
	default:
		return id + "-" + version[1]
	}
}

var contrailImage = regexp.MustCompile(`(?:^|/)(?:contrail|opencontrail|opensdn|tf)-(?:vrouter|controller|analytics|agent|nodemgr)[a-z-]*:([\w.-]+)`)

// containerLink holds the names that container runtimes, CNI plugins and hypervisors give their own links.
var containerLink = regexp.MustCompile(`^(lo|pkt\d|(docker|podman|cni|lxcbr|lxdbr|virbr|tunl|sit|gre|gretap|erspan|ip6tnl|ip6gre|ip_vti|ip6_vti|vnet|macvtap|tun|dummy|vgw)\d+.*|` +
	`(veth|cali|cilium|lxc|flannel|weave|kube-|cni-|tap|qvb|qvo|qbr|antrea|ovn-|genev|vxlan|azv|gke|eni[0-9a-f]{6}|docker_).*|` +
	`br-[0-9a-f]{12}|br-int|br-tun|ovs-system|datapath|nodelocaldns|cbr0|crio-.*)$`)
