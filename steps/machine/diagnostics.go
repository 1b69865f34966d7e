package machine

import (
	"context"
	"strings"
	"sync"

	"github.com/seatrial/seatrial/steps"
)

// hardware puts what the BMCs have logged beside a run's result, so that a dead DIMM is not blamed on the build.
var hardware = &steps.Diagnostics{Always: true, EveryPass: true, AtFailure: reportHardware, AfterPass: reportHardware}

func reportHardware(ctx context.Context, d *steps.Diagnosis) {
	faults := make([][]string, len(d.Lab))
	errs := make([]error, len(d.Lab))

	var group sync.WaitGroup
	for i, host := range d.Lab {
		group.Go(func() { faults[i], errs[i] = host.HardwareFaults(ctx) })
	}

	group.Wait()

	table := steps.Table{Title: "Hardware faults since bring-up", Columns: []string{"Host", "Its BMC reports"}}

	for i, host := range d.Lab {
		for _, fault := range faults[i] {
			table.Rows = append(table.Rows, steps.Row{Cells: []string{host.Name, fault}, Bad: true})
		}

		if len(faults[i]) > 0 {
			d.Save(steps.Evidence{Subject: host.Name, Title: "hardware faults", Content: []byte(strings.Join(faults[i], "\n") + "\n"), Lead: true})
		} else if errs[i] != nil {
			d.Save(steps.Evidence{Subject: host.Name, Title: "hardware faults", Err: errs[i]})
		}
	}

	if len(table.Rows) > 0 {
		d.Observe(table)
	}
}
