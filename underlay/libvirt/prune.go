package libvirt

import (
	"context"

	"github.com/seatrial/seatrial/underlay"
	"github.com/seatrial/seatrial/underlay/libvirt/internal/hypervisor"
	"github.com/seatrial/seatrial/underlay/libvirt/internal/image"
)

// PruneImages removes the uploaded images that nothing on a hypervisor uses. An empty uri is the default one.
func (d *driver) PruneImages(ctx context.Context, uri, knownHosts string, dryRun bool, found func(path string, bytes int64)) error {
	uri = hypervisor.Resolve(uri)
	if _, err := hypervisor.Parse(uri); err != nil {
		return err
	}

	err := d.newLab(underlay.Site{KnownHosts: knownHosts}).work(ctx, briefCall, func(_ context.Context, s *session) error {
		conn, err := s.conn(uri)
		if err != nil {
			return err
		}

		return image.Prune(conn, dryRun, found)
	})
	if err != nil {
		return &underlay.MachineError{Host: uri, Err: err}
	}

	return nil
}
