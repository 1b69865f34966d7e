package underlay

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/scenarios"
)

// ErrFaultLapsed means that a fault ended before it was healed, so that what ran meanwhile may not have met it.
var ErrFaultLapsed = errors.New("it had ended too early")

// Fault is a way to break one host. Beside Network, exactly one field is set.
type Fault struct {
	// Network narrows the next four to one network. Without it they hold on all of the host's.
	Network string
	// Partition drops all that passes between the host and these.
	Partition []scenarios.Host
	// Loss is the share of the arriving packets that is dropped, from 0 to 1.
	Loss float64
	// Delay holds back each packet that the host sends.
	Delay time.Duration
	// MTU is the size above which packets are dropped without a word.
	MTU int
	// Kill and Pause name a program.
	Kill, Pause string
	// Die cuts the power of a machine that the lab created, while [Host.Off] goes on saying that it is on.
	Die bool
}

func (f Fault) String() string {
	where := ""
	if f.Network != "" {
		where = " on " + f.Network
	}

	var peers []string
	for _, peer := range f.Partition {
		peers = append(peers, peer.Name)
	}

	switch {
	case f.Die:
		return "the power is cut unannounced"
	case f.Kill != "":
		return f.Kill + " is killed"
	case f.Pause != "":
		return f.Pause + " is paused"
	case f.Loss > 0:
		return fmt.Sprintf("%.4g%% of packets are lost%s", 100*f.Loss, where)
	case f.Delay > 0:
		return fmt.Sprintf("packets are delayed by %s%s", f.Delay, where)
	case f.MTU > 0:
		return fmt.Sprintf("packets above %d bytes are lost%s", f.MTU, where)
	default:
		return "cut off from " + plain.Some(peers, 5) + where
	}
}

// dropper is a driver whose own network can drop a host's packets. That ends with the closer, or with this process.
type dropper interface {
	DropPackets(site Site, host scenarios.Host, fault Fault) (io.Closer, error)
}

// faultRecord is what a later process needs to heal a fault. Its file is locked for as long as the fault's maker lives.
type faultRecord struct {
	ID   string `json:"id"`
	Host string `json:"host"`
	Dead bool   `json:"dead,omitempty"`
}

// Break makes a fault, or says why this host cannot. heal is nil for a fault that leaves nothing to undo.
// The machine that this process runs on is never broken.
func (h *Host) Break(ctx context.Context, fault Fault) (heal func(context.Context) error, err error) {
	if h.DriverTraits().Local {
		return nil, fmt.Errorf("%s is the machine that seatrial runs on, which no fault may touch", h.Name)
	}

	if err := h.lab.allowed(); err != nil {
		return nil, err
	}

	dropsPackets := fault.Partition != nil || fault.Loss > 0 || fault.MTU > 0

	if driver, canDrop := h.lab.store.Drivers[h.Driver].(dropper); canDrop && dropsPackets {
		closer, err := driver.DropPackets(h.lab.sites()[h.Driver], h.Host, fault)
		if err != nil {
			return nil, err
		}

		return func(context.Context) error { return closer.Close() }, nil
	}

	if fault.Kill != "" {
		return nil, h.breakInside(ctx, "", fault)
	}

	if fault.Die && !h.lab.isOwnMachine(h.Host) {
		return nil, fmt.Errorf("%s is a host of the %s driver, and only a machine that the lab created may die unannounced", h.Name, h.Driver)
	}

	return h.breakOnRecord(ctx, fault)
}

// breakOnRecord is for a fault that would outlive this process.
func (h *Host) breakOnRecord(ctx context.Context, fault Fault) (func(context.Context) error, error) {
	record := faultRecord{ID: strings.ToLower(rand.Text()[:10]), Host: h.Name, Dead: fault.Die}

	lock, err := h.lab.keepRecord(record)
	if err != nil {
		return nil, err
	}

	if fault.Die {
		err = h.lab.store.Drivers[h.Driver].(Powerer).Power(ctx, h.lab.sites()[h.Driver], h.Host, false)
		h.startAfresh(false) // or the next command would wait for its old link to come back
	} else {
		err = h.breakInside(ctx, record.ID, fault)
	}

	if err != nil { // the record stays, for a fault that is half made
		return nil, errors.Join(err, lock.Close())
	}

	stopRenewing := func() bool { return false }
	if !fault.Die {
		stopRenewing = h.renew(record.ID)
	}

	return func(ctx context.Context) error {
		hasLapsed := stopRenewing()

		// A host that is off cannot tell of it any more.
		err := h.heal(ctx, record, lock.Path())
		if err == nil && hasLapsed {
			err = h.faultLapsed()
		}

		return errors.Join(err, lock.Close())
	}, nil
}

func (l *Lab) faultsDir() string { return filepath.Join(l.Dir(), "faults") }

func (l *Lab) keepRecord(record faultRecord) (*flock.Flock, error) {
	if err := os.MkdirAll(l.faultsDir(), 0o700); err != nil {
		return nil, err
	}

	lock := flock.New(filepath.Join(l.faultsDir(), record.ID+".json"))
	if err := lock.Lock(); err != nil {
		return nil, err
	}

	text, _ := json.Marshal(record) // it holds only text

	if err := os.WriteFile(lock.Path(), text, 0o600); err != nil {
		return nil, errors.Join(err, lock.Close())
	}

	return lock, nil
}

// heal removes the record once nothing is left of the fault.
func (h *Host) heal(ctx context.Context, record faultRecord, path string) error {
	var err error

	switch {
	case h.Off():
	case record.Dead:
		err = h.revive(ctx)
	default:
		err = h.healInside(ctx, record.ID)
	}

	if err != nil && !errors.Is(err, ErrFaultLapsed) {
		return err
	}

	return errors.Join(err, os.Remove(path))
}

func (h *Host) revive(ctx context.Context) error {
	if err := h.Switch(ctx, "cycle", ""); err != nil {
		return err
	}

	return wait.Until(ctx, time.Second, func() error { return h.Reach(ctx) })
}

// Heal ends the faults that killed processes have left on the lab's hosts, and returns the hosts' names.
func (l *Lab) Heal(ctx context.Context) ([]string, error) {
	return l.healLeftovers(ctx, func(*Host) bool { return true })
}

func (l *Lab) leftovers() []string {
	paths, _ := filepath.Glob(filepath.Join(l.faultsDir(), "*.json")) // a lab's name is no pattern

	return paths
}

func (l *Lab) healLeftovers(ctx context.Context, wanted func(*Host) bool) ([]string, error) {
	var healed []string
	var errs []error

	for _, path := range l.leftovers() {
		host, err := l.healLeftover(ctx, path, wanted)
		if err != nil && !errors.Is(err, ErrFaultLapsed) {
			errs = append(errs, err)
		} else if host != "" {
			healed = append(healed, host)
		}
	}

	return healed, errors.Join(errs...)
}

func (l *Lab) healLeftover(ctx context.Context, path string, wanted func(*Host) bool) (string, error) {
	lock := flock.New(path)

	orphaned, err := lock.TryLock()
	if !orphaned {
		return "", err
	}
	defer lock.Close()

	text, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}

	var record faultRecord
	if json.Unmarshal(text, &record) != nil { // it was never written whole, so nothing was made
		return "", nil
	}

	for _, host := range l.Hosts {
		if host.Name == record.Host && wanted(host) {
			return host.Name, host.heal(ctx, record, path)
		}
	}

	return "", nil
}

// healForTeardown heals the hosts that outlive the lab. What it cannot reach expires by itself.
func (l *Lab) healForTeardown(ctx context.Context) {
	if l.leftovers() == nil || l.allowed() != nil || l.connect() != nil {
		return
	}

	ctx, cancel := context.WithTimeout(ctx, l.visitLimit())
	defer cancel()

	_, err := l.healLeftovers(ctx, func(host *Host) bool { return !l.isOwnMachine(host.Host) })

	if err = errors.Join(err, l.Tidy(ctx, false)); err != nil {
		l.warn("a fault of an earlier run is left to expire: " + err.Error())
	}
}
