// Package private is what a resume needs and a run's folder must not hold. It
// lives in the lab's folder, so it goes when the lab does.
package private

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/seatrial/seatrial/internal/atomicfile"
	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/jsonl"
	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/runner/internal/values"
	"github.com/seatrial/seatrial/underlay"
)

const (
	version    = 1
	runFile    = "run.json"
	valuesFile = "values.jsonl"
	jobsFile   = "jobs.jsonl"
)

// Run is the content of run.json.
type Run struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	// Key keys the fingerprints of steps.
	Key   string     `json:"key"`
	Input plan.Input `json:"input"`
	Keep  string     `json:"keep,omitempty"`
	// Borrowed means that the lab was up before the run.
	Borrowed bool `json:"borrowed,omitempty"`
	// Hosted means that a program gave the run steps of its own.
	Hosted bool `json:"hosted,omitempty"`
	// Keys holds the inputs of each checkpoint as they were before the first step.
	Keys map[string]string `json:"keys,omitempty"`
	// Amendments only grows. The journal says which of them are in effect.
	Amendments []plan.Amendment `json:"amendments,omitempty"`
	Switches   []Switch         `json:"switches,omitempty"`
}

// Switch is a host's power as it was before a step that may have changed it.
type Switch struct {
	// Step is that step's key, and Batch the batch of its rolling group.
	Step   string `json:"step"`
	Batch  int    `json:"batch,omitempty"`
	Host   string `json:"host"`
	WasOff bool   `json:"was_off,omitempty"`
	// Dropped means that a resume has dropped the step's result, and has yet to undo the switch.
	Dropped bool `json:"dropped,omitempty"`
}

// State is a run's private folder.
type State struct {
	Run
	// Values is nil until [State.Open].
	Values *values.Store

	dir string
	mu  sync.Mutex
}

// New returns the state of a run that has not started.
func New() *State {
	return &State{Run: Run{Version: version, ID: rand.Text(), Key: rand.Text()}}
}

// RunsDir returns the folder of all the private states of a lab.
func RunsDir(lab *underlay.Lab) string { return filepath.Join(lab.Dir(), "runs") }

// Load reads the state of an earlier run. The error wraps fs.ErrNotExist where the lab knows no such run.
func Load(lab *underlay.Lab, id string) (*State, error) {
	state := &State{dir: filepath.Join(RunsDir(lab), filepath.Base(id))}
	path := state.path(runFile)

	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}

	if err := json.Unmarshal(data, &state.Run); err != nil {
		return nil, damaged(path, err)
	}

	if state.Version != version {
		return nil, fmt.Errorf("%s: expected version %d, found %d", path, version, state.Version)
	}

	if state.ID != id || state.Key == "" || len(state.Input.Files) == 0 {
		return nil, damaged(path, errors.New("expected this run's id, key and files"))
	}

	return state, nil
}

func damaged(path string, why error) error {
	return fmt.Errorf("the run's private state is lost or damaged, so a resume could run a step twice or without its values; run the scenario again: %s: %w", path, why)
}

func (s *State) path(name string) string { return filepath.Join(s.dir, name) }

// CheckIntact refuses files that hold less than the journal has seen in them.
func (s *State) CheckIntact(seen events.Private) error {
	// The first line of the jobs is written before the lab counts as up.
	if err := checkLength(s.path(jobsFile), max(seen.Jobs, 1)); err != nil {
		return err
	}

	return checkLength(s.path(valuesFile), seen.Values)
}

func checkLength(path string, least int64) error {
	length, err := jsonl.Read(path, func(json.RawMessage) error { return nil })

	switch {
	case err != nil:
		return damaged(path, errors.New(err.Error()))
	case length < least:
		return damaged(path, fmt.Errorf("expected %d or more bytes of whole records, found %d", least, length))
	default:
		return nil
	}
}

// CheckCaptured refuses values that lack what a step is known to have captured.
func (s *State) CheckCaptured(name string) error {
	if s.Values.HasCaptured(name) {
		return nil
	}

	return damaged(s.path(valuesFile), fmt.Errorf("expected a value of %s, found none", name))
}

// Open writes the state for a plan, and has the lab record its commands there.
func (s *State) Open(lab *underlay.Lab, planned *plan.Plan) error {
	s.dir = filepath.Join(RunsDir(lab), s.ID)

	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}

	if err := s.Update(func(run *Run) { run.Input = planned.Anchored() }); err != nil {
		return err
	}

	if err := lab.Track(s.path(jobsFile)); err != nil {
		return err
	}

	store, err := values.Open(s.path(valuesFile), planned.Secrets)
	s.Values = store

	return err
}

// IsOpen reports whether the run got so far that it can be resumed.
func (s *State) IsOpen() bool { return s.Values != nil }

// Update changes run.json. It is safe for concurrent use.
func (s *State) Update(change func(*Run)) error {
	s.mu.Lock()
	defer s.mu.Unlock()

	change(&s.Run)

	return atomicfile.WriteJSON(s.path(runFile), s.Run, 0o600)
}

// Sizes returns how much the files hold now, for the journal.
func (s *State) Sizes() events.Private {
	sizes := events.Private{Values: s.Values.Size()}

	if info, err := os.Stat(s.path(jobsFile)); err == nil {
		sizes.Jobs = info.Size()
	}

	return sizes
}

// Close puts the files on disk.
func (s *State) Close() error {
	if !s.IsOpen() {
		return nil
	}

	return s.Values.Close()
}

// Remove is for a run that has passed, and so is never resumed.
func (s *State) Remove() error {
	if s.dir == "" {
		return nil
	}

	return os.RemoveAll(s.dir)
}
