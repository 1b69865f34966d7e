// Package anonymize replaces what names a site, and keeps its shape.
package anonymize

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/cmd/internal/words"
	"github.com/seatrial/seatrial/internal/atomicfile"
)

const mappingVersion = 1

// Mapping holds each original with what stands for it. It only grows, so a later
// capture of the same site gets the same replacements.
type Mapping struct {
	Version int `json:"version"`
	// Hosts is for the reader: it follows from the rest.
	Hosts   map[string]string             `json:"hosts"`
	Words   map[string]string             `json:"words"`
	Subnets map[netip.Prefix]netip.Prefix `json:"subnets"`
	IPv6    map[netip.Addr]netip.Addr     `json:"ipv6"`
	MACs    map[string]string             `json:"macs"`
	UUIDs   map[string]string             `json:"uuids,omitempty"`

	// taken and occupied hold the originals and the replacements, which no new replacement may be.
	taken    map[string]bool
	occupied []netip.Prefix
	full     error
}

// New returns an empty mapping.
func New() *Mapping {
	return &Mapping{
		Version: mappingVersion, Hosts: map[string]string{}, Words: map[string]string{}, MACs: map[string]string{},
		Subnets: map[netip.Prefix]netip.Prefix{}, IPv6: map[netip.Addr]netip.Addr{}, UUIDs: map[string]string{}, taken: map[string]bool{},
	}
}

// Open reads a mapping, or starts one where there is no file.
func Open(path string) (*Mapping, error) {
	m := New()
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return m, nil
	} else if err != nil {
		return nil, err
	}
	m.Version = 0
	sound := json.Unmarshal(data, m) == nil && m.Version == mappingVersion && m.Hosts != nil && m.Words != nil && m.MACs != nil && m.Subnets != nil && m.IPv6 != nil
	for from, to := range m.Subnets {
		sound = sound && from.Addr().Is4() && to.Addr().Is4() && from.Bits() == to.Bits() && to == to.Masked()
		m.occupied = append(m.occupied, to)
	}
	for _, to := range m.MACs {
		mac, _ := net.ParseMAC(to)
		sound, m.taken[to] = sound && len(mac) == 6, true
	}
	sound = sound && m.UUIDs != nil
	for _, to := range m.UUIDs {
		sound = sound && len(to) == 32
		m.taken[to] = true
	}
	for _, to := range m.Words {
		m.taken[to] = true
	}
	for _, to := range m.IPv6 {
		m.taken[to.String()] = true
	}
	if !sound {
		return nil, fmt.Errorf("%s: expected a mapping that --anonymize wrote; move it away, or give another with --mapping", path)
	}
	return m, nil
}

// Save writes a file that only its owner can read.
func (m *Mapping) Save(path string) error { return atomicfile.WriteJSON(path, m, 0o600) }

// draw returns the first text from number on that is not taken.
func (m *Mapping) draw(number int, text func(int) string) string {
	for m.taken[text(number)] {
		number++
	}
	m.taken[text(number)] = true
	return text(number)
}

func (m *Mapping) word(original string) string {
	if m.Words[original] == "" {
		// Letters only, so that a host's numbering stays apart from it.
		m.Words[original] = m.draw(len(m.Words), func(number int) string {
			letters := ""
			for number++; number > 0; number = (number - 1) / 26 {
				letters = string(rune('a'+(number-1)%26)) + letters
			}
			return words.Pseudonym + letters
		})
	}
	return m.Words[original]
}

func (m *Mapping) mac(original net.HardwareAddr) net.HardwareAddr {
	if m.MACs[original.String()] == "" {
		m.MACs[original.String()] = m.draw(len(m.MACs)+1, func(number int) string {
			return net.HardwareAddr{0x52, 0x54, 0xa0, byte(number >> 16), byte(number >> 8), byte(number)}.String()
		})
	}
	mac, _ := net.ParseMAC(m.MACs[original.String()])
	return mac
}

func (m *Mapping) uuid(original string) string {
	if m.UUIDs[original] == "" {
		m.UUIDs[original] = m.draw(len(m.UUIDs)+1, func(number int) string { return fmt.Sprintf("a0000000000040008000%012x", number) })
	}

	return m.UUIDs[original]
}

// The pools are private ranges, the least used by clusters first. The reserved 240.0.0.0/4 takes what they cannot.
var pools = strings.Fields("10.128.0.0/10 100.64.0.0/10 10.0.0.0/8 172.16.0.0/12 240.0.0.0/4")

// widestSubnet is the largest that anybody owns. A wider route names nobody.
const widestSubnet = 8

// subnet returns the replacement of a subnet, or of the smallest known one around it.
func (m *Mapping) subnet(original netip.Prefix) netip.Prefix {
	if original.Bits() < widestSubnet {
		return original
	}
	for bits := original.Bits(); bits >= widestSubnet; bits-- {
		if to, known := m.Subnets[netip.PrefixFrom(original.Addr(), bits).Masked()]; known {
			return netip.PrefixFrom(move(original.Addr(), to), original.Bits())
		}
	}
	// An address outside all networks keeps its last byte.
	block := original
	if original.IsSingleIP() {
		block = netip.PrefixFrom(original.Addr(), 24).Masked()
	}
	m.Subnets[block] = m.free(block.Bits())
	return netip.PrefixFrom(move(original.Addr(), m.Subnets[block]), original.Bits())
}

func (m *Mapping) free(bits int) netip.Prefix {
	for _, text := range pools {
		pool := netip.MustParsePrefix(text)
		for subnet := netip.PrefixFrom(pool.Addr(), bits); pool.Bits() <= bits && pool.Contains(subnet.Addr()); {
			at := slices.IndexFunc(m.occupied, subnet.Overlaps)
			if at < 0 {
				m.occupied = append(m.occupied, subnet)
				return subnet
			}
			skipped := netip.PrefixFrom(subnet.Addr(), min(bits, m.occupied[at].Bits())).Masked()
			subnet = netip.PrefixFrom(move(netip.AddrFrom4([4]byte{255, 255, 255, 255}), skipped).Next(), bits)
		}
	}
	m.full = fmt.Errorf("--anonymize: the site leaves no private /%d free to stand for one of its own", bits)
	return netip.PrefixFrom(netip.IPv4Unspecified(), bits)
}

// move returns the address at the same offset in another subnet.
func move(address netip.Addr, into netip.Prefix) netip.Addr {
	offset := binary.BigEndian.Uint32(address.AsSlice()) & (1<<(32-into.Bits()) - 1)
	return netip.AddrFrom4([4]byte(binary.BigEndian.AppendUint32(nil, binary.BigEndian.Uint32(into.Addr().AsSlice())|offset)))
}

func (m *Mapping) address(original netip.Addr) netip.Addr {
	if original.Is4() {
		return m.subnet(netip.PrefixFrom(original, 32)).Addr()
	}
	if !m.IPv6[original].IsValid() {
		m.IPv6[original] = netip.MustParseAddr(m.draw(len(m.IPv6)+1, func(number int) string {
			return netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, 4: 0xa0, 13: byte(number >> 16), byte(number >> 8), byte(number)}).String()
		}))
	}
	return m.IPv6[original]
}
