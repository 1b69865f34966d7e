package image

import (
	"path"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/underlay/libvirt/internal/hypervisor"
)

// Claim notes in a lab's own pool that the lab needs the source. That keeps the
// image from [Prune] before the lab has a disk or a domain that would show it.
func (s *Source) Claim(labPool *hypervisor.Pool) error {
	return labPool.Create(hypervisor.Volume{Name: claimName(s.Key)})
}

func claimName(key string) string { return "uses-image-" + key }

// Prune removes the sealed images that no lab has claimed, and that no disk or domain refers to.
// It tells found of each, and with dryRun removes nothing.
func Prune(conn *hypervisor.Conn, dryRun bool, found func(path string, bytes int64)) error {
	pools, err := conn.FilePools()
	if err != nil {
		return err
	}

	contents := map[*hypervisor.Pool][]hypervisor.VolumeInfo{}
	for _, pool := range pools {
		contents[pool], err = pool.Contents()
		if err != nil {
			return err
		}
	}

	domains, err := conn.DomainDescriptions()
	if err != nil {
		return err
	}

	used := usedNames(contents)
	for _, pool := range pools {
		for _, image := range sealedImages(contents[pool]) {
			inDomain := slices.ContainsFunc(domains, func(text string) bool { return strings.Contains(text, image.name) })
			if inDomain || used[image.name] || used[claimName(image.key)] {
				continue
			}

			if !dryRun {
				if err := image.remove(pool); err != nil {
					return err
				}
			}

			found(pool.Path(image.name), image.bytes)
		}
	}

	return nil
}

// usedNames returns the labs' claims, and the names of the files that back a disk.
func usedNames(contents map[*hypervisor.Pool][]hypervisor.VolumeInfo) map[string]bool {
	used := map[string]bool{}

	for pool, volumes := range contents {
		for _, volume := range volumes {
			if pool.IsLabPool() {
				used[volume.Name] = true
			}
			if volume.Backing != "" {
				used[path.Base(volume.Backing)] = true
			}
		}
	}

	return used
}

type sealedImage struct {
	name, seal, key string
	bytes           int64
}

func sealedImages(volumes []hypervisor.VolumeInfo) []sealedImage {
	sizes := map[string]int64{}
	for _, volume := range volumes {
		sizes[volume.Name] = volume.Bytes
	}

	var images []sealedImage
	for _, volume := range volumes {
		if seal := sealName.FindStringSubmatch(volume.Name); seal != nil {
			images = append(images, sealedImage{name: seal[1], seal: volume.Name, key: seal[2], bytes: sizes[seal[1]]})
		}
	}

	return images
}

// remove takes the seal last, so that the next prune finds what an interrupted one has left.
func (i sealedImage) remove(pool *hypervisor.Pool) error {
	if err := pool.Delete(i.name); err != nil {
		return err
	}

	return pool.Delete(i.seal)
}
