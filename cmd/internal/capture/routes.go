package capture

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/cmd/internal/topology"
)

// route is one that has a router. Without a destination it stands for a route over several routers.
type route struct {
	to     netip.Prefix
	via    netip.Addr
	device string
	// policy is set for a route of another table than the main one.
	policy bool
	// metric is known only from settings. The kernel lists the best route first.
	metric int
}

var everywhere = netip.PrefixFrom(netip.IPv4Unspecified(), 0)

// Routing daemons and CNI plugins put their routes back by themselves.
var learnedProtocols = []string{"bird", "bgp", "ospf", "zebra", "babel", "isis", "rip", "80"}

// wordAfter returns the word that follows key, or "".
func wordAfter(words []string, key string) string {
	at := slices.Index(words, key)
	if at < 0 || at+1 == len(words) {
		return ""
	}

	return words[at+1]
}

// newRoute reports false for all but an IPv4 route through a router.
func newRoute(target, router, device, table string) (route, bool) {
	if target == "default" {
		target = everywhere.String()
	} else if !strings.Contains(target, "/") {
		target += "/32"
	}

	to, _ := netip.ParsePrefix(target)
	via, _ := netip.ParseAddr(router)
	isMain := table == "" || table == "main" || table == "254"

	return route{to: to.Masked(), via: via, device: device, policy: !isMain}, to.Addr().Is4() && via.Is4()
}

func (m *machine) readRoutes(routes []route, carriers map[string]*device) {
	seen := map[netip.Prefix]bool{}

	byMetric := func(a, b route) int { return cmp.Compare(a.metric, b.metric) }

	for _, r := range slices.SortedStableFunc(slices.Values(routes), byMetric) {
		switch d := carriers[r.device]; {
		case !r.to.IsValid():
			m.remark("routes over several routers are left out")
		case d == nil || seen[r.to] && !r.policy:
		case r.policy:
			m.remark("routes of other tables than the main one are left out", r.to.String())
		case !isHostOf(d.subnet, r.via) || r.via == d.Address:
			m.remark("a route whose router is not on the link's network is left out", r.to.String())
		default:
			seen[r.to] = true
			d.Routes = append(d.Routes, topology.NewRoute(r.to, r.via))
		}
	}
}
