package scenarios

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"strconv"
)

// The modes of a [Network].
const (
	ModeNAT      = "nat"
	ModeRouted   = "routed"
	ModeIsolated = "isolated"
	ModeBridge   = "bridge"
	ModePhysical = "physical"
)

// Network is a subnet that hosts share.
type Network struct {
	Source Position       `json:"-" yaml:"-"`
	Name   string         `json:"name" yaml:"-"`
	CIDR   netip.Prefix   `json:"cidr" yaml:"cidr" short:"true" doc:"The IPv4 subnet, such as 192.0.2.0/24. Wins over pool."`
	Pool   []netip.Prefix `json:"pool,omitempty" yaml:"pool" doc:"Ranges to take the first free subnet from, in place of cidr."`
	Prefix int            `json:"prefix,omitempty" yaml:"prefix" min:"1" max:"30" doc:"The length of a subnet that is taken from pool (24)."`
	MTU    int            `json:"mtu,omitempty" yaml:"mtu" min:"68" max:"65535" doc:"The largest packet, in bytes."`
	// Mode is never empty once loaded.
	Mode      string `json:"mode,omitempty" yaml:"mode" enum:"nat,routed,isolated,bridge,physical" doc:"How VMs reach the outside. Default: bridge or physical where bridge or device is given, isolated with a router, else nat."`
	Bridge    string `json:"bridge,omitempty" yaml:"bridge" doc:"An existing bridge of the hypervisors that VMs join."`
	Device    string `json:"device,omitempty" yaml:"device" doc:"A physical interface of the hypervisors that VMs share."`
	Rehearsal string `json:"-" yaml:"rehearsal" enum:"isolated,nat" doc:"The mode in a rehearsal (isolated). With nat its VMs reach all that the hypervisor can."`
	DHCP      *bool  `json:"dhcp,omitempty" yaml:"dhcp" doc:"Whether VMs get their addresses by DHCP: the lab's own (the default), or the site's on a bridge or device (off by default)."`
	Router    string `json:"router,omitempty" yaml:"router" doc:"Networks with the same router reach each other through their gateways, and nothing else."`
	// Gateway is the lab's own address on a network that it creates, and the router of an existing one. No host has it.
	Gateway      netip.Addr   `json:"gateway,omitzero" yaml:"-"`
	FixedGateway Place        `json:"-" yaml:"gateway" doc:"The hypervisor's address, or the router's on a bridge or device; +1 and -2 count from the subnet's ends. Default: the first free address."`
	DNS          []netip.Addr `json:"dns,omitempty" yaml:"dns" doc:"The name servers of VMs with static addresses. Default: the gateway."`
	// Range is empty or holds two places.
	Range []Place `json:"range,omitempty" yaml:"range" doc:"The first and last address that hosts are given and DHCP hands out, as in [+10, -2]."`
	// PoolName is the fuel-devops address pool that the subnet came from.
	PoolName string `json:"pool_name,omitempty" yaml:"-"`
	// OtherPools, on an underlay's first network, are the address pools that only templates use.
	OtherPools []NamedSubnet `json:"other_pools,omitempty" yaml:"-"`
}

// NamedSubnet is a subnet that no network of the lab has.
type NamedSubnet struct {
	Name string       `json:"name"`
	CIDR netip.Prefix `json:"cidr"`
}

// Exists reports whether the network is the site's, so that the lab only joins it.
func (n Network) Exists() bool { return n.Mode == ModeBridge || n.Mode == ModePhysical }

// HasDHCP reports whether a DHCP server, the lab's or the site's, serves the network.
func (n Network) HasDHCP() bool {
	if n.DHCP != nil {
		return *n.DHCP
	}
	return !n.Exists()
}

// Bounds returns the first and last address that may be handed out.
func (n Network) Bounds() (first, last netip.Addr) {
	if len(n.Range) == 2 {
		return n.Range[0].In(n.CIDR), n.Range[1].In(n.CIDR)
	}
	return Place{offset: 1}.In(n.CIDR), Place{offset: -2}.In(n.CIDR)
}

// Place is an address, or an offset into a subnet that may not be chosen yet:
// +1 is its first host, and -1 its broadcast address.
type Place struct {
	address netip.Addr
	offset  int32
}

// UnmarshalText reads "192.0.2.10", "+10" or "-2".
func (p *Place) UnmarshalText(text []byte) error {
	if address, err := netip.ParseAddr(string(text)); err == nil {
		*p = Place{address: address}
		return nil
	}
	offset, err := strconv.ParseInt(string(text), 10, 32)
	if err != nil || offset == 0 {
		return fmt.Errorf("expected an address such as 192.0.2.10, or an offset such as +10 or -2, found %.60q", text)
	}
	*p = Place{offset: int32(offset)}
	return nil
}

// MarshalText writes what UnmarshalText reads.
func (p Place) MarshalText() ([]byte, error) {
	if p.address.IsValid() {
		return p.address.MarshalText()
	}
	return fmt.Appendf(nil, "%+d", p.offset), nil
}

// In returns the address, which can lie outside the subnet. The zero Place gives the zero address.
func (p Place) In(subnet netip.Prefix) netip.Addr {
	if p.offset == 0 || !subnet.Addr().Is4() {
		return p.address
	}
	offset := int64(p.offset)
	if offset < 0 {
		offset += 1 << (32 - subnet.Bits())
	}
	return advance(subnet.Addr(), offset)
}

// advance wraps around at the ends of IPv4.
func advance(address netip.Addr, by int64) netip.Addr {
	bytes := address.As4()
	binary.BigEndian.PutUint32(bytes[:], uint32(int64(binary.BigEndian.Uint32(bytes[:]))+by))
	return netip.AddrFrom4(bytes)
}
