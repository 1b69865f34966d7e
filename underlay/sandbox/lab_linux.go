package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
	"github.com/seatrial/seatrial/underlay/sandbox/internal/cgroup"
	"github.com/seatrial/seatrial/underlay/sandbox/internal/keeper"
	"github.com/seatrial/seatrial/underlay/sandbox/internal/pid1"
)

// patience bounds a teardown and a request to the keeper.
const patience = 5 * time.Minute

// Up implements [underlay.Creator].
func (d driver) Up(ctx context.Context, site underlay.Site) error {
	if old, err := load(site); err == nil && old.Keeper.Running() {
		return fmt.Errorf("the sandbox lab %s is already up, as process %d", site.Lab, old.Keeper.Pid)
	}
	if err := d.Down(ctx, site); err != nil {
		return err
	}
	r, err := startKeeper(ctx, site)
	if err != nil {
		return fmt.Errorf("making the sandbox lab: %w", err)
	}
	boots, bootCtx := errgroup.WithContext(ctx)
	boots.SetLimit(8 * runtime.NumCPU())
	for _, host := range site.Hosts {
		boots.Go(func() error { return d.Power(bootCtx, site, host, true) })
	}
	if err := boots.Wait(); err != nil {
		return err
	}
	r.Complete = true
	return r.save(site)
}

func startKeeper(ctx context.Context, site underlay.Site) (record, error) {
	base, err := cgroup.Base()
	if err != nil {
		return record{}, err
	}

	base.Offer()
	if runsContainers(site) {
		if err := explainControllers(base, base.Withheld()); err != nil {
			site.Warn(err.Error())
		}
	}

	r := record{Cgroup: base.Child("seatrial-" + strings.ToLower(rand.Text()[:12])), Seed: make([]byte, 32)}
	_, _ = rand.Read(r.Seed)
	lab, err := describe(site, r)
	if err != nil {
		return r, err
	}
	log, err := os.OpenFile(filepath.Join(site.Dir, logFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return r, err
	}
	defer log.Close()
	err = launch(ctx, []string{keeper.Marker, site.Lab}, log, lab, func(pid int) (err error) {
		if r.Keeper, err = pid1.Identify(pid); err != nil {
			return err
		}
		return r.save(site)
	})
	return r, err
}

// Alive implements [underlay.Creator].
func (driver) Alive(_ context.Context, site underlay.Site) error {
	r, err := load(site)
	switch {
	case err != nil:
		return err
	case !r.Keeper.Running():
		return r.gone()
	case !r.Complete:
		return errors.New("the sandbox lab never came up in full")
	}
	return nil
}

// Down implements [underlay.Creator]. Mounts and links exist only in the lab's
// namespaces, and go with its processes.
func (driver) Down(ctx context.Context, site underlay.Site) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	r, err := load(site)
	if err == nil {
		err = errors.Join(r.Keeper.Kill(ctx, r.Cgroup.Thaw), r.Cgroup.Remove(ctx))
	} else if errors.Is(err, errNotUp) {
		err = nil
	}
	// The record goes last, and stays for another try if anything else did.
	for _, name := range []string{disksFolder, logFile, recordFile + ".new", recordFile} {
		if err == nil || name != recordFile {
			err = errors.Join(err, os.RemoveAll(filepath.Join(site.Dir, name)))
		}
	}
	return err
}

// Power implements [underlay.Powerer].
func (driver) Power(ctx context.Context, site underlay.Site, host scenarios.Host, on bool) error {
	action := keeper.Off
	if on {
		action = keeper.On
	}
	r, err := load(site)
	if err == nil {
		err = r.ask(ctx, host.Name, action)
	}
	if err != nil {
		return fmt.Errorf("powering %s %s: %w", action, host.Name, err)
	}
	return nil
}

func (driver) Link(ctx context.Context, site underlay.Site, host scenarios.Host, link scenarios.Interface, up bool) error {
	r, err := load(site)
	if err == nil {
		err = r.ask(ctx, host.Name, keeper.Cable(link.Name, up))
	}
	if err != nil {
		return fmt.Errorf("the link %s of %s: %w", link.Name, host.Name, err)
	}
	return nil
}

func (r record) ask(ctx context.Context, host string, action keeper.Action) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := r.dial(ctx, "unix", keeper.Socket)
	if err != nil {
		return err
	}
	return keeper.Ask(ctx, conn, host, action)
}
