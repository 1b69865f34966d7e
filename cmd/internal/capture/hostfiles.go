package capture

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"path"
	"regexp"
	"slices"
	"strings"
)

// hostFile makes a parser of a reader of one host's file. The host's names go into its aliases, since they name its whole folder.
func hostFile(read func(m *machine, file, text string) error) func(file, text string) (Source, error) {
	return func(file, text string) (Source, error) {
		m := &machine{}
		if err := read(m, file, text); err != nil {
			return Source{}, fmt.Errorf("%s: %w", file, err)
		}

		return Source{machines: []*machine{m}}, nil
	}
}

// expect returns an error unless what a file was read for was found.
func expect(found bool, what string) error {
	if found {
		return nil
	}

	return errors.New("expected " + what)
}

func (m *machine) addAlias(name string) {
	if name != "" && !isLocalhost(name) {
		m.aliases = append(m.aliases, name)
	}
}

var (
	lonelyName     = regexp.MustCompile(`\A(?:\s*#.*\n)*\s*(\w[\w.-]*)\s*\z`)
	unameLine      = regexp.MustCompile(`(?m)^\s*Linux\s+(\S+)\s+(\d\S+)`)
	processorLine  = regexp.MustCompile(`(?m)^processor\s*:`)
	onlineCPUsLine = regexp.MustCompile(`(?m)^On-line CPU\(s\) list:\s*(\S+)`)
	totalLine      = regexp.MustCompile(`(?m)^Mem:\s+(\d+)\s`)
)

func readHostname(m *machine, _, text string) error {
	match := lonelyName.FindStringSubmatch(text)
	if match != nil {
		m.addAlias(match[1])
	}

	return expect(match != nil, "a host's name")
}

func readUname(m *machine, _, text string) error {
	match := unameLine.FindStringSubmatch(text)
	if match != nil {
		m.addAlias(match[1])
		m.setVersion("kernel", match[2])
	}

	return expect(match != nil, "the output of `uname -a`")
}

func readRelease(m *machine, _, text string) error {
	m.OS = systemOf(strings.Split(text, "\n"))

	return expect(m.OS != "", "the ID of a system")
}

func readCPUInfo(m *machine, _, text string) error {
	m.CPUs = len(processorLine.FindAllStringIndex(text, -1))

	return expect(m.CPUs > 0, "a processor")
}

// readLscpu counts the CPUs that are on line, as cpuinfo does.
func readLscpu(m *machine, _, text string) error {
	match := onlineCPUsLine.FindStringSubmatch(text)
	if match == nil {
		return expect(false, "the output of lscpu")
	}

	for span := range strings.SplitSeq(match[1], ",") {
		m.CPUs++

		if first, last, isRange := strings.Cut(span, "-"); isRange {
			m.CPUs += number(last) - number(first)
		}
	}

	return nil
}

func readMeminfo(m *machine, _, text string) error {
	m.Memory = memoryOf(strings.Split(text, "\n"))

	return expect(m.Memory > 0, "MemTotal")
}

// readFree is only for a sosreport's, since the output does not name its unit.
func readFree(m *machine, _, text string) error {
	match := totalLine.FindStringSubmatch(text)
	if match != nil {
		m.Memory = installed(int64(number(match[1])) << 10)
	}

	return expect(match != nil, "the output of free")
}

// readLsblk takes the plain tree, in which each disk is followed by all that lies on it.
func readLsblk(m *machine, _, text string) error {
	const name, removable, size, readOnly, kind = 0, 2, 3, 4, 5

	heading, rows, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if !strings.HasPrefix(strings.Join(strings.Fields(heading), " "), "NAME MAJ:MIN RM SIZE RO TYPE") {
		return expect(false, "the output of lsblk without options")
	}

	var disks []disk

	for row := range strings.Lines(rows) {
		cells := strings.Fields(row)

		if len(cells) > kind && cells[kind] == "disk" && wordStart.MatchString(row) {
			disks = append(disks, disk{name: cells[name], size: sizeOf(cells[size]), removable: cells[removable] == "1", unusable: cells[readOnly] == "1"})
		}

		if len(disks) > 0 && slices.Contains(cells, "/") {
			disks[len(disks)-1].system = true
		}
	}

	m.setDisks(disks)

	return nil
}

var wordStart = regexp.MustCompile(`^\w`)

// bondingModes holds how /proc/net/bonding words each of bondModes.
var bondingModes = []string{"(round-robin)", "(active-backup)", "(xor)", "(broadcast)", "802.3ad", "transmit load", "adaptive load"}

func readBonding(m *machine, file, text string) error {
	s := newStack()
	bond := s.device(path.Base(file))

	var member *device

	for line := range strings.Lines(text) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), ": "); {
		case key == "Bonding Mode":
			mode := slices.IndexFunc(bondingModes, func(words string) bool { return strings.Contains(value, words) })
			bond.makeBond(fmt.Sprint(mode))
		case key == "Slave Interface":
			member = s.device(value)
			member.master = bond.Name
		case key == "Permanent HW addr" && member != nil:
			member.setMAC("", value)
		}
	}

	m.setStack(s)

	return expect(bond.Bond != nil, "a bond's mode")
}

func readVLANs(m *machine, _, text string) error {
	s := newStack()

	for line := range strings.Lines(text) {
		if row := vlanRow.FindStringSubmatch(strings.TrimSpace(line)); row != nil {
			s.device(row[3])
			s.device(row[1]).makeVLAN(number(row[2]), row[3])
			s.device(row[1]).detailed = true
		}
	}

	m.setStack(s)

	return nil
}

// readCollected reads a file of troubleshoot's host collectors.
func readCollected(m *machine, file, text string) error {
	var system struct {
		Name, KernelVersion, Platform, PlatformVersion string
		LogicalCount                                   int
		Total                                          int64
	}

	var cards []net.Interface
	var blocks []blockDevice

	var into any = &system

	switch path.Base(file) {
	case "ipv4Interfaces.json":
		into = &cards
	case "block_devices.json":
		into = &blocks
	}

	if err := json.Unmarshal([]byte(text), into); err != nil {
		return fmt.Errorf("expected the JSON of a host collector: %s", misread(err))
	}

	m.addAlias(system.Name)
	m.setVersion("kernel", system.KernelVersion)
	m.setDisks(disksOf(blocks))
	m.OS = systemName(system.Platform + " " + system.PlatformVersion)
	m.CPUs = system.LogicalCount
	m.Memory = installed(system.Total)

	if len(cards) > 0 {
		m.setStack(stackOf(cards))
	}

	return nil
}

// stackOf takes the links that have an IPv4 address. The collector does not say which.
func stackOf(cards []net.Interface) *stack {
	s := newStack()

	for _, card := range cards {
		d := s.device(card.Name)
		d.setMTU(card.MTU)
		d.setMAC(card.HardwareAddr.String(), "")
		d.hardware = d.MAC != "" && !containerLink.MatchString(d.Name)
	}

	return s
}

type blockDevice struct {
	Name       string `json:"kernel_name"`
	Parent     string `json:"parent_kernel_name"`
	Type       string `json:"type"`
	Size       int64  `json:"size"`
	Mountpoint string `json:"mountpoint"`
	ReadOnly   bool   `json:"read_only"`
	Removable  bool   `json:"removable"`
}

func disksOf(blocks []blockDevice) []disk {
	var disks []disk

	// The list is in the order of lsblk's tree.
	for _, block := range blocks {
		if block.Type == "disk" && block.Parent == "" {
			disks = append(disks, disk{name: block.Name, size: block.Size, removable: block.Removable, unusable: block.ReadOnly})
		}

		if len(disks) > 0 && block.Mountpoint == "/" {
			disks[len(disks)-1].system = true
		}
	}

	return disks
}
