package ironic

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"regexp"
	"strconv"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/baremetal/v1/nodes"
)

var notInNodeName = regexp.MustCompile(`[^A-Za-z0-9._~-]+`)

// fields is a node to create. gophercloud's own options name each interface, and Ironic adds more.
type fields map[string]any

func (f fields) ToNodeCreateMap() (map[string]any, error) { return f, nil }

// checkEnrolment says why no node should be made for the host.
func (m *Machine) checkEnrolment() error {
	if m.host.BMC.Fingerprint != "" && m.leavesTrustToIronic() {
		return errors.New("it cannot hold a BMC to bmc.fingerprint; set ironic.driver_info.redfish_verify_ca " +
			"to the path of the BMC's certificate on Ironic's conductor, or to true or false")
	}

	// Ironic refuses a MAC that any node has, also one that it does not list.
	if maySeeOnlySome(m.host.Ironic) && len(m.macs()) == 0 {
		return errors.New("this login may not see every node, so another could be this machine; " +
			"give the interface that it boots from its mac, or name its node as ironic.node")
	}

	return nil
}

// leavesTrustToIronic reports whether a new node would verify its BMC by the conductor's own authorities.
func (m *Machine) leavesTrustToIronic() bool {
	info := m.driverInfo()

	return strings.HasPrefix(info["redfish_address"], "https:") && info["redfish_verify_ca"] == ""
}

func (m *Machine) enrol(ctx context.Context) (node *nodes.Node, err error) {
	settings := m.host.Ironic
	at, _ := m.host.BMC.Endpoint() // loading has judged it

	create := fields{
		"name":        notInNodeName.ReplaceAllString(m.host.Name+"-"+at.Machine(), "-"),
		"driver":      cmp.Or(settings.Driver, at.Protocol),
		"driver_info": m.driverInfo(),

		// A project's login may set this only now.
		"automated_clean": false,
		"extra":           map[string]string{cleaningNote: cleansByDefault},
	}
	for kind, choice := range settings.Interfaces {
		create[strings.TrimSuffix(kind, "_interface")+"_interface"] = choice
	}

	err = m.change(ctx, func(ctx context.Context) (err error) {
		node, err = nodes.Create(ctx, m.api, create).Extract()
		return err
	})

	return node, err
}

// driverInfo returns the driver_info of a new node.
func (m *Machine) driverInfo() map[string]string {
	bmc := m.host.BMC
	at, _ := bmc.Endpoint() // loading has judged it
	info := map[string]string{at.Protocol + "_username": bmc.User, at.Protocol + "_password": bmc.Password}

	if at.Protocol == "ipmi" {
		info["ipmi_address"] = at.Host
		info["ipmi_port"] = strconv.Itoa(at.Port)
		info["ipmi_priv_level"] = strings.ToUpper(bmc.Privilege)
		if bmc.CipherSuite != 0 {
			info["ipmi_cipher_suite"] = strconv.Itoa(bmc.CipherSuite)
		}
	} else {
		info["redfish_address"] = at.Origin()
		info["redfish_system_id"] = at.System
		if at.System != "" && at.System[0] != '/' {
			info["redfish_system_id"] = "/redfish/v1/Systems/" + at.System
		}
		if bmc.Insecure {
			info["redfish_verify_ca"] = "false"
		}
	}

	maps.DeleteFunc(info, func(_, value string) bool { return value == "" })
	maps.Copy(info, m.host.Ironic.DriverInfo)

	return info
}
