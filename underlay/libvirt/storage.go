package libvirt

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/seatrial/seatrial/underlay/internal/seed"
	"github.com/seatrial/seatrial/underlay/libvirt/internal/hypervisor"
	"github.com/seatrial/seatrial/underlay/libvirt/internal/image"
)

// Disks are sparse and seldom fill, but each must have this much room to start.
const leastRoom = 1 << 30

// origin is a file as a host names it.
type origin struct {
	location, checksum string
	disk               bool
}

func (v *vm) origins() []origin {
	var origins []origin
	for _, disk := range v.disks() {
		if disk.Image != "" {
			origins = append(origins, origin{disk.Image, disk.Checksum, true})
		}
	}
	for _, path := range []string{v.Kernel, v.Initrd} {
		if path != "" {
			origins = append(origins, origin{location: path})
		}
	}
	return origins
}

// sources holds the lab's files. Origins of equal content share one.
type sources map[origin]*image.Source

func (l *lab) findSources(found *problems) sources {
	all, byKey := sources{}, map[string]*image.Source{}
	for _, v := range l.vms {
		for _, from := range v.origins() {
			if _, seen := all[from]; seen {
				continue
			}
			source, err := image.NewSource(from.location, from.checksum, from.disk)
			if found.add(v.blame(err)); err == nil {
				source = cmp.Or(byKey[source.Key], source)
				byKey[source.Key] = source
			}
			all[from] = source
		}
	}
	return all
}

// store is a storage pool with the VMs that use it.
type store struct {
	*hypervisor.Pool
	conn    *hypervisor.Conn
	vms     []*vm
	sources sources
	// images holds what is in the pool, and missing what must be uploaded.
	images  map[*image.Source]image.Stored
	missing []upload
}

type upload struct {
	*image.Source
	keep bool
}

// findStores settles each VM's pool. Only with create set does it make the
// spare pool; without, it leaves out the VMs that wait for that.
func (s *session) findStores(all sources, create bool) ([]*store, error) {
	var stores []*store
	byName := map[[2]string]*store{}
	for _, v := range s.vms {
		asked := [2]string{v.Libvirt.URI, v.Libvirt.Pool}
		if byName[asked] == nil {
			conn, err := s.conn(v.Libvirt.URI)
			if err != nil {
				return nil, err
			}
			pool, err := findPool(conn, v.Libvirt.Pool, create)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", conn.URI, err)
			} else if pool == nil {
				continue
			}
			settled := [2]string{v.Libvirt.URI, pool.Name}
			if byName[settled] == nil {
				byName[settled] = &store{Pool: pool, conn: conn, sources: all, images: map[*image.Source]image.Stored{}}
				stores = append(stores, byName[settled])
			}
			byName[asked] = byName[settled]
		}
		v.Libvirt.Pool, byName[asked].vms = byName[asked].Name, append(byName[asked].vms, v)
	}
	return stores, nil
}

func findPool(conn *hypervisor.Conn, name string, create bool) (*hypervisor.Pool, error) {
	if name != "" && name != "default" {
		return conn.Pool(name)
	}
	pool, err := conn.DefaultPool(create)
	if errors.Is(err, hypervisor.ErrNoPool) && !create {
		return nil, nil
	}
	return pool, err
}

// prepare fetches the images that the pool lacks, and checks that all will fit. It changes nothing there.
func (st *store) prepare(ctx context.Context, l *lab) error {
	volumes, err := st.Volumes()
	if err != nil {
		return err
	}
	var found problems
	var need int64
	for _, v := range st.vms {
		for _, from := range v.origins() {
			source := st.sources[from]
			if _, seen := st.images[source]; seen {
				continue
			}
			stored, there := source.Find(st.Pool, volumes)
			if !there {
				if err := source.Fetch(ctx, l.site.Dir, l.site.Progress); err != nil {
					return v.blame(err)
				}
				stored.Shape, need = source.Shape, need+source.Length
				st.missing = append(st.missing, upload{source, v.Libvirt.Images != "remove"})
			}
			st.images[source] = stored
		}
		need += st.checkDisks(v, &found)
	}
	if need > st.Free {
		found.addf("%s: too little disk: images and disks need %s in the pool %s, and %s is free", st.conn.URI, size(need), st.Name, size(st.Free))
	}
	return errors.Join(found...)
}

func (st *store) stored(from origin) image.Stored { return st.images[st.sources[from]] }

// checkDisks returns the room that the VM's disks need to start.
func (st *store) checkDisks(v *vm, found *problems) (room int64) {
	for _, disk := range v.disks() {
		base := st.stored(origin{disk.Image, disk.Checksum, true})
		switch {
		case disk.Device == "cdrom":
			if base.Format != "raw" {
				found.addf("%s: expected a raw image for a CD-ROM, found %s", v.Name, base.Format)
			}
			continue
		case disk.Size != 0 && disk.Size < base.Size:
			found.addf("%s: a disk of %s cannot hold its image of %s", v.Name, size(disk.Size), size(base.Size))
		case disk.Size > st.Capacity && !v.overcommits():
			found.addf("%s: too little disk: one of %s can never fit the %s of the pool %s; `libvirt: {overcommit: true}` creates it anyway",
				v.Name, size(disk.Size), size(st.Capacity), st.Name)
		}
		room += min(max(disk.Size, base.Size), leastRoom)
	}
	return room
}

func (st *store) uploadImages(ctx context.Context, l *lab) error {
	for _, next := range st.missing {
		stored, err := next.Upload(ctx, st.Pool, l.id, next.keep, l.site.Progress)
		if err != nil {
			return fmt.Errorf("%s: %w", st.conn.URI, err)
		}
		st.images[next.Source] = stored
	}
	return nil
}

// createVolumes makes a VM's disks and seed. content is nil for a guest without cloud-init.
func (st *store) createVolumes(ctx context.Context, v *vm, content seed.Files) (files, error) {
	at := files{kernel: st.stored(origin{location: v.Kernel}).Path, initrd: st.stored(origin{location: v.Initrd}).Path}
	for number, disk := range v.disks() {
		base := st.stored(origin{disk.Image, disk.Checksum, true})
		if disk.Device == "cdrom" {
			at.disks = append(at.disks, base.Path)
			continue
		}
		volume := hypervisor.Volume{Name: v.diskVolume(number), Format: "qcow2", Size: max(disk.Size, base.Size), Backing: base.Path, BackingFormat: base.Format}
		if err := st.Create(volume); err != nil {
			return at, err
		}
		at.disks = append(at.disks, st.Path(volume.Name))
	}
	if content == nil {
		return at, nil
	}
	iso, err := content.ISO()
	if err != nil {
		return at, err
	}
	at.seed = st.Path(v.seedVolume())
	if err := st.Create(hypervisor.Volume{Name: v.seedVolume(), Size: int64(len(iso))}); err != nil {
		return at, err
	}
	return at, st.Upload(ctx, v.seedVolume(), bytes.NewReader(iso), int64(len(iso)))
}
