package inventory

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/decode"
	"github.com/seatrial/seatrial/scenarios"
)

// These reach the tokens of a ProxyCommand in the user's ssh_config, and so a shell.
var (
	plainAddress = regexp.MustCompile(`^[A-Za-z0-9_:][A-Za-z0-9_.:-]*$`)
	plainUser    = regexp.MustCompile(`^([A-Za-z0-9_][A-Za-z0-9_.@-]*)?$`)
	plainJump    = regexp.MustCompile(`^[A-Za-z0-9_\[][A-Za-z0-9_.:@\[\]-]*$`)
)

func needsAnsible(value string) bool {
	return strings.Contains(value, "{{") || strings.Contains(value, "{%") || strings.HasPrefix(value, vaulted)
}

// connectionPlugin returns a plugin's name without its collection, as in ansible.builtin.ssh.
func connectionPlugin(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

// isLocal reports whether the host stands for whichever machine runs Ansible.
func (v vars) isLocal() bool { return connectionPlugin(v["ansible_connection"]) == "local" }

// login returns the host that the connection variables describe.
func (v vars) login(name string) (scenarios.Host, error) {
	var problem error
	// Where both are set, Ansible takes the later name.
	get := func(needed bool, keys ...string) string {
		for _, key := range slices.Backward(keys) {
			if value := v[key]; needsAnsible(value) && needed {
				problem = cmp.Or(problem, fmt.Errorf("its %s is a template or a vault, which only Ansible can read", key))
			} else if value != "" && !needsAnsible(value) {
				return value
			}
		}
		return ""
	}
	h := scenarios.Host{Name: name, Driver: "ssh", Address: cmp.Or(get(true, "ansible_host", "ansible_ssh_host"), name)}
	// Without these three the agent and ssh_config may still get in.
	h.SSH.User = get(false, "ansible_user", "ansible_ssh_user")
	h.SSH.Password = get(false, "ansible_password", "ansible_ssh_pass", "ansible_ssh_password")
	if key := get(false, "ansible_private_key_file", "ansible_ssh_private_key_file"); key != "" {
		h.SSH.Key = localPath(key)
	}
	if timeout := get(false, "ansible_timeout", "ansible_ssh_timeout"); timeout != "" {
		h.SSH.ConnectTimeout, _ = decode.ParseDuration(timeout)
	}
	if port := get(true, "ansible_port", "ansible_ssh_port"); port != "" {
		number, err := strconv.ParseUint(port, 10, 16)
		if h.SSH.Port = int(number); err != nil {
			return h, fmt.Errorf("expected a number as its ansible_port, found %.20q", port)
		}
	}

	connection := connectionPlugin(get(true, "ansible_connection"))
	arguments := []string{get(false, "ansible_ssh_args"), get(true, "ansible_ssh_common_args"), get(true, "ansible_ssh_extra_args")}
	err := applySSHArguments(&h.SSH, strings.Join(arguments, " "))

	switch {
	case problem != nil || err != nil:
		return h, cmp.Or(problem, err)
	case !slices.Contains([]string{"", "ssh", "smart", "paramiko", "paramiko_ssh", "libssh"}, connection):
		return h, fmt.Errorf("expected ssh as its ansible_connection, found %.40q", connection)
	case !plainAddress.MatchString(h.Address):
		return h, fmt.Errorf("expected an address or a host name to connect to, found %.60q", h.Address)
	case !plainUser.MatchString(h.SSH.User):
		return h, fmt.Errorf("expected a login name as its ansible_user, found %.40q", h.SSH.User)
	}
	return h, nil
}
