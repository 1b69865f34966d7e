package inventory

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/scenarios"
)

func readWithArguments(t *testing.T, arguments string) Inventory {
	found, err := readString(t, fmt.Sprintf(`{"all": {"hosts": {"a": {"ansible_user": "ops", "ansible_ssh_common_args": %q}}}}`, arguments))
	require.NoError(t, err)

	return found
}

func TestSSHsArguments(t *testing.T) {
	via := func(jumps ...scenarios.Jump) scenarios.SSH { return scenarios.SSH{Jump: jumps} }
	gate := scenarios.Jump{Host: "gate"}

	for arguments, expected := range map[string]scenarios.SSH{
		`-F /site.cfg`: {Config: "/site.cfg"},
		`-4CF/site.cfg -o Port=7 -p 8 -l other -i /key`: {Config: "/site.cfg", Port: 7, Key: "/key"},
		`-o ControlMaster=auto -o 'SendEnv -J'`:         {},
		`-o ProxyJump=none -J gate`:                     via(scenarios.Jump{Host: "none"}),
		`-J ssh://me@one:2,gate`:                        via(scenarios.Jump{Host: "me@one:2"}, gate),

		`-o ProxyCommand="ssh -p 2222 -W %h:%p me@gate"`:                             via(scenarios.Jump{Host: "me@gate", Port: 2222}),
		`-oProxyCommand='ssh -qW [%h]:%p gate -i "/a key" -l me'`:                    via(scenarios.Jump{Host: "gate", User: "me", Key: "/a key"}),
		`-o 'proxycommand /usr/bin/ssh -o Port=2 -oBatchMode=yes -W %h:%p %r@gate'`:  via(scenarios.Jump{Host: "ops@gate", Port: 2}),
		`-o ProxyCommand="exec ssh gate nc %h %p"`:                                   via(gate),
		`-o ProxyCommand="ssh -o HostName=gate -W %h:%p me@alias"`:                   via(scenarios.Jump{Host: "me@gate"}),
		`-o ProxyCommand="ssh -J outer -W %h:%p gate"`:                               via(scenarios.Jump{Host: "outer"}, gate),
		`-o ProxyCommand="ssh -o ProxyCommand='ssh -W %%h:%%p outer' -W %h:%p gate"`: via(scenarios.Jump{Host: "outer"}, gate),
		`-o ProxyCommand="ssh -F /site.cfg -W %h:%p gate"`:                           {Config: "/site.cfg", Jump: []scenarios.Jump{gate}},
	} {
		found := readWithArguments(t, arguments)
		require.Empty(t, found.Unusable, arguments)

		expected.User = "ops"
		assert.Equal(t, expected, found.Underlay.Hosts[0].SSH, arguments)
	}
}

func TestAProxyThatDoesMoreThanForwardIsNotGuessedAt(t *testing.T) {
	for arguments, why := range map[string]string{
		`-o ProxyCommand="ssh -W elsewhere:22 gate"`:          "ProxyCommand is not run",
		`-o ProxyCommand="ssh -W %h:%p gate; id"`:             "ProxyCommand is not run",
		`-o ProxyCommand="sshpass -p word ssh -W %h:%p gate"`: "ProxyCommand is not run",
		`-o ProxyCommand="ssh -W %h:%p $(id)"`:                "expected a jump host",
		`-o ProxyCommand="ssh -l $(id) -W %h:%p gate"`:        "expected a login name",
		`-o ProxyCommand="ssh -p many -W %h:%p gate"`:         "expected a number",
		`-F /a -o ProxyCommand="ssh -F /b -W %h:%p gate"`:     "found two",
	} {
		found := readWithArguments(t, arguments)
		require.Len(t, found.Unusable, 1, arguments)
		assert.ErrorContains(t, found.Unusable[0].Why, why, arguments)
	}
}

func TestALocalHostIsNeitherAskedNorUnusable(t *testing.T) {
	found, err := readString(t, `
localhost ansible_connection=local
deployer ansible_connection=ansible.builtin.local ansible_host="{{ here }}"
ctl01 ansible_connection=ssh
[all:vars]
ansible_connection=local
`)
	require.NoError(t, err)

	assert.Equal(t, []string{"localhost", "deployer"}, found.Local)
	assert.Empty(t, found.Unusable)
	assert.Equal(t, []string{"ctl01 [] @ctl01:0"}, logins(found))
}
