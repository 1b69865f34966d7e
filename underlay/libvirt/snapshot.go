package libvirt

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/digitalocean/go-libvirt"
	"github.com/gofrs/flock"
	"libvirt.org/go/libvirtxml"

	"github.com/seatrial/seatrial/internal/atomicfile"
	"github.com/seatrial/seatrial/internal/filename"
	"github.com/seatrial/seatrial/underlay"
	"github.com/seatrial/seatrial/underlay/libvirt/internal/hypervisor"
)

// A clock stands still while its VM is paused. Up to this much is left to the guest.
const harmlessPause = 5 * time.Second

// A snapshot has a tag of its own in libvirt, and a file gives its name to that
// tag only once every VM has it. So no crash leaves a name with VMs of two moments.
func (l *lab) tagFile(name string) string { return l.file("snapshot-" + filename.Safe(name)) }

// tag returns "" where there is no such snapshot.
func (l *lab) tag(name string) (string, error) {
	tag, err := os.ReadFile(l.tagFile(name))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(tag), err
}

// CanSnapshot implements [underlay.Snapshotter].
func (d *driver) CanSnapshot(ctx context.Context, site underlay.Site) error {
	return d.newLab(site).work(ctx, briefCall, func(_ context.Context, s *session) error {
		return each(slices.DeleteFunc(slices.Clone(s.vms), func(v *vm) bool { return !isUEFI(v) && v.hasWritableDisk() }), func(v *vm) error {
			if !v.hasWritableDisk() {
				return errors.New("a snapshot is kept in a VM's disk, and it has none; give it `disk: 1GiB`")
			}
			conn, err := s.conn(v.Libvirt.URI)
			if err != nil {
				return err
			}
			uefi, err := conn.UEFI(v.machineType())
			if err == nil && !uefi.Snapshots {
				err = fmt.Errorf("a snapshot of a UEFI guest needs libvirt 10.9 with qcow2 firmware, which %s (libvirt %s) lacks; use `firmware: bios`", conn.URI, uefi.Version)
			}
			return err
		})
	})
}

func (v *vm) hasWritableDisk() bool {
	for _, disk := range v.disks() {
		if disk.Device != "cdrom" {
			return true
		}
	}
	return false
}

// Snapshot implements [underlay.Snapshotter].
func (d *driver) Snapshot(ctx context.Context, site underlay.Site, name string) error {
	l, err := d.openLab(site)
	if err != nil {
		return err
	}
	old, err := l.tag(name)
	if err != nil {
		return err
	}
	tag := filename.Safe(name) + "-" + strings.ToLower(rand.Text()[:6])
	text, err := (&libvirtxml.DomainSnapshot{Name: tag}).Marshal()
	if err != nil {
		return err
	}
	var late lateClocks
	started := time.Now()
	err = l.whilePaused(ctx, func(s *session) error {
		if err := s.eachDomain(func(_ *vm, d domain) error { return d.pause() }); err != nil {
			return err
		}
		return s.eachDomain(func(v *vm, d domain) error {
			if _, err := d.conn.DomainSnapshotCreateXML(d.Domain, text, 0); err != nil {
				return err
			}
			return late.note(v, d)
		})
	})
	if err == nil {
		err = atomicfile.Write(l.tagFile(name), []byte(tag), 0o600)
	}
	if err != nil {
		_ = l.dropTag(ctx, tag) // what stays only takes room, and goes with the lab
		return err
	}
	if time.Since(started) > harmlessPause {
		brief, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		_ = late.set(brief) // the snapshot is whole, and a scenario may have cut a VM off on purpose
	}
	return l.dropTag(ctx, old)
}

func (d domain) pause() error {
	if state, err := d.state(); err != nil || state != libvirt.DomainRunning {
		return err
	}
	return d.conn.DomainSuspend(d.Domain)
}

// whilePaused runs do, which pauses VMs, and lets them run on whatever becomes of it or of ctx.
func (l *lab) whilePaused(ctx context.Context, do func(*session) error) error {
	lock := flock.New(l.file("pause.lock"))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return fmt.Errorf("waiting for another snapshot or revert: %w", err)
	}
	if err := os.WriteFile(l.file("paused"), nil, 0o600); err != nil {
		return err
	}
	err := l.work(ctx, longCall, func(_ context.Context, s *session) error { return do(s) })
	return errors.Join(err, l.work(context.WithoutCancel(ctx), 3*briefCall, func(ctx context.Context, s *session) error { return s.resumeAll(ctx) }))
}

func (s *session) resumeAll(ctx context.Context) error {
	err := s.eachDomain(func(_ *vm, d domain) error {
		for {
			// A snapshot that was given up still holds the domain until it is written.
			if err := d.resume(); !hypervisor.Is(err, libvirt.ErrOperationTimeout) || ctx.Err() != nil {
				return err
			}
		}
	})
	if err != nil {
		return err
	}
	return os.Remove(s.file("paused"))
}

// recoverPause resumes the VMs that a killed process left paused.
func (s *session) recoverPause(ctx context.Context) error {
	lock := flock.New(s.file("pause.lock"))
	defer lock.Close()
	if free, err := lock.TryLock(); !free {
		return err
	}
	if _, err := os.Stat(s.file("paused")); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return s.resumeAll(ctx)
}

// Drop implements [underlay.Snapshotter].
func (d *driver) Drop(ctx context.Context, site underlay.Site, name string) error {
	l, err := d.openLab(site)
	if err != nil {
		return err
	}
	tag, err := l.tag(name)
	if err != nil || tag == "" {
		return err
	}
	return cmp.Or(os.Remove(l.tagFile(name)), l.dropTag(ctx, tag))
}

func (l *lab) dropTag(ctx context.Context, tag string) error {
	if tag == "" {
		return nil
	}
	return l.work(ctx, longCall, func(_ context.Context, s *session) error {
		return s.eachDomain(func(_ *vm, d domain) error {
			snapshot, err := d.conn.DomainSnapshotLookupByName(d.Domain, tag, 0)
			if hypervisor.Is(err, libvirt.ErrNoDomainSnapshot) {
				return nil
			} else if err != nil {
				return err
			}
			return d.conn.DomainSnapshotDelete(snapshot, 0)
		})
	})
}
