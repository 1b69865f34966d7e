package access

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/seatrial/seatrial/internal/sh"
	"github.com/seatrial/seatrial/scenarios"
)

const (
	hostKeyAlias = "seatrial-gateway"
	// anyUser stands for a login whose name only ssh_config or the driver knows.
	anyUser = "lab-login"
	// offGroup holds the hosts that the scenario has powered off.
	offGroup = "powered_off"
)

// route is how a tool reaches a host.
type route struct {
	scenarios.Host
	port int
	// alias is the host's address, if that tells it from every other host.
	alias string
}

func routesOf(hosts []scenarios.Host, ports map[string]int) []route {
	uses := map[string]int{}
	for _, host := range hosts {
		uses[host.Name]++
		uses[host.Address]++
	}

	routes := make([]route, len(hosts))

	for i, host := range hosts {
		routes[i] = route{Host: host, port: ports[host.Name]}

		isPattern := strings.ContainsAny(host.Address, "*?!,")
		if uses[host.Address] == 1 && !isPattern {
			routes[i].alias = host.Address
		}
	}

	return routes
}

// In these settings for all hosts, ProxyCommand keeps a mistyped name from leading to a machine outside the lab.
const commonSettings = `Host *
  ProxyCommand sh -c 'echo "seatrial: the lab has no host of that name or address" >&2'
  IdentityFile %s
  IdentitiesOnly yes
  UserKnownHostsFile %s
  GlobalKnownHostsFile /dev/null
  HostKeyAlias %s
  StrictHostKeyChecking yes
  BatchMode yes
`

func sshConfigOf(spec Spec, routes []route) []byte {
	var config bytes.Buffer

	for _, route := range routes {
		names := sshWord(route.Name)
		if route.alias != "" {
			names += " " + sshWord(route.alias)
		}

		fmt.Fprintf(&config, "Host %s\n  HostName %s\n  Port %d\n", names, loopback, route.port)
		fmt.Fprintf(&config, "  User %s\n  ProxyCommand none\n\n", sshWord(cmp.Or(route.SSH.User, anyUser)))
	}

	fmt.Fprintf(&config, commonSettings, sshPath(spec.file(keyFile)), sshPath(spec.file(knownHostsFile)), hostKeyAlias)

	return config.Bytes()
}

var sshEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", " ")

func sshWord(word string) string {
	if sh.Quote(word) == word {
		return word
	}

	return `"` + sshEscaper.Replace(word) + `"`
}

// sshPath is for a setting in which % starts a token.
func sshPath(path string) string { return sshWord(strings.ReplaceAll(path, "%", "%%")) }

// inventoryOf sets the connection on each host, since a playbook's group_vars would win over a group's.
func inventoryOf(spec Spec, routes []route) ([]byte, error) {
	hosts := mapping()
	groups := mapping()
	members := map[string]*yaml.Node{}

	group := func(name string) *yaml.Node {
		if members[name] == nil {
			members[name] = mapping()
			set(groups, name, mapping(text("hosts"), members[name]))
		}

		return members[name]
	}

	for _, route := range routes {
		set(hosts, route.Name, hostVariables(spec, route))

		for _, role := range route.Roles {
			if role != "all" {
				set(group(role), route.Name, mapping())
			}
		}
	}

	off := group(offGroup)
	for _, name := range spec.Off {
		set(off, name, mapping())
	}

	return yaml.Marshal(mapping(text("all"), mapping(text("hosts"), hosts, text("children"), groups)))
}

func hostVariables(spec Spec, route route) *yaml.Node {
	variables := mapping()

	set(variables, "ansible_connection", text("ssh"))
	set(variables, "ansible_host", text(cmp.Or(route.alias, route.Name)))
	set(variables, "ansible_port", &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.Itoa(route.port)})
	set(variables, "ansible_ssh_common_args", text(sh.Join("-F", spec.file(sshConfigFile))))
	set(variables, "seatrial_address", text(route.Reachable()))

	if route.SSH.User != "" {
		set(variables, "ansible_user", text(route.SSH.User))
	}

	if route.SSH.Password != "" {
		password := text(route.SSH.Password)
		password.Tag = "!unsafe" // or Ansible would take it for a template

		set(variables, "ansible_become_password", password)
	}

	return variables
}

// The inventory is built of nodes, since the order of hosts means something to a playbook.
func mapping(content ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Content: content}
}

func set(in *yaml.Node, key string, value *yaml.Node) {
	in.Content = append(in.Content, text(key), value)
}

// text is quoted, since Ansible reads a bare "no" or "010" as YAML 1.1 does.
func text(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Value: value, Style: yaml.DoubleQuotedStyle}
}
