package libvirt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/digitalocean/go-libvirt"

	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/underlay"
	"github.com/seatrial/seatrial/underlay/libvirt/internal/hypervisor"
	"github.com/seatrial/seatrial/underlay/libvirt/internal/image"
)

const (
	mostSweeps = 6
	sweepPause = 100 * time.Millisecond
	// libvirt refuses to undefine a domain that has any of these, unless told to remove them.
	withBelongings = libvirt.DomainUndefineSnapshotsMetadata | libvirt.DomainUndefineNvram | libvirt.DomainUndefineManagedSave
)

// Down implements [underlay.Creator].
func (d *driver) Down(ctx context.Context, site underlay.Site) error {
	err := d.onLab(ctx, site, 3*briefCall, func(ctx context.Context, s *session) error {
		var errs []error
		for _, uri := range slices.Backward(s.uris()) {
			conn, err := s.conn(uri)
			if err == nil {
				err = s.clear(ctx, conn)
			}
			errs = append(errs, err)
		}
		return errors.Join(errs...)
	})
	if errors.Is(err, errNoRecord) {
		return nil
	}
	return err
}

// clear sweeps until nothing is found, since libvirtd may still be carrying out what a killed run asked for.
func (s *session) clear(ctx context.Context, conn *hypervisor.Conn) error {
	for sweeps := 1; ; sweeps++ {
		w := &sweep{session: s, conn: conn, vms: s.vmsOn(conn.URI.String())}
		err := errors.Join(each(w.vms, w.removeDomain), w.removeVolumes(), w.removeLabPool(), w.removeNetworks())
		switch {
		case err == nil && !w.found.Load() && sweeps > 1:
			return nil
		case sweeps == mostSweeps && err == nil:
			return fmt.Errorf("%s: what is removed keeps coming back", conn.URI)
		case sweeps == mostSweeps:
			return fmt.Errorf("%s: %w", conn.URI, err)
		}
		if cause := wait.Sleep(ctx, sweepPause<<(sweeps-1)); cause != nil {
			return errors.Join(cause, err)
		}
	}
}

// sweep is one pass over a hypervisor.
type sweep struct {
	*session
	conn  *hypervisor.Conn
	vms   []*vm
	found atomic.Bool
}

func (w *sweep) removeDomain(v *vm) error {
	d, err := w.domain(v)
	if errors.Is(err, errGone) {
		return nil
	} else if err != nil {
		return err
	}
	w.found.Store(true)
	if err := d.cutPower(); err != nil {
		return err
	}
	return w.conn.DomainUndefineFlags(d.Domain, withBelongings)
}

func (w *sweep) removeVolumes() error {
	own := map[string][]string{}
	for _, v := range w.vms {
		// An earlier seatrial kept the serial logs here.
		names := append(v.consoleVolumes(), v.seedVolume())
		for number := range v.disks() {
			names = append(names, v.diskVolume(number))
		}
		own[v.Libvirt.Pool] = append(own[v.Libvirt.Pool], names...)
	}
	var errs []error
	for name, names := range own {
		errs = append(errs, w.removeFrom(name, names))
	}
	return errors.Join(errs...)
}

func (w *sweep) removeFrom(name string, own []string) error {
	pool, err := w.conn.Pool(name)
	if errors.Is(err, hypervisor.ErrNoPool) {
		return nil
	} else if err != nil {
		return err
	}
	volumes, err := pool.Volumes()
	errs := []error{err}
	for _, volume := range append(own, image.Unsealed(volumes, w.id)...) {
		if slices.Contains(volumes, volume) {
			w.found.Store(true)
			errs = append(errs, pool.Delete(volume))
		}
	}
	return errors.Join(errs...)
}

func (w *sweep) removeLabPool() error {
	found, err := w.conn.RemoveLabPool(w.id)
	if found {
		w.found.Store(true)
	}

	return err
}

func (w *sweep) removeNetworks() error {
	var errs []error
	for _, network := range slices.Backward(w.ownNetworksOn(w.conn.URI.String())) {
		handle, err := w.network(w.conn, network.Name)
		if errors.Is(err, errGone) {
			continue
		}
		if w.found.Store(true); err == nil {
			if err = w.conn.NetworkDestroy(handle); err == nil || hypervisor.Is(err, libvirt.ErrOperationInvalid) {
				err = w.conn.NetworkUndefine(handle)
			}
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("removing network %s: %w", network.Name, err))
		}
	}
	return errors.Join(errs...)
}
