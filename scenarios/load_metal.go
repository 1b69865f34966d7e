package scenarios

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"
)

func (h Host) isMetal() bool { return h.DriverTraits().Physical }

// dropUnusedProvision keeps a host whose driver cannot image it from counting as one that is wiped.
func (l *loader) dropUnusedProvision(host *Host) {
	if host.isMetal() {
		return
	}

	if host.Reimages() && host.DriverTraits().Remote {
		l.Problems.Warnf(host.Source, "host %s: provision needs `driver: baremetal`, so this %s host keeps its OS", host.Name, host.Driver)
	}

	host.Provision = ""
}

// reviewMetal reports what cannot be powered or imaged.
func reviewMetal(r *HostReview) {
	host := r.Host

	for _, err := range []error{host.checkBMC(), host.checkProvision(), host.checkKeystone(), host.checkConfigDrive(), host.Ironic.check("ironic")} {
		if err != nil {
			r.Errorf("", "%v", err)
		}
	}

	// Such a file is still sound for a rehearsal, and for `plan`.
	if err := host.checkReachable(); err != nil {
		r.CannotRun("", "%v", err)
	}
}

func (h Host) checkBMC() error {
	if h.BMC == nil || h.BMC.URL == "" {
		return nil
	}
	at, err := h.BMC.Endpoint()
	switch {
	case err != nil:
		return err
	case at.Protocol == "ipmi" && h.Provision == ProvisionMedia:
		return errors.New("provision: media needs a redfish:// BMC")
	case at.Protocol == "ipmi" && h.BMC.Jump != nil && h.BMC.Jump.Host != "none":
		return errors.New("bmc.jump: IPMI is UDP, which SSH does not carry; use a redfish:// BMC, Ironic, or a runner that reaches the BMC")
	case at.Protocol != "ipmi" && h.BMC.Console != nil && *h.BMC.Console:
		return errors.New("bmc.console needs an ipmi:// BMC, since Redfish carries no serial console")
	}
	return h.BMC.check("bmc")
}

func (t TLS) check(key string) error {
	if t.CA != "" && t.Fingerprint != "" || t.Insecure && t.CA+t.Fingerprint != "" {
		return fmt.Errorf("%s: expected one of ca, fingerprint and insecure, found several", key)
	}
	if _, err := t.Pinned(); err != nil && t.Fingerprint != "" {
		return fmt.Errorf("%s.%w", key, err)
	}
	return nil
}

func (h Host) checkProvision() error {
	switch {
	case h.Provision == ProvisionMedia && !strings.Contains(h.Media, "://"):
		return fmt.Errorf("media: expected the URL of an ISO image that the BMC can fetch, found %.100q", h.Media)
	case h.Provision != ProvisionIronic || h.Ironic.URL == "":
		return nil
	case strings.Contains(h.Ironic.URL, "@"):
		return errors.New("ironic.url: give the login as ironic.user and ironic.password, which are masked")
	case !isHTTP(h.Ironic.URL):
		return fmt.Errorf("ironic.url: expected a URL such as http://192.0.2.5:6385, found %.100q", h.Ironic.URL)
	case h.Ironic.Token != "" && h.Ironic.User != "":
		return errors.New("ironic: expected a user or a token, found both")
	}
	return nil
}

func (h Host) checkKeystone() error {
	ironic := h.Ironic
	if h.Provision != ProvisionIronic || ironic.Keystone == (Keystone{}) {
		return nil
	}

	hasUser := ironic.User != ""
	hasCredential := ironic.Keystone.ApplicationCredential != ""

	switch {
	case !isHTTP(ironic.Keystone.URL) || strings.Contains(ironic.Keystone.URL, "@"):
		// It is not quoted, since it may hold a login.
		return errors.New("ironic.keystone.url: expected a URL such as https://192.0.2.5:5000/v3")
	case ironic.Token != "":
		return errors.New("ironic: expected a token or a keystone, found both")
	case hasUser == hasCredential:
		return errors.New("ironic.keystone: expected either ironic.user or application_credential")
	}

	return nil
}

func (h Host) checkConfigDrive() error {
	if h.Provision == ProvisionIronic && h.Ironic.ConfigDrive == "config-2" && h.CloudInit.NetworkConfig != "" {
		return errors.New("cloud_init.network_config needs ironic.config_drive: nocloud")
	}

	return nil
}

func isHTTP(address string) bool {
	parsed, err := url.Parse(address)

	return err == nil && parsed.Host != "" && (parsed.Scheme == "http" || parsed.Scheme == "https")
}

func (h Host) checkReachable() error {
	byIronic := h.Provision == ProvisionIronic
	switch {
	case h.BMC != nil && h.BMC.URL == "" || h.BMC == nil && (!byIronic || h.Ironic.Node == ""):
		return errors.New("a baremetal host needs a bmc.url; one without is an ssh host")
	case byIronic && h.Ironic.URL == "":
		return errors.New("provision: ironic needs an ironic.url")
	case byIronic && h.Image == "" && len(h.Ironic.InstanceInfo) == 0:
		return errors.New("provision: ironic needs an image, or an ironic.instance_info")
	case byIronic && h.Image != "" && !strings.Contains(h.Image, "://"):
		return fmt.Errorf("image: expected a URL that Ironic can fetch, found the path %s", h.Image)
	}
	return nil
}

// checkSharing finds two hosts that are one machine, and leases that cannot be kept.
func (l *loader) checkSharing(u *Underlay, at Position) {
	owners := map[string]string{}
	for _, host := range u.Hosts {
		if !host.isMetal() || host.BMC == nil {
			continue
		}
		endpoint, err := host.BMC.Endpoint()
		if owner := owners[endpoint.Machine()]; err == nil && owner != "" {
			l.Problems.Errorf(host.Source, "host %s: %s is the BMC of %s too", host.Name, endpoint, owner)
		}
		owners[endpoint.Machine()] = host.Name
	}
	switch leases := u.Leases; {
	case leases.Dir != "" && leases.Kubeconfig != "":
		l.Problems.Errorf(at, "leases: expected a dir or a kubeconfig, found both")
	case leases.Kubeconfig == "" && leases.Namespace+leases.Context != "":
		l.Problems.Errorf(at, "leases: namespace and context need a kubeconfig")
	case leases.Expiry != 0 && leases.Expiry < time.Second:
		l.Problems.Errorf(at, "leases.expiry: expected at least 1s, found %s", leases.Expiry)
	}
}
