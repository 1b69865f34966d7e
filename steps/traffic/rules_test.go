package traffic

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

func numbered(first, count int) []string {
	hosts := make([]string, count)
	for i := range hosts {
		hosts[i] = fmt.Sprintf("h%03d", first+i)
	}

	return hosts
}

func TestEveryHostSendsAndReceivesInAnySample(t *testing.T) {
	sizes := []int{2, 3, 4, 5, 29, 30, 31, 32, 47, 100}

	for _, sourceCount := range sizes {
		for _, targetCount := range sizes {
			for _, shift := range []int{0, 1, 2, 15, 200} {
				sources := numbered(0, sourceCount)
				targets := numbered(shift, targetCount)

				pairs, sampled := choosePairs(sources, targets, false)
				all := sourceCount*targetCount - (sourceCount + targetCount - len(union(sources, targets)))

				require.ElementsMatch(t, sources, sourcesOf(pairs))
				require.ElementsMatch(t, targets, targetsOf(pairs))
				require.False(t, slices.ContainsFunc(pairs, func(p pair) bool { return p.from == p.to }))
				require.Equal(t, len(pairs) < all, sampled)

				if len(union(sources, targets)) <= mostForAllPairs {
					require.Len(t, pairs, all)
				} else {
					require.LessOrEqual(t, len(pairs), 4*max(sourceCount, targetCount))
				}
			}
		}
	}
}

func TestPatterns(t *testing.T) {
	for says, isLost := range map[string]func(from, to string) bool{
		"no host reaches any other":                 func(_, _ string) bool { return true },
		"nothing reaches c":                         func(_, to string) bool { return to == "c" },
		"nothing is reached from a":                 func(from, _ string) bool { return from == "a" },
		"nothing reaches c, and it reaches nothing": func(from, to string) bool { return from == "c" || to == "c" },
		"a does not reach b":                        func(from, to string) bool { return from+to == "ab" },
		"a and b do not reach each other":           func(from, to string) bool { return from+to == "ab" || from+to == "ba" },
		"nothing reaches e; a does not reach b":     func(from, to string) bool { return to == "e" || from+to == "ab" },
		"the hosts are split in two: a, b | c, d, e": func(from, to string) bool {
			return (from < "c") != (to < "c")
		},
	} {
		hosts := []string{"a", "b", "c", "d", "e"}
		pairs, _ := choosePairs(hosts, hosts, false)

		var lost, working []pair

		for _, p := range pairs {
			if isLost(p.from, p.to) {
				lost = append(lost, p)
			} else {
				working = append(working, p)
			}
		}

		assert.Equal(t, says, describeLost(lost, working))
	}
}

// scripted is an end that prints this, whatever it is sent.
func scripted(host, output string, code int, err error) *end {
	return &end{host: host, run: func(_ context.Context, _ string, stdout, _ io.Writer) (int, error) {
		_, _ = io.WriteString(stdout, output)

		return code, err
	}}
}

type fixedSite []probe

func (s fixedSite) probes(context.Context) ([]probe, bool, error) { return s, false, nil }

func (fixedSite) release() {}

func TestAProbeThatDidNotRunPassesNeitherWay(t *testing.T) {
	const ending = lastLine + "\n"

	target := scripted("b", "result 0 ok 0 \n"+ending, 0, nil)

	for expect, good := range map[string]string{"reachable": "result 0 ok 0 \n", expectBlocked: "result 0 silent 0 \n"} {
		judge := func(from, to *end) error {
			config := &traffic{Expect: expect, ReplyTimeout: time.Millisecond}

			sent, err := check{traffic: config, site: fixedSite{{way: "here", from: from, to: to, address: "192.0.2.2"}}}.round(t.Context())
			require.NoError(t, err)

			return sent.failure()
		}

		require.NoError(t, judge(scripted("a", good+ending, 0, nil), target), expect)

		for name, source := range map[string]*end{
			"no output":     scripted("a", "", 0, nil),
			"no result":     scripted("a", ending, 0, nil),
			"cut short":     scripted("a", good, 0, nil),
			"exit code":     scripted("a", good+ending, 1, nil),
			"lost link":     scripted("a", good+ending, 0, errors.New("EOF")),
			"another probe": scripted("a", strings.Replace(good, "0", "1", 1)+ending, 0, nil),
			"unknown state": scripted("a", "result 0 fine 0 \n"+ending, 0, nil),
			"broken":        scripted("a", "result 0 broken 0 Killed\n"+ending, 0, nil),
		} {
			assert.ErrorContains(t, judge(source, target), "could not probe from a", "%s: %s", expect, name)
		}

		assert.ErrorContains(t, judge(scripted("a", "result 0 unresolved 0 \n"+ending, 0, nil), target), "names do not resolve on a")
	}
}

func TestWhatHostsAreSent(t *testing.T) {
	host := func(name string, addresses ...string) *underlay.Host {
		described := scenarios.Host{Name: name}

		for _, text := range addresses {
			network, address, _ := strings.Cut(text, "=")
			described.Interfaces = append(described.Interfaces, scenarios.Interface{Network: network, Address: netip.MustParseAddr(address)})
		}

		return &underlay.Host{Host: described}
	}

	plan := func(config traffic, hosts ...*underlay.Host) ([]string, error) {
		env := &steps.Env{Hosts: hosts, Networks: []scenarios.Network{{Name: "admin"}, {Name: "data", MTU: 9000}}}

		site, err := newHostSite(&config, env, hosts)
		if err != nil {
			return nil, err
		}

		var lines []string

		for _, next := range site.planned {
			if next.from.host == "a" {
				lines = append(lines, fmt.Sprint(next.way, " ", next.address, " ", next.size))
			}
		}

		return lines, nil
	}

	a := host("a", "admin=192.0.2.1", "data=198.51.100.1")
	b := host("b", "admin=192.0.2.2", "data=198.51.100.2")
	outside := host("outside")

	// A link that the underlay describes as too narrow lowers no size.
	b.Interfaces[0].MTU = 1400
	b.Interfaces[1].MTU = 1500

	sent, err := plan(traffic{MTU: true}, a, b, outside)
	require.NoError(t, err)
	assert.Equal(t, []string{"on network admin 192.0.2.2 1500", "on network data 198.51.100.2 9000", "by address outside -1"}, sent)

	sent, err = plan(traffic{Network: "data"}, a, b)
	require.NoError(t, err)
	assert.Equal(t, []string{"on network data 198.51.100.2 0"}, sent)

	_, err = plan(traffic{Network: "dta"}, a, b)
	assert.ErrorContains(t, err, `found none for a, b; did you mean "data"?`)

	_, err = plan(traffic{}, a)
	assert.ErrorIs(t, err, errNoPair)

	twin := host("twin")
	twin.Address = "outside"

	_, err = plan(traffic{}, outside, twin)
	assert.ErrorContains(t, err, "both have the address outside")
}

func TestOnlyTheRoutersNetworksBoundARoutedPacket(t *testing.T) {
	on := func(network, address string) scenarios.Interface {
		return scenarios.Interface{Network: network, Address: netip.MustParseAddr(address)}
	}

	edge := &underlay.Host{Host: scenarios.Host{Name: "edge", Interfaces: []scenarios.Interface{on("admin", "192.0.2.1"), on("data", "198.51.100.1")}}}
	disk := &underlay.Host{Host: scenarios.Host{Name: "disk", Interfaces: []scenarios.Interface{on("storage", "203.0.113.1")}}}

	for router, size := range map[string]int{"core": 9000, "": 1500} {
		networks := []scenarios.Network{{Name: "admin"}, {Name: "data", MTU: 9000, Router: router}, {Name: "storage", MTU: 9000, Router: router}}
		env := &steps.Env{Hosts: []*underlay.Host{edge}, Networks: networks}

		site, err := newHostSite(&traffic{Network: "storage", MTU: true}, env, []*underlay.Host{disk})
		require.NoError(t, err)
		assert.Equal(t, size, site.planned[0].size)
	}
}
