package salt_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/pem"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"golang.org/x/crypto/ssh"

	"github.com/seatrial/seatrial/fixtures/cli"
	"github.com/seatrial/seatrial/fixtures/need"
	"github.com/seatrial/seatrial/fixtures/samples"
	"github.com/seatrial/seatrial/fixtures/tools"
)

// sandboxUser has the stand-in, as salt alone, in the folder tools.
func sandboxUser(t *testing.T) *cli.Runner {
	t.Parallel()
	need.Root(t)
	r := cli.New(t)
	require.NoError(t, os.Chmod(r.Write("tools/salt", strings.ReplaceAll(standIn, "$RECORDS", "/root")), 0o755))
	return r
}

func TestTCPQAOpenStackStepsRunUnchanged(t *testing.T) {
	file := samples.Dir(t, "tcp-qa", "templates", "virtual-mcp11-ovs.new", "openstack.yaml")
	r := sandboxUser(t)
	r.Write("lab.yaml", "driver: sandbox\nhosts: [{name: cfg01, roles: [salt_master], sandbox: {tools: [tools]}}]\n")
	r.Expect(0, "lab", "up", "lab.yaml")
	r.Expect(0, "run", file, "--lab", "lab", "--out", "out")

	var written []struct {
		Do, Target, State string
		Args              []string
	}
	content, err := os.ReadFile(file)
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(content, &written))
	var expected, found [][]string
	for _, step := range written {
		words := slices.Concat([]string{step.State}, step.Args)
		if step.Do == "enforceState" {
			words = slices.Insert(words, 0, "state.sls")
		}
		if words[0] == "cmd.run" {
			words[0] = "cmd.run_all"
		}
		if strings.HasPrefix(words[0], "state.") {
			words = append(words, "queue=True")
		}
		expected = append(expected, append([]string{"salt", "--out=json", "--verbose", "-C", step.Target}, words...))
	}
	out := r.Expect(0, "lab", "exec", "lab", "cfg01", "--", `echo "<$(base64 </root/calls | tr -d '\n')>"`)
	calls, err := base64.StdEncoding.DecodeString(strings.Trim(regexp.MustCompile(`<.*>`).FindString(out.Stdout), "<>"))
	require.NoError(t, err)
	for _, call := range parseCalls(string(calls)) {
		found = append(found, call.arguments)
	}
	assert.Greater(t, len(expected), 25)
	assert.Equal(t, expected, found)
	for _, step := range r.Result("out").Steps {
		assert.EqualValues(t, "passed", step.Status, step.Description)
	}
}

// The machine that plays the new minion is a sandbox host too. It runs an SSH server of its
// own on a second address, by which the lab does not know it.
const discovery = `
underlay:
  driver: sandbox
  networks: {admin: {cidr: 192.0.2.0/24}}
  hosts:
    - {name: cfg01, roles: [salt_master], sandbox: {tools: [tools]}}
    - {name: metal, interfaces: [{network: admin, address: 192.0.2.50}], sandbox: {tools: [{{ tools }}]}}
    - {name: other, interfaces: [{network: admin, address: 192.0.2.60}]}
steps:
  - hosts: metal
    cmd: |
      set -e
      busybox ip address add 192.0.2.77/24 dev ens3
      mkdir -p -m 700 /root/.ssh
      echo {{ key }} >/root/.ssh/authorized_keys
      echo the-minion >/root/identity
      dropbearkey -t ed25519 -f /root/host_key
      dropbear -E -r /root/host_key -P /root/pid -p 192.0.2.77:2222
  - hosts: cfg01
    cmd: |
      cat >/root/grains.item <<'END'
      echo '{"cfg01.lab": {"ipv4": ["127.0.0.1"]}}'
      echo '{"db.lab": {"ipv4": ["127.0.0.1", "192.0.2.60"]}}'
      echo '{"ctl01.lab": {"ipv4": ["10.9.9.9", "127.0.0.1", "192.0.2.77"]}}'
      END
  - discover: {roles: [salt_minion, found], ssh: {key: key, port: 2222}}
  - include: later.yaml
  - {cmd: grep the-minion /root/identity, hosts: "ctl01*"}
`

const later = `
{% for ssh in config.underlay.ssh if 'salt_minion' in ssh.roles %}
- {description: "{{ ssh.node_name }} at {{ ssh.host }}", cmd: "true", node_name: "{{ ssh.node_name }}"}
{% endfor %}
- {description: found, cmd: "true", hosts: "role:found"}
`

func TestALaterIncludeSeesTheDiscoveredHosts(t *testing.T) {
	r := sandboxUser(t)
	// A program of the tools folder needs the libraries beside it.
	folder := filepath.Dir(filepath.Dir(tools.Path(t, "dropbear")))
	tools.Path(t, "busybox")
	_, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	block, err := ssh.MarshalPrivateKey(private, "")
	require.NoError(t, err)
	public, err := ssh.NewPublicKey(private.Public())
	require.NoError(t, err)
	require.NoError(t, os.Chmod(r.Write("key", string(pem.EncodeToMemory(block))), 0o600))
	r.Write("scenario.yaml", discovery)
	r.Write("later.yaml", later)
	r.Expect(0, "run", "scenario.yaml", "--out", "out", "--keep", "never",
		"--var", "tools="+folder, "--var", "key="+strings.TrimSpace(string(ssh.MarshalAuthorizedKey(public))))

	steps := r.Result("out").Steps
	require.Len(t, steps, 8)
	var descriptions, found []string
	for _, step := range steps[3:7] {
		assert.EqualValues(t, "passed", step.Status)
		descriptions = append(descriptions, step.Description)
	}
	assert.Equal(t, []string{"cfg01 at 192.0.2.2", "other at 192.0.2.60", "ctl01.lab at 192.0.2.77", "found"}, descriptions)
	for _, host := range steps[6].Hosts {
		found = append(found, host.Name)
	}
	assert.Equal(t, []string{"cfg01", "other", "ctl01.lab"}, found)
}
