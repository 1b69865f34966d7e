package libvirt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/digitalocean/go-libvirt"

	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
	"github.com/seatrial/seatrial/underlay/internal/probe"
)

// Revert implements [underlay.Snapshotter].
func (d *driver) Revert(ctx context.Context, site underlay.Site, name string) error {
	l, err := d.openLab(site)
	if err != nil {
		return err
	}
	tag, err := l.tag(name)
	if err != nil {
		return err
	} else if tag == "" {
		return fmt.Errorf("lab %s has no snapshot %q", site.Lab, name)
	}
	var late lateClocks
	err = l.whilePaused(ctx, func(s *session) error {
		// No VM of the present may talk to one of the past, and none is touched unless all can go back.
		if err := s.eachDomain(func(_ *vm, d domain) error {
			if _, err := d.conn.DomainSnapshotLookupByName(d.Domain, tag, 0); err != nil {
				return err
			}
			return d.pause()
		}); err != nil {
			return err
		}
		return s.eachDomain(func(v *vm, d domain) error {
			// Each was paused or off when it was saved, and comes back so.
			if err := d.conn.DomainRevertToSnapshot(libvirt.DomainSnapshot{Name: tag, Dom: d.Domain}, uint32(libvirt.DomainSnapshotRevertForce)); err != nil {
				return err
			}
			return late.note(v, d)
		})
	})
	if err != nil {
		return err
	}
	return late.set(ctx)
}

// lateClocks holds the VMs whose clocks have stood still, and that can be logged in to.
type lateClocks struct {
	mu  sync.Mutex
	vms []*vm
}

func (c *lateClocks) note(v *vm, d domain) error {
	takesLogins, err := v.takesLogins(d)
	if takesLogins {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.vms = append(c.vms, v)
	}
	return err
}

func (c *lateClocks) set(ctx context.Context) error {
	return each(c.vms, func(v *vm) error { return v.setClock(ctx) })
}

// takesLogins reports whether the VM is on, and the cable that SSH uses is in.
func (v *vm) takesLogins(d domain) (bool, error) {
	if state, err := d.state(); err != nil || state == libvirt.DomainShutoff || v.Wait == "none" {
		return false, err
	}
	cards, err := d.cards(0)
	plugged := func(card scenarios.Interface) bool {
		return cards[card.MAC].Link == nil || cards[card.MAC].Link.State != "down"
	}
	for _, link := range v.Interfaces {
		if cables := v.links.Cables(link.Name); v.logsInOver(link) && len(cables) > 0 && !slices.ContainsFunc(cables, plugged) {
			return false, err
		}
	}
	return true, err
}

func (v *vm) logsInOver(link scenarios.Interface) bool { return link.Address.String() == v.Address }

// setClock undoes the rewind, after which new certificates would be "not yet valid".
func (v *vm) setClock(ctx context.Context) error {
	limit := cmp.Or(v.BootTimeout, briefCall)
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	client, err := v.connect(v.checkHostKey, (&firstLogin{vm: v}).impatient)
	if err != nil {
		return err
	}
	defer client.Close()
	err = wait.Until(ctx, longestPause, func() error {
		// The time is read only once the slow login is over.
		if _, err := probe.Output(ctx, client, "true", ""); err != nil {
			return err
		}
		// Rounded up: a clock that is a moment ahead finds no certificate too new.
		err := v.runAsRoot(ctx, client, fmt.Sprintf("date -u -s @%d", time.Now().Add(time.Second).Unix()))
		if errors.Is(err, probe.ErrExit) {
			return wait.Final(err)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("setting its clock after the revert: %w", err)
	}
	return nil
}
