package baremetal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/atomicfile"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
	"github.com/seatrial/seatrial/underlay/baremetal/internal/bmc"
)

const (
	// hardwareLimit bounds a reading that only explains, and so must not hold a run up.
	hardwareLimit = 30 * time.Second
	// briefLimit is for a BMC that Ironic may be alone in reaching.
	briefLimit   = 5 * time.Second
	longestFault = 300
	shownFaults  = 3
)

func bookmarkFile(site underlay.Site, host scenarios.Host) string {
	return filepath.Join(site.Dir, "hardware-"+fileNameOf(host)+".json")
}

// readHardware gives read the host's own BMC, also where Ironic is in charge of it.
func (d *driver) readHardware(ctx context.Context, site underlay.Site, host scenarios.Host, read func(context.Context, *bmc.BMC) error) error {
	if host.BMC == nil {
		return errors.New("it has no bmc")
	}

	limit := hardwareLimit
	if host.Provision == scenarios.ProvisionIronic {
		limit = briefLimit
	}

	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()

	controller, err := d.bmcOf(site, host)
	if err != nil {
		return err
	}

	return read(ctx, controller)
}

// noteHardware bookmarks the BMC's event log before the lab starts the machine, and warns of what is wrong already.
func (d *driver) noteHardware(ctx context.Context, site underlay.Site, host scenarios.Host) {
	err := d.readHardware(ctx, site, host, func(ctx context.Context, controller *bmc.BMC) error {
		mark, health, err := controller.Bookmark(ctx)
		if err != nil {
			return err
		}

		if len(health) > 0 {
			site.Warn(fmt.Sprintf("%s: before the run, its BMC reports %s", host.Name, listFaults(health)))
		}

		return atomicfile.WriteJSON(bookmarkFile(site, host), mark, 0o600)
	})

	if err != nil && host.Provision != scenarios.ProvisionIronic && ctx.Err() == nil {
		site.Warn(fmt.Sprintf("%s: hardware faults will go unseen: %v", host.Name, err))
	}
}

// HardwareFaults implements [underlay.Inspector].
func (d *driver) HardwareFaults(ctx context.Context, site underlay.Site, host scenarios.Host) ([]string, error) {
	text, err := os.ReadFile(bookmarkFile(site, host))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil // old faults could not be told from new ones
	}

	var mark bmc.Bookmark
	if err == nil {
		err = json.Unmarshal(text, &mark)
	}

	if err != nil {
		return nil, err
	}

	var found bmc.Hardware

	err = d.readHardware(ctx, site, host, func(ctx context.Context, controller *bmc.BMC) (err error) {
		found, err = controller.Since(ctx, mark)
		return err
	})

	return describeFaults(slices.Concat(found.Events, found.Health)), err
}

// Inspect implements [underlay.Inspector].
func (d *driver) Inspect(ctx context.Context, site underlay.Site, host scenarios.Host) underlay.Finding {
	var found bmc.Hardware

	err := d.readHardware(ctx, site, host, func(ctx context.Context, controller *bmc.BMC) (err error) {
		found, err = controller.Since(ctx, bmc.Bookmark{})
		return err
	})

	finding := underlay.Finding{What: "hardware of " + host.Name, Detail: "no fault"}

	if len(found.Events) > 0 {
		finding.Detail = fmt.Sprintf("its event log has %s: %s", plain.Count(len(found.Events), "fault"), listFaults(found.Events))
	}

	switch {
	case len(found.Health) > 0:
		finding.Err = fmt.Errorf("its BMC reports %s", listFaults(slices.Concat(found.Events, found.Health)))
	case err != nil:
		finding.Detail = err.Error()
		finding.Unchecked = true
	}

	return finding
}

func describeFaults(faults []bmc.Fault) []string {
	var lines []string

	for _, fault := range faults {
		line := plain.Line(fault.Text, longestFault)
		if !fault.Time.IsZero() {
			line += fault.Time.UTC().Format(" (2006-01-02 15:04:05)")
		}

		lines = append(lines, line)
	}

	return lines
}

// listFaults names the last few.
func listFaults(faults []bmc.Fault) string { return lastOf(describeFaults(faults)) }

func lastOf(lines []string) string {
	if len(lines) > shownFaults {
		return "…; " + strings.Join(lines[len(lines)-shownFaults:], "; ")
	}

	return strings.Join(lines, "; ")
}
