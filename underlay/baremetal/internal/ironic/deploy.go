package ironic

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/baremetal/v1/nodes"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/wait"
)

const longestWarning = 200

// Deploy returns once Ironic has imaged the machine. configDrive is a disk image, or nil.
// progress hears of each provision state.
func (m *Machine) Deploy(ctx context.Context, configDrive []byte, progress func(state string)) error {
	node, err := m.adopt(ctx)
	if err != nil {
		return m.blame(err)
	}
	d := &deployment{Machine: m, node: node, progress: progress}
	return m.blame(d.run(ctx, configDrive))
}

type deployment struct {
	*Machine
	node     *nodes.Node
	progress func(state string)
	told     string
}

func (d *deployment) is(states ...nodes.ProvisionState) bool {
	return slices.Contains(states, nodes.ProvisionState(d.node.ProvisionState))
}

func (d *deployment) run(ctx context.Context, configDrive []byte) error {
	// A deploy that a killed run began must end by itself: aborting it would clean the disks.
	if err := d.settle(ctx); err != nil {
		return err
	}

	err := d.makeAvailable(ctx)
	if err == nil {
		err = d.deploy(ctx, configDrive)
	}

	// In any other state Ironic may yet get to the cleaning, so the next run restores it.
	if d.is(nodes.Available, nodes.Active, nodes.DeployFail, nodes.CleanFail) {
		d.restoreCleaning(ctx)
	}

	return err
}

// makeAvailable does without the cleaning that would erase the machine's other disks too.
func (d *deployment) makeAvailable(ctx context.Context) error {
	if d.is(nodes.Enroll, nodes.CleanFail, nodes.InspectFail, nodes.AdoptFail) {
		if err := d.move(ctx, nodes.ProvisionStateOpts{Target: nodes.TargetManage}, nodes.Manageable); err != nil {
			return err
		}
	}
	if !d.is(nodes.Manageable) {
		return nil
	}

	if err := d.suspendCleaning(ctx); err != nil {
		return err
	}

	return d.move(ctx, nodes.ProvisionStateOpts{Target: nodes.TargetProvide}, nodes.Available)
}

func (d *deployment) deploy(ctx context.Context, configDrive []byte) error {
	// Ironic demands an agent for a ramdisk deploy only while cleaning is on.
	if d.node.DeployInterface == "ramdisk" {
		_ = d.suspendCleaning(ctx) // a project's login may not, and the deploy then says what it lacks
	}

	if err := d.update(ctx, d.node, set("/instance_info", d.instanceInfo())); err != nil {
		return err
	}

	// The deploy sets the boot device anew.
	if err := d.forgetOverride(ctx, d.node); err != nil {
		return err
	}

	request := nodes.ProvisionStateOpts{Target: nodes.TargetRebuild}
	if d.is(nodes.Available) {
		request.Target = nodes.TargetActive
	}
	if configDrive != nil {
		request.ConfigDrive = packed(configDrive)
	}

	return d.move(ctx, request, nodes.Active)
}

// suspendCleaning notes the node's own setting in the same request, so that no crash can lose it.
func (d *deployment) suspendCleaning(ctx context.Context) error {
	cleans := d.node.AutomatedClean
	if cleans != nil && !*cleans {
		return nil
	}

	note := cleansByDefault
	if cleans != nil {
		note = cleansAlways
	}

	return d.update(ctx, d.node, set("/automated_clean", false), set("/extra/"+cleaningNote, note))
}

// restoreCleaning only warns of a failure, which spoils no deploy. The note stays for the next run.
func (d *deployment) restoreCleaning(ctx context.Context) {
	note, suspended := d.node.Extra[cleaningNote]
	if !suspended {
		return
	}

	var cleans *bool
	if note == cleansAlways {
		cleans = new(true)
	}

	err := d.update(ctx, d.node, set("/automated_clean", cleans), remove("/extra/"+cleaningNote))
	if err != nil {
		d.progress("that automated_clean stays off: " + plain.Line(err.Error(), longestWarning))
	}
}

func (d *deployment) instanceInfo() map[string]any {
	host, info := d.host, map[string]any{}
	if host.Image != "" {
		info["image_source"] = host.Image
	}
	algorithm, digest, named := strings.Cut(host.ImageChecksum, ":")
	if !named {
		algorithm, digest = map[int]string{40: "sha1", 64: "sha256", 128: "sha512"}[len(algorithm)], algorithm
	}
	if digest != "" && (algorithm == "" || algorithm == "md5") {
		info["image_checksum"] = digest
	} else if digest != "" {
		info["image_os_hash_algo"], info["image_os_hash_value"] = algorithm, digest
	}
	if host.Disk != 0 {
		info["root_gb"] = (host.Disk + 1<<30 - 1) >> 30
	}
	if host.Firmware != "" {
		info["capabilities"] = map[string]string{"boot_mode": host.Firmware}
	}
	for key, value := range host.Ironic.InstanceInfo {
		info[key] = value
	}
	return info
}

func packed(image []byte) string {
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, _ = writer.Write(image) // a buffer takes all
	_ = writer.Close()
	return base64.StdEncoding.EncodeToString(zipped.Bytes())
}

// move relies on Ironic leaving the old state before it answers.
func (d *deployment) move(ctx context.Context, request nodes.ProvisionStateOpts, goal nodes.ProvisionState) error {
	err := d.change(ctx, func(ctx context.Context) error {
		return nodes.ChangeProvisionState(ctx, d.api, d.node.UUID, request).Err
	})
	if err == nil {
		err = d.settle(ctx)
	}
	if err == nil && !d.is(goal) {
		err = fmt.Errorf("expected node %s to be %s, found %s: %s", nameOf(d.node), goal, d.node.ProvisionState, cmp.Or(d.node.LastError, "it gives no reason"))
	}
	return err
}

// settle waits for a state that Ironic will not leave by itself.
func (d *deployment) settle(ctx context.Context) error {
	return wait.Until(ctx, longestPause, func() error {
		node, err := d.get(ctx, d.node.UUID)
		if err != nil {
			return err
		}
		if d.node = node; d.told != node.ProvisionState {
			d.told = node.ProvisionState
			d.progress(d.told)
		}
		// last_error can be written a moment after the state, under the same lock.
		if node.Reservation == "" && (node.TargetProvisionState == "" || strings.HasSuffix(node.ProvisionState, "failed") || d.is(nodes.Error)) {
			return nil
		}
		return errors.New("node " + nameOf(node) + " is still " + node.ProvisionState)
	})
}
