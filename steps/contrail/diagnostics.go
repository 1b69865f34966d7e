package contrail

import (
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

// diagnostics is asked in every scenario, since plain commands deploy Contrail too.
var diagnostics = &steps.Diagnostics{Always: true, HostFacts: hostFacts}

func hostFacts(host *underlay.Host) []steps.HostFact {
	if host.DriverTraits().Local {
		return nil // this machine's Contrail is not the lab's
	}

	return []steps.HostFact{{Title: "contrail-status", Script: "command -v contrail-status >/dev/null && exec contrail-status"}}
}
