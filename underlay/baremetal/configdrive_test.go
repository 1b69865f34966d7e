package baremetal

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
)

func TestOnlyAHostThatNamesNoDriveIsAdvisedToTryTheOther(t *testing.T) {
	host := scenarios.Host{}
	host.Provision = scenarios.ProvisionIronic

	assert.Contains(t, driveAdvice(host), "config_drive: config-2")

	host.Ironic.ConfigDrive = "nocloud"
	assert.Empty(t, driveAdvice(host))
}

func TestConfig2RefusesNamesThatItWouldLose(t *testing.T) {
	host := scenarios.Host{Name: "cmp001", Interfaces: []scenarios.Interface{{Name: "eno1"}, {Name: "storage", VLAN: &scenarios.VLAN{ID: 7, Link: "eno1"}}}}
	host.Ironic.ConfigDrive = "config-2"

	_, err := configDrive(underlay.Site{}, host, "lab-node")
	assert.ErrorContains(t, err, "LINK.ID")
}
