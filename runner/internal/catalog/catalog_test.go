package catalog_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/runner/internal/catalog"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

func kind(key, alias string) steps.Kind {
	return steps.Kind{Key: key, Alias: alias, New: func() steps.Action { return nil }}
}

func TestAKindNeedsAKeyOfItsOwn(t *testing.T) {
	require.NoError(t, catalog.Check([]steps.Kind{kind("salt", "do"), kind("greet", "hello")}, nil))

	for want, added := range map[string]steps.Kind{
		`found "salt", which is taken by an earlier kind, "salt"`: kind("salt", ""),
		`found "do", which is taken by an earlier kind, "salt"`:   kind("do", ""),
		`step kind "mine": expected a key of its own, found "do"`: kind("mine", "do"),
		`found "retry", which is an option of every step`:         kind("retry", ""),
		`found "include", which is a key of groups`:               kind("mine", "include"),
		`a step kind: expected a Key`:                             kind("", ""),
	} {
		assert.ErrorContains(t, catalog.Check([]steps.Kind{kind("salt", "do"), added}, nil), want)
	}
}

type keyedDriver struct {
	underlay.Driver
	config any
}

func (d keyedDriver) Spec() scenarios.DriverSpec {
	return scenarios.DriverSpec{NewConfig: func() any { return d.config }}
}

func TestADriversKeysHideNoOthers(t *testing.T) {
	check := func(name string, config any) error {
		return catalog.Check(nil, map[string]underlay.Driver{name: keyedDriver{config: config}})
	}

	require.NoError(t, check("rig", &struct{}{}))
	assert.ErrorContains(t, check("rig", struct{}{}), "expected NewConfig to return a pointer to a struct")
	assert.ErrorContains(t, check("rig", nil), "expected NewConfig to return a pointer to a struct")

	for _, name := range []string{"bmc", "libvirt", "networks", "template"} {
		assert.ErrorContains(t, check(name, &struct{}{}), "a key of hosts or underlays already", name)
	}
}
