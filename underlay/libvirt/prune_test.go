package libvirt

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPruneRemovesOnlyUnusedImages(t *testing.T) {
	b := newBench(t)
	user := b.CLI(t)
	assert.Equal(t, "Removed 0 images, 0.0 MiB in all.\n", user.Expect(0, "lab", "prune").Stdout)

	site := b.site(fmt.Sprintf(`
networks: {admin: 198.19.1.0/24}
hosts: [{name: node, image: %q, disks: [{image: %q, device: cdrom}, {image: %q}], cpus: 1, memory: 32, wait: none}]`,
		blankImage(t, 1<<20), blankImage(t, 1<<20), blankImage(t, 1<<20)))
	b.up(site)

	images := func() []string {
		return slices.DeleteFunc(holdings(t, b.Daemon), func(name string) bool {
			return !strings.HasPrefix(name, "seatrial-image-") || strings.HasSuffix(name, ".ok")
		})
	}
	all := images()
	require.Len(t, all, 3)

	// Without its domain and disks the lab is as one that is still starting: only its claims show what it needs.
	b.virsh("destroy", b.domainName(site, 0))
	b.virsh("undefine", b.domainName(site, 0))
	for _, disk := range regexp.MustCompile(`\S+-disk\d\.qcow2`).FindAllString(strings.Join(holdings(t, b.Daemon), " "), -1) {
		b.virsh("vol-delete", "--pool", "seatrial", disk)
	}
	assert.Contains(t, user.Expect(0, "lab", "prune").Stdout, "Removed 0 images")
	b.down(site)

	// These have no claims, like the labs of an earlier seatrial.
	const pool = "/var/lib/libvirt/images/seatrial/"
	stopped := filepath.Join(t.TempDir(), "stranger.xml")
	require.NoError(t, os.WriteFile(stopped, fmt.Appendf(nil,
		`<domain type="qemu"><name>stranger</name><memory>32768</memory><os><type>hvm</type><kernel>%s</kernel></os></domain>`, pool+all[0]), 0o600))
	b.virsh("define", stopped)
	b.virsh("vol-create-as", "seatrial", "clone", "1M", "--format", "qcow2", "--backing-vol", all[1], "--backing-vol-format", "raw")

	listed := user.Expect(0, "lab", "prune", "--dry-run").Stdout
	assert.Regexp(t, `^`+pool+all[2]+` \(.*\)\nWould remove 1 image`, listed)
	assert.ElementsMatch(t, all, images())

	assert.Contains(t, user.Expect(0, "lab", "prune", b.URI).Stdout, "Removed 1 image")
	assert.ElementsMatch(t, all[:2], images())

	b.virsh("undefine", "stranger")
	b.virsh("vol-delete", "--pool", "seatrial", "clone")
	user.Expect(0, "lab", "prune")
	assert.Empty(t, holdings(t, b.Daemon))

	user.Expect(2, "lab", "prune", "xen:///system")
	user.Expect(3, "lab", "prune", "qemu:///system?socket="+b.Dir+"/absent")
}
