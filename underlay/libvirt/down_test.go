package libvirt

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// changes names libvirt's procedures that create something.
var changes = map[uint32]string{
	41: "define network", 39: "start network", 77: "define pool", 78: "start pool",
	93: "create volume", 208: "upload", 11: "define domain", 9: "start domain",
}

// trap relays to libvirtd. It passes the nth change on, and springs before the answer can arrive.
type trap struct {
	socket string
	left   atomic.Int32
	sprung chan string
}

func newTrap(t *testing.T, daemon string) *trap {
	tr := &trap{socket: filepath.Join(filepath.Dir(daemon), "trap"), sprung: make(chan string, 1)}
	listener, err := net.Listen("unix", tr.socket)
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go tr.relay(client, daemon)
		}
	}()
	return tr
}

func (tr *trap) relay(client net.Conn, daemon string) {
	defer client.Close()
	server, err := net.Dial("unix", daemon)
	if err != nil {
		return
	}
	defer server.Close()
	go func() { _, _ = io.Copy(client, server) }()
	for {
		header := make([]byte, 28) // length, program, version, procedure, type, serial, status
		if _, err := io.ReadFull(client, header); err != nil {
			return
		}
		_, _ = server.Write(header)
		_, _ = io.CopyN(server, client, int64(binary.BigEndian.Uint32(header))-28)
		change, isCall := changes[binary.BigEndian.Uint32(header[12:])], binary.BigEndian.Uint32(header[16:]) == 0
		if change != "" && isCall && tr.left.Add(-1) == 0 {
			tr.sprung <- change
			_, _ = io.Copy(io.Discard, client) // nothing more gets through
			return
		}
	}
}

func blankImage(t *testing.T, size int64) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "blank.img")
	require.NoError(t, os.WriteFile(path, nil, 0o600))
	require.NoError(t, os.Truncate(path, size))
	return path
}

func TestDownAfterKillAtEachStage(t *testing.T) {
	b := newBench(t)
	tr, user := newTrap(t, b.Socket), b.CLI(t)
	// The guest never boots, so the last stage is the wait for it.
	user.Write("doomed.yaml", "driver: libvirt\n"+on("qemu:///system?socket="+tr.socket)+fmt.Sprintf(`
networks: {admin: {cidr: 198.19.1.0/24, mode: isolated}}
hosts: [{name: node, image: %q, cpus: 1, memory: 32}]`, blankImage(t, 1<<20)))

	b.virsh("pool-define-as", "seatrial", "dir", "--target", "/var/lib/libvirt/images/seatrial")
	b.virsh("pool-start", "--build", "seatrial")

	var stages []string
	for n := int32(1); !slices.Contains(stages, "start domain"); n++ {
		tr.left.Store(n)
		up := user.Start(user.Command("lab", "up", "doomed.yaml"))
		ended := make(chan string, 1)
		go func() { ended <- up.End().String() }()
		select {
		case stage := <-tr.sprung:
			stages = append(stages, stage)
		case output := <-ended:
			require.FailNow(t, "bring-up ended by itself", output)
		}
		require.NoError(t, up.Process.Kill())
		<-ended
		user.Expect(0, "lab", "down", "doomed")
		left := holdings(t, b.Daemon)
		require.Empty(t, withoutSealedImages(left), "after %q", stages)
		for _, image := range left { // so that each round goes through the same stages
			b.virsh("vol-delete", "--pool", "seatrial", image)
		}
	}
	assert.Equal(t, []string{
		"define network", "start network", "define pool", "start pool", "create volume", "create volume", "upload", "create volume",
		"create volume", "create volume", "upload", "create volume", "define domain", "start domain",
	}, stages)
}

func TestDownSparesLookalikes(t *testing.T) {
	b := newBench(t)
	site := b.site(fmt.Sprintf(`
networks: {admin: 198.19.1.0/24}
hosts: [{name: "node[1-2]", image: %q, cpus: 1, memory: 32, wait: none}]`, blankImage(t, 1<<20)))
	b.up(site)
	require.NoError(t, b.driver.Snapshot(t.Context(), site, "kept"))
	l, err := b.driver.openLab(site)
	require.NoError(t, err)
	define := func(verb, text string) {
		path := filepath.Join(t.TempDir(), "stranger.xml")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		b.virsh(verb, path)
	}
	const domain = `<domain type="qemu"><name>%s</name>%s<memory>32768</memory><os><type>hvm</type></os></domain>`
	// One is a clone, with our mark. The other has taken the name and the UUID of a domain of ours.
	clone, usurper, volume, network := l.name("node1")+"-clone", l.name("node2"), l.vms[0].diskVolume(0)+"-clone", l.name("admin")+"2"
	define("define", fmt.Sprintf(domain, clone, "<metadata>"+l.mark()+"</metadata>"))
	b.virsh("destroy", usurper)
	b.virsh("undefine", "--snapshots-metadata", usurper)
	define("define", fmt.Sprintf(domain, usurper, "<uuid>"+uuidText(l.uuid("domain", "node2"))+"</uuid>"))
	define("net-define", "<network><name>"+network+"</name></network>")
	b.virsh("vol-create-as", "seatrial", volume, "1M")

	assert.ErrorContains(t, b.driver.Power(t.Context(), site, site.Hosts[1], true), "node2: its domain is gone")
	t.Setenv("LIBVIRT_DEFAULT_URI", "qemu:///system?socket="+b.Dir+"/elsewhere")
	for i := range site.Hosts {
		site.Hosts[i].Libvirt.URI = "" // as if it had come from the variable
	}
	require.NoError(t, b.driver.Down(t.Context(), site))
	left := withoutSealedImages(holdings(t, b.Daemon))
	assert.ElementsMatch(t, []string{clone, usurper, network, volume}, left, strings.Join(left, " "))
}

func TestALabWithItsSerialLogBesideItsDisks(t *testing.T) {
	b := newBench(t)
	site := b.site(fmt.Sprintf(`
networks: {admin: 198.19.1.0/24}
hosts: [{name: node, image: %q, cpus: 1, memory: 32, wait: none}]`, blankImage(t, 1<<20)))
	b.up(site)

	// This is how an earlier seatrial left a lab.
	l, err := b.driver.openLab(site)
	require.NoError(t, err)
	b.virsh("pool-destroy", "seatrial-"+l.id)
	b.virsh("pool-undefine", "seatrial-"+l.id)
	require.NoError(t, os.RemoveAll(filepath.Join(b.Dir, "lib", "seatrial-"+l.id)))
	require.NoError(t, os.WriteFile(filepath.Join(b.Dir, "lib/images/seatrial", l.vms[0].volume("console.log")), []byte("old words"), 0o600))

	var console strings.Builder
	require.NoError(t, b.driver.Alive(t.Context(), site))
	require.NoError(t, b.driver.Console(t.Context(), site, site.Hosts[0], &console))
	assert.Equal(t, "old words", console.String())

	b.down(site)
}
