package hypervisor

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"
)

// labPoolParent has the one SELinux type, virt_var_lib_t, that both virtlogd and the storage
// daemon may write. The first may not write among images, and the second not in /var/log.
const labPoolParent = "/var/lib/libvirt/"

var labPoolPattern = regexp.MustCompile(`^seatrial-[0-9a-f]{12,}$`)

func labPoolName(labID string) string { return "seatrial-" + labID }

// CreateLabPool makes a lab's own small pool, which holds its serial logs.
func (c *Conn) CreateLabPool(labID string) (*Pool, error) {
	name := labPoolName(labID)
	described := libvirtxml.StoragePool{Type: "dir", Name: name, Target: &libvirtxml.StoragePoolTarget{Path: labPoolParent + name}}

	text, err := described.Marshal()
	if err != nil {
		return nil, err
	}

	handle, err := c.StoragePoolDefineXML(text, 0)
	if err == nil {
		err = c.StoragePoolCreate(handle, libvirt.StoragePoolCreateWithBuild)
	}
	if err != nil {
		return nil, fmt.Errorf("creating the storage pool %s: %w", name, err)
	}

	return c.Pool(name)
}

// LabPool returns a lab's own pool. A lab that an earlier seatrial made has none, which is [ErrNoPool].
func (c *Conn) LabPool(labID string) (*Pool, error) { return c.Pool(labPoolName(labID)) }

// IsLabPool reports whether the pool is some lab's own.
func (p *Pool) IsLabPool() bool { return labPoolPattern.MatchString(p.Name) }

// RemoveLabPool removes a lab's own pool with all in it, and reports whether there was one.
func (c *Conn) RemoveLabPool(labID string) (bool, error) {
	handle, err := c.StoragePoolLookupByName(labPoolName(labID))
	if Is(err, libvirt.ErrNoStoragePool) {
		return false, nil
	}

	if err == nil {
		err = c.removePool(handle)
	}
	if err != nil {
		return true, fmt.Errorf("removing the storage pool %s: %w", labPoolName(labID), err)
	}

	return true, nil
}

func (c *Conn) removePool(handle libvirt.StoragePool) error {
	// Only a running pool shows its volumes. It is stopped after a restart, or a kill at the wrong moment.
	err := c.StoragePoolCreate(handle, libvirt.StoragePoolCreateWithBuild)
	if err != nil && !Is(err, libvirt.ErrOperationInvalid) {
		return err
	}

	pool, err := c.Pool(handle.Name)
	if err != nil {
		return err
	}

	volumes, err := pool.Volumes()
	for _, volume := range volumes {
		err = errors.Join(err, pool.Delete(volume))
	}
	if err != nil {
		return err
	}

	if err := c.StoragePoolDestroy(handle); err != nil {
		return err
	}
	if err := c.StoragePoolDelete(handle, libvirt.StoragePoolDeleteNormal); err != nil {
		return err
	}

	return c.StoragePoolUndefine(handle)
}
