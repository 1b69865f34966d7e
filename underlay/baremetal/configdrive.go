package baremetal

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
	"github.com/seatrial/seatrial/underlay/baremetal/internal/configdrive"
	"github.com/seatrial/seatrial/underlay/internal/iso"
	"github.com/seatrial/seatrial/underlay/internal/seed"
	"github.com/seatrial/seatrial/underlay/internal/sshkey"
)

// configDrive returns the disk that cloud-init reads on a machine that Ironic has imaged, or nil.
func configDrive(site underlay.Site, host scenarios.Host, instance string) ([]byte, error) {
	if host.CloudInit.Off() {
		return nil, nil
	}

	files, err := seedFiles(site, host, instance)
	if err != nil {
		return nil, err
	}

	if usesNoCloud(host) {
		return iso.Image("cidata", files)
	}

	if !configdrive.KeepsNames(host.Interfaces) {
		return nil, errors.New("with config-2, cloud-init calls bonds bond0, bond1 and so on, and a VLAN LINK.ID; name them so, or use ironic.config_drive: nocloud")
	}

	converted, err := configdrive.FromNoCloud(files)
	if err != nil {
		return nil, fmt.Errorf("the config drive: %w", err)
	}

	return iso.Image(configdrive.Label, converted)
}

// newInstance returns an id for cloud-init that no other install has.
func newInstance(site underlay.Site, host scenarios.Host) string {
	return site.Lab + "-" + host.Name + "-" + strings.ToLower(rand.Text()[:8])
}

// usesNoCloud is the default, since an image that reads nothing else would stop working under config-2.
func usesNoCloud(host scenarios.Host) bool { return host.Ironic.ConfigDrive != configdrive.Label }

// driveAdvice is for a machine that Ironic has imaged, and that never took a login.
func driveAdvice(host scenarios.Host) string {
	if host.Provision != scenarios.ProvisionIronic || host.CloudInit.Off() || host.Ironic.ConfigDrive != "" {
		return ""
	}

	return "; an image that was built for Ironic may not read the NoCloud drive that it got, so try ironic.config_drive: config-2"
}

// seedFiles returns the seed that a VM would get, but with no key of the lab's: the machine outlives it.
func seedFiles(site underlay.Site, host scenarios.Host, instance string) (seed.Files, error) {
	// Only the links whose addresses the file knows are set up. With none, cloud-init asks the site's DHCP.
	addressed := false
	host.Interfaces = slices.Clone(host.Interfaces)
	for i, link := range host.Interfaces {
		if link.Address.IsValid() {
			addressed = true
		} else {
			host.Interfaces[i].Network = ""
		}
	}

	guest := seed.Guest{Host: host, Networks: site.Networks, Instance: instance}
	if host.SSH.Key != "" {
		key, err := authorizedKey(host.SSH)
		if err != nil {
			return nil, fmt.Errorf("ssh.key: %w", err)
		}
		guest.AuthorizedKeys = []string{key}
	}

	files, err := seed.New(guest)
	if !addressed && host.CloudInit.NetworkConfig == "" {
		delete(files, "network-config")
	}

	return files, err
}

func authorizedKey(login scenarios.SSH) (string, error) {
	text, err := os.ReadFile(login.Key)
	if err != nil {
		return "", err
	}

	key, err := sshkey.Public(text, login.Passphrase)
	if err != nil {
		return "", err
	}

	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))), nil
}
