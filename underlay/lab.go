package underlay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gofrs/flock"

	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay/internal/lease"
	"github.com/seatrial/seatrial/underlay/internal/remote"
)

// Lab is an underlay's hosts, and what was created for them.
type Lab struct {
	// Hosts is in the underlay's order.
	Hosts []*Host
	// Progress, if set before Up, hears of slow work. total is 0 where it is unknown.
	Progress func(what string, done, total int64)
	// Warn, if set before Up, hears of what is made otherwise than it was described.
	Warn func(message string)
	// Reimage allows machines to be wiped.
	Reimage bool

	hold      atomic.Pointer[lease.Hold]
	leaseLock *flock.Flock

	store Store
	lock  *flock.Flock
	mu    sync.Mutex
	state LabState

	// local is the runner's machine, which is none of Hosts.
	local *Host

	ledger *remote.Ledger
	pacer  *remote.Pacer
	// recordings holds the functions that end them.
	recordings []func()
	// inherited holds, by host, what the lab that this one replaced could not end there.
	inherited map[string][]*remote.Orphans
}

func (s Store) newLab(state LabState, lock *flock.Flock) *Lab {
	lab := &Lab{store: s, lock: lock, state: state, ledger: remote.NewLedger(), pacer: remote.NewPacer()}
	lab.local = lab.hostOn(localTransport{}, scenarios.Host{Name: localName}, false)

	return lab
}

// State returns what is stored about the lab.
func (l *Lab) State() LabState {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state
}

// Dir returns the lab's private folder, which goes with it.
func (l *Lab) Dir() string { return l.store.labDir(l.State().Name) }

// sites splits the lab by driver.
func (l *Lab) sites() map[string]Site {
	sites := map[string]Site{}
	state := l.State()
	for _, host := range state.Hosts {
		site, ok := sites[host.Driver]
		if !ok {
			site = Site{
				Lab: state.Name, Dir: filepath.Join(l.store.labDir(state.Name), host.Driver),
				KnownHosts: l.store.knownHosts(state), Networks: state.Networks, Progress: l.progress, Warn: l.warn, Through: l.through,
				Allowed: l.allowed, Reimage: l.Reimage,
			}
		}
		site.Hosts = append(site.Hosts, host)
		sites[host.Driver] = site
	}
	return sites
}

func (l *Lab) progress(what string, done, total int64) {
	if l.Progress != nil {
		l.Progress(what, done, total)
	}
}

func (l *Lab) warn(message string) {
	if l.Warn != nil {
		l.Warn(message)
	}
}

// eachCreator visits the sites that are created, by driver name, and goes on after an error.
func (l *Lab) eachCreator(backward bool, visit func(Creator, Site) error) error {
	sites := l.sites()
	names := slices.Sorted(maps.Keys(sites))
	if backward {
		slices.Reverse(names)
	}
	var errs []error
	for _, name := range names {
		driver, known := l.store.Drivers[name]
		if !known {
			errs = append(errs, fmt.Errorf("this build has no driver %q", name))
		} else if creator, ok := driver.(Creator); ok {
			errs = append(errs, visit(creator, sites[name]))
		}
	}
	return errors.Join(errs...)
}

// Created reports whether any host exists only because the lab made it.
func (l *Lab) Created() bool {
	return slices.ContainsFunc(l.State().Hosts, l.creates)
}

// HoldsMachines reports whether the lab keeps machines of its own running.
func (l *Lab) HoldsMachines() bool {
	return slices.ContainsFunc(l.State().Hosts, l.isOwnMachine)
}

func (l *Lab) isOwnMachine(host scenarios.Host) bool {
	_, powers := l.store.Drivers[host.Driver].(Powerer)
	return powers && l.creates(host)
}

// Up creates and starts the hosts of a lab that [Store.Claim] returned, after [Lab.Lease].
func (l *Lab) Up(ctx context.Context) error {
	// No machine is wiped for a lab that is known not to come up.
	if err := l.eachProvisioner(func(driver Provisioner, site Site) error { return faults(driver.Examine(ctx, site)) }); err != nil {
		return err
	}
	for _, site := range l.sites() {
		if err := errors.Join(os.MkdirAll(site.Dir, 0o700), os.MkdirAll(filepath.Dir(site.KnownHosts), 0o700)); err != nil {
			return err
		}
	}
	if err := l.eachCreator(false, func(creator Creator, site Site) error { return creator.Up(ctx, site) }); err != nil {
		return err
	}

	l.RecordConsoles(ctx)

	if err := l.eachProvisioner(func(driver Provisioner, site Site) error { return driver.Provision(ctx, site) }); err != nil {
		return err
	}
	if err := l.update(func(state *LabState) { state.Up = true }); err != nil {
		return err
	}
	return l.connect()
}

// Attach fills Hosts for a lab that an earlier process brought up. The roles of
// the hosts in current replace the stored ones, and so do their logins unless the lab created them.
func (l *Lab) Attach(ctx context.Context, current ...scenarios.Host) error {
	// Later commands on the lab do not read the rack's file.
	if l.refresh(current) {
		if err := l.update(func(*LabState) {}); err != nil {
			return err
		}
	}

	state := l.State()
	if !state.Up {
		return fmt.Errorf("lab %s never came up", state.Name)
	}
	if err := l.eachCreator(false, func(creator Creator, site Site) error { return creator.Alive(ctx, site) }); err != nil {
		return fmt.Errorf("lab %s is no longer up: %w", state.Name, err)
	}
	return l.connect()
}

// refresh reports whether a rack has changed what may be wiped.
func (l *Lab) refresh(current []scenarios.Host) (mustSave bool) {
	byName := map[string]scenarios.Host{}
	for _, host := range current {
		byName[host.Name] = host
	}

	l.mu.Lock()
	defer l.mu.Unlock()

	for i := range l.state.Hosts {
		stored := &l.state.Hosts[i]

		host, ok := byName[stored.Name]
		if !ok {
			continue
		}

		stored.Roles = host.Roles

		if l.creates(*stored) {
			continue
		}

		stored.SSH = host.SSH
		stored.BMC = host.BMC
		stored.Ironic = host.Ironic

		mustSave = mustSave || stored.Protected != host.Protected
		stored.Protected = host.Protected

		if host.Driver == stored.Driver {
			stored.Setup = host.Setup
		}
	}

	return mustSave
}

func (l *Lab) creates(host scenarios.Host) bool {
	_, ok := l.store.Drivers[host.Driver].(Creator)
	return ok
}

// connect adds to Hosts those of the state that it lacks.
func (l *Lab) connect() error {
	sites := l.sites()
	state := l.State()

	for _, spec := range state.Hosts[len(l.Hosts):] {
		host, err := l.newHost(sites[spec.Driver], spec, slices.Contains(state.Off, spec.Name))
		if err != nil {
			return err
		}

		l.Hosts = append(l.Hosts, host)
	}

	return nil
}

// Amend records the roles of the hosts that the lab has, and adds those that it
// lacks, which must run already. Nothing may be using the lab meanwhile.
func (l *Lab) Amend(hosts []scenarios.Host) error {
	err := l.update(func(state *LabState) {
		state.Hosts = slices.Clone(state.Hosts)
		for _, host := range hosts {
			if at := slices.IndexFunc(state.Hosts, func(known scenarios.Host) bool { return known.Name == host.Name }); at < 0 {
				state.Hosts = append(state.Hosts, host)
			} else {
				state.Hosts[at].Roles, l.Hosts[at].Roles = host.Roles, host.Roles
			}
		}
	})
	return cmp.Or(err, l.connect())
}

func (l *Lab) through(ctx context.Context, name, address string) (net.Conn, error) {
	for _, host := range l.Hosts {
		if host.Name == name {
			return host.transport.Dial(ctx, address)
		}
	}
	return nil, fmt.Errorf("the lab has no host %s", name)
}

// Down ends the commands that the lab's runs left on hosts that outlive it,
// removes what the lab created, and then its state. A host that cannot be
// reached goes to Warn. After an error it can be repeated.
func (l *Lab) Down(ctx context.Context) error {
	_, err := l.down(ctx)
	return err
}

// down returns, by host, the commands that were out of reach.
func (l *Lab) down(ctx context.Context) (map[string][]*remote.Orphans, error) {
	l.healForTeardown(ctx)

	unreached, err := l.endAllCommands(ctx)

	return unreached, l.remove(ctx, err)
}

// remove takes the machines down also after an earlier error, but then keeps the state.
func (l *Lab) remove(ctx context.Context, earlier error) error {
	err := errors.Join(earlier, l.removeCreated(ctx), l.cancelReservation(ctx))
	if err != nil {
		return err
	}

	return os.RemoveAll(l.store.labDir(l.State().Name))
}

func (l *Lab) removeCreated(ctx context.Context) error {
	l.disconnect()

	return l.eachCreator(true, func(creator Creator, site Site) error {
		if _, err := os.Stat(site.Dir); err != nil {
			return nil // Up never got this far
		}

		return creator.Down(ctx, site)
	})
}

// Close drops every link and lets go of the lab, which stays as it is.
func (l *Lab) Close() error {
	l.disconnect()

	errs := []error{l.release(), l.ledger.Close()}
	if l.lock != nil {
		errs = append(errs, l.lock.Close())
	}

	return errors.Join(errs...)
}

func (l *Lab) disconnect() {
	l.stopRecording()

	for _, host := range l.withLocal() {
		host.Reset()
		_ = host.transport.Close() // nothing is lost with a link
	}
}

func (l *Lab) update(change func(*LabState)) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.state)
	return l.store.save(l.state)
}
