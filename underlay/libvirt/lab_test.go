package libvirt

import (
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/guests"
	"github.com/seatrial/seatrial/internal/tail"
)

func TestLabFromUpToDown(t *testing.T) {
	b, tiny, ctx := newBench(t), guests.Tiny(t), t.Context()
	site := b.site(booting(tiny) + fmt.Sprintf(`
networks:
  admin: 198.19.1.0/24
  data: {cidr: 198.19.2.0/24, mode: isolated, dhcp: false, mtu: 1400}
hosts:
  - name: seeded
    disk: 1GiB
    disks: [{name: journal, size: 64MiB}]
    interfaces: [admin, {name: data0, network: data, address: +50, mac: "52:54:00:12:34:56"}]
  - name: baked
    cloud_init: false
    ssh: {key: %q}
    interfaces: [{network: admin, address: +77}]
`, tiny.Key))
	const seeded, baked = 0, 1
	progress := listen(&site)
	require.NoError(t, b.driver.CanSnapshot(ctx, site))
	b.up(site)
	require.NoError(t, b.driver.Alive(ctx, site))
	step := func(name string, do func(t *testing.T)) {
		parent := b.t
		require.True(t, t.Run(name, func(t *testing.T) { b.t = t; do(t) }))
		b.t = parent
	}
	carrier := func() string { return b.run(site, seeded, "cat /sys/class/net/data0/carrier") }
	state := func(host int) string { return b.virsh("domstate", b.domainName(site, host)) }

	step("hosts are as described", func(t *testing.T) {
		image, err := os.Stat(tiny.Image)
		require.NoError(t, err)
		assert.Equal(t, [2]int64{image.Size(), image.Size()}, progress.last["uploading tiny.qcow2"])
		assert.Equal(t, [2]int64{2, 2}, progress.last["booting VMs"])
		assert.Equal(t, "seeded 52:54:00:12:34:56 1400 2097152 131072 journal",
			b.run(site, seeded, "echo $(hostname; cd /sys; cat class/net/data0/address class/net/data0/mtu block/vd[ab]/size block/vdb/serial)"))
		assert.Contains(t, b.run(site, seeded, "ip address show data0"), "198.19.2.50/24")
		assert.Contains(t, b.run(site, baked, "ip address"), "198.19.1.77/24")
		b.await(site, seeded, "ping -c 1 198.19.1.77")
		assert.Contains(t, b.run(site, seeded, "ping -c 1 baked"), "198.19.1.77")
		assert.Contains(t, b.run(site, seeded, "cat /etc/hosts"), "\n198.19.1.2 seeded\n198.19.1.77 baked")
		b.run(site, seeded, "for flag in cx16 lahf_lm popcnt pni sse4_1 sse4_2 ssse3; do grep -qw $flag /proc/cpuinfo || exit; done") // x86-64-v2
		assert.Regexp(t, `<log file='/var/lib/libvirt/seatrial-\w+/`, b.virsh("dumpxml", b.domainName(site, seeded)), "SELinux lets virtlogd write there")
		var console strings.Builder
		require.NoError(t, b.driver.Console(ctx, site, site.Hosts[seeded], &console))
		assert.Contains(t, console.String(), "tiny guest seeded is up")
	})

	step("a person attaches to a console, and nobody takes it from them", func(t *testing.T) {
		attached, leave := context.WithCancel(ctx)
		defer leave()

		keys, typing := io.Pipe()
		screen := tail.New(1 << 10)
		ended := make(chan error)

		go func() { ended <- b.driver.AttachConsole(attached, site, site.Hosts[seeded], keys, screen) }()

		require.Eventually(t, func() bool {
			_, _ = b.try(ctx, site, seeded, "echo hello >/dev/ttyS0")
			return strings.Contains(screen.String(), "hello")
		}, time.Minute, 100*time.Millisecond)

		b.run(site, seeded, "exec 3</dev/ttyS0; head -n 1 <&3 >/run/typed 2>&1 &")
		_, _ = io.WriteString(typing, "a word\r")
		b.await(site, seeded, "grep -x 'a word' /run/typed")

		assert.ErrorContains(t, b.driver.AttachConsole(ctx, site, site.Hosts[seeded], strings.NewReader(""), io.Discard), "console session")

		leave()
		require.NoError(t, <-ended)
		require.NoError(t, typing.Close())
	})

	step("a revert restores memory, disk, links, power and time", func(t *testing.T) {
		data := site.Hosts[seeded].Interfaces[1]
		b.run(site, seeded, "echo replaced >/run/note")
		require.NoError(t, b.driver.Snapshot(ctx, site, "early"))
		b.run(site, seeded, "echo memory >/run/note; echo disk >/note; sync; date -s @1000000000")
		require.NoError(t, b.driver.Snapshot(ctx, site, "early"))
		assert.Len(t, strings.Fields(b.virsh("snapshot-list", "--name", b.domainName(site, seeded))), 1)

		b.run(site, seeded, "echo later >/run/note; echo later >/note; sync")
		for range 2 {
			require.NoError(t, b.driver.Link(ctx, site, site.Hosts[seeded], data, false))
			require.NoError(t, b.driver.Power(ctx, site, site.Hosts[baked], false))
		}
		assert.Equal(t, "0", carrier())
		require.NoError(t, b.driver.Snapshot(ctx, site, "broken"))

		before := time.Now().Unix()
		require.NoError(t, b.driver.Revert(ctx, site, "early"))
		assert.Equal(t, "memory\ndisk", b.run(site, seeded, "cat /run/note /note"))
		assert.Equal(t, "1", carrier())
		b.run(site, baked, "true")
		now, err := strconv.ParseInt(b.run(site, seeded, "date +%s"), 10, 64)
		require.NoError(t, err)
		assert.GreaterOrEqual(t, now, before)

		require.NoError(t, b.driver.Revert(ctx, site, "broken"))
		assert.Equal(t, "later\nlater", b.run(site, seeded, "cat /run/note /note"))
		assert.Equal(t, "0", carrier())
		assert.Equal(t, "shut off", state(baked))
		require.NoError(t, b.driver.Link(ctx, site, site.Hosts[seeded], data, true))
		assert.Equal(t, "1", carrier())
		b.await(site, seeded, "ping -c 1 198.19.2.1")

		for range 2 {
			require.NoError(t, b.driver.Drop(ctx, site, "early"))
			require.NoError(t, b.driver.Power(ctx, site, site.Hosts[baked], true))
		}
		assert.ErrorContains(t, b.driver.Revert(ctx, site, "early"), `no snapshot "early"`)
		b.await(site, baked, "true")
	})

	step("a snapshot that fails leaves the hosts running and the old one whole", func(t *testing.T) {
		// libvirt takes no snapshot of a domain with a writable raw disk.
		b.virsh("vol-create-as", "seatrial", "raw", "1M")
		b.virsh("attach-disk", b.domainName(site, baked), "/var/lib/libvirt/images/seatrial/raw", "vdz", "--live")
		old := b.virsh("snapshot-list", "--name", b.domainName(site, seeded))
		assert.ErrorContains(t, b.driver.Snapshot(ctx, site, "broken"), "baked: ")
		assert.Equal(t, []string{"running", "running"}, []string{state(seeded), state(baked)})
		assert.Equal(t, old, b.virsh("snapshot-list", "--name", b.domainName(site, seeded)))
		b.virsh("vol-delete", "--pool", "seatrial", "raw")
	})

	step("hosts that a killed snapshot left paused run on", func(t *testing.T) {
		b.virsh("suspend", b.domainName(site, seeded))
		require.NoError(t, b.driver.Alive(ctx, site))
		assert.Equal(t, "paused", state(seeded), "the user paused it")
		require.NoError(t, os.WriteFile(site.Dir+"/paused", nil, 0o600))
		require.NoError(t, b.driver.Alive(ctx, site))
		assert.Equal(t, "running", state(seeded))
	})

	step("another host key is refused", func(t *testing.T) {
		l, err := b.driver.openLab(site)
		require.NoError(t, err)
		_, other, err := newKey("ed25519")
		require.NoError(t, err)
		for host, v := range l.vms {
			require.FileExists(t, v.pinFile())
			require.NoError(t, v.pin(other))
			_, err = b.try(ctx, site, host, "true")
			assert.ErrorContains(t, err, "its host key is not the lab's")
		}
	})

	b.down(site)
	b.down(site)
	assert.ErrorContains(t, b.driver.Alive(ctx, site), "is gone")
}

func TestLibvirtStartsEveryKindOfDevice(t *testing.T) {
	b := newBench(t)
	site := b.site(fmt.Sprintf(`
networks: {admin: 198.19.1.0/24}
hosts:
  - name: pxe01.lab.invalid
    memory: 64
    wait: none
    boot: [network, cdrom, hd]
    libvirt: {cpu: qemu64}
    disks: [{size: 8, bus: scsi}, {size: 8, bus: sata}, {size: 8, bus: ide}, {image: %q, device: cdrom}, {image: %[1]q, size: 8}]
    interfaces: [{network: admin, model: e1000}, admin, {name: spare}]
`, blankImage(t, 1<<20)))
	b.up(site)
	name := b.domainName(site, 0)
	assert.Equal(t, "running", b.virsh("domstate", name))
	assert.Len(t, strings.Split(b.virsh("domblklist", name), "\n"), 6)
	assert.Len(t, strings.Split(b.virsh("domiflist", name), "\n"), 3)
	require.NoError(t, b.driver.Snapshot(t.Context(), site, "blank"))
	require.NoError(t, b.driver.Revert(t.Context(), site, "blank"))
	b.down(site)
}
