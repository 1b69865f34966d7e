package fuel

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/decode"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/suggest"
)

type volume struct {
	Name     string  `yaml:"name" required:"true"`
	Capacity float64 `yaml:"capacity" min:"0"`
	Format   string  `yaml:"format"`
	Image    string  `yaml:"source_image"`
	Checksum string  `yaml:"source_image_checksum"`
	Backing  string  `yaml:"backing_store"`
	Device   string  `yaml:"device" enum:"disk,cdrom"`
	Bus      string  `yaml:"bus"`
	Serial   string  `yaml:"serial"`
	MetaData string  `yaml:"cloudinit_meta_data"`
	UserData string  `yaml:"cloudinit_user_data"`

	at decode.Value
}

func (v volume) size() string {
	if v.Capacity == 0 {
		return ""
	}
	return strconv.FormatFloat(v.Capacity, 'f', -1, 64) + "GiB"
}

func (v volume) hasSeed() bool { return v.MetaData != "" || v.UserData != "" }

func (r *reader) readVolumes(path string, values []decode.Value) (volumes []volume) {
	for _, value := range values {
		v := volume{at: value}
		if !r.read(path, value, &v) {
			continue
		}
		if v.Image != "" {
			// It may stand in an included file of another folder.
			dir, _ := filepath.Abs(filepath.Dir(value.Get("source_image").Position().File))
			v.Image = (&decode.Source{Dir: dir}).Resolve(v.Image)
		}
		for _, password := range seedPasswords(v.UserData) {
			r.Secrets.Add(password)
		}
		volumes = append(volumes, v)
	}
	return volumes
}

// takeSeed keeps the node's cloud-init data, and returns its other volumes.
func (r *reader) takeSeed(h *host, params nodeParams) (others []volume, seeded bool) {
	for _, v := range r.readVolumes("volumes", params.Volumes) {
		if !seeded && (v.Name == params.SeedVolume || params.SeedVolume == "" && v.hasSeed()) {
			h.rest.MetaData, h.rest.UserData, seeded = v.MetaData, v.UserData, true
			continue
		}
		if others = append(others, v); v.hasSeed() {
			r.ignore(v.at, "cloudinit_user_data or cloudinit_meta_data", " on a volume other than cloud_init_volume_name")
		}
	}
	if !seeded && params.SeedVolume != "" {
		r.cannotBoot(h.Params.Get("cloud_init_volume_name"), "cloud_init_volume_name: %s has no volume %s", h.Name, params.SeedVolume)
	}
	return others, seeded
}

// cannotBoot stops a run, but not a plan or a sandbox, which have no use for disks.
func (r *reader) cannotBoot(at decode.Value, format string, args ...any) {
	severity := diag.BlocksRun
	if r.rehearsal.Diskless {
		severity = diag.Warning
	}
	r.Problems.Add(severity, at.Position(), format, args...)
}

// system returns the index of the volume that a node boots from, or -1.
func (r *reader) system(h *host, volumes []volume, name string) int {
	at := slices.IndexFunc(volumes, func(v volume) bool { return v.Name == name || name == "" && v.Device != "cdrom" })
	if at < 0 && name != "" {
		r.cannotBoot(h.Params.Get("root_volume_name"), "root_volume_name: %s has no volume %s", h.Name, name)
	}
	return at
}

// backed returns the volume with the image of its backing store, and that one's size if it has none.
func (r *reader) backed(g *group, v volume) volume {
	if v.Backing == "" || v.Image != "" {
		return v
	}
	var names []string
	for _, holder := range append([]*group{g}, r.groups...) {
		for _, store := range holder.volumes {
			if names = append(names, store.Name); store.Name == v.Backing {
				v.Image, v.Checksum, v.Capacity = store.Image, store.Checksum, cmp.Or(v.Capacity, store.Capacity)
				return v
			}
		}
	}
	r.cannotBoot(v.at.Get("backing_store"), "backing_store: no group volume is named %q%s", v.Backing, suggest.Hint(v.Backing, names))
	return v
}

// disks gives a VM its disks, and reports whether the system disk has an image.
func (r *reader) disks(h *host, volumes []volume, root string) (hasImage bool) {
	var disks []any
	system := r.system(h, volumes, root)
	for i, v := range volumes {
		v = r.backed(h.group, v)
		if v.Format != "" && v.Format != "qcow2" && v.Device != "cdrom" {
			r.ignore(v.at.Get("format"), "format", ": a disk is always qcow2, for snapshots")
		}
		if v.Bus != "" && v.Bus != "virtio" && (i == system || !slices.Contains([]string{"scsi", "sata", "ide"}, v.Bus)) {
			r.ignore(v.at.Get("bus"), "bus", ": a system disk is on virtio, and another on virtio, scsi, sata or ide")
			v.Bus = ""
		}
		if i != system && v.Image == "" && (v.Device == "cdrom" || v.Capacity == 0) {
			r.ignore(v.at, "volumes."+v.Name, ": it has no source_image, and is no disk with a capacity")
			continue
		}
		if i != system {
			if v.Device == "cdrom" {
				v.Capacity, v.Bus = 0, strings.TrimPrefix(v.Bus, "virtio")
			}
			disks = append(disks, decode.Pairs{
				"name", cmp.Or(v.Serial, v.Name), "size", v.size(), "image", v.Image, "checksum", v.Checksum, "device", v.Device, "bus", v.Bus,
			})
			continue
		}
		if hasImage = v.Image != ""; v.Serial != "" {
			r.ignore(v.at.Get("serial"), "serial", " on a system disk")
		}
		h.set("image", v.Image, "image_checksum", v.Checksum, "disk", v.size())
	}
	h.set("disks", disks)
	return hasImage
}

// rootVolume gives a physical machine its image. That lies on the site's server, which a rehearsal leaves alone.
func (r *reader) rootVolume(h *host, volumes []volume, root string) {
	system := r.system(h, volumes, root)
	for i, v := range volumes {
		if i != system {
			r.ignore(v.at, "volumes."+v.Name, ": a physical machine has only its root volume and its cloud-init data")

			continue
		}

		h.set("disk", v.size())

		if !r.rehearsal.Virtual {
			h.set("image", v.Image, "image_checksum", v.Checksum)
		}
	}
	if !r.rehearsal.Virtual {
		return
	}
	for _, g := range r.groups {
		for _, v := range g.volumes {
			if !g.metal && filepath.IsAbs(v.Image) {
				h.rest.StandIn = cmp.Or(h.rest.StandIn, v.Image)
			}
		}
	}
	h.set("image", h.rest.StandIn)
}
