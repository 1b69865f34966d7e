package machine

import (
	"context"
	"fmt"
	"strings"

	"github.com/seatrial/seatrial/internal/captured"
	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

type link struct {
	State     string `yaml:"state" short:"true" required:"true" enum:"up,down" doc:"down pulls the cable, and up puts it back."`
	Network   string `yaml:"network" doc:"The network whose links are meant. A host with one interface needs neither this nor interface."`
	Interface string `yaml:"interface" doc:"The name of the interface that is meant."`
}

func (l *link) Scope() steps.Scope { return steps.Power }

func (l *link) Summary() string {
	return strings.Join(strings.Fields("Link "+l.Network+" "+l.Interface+" "+l.State), " ")
}

func (l *link) Review(r steps.Review) {
	r.NeedDriver("control of links", func(driver underlay.Driver) bool { _, ok := driver.(underlay.Linker); return ok })
	for _, host := range r.Hosts() {
		if _, err := l.of(host); err != nil && len(host.Interfaces) > 0 && !captured.In(l.Network+l.Interface) {
			r.Errorf("", "%v", err)
			return
		}
	}
}

func (l *link) of(host scenarios.Host) ([]scenarios.Interface, error) {
	var meant []scenarios.Interface
	var all []string
	for _, one := range host.Interfaces {
		if (l.Network == "" || l.Network == one.Network) && (l.Interface == "" || l.Interface == one.Name) {
			meant = append(meant, one)
		}
		all = append(all, one.Name+" on "+one.Network)
	}
	if len(meant) == 0 || len(meant) > 1 && l.Network == "" {
		return nil, fmt.Errorf("link: expected a network or an interface of %s, which has %s", host.Name, strings.Join(all, ", "))
	}
	return meant, nil
}

func (l *link) Run(ctx context.Context, env *steps.Env) error {
	return wait.All(env.Hosts, func(host *underlay.Host) error {
		meant, err := l.of(host.Host)
		for i := 0; err == nil && i < len(meant); i++ {
			err = host.Link(ctx, meant[i], l.State == "up")
		}
		return err
	})
}
