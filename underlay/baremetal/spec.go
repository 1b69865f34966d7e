package baremetal

import "github.com/seatrial/seatrial/scenarios"

// Spec goes with the driver under whatever name a catalog gives it.
func (*driver) Spec() scenarios.DriverSpec { return scenarios.BuiltinDriver("baremetal") }
