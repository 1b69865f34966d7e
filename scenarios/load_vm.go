package scenarios

import (
	"cmp"
	"slices"
)

const (
	defaultCPUs   = 2
	defaultMemory = 2 << 30
)

func (h Host) isVM() bool { return h.DriverTraits().Virtual }

// over fills what l leaves empty from under.
func (l Libvirt) over(under Libvirt) Libvirt {
	if l.Overcommit != nil {
		l.Overcommit = new(*l.Overcommit) // a host's own value is decoded into it
	}
	return Libvirt{
		URI: cmp.Or(l.URI, under.URI), Pool: cmp.Or(l.Pool, under.Pool), Virt: cmp.Or(l.Virt, under.Virt), CPU: cmp.Or(l.CPU, under.CPU),
		Images: cmp.Or(l.Images, under.Images), Overcommit: cmp.Or(l.Overcommit, under.Overcommit),
	}
}

// reviewVM gives a VM its defaults, and reports what cannot boot.
func reviewVM(r *HostReview) {
	host := r.Host
	host.CPUs = cmp.Or(host.CPUs, defaultCPUs)
	host.Memory = cmp.Or(host.Memory, defaultMemory)

	if host.Kernel == "" && (host.Initrd != "" || host.Cmdline != "") {
		r.Errorf("", "initrd and cmdline need a kernel")
	}

	if host.CloudInit.UserData != "" && host.CloudInit.UserDataFile != "" {
		r.Errorf("", "expected user_data or user_data_file, found both")
	}

	for i, disk := range host.Disks {
		switch {
		case disk.Device == "cdrom" && (disk.Image == "" || disk.Bus == "virtio"):
			r.Errorf("", "disk %d: a CD-ROM needs an image, and a bus other than virtio", i+1)
		case disk.Image == "" && disk.Size == 0:
			r.Errorf("", "disk %d needs a size or an image", i+1)
		}
	}

	bootsFromElsewhere := slices.Contains(host.Boot, "network") || slices.Contains(host.Boot, "cdrom")
	if host.Image == "" && host.Kernel == "" && !bootsFromElsewhere {
		// Such a file is still sound for another driver, and for `plan`.
		r.CannotRun("", "a VM needs an image or a kernel to boot")
	}
}
