package libvirt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/digitalocean/go-libvirt"
	"golang.org/x/crypto/ssh"

	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/underlay/internal/probe"
)

const (
	defaultBootTimeout = 15 * time.Minute
	// A KVM guest that has neither printed nor answered for this long never will.
	silenceTimeout = 3 * time.Minute
	watchInterval  = 2 * time.Second
	longestPause   = 250 * time.Millisecond
)

// awaitBoots returns when all VMs are up, or as soon as one will not be.
func (l *lab) awaitBoots(ctx context.Context) error {
	var mu sync.Mutex
	var up int64
	l.site.Progress("booting VMs", 0, int64(len(l.vms)))
	var failed *vm
	var failure error
	_ = l.work(ctx, 0, func(ctx context.Context, s *session) error {
		return each(l.vms, func(v *vm) error {
			err := s.awaitBoot(ctx, v)
			mu.Lock()
			defer mu.Unlock()
			if err == nil {
				up++
				l.site.Progress("booting VMs", up, int64(len(l.vms)))
			} else if failed == nil {
				failed, failure = v, err
				s.cancel(err)
			}
			return nil
		})
	})
	if failed == nil || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	var console string
	err := l.work(ctx, time.Minute, func(_ context.Context, s *session) (err error) {
		console, err = s.consoleTail(failed)
		return err
	})
	if err != nil {
		return fmt.Errorf("%w\nIts console cannot be read: %w", failed.blame(failure), err)
	}
	return failed.explainBoot(failure, console)
}

func (s *session) awaitBoot(ctx context.Context, v *vm) error {
	if v.Wait == "none" {
		return nil
	}
	limit := cmp.Or(v.BootTimeout, defaultBootTimeout)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer time.AfterFunc(limit, func() { cancel(fmt.Errorf("not up after %s", limit)) }).Stop()
	first := &firstLogin{vm: v}
	go func() { cancel(s.watch(ctx, v, &first.answered)) }()
	client, err := v.connect(first.checkHostKey, first.impatient)
	if err != nil {
		return err
	}
	defer client.Close()
	err = wait.Until(ctx, longestPause, func() error {
		if err := first.try(ctx, client); err != nil {
			return err
		}

		return v.teachNames(ctx, client)
	})
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("%w: %w", context.Cause(ctx), err)
	}
	return err
}

// watch returns once ctx ends, or the VM is seen not to be booting.
func (s *session) watch(ctx context.Context, v *vm, answered *atomic.Bool) error {
	suspect := v.Libvirt.Virt == "kvm" && v.BootTimeout == 0
	for started := time.Now(); wait.Sleep(ctx, watchInterval) == nil; {
		d, err := s.domain(v)
		if errors.Is(err, errGone) {
			return err
		} else if err != nil {
			continue // the guest may well come up without libvirtd
		}
		if state, reason, err := d.conn.DomainGetState(d.Domain, 0); err == nil {
			switch state := libvirt.DomainState(state); {
			case state == libvirt.DomainShutoff || state == libvirt.DomainCrashed:
				return errors.New("it stopped while it booted")
			case state == libvirt.DomainPaused && libvirt.DomainPausedReason(reason) == libvirt.DomainPausedIoerror:
				return errors.New("it was paused by a disk error; is the pool full?")
			}
		}
		if suspect && time.Since(started) > silenceTimeout && !answered.Load() {
			if console, err := s.consoleTail(v); err == nil && console == "" {
				return fmt.Errorf("no sign of life after %s", silenceTimeout)
			}
			suspect = false
		}
	}
	return nil
}

// firstLogin finds out whether a guest has cloud-init, and so which host key it must show.
type firstLogin struct {
	*vm
	answered atomic.Bool
	dials    atomic.Int64
	shown    atomic.Pointer[string]
}

// impatient cuts most dials short, since one that began while the guest was down notices it late.
func (f *firstLogin) impatient(dial dialFunc) dialFunc {
	return func(ctx context.Context, address string) (net.Conn, error) {
		if hop, _ := f.lastHop(); hop == nil && f.dials.Add(1)%8 != 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, time.Second)
			defer cancel()
		}
		conn, err := dial(ctx, address)
		if err == nil || strings.Contains(err.Error(), "refused") {
			f.answered.Store(true)
		}
		return conn, err
	}
}

// checkHostKey puts off its verdict where the user's own login may open an image that ignores the seed.
func (f *firstLogin) checkHostKey(key ssh.PublicKey) error {
	f.shown.Store(new(keyLine(key)))
	if f.SSH.Key == "" && f.SSH.Password == "" && f.showsOtherKey() {
		return errOtherHostKey
	}
	return nil
}

func (f *firstLogin) showsOtherKey() bool {
	pins, _ := f.pins()
	return len(pins) > 0 && !slices.Contains(pins, *f.shown.Load())
}

func (f *firstLogin) try(ctx context.Context, client *transport) error {
	if f.CloudInit.Off() {
		// An appliance's shell may know no command of ours, so the login is the proof.
		if err := probe.Login(ctx, client); err != nil {
			return err
		}
		return f.pin(*f.shown.Load())
	}
	if present, err := probe.CloudInit(ctx, client, f.CloudInit.IgnoreErrors); err != nil {
		return err
	} else if !present {
		return f.pin(*f.shown.Load())
	}
	// The login may be older than the host keys that cloud-init wrote.
	if pins, _ := f.pins(); len(pins) > 0 && !f.showsOtherKey() {
		return nil
	}
	client.Reset()
	if _, err := probe.Output(ctx, client, "true", ""); err != nil {
		return err
	} else if f.showsOtherKey() {
		return errOtherHostKey
	}
	return f.pin(*f.shown.Load())
}
