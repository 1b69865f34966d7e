package ironic

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"

	"github.com/gophercloud/gophercloud/v2/openstack/baremetal/v1/nodes"
)

// guardOn says why a node is not the lab's to image, or returns "".
func guardOn(node *nodes.Node) string {
	switch {
	case node.InstanceUUID != "":
		return "belongs to the instance " + node.InstanceUUID
	case node.Protected:
		return "is protected: " + cmp.Or(node.ProtectedReason, "no reason is given")
	case node.Maintenance:
		return "is in maintenance: " + cmp.Or(node.MaintenanceReason, "no reason is given")
	default:
		return ""
	}
}

// CheckUnguarded refuses a node that has become somebody's since its deploy. Ironic would still boot it from the network.
func (m *Machine) CheckUnguarded(ctx context.Context) error {
	node, err := m.enrolled(ctx)
	if err == nil && guardOn(node) != "" {
		err = fmt.Errorf("node %s %s", nameOf(node), guardOn(node))
	}

	return m.blame(err)
}

// checkOtherNodes refuses a machine that another node may stand for. Ironic lets two nodes
// have one BMC, and a deploy on the second wipes the first. own is nil if a node is to be enrolled.
func (m *Machine) checkOtherNodes(ctx context.Context, own *nodes.Node) error {
	others, err := m.list(ctx)
	if err != nil {
		return err
	}

	others = slices.DeleteFunc(others, func(other nodes.Node) bool {
		return own != nil && (other.UUID == own.UUID || guardOn(&other) == "")
	})

	ours := m.deployedAddresses(own)
	all := slices.Clone(ours)
	for _, other := range others {
		all = append(all, addressesIn(other.DriverInfo)...)
	}

	ips := resolve(ctx, net.DefaultResolver.LookupNetIP, all)
	var doubt error
	for _, other := range others {
		theirs := addressesIn(other.DriverInfo)

		switch ips.closest(ours, theirs) {
		case same, likely:
			return twinError(&other, theirs[0])
		case unknown:
			doubt = cmp.Or(doubt, m.doubtError(&other, theirs[0]))
		}
	}

	return doubt
}

// deployedAddresses returns the BMC addresses that Ironic would use for the deploy.
func (m *Machine) deployedAddresses(own *nodes.Node) []address {
	if own == nil {
		return slices.Concat(m.bmcAddresses(), addressesIn(m.driverInfo()))
	}

	addresses := addressesIn(own.DriverInfo)
	if len(addresses) == 0 || addresses[0].host == "" {
		return m.bmcAddresses()
	}

	return addresses
}

func twinError(other *nodes.Node, at address) error {
	twin := fmt.Sprintf("node %s, whose BMC is %s, may be this machine", nameOf(other), at)
	if guard := guardOn(other); guard != "" {
		return fmt.Errorf("%s, and %s", twin, guard)
	}

	return fmt.Errorf("%s; name this machine's node as ironic.node", twin)
}

// doubtError judges a node that cannot be compared. Naming the host's own node settles the doubt.
func (m *Machine) doubtError(other *nodes.Node, at address) error {
	guard := guardOn(other)
	unreadable := at.host == ""
	if m.host.Ironic.Node != "" || guard == "" && !unreadable {
		return nil
	}

	doubt := fmt.Sprintf("cannot tell whether node %s, whose BMC is %s, is this machine", nameOf(other), at)
	if guard != "" {
		doubt += ", and it " + guard
	}

	return fmt.Errorf("%s; name this machine's node as ironic.node, after enrolling it if need be", doubt)
}
