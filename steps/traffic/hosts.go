package traffic

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/suggest"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

const (
	ethernetMTU = 1500

	byAddress = "by address"
)

// hostSite sends pings from the hosts themselves.
type hostSite struct {
	config   *traffic
	networks []scenarios.Network
	hosts    map[string]*underlay.Host
	ends     map[string]*end

	planned []probe
	sampled bool
}

func newHostSite(config *traffic, env *steps.Env, targets []*underlay.Host) (*hostSite, error) {
	s := &hostSite{config: config, networks: env.Networks, hosts: map[string]*underlay.Host{}, ends: map[string]*end{}}

	for _, host := range slices.Concat(env.Hosts, targets) {
		s.hosts[host.Name] = host
		s.ends[host.Name] = hostEnd(env, host, config.Sudo)
	}

	if config.Network == "" {
		s.planSharedNetworks(names(env.Hosts), names(targets))

		return s, s.checkPlan()
	}

	described := make([]scenarios.Host, len(targets))
	for i, host := range targets {
		described[i] = host.Host
	}

	if err := checkOnNetwork(described, config.Network); err != nil {
		return nil, err
	}

	s.planNetwork(config.Network, names(env.Hosts), names(targets))

	return s, s.checkPlan()
}

func (s *hostSite) probes(context.Context) ([]probe, bool, error) { return s.planned, s.sampled, nil }

func (*hostSite) release() {}

func hostEnd(env *steps.Env, host *underlay.Host, sudo bool) *end {
	run := func(ctx context.Context, script string, stdout, stderr io.Writer) (int, error) {
		return env.Query(ctx, host, underlay.Command{Script: script, Shell: "sh", Sudo: sudo, Stdout: stdout, Stderr: stderr})
	}

	return &end{host: host.Name, run: run}
}

func (s *hostSite) choose(sources, targets []string) []pair {
	pairs, sampled := choosePairs(sources, targets, false)
	s.sampled = s.sampled || sampled

	return pairs
}

// planSharedNetworks tries each network among its own hosts. Two hosts that share none use the address of the login.
func (s *hostSite) planSharedNetworks(sources, targets []string) {
	for _, network := range s.networks {
		isOutside := func(host string) bool { return !s.isOn(host, network.Name) }

		s.planNetwork(network.Name, slices.DeleteFunc(slices.Clone(sources), isOutside), slices.DeleteFunc(slices.Clone(targets), isOutside))
	}

	for _, p := range s.choose(sources, targets) {
		isShared := func(network scenarios.Network) bool {
			return s.isOn(p.from, network.Name) && s.isOn(p.to, network.Name)
		}

		if !slices.ContainsFunc(s.networks, isShared) {
			s.add(byAddress, p, s.hosts[p.to].Reachable(), s.routedMTU(p, s.loginNetwork(p.to)))
		}
	}
}

func (s *hostSite) planNetwork(network string, sources, targets []string) {
	for _, p := range s.choose(sources, targets) {
		link, _ := linkOn(s.hosts[p.to].Host, network)

		size := s.routedMTU(p, network)
		if s.isOn(p.from, network) {
			size = s.sharedMTU(p, network)
		}

		s.add("on network "+network, p, link.Address.String(), size)
	}
}

func (s *hostSite) add(way string, p pair, address string, mtu int) {
	next := probe{way: way, from: s.ends[p.from], to: s.ends[p.to], address: address}
	if s.config.fullSize() {
		next.size = cmp.Or(s.config.Size, mtu)
	}

	s.planned = append(s.planned, next)
}

// routedMTU is for a source that is not on the target's network. It may leave by any of its links,
// unless some of them are on that network's router.
func (s *hostSite) routedMTU(p pair, network string) int {
	if network == "" {
		return sizeOfLink
	}

	router := s.routerOf(network)
	isRouted := func(link scenarios.Interface) bool { return router != "" && s.routerOf(link.Network) == router }

	links := s.hosts[p.from].Interfaces
	hasRouted := slices.ContainsFunc(links, isRouted)
	size := s.mtuOn(p.to, network)

	for _, link := range links {
		if link.Address.IsValid() && isRouted(link) == hasRouted {
			size = min(size, s.mtuOn(p.from, link.Network))
		}
	}

	return size
}

func (s *hostSite) routerOf(network string) string {
	for _, known := range s.networks {
		if known.Name == network {
			return known.Router
		}
	}

	return ""
}

func (s *hostSite) loginNetwork(host string) string {
	for _, link := range s.hosts[host].Interfaces {
		if link.Address.String() == s.hosts[host].Address {
			return link.Network
		}
	}

	return ""
}

// sharedMTU does not let one narrow link lower the size, since that link is what the check should find.
func (s *hostSite) sharedMTU(p pair, network string) int {
	from := s.mtuOn(p.from, network)
	to := s.mtuOn(p.to, network)

	if from == to {
		return from
	}

	return max(min(from, to), ethernetMTU)
}

// mtuOn prefers the network's MTU to the interface's, which may describe a host that is set wrongly.
func (s *hostSite) mtuOn(host, network string) int {
	link, _ := linkOn(s.hosts[host].Host, network)

	for _, known := range s.networks {
		if known.Name == network {
			return cmp.Or(known.MTU, link.MTU, ethernetMTU)
		}
	}

	return cmp.Or(link.MTU, ethernetMTU)
}

func (s *hostSite) isOn(host, network string) bool {
	_, found := linkOn(s.hosts[host].Host, network)

	return found
}

// checkPlan refuses probes that would prove nothing, as between two hosts behind the ports of one address.
func (s *hostSite) checkPlan() error {
	if len(s.planned) == 0 {
		return errNoPair
	}

	for _, next := range s.planned {
		if next.address == s.hosts[next.from.host].Reachable() {
			return fmt.Errorf("%s and %s both have the address %s, so a packet to it would not leave; give them interfaces on a network",
				next.from.host, next.to.host, next.address)
		}
	}

	return nil
}

func linkOn(host scenarios.Host, network string) (scenarios.Interface, bool) {
	for _, link := range host.Interfaces {
		if link.Network == network && link.Address.IsValid() {
			return link, true
		}
	}

	return scenarios.Interface{}, false
}

func checkOnNetwork(hosts []scenarios.Host, network string) error {
	var outside, known []string

	for _, host := range hosts {
		if _, found := linkOn(host, network); !found {
			outside = append(outside, host.Name)
		}

		for _, link := range host.Interfaces {
			known = append(known, link.Network)
		}
	}

	if outside == nil {
		return nil
	}

	var hint string
	if !slices.Contains(known, network) {
		hint = suggest.Hint(network, known)
	}

	return fmt.Errorf("expected an address on network %q, found none for %s%s", network, plain.Some(outside, mostNames), hint)
}
