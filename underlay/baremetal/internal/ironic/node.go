package ironic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/baremetal/v1/nodes"
	"github.com/gophercloud/gophercloud/v2/openstack/baremetal/v1/ports"
)

func (m *Machine) get(ctx context.Context, id string) (node *nodes.Node, err error) {
	err = m.read(ctx, func(ctx context.Context) (err error) {
		node, err = nodes.Get(ctx, m.api, id).Extract()
		return err
	})
	if err != nil {
		return nil, err
	}

	// These are hidden whether or not they are set, and would look like a lock and a failure.
	if isRedacted(node.Reservation) {
		node.Reservation = ""
	}
	if isRedacted(node.LastError) {
		node.LastError = ""
	}

	return node, nil
}

// isRedacted knows the text that Ironic puts in place of a value that the login may not see.
func isRedacted(value string) bool {
	return strings.HasPrefix(value, "** ") && strings.Contains(value, "Redacted")
}

func (m *Machine) list(ctx context.Context) (all []nodes.Node, err error) {
	err = m.read(ctx, func(ctx context.Context) error {
		pages, err := nodes.ListDetail(m.api, nil).AllPages(ctx)
		if err == nil {
			all, err = nodes.ExtractNodes(pages)
		}

		return err
	})

	return all, err
}

func nameOf(node *nodes.Node) string { return cmp.Or(node.Name, node.UUID) }

// bmcAddresses returns the host's BMC, if it has one.
func (m *Machine) bmcAddresses() []address {
	if m.host.BMC == nil {
		return nil
	}

	at, _ := m.host.BMC.Endpoint() // loading has judged it

	return []address{endpointAddress(at)}
}

// find returns the host's node, or nil. A name alone is never taken for proof:
// every lab has a cmp001, and the node is about to be wiped.
func (m *Machine) find(ctx context.Context) (*nodes.Node, error) {
	if m.host.Ironic.Node != "" {
		return m.findNamed(ctx)
	}

	all, err := m.list(ctx)
	if err != nil {
		return nil, err
	}

	// Only an equal spelling counts here, so no name is resolved.
	all = slices.DeleteFunc(all, func(node nodes.Node) bool {
		return ipsByHost{}.closest(m.bmcAddresses(), addressesIn(node.DriverInfo)) != same
	})

	switch len(all) {
	case 0:
		return nil, nil
	case 1:
		return &all[0], nil
	default:
		return nil, fmt.Errorf("the nodes %s and %s both have the BMC %s; name one as ironic.node", nameOf(&all[0]), nameOf(&all[1]), m.host.BMC.URL)
	}
}

// findNamed holds the node that ironic.node names against the host's BMC, or else against its MACs.
func (m *Machine) findNamed(ctx context.Context) (*nodes.Node, error) {
	node, err := m.get(ctx, m.host.Ironic.Node)
	if err != nil {
		return nil, err
	}

	ours := m.bmcAddresses()
	theirs := addressesIn(node.DriverInfo)
	if len(ours) == 0 || len(theirs) == 0 {
		return node, nil
	}

	ips := resolve(ctx, net.DefaultResolver.LookupNetIP, slices.Concat(ours, theirs))
	switch ips.closest(ours, theirs) {
	case same, likely:
		return node, nil
	case different:
		return nil, fmt.Errorf("expected node %s to have the BMC %s, found %s", nameOf(node), m.host.BMC.URL, theirs[0])
	}

	missing, err := m.missingPorts(ctx, node)
	if err != nil {
		return nil, err
	}
	if len(missing) == len(m.macs()) {
		return nil, fmt.Errorf("cannot tell whether node %s has the BMC %s, since its own is %s; give an interface the mac of one of its ports",
			nameOf(node), m.host.BMC.URL, theirs[0])
	}

	return node, nil
}

func (m *Machine) macs() []string {
	var macs []string
	for _, link := range m.host.Interfaces {
		mac, err := net.ParseMAC(link.MAC)
		if err == nil && !slices.Contains(macs, mac.String()) {
			macs = append(macs, mac.String())
		}
	}

	return macs
}

// missingPorts returns the host's MACs that no node has. node may be nil.
func (m *Machine) missingPorts(ctx context.Context, node *nodes.Node) ([]string, error) {
	var missing []string
	for _, mac := range m.macs() {
		var found []ports.Port
		err := m.read(ctx, func(ctx context.Context) error {
			pages, err := ports.ListDetail(m.api, ports.ListOpts{Address: mac}).AllPages(ctx)
			if err == nil {
				found, err = ports.ExtractPorts(pages)
			}

			return err
		})

		switch {
		case err != nil:
			return nil, err
		case len(found) == 0:
			missing = append(missing, mac)
		case node == nil || found[0].NodeUUID != node.UUID:
			return nil, fmt.Errorf("the MAC %s is a port of another node, %s; if that is this machine, name it as ironic.node", mac, found[0].NodeUUID)
		}
	}

	return missing, nil
}

// claim is what the lab may deploy on.
type claim struct {
	// node is nil if one must be enrolled.
	node        *nodes.Node
	missingMACs []string
}

// claim passes every guard, or says which one stops it. It changes nothing.
func (m *Machine) claim(ctx context.Context) (claim, error) {
	node, err := m.find(ctx)
	if err != nil {
		return claim{}, err
	}
	if node != nil && guardOn(node) != "" {
		return claim{}, errors.New("node " + nameOf(node) + " " + guardOn(node))
	}

	if err := m.checkOtherNodes(ctx, node); err != nil {
		return claim{}, err
	}

	missing, err := m.missingPorts(ctx, node)
	if err == nil && node == nil {
		err = m.checkEnrolment()
	}

	return claim{node: node, missingMACs: missing}, err
}

// Examine says what a deploy would start from, or why it would fail. It changes nothing.
func (m *Machine) Examine(ctx context.Context) (string, error) {
	claimed, err := m.claim(ctx)

	switch node := claimed.node; {
	case err != nil:
		return "", m.blame(err)
	case node != nil:
		return fmt.Sprintf("node %s is %s", nameOf(node), node.ProvisionState), nil
	case m.host.BMC.CA != "" && m.leavesTrustToIronic():
		return "a node will be enrolled; Ironic verifies its BMC by its own authorities, not by bmc.ca", nil
	default:
		return "a node will be enrolled", nil
	}
}

// adopt returns the host's node with its ports, and enrols what is missing.
func (m *Machine) adopt(ctx context.Context) (*nodes.Node, error) {
	claimed, err := m.claim(ctx)
	node := claimed.node
	if err == nil && node == nil {
		node, err = m.enrol(ctx)
	}
	if err != nil {
		return nil, err
	}

	for _, mac := range claimed.missingMACs {
		err := m.change(ctx, func(ctx context.Context) error {
			return ports.Create(ctx, m.api, ports.CreateOpts{NodeUUID: node.UUID, Address: mac}).Err
		})
		if err != nil {
			return nil, err
		}
	}

	return node, nil
}
