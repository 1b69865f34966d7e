package ironic

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/gophercloud/gophercloud/v2/openstack/baremetal/v1/nodes"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/underlay/baremetal/internal/bmc"
)

func (m *Machine) enrolled(ctx context.Context) (*nodes.Node, error) {
	node, err := m.find(ctx)
	if err == nil && node == nil {
		err = errors.New("it has no node for this machine")
	}
	return node, err
}

// Powered reports what Ironic last saw.
func (m *Machine) Powered(ctx context.Context) (bool, error) {
	node, err := m.enrolled(ctx)
	return err == nil && node.PowerState == string(nodes.PowerOn), m.blame(err)
}

// Power goes through Ironic, which would undo a change made behind its back. It
// always asks, since Ironic reads the BMC itself and its record may be a minute old.
func (m *Machine) Power(ctx context.Context, on bool) error {
	target := map[bool]nodes.TargetPowerState{true: nodes.PowerOn, false: nodes.PowerOff}[on]
	node, err := m.enrolled(ctx)
	if err == nil {
		err = m.change(ctx, func(ctx context.Context) error {
			return nodes.ChangePowerState(ctx, m.api, node.UUID, nodes.PowerStateOpts{Target: target}).Err
		})
	}
	if err != nil {
		return m.blame(err)
	}

	err = m.awaitPower(ctx, node, target)
	if err == nil && on {
		err = m.forgetOverride(ctx, node)
	}

	return m.blame(err)
}

func (m *Machine) awaitPower(ctx context.Context, node *nodes.Node, target nodes.TargetPowerState) error {
	ctx, cancel := context.WithTimeout(ctx, m.timeout())
	defer cancel()

	return wait.Until(ctx, longestPause, func() error {
		switch now, err := m.get(ctx, node.UUID); {
		case err != nil:
			return err
		case now.TargetPowerState != "":
			return fmt.Errorf("node %s has not reached %s after %s", nameOf(now), target, plain.Duration(m.timeout()))
		case now.PowerState != string(target) || now.LastError != "":
			return wait.Final(fmt.Errorf("expected node %s to reach %s: %s", nameOf(now), target, cmp.Or(now.LastError, "found "+now.PowerState)))
		default:
			return nil
		}
	})
}

// NextBoot makes the next boot, and no later one, take the device.
func (m *Machine) NextBoot(ctx context.Context, device bmc.Device) error {
	node, err := m.enrolled(ctx)
	if err == nil && device != bmc.Disk {
		err = m.update(ctx, node, set("/extra/"+overrideNote, string(device)))
	}
	if err == nil {
		err = m.setBootDevice(ctx, node, device)
	}

	return m.blame(err)
}

func (m *Machine) setBootDevice(ctx context.Context, node *nodes.Node, device bmc.Device) error {
	return m.change(ctx, func(ctx context.Context) error {
		return nodes.SetBootDevice(ctx, m.api, node.UUID, nodes.BootDeviceOpts{BootDevice: string(device)}).Err
	})
}

// Disarm withdraws an override of ours that no boot has used. Any other is Ironic's, whose nodes may always boot from the network.
func (m *Machine) Disarm(ctx context.Context) error {
	node, err := m.enrolled(ctx)
	if err != nil || node.Extra[overrideNote] == nil {
		return m.blame(err)
	}

	// Ironic has no word for the usual device.
	if err := m.setBootDevice(ctx, node, bmc.Disk); err != nil {
		return m.blame(err)
	}

	return m.blame(m.forgetOverride(ctx, node))
}

// Withdraw is [Machine.Disarm], since NextBoot notes an override before it asks for one.
func (m *Machine) Withdraw(ctx context.Context) error { return m.Disarm(ctx) }

func (m *Machine) forgetOverride(ctx context.Context, node *nodes.Node) error {
	if node.Extra[overrideNote] == nil {
		return nil
	}

	return m.update(ctx, node, remove("/extra/"+overrideNote))
}
