package underlay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/seatrial/seatrial/scenarios"
)

// Recorder is a [Consoler] whose consoles are heard only while a process listens.
type Recorder interface {
	// Record returns once it listens, as far as it can. ctx bounds only that.
	Record(ctx context.Context, site Site) (stop func())
	// HasRecording reports whether the host's console was ever heard.
	HasRecording(site Site, host scenarios.Host) bool
}

// Attacher is a driver that can connect a person to a serial console.
type Attacher interface {
	// AttachConsole returns nil when ctx ends. It never takes the console from somebody else.
	AttachConsole(ctx context.Context, site Site, host scenarios.Host, keys io.Reader, screen io.Writer) error
}

// RecordConsoles listens, until Close or Down, to the consoles that are heard only so. [Lab.Up] does that itself.
func (l *Lab) RecordConsoles(ctx context.Context) {
	l.stopRecording()

	for name, site := range l.sites() {
		if recorder, ok := l.store.Drivers[name].(Recorder); ok {
			l.recordings = append(l.recordings, recorder.Record(ctx, site))
		}
	}
}

func (l *Lab) stopRecording() {
	for _, stop := range l.recordings {
		stop()
	}

	l.recordings = nil
}

// Consoles writes each serial console to the writer that open gives for its
// host, and closes that. It also works after an Up that failed.
func (l *Lab) Consoles(ctx context.Context, open func(host string) (io.WriteCloser, error)) error {
	var errs []error

	for name, site := range l.sites() {
		consoler, ok := l.store.Drivers[name].(Consoler)
		if !ok {
			continue
		}

		for _, host := range site.Hosts {
			if recorder, ok := consoler.(Recorder); ok && !recorder.HasRecording(site, host) {
				continue
			}

			to, err := open(host.Name)
			if err == nil {
				err = errors.Join(consoler.Console(ctx, site, host, to), to.Close())
			}

			errs = append(errs, err)
		}
	}

	return errors.Join(errs...)
}

// AttachConsole connects a person to a host's serial console until ctx ends, or another lab takes
// one of the machines. The lab need not have come up.
func (l *Lab) AttachConsole(ctx context.Context, name string, keys io.Reader, screen io.Writer) error {
	state := l.State()

	at := slices.IndexFunc(state.Hosts, func(host scenarios.Host) bool { return host.Name == name })
	if at < 0 {
		return fmt.Errorf("lab %s has no host %s", state.Name, name)
	}

	host := state.Hosts[at]

	attacher, ok := l.store.Drivers[host.Driver].(Attacher)
	if !ok {
		return fmt.Errorf("%s is a host of the %s driver, which has no serial console", name, host.Driver)
	}

	if host.Machine != "" && !state.Up && !l.hasRecording(host) {
		return fmt.Errorf("%s has any_of, and has not been started on a machine yet", name)
	}

	if err := l.Rival(ctx); err != nil {
		return err
	}

	attached, leave := context.WithCancelCause(ctx)
	defer leave(nil)

	go func() { leave(l.AwaitRival(attached)) }()

	err := attacher.AttachConsole(attached, l.sites()[host.Driver], host, keys, screen)
	if cause := context.Cause(attached); errors.Is(cause, ErrLeased) {
		return cause
	}

	return err
}

func (l *Lab) hasRecording(host scenarios.Host) bool {
	recorder, ok := l.store.Drivers[host.Driver].(Recorder)

	return ok && recorder.HasRecording(l.sites()[host.Driver], host)
}
