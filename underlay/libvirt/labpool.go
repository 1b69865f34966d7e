package libvirt

import (
	"fmt"

	"github.com/seatrial/seatrial/underlay/libvirt/internal/hypervisor"
	"github.com/seatrial/seatrial/underlay/libvirt/internal/image"
)

// createLabPools gives the lab its own pool on each hypervisor, and claims there the images that it needs.
func (s *session) createLabPools(plan *blueprint) error {
	plan.labPools = map[string]*hypervisor.Pool{}

	for _, uri := range s.uris() {
		conn, err := s.conn(uri)
		if err != nil {
			return err
		}

		pool, err := conn.CreateLabPool(s.id)
		if err == nil {
			err = claimImages(pool, s.vmsOn(uri), plan.sources)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", uri, err)
		}

		plan.labPools[uri] = pool
	}

	return nil
}

func claimImages(labPool *hypervisor.Pool, vms []*vm, all sources) error {
	needed := map[*image.Source]bool{}
	for _, v := range vms {
		for _, from := range v.origins() {
			needed[all[from]] = true
		}
	}

	for source := range needed {
		if err := source.Claim(labPool); err != nil {
			return err
		}
	}

	return nil
}

// createConsole makes the volume for the VM's serial log, and returns its path.
func (v *vm) createConsole(labPool *hypervisor.Pool) (string, error) {
	logs := v.consoleVolumes()
	newest := logs[len(logs)-1]

	return labPool.Path(newest), labPool.Create(hypervisor.Volume{Name: newest})
}
