package underlay

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/seatrial/seatrial/internal/atomicfile"
	"github.com/seatrial/seatrial/internal/filename"
	"github.com/seatrial/seatrial/internal/suggest"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay/internal/remote"
)

const stateVersion = 1

var (
	// ErrNoLab means that no lab has the name.
	ErrNoLab = errors.New("no such lab")
	// ErrLabInUse means that another process holds the lab.
	ErrLabInUse = errors.New("in use by another run")
)

// Store is the folder of labs that outlive a run.
type Store struct {
	// Home is private, since a lab's state holds its passwords.
	Home    string
	Drivers map[string]Driver
}

// LabState is what is stored about a lab. It is written before anything is created.
type LabState struct {
	Version int    `json:"version"`
	Name    string `json:"name"`
	// ID tells the lab from an earlier or later one of the same name.
	ID string `json:"id"`
	// File is the scenario or underlay that the lab was made for.
	File         string              `json:"file"`
	Created      time.Time           `json:"created"`
	Up           bool                `json:"up"`
	Underlay     string              `json:"underlay"`
	UnderlayFile string              `json:"underlay_file"`
	Rehearsal    bool                `json:"rehearsal,omitempty"`
	Networks     []scenarios.Network `json:"networks"`
	Hosts        []scenarios.Host    `json:"hosts"`
	// Variant tells the lab from others of its file, as in [scenarios.Underlay].
	Variant string `json:"variant,omitempty"`
	// Off names the hosts that were powered off.
	Off []string `json:"off,omitempty"`
	// EndedBoots holds, for each host, the boots that the lab has ended.
	EndedBoots map[string][]string `json:"ended_boots,omitempty"`
	// Taken is the subnets that were in use when the lab's own were chosen.
	Taken     []netip.Prefix `json:"taken,omitempty"`
	Snapshots []Snapshot     `json:"snapshots,omitempty"`
	// RevertedTo names the snapshot of the last revert.
	RevertedTo string `json:"reverted_to,omitempty"`

	Leases scenarios.Leases `json:"leases,omitzero"`
	// ReservedUntil is how long the leases outlive the lab's processes.
	ReservedUntil time.Time `json:"reserved_until,omitzero"`
	// Disturbed names a host that another lab has used since this one came up.
	Disturbed string `json:"disturbed,omitempty"`
}

// Access says whom a process shares a lab with.
type Access int

const (
	// Visit takes no hold, as for a shell beside a run.
	Visit Access = iota
	// Share keeps the lab from being removed.
	Share
	// Own excludes every other run.
	Own
)

func (s Store) labDir(name string) string { return filepath.Join(s.Home, "labs", name) }

func (s Store) knownHosts(state LabState) string {
	sum := sha256.Sum256([]byte(state.UnderlayFile))
	return filepath.Join(s.Home, "known_hosts", fmt.Sprintf("%s-%x", filename.Safe(state.Underlay), sum[:4]))
}

func (s Store) save(state LabState) error {
	return atomicfile.WriteJSON(filepath.Join(s.labDir(state.Name), "state.json"), state, 0o600)
}

func (s Store) load(name string) (LabState, error) {
	var state LabState
	path := filepath.Join(s.labDir(name), "state.json")
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || filename.Safe(name) != name {
		return state, ErrNoLab
	} else if err != nil {
		return state, err
	}
	if err := json.Unmarshal(data, &state); err != nil {
		return state, fmt.Errorf("%s is damaged: %w", path, err)
	}
	if state.Version != stateVersion || state.Name != name {
		return state, fmt.Errorf("%s: expected version %d of lab %q, found version %d of %q", path, stateVersion, name, state.Version, state.Name)
	}
	return state, nil
}

// The lock file stays, since removing it would let two processes lock two files of one name.
func (s Store) hold(name string, access Access) (*flock.Flock, error) {
	if access == Visit {
		return nil, nil
	}
	dir := filepath.Join(s.Home, "locks")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, name))
	try := lock.TryLock
	if access == Share {
		try = lock.TryRLock
	}
	held, err := try()
	if err == nil && !held {
		err = fmt.Errorf("lab %s is %w", name, ErrLabInUse)
	}
	return lock, err
}

// List returns the labs by name. Those that cannot be read are in the error.
func (s Store) List() ([]LabState, error) {
	entries, err := os.ReadDir(s.labDir(""))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var states []LabState
	var errs []error
	for _, entry := range entries {
		if state, err := s.load(entry.Name()); err == nil {
			states = append(states, state)
		} else if !errors.Is(err, ErrNoLab) {
			errs = append(errs, err)
		}
	}
	return states, errors.Join(errs...)
}

// Open returns a lab by its name or its file. [Lab.Attach] then reaches its hosts.
func (s Store) Open(nameOrFile string, access Access) (*Lab, error) {
	name, err := s.resolve(nameOrFile)
	if err != nil {
		return nil, err
	}
	lock, err := s.hold(name, access)
	if err != nil {
		return nil, err
	}
	state, err := s.load(name)
	lab := s.newLab(state, lock)
	if err != nil {
		return nil, errors.Join(err, lab.Close())
	}
	return lab, nil
}

func (s Store) resolve(nameOrFile string) (string, error) {
	if _, err := s.load(nameOrFile); !errors.Is(err, ErrNoLab) {
		return nameOrFile, err
	}
	file, _ := filepath.Abs(nameOrFile)
	states, _ := s.List()
	var names, matches []string
	for _, state := range states {
		if names = append(names, state.Name); state.File == file || state.UnderlayFile == file {
			matches = append(matches, state.Name)
		}
	}
	switch len(matches) {
	case 0:
		return "", fmt.Errorf("%w: %s%s", ErrNoLab, nameOrFile, suggest.Hint(nameOrFile, names))
	case 1:
		return matches[0], nil
	default:
		return "", fmt.Errorf("%s has several labs; name one of %q", nameOrFile, matches)
	}
}

// Claim records a new lab for a file and holds it; [Lab.Up] then creates it. A
// lab that was kept for the same file and underlay is removed first, with the
// commands that a crashed run left on its hosts. Where the name is taken, by
// another file or a run that goes on, a number is added.
func (s Store) Claim(ctx context.Context, name, file string, underlay scenarios.Underlay, taken ...netip.Prefix) (*Lab, error) {
	state := newState(file, underlay)
	state.Taken = taken

	err := s.newLab(state, nil).eachCreator(false, func(creator Creator, _ Site) error { return creator.Ready(ctx) })
	if err != nil {
		return nil, err
	}

	unreached, err := s.removeKept(ctx, file, underlay)
	if err != nil {
		return nil, err
	}

	lab, err := s.claimFreeName(filename.Safe(name), state)
	if err != nil {
		return nil, err
	}

	lab.inherited = unreached

	return lab, nil
}

// removeKept returns, by host, the commands that were out of reach.
func (s Store) removeKept(ctx context.Context, file string, underlay scenarios.Underlay) (map[string][]*remote.Orphans, error) {
	all := map[string][]*remote.Orphans{}

	for old := s.Kept(file, underlay); old != nil; old = s.Kept(file, underlay) {
		unreached, err := old.down(ctx)

		err = errors.Join(err, old.Close())
		if err != nil {
			return nil, fmt.Errorf("removing the kept lab %s: %w", old.State().Name, err)
		}

		for host, orphans := range unreached {
			all[host] = append(all[host], orphans...)
		}
	}

	return all, nil
}

func (s Store) claimFreeName(name string, state LabState) (*Lab, error) {
	for number := 1; ; number++ {
		state.Name = name
		if number > 1 {
			state.Name += fmt.Sprintf("-%d", number)
		}

		lock, err := s.hold(state.Name, Own)
		if errors.Is(err, ErrLabInUse) {
			continue
		}

		if err != nil {
			return nil, err
		}

		lab := s.newLab(state, lock)

		if _, err := s.load(state.Name); !errors.Is(err, ErrNoLab) {
			_ = lab.Close()
			continue
		}

		if err := errors.Join(os.MkdirAll(s.labDir(state.Name), 0o700), s.save(state)); err != nil {
			return nil, errors.Join(err, lab.Close())
		}

		return lab, nil
	}
}

func newState(file string, underlay scenarios.Underlay) LabState {
	return LabState{
		Version: stateVersion, ID: rand.Text(), File: file, Created: time.Now().UTC(), Underlay: underlay.Name,
		UnderlayFile: underlay.Path, Rehearsal: underlay.Rehearsal, Networks: underlay.Networks, Hosts: underlay.Hosts, Leases: underlay.Leases,
		Variant: underlay.Variant,
	}
}

// Kept returns, and holds, a lab of the same file and underlay that no run is using; or nil.
func (s Store) Kept(file string, underlay scenarios.Underlay) *Lab {
	states, _ := s.List() // a lab that cannot be read keeps its name
	for _, old := range states {
		sameUnderlay := old.UnderlayFile == underlay.Path && old.Rehearsal == underlay.Rehearsal && old.Variant == underlay.Variant
		if old.File != file || !sameUnderlay {
			continue
		}
		if lab, err := s.Open(old.Name, Own); err == nil && lab.State().ID == old.ID {
			return lab
		} else if err == nil {
			_ = lab.Close() // it was replaced meanwhile
		}
	}
	return nil
}

// SetVariant makes the lab that of another variant of its file, whose later runs reuse or replace it.
func (l *Lab) SetVariant(variant string) error {
	return l.update(func(state *LabState) { state.Variant = variant })
}
