package libvirt

import (
	"cmp"
	"regexp"
	"slices"

	"libvirt.org/go/libvirtxml"

	"github.com/seatrial/seatrial/scenarios"
)

const (
	machinePC  = "pc"
	machineQ35 = "q35"

	// emulatedCPU is the oldest model with x86-64-v2, which RHEL 9 needs and QEMU's default lacks.
	emulatedCPU = "Nehalem"
)

// files is where a VM's files lie on its hypervisor. What it does not have is empty.
type files struct {
	kernel, initrd, seed, console string
	// disks follows [vm.disks].
	disks []string
	// qcow2Firmware asks for the UEFI firmware that allows snapshots.
	qcow2Firmware bool
	// plainFirmware asks for one without Secure Boot's code, which takes much of a small guest's memory.
	plainFirmware bool
}

func (v *vm) domainXML(at files) *libvirtxml.Domain {
	domain := &libvirtxml.Domain{
		Type: v.Libvirt.Virt, Name: v.lab.name(v.Name), UUID: uuidText(v.lab.uuid("domain", v.Name)),
		Metadata: &libvirtxml.DomainMetadata{XML: v.lab.mark()},
		Memory:   &libvirtxml.DomainMemory{Value: uint(v.Memory >> 10), Unit: "KiB"},
		VCPU:     &libvirtxml.DomainVCPU{Value: uint(v.CPUs)},
		CPU:      v.cpuXML(),
		OS:       v.osXML(at),
		Features: &libvirtxml.DomainFeatureList{ACPI: &libvirtxml.DomainFeature{}, APIC: &libvirtxml.DomainFeatureAPIC{}},
		Clock:    &libvirtxml.DomainClock{Offset: "utc"},
		Devices: &libvirtxml.DomainDeviceList{
			Controllers: []libvirtxml.DomainController{{Type: "usb", Model: "none"}},
			// The log is a volume, so that it can be read from afar. The pty is for `virsh console`.
			Serials: []libvirtxml.DomainSerial{{
				Source: &libvirtxml.DomainChardevSource{Pty: &libvirtxml.DomainChardevSourcePty{}},
				Log:    &libvirtxml.DomainChardevLog{File: at.console, Append: "on"},
			}},
			// Without it sshd waits for entropy.
			RNGs: []libvirtxml.DomainRNG{{
				Model: "virtio", Backend: &libvirtxml.DomainRNGBackend{Random: &libvirtxml.DomainRNGBackendRandom{Device: "/dev/urandom"}},
			}},
			MemBalloon: &libvirtxml.DomainMemBalloon{Model: "none"},
		},
	}
	if v.Hugepages {
		domain.MemoryBacking = &libvirtxml.DomainMemoryBacking{MemoryHugePages: &libvirtxml.DomainMemoryHugepages{}}
	}
	if v.Kernel == "" { // the GRUB of some cloud images resets a machine that has no screen
		domain.Devices.Videos = []libvirtxml.DomainVideo{{Model: libvirtxml.DomainVideoModel{Type: "vga"}}}
	}
	if slices.ContainsFunc(v.Interfaces, needsLinkSpeed) {
		domain.QEMUCommandline = &libvirtxml.DomainQEMUCommandline{Args: []libvirtxml.DomainQEMUCommandlineArg{
			{Value: "-global"}, {Value: "virtio-net-device.speed=10000"}, {Value: "-global"}, {Value: "virtio-net-device.duplex=full"},
		}}
	}
	for number := range v.cards() {
		domain.Devices.Interfaces = append(domain.Devices.Interfaces, v.interfaceXML(number))
	}
	v.addDisks(domain.Devices, at)
	return domain
}

// needsLinkSpeed holds for the bonds that take a card of unknown speed, as virtio's is, for dead.
func needsLinkSpeed(link scenarios.Interface) bool {
	return link.Bond != nil && slices.Contains([]string{"802.3ad", "balance-tlb", "balance-alb"}, link.Bond.Mode)
}

func (v *vm) cpuXML() *libvirtxml.DomainCPU {
	switch model := v.Libvirt.CPU; {
	case v.Libvirt.Virt == "qemu" && (model == "" || model == "host-passthrough"): // an emulator has no host CPU to pass
		return &libvirtxml.DomainCPU{Mode: "custom", Check: "none", Model: &libvirtxml.DomainCPUModel{Value: emulatedCPU}}
	case model == "" || model == "host-passthrough" || model == "host-model":
		return &libvirtxml.DomainCPU{Mode: cmp.Or(model, "host-passthrough")}
	default:
		return &libvirtxml.DomainCPU{Mode: "custom", Model: &libvirtxml.DomainCPUModel{Value: model}}
	}
}

// machineType is q35 for UEFI, since RHEL has firmware for no other. Only pc has an IDE bus.
func (v *vm) machineType() string {
	hasIDE := slices.ContainsFunc(v.Disks, func(disk scenarios.Disk) bool { return disk.Bus == "ide" })
	if isUEFI(v) && !hasIDE {
		return machineQ35
	}

	return machinePC
}

func (v *vm) cdromBus() string {
	if v.machineType() == machineQ35 {
		return "sata"
	}

	return "ide"
}

func (v *vm) osXML(at files) *libvirtxml.DomainOS {
	system := &libvirtxml.DomainOS{
		Type:   &libvirtxml.DomainOSType{Type: "hvm", Arch: "x86_64", Machine: v.machineType()},
		Kernel: at.kernel, Initrd: at.initrd, Cmdline: v.Cmdline,
	}
	if v.Kernel != "" && v.Cmdline == "" {
		if system.Cmdline = "console=ttyS0"; v.Image != "" {
			system.Cmdline += " root=/dev/vda rw"
		}
	}
	for _, device := range v.Boot {
		system.BootDevices = append(system.BootDevices, libvirtxml.DomainBootDevice{Dev: device})
	}
	if v.Firmware == "uefi" {
		system.Firmware = "efi"
		system.FirmwareInfo = &libvirtxml.DomainOSFirmwareInfo{Features: []libvirtxml.DomainOSFirmwareFeature{{Name: "enrolled-keys", Enabled: "no"}}}
		if at.plainFirmware {
			system.FirmwareInfo.Features = append(system.FirmwareInfo.Features, libvirtxml.DomainOSFirmwareFeature{Name: "secure-boot", Enabled: "no"})
		}
		if at.qcow2Firmware {
			system.Loader = &libvirtxml.DomainLoader{Format: "qcow2"}
		}
	}
	return system
}

var notInSerial = regexp.MustCompile(`[^A-Za-z0-9_.+-]`)

func (v *vm) addDisks(devices *libvirtxml.DomainDeviceList, at files) {
	counts := map[string]int{}
	add := func(path, device, bus, serial string, readOnly bool) {
		prefix := cmp.Or(map[string]string{"virtio": "vd", "ide": "hd"}[bus], "sd")
		disk := libvirtxml.DomainDisk{
			Device: device, Serial: notInSerial.ReplaceAllString(serial, "_"),
			Driver: &libvirtxml.DomainDiskDriver{Name: "qemu", Type: "qcow2", Discard: "unmap"},
			Source: &libvirtxml.DomainDiskSource{File: &libvirtxml.DomainDiskSourceFile{File: path}},
			Target: &libvirtxml.DomainDiskTarget{Dev: prefix + letters(counts[prefix]), Bus: bus},
		}
		if readOnly { // a snapshot leaves such a disk out, so it may be raw
			disk.ReadOnly, disk.Driver = &libvirtxml.DomainDiskReadOnly{}, &libvirtxml.DomainDiskDriver{Name: "qemu", Type: "raw"}
		}
		counts[prefix]++
		devices.Disks = append(devices.Disks, disk)
	}
	scsi := false
	for number, disk := range v.disks() {
		if scsi = scsi || disk.Bus == "scsi"; disk.Device == "cdrom" {
			add(at.disks[number], "cdrom", cmp.Or(disk.Bus, v.cdromBus()), "", true)
		} else {
			add(at.disks[number], "disk", cmp.Or(disk.Bus, "virtio"), disk.Name, false)
		}
	}
	if at.seed != "" { // not a CD-ROM, for which cloud kernels lack the driver
		add(at.seed, "disk", "virtio", "cidata", true)
	}
	if scsi {
		devices.Controllers = append(devices.Controllers, libvirtxml.DomainController{Type: "scsi", Model: "virtio-scsi"})
	}
}

// letters counts a, b, … z, aa.
func letters(number int) string {
	if number < 26 {
		return string(rune('a' + number))
	}
	return letters(number/26-1) + letters(number%26)
}
