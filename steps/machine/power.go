package machine

import (
	"context"
	"time"

	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

const glance = 3 * time.Second

type power struct {
	State string `yaml:"state" short:"true" required:"true" enum:"on,off,cycle" doc:"What to do."`
	Boot  string `yaml:"boot" enum:"pxe,disk" doc:"With cycle, what a physical machine boots this one time. pxe needs --allow-reimage."`
}

func (p *power) Scope() steps.Scope { return steps.Power }
func (p *power) Summary() string    { return "Power " + p.State }

func (p *power) Review(r steps.Review) {
	r.NeedDriver("power control", func(driver underlay.Driver) bool { _, ok := driver.(underlay.Powerer); return ok })
	if p.Boot != "" && p.State != "cycle" {
		r.Errorf("boot", "boot: expected the state cycle, found %s", p.State)
	} else if p.Boot == "pxe" {
		r.Wipes("boot")
	}
}

func (p *power) Run(ctx context.Context, env *steps.Env) error {
	return wait.All(env.Hosts, func(host *underlay.Host) error {
		if env.Kubernetes != nil && p.State != "on" && !host.Off() {
			// With its boot id, checks can tell the node's last status from a new one.
			asking, cancel := context.WithTimeout(ctx, glance)
			_ = host.Reach(asking) // a host that hangs is a reason to cut its power
			cancel()
		}
		if err := host.Switch(ctx, p.State, p.Boot); err != nil || p.State == "off" {
			return err
		}
		env.Waiting("a login")
		return wait.Until(ctx, time.Second, func() error { return host.Reach(ctx) })
	})
}
