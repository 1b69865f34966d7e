package underlay

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/filename"
	"github.com/seatrial/seatrial/internal/suggest"
	"github.com/seatrial/seatrial/scenarios"
)

// Snapshot is a saved moment of a whole lab.
type Snapshot struct {
	Name    string    `json:"name"`
	Created time.Time `json:"created"`
	// Off names the hosts that were powered off.
	Off        []string            `json:"off,omitempty"`
	EndedBoots map[string][]string `json:"ended_boots,omitempty"`
	// Note is the taker's own, and may hold secrets.
	Note json.RawMessage `json:"note,omitempty"`
}

// Power cuts or restores the host's power. A host that is off is left out of commands and checks.
func (h *Host) Power(ctx context.Context, on bool) error {
	powerer, ok := h.lab.store.Drivers[h.Driver].(Powerer)
	if !ok {
		return fmt.Errorf("%s is a host of the %s driver, which has no power control", h.Name, h.Driver)
	}
	if err := h.lab.allowed(); err != nil {
		return err
	}
	if err := powerer.Power(ctx, h.lab.sites()[h.Driver], h.Host, on); err != nil {
		return err
	}
	return h.notePower(on, !on)
}

// Powered reports whether the host is on. Only a [Booter] knows of a change that the lab did not make.
func (h *Host) Powered(ctx context.Context) (bool, error) {
	if booter, ok := h.lab.store.Drivers[h.Driver].(Booter); ok {
		return booter.Powered(ctx, h.lab.sites()[h.Driver], h.Host)
	}
	return !h.Off(), nil
}

// Switch does "on", "off" or "cycle". With cycle, boot may name what a [Booter]'s host boots this one time.
func (h *Host) Switch(ctx context.Context, action, boot string) error {
	if booter, ok := h.lab.store.Drivers[h.Driver].(Booter); ok && boot != "" {
		if err := booter.BootOnce(ctx, h.lab.sites()[h.Driver], h.Host, boot); err != nil {
			return err
		}
		return h.notePower(true, true)
	}
	if action != "on" {
		if err := h.Power(ctx, false); err != nil || action == "off" {
			return err
		}
	}
	return h.Power(ctx, true)
}

func (h *Host) notePower(on, cut bool) error {
	h.startAfresh(!on)
	h.expectedBoot.Store(nil)
	last := h.lastBootID()
	if cut {
		if err := h.endBoot(last); err != nil {
			return err
		}
	}
	return h.lab.update(func(state *LabState) {
		state.Off = slices.DeleteFunc(slices.Clone(state.Off), func(name string) bool { return name == h.Name })
		if !on {
			state.Off = append(state.Off, h.Name)
		}
	})
}

// Link cuts or restores one of the host's interfaces.
func (h *Host) Link(ctx context.Context, link scenarios.Interface, up bool) error {
	linker, ok := h.lab.store.Drivers[h.Driver].(Linker)
	if !ok {
		return fmt.Errorf("%s is a host of the %s driver, which has no control of links", h.Name, h.Driver)
	}
	if err := linker.Link(ctx, h.lab.sites()[h.Driver], h.Host, link, up); err != nil {
		return err
	}
	h.startAfresh(h.Off())
	return nil
}

// snapshotter returns an error that wraps [errors.ErrUnsupported] unless one
// driver can save every host, since half a lab is no moment of it.
func (l *Lab) snapshotter() (Snapshotter, Site, error) {
	hosts := l.State().Hosts
	for _, host := range hosts {
		if _, ok := l.store.Drivers[host.Driver].(Snapshotter); !ok || host.Driver != hosts[0].Driver {
			return nil, Site{}, unsupported(fmt.Sprintf("%s is a host of the %s driver, so the lab cannot be snapshotted", host.Name, host.Driver))
		}
	}
	return l.store.Drivers[hosts[0].Driver].(Snapshotter), l.sites()[hosts[0].Driver], nil
}

type unsupported string

func (u unsupported) Error() string { return string(u) }
func (u unsupported) Unwrap() error { return errors.ErrUnsupported }

// CanSnapshot says, also before Up, why [Lab.Snapshot] would fail. The error
// wraps [errors.ErrUnsupported] where that is the nature of the hosts.
func (l *Lab) CanSnapshot(ctx context.Context) error {
	snapshotter, site, err := l.snapshotter()
	if err != nil {
		return err
	}
	return snapshotter.CanSnapshot(ctx, site)
}

// Snapshot saves the whole lab under a name, in place of one that has it.
func (l *Lab) Snapshot(ctx context.Context, name string, note json.RawMessage) error {
	snapshotter, site, err := l.snapshotter()
	if err != nil {
		return err
	}
	// It is listed only while it is whole.
	err = l.update(func(state *LabState) {
		state.Snapshots = slices.DeleteFunc(slices.Clone(state.Snapshots), func(old Snapshot) bool { return old.Name == name })
	})
	if err == nil {
		err = snapshotter.Snapshot(ctx, site, filename.Safe(name))
	}
	if err != nil {
		return err
	}
	return l.update(func(state *LabState) {
		state.Snapshots = append(state.Snapshots, Snapshot{Name: name, Created: time.Now().UTC(), Off: state.Off, EndedBoots: state.EndedBoots, Note: note})
	})
}

// Revert takes the lab back to a snapshot. It then has a new ID, since what
// earlier runs did to it no longer holds.
func (l *Lab) Revert(ctx context.Context, name string) error {
	snapshotter, site, err := l.snapshotter()
	if err != nil {
		return err
	}
	snapshot, err := l.State().Find(name)
	if err != nil {
		return err
	}
	if err := l.update(func(state *LabState) { state.ID, state.RevertedTo = rand.Text(), "" }); err != nil {
		return err
	}
	if err := snapshotter.Revert(ctx, site, filename.Safe(name)); err != nil {
		return err
	}
	// A boot that had ended may now be back.
	if err := os.RemoveAll(l.bootsFile()); err != nil {
		return err
	}
	for _, host := range l.Hosts {
		host.startAfresh(slices.Contains(snapshot.Off, host.Name))
		host.expectedBoot.Store(nil)
	}
	return l.update(func(state *LabState) {
		state.Off, state.EndedBoots, state.RevertedTo = snapshot.Off, snapshot.EndedBoots, name
	})
}

// Find returns the snapshot of that name.
func (s LabState) Find(name string) (Snapshot, error) {
	var names []string
	for _, snapshot := range s.Snapshots {
		if names = append(names, snapshot.Name); snapshot.Name == name {
			return snapshot, nil
		}
	}
	return Snapshot{}, fmt.Errorf("lab %s has no snapshot %q%s", s.Name, name, suggest.Hint(name, names))
}
