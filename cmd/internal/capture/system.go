package capture

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/scenarios"
)

// systemOf reads the lines of os-release or lsb-release.
func systemOf(lines []string) string {
	values := map[string]string{}

	for _, line := range lines {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		values[key] = strings.Trim(value, `"'`)
	}

	return systemName(cmp.Or(values["ID"], values["DISTRIB_ID"]) + " " + cmp.Or(values["VERSION_ID"], values["DISTRIB_RELEASE"]))
}

// memoryOf reads meminfo. It prefers what the kernel has mapped, since MemTotal leaves out the kernel's own.
func memoryOf(lines []string) int64 {
	var total, mapped int64

	for _, line := range lines {
		var key string
		var kib int64

		if _, err := fmt.Sscan(line, &key, &kib); err == nil && key == "MemTotal:" {
			total = kib << 10
		} else if err == nil && strings.HasPrefix(key, "DirectMap") {
			mapped += kib << 10
		}
	}

	// In a container it can be the machine's, and some kernels count a large page that is partly there.
	if mostKept := min(total, total/8+256<<20); mapped > total && mapped < total+mostKept {
		total = mapped
	}

	return installed(total)
}

// sectorSize is the kernel's unit for sizes, whatever the disk's own is.
const sectorSize = 512

// disk is a block device that is no partition.
type disk struct {
	name                        string
	size                        int64
	system, removable, unusable bool
}

var notADisk = regexp.MustCompile(`^(loop|ram|zram|dm-|md|sr|fd|nbd|rbd|drbd|bcache|zd)\d`)

func (m *machine) setDisks(disks []disk) {
	m.disksKnown = len(disks) > 0

	slices.SortStableFunc(disks, func(a, b disk) int { return cmp.Or(len(a.name)-len(b.name), cmp.Compare(a.name, b.name)) })

	for _, d := range disks {
		switch {
		case d.size <= 0 || d.size >= 1<<51 || notADisk.MatchString(d.name) || d.unusable:
		case d.system && m.Disk == 0:
			m.Disk = d.size
		case !d.removable:
			m.Disks = append(m.Disks, scenarios.Disk{Size: d.size})
		}
	}

	if m.Disk == 0 && len(m.Disks) > 0 {
		m.notes = append(m.notes, note("the system disk is not known, so all disks are listed as further ones"))
	}
}

var roundedSize = regexp.MustCompile(`^(\d+(?:[.,]\d+)?)([BKMGTP]?)$`)

// sizeOf reads a size as lsblk and qemu-img write it, such as 447.1G. It returns 0 for any other text.
func sizeOf(text string) int64 {
	match := roundedSize.FindStringSubmatch(text)
	if match == nil {
		return 0
	}

	amount, _ := strconv.ParseFloat(strings.Replace(match[1], ",", ".", 1), 64)
	unit := int64(1) << (10 * strings.Index("BKMGTP", match[2]))

	return int64(min(amount*float64(unit), 1<<62))
}
