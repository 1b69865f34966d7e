package bisect

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/seatrial/seatrial/internal/atomicfile"
	"github.com/seatrial/seatrial/internal/smallfile"
)

const (
	memoryVersion = 1
	memoryFile    = "bisect.json"
)

// memory lists the runs of a search that has not ended. How each ended is read from its own folder.
type memory struct {
	Version int          `json:"version"`
	Runs    []remembered `json:"runs"`

	dir  string
	lock *flock.Flock
}

type remembered struct {
	identity
	// Folder is a name in the search's folder.
	Folder string `json:"folder"`
}

// identity is a value's nth run. Digest is of its plan, so that no run stands for files that were edited since.
type identity struct {
	Assignment string `json:"assignment"`
	N          int    `json:"n"`
	Digest     string `json:"digest"`
}

// openMemory holds the folder against another search until close.
func openMemory(dir string) (*memory, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}

	m := &memory{Version: memoryVersion, dir: dir, lock: flock.New(filepath.Join(dir, ".lock"))}

	held, err := m.lock.TryLock()
	if err != nil {
		return nil, err
	}

	if !held {
		return nil, fmt.Errorf("another bisect is working in %s; name another folder with --out", dir)
	}

	if err := m.read(); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w; remove it to start afresh", m.path(), err), m.close())
	}

	return m, nil
}

func (m *memory) path() string { return filepath.Join(m.dir, memoryFile) }

func (m *memory) read() error {
	text, err := smallfile.Text(m.path(), largestFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}

	if err != nil {
		return err
	}

	m.Version = 0

	if err := json.Unmarshal([]byte(text), m); err != nil {
		return err
	}

	if m.Version != memoryVersion {
		return fmt.Errorf("expected version %d, found %d", memoryVersion, m.Version)
	}

	return nil
}

// recall returns the folder of an earlier run, or "".
func (m *memory) recall(run identity) string {
	for _, earlier := range slices.Backward(m.Runs) {
		if earlier.identity == run {
			return filepath.Join(m.dir, filepath.Base(earlier.Folder))
		}
	}

	return ""
}

func (m *memory) remember(run identity, dir string) error {
	m.Runs = append(m.Runs, remembered{identity: run, Folder: filepath.Base(dir)})

	return atomicfile.WriteJSON(m.path(), m, 0o644)
}

// forget is for a search that has ended, so that the next one runs everything anew.
func (m *memory) forget() error {
	if err := os.Remove(m.path()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}

	return nil
}

func (m *memory) close() error { return m.lock.Close() }
