package main

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/cli"
	"github.com/seatrial/seatrial/fixtures/manual"
	"github.com/seatrial/seatrial/fixtures/need"
	"github.com/seatrial/seatrial/fixtures/samples"
	"github.com/seatrial/seatrial/fixtures/tools"
)

// linksOf returns each host's links, as "NAME ADDRESS/BITS MTU" and what they are made of.
func linksOf(t *testing.T, r *cli.Runner, file string) map[string]string {
	t.Helper()

	outline := planOf(t, r, file)
	hosts := map[string]string{}

	for _, host := range outline.Hosts {
		var links []string

		for _, link := range host.Interfaces {
			text := link.Name

			for _, network := range outline.Networks {
				if network.Name == link.Network {
					_, bits, _ := strings.Cut(network.CIDR, "/")
					text += fmt.Sprintf(" %s/%s %d", link.Address, bits, cmp.Or(link.MTU, network.MTU, 1500))
				}
			}

			if link.Bond != nil {
				text += fmt.Sprint(" ", *link.Bond)
			} else if link.VLAN != nil {
				text += fmt.Sprint(" ", *link.VLAN)
			}

			links = append(links, text)
		}

		hosts[host.Name] = strings.Join(links, ", ")
	}

	return hosts
}

func TestSampleTicketsGiveTheirHostsLinksAndMTUsWithNoNetwork(t *testing.T) {
	tickets := samples.Dir(t, "tickets")
	need.Root(t)

	r := cli.New(t)
	r.Prefix = []string{need.Tool(t, "unshare"), "--net"}

	for path, hosts := range map[string]map[string]string{
		"sosreport-openstack":            {"compute4": "ens3 10.0.0.128/24 1500, ens4, ens5, ens6, ens7, ens8, ens9"},
		"sosreport-kubernetes":           {"juju-110cc2-k8stest-4": "ens3 10.6.3.201/16 8958"},
		"ansible-facts/centos.dev.local": {"centos.dev.local": "eth0 192.168.56.8/24 1500"},
		"ansible-facts/debian.dev.local": {"debian.dev.local": "eth0 192.168.56.2/24 1500"},
		"ansible-facts/db01.prod.local":  {"db01.prod.local": "eth0 192.168.56.2/24 1500"},
		"ansible-facts/win.dev.local":    {"win.dev.local": "ens3 10.0.0.3/24 1500, Ethernet, VirtualBox-Host"},
		"netplan/vlan.yaml":              {"netplan": "mainif 10.3.0.5/23 1500, vlan10 10.3.98.5/24 1500 {10 mainif}, vlan15 10.3.99.5/24 1500 {15 mainif}"},
		"netplan/bonding_router.yaml": {"netplan": "bond-lan 192.168.93.2/24 1500 {[enp2s0 enp3s0] 802.3ad}, " +
			"bond-wan 192.168.1.252/24 1500 {[enp1s0 enp4s0] active-backup}, bond-conntrack 192.168.254.2/24 1500 {[enp5s0 enp6s0] balance-rr}, " +
			"enp1s0, enp2s0, enp3s0, enp4s0, enp5s0, enp6s0"},
		"contrail-instances": {
			"bms1": "ens3 192.168.1.1/24 1500", "bms2": "ens3 192.168.1.2/24 1500, enp2s0f1",
			"bms3": "ens3 192.168.1.3/24 1500, enp2s0f1", "bms4": "ens3 192.168.1.4/24 1500, enp2s0f1",
		},
	} {
		r.Expect(0, "capture", filepath.Join(tickets, path), "-o", "site.yaml")
		assert.Equal(t, hosts, linksOf(t, r, "site.yaml"), path)
	}

	all := r.Expect(3, "capture", tickets)
	assert.Contains(t, all.Stderr, "cannot read dead.dev.local")
	assert.Contains(t, all.Stderr, "Captured 11 hosts")
	assert.NotRegexp(t, `not understood|replaced-word|operator|ssh-rsa|AAAA`, all.String())
}

func TestWhatRealToolsSayOfAHostIsWhatSSHFinds(t *testing.T) {
	need.Root(t)
	need.Tool(t, "ip")

	sos := tools.SosreportTree(t)

	r := cli.New(t)
	r.Write("site.yaml", fmt.Sprintf(`driver: sandbox
networks: {admin: 192.0.2.0/24, data: {cidr: 198.51.100.0/25, mtu: 9000}, tunnel: {cidr: 203.0.113.64/26, mtu: 1400}}
hosts:
  - name: cmp001
    sandbox: {tools: [%q]}
    interfaces: [{network: admin, routes: [0.0.0.0/0]}, data, {name: up-0, network: tunnel, routes: [{to: 198.18.0.0/15, via: -2}]}]
`, sos))
	r.Expect(0, "lab", "up", "site.yaml")

	onHost := func(script string) string { return r.Expect(0, "lab", "exec", "site", "cmp001", "--", script).Stdout }

	onHost(`set -e
		ip link add name docker0 type bridge; ip address add 172.17.0.1/16 dev docker0
		ip link add name br-data type bridge; ip link set ens4 master br-data; ip link set br-data up
		ip address flush ens4; ip address add 198.51.100.5/25 dev br-data; ip address add 198.51.100.100/32 dev br-data`)

	// A capture of a lab is marked as a sandbox's, with which diff would compare less.
	overSSH := r.Expect(0, "capture", "--lab", "site").Stdout
	r.Write("ssh.yaml", strings.Replace(overSSH, "# Its hosts were those of a sandbox lab.\n", "", 1))

	compare := func(t *testing.T, sent, unknown string) {
		t.Helper()

		out := r.Expect(0, "capture", sent, "-o", "sent.yaml")
		assert.NotContains(t, out.Stderr, "disagree")
		assert.NotContains(t, out.Stderr, "not understood")
		assert.Equal(t, linksOf(t, r, "ssh.yaml"), linksOf(t, r, "sent.yaml"))
		assert.NotContains(t, r.Expect(0, "diff", "ssh.yaml", "sent.yaml", "--ignore", unknown).Stdout, "sandbox")
	}

	t.Run("sosreport", func(t *testing.T) {
		// These plugins only read the host. The kernel's, which has the version, would copy much of the machine.
		packed, err := base64.StdEncoding.DecodeString(onHost(fmt.Sprintf(`set -e
			export PYTHONPATH=%[1]s/usr/lib/python3/dist-packages PYTHONDONTWRITEBYTECODE=1 PATH=$PATH:%[1]s/usr/bin
			python3 %[1]s/usr/bin/sos report --batch --tmp-dir /var/tmp -o networking,host,release,memory,processor,block >&2
			base64 /var/tmp/sosreport-*.tar.xz`, sos)))
		require.NoError(t, err)

		// The disks are those of this machine, whose sizes lsblk rounds.
		compare(t, r.Write("report.tar.xz", string(packed)), "versions,disks")

		hasDisk := func(file string) bool { return strings.Contains(r.Read(file), "disk: ") }
		assert.Equal(t, hasDisk("ssh.yaml"), hasDisk("sent.yaml"))
	})

	t.Run("ip", func(t *testing.T) {
		for _, options := range []string{"", "-d -s", "-j", "-j -d -p", "-c -o"} {
			r.Write("cmp001/ip.txt", onHost(fmt.Sprintf("ip %[1]s link; ip %[1]s address; ip %[1]s route", options)))
			compare(t, "cmp001", "os,versions,cpus,memory,disks")
		}
	})

	t.Run("Ansible", func(t *testing.T) {
		r.Env = append(r.Env, tools.OnPath(t, "ansible", "ssh"), "LC_ALL=C.UTF-8")
		r.Write("setup.txt", r.Expect(0, "lab", "shell", "site", "--", "ansible", "all", "-m", "setup", "--tree", "tree").Stdout)

		// Facts have no static routes, and leave out the kernel's own memory.
		compare(t, "setup.txt", "routes,memory")
		compare(t, "tree", "routes,memory")
	})
}

func TestBadTicketsLoseNothing(t *testing.T) {
	r := cli.New(t)
	r.Write("old.yaml", "hosts: [a]\n")
	r.Write("notes.txt", "It broke.\n")
	r.Write("ticket/hosts", "a ansible_host=192.0.2.5\n")
	r.Write("linked/hosts", "a ansible_host=192.0.2.5\n")
	require.NoError(t, os.Symlink("../old.yaml", filepath.Join(r.Dir, "linked/hostname")))

	for message, args := range map[string][]string{
		"no file was understood":             {"notes.txt"},
		"no such file":                       {"ticket", "absent"},
		"the capture needs that file itself": {"ticket", "-o", "ticket/hosts"},
		"--ignore-links reads the rest":      {"linked"},
		"--max-unpacked: expected":           {"ticket", "--max-unpacked", "0"},
		"--host needs a file":                {"--host", "a", "--from", "old.yaml", "-o", "new.yaml"},
	} {
		assert.Contains(t, r.Expect(2, append([]string{"capture", "-o", "old.yaml"}, args...)...).Stderr, message)
	}

	assert.Equal(t, "hosts: [a]\n", r.Read("old.yaml"))
	assert.Contains(t, r.Expect(0, "capture", "linked", "--ignore-links").Stdout, "address: 192.0.2.5")
}

func TestTheWalkFromATicketToTheSmallestLab(t *testing.T) {
	need.Root(t)
	need.Tool(t, "ip")
	t.Parallel()

	manual.Follow(t, cli.New(t), "../../docs/capture.md", "From a ticket to the smallest lab")
}
