package hypervisor

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/bits"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"github.com/seatrial/seatrial/underlay/internal/probe"
)

const (
	allCells = -1
	// uefiSnapshotsSince is libvirt 10.9.
	uefiSnapshotsSince = 10_009_000
	// A wider route through a gateway is a VPN's catch-all, not a network.
	widestRoute = 16
)

// Subnet is an IPv4 subnet that the machine has.
type Subnet struct {
	netip.Prefix
	// Holder says whose it is.
	Holder string
	// Idle marks a network that is defined but stopped.
	Idle bool
}

// Subnets returns those of libvirt's networks, then those of the machine's routes.
func (c *Conn) Subnets(ctx context.Context) ([]Subnet, error) {
	networks, _, err := c.ConnectListAllNetworks(1, 0)
	if err != nil {
		return nil, err
	}
	var subnets []Subnet
	for _, network := range networks {
		found, err := c.subnetsOf(network)
		if err != nil && !Is(err, libvirt.ErrNoNetwork) { // another lab may be going
			return nil, err
		}
		subnets = append(subnets, found...)
	}
	table, err := c.read(ctx, "/proc/net/route")
	return append(subnets, parseRoutes(table)...), err
}

func (c *Conn) subnetsOf(network libvirt.Network) ([]Subnet, error) {
	var described libvirtxml.Network
	text, err := c.NetworkGetXMLDesc(network, 0)
	if err != nil {
		return nil, err
	} else if err := described.Unmarshal(text); err != nil {
		return nil, err
	}
	active, err := c.NetworkIsActive(network)
	var subnets []Subnet
	for _, ip := range described.IPs {
		length := int(ip.Prefix)
		if length == 0 {
			length, _ = net.IPMask(net.ParseIP(ip.Netmask).To4()).Size()
		}
		if address, _ := netip.ParseAddr(ip.Address); address.Is4() {
			if length == 0 {
				length, _ = net.IP(address.AsSlice()).DefaultMask().Size()
			}
			subnets = append(subnets, Subnet{netip.PrefixFrom(address, length).Masked(), "the libvirt network " + network.Name, active == 0})
		}
	}
	return subnets, err
}

// parseRoutes reads /proc/net/route of a little-endian machine.
func parseRoutes(table string) []Subnet {
	var subnets []Subnet
	for line := range strings.Lines(table) {
		var device, skipped string
		var destination, gateway, mask uint32
		if _, err := fmt.Sscanf(line, "%s %x %x %s %s %s %s %x", &device, &destination, &gateway, &skipped, &skipped, &skipped, &skipped, &mask); err != nil {
			continue
		}
		if length := bits.OnesCount32(mask); length >= widestRoute || gateway == 0 && length >= 8 {
			address, _ := netip.AddrFromSlice(binary.LittleEndian.AppendUint32(nil, destination))
			subnets = append(subnets, Subnet{Prefix: netip.PrefixFrom(address, length), Holder: "a route on " + device})
		}
	}
	return subnets
}

// Devices returns the names of the machine's network interfaces.
func (c *Conn) Devices(ctx context.Context) ([]string, error) {
	table, err := c.read(ctx, "/proc/net/dev")
	var names []string
	for line := range strings.Lines(table) {
		if name, _, found := strings.Cut(line, ":"); found {
			names = append(names, strings.TrimSpace(name))
		}
	}
	return names, err
}

func (c *Conn) read(ctx context.Context, path string) (string, error) {
	if c.shell != nil {
		return probe.Output(ctx, c.shell, "cat "+path, "")
	}
	data, err := os.ReadFile(path)
	if os.IsNotExist(err) {
		return "", nil // not Linux, so the socket is forwarded from elsewhere
	}
	return string(data), err
}

// FreeMemory returns the bytes that are unused, or hold only caches.
func (c *Conn) FreeMemory() (int64, error) {
	_, count, err := c.NodeGetMemoryStats(0, allCells, 0)
	if err != nil {
		return 0, err
	}
	stats, _, err := c.NodeGetMemoryStats(count, allCells, 0)
	var free int64
	for _, stat := range stats {
		if stat.Field == "free" || stat.Field == "buffers" || stat.Field == "cached" {
			free += int64(stat.Value) << 10
		}
	}
	return free, err
}

// FreeHugepages returns the bytes in unused huge pages.
func (c *Conn) FreeHugepages() int64 {
	var free int64
	for _, kib := range []uint32{2 << 10, 1 << 20} {
		// A size that the machine lacks is an error.
		if counts, err := c.NodeGetFreePages([]uint32{kib}, allCells, 1, 0); err == nil && len(counts) == 1 {
			free += int64(counts[0]) * int64(kib) << 10
		}
	}
	return free
}

// Virts returns the types of x86-64 domain that the machine promises to run.
func (c *Conn) Virts() ([]string, error) {
	var capabilities libvirtxml.Caps
	text, err := c.ConnectGetCapabilities()
	if err != nil {
		return nil, err
	}
	err = capabilities.Unmarshal(text)
	var virts []string
	for _, guest := range capabilities.Guests {
		for _, domain := range guest.Arch.Domains {
			if guest.Arch.Name == "x86_64" {
				virts = append(virts, domain.Type)
			}
		}
	}
	return virts, err
}

// UEFI is what a machine offers to UEFI guests.
type UEFI struct {
	Present bool
	// Snapshots needs libvirt 10.9, and firmware whose variables are kept as qcow2.
	Snapshots bool
	// Version is libvirt's.
	Version string
}

// UEFI asks about the firmware for a machine type.
func (c *Conn) UEFI(machine string) (UEFI, error) {
	version, err := c.ConnectGetLibVersion()
	if err != nil {
		return UEFI{}, err
	}
	text, err := c.ConnectGetDomainCapabilities(nil, libvirt.OptString{"x86_64"}, libvirt.OptString{machine}, nil, 0)
	if err != nil {
		return UEFI{}, err
	}
	var capabilities libvirtxml.DomainCaps
	err = capabilities.Unmarshal(text)
	var loaders []string
	if capabilities.OS != nil && capabilities.OS.Loader != nil {
		loaders = capabilities.OS.Loader.Values
	}
	return UEFI{
		Present:   len(loaders) > 0,
		Snapshots: version >= uefiSnapshotsSince && slices.ContainsFunc(loaders, func(path string) bool { return strings.HasSuffix(path, ".qcow2") }),
		Version:   fmt.Sprintf("%d.%d", version/1_000_000, version/1000%1000),
	}, err
}
