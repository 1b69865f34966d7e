package libvirt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/tail"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
	"github.com/seatrial/seatrial/underlay/libvirt/internal/hypervisor"
)

const consoleLines = 15

// Console implements [underlay.Consoler].
func (d *driver) Console(ctx context.Context, site underlay.Site, host scenarios.Host, to io.Writer) error {
	err := d.onLab(ctx, site, briefCall, func(_ context.Context, s *session) error {
		v, err := s.vm(host.Name)
		if err != nil {
			return err
		}
		return v.blame(s.console(v, to))
	})
	if errors.Is(err, errNoRecord) {
		return nil // it has printed nothing
	}
	return err
}

func (s *session) console(v *vm, to io.Writer) error {
	conn, err := s.conn(v.Libvirt.URI)
	if err != nil {
		return err
	}
	pool, err := conn.LabPool(s.id)
	if errors.Is(err, hypervisor.ErrNoPool) { // an earlier seatrial kept the log beside the disks
		pool, err = conn.Pool(v.Libvirt.Pool)
	}
	if err != nil {
		return err
	}
	for _, name := range v.consoleVolumes() {
		if err := pool.Download(name, to); err != nil {
			return err
		}
	}
	return nil
}

// consoleTail returns the last lines that hold any text.
func (s *session) consoleTail(v *vm) (string, error) {
	end := tail.New(16 << 10)
	err := s.console(v, end)
	lines := slices.DeleteFunc(strings.Split(plain.Text(end.String()), "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
	return strings.Join(lines[max(0, len(lines)-consoleLines):], "\n"), err
}

// explainBoot adds the console's last lines and the likely cause.
func (v *vm) explainBoot(failure error, console string) error {
	var notes []string
	if strings.Contains(failure.Error(), errOtherHostKey.Error()) {
		notes = append(notes, "It has not used its seed. An image without cloud-init needs its own ssh.key or ssh.password.")
	}
	switch network := v.loginNetwork(); {
	case network.Mode == scenarios.ModePhysical:
		notes = append(notes, fmt.Sprintf("A hypervisor cannot reach its own VMs over %s. Use a bridge, ssh.jump, or a first interface on a network of the lab.", network.Device))
	case v.CloudInit.Off() && !network.HasDHCP():
		notes = append(notes, fmt.Sprintf("It has no cloud-init and network %s has no DHCP, so the image itself must set %s.", network.Name, v.Address))
	}
	switch {
	case console != "":
		notes = append(notes, "Its console ends with:\n  "+strings.ReplaceAll(console, "\n", "\n  "))
	case v.Libvirt.Virt == "kvm":
		notes = append(notes, "Its console is silent. KVM can be offered and yet not work, above all inside another VM: try `libvirt: {virt: qemu}`.")
	default:
		notes = append(notes, "Its console is silent. Does the image boot with this firmware, and with console=ttyS0?")
	}
	return fmt.Errorf("%w\n%s", v.blame(failure), strings.Join(notes, "\n"))
}
