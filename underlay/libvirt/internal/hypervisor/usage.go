package hypervisor

import (
	"errors"
	"fmt"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"
)

// FilePools returns the running pools of files.
func (c *Conn) FilePools() ([]*Pool, error) {
	const ofFiles = libvirt.ConnectListStoragePoolsDir | libvirt.ConnectListStoragePoolsFs | libvirt.ConnectListStoragePoolsNetfs

	handles, _, err := c.ConnectListAllStoragePools(1, libvirt.ConnectListStoragePoolsActive|ofFiles)
	if err != nil {
		return nil, err
	}

	var pools []*Pool
	for _, handle := range handles {
		pool, err := c.Pool(handle.Name)
		if errors.Is(err, ErrNoPool) { // another lab may be going
			continue
		}
		if err != nil {
			return nil, err
		}

		pools = append(pools, pool)
	}

	return pools, nil
}

// VolumeInfo is what libvirt knows of a volume.
type VolumeInfo struct {
	Name string
	// Bytes is the room that it takes.
	Bytes int64
	// Backing is the path of the file that it is a copy-on-write disk over, if any.
	Backing string
}

// Contents describes all volumes.
func (p *Pool) Contents() ([]VolumeInfo, error) {
	handles, _, err := p.conn.StoragePoolListAllVolumes(p.handle, 1, 0)
	if err != nil {
		return nil, err
	}

	var contents []VolumeInfo
	for _, handle := range handles {
		info, err := p.describe(handle)
		if Is(err, libvirt.ErrNoStorageVol) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("volume %s: %w", handle.Name, err)
		}

		contents = append(contents, info)
	}

	return contents, nil
}

func (p *Pool) describe(handle libvirt.StorageVol) (VolumeInfo, error) {
	text, err := p.conn.StorageVolGetXMLDesc(handle, 0)
	if err != nil {
		return VolumeInfo{}, err
	}

	var described libvirtxml.StorageVolume
	if err := described.Unmarshal(text); err != nil {
		return VolumeInfo{}, err
	}

	info := VolumeInfo{Name: handle.Name}
	if described.Allocation != nil {
		info.Bytes = int64(described.Allocation.Value)
	}
	if described.BackingStore != nil {
		info.Backing = described.BackingStore.Path
	}

	return info, nil
}

// DomainDescriptions returns the XML of every domain, whoever made it: as it runs, and as it will start next.
func (c *Conn) DomainDescriptions() ([]string, error) {
	handles, _, err := c.ConnectListAllDomains(1, 0)
	if err != nil {
		return nil, err
	}

	var texts []string
	for _, handle := range handles {
		for _, view := range []libvirt.DomainXMLFlags{0, libvirt.DomainXMLInactive} {
			text, err := c.DomainGetXMLDesc(handle, view)
			if err != nil && !Is(err, libvirt.ErrNoDomain) {
				return nil, fmt.Errorf("domain %s: %w", handle.Name, err)
			}

			texts = append(texts, text)
		}
	}

	return texts, nil
}
