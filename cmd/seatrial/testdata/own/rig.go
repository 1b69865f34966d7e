package main

import (
	"fmt"

	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
)

// rigDriver reaches the boards of a test rig, which forwards one port to each slot.
type rigDriver struct{ ssh underlay.Driver }

type rigConfig struct {
	Name     string `yaml:"name" required:"true" doc:"The rig."`
	Slot     int    `yaml:"slot" required:"true" short:"true" min:"1" max:"48" doc:"The board's slot."`
	BasePort int    `yaml:"base_port" min:"1" doc:"Slot N answers on this port plus N (2200)."`
	Password string `yaml:"password" as:"secret" doc:"Opens every board of the rig."`
}

func (rigDriver) Spec() scenarios.DriverSpec {
	return scenarios.DriverSpec{
		Doc:       "Where a board is in a test rig.",
		Traits:    scenarios.DriverTraits{Remote: true},
		NewConfig: func() any { return &rigConfig{BasePort: 2200} },
		Review:    reviewBoard,
	}
}

func reviewBoard(r *scenarios.HostReview) {
	config := r.Config.(*rigConfig)

	r.Host.SSH.Port = config.BasePort + config.Slot
	if r.Host.SSH.Port > 65535 {
		r.Errorf("base_port", "slot %d would have the port %d", config.Slot, r.Host.SSH.Port)
	}

	r.Lease(fmt.Sprintf("rig %s slot %d", config.Name, config.Slot))
}

func (d rigDriver) Connect(site underlay.Site, host scenarios.Host) (underlay.Transport, error) {
	var config rigConfig
	if err := host.DriverConfig(&config); err != nil {
		return nil, err
	}

	host.SSH.Password = config.Password

	return d.ssh.Connect(site, host)
}
