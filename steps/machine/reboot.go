package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

const (
	plainReboot = `PATH=$PATH:/sbin:/usr/sbin; reboot`
	// Salt exits 1 when the minions that it reboots do not answer, so a command
	// on another host has failed only if they are still up this much later.
	goingDown = 20 * time.Second

	refusedLocal = "%s is this machine (the local driver), which a scenario never reboots"
)

type reboot struct {
	Command string             `yaml:"command" as:"shell" doc:"What reboots the hosts. Default: reboot, as root."`
	Via     scenarios.Selector `yaml:"via" doc:"The host that runs the command, once, in place of the step's hosts. Of several, the first."`
	Sudo    *bool              `yaml:"sudo" doc:"Run the command as root. The default is true only where no command is given."`
	PTY     bool               `yaml:"pty" doc:"Run the command on a terminal, for a sudo that demands one."`
}

func (r *reboot) Summary() string { return "Reboot" }

func (r *reboot) Scope() steps.Scope {
	if r.Via.IsZero() {
		return steps.EachHost
	}
	return steps.AllHosts
}

func (r *reboot) Review(review steps.Review) {
	review.Select("via", r.Via)
	if !r.Via.IsZero() && r.Command == "" {
		review.Errorf("via", "via needs the command that reboots the step's hosts from there")
	}
	if at := slices.IndexFunc(review.Hosts(), func(host scenarios.Host) bool { return host.DriverTraits().Local }); at >= 0 {
		review.Errorf("", refusedLocal, review.Hosts()[at].Name)
	}
}

func (r *reboot) Run(ctx context.Context, env *steps.Env) error {
	sender := env.Hosts[0]
	if !r.Via.IsZero() {
		senders, err := env.Select(r.Via)
		if err != nil || len(senders) == 0 {
			return cmp.Or(err, fmt.Errorf("via: %s is powered off", r.Via))
		}
		sender = senders[0]
	}
	waiting := &pending{env: env, before: map[string]string{}}
	if err := wait.All(env.Hosts, func(host *underlay.Host) error { return waiting.add(ctx, host) }); err != nil {
		return err
	}

	// The command may never return, so the hosts are watched beside it.
	watching, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var refusal error
	var sending sync.WaitGroup
	sending.Go(func() {
		if refusal = r.send(watching, env, sender, waiting); refusal != nil {
			stop(refusal)
		}
	})
	err := wait.All(env.Hosts, func(host *underlay.Host) error { return waiting.await(watching, host) })
	if err == nil && !slices.Contains(env.Hosts, sender) {
		// A command on another host may have more to do; it is not cut short.
		sending.Wait()
	}
	stop(nil)
	if sending.Wait(); err != nil && refusal != nil && ctx.Err() == nil {
		return refusal
	} else if underlay.IsUnreachable(err) {
		return fmt.Errorf("not back after the reboot: %s", err.Error()) // the step failed, not the lab
	}
	return err
}

// send returns an error only if the hosts are not going to reboot.
func (r *reboot) send(ctx context.Context, env *steps.Env, sender *underlay.Host, waiting *pending) error {
	var names []string
	for _, host := range env.Hosts {
		names = append(names, host.Name)
	}
	code, err := env.Run(ctx, sender, underlay.Command{
		Script: cmp.Or(r.Command, plainReboot), Env: map[string]string{"SEATRIAL_HOSTS": strings.Join(names, " ")},
		Sudo: *cmp.Or(r.Sudo, new(r.Command == "")), PTY: r.PTY,
	})
	cutOff := code > 128 || errors.Is(err, underlay.ErrRebooted) || errors.Is(err, underlay.ErrLost) || errors.Is(err, underlay.ErrStillRunning)
	switch {
	case ctx.Err() != nil, err == nil && code == 0, cutOff && slices.Contains(env.Hosts, sender):
		return nil
	case err != nil:
		return err
	case !r.Via.IsZero() && (wait.Sleep(ctx, goingDown) != nil || !waiting.anyStillUp(ctx)):
		return nil
	}
	return fmt.Errorf("the command on %s exited with %d, and no reboot followed", sender.Name, code)
}

// pending is the hosts that have not rebooted yet.
type pending struct {
	env *steps.Env
	mu  sync.Mutex
	// before holds their boot ids.
	before map[string]string
}

func (p *pending) add(ctx context.Context, host *underlay.Host) error {
	if host.DriverTraits().Local {
		return fmt.Errorf(refusedLocal, host.Name)
	}
	bootID, err := p.env.Remember("boot id of "+host.Name, func() (string, error) { return host.BootID(ctx) })
	p.mu.Lock()
	defer p.mu.Unlock()
	p.before[host.Name] = bootID
	return err
}

func (p *pending) bootID(host *underlay.Host) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.before[host.Name]
}

func (p *pending) await(ctx context.Context, host *underlay.Host) error {
	p.tell("")
	if err := host.AwaitBoot(ctx, p.bootID(host)); err != nil {
		return err
	}
	p.tell(host.Name)
	return nil
}

func (p *pending) tell(back string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.before, back)
	if len(p.before) > 0 {
		p.env.Waiting("a new boot id on " + plain.Some(slices.Sorted(maps.Keys(p.before)), 5))
	}
}

func (p *pending) anyStillUp(ctx context.Context) bool {
	return wait.All(p.env.Hosts, func(host *underlay.Host) error {
		asking, cancel := context.WithTimeout(ctx, goingDown/4)
		defer cancel()
		if now, err := host.BootID(asking); err == nil && now == p.bootID(host) {
			return errors.New("still up")
		}
		return nil
	}) != nil
}
