package ironic

import (
	"context"

	"github.com/gophercloud/gophercloud/v2/openstack/baremetal/v1/nodes"
)

// Keys of a node's extra, where a run notes what it must undo. Any later run, from any machine, finds them there.
const (
	// cleaningNote holds the node's own automated_clean while that is switched off.
	cleaningNote = "seatrial_automated_clean"
	// overrideNote holds the device of a one-time boot that has not happened.
	overrideNote = "seatrial_boot_once"
)

// The values of cleaningNote.
const (
	cleansAlways    = "true"
	cleansByDefault = "default"
)

// edit is one operation of a JSON patch. gophercloud's own drops false and null.
type edit map[string]any

func (e edit) ToNodeUpdateMap() (map[string]any, error) { return e, nil }

func set(path string, value any) nodes.Patch { return edit{"op": "add", "path": path, "value": value} }

func remove(path string) nodes.Patch { return edit{"op": "remove", "path": path} }

// update makes all edits or none, and refreshes the node.
func (m *Machine) update(ctx context.Context, node *nodes.Node, edits ...nodes.Patch) error {
	return m.change(ctx, func(ctx context.Context) error {
		updated, err := nodes.Update(ctx, m.api, node.UUID, edits).Extract()
		if err == nil {
			*node = *updated
		}

		return err
	})
}
