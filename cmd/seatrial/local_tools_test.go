package main

import (
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/seatrial/seatrial/fixtures/cli"
	"github.com/seatrial/seatrial/fixtures/guests"
	"github.com/seatrial/seatrial/fixtures/libvirtd"
	"github.com/seatrial/seatrial/fixtures/manual"
	"github.com/seatrial/seatrial/fixtures/need"
	"github.com/seatrial/seatrial/fixtures/sshd"
	"github.com/seatrial/seatrial/fixtures/tools"
)

// copies sends a file to the host a and fetches it again, with each tool. A new scp speaks SFTP unless it has -O.
const copies = `set -eu
ssh="ssh -F $SEATRIAL_SSH_CONFIG"
for tool in "scp -F $SEATRIAL_SSH_CONFIG" "scp -O -F $SEATRIAL_SSH_CONFIG" "rsync -a --rsync-path=$(command -v rsync)"; do
	RSYNC_RSH=$ssh $tool data a:copy
	RSYNC_RSH=$ssh $tool a:copy back
	cmp data back
	$ssh a 'test -O copy && rm copy'
	rm back
done
code=0
echo through | $ssh a 'cat; echo apart >&2; exit 7' 2>stderr || code=$?
echo "$code $(cat stderr)"
`

func writeNoise(r *cli.Runner, name, inside string) {
	noise := make([]byte, 1<<20)
	_, _ = rand.Read(noise) // it never fails

	r.Write(name, string(noise)+inside+string(noise))
}

// withRsync returns the keys that give sandbox hosts the fetched rsync, unless they have this machine's own.
func withRsync(t *testing.T) string {
	if !strings.HasPrefix(tools.Path(t, "rsync"), tools.Dir()) {
		return ""
	}

	return fmt.Sprintf("defaults: {sandbox: {tools: [%q]}}, ", tools.Dir())
}

func TestSSHAndItsKinReachEachDriversHosts(t *testing.T) {
	t.Parallel()

	for driver, underlay := range map[string]func(*testing.T) string{
		"local": func(*testing.T) string { return "{driver: local, hosts: [a]}" },
		"sandbox": func(t *testing.T) string {
			need.Root(t)

			return "{driver: sandbox, ssh: {user: deploy}, " + withRsync(t) + "hosts: [a]}"
		},
		"ssh": func(t *testing.T) string { return hostOn(sshd.New(t, sshd.Options{})) },
	} {
		t.Run(driver, func(t *testing.T) {
			r := userWith(t, "underlay: "+underlay(t)+"\nsteps: [{local: sh copies.sh}]\n", "ssh", "scp", "rsync")
			r.Write("copies.sh", copies)
			writeNoise(r, "data", "")

			r.Expect(0, "run", "s.yaml", "--out", "out")

			assert.Equal(t, "through\n7 apart\n", r.Read("out/logs/1-local.log"))
		})
	}
}

func TestAForwardedConnectionCanBeHalfClosed(t *testing.T) {
	t.Parallel()

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)

	defer listener.Close()

	go func() {
		if conn, err := listener.Accept(); err == nil {
			heard, _ := io.Copy(io.Discard, conn)
			fmt.Fprintln(conn, heard)

			_ = conn.Close()
		}
	}()

	r := userWith(t, fmt.Sprintf(`underlay: %s
steps: [{local: 'head -c 3000000 /dev/zero | ssh -F "$SEATRIAL_SSH_CONFIG" -W %s a', expect: {stdout: '^3000000$'}, timeout: 1m}]
`, hostOn(sshd.New(t, sshd.Options{})), listener.Addr()), "ssh")

	r.Expect(0, "run", "s.yaml")
}

func TestAHostWithoutSFTPIsNamed(t *testing.T) {
	t.Parallel()

	need.Root(t)

	server := sshd.New(t, sshd.Options{Busybox: true})
	r := userWith(t, "underlay: "+hostOn(server)+`
steps:
  - {local: 'ssh -F "$SEATRIAL_SSH_CONFIG" a echo there', expect: {stdout: there}}
  - {local: 'echo ls | sftp -F "$SEATRIAL_SSH_CONFIG" a', timeout: 1m}
`, "ssh", "sftp")

	r.Expect(1, "run", "s.yaml", "--out", "out")

	assert.Equal(t, "1=passed 2=failed", verdicts(r.Result("out")))
	assert.Regexp(t, `(?i)sftp`, r.Read("out/logs/2-local.log"))
}

func hostOn(server *sshd.Server) string {
	return fmt.Sprintf("{hosts: [{name: a, address: 127.0.0.1, ssh: {user: %s, port: %d, key: %q}}]}", server.User, server.Port, server.KeyFile)
}

const becomeRoot = `- hosts: web
  gather_facts: false
  tasks:
    - {copy: {content: "{{ inventory_hostname }}", dest: ~/name}}
    - {command: id -un, become: true, register: said, failed_when: said.stdout != "root"}
`

func TestAnsibleReachesAHostBehindAJump(t *testing.T) {
	t.Parallel()

	need.Root(t)

	gate := sshd.New(t, sshd.Options{})
	inner := sshd.New(t, sshd.Options{Users: []sshd.User{{Name: "deploy", Sudo: sshd.SudoWithPassword}}})

	r := userWith(t, fmt.Sprintf(`underlay:
  hosts:
    - name: inner
      roles: [web]
      address: 127.0.0.1
      ssh: {user: deploy, port: %d, password: {env: SITE_PASSWORD}, jump: {host: %q, key: %q}}
steps:
  - local: ansible-playbook -vvv site.yml
`, inner.Port, gate.User+"@"+gate.Address, gate.KeyFile), "ssh", "sftp", "ansible-playbook")
	r.Env = append(r.Env, "SITE_PASSWORD="+inner.Password)
	r.Write("site.yml", becomeRoot)

	r.Expect(0, "run", "s.yaml", "--out", "out", "--keep", "always")

	assert.Equal(t, "inner", r.Read(filepath.Join(inner.HomeOf("deploy"), "name")))
	assert.Contains(t, gate.Log(), "Accepted publickey")
	assert.NotContains(t, r.Read("out/logs/1-local.log"), "WARNING")
	assert.Empty(t, privateFiles(r))

	// The host now seems to have been reinstalled.
	known, err := filepath.Glob(filepath.Join(r.Home, "known_hosts", "*"))
	require.NoError(t, err)

	for _, path := range known {
		var lines string

		for line := range strings.Lines(r.Read(path)) {
			if name, _, _ := strings.Cut(line, " "); strings.Contains(name, strconv.Itoa(inner.Port)) {
				line = name + " " + string(ssh.MarshalAuthorizedKey(gate.Signer.PublicKey()))
			}

			lines += line
		}

		require.NoError(t, os.WriteFile(path, []byte(lines), 0o600))
	}

	assert.Contains(t, r.Expect(255, "lab", "shell", "s", "--", `ssh -F "$SEATRIAL_SSH_CONFIG" inner true`).Stderr, "host key")
}

// The tiny guest has no Python and no SFTP, so this is all of Ansible that it can take.
func TestAnsibleReachesAGuestOfARemoteHypervisor(t *testing.T) {
	path := tools.OnPath(t, "ssh", "ansible-playbook")
	tiny := guests.Tiny(t)
	remote := libvirtd.New(t).SSH(t)

	r := libvirtd.Workstation(t, remote)
	r.Env = append(r.Env, path, "LC_ALL=C.UTF-8")
	r.Write("site.yml", "- {hosts: web, gather_facts: false, tasks: [{raw: 'echo {{ inventory_hostname }} >/tmp/name'}]}\n")
	r.Write("s.yaml", fmt.Sprintf(`underlay:
  driver: libvirt
  libvirt: {virt: qemu, uri: %q}
  defaults: {image: %q, kernel: %q, initrd: %q, cmdline: %q, cpus: 1, memory: %d}
  hosts: [{name: guest, roles: [web]}]
steps:
  - local: ansible-playbook site.yml
verify:
  - {cmd: grep -x guest /tmp/name, hosts: guest}
`, remote.URI+"?keyfile="+remote.KeyFile, tiny.Image, tiny.Kernel, tiny.Initrd, tiny.Cmdline, tiny.MemoryMiB))

	r.Expect(0, "run", "s.yaml")
}

func TestLabShell(t *testing.T) {
	t.Parallel()

	r := userWith(t, "underlay: {driver: local, hosts: [{name: a, roles: [web, 'no']}, b]}\n", "ssh", "kubectl", "ansible-inventory")
	r.Env = append(r.Env, "KUBECONFIG="+r.Write("own-kubeconfig", "the user's own cluster"))
	r.Expect(0, "lab", "up", "s.yaml")

	shell := func(code int, script string) cli.Output { return r.Expect(code, "lab", "shell", "s", "--", script) }

	assert.Equal(t, "two words\n", r.Expect(0, "lab", "shell", "s", "--", "printf", `%s\n`, "two words").Stdout)
	assert.Equal(t, "b\n", shell(9, `ssh -F "$SEATRIAL_SSH_CONFIG" b 'basename "$PWD"; exit 9'`).Stdout)
	assert.Contains(t, shell(255, `ssh -F "$SEATRIAL_SSH_CONFIG" nobody@a true`).Stderr, "as whom the lab logs in to a")
	assert.Contains(t, shell(255, `ssh -F "$SEATRIAL_SSH_CONFIG" c.invalid true`).Stderr, "the lab has no host of that name")
	assert.Contains(t, shell(1, "kubectl get --raw /version").Stderr, "no kubernetes section")
	assert.Contains(t, shell(1, "kubectl --token another get --raw /version").Stderr, "expected the token")
	assert.Regexp(t, `@no:\n.*--a\n`, shell(0, "ansible-inventory --graph").Stdout)

	withAnotherKey := `ssh-keygen -q -t ed25519 -N "" -f other && sed "s|IdentityFile .*|IdentityFile other|" "$SEATRIAL_SSH_CONFIG" >config && ssh -F config a true`
	assert.Contains(t, shell(255, withAnotherKey).Stderr, "Permission denied")

	typed := r.Command("lab", "shell", "s")
	typed.Stdin = strings.NewReader(`test -s "$SEATRIAL_HOSTS" && exit 4`)
	assert.Equal(t, 4, r.Start(typed).End().Code)
	assert.Empty(t, privateFiles(r))

	killed := r.Run("lab", "shell", "s", "--", "kill -9 $PPID")
	require.Len(t, privateFiles(r), 4, killed)
	shell(0, "true")
	assert.Empty(t, privateFiles(r))
}

func TestLabExecStandsInForSSH(t *testing.T) {
	t.Parallel()

	need.Root(t)

	if _, err := exec.LookPath("git"); err != nil {
		need.Missing(t, "git is not installed")
	}

	const password = "a-password-inside-the-data"

	r := userWith(t, "underlay: {driver: sandbox, ssh: {user: deploy, password: "+password+"}, "+withRsync(t)+"hosts: [a, b]}\n", "rsync", "scp")
	r.Env = append(r.Env, "SEATRIAL="+cli.Binary(t))
	r.Expect(0, "lab", "up", "s.yaml")
	writeNoise(r, "data", password)

	out := r.Expect(0, "lab", "shell", "s", "--", `set -e
rsync -a -e "$SEATRIAL lab exec s" data deploy@a:copy
rsync -a -e "$SEATRIAL lab exec s" a:copy back
cmp data back
printf '#!/bin/sh\nexec "$SEATRIAL" lab exec --ssh s "$@"\n' >stand-in
chmod +x stand-in
scp -S ./stand-in a:copy again
cmp data again
./stand-in a git init -q --bare repo
git init -q work
git -C work -c user.name=n -c user.email=n@example.com commit -q --allow-empty -m pushed
GIT_SSH_COMMAND="$SEATRIAL lab exec s" git -C work push -q a:repo HEAD:refs/heads/trunk
GIT_SSH_COMMAND="$SEATRIAL lab exec --ssh s" git clone -q -b trunk a:repo clone
git -C clone log --format=%s`)
	assert.Equal(t, "pushed\n", out.Stdout)

	r.Expect(7, "lab", "exec", "--ssh", "s", "-o", "BatchMode=yes", "a", "exit", "7")
	assert.Contains(t, r.Expect(255, "lab", "exec", "--ssh", "s", "all", "true").Stderr, "expected one host")

	r.Expect(1, "lab", "exec", "s", "a", "--", "exit 7")
	assert.NotContains(t, r.Expect(0, "lab", "exec", "s", "a", "--", "echo", password).Stdout, password)
	assert.Contains(t, r.Expect(0, "lab", "exec", "--help").Stdout, "stands in for ssh")
}

func TestTheExampleOfOwnToolsPasses(t *testing.T) {
	need.Root(t)

	r := cli.New(t)
	r.Env = append(r.Env, "SEATRIAL_TOOLS="+tools.Dir(), "LC_ALL=C.UTF-8",
		tools.OnPath(t, "ansible-playbook", "helm", "kubectl", "pytest", "ssh", "etcd", "kube-apiserver", "kubelet", "containerd"))

	r.Expect(0, "init", "--example", "own-tools")
	r.Expect(0, "check", "--strict", "scenario.yaml")
	r.Expect(0, "run", "scenario.yaml", "--out", "out", "--keep", "always")

	var passed []string

	for _, step := range r.Result("out").Steps {
		for _, one := range step.Cases {
			passed = append(passed, string(one.Status))
		}
	}

	assert.Equal(t, []string{"passed", "passed", "passed", "passed"}, passed)
	assert.Empty(t, privateFiles(r))

	// exec takes its connection over. The kubeconfig has none of the cluster's own secrets.
	out := r.Expect(0, "lab", "shell", "own-tools", "--", `echo typed | kubectl exec -i daemonset/shop -- cat && cat "$KUBECONFIG"`)
	assert.True(t, strings.HasPrefix(out.Stdout, "typed\n"), out)
	assert.NotContains(t, out.Stdout, "for-the-sandbox-only")

	r.Expect(0, "lab", "exec", "own-tools", "cmp002", "--", "echo defaced >/srv/shop/index.html")
	out = r.Expect(1, "run", "scenario.yaml", "--lab", "own-tools", "--from", "verify.2")
	assert.Contains(t, out.Stdout, "test_a_pod_serves_the_page_of_its_host[cmp002]")
}

func TestThePageOnToolsCanBeFollowed(t *testing.T) {
	t.Parallel()

	manual.Follow(t, userWith(t, "", "ssh", "scp", "rsync", "ansible-inventory"), "../../docs/tools.md", "Trying things by hand")
}
