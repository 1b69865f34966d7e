package libvirt

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/seatrial/seatrial/underlay"
	"github.com/seatrial/seatrial/underlay/internal/seed"
	"github.com/seatrial/seatrial/underlay/libvirt/internal/hypervisor"
)

// blueprint is all that the preflight has gathered.
type blueprint struct {
	sources sources
	stores  []*store
	seeds   map[*vm]seed.Files
	// labPools holds the lab's own pool on each hypervisor, once they are made.
	labPools map[string]*hypervisor.Pool
}

// Up implements [underlay.Creator].
func (d *driver) Up(ctx context.Context, site underlay.Site) error {
	l := d.newLab(site)
	for _, shortfall := range l.wiring.Shortfalls {
		site.Warn(shortfall)
	}
	if err := l.work(ctx, 0, func(ctx context.Context, s *session) error { return s.build(ctx) }); err != nil {
		return err
	}
	return l.awaitBoots(ctx)
}

func (s *session) build(ctx context.Context) error {
	var plan blueprint
	defer func() {
		for _, source := range plan.sources {
			if source != nil {
				source.Discard()
			}
		}
	}()
	if err := s.preflight(ctx, &plan); err != nil {
		return err
	}
	if err := s.save(); err != nil {
		return err
	}
	// Networks go first, so that a lab that starts during a long upload sees their subnets.
	if err := s.bounded(briefCall, s.createNetworks); err != nil {
		return err
	}
	if err := s.bounded(briefCall, func() error { return s.createLabPools(&plan) }); err != nil {
		return err
	}
	for _, st := range plan.stores {
		if err := st.uploadImages(ctx, s.lab); err != nil {
			return err
		}
	}
	return s.bounded(briefCall+time.Duration(len(s.vms))*time.Minute, func() error { return s.createVMs(ctx, plan) })
}

// preflight names all that would keep the lab from coming up.
func (s *session) preflight(ctx context.Context, plan *blueprint) error {
	var found problems
	s.checkLayout(&found)
	s.checkRouters(&found)
	plan.sources, plan.seeds = s.findSources(&found), s.makeSeeds(&found)
	err := s.bounded(briefCall, func() (err error) {
		for _, uri := range s.uris() {
			conn, err := s.conn(uri)
			if found.add(err); err == nil {
				s.checkHypervisor(ctx, conn, &found)
			}
		}
		_, err = s.findStores(plan.sources, false)
		if found.add(err); len(found) > 0 {
			return errors.Join(found...)
		}
		plan.stores, err = s.findStores(plan.sources, true)
		return err
	})
	if err != nil {
		return err
	}
	for _, st := range plan.stores {
		found.add(st.prepare(ctx, s.lab))
	}
	return errors.Join(found...)
}

func (s *session) createNetworks() error {
	for _, uri := range s.uris() {
		conn, err := s.conn(uri)
		if err != nil {
			return err
		}
		for _, network := range s.ownNetworksOn(uri) {
			if err := s.createNetwork(conn, network); err != nil {
				return fmt.Errorf("%s: creating network %s: %w", uri, network.Name, err)
			}
		}
	}
	return nil
}

func (s *session) createVMs(ctx context.Context, plan blueprint) error {
	at := map[*vm]files{}
	for _, st := range plan.stores {
		// One at a time: libvirt rescans the pool after each upload, and can lose sight of a volume that is being made.
		for _, v := range st.vms {
			created, err := st.createFiles(ctx, v, plan)
			if err != nil {
				return v.blame(err)
			}
			at[v] = created
		}
	}
	return each(s.vms, func(v *vm) error {
		conn, err := s.conn(v.Libvirt.URI)
		if err != nil {
			return err
		}
		text, err := v.domainXML(at[v]).Marshal()
		if err != nil {
			return err
		}
		domain, err := conn.DomainDefineXML(text)
		if err != nil {
			return err
		}
		return conn.DomainCreate(domain)
	})
}

// createFiles makes all of a VM's own volumes, and picks its firmware.
func (st *store) createFiles(ctx context.Context, v *vm, plan blueprint) (files, error) {
	created, err := st.createVolumes(ctx, v, plan.seeds[v])
	if err != nil {
		return created, err
	}

	created.console, err = v.createConsole(plan.labPools[v.Libvirt.URI])
	if err != nil || !isUEFI(v) {
		return created, err
	}

	// Firmware that also runs on pc is a plain one. RHEL has none, and may not know that machine type.
	onPC, _ := st.conn.UEFI(machinePC)
	created.plainFirmware = onPC.Present

	uefi, err := st.conn.UEFI(v.machineType())
	created.qcow2Firmware = uefi.Snapshots

	return created, err
}
