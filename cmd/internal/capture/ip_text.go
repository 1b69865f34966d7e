package capture

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

// passage is the output of one command in a pasted session.
type passage struct {
	// host is empty where the session does not tell it.
	host string
	text string
	line int
	// table is the one that the command asked for, which ip then does not print.
	table string
	// failed is set where Ansible could not run the command on the host.
	failed bool
}

var (
	shellPrompt = regexp.MustCompile(`^\[?[\w.-]+@([\w.-]+)[: ][^$#]*[$#](?: +(.*))?$`)
	localIP     = regexp.MustCompile(`^(?:sudo +)?(?:\S*/)?ip `)
	overSSH     = regexp.MustCompile(`^ssh +(?:[\w.-]+@)?(\w[\w.-]*) `)
	// hostHeading is how Ansible's command module and Salt's cmd.run start each host's output.
	hostHeading = regexp.MustCompile(`^(\S+) \| (?:CHANGED|SUCCESS) \| rc=0 >>$|^([A-Za-z][\w.-]*[\d.][\w.-]*):$`)
	hostFailed  = regexp.MustCompile(`^(\S+) \| (?:UNREACHABLE!|FAILED!|FAILED \| rc=-?\d+ >>)`)
	ofTable     = regexp.MustCompile(`\bip +(?:-\S+ +)*r\w* .*\b(?:table|vrf) +([\w.-]+)[ '"]*$`)
	inNamespace = regexp.MustCompile(`\bip +(?:netns +exec|-n|-netns) `)
)

// splitSession cuts text at each prompt and heading. It drops what was printed in a network namespace.
func splitSession(text string) []passage {
	var passages []passage
	var lines []string

	current := passage{line: 1}
	isWanted := true

	flush := func() {
		if isWanted {
			current.text = strings.Join(lines, "\n")
			passages = append(passages, current)
		}

		lines = nil
	}

	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimRight(line, " \t")

		if unquoted := strings.TrimLeft(line, "> "); strings.HasPrefix(line, ">") { // as in a mail
			line = unquoted
		}

		host, starts := hostOfHeading(line)
		if !starts {
			lines = append(lines, line)

			continue
		}

		flush()

		current = passage{host: host, line: i + 2, table: tableOf(line), failed: hostFailed.MatchString(line)}
		isWanted = !inNamespace.MatchString(line)
	}

	flush()

	return passages
}

func tableOf(prompt string) string {
	asked := ofTable.FindStringSubmatch(prompt)
	if asked == nil || asked[1] == "all" || strings.ContainsAny(prompt, ";&") {
		return ""
	}

	return asked[1]
}

func hostOfHeading(line string) (host string, starts bool) {
	if heading := hostFailed.FindStringSubmatch(line); heading != nil {
		return heading[1], true
	}

	if heading := hostHeading.FindStringSubmatch(line); heading != nil {
		return heading[1] + heading[2], true
	}

	prompt := shellPrompt.FindStringSubmatch(line)
	if prompt == nil {
		return "", strings.HasPrefix(line, "$ ") || strings.HasPrefix(line, "# ip ")
	}

	if remote := overSSH.FindStringSubmatch(prompt[2]); remote != nil {
		return remote[1], true
	}

	if localIP.MatchString(prompt[2]) && !isLocalhost(prompt[1]) {
		return prompt[1], true
	}

	return "", true
}

func isLocalhost(name string) bool {
	return name == "localhost" || strings.HasPrefix(name, "localhost.")
}

var (
	linkLine = regexp.MustCompile(`^\d+:\s+([^\s:@]+)(?:@(\S+))?:\s+<([^>]*)>`)
	// addressLine is one of `ip -o address`, and briefLine one of `ip -br`.
	addressLine = regexp.MustCompile(`^\d+:\s+(\S+)\s+inet6?\s`)
	briefLine   = regexp.MustCompile(`^([^\s:@]+)(?:@(\S+))?\s+(?:UP|DOWN|UNKNOWN|LOWERLAYERDOWN)((?:\s+(?:[0-9a-f.:]+/\d+|[0-9a-f:]{17}|<\S*>|metric \d+))*)$`)
	routeLine   = regexp.MustCompile(`^(?:unicast\s+)?(?:default|\d+\.\d+\.\d+\.\d+(?:/\d+)?)\s+(?:via|dev|proto|nhid)\s|^nexthop\s`)
)

// readText takes a link with all the lines up to the next, so that it does no harm if a mail has wrapped them.
func (l *listing) readText(path string, part passage) error {
	lines := strings.Split(part.text, "\n")
	for i := range lines {
		lines[i] = strings.TrimSpace(lines[i])
	}

	startsEntry := func(line string) bool {
		return linkLine.MatchString(line) || addressLine.MatchString(line) || routeLine.MatchString(line) || briefLine.MatchString(line)
	}

	for i, line := range lines {
		var listed listedLink

		switch {
		case linkLine.MatchString(line):
			end := i + 1
			for end < len(lines) && !startsEntry(lines[end]) {
				end++
			}

			listed = parseLink(lines[i:end])
		case addressLine.MatchString(line):
			listed = listedLink{Name: strings.Fields(line)[1], Addresses: addressesIn(strings.Fields(line))}
		case routeLine.MatchString(line):
			l.addRouteLine(line)
		case briefLine.MatchString(line):
			listed = parseBrief(line)
		}

		if err := l.add(listed); err != nil {
			return fmt.Errorf("%s:%d: %w", path, part.line+i, err)
		}
	}

	return nil
}

func (l *listing) addRouteLine(line string) {
	words := strings.Fields(strings.TrimPrefix(line, "unicast "))

	listed := listedRoute{
		To: words[0], Via: wordAfter(words, "via"), Device: wordAfter(words, "dev"),
		Protocol: wordAfter(words, "proto"), Source: wordAfter(words, "src"), Table: wordAfter(words, "table"),
	}

	if slices.Contains(words, "nexthop") {
		listed.Hops = []any{line}
	}

	l.addListedRoute(listed)
}

// linkKinds holds the words with which `ip -d` starts a link's details.
var linkKinds = strings.Fields(`bond vlan bridge veth dummy tun vxlan geneve wireguard macvlan macvtap ipvlan openvswitch team vrf ifb
	gre gretap erspan ipip sit ip6tnl ip6gre macsec netkit`)

func parseLink(lines []string) listedLink {
	head := linkLine.FindStringSubmatch(lines[0])

	// With -o, a backslash stands for each end of a line.
	text := strings.ReplaceAll(strings.Join(lines, "\n"), `\`, "\n")
	words := strings.Fields(text)

	listed := listedLink{
		Name: head[1], Parent: head[2], Flags: strings.Split(head[3], ","), Addresses: addressesIn(words),
		MTU: number(wordAfter(words, "mtu")), Queue: wordAfter(words, "qdisc"), Master: wordAfter(words, "master"),
		OwnMAC: wordAfter(words, "permaddr"), Bus: wordAfter(words, "parentbus"),
	}

	listed.Details.AsMember.OwnMAC = wordAfter(words, "perm_hwaddr")

	if at := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, "link/") }); at >= 0 {
		listed.Type = strings.TrimPrefix(words[at], "link/")
		listed.MAC = wordAfter(words, "link/ether")
	}

	if !slices.Contains(words, "promiscuity") {
		return listed
	}

	listed.Promiscuity = new(0)

	for line := range strings.Lines(text) {
		details := strings.Fields(line)

		if len(details) > 0 && slices.Contains(linkKinds, details[0]) {
			listed.Details.Kind = details[0]
			listed.Details.Own.ID = number(wordAfter(details, "id"))
			listed.Details.Own.Mode = wordAfter(details, "mode")

			break
		}
	}

	return listed
}

func addressesIn(words []string) []listedAddress {
	var addresses []listedAddress

	for i, word := range words[1:] {
		if words[i] == "inet" || words[i] == "inet6" {
			addresses = append(addresses, addressOf(word))
		}
	}

	return addresses
}

// addressOf takes an address without a length, which has a peer, for a subnet of its own.
func addressOf(text string) listedAddress {
	if prefix, err := netip.ParsePrefix(text); err == nil {
		return listedAddress{prefix.Addr().String(), prefix.Bits()}
	}

	return listedAddress{text, 32}
}

func parseBrief(line string) listedLink {
	match := briefLine.FindStringSubmatch(line)
	listed := listedLink{Name: match[1], Parent: match[2]}

	for word := range strings.FieldsSeq(match[3]) {
		switch {
		case strings.Contains(word, "/"):
			listed.Addresses = append(listed.Addresses, addressOf(word))
		case strings.HasPrefix(word, "<"):
			listed.Flags = strings.Split(strings.Trim(word, "<>"), ",")
		case strings.Contains(word, ":"):
			listed.MAC = word
		}
	}

	return listed
}
