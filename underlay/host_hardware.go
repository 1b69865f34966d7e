package underlay

import (
	"context"

	"github.com/seatrial/seatrial/scenarios"
)

// Inspector is a driver whose machines report faults of their hardware.
type Inspector interface {
	// HardwareFaults returns a line for each fault since the lab was brought up.
	HardwareFaults(ctx context.Context, site Site, host scenarios.Host) ([]string, error)
	// Inspect says what is wrong with a machine now, or has been. It changes nothing, and the site may have no Dir.
	Inspect(ctx context.Context, site Site, host scenarios.Host) Finding
}

// HardwareFaults returns a line for each fault that the host's machine has reported since the lab was brought up.
func (h *Host) HardwareFaults(ctx context.Context) ([]string, error) {
	inspector, ok := h.lab.store.Drivers[h.Driver].(Inspector)
	if !ok {
		return nil, nil
	}

	return inspector.HardwareFaults(ctx, h.lab.sites()[h.Driver], h.Host)
}
