package ironic

import (
	"context"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// likeness says how sure it is that two addresses lead to one machine.
type likeness int

const (
	different likeness = iota
	// unknown is for addresses that cannot be compared.
	unknown
	// likely is for another spelling, which could also be a neighbour in one chassis or behind one proxy.
	likely
	same
)

const (
	lookupLimit = 20 * time.Second
	mostLookups = 32
)

// ipsByHost holds what each host name or number stands for. A name that did not resolve has nothing.
type ipsByHost map[string][]netip.Addr

type lookupFunc func(ctx context.Context, network, host string) ([]netip.Addr, error)

// resolve asks only for names, and not at all where there is just one host to compare with itself.
func resolve(ctx context.Context, lookup lookupFunc, addresses []address) ipsByHost {
	ips := ipsByHost{}
	var names []string
	for _, a := range addresses {
		if _, seen := ips[a.host]; seen || a.host == "" {
			continue
		}

		ips[a.host] = literalIPs(a.host)
		if ips[a.host] == nil {
			names = append(names, a.host)
		}
	}

	if len(ips) < 2 {
		return ips
	}

	ctx, cancel := context.WithTimeout(ctx, lookupLimit)
	defer cancel()

	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(mostLookups)

	for _, name := range names {
		group.Go(func() error {
			found, _ := lookup(ctx, "ip", name) // a name without an answer compares as unknown

			mu.Lock()
			defer mu.Unlock()
			for _, ip := range found {
				ips[name] = append(ips[name], ip.Unmap().WithZone(""))
			}

			return nil
		})
	}
	_ = group.Wait()

	return ips
}

// literalIPs reads 192.000.002.010 both ways: people mean decimal, and the C library reads octal.
func literalIPs(host string) []netip.Addr {
	if ip, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{ip}
	}

	var ips []netip.Addr
	for _, base := range []int{10, 0} {
		if ip, ok := parseDotted(host, base); ok {
			ips = append(ips, ip)
		}
	}

	return ips
}

func parseDotted(host string, base int) (netip.Addr, bool) {
	var octets []byte
	for part := range strings.SplitSeq(host, ".") {
		octet, err := strconv.ParseUint(part, base, 8)
		if err != nil {
			return netip.Addr{}, false
		}
		octets = append(octets, byte(octet))
	}

	ip, ok := netip.AddrFromSlice(octets)

	return ip, ok && ip.Is4()
}

// closest returns the greatest likeness of any two addresses.
func (ips ipsByHost) closest(ours, theirs []address) likeness {
	best := different
	for _, a := range ours {
		for _, b := range theirs {
			best = max(best, min(ips.compareHosts(a.host, b.host), compareServices(a, b)))
		}
	}

	return best
}

func (ips ipsByHost) compareHosts(a, b string) likeness {
	if a == "" || b == "" {
		return unknown
	}
	if a == b {
		return same
	}

	sameFamily := false
	for _, ip := range ips[a] {
		if slices.Contains(ips[b], ip) {
			return likely
		}

		sameFamily = sameFamily || slices.ContainsFunc(ips[b], func(other netip.Addr) bool { return other.Is4() == ip.Is4() })
	}

	// One name may be the other with its domain.
	shortened := strings.HasPrefix(a, b+".") || strings.HasPrefix(b, a+".")

	switch {
	case sameFamily:
		return different
	case shortened:
		return likely
	default:
		return unknown
	}
}

// compareServices compares the ports and the systems, as if the hosts were the same.
func compareServices(a, b address) likeness {
	if a.host == "" || b.host == "" {
		return unknown
	}

	return min(comparePorts(a, b), compareSystems(a, b))
}

// comparePorts allows for one BMC that speaks several protocols, and for one server that emulates many BMCs.
func comparePorts(a, b address) likeness {
	bothUsual := a.port == 0 && b.port == 0

	switch {
	case bothUsual, a.protocol == b.protocol && a.port == b.port:
		return same
	case a.protocol == b.protocol:
		return different
	case a.port == 0, b.port == 0, a.port == b.port:
		return likely
	default:
		return unknown
	}
}

func compareSystems(a, b address) likeness {
	// An address on IPMI's bus says nothing about a Redfish system's id.
	sameKind := (a.protocol == "ipmi") == (b.protocol == "ipmi")

	switch {
	case a.system == b.system:
		return same
	case a.system == "", b.system == "", !sameKind, strings.EqualFold(a.system, b.system):
		return likely
	default:
		return different
	}
}
