package scenarios

import (
	"cmp"
	"net"
	"strconv"
	"strings"
)

// LeaseNames returns the leases that a run must hold to use the host. Two files
// that describe one machine share at least one unless both its BMC and its address differ.
func (h Host) LeaseNames() []string {
	traits := h.DriverTraits()

	var declared []string
	if h.Setup != nil {
		declared = h.Setup.Leases
	}

	leasedByDefault := traits.Physical || len(declared) > 0
	isLabsOwn := (traits.Wired || traits.Local) && !leasedByDefault
	turnedOff := h.Lease.Enabled != nil && !*h.Lease.Enabled

	switch {
	case isLabsOwn || turnedOff:
		return nil
	case h.Lease.Name != "":
		return []string{h.Lease.Name}
	case !leasedByDefault && h.Lease.Enabled == nil:
		return nil
	}

	var names []string
	if traits.Remote || len(declared) == 0 {
		port := strconv.Itoa(cmp.Or(h.SSH.Port, 22))
		names = append(names, "host "+net.JoinHostPort(strings.ToLower(h.Reachable()), port))
	}

	if traits.Physical && h.BMC != nil {
		endpoint, _ := h.BMC.Endpoint() // loading has judged it
		names = append(names, "bmc "+endpoint.Machine())
	}

	return append(names, declared...)
}
