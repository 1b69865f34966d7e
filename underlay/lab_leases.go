package underlay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/seatrial/seatrial/internal/anyof"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay/internal/lease"
)

const (
	defaultExpiry = 5 * time.Minute
	longestRetry  = time.Second
	rivalCheck    = 2 * time.Second
	// boardLimit bounds a visit to the queue.
	boardLimit = time.Minute
	// A run that does not wait still tries again this often when another was faster to one of several machines.
	lostRaces = 5
)

var (
	// ErrLeased means that another run has a machine of the lab.
	ErrLeased = errors.New("the lab is taken")
	// ErrLeaseLost means that the lab's machines may be another run's by now. Nothing reaches a host after it.
	ErrLeaseLost = lease.ErrLost

	errOwnRun = fmt.Errorf("%w: another process of this lab has its leases", ErrLeased)
)

// leases is what a process knows of its lab's leases.
type leases struct {
	lease.Turn
	// hosts names the host or the machine of each lease.
	hosts map[string]string
}

// leases returns nil for a lab that needs none.
func (l *Lab) leases() (*leases, error) { return l.leasesFor(nil) }

// leasesFor leaves it open which machines the wishes' hosts are.
func (l *Lab) leasesFor(wishes []anyof.Wish) (*leases, error) {
	state := l.State()

	all := &leases{hosts: map[string]string{}}
	all.Claim = lease.Claim{Lab: state.ID, Expiry: cmp.Or(state.Leases.Expiry, defaultExpiry)}

	var wanted []string

	for _, host := range state.Hosts {
		names := host.LeaseNames()
		if len(names) == 0 || host.Machine != "" && wishes != nil {
			continue
		}

		all.Names = append(all.Names, names...)
		all.note(host.Name, names)
		wanted = append(wanted, cmp.Or(host.Machine, host.Name))
	}

	for _, wish := range wishes {
		wish.Machines = slices.DeleteFunc(slices.Clone(wish.Machines), func(machine anyof.Machine) bool { return machine.Wiped && !l.Reimage })
		all.Wishes = append(all.Wishes, wish)

		for _, machine := range wish.Machines {
			all.note(machine.Name, machine.Leases)
		}
	}

	if len(wishes) > 0 {
		wanted = slices.Insert(wanted, 0, "any "+plain.Count(len(wishes), "machine"))
	}

	if len(wanted) == 0 {
		return nil, nil
	}

	all.Holder = holder(state.Name)
	all.Wants = plain.Some(wanted, 5)

	var err error
	all.Store, err = l.store.leaseStore(state.Leases)

	return all, err
}

func (all *leases) note(host string, names []string) {
	for _, name := range names {
		all.hosts[name] = host
	}
}

// list names the hosts or machines that these leases are for.
func (all *leases) list(names []string) string {
	var hosts []string
	for _, name := range names {
		hosts = append(hosts, all.hosts[name])
	}

	slices.Sort(hosts)

	return plain.Some(slices.Compact(hosts), 10)
}

func (s Store) leaseStore(place scenarios.Leases) (lease.Store, error) {
	if place.Kubeconfig == "" {
		return lease.Files(cmp.Or(place.Dir, filepath.Join(s.Home, "leases"))), nil
	}

	store, err := lease.Kubernetes(place.Kubeconfig, place.Context, place.Namespace)
	if err != nil {
		return nil, &MachineError{"leases", err}
	}

	return store, nil
}

// holder tells whoever waits whom to ask.
func holder(lab string) string {
	job := cmp.Or(os.Getenv("BUILD_URL"), os.Getenv("CI_JOB_URL"), fmt.Sprint("pid ", os.Getpid()))

	return fmt.Sprintf("%s (lab %s, %s)", userAtMachine(), lab, job)
}

func userAtMachine() string {
	name := fmt.Sprint("uid ", os.Getuid())
	if current, err := user.Current(); err == nil {
		name = current.Username
	}

	machine, _ := os.Hostname()

	return name + "@" + machine
}

func (all *leases) explain(err error) error {
	held, isHeld := errors.AsType[*lease.HeldError](err)
	busy, isBusy := errors.AsType[*lease.BusyError](err)
	_, isTooFew := errors.AsType[*lease.TooFewError](err)

	switch {
	case err == nil, errors.Is(err, ErrLeased):
		return err
	case isHeld:
		return fmt.Errorf("%w: %s is %s", ErrLeased, all.hosts[held.Name], plain.Text(held.Error()))
	case isBusy && busy.Name != "":
		return fmt.Errorf("%w: %s is %s", ErrLeased, all.hosts[busy.Name], plain.Text(busy.Why))
	case isBusy:
		return fmt.Errorf("%w: %s", ErrLeased, plain.Text(busy.Why))
	case isTooFew:
		return wait.Final(&MachineError{"any_of", err})
	default:
		return &MachineError{"leases", err}
	}
}

// Rival returns an error that wraps [ErrLeased] if another lab has one of the machines. It changes nothing.
func (l *Lab) Rival(ctx context.Context) error {
	all, err := l.leases()
	if all == nil || err != nil {
		return err
	}
	return all.explain(all.Rival(ctx))
}

// AwaitRival returns when [Lab.Rival] finds one, or ctx ends. It is for work that holds no lease whose
// loss could stop it. A store that is away is no rival.
func (l *Lab) AwaitRival(ctx context.Context) error {
	for {
		if err := wait.Sleep(ctx, rivalCheck); err != nil {
			return err
		}

		if err := l.Rival(ctx); errors.Is(err, ErrLeased) {
			return err
		}
	}
}

// Lease takes all of the lab's physical machines or none, waiting at most patience for them
// and for those who asked earlier, and keeps them until Close or Down. lost, which must not
// block, hears if that fails. A [Visit] beside a run relies on the run's leases.
func (l *Lab) Lease(ctx context.Context, patience time.Duration, lost func(error)) error {
	all, err := l.leases()
	if all == nil || err != nil {
		return err
	}
	defer all.Leave(ctx)

	_, err = l.await(ctx, all, patience, lost)

	switch {
	case errors.Is(err, errOwnRun) && l.lock == nil:
		return l.Rival(ctx) // that run may be stopped, and its leases long gone
	case err != nil:
		return err
	default:
		return l.noteInterloper(all)
	}
}

// await returns the machines that the wishes' hosts have got.
func (l *Lab) await(ctx context.Context, all *leases, patience time.Duration, lost func(error)) (map[string]anyof.Machine, error) {
	deadline := time.Now().Add(patience)
	told := ""

	for pause := 100 * time.Millisecond; ; pause = min(2*pause, longestRetry) {
		machines, err := l.take(ctx, all, patience > 0, lost)
		err = all.explain(err)

		// A store that has answered before may come back.
		mayPass := errors.Is(err, ErrLeased) || told != "" && !wait.IsFinal(err)

		switch {
		case err == nil:
			if told != "" || len(machines) > 0 {
				l.progress("leased "+all.list(l.hold.Load().Names()), 0, 0)
			}

			all.Leave(ctx)

			return machines, nil
		case !mayPass, errors.Is(err, errOwnRun) && l.lock == nil:
			return nil, err
		case patience == 0:
			return nil, fmt.Errorf("%w; --wait-for-lab waits for it", err)
		case time.Now().After(deadline):
			return nil, fmt.Errorf("%w (waited for %s)", err, plain.Duration(patience))
		case err.Error() != told:
			told = err.Error()
			l.progress("waiting, since "+told, 0, 0)
		}

		// At random, so that rivals do not keep meeting.
		if err := wait.Sleep(ctx, min(pause/2+rand.N(pause/2), time.Until(deadline))); err != nil {
			return nil, fmt.Errorf("%w; %s", err, told)
		}
	}
}

func (l *Lab) take(ctx context.Context, all *leases, queues bool, lost func(error)) (map[string]anyof.Machine, error) {
	// With this lock, a lease that carries the lab's id is a dead process's.
	lock := flock.New(filepath.Join(l.Dir(), "leases.lock"))
	if mine, err := lock.TryLock(); err != nil || !mine {
		all.Leave(ctx) // the lab's other process may be behind this one
		return nil, cmp.Or(err, errOwnRun)
	}

	grant, err := all.try(ctx, queues, lost)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}

	l.leaseLock = lock
	l.hold.Store(grant.Hold)

	return grant.Machines, nil
}

func (all *leases) try(ctx context.Context, queues bool, lost func(error)) (lease.Grant, error) {
	if queues {
		if err := all.Join(ctx); err != nil {
			return lease.Grant{}, err
		}
	}

	for races := 0; ; races++ {
		grant, err := all.Try(ctx, lost)

		if _, lostRace := errors.AsType[*lease.HeldError](err); !lostRace || races == lostRaces {
			return grant, err
		}
	}
}

func (l *Lab) noteInterloper(all *leases) error {
	name := l.hold.Load().Interloped()
	if name == "" || !l.State().Up {
		return nil
	}
	return l.update(func(state *LabState) { state.Disturbed = all.hosts[name] })
}

// Undisturbed says, after [Lab.Lease], why the machines may not be as the lab left them.
func (l *Lab) Undisturbed() error {
	if state := l.State(); state.Disturbed != "" {
		return &MachineError{state.Disturbed, fmt.Errorf("another lab has used it since lab %s did", state.Name)}
	}
	return nil
}

// Reserve keeps the lab's machines for it until then, also while no process runs.
func (l *Lab) Reserve(until time.Time) error {
	if l.hold.Load() == nil {
		return nil
	}
	return l.update(func(state *LabState) { state.ReservedUntil = until.UTC() })
}

// allowed says why no host may be touched.
func (l *Lab) allowed() error {
	if hold := l.hold.Load(); hold != nil {
		return hold.Err()
	}
	return nil
}

// release leaves the hold in place, so that a lab that has lost its leases stays fenced.
func (l *Lab) release() error {
	if l.leaseLock == nil {
		return nil
	}
	_ = l.hold.Load().Release(context.Background(), l.State().ReservedUntil) // what stays expires
	lock := l.leaseLock
	l.leaseLock = nil
	return lock.Close()
}

// cancelReservation frees the machines of a lab that is being removed.
func (l *Lab) cancelReservation(ctx context.Context) error {
	if err := l.release(); err != nil || time.Now().After(l.State().ReservedUntil) {
		return err
	}
	all, err := l.leases()
	if all == nil || err != nil {
		return err
	}
	return all.explain(all.Cancel(ctx))
}
