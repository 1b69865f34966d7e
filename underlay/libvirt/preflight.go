package libvirt

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/seatrial/seatrial/internal/suggest"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay/libvirt/internal/hypervisor"
)

// The PCI bus has 32 slots, and disks need some.
const mostInterfaces = 20

// problems gathers all that is wrong, each thing once.
type problems []error

func (p *problems) add(err error) {
	if err != nil && !slices.ContainsFunc(*p, func(other error) bool { return other.Error() == err.Error() }) {
		*p = append(*p, err)
	}
}

func (p *problems) addf(format string, args ...any) { p.add(fmt.Errorf(format, args...)) }

// checkLayout finds what no hypervisor could do.
func (l *lab) checkLayout(found *problems) {
	home := map[string]string{}
	for _, uri := range l.uris() {
		for _, network := range l.ownNetworksOn(uri) {
			if other, ok := home[network.Name]; ok {
				found.addf("network %s has VMs on %s and on %s; only an existing bridge or device can join hypervisors", network.Name, other, uri)
			}
			home[network.Name] = uri
		}
	}
	for _, v := range l.vms {
		if len(v.cards()) > mostInterfaces {
			found.addf("%s: expected at most %d network cards, found %d", v.Name, mostInterfaces, len(v.cards()))
		}
		if !v.CloudInit.Off() || v.Wait == "none" {
			continue
		}
		if _, err := v.ownKey(); err != nil {
			found.add(v.blame(err))
		} else if v.SSH.Key == "" && v.SSH.Password == "" {
			found.addf("%s: without cloud-init the lab cannot put its key in; give the image's ssh.key or ssh.password", v.Name)
		}
	}
}

// checkHypervisor finds what a hypervisor lacks for its VMs, and settles their virt.
func (s *session) checkHypervisor(ctx context.Context, conn *hypervisor.Conn, found *problems) {
	uri := conn.URI.String()
	vms := s.vmsOn(uri)
	var own problems
	own.add(checkVirt(conn, vms))
	own.add(checkMemory(conn, vms))
	own.add(checkNetworks(ctx, conn, s.networksOn(uri)))
	own.add(checkFirmware(conn, vms))
	for _, err := range own {
		found.addf("%s: %w", uri, err)
	}
}

func isUEFI(v *vm) bool { return v.Firmware == "uefi" }

func checkFirmware(conn *hypervisor.Conn, vms []*vm) error {
	checked := map[string]bool{}

	for _, v := range vms {
		machine := v.machineType()
		if !isUEFI(v) || checked[machine] {
			continue
		}
		checked[machine] = true

		uefi, err := conn.UEFI(machine)
		switch {
		case err != nil:
			return err
		case uefi.Present:
		case machine == machinePC:
			return fmt.Errorf("%s needs UEFI firmware for the machine type pc, since it has an IDE disk, and there is none; use `bus: sata`, or install OVMF", v.Name)
		default:
			return fmt.Errorf("%s needs UEFI firmware, and there is none; install OVMF", v.Name)
		}
	}

	return nil
}

func checkVirt(conn *hypervisor.Conn, vms []*vm) error {
	virts, err := conn.Virts()
	if err != nil {
		return err
	} else if len(virts) == 0 {
		return errors.New("it cannot run x86-64 guests; install QEMU")
	}
	for _, v := range vms {
		switch hasKVM := slices.Contains(virts, "kvm"); {
		case v.Libvirt.Virt == "kvm" && !hasKVM:
			return fmt.Errorf("%s asks for virt: kvm, which it lacks; `virt: qemu` emulates", v.Name)
		case v.Libvirt.Virt == "" && hasKVM:
			v.Libvirt.Virt = "kvm"
		case v.Libvirt.Virt == "":
			v.Libvirt.Virt = "qemu"
		}
	}
	return nil
}

func (v *vm) overcommits() bool { return v.Libvirt.Overcommit != nil && *v.Libvirt.Overcommit }

func checkMemory(conn *hypervisor.Conn, vms []*vm) error {
	var plain, huge int64
	for _, v := range vms {
		if v.Hugepages {
			huge += v.Memory
		} else if !v.overcommits() {
			plain += v.Memory
		}
	}
	free, err := conn.FreeMemory()
	if err == nil && plain > free {
		err = fmt.Errorf("too little memory: the VMs need %s, and %s is free; `libvirt: {overcommit: true}` starts them anyway", size(plain), size(free))
	}
	if huge > 0 {
		if free := conn.FreeHugepages(); huge > free {
			err = errors.Join(err, fmt.Errorf("too few huge pages: the VMs need %s, and %s is free", size(huge), size(free)))
		}
	}
	return err
}

func checkNetworks(ctx context.Context, conn *hypervisor.Conn, networks []scenarios.Network) error {
	subnets, err := conn.Subnets(ctx)
	if err != nil {
		return err
	}
	var found problems
	for _, network := range networks {
		if network.Exists() {
			devices, err := conn.Devices(ctx)
			if device := network.Bridge + network.Device; err == nil && len(devices) > 0 && !slices.Contains(devices, device) {
				err = fmt.Errorf("network %s: there is no interface %s%s", network.Name, device, suggest.Hint(device, devices))
			}
			found.add(err)
		} else if at := slices.IndexFunc(subnets, func(other hypervisor.Subnet) bool { return !other.Idle && other.Overlaps(network.CIDR) }); at >= 0 {
			found.addf("network %s (%s) clashes with %s (%s); give it another cidr, or a pool with room", network.Name, network.CIDR, subnets[at].Holder, subnets[at].Prefix)
		}
	}
	return errors.Join(found...)
}

func size(bytes int64) string {
	if bytes < 1<<30 {
		return fmt.Sprintf("%d MiB", (bytes+1<<20-1)>>20)
	}
	return fmt.Sprintf("%.1f GiB", float64(bytes)/(1<<30))
}
