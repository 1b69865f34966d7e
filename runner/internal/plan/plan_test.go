package plan_test

import (
	"context"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/steps/inventory"
	"github.com/seatrial/seatrial/steps/shell"
	"github.com/seatrial/seatrial/underlay"
	"github.com/seatrial/seatrial/underlay/local"
)

// hypervisor fails the test when it is asked for its subnets.
type hypervisor struct {
	underlay.Driver
	t *testing.T
}

func (h hypervisor) Subnets(context.Context, underlay.Site) ([]netip.Prefix, error) {
	h.t.Error("planning has asked a hypervisor")

	return nil, nil
}

func prepare(t *testing.T, files map[string]string) *plan.Plan {
	dir := t.TempDir()

	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}

	catalog := plan.Catalog{
		Kinds:   slices.Concat(shell.Kinds(), inventory.Kinds()),
		Drivers: map[string]underlay.Driver{"local": local.New(), "libvirt": hypervisor{t: t}},
	}

	planned := plan.Prepare(catalog, plan.Input{Files: []string{filepath.Join(dir, "s.yaml")}, Home: dir}, plan.ToShow)
	require.NoError(t, planned.Problems.Err())

	return planned
}

func TestAnAmendmentGivesANewPlanAndItsDifference(t *testing.T) {
	before := prepare(t, map[string]string{
		"s.yaml":    "underlay: {driver: local, hosts: [a, b]}\nsteps: [{include: each.yaml}, {inventory: forget, hosts: b}, {include: each.yaml}]\nverify: [{cmd: x, hosts: a}]\n",
		"each.yaml": "steps:\n{% for host in config.underlay.ssh %}\n- {cmd: x, hosts: {{ host.node_name }} }\n{% endfor %}",
	})
	record := before.Record("key")

	after, err := before.Amended("2", 0, plan.Amendment{Forget: []string{"b"}})
	require.NoError(t, err)

	assert.Equal(t, record, before.Record("key"))
	assert.Empty(t, before.Forgotten)
	assert.NotNil(t, after.Node("1.2"))
	assert.Nil(t, after.Node("3.2"))

	change := after.ChangeFrom(before, "key")
	assert.Equal(t, []int{5, 2, 1}, []int{change.At, change.Removed, len(change.Steps)})
	assert.Equal(t, after.Record("key").Steps, slices.Replace(record.Steps, change.At, change.At+change.Removed, change.Steps...))
	assert.Nil(t, after.ChangeFrom(after, "key"))
}

func TestPlanningAsksNoHypervisor(t *testing.T) {
	planned := prepare(t, map[string]string{
		"disk.img": "",
		"s.yaml":   "underlay: {driver: libvirt, hosts: [{name: a, image: disk.img}]}\nsteps: [{cmd: x, hosts: a}]\n",
	})

	assert.True(t, planned.DrawsSubnets)
}
