package libvirt

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/guests"
	"github.com/seatrial/seatrial/fixtures/libvirtd"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
	"github.com/seatrial/seatrial/underlay/internal/probe"
)

// siteOf loads an underlay of VMs.
func siteOf(t *testing.T, text string, options scenarios.Options) underlay.Site {
	t.Helper()
	dir := t.TempDir()
	path := filepath.Join(dir, "underlay.yaml")
	require.NoError(t, os.WriteFile(path, []byte("driver: libvirt\n"+text), 0o600))
	options.Problems, options.Secrets = &diag.List{}, &mask.Set{}
	loaded := scenarios.Load([]string{path}, options)
	require.Zero(t, options.Problems.Count(diag.Error), options.Problems.Error())
	return underlay.Site{
		Lab: "trial", Dir: dir, KnownHosts: filepath.Join(dir, "known_hosts"),
		Networks: loaded.Underlay.Networks, Hosts: loaded.Underlay.Hosts, Progress: func(string, int64, int64) {},
		Warn: func(message string) { t.Error("warning:", message) },
	}
}

// bench is a private hypervisor, and a driver that reaches its guests and no others.
type bench struct {
	*libvirtd.Daemon
	driver *driver
	t      *testing.T
}

func newBench(t *testing.T) *bench {
	t.Helper()
	b := &bench{Daemon: libvirtd.New(t), driver: New().(*driver), t: t}
	b.driver.dial = b.DialContext
	return b
}

// on returns the line that puts an underlay on a hypervisor.
func on(uri string) string { return fmt.Sprintf("libvirt: {uri: %q, virt: qemu}\n", uri) }

// booting returns the defaults that boot a guest's kernel directly.
func booting(guest guests.Guest) string {
	return fmt.Sprintf("defaults: {image: %q, kernel: %q, initrd: %q, cmdline: %q, cpus: 1, memory: %d}\n",
		guest.Image, guest.Kernel, guest.Initrd, guest.Cmdline, guest.MemoryMiB)
}

func (b *bench) site(text string) underlay.Site {
	b.t.Helper()
	return siteOf(b.t, on(b.URI)+text, scenarios.Options{})
}

func (b *bench) up(site underlay.Site) {
	b.t.Helper()
	require.NoError(b.t, b.driver.Up(b.t.Context(), site))
}

// down removes a lab, and expects only the shared images to stay on the hypervisor.
func (b *bench) down(site underlay.Site) {
	b.t.Helper()
	require.NoError(b.t, b.driver.Down(b.t.Context(), site))
	assert.Empty(b.t, withoutSealedImages(holdings(b.t, b.Daemon)))
}

// try runs a command over a new login.
func (b *bench) try(ctx context.Context, site underlay.Site, host int, command string) (string, error) {
	transport, err := b.driver.Connect(site, site.Hosts[host])
	if err != nil {
		return "", err
	}
	defer transport.Close()
	output, err := probe.Output(ctx, transport, command, "")
	return strings.TrimSpace(output), err
}

func (b *bench) run(site underlay.Site, host int, command string) string {
	b.t.Helper()
	output, err := b.try(b.t.Context(), site, host, command)
	require.NoError(b.t, err, command)
	return output
}

// await is run for a command that may fail for a while, or a host that is booting.
func (b *bench) await(site underlay.Site, host int, command string) (output string) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.t.Context(), 5*time.Minute)
	defer cancel()
	require.NoError(b.t, wait.Until(ctx, time.Second, func() (err error) {
		output, err = b.try(ctx, site, host, command)
		return err
	}), command)
	return output
}

func (b *bench) virsh(args ...string) string {
	b.t.Helper()
	output, err := b.Virsh(b.t.Context(), args...)
	require.NoError(b.t, err)
	return output
}

func (b *bench) domainName(site underlay.Site, host int) string {
	b.t.Helper()
	l, err := b.driver.openLab(site)
	require.NoError(b.t, err)
	return l.name(site.Hosts[host].Name)
}

// holdings lists a hypervisor's domains, networks, bridges, labs' pools, volumes, snapshots and UEFI variables, as virsh and the disk have them.
func holdings(t *testing.T, daemon *libvirtd.Daemon) []string {
	t.Helper()
	output, err := daemon.Run(t.Context(), "sh", "-ec", `virsh -q 'list --all --name; net-list --all --name'
		ls /sys/class/net | grep -vx lo || true
		virsh -q pool-list --all --name | grep seatrial- || true
		cd /var/lib/libvirt
		ls | grep seatrial- || true
		for dir in images qemu/snapshot qemu/nvram; do [ ! -d $dir ] || find $dir -type f -printf '%f\n'; done`)
	require.NoError(t, err)
	return strings.Fields(output)
}

func withoutSealedImages(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return strings.HasPrefix(name, "seatrial-image-") &&
			slices.ContainsFunc(names, func(seal string) bool { return strings.HasPrefix(seal, name) && strings.HasSuffix(seal, ".ok") })
	})
}

// heard keeps the last report of each piece of work.
type heard struct {
	mu   sync.Mutex
	last map[string][2]int64
}

func listen(site *underlay.Site) *heard {
	h := &heard{last: map[string][2]int64{}}
	site.Progress = func(what string, done, total int64) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.last[what] = [2]int64{done, total}
	}
	return h
}
