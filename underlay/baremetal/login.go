package baremetal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
	"github.com/seatrial/seatrial/underlay/internal/probe"
)

const (
	bootTimeout    = 15 * time.Minute
	installTimeout = time.Hour
	// refusalGrace is how long a machine that was not installed may refuse logins while it boots.
	refusalGrace = time.Minute
	tryLimit     = time.Minute
	longestPause = 2 * time.Second
)

func withBootTimeout(ctx context.Context, host scenarios.Host, installs bool) (context.Context, context.CancelFunc) {
	limit := cmp.Or(host.BootTimeout, map[bool]time.Duration{false: bootTimeout, true: installTimeout}[installs])
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("not up within its boot_timeout of %s", plain.Duration(limit)))
}

// awaitLogin returns when a machine that has just been started takes logins.
func (d *driver) awaitLogin(ctx context.Context, site underlay.Site, host scenarios.Host, installed bool) error {
	if host.Wait == "none" && installed {
		return d.ssh.ForgetHostKey(ctx, site, host)
	} else if host.Wait == "none" {
		return nil
	}
	var refused time.Time
	err := wait.Until(ctx, longestPause, func() error {
		if err := site.Allowed(); err != nil {
			return wait.Final(err)
		}
		err := d.tryLogin(ctx, site, host, installed, installed && !host.CloudInit.Off())
		if err == nil && installed {
			err = d.tryLogin(ctx, site, host, true, false) // cloud-init may have made new host keys since
		}
		if !wait.IsFinal(err) || errors.Is(err, probe.ErrCloudInit) {
			return err
		}
		// An installer may run an SSH server of its own, and keys arrive late.
		if refused = cmp.Or(refused, time.Now()); installed || time.Since(refused) < refusalGrace {
			return errors.New(err.Error())
		}
		return err
	})
	if err == nil || ctx.Err() == nil {
		return err
	}

	advice := ""
	if installed {
		advice = driveAdvice(host)
	}

	return fmt.Errorf("%w: %w%s%s", context.Cause(ctx), err, advice, consoleEnd(site, host))
}

func (d *driver) tryLogin(ctx context.Context, site underlay.Site, host scenarios.Host, newKey, cloudInit bool) error {
	ctx, cancel := context.WithTimeout(ctx, max(tryLimit, host.SSH.ConnectTimeout))
	defer cancel()
	if newKey {
		if err := d.ssh.ForgetHostKey(ctx, site, host); err != nil {
			return err
		}
	}
	transport, err := d.ssh.Connect(site, host)
	if err != nil {
		return err
	}
	defer transport.Close()
	if cloudInit {
		_, err = probe.CloudInit(ctx, transport, host.CloudInit.IgnoreErrors)
	} else {
		_, err = probe.Output(ctx, transport, "true", "")
	}
	return err
}
